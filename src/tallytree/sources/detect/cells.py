"""Signs that a cell holds more than one item, or less."""

import re
from functools import cache

from tallytree.options import NO_ITEM_SEP, Reading
from tallytree.sources.detect.rows import (
    are_digits,
    cells_of,
    columns_of,
    filled,
    most,
    nearly_all,
    usual_width,
)
from tallytree.sources.detect.shape import Ambiguous, Row, Rows
from tallytree.sources.text.flags import NULLS
from tallytree.sources.text.problems import Problem
from tallytree.sources.text.spelling import without_point

LIST = re.compile(
    r"""\[.*\]|\{.*\}|\(['"\d].*,.*\)|\(\)|(frozen)?set\((\{.*\})?\)"""
    r"|(c|WrappedArray|ArraySeq)\(.*\)",
    re.DOTALL,
)
QUOTED_LIST = re.compile(r"""(\[|\{|c?\()\s*['"].*['"]\s*[\]})]""", re.DOTALL)


def holds_lists(cells: Row) -> bool:
    """Every cell is in brackets, or one is a list of quoted texts."""
    cells = [cell for cell in cells if cell and cell not in NULLS]
    return bool(cells) and (
        all(map(LIST.fullmatch, cells)) or any(map(QUOTED_LIST.fullmatch, cells))
    )


def inner_separator(cells: Row, *, one_to_an_id: bool) -> str | None:
    """The mark that divides these cells into the items of whole baskets."""
    cells = filled(cells)
    for mark in ",;|\t\n ":
        baskets = [filled(map(str.strip, cell.split(mark))) for cell in set(cells)]
        ragged = len(set(map(len, baskets))) > 1
        moves = not cells_of(row[:1] for row in baskets).isdisjoint(
            cells_of(row[1:] for row in baskets)
        )
        divided = most(mark in cell for cell in cells)
        if mark == " ":  # the words of names move too, but they outnumber the names
            numbers = are_digits(baskets)
            sign = ragged and (numbers or (moves and len(cells_of(baskets)) < len(baskets)))
        else:
            sign = moves or (one_to_an_id and ragged and divided)
        if sign:
            return mark
    return None


def refuse_cut_lists(rows: Rows, reading: Reading) -> None:
    """Most rows of several items have brackets across cells, or one cell opens a quoted list."""

    @cache
    def depth(cell: str) -> int:
        if QUOTED_LIST.fullmatch(cell):  # whose texts may hold any bracket
            return 0
        return sum(map(cell.count, "([{")) - sum(map(cell.count, ")]}"))

    text = "".join(map("".join, rows))
    if reading.item_sep == NO_ITEM_SEP or not any(bracket in text for bracket in "([{"):
        return
    several = [row for row in map(filled, rows) if len(row) > 1]
    strays = [cell for row in several for cell in row if depth(cell) > 0]
    if most(min(map(depth, row)) < 0 < max(map(depth, row)) for row in several) or any(
        re.fullmatch(r"""[\w =:]*[\[{]+\s*['"][^,]*""", cell) for cell in strays
    ):
        raise Problem(
            0,
            f"the separator cuts the lists in these rows into labels such as {strays[0][:40]!r}. "
            "Leave each list alone on its line, or in a quoted cell, with nothing before or after "
            "it. If the brackets belong to the labels, pass --item-sep none.",
        )


def refuse_single_quotes(transactions: Rows) -> None:
    if transactions and nearly_all(row[0][0] == row[-1][-1] == "'" for row in transactions):
        raise Ambiguous(
            0,
            "the items stand in single quotes, and only double ones are taken off. Replace them, "
            "unless they belong to the labels",
            {"item_sep": NO_ITEM_SEP},
        )


def unknown_separator(cells: Row) -> str | None:
    """Punctuation in most cells, where each line is one cell."""
    marks = [set(re.findall(r"[^\w\s]+", cell)) for cell in cells]
    candidates = sorted(set().union(*marks) - {'"'}, key=lambda mark: -"".join(cells).count(mark))
    return next((mark for mark in candidates[:8] if most(mark in own for own in marks)), None)


def padding_of(rows: Rows, *, any_text: bool = False) -> str | None:
    """The text that fills short baskets up to one width, and that no item ever follows."""
    ended = len(rows) > 1 and all(row[-1:] == ["-1"] for row in map(filled, rows))
    if ended and all(map(str.isdigit, cells_of(rows) - {"-1"})):  # as SPMF ends an itemset
        return "-1"
    if usual_width(rows) < 2:
        return None
    for mark in sorted({row[-1] for row in rows} - {""}):
        if mark in NULLS or any_text:
            tails = [row[row.index(mark) :] for row in rows if mark in row]
            repeated = max(tail.count(mark) for tail in tails) > 1
            if (
                cells_of(tails) == {mark}
                and (repeated or mark in NULLS)
                and sum(map(len, tails)) > 1
            ):
                return mark
    return None


def refuse_padding(mark: str | None, reading: Reading) -> None:
    if mark and "" not in reading.missing:
        raise Ambiguous(
            0,
            f"the baskets seem to be padded with {mark}",
            {"missing": (*reading.missing, mark)},
            {"missing": (*reading.missing, "")},
        )


def turned_float(rows: Rows) -> bool:
    """Whole numbers, which end in .0 in just those columns that have empty cells."""
    if "." not in "".join(map("".join, rows)):
        return False
    cells = cells_of(columns := columns_of(rows))
    pointed = {frozenset(without_point(cell) != cell for cell in filled(own)) for own in columns}
    return pointed - {frozenset()} == {frozenset([True]), frozenset([False])} and all(
        without_point(cell).isdigit() for cell in cells
    )


def joined_id(rows: Rows) -> str | None:
    """The mark after an id that shares its cell with the first item, as in `T1: tea, jam`."""
    firsts = [row[0] for row in rows]
    for mark in (":", "=", ">", ")", " - ", " "):
        ids, _, items = zip(*(first.partition(mark) for first in firsts), strict=True)
        if (
            len(set(ids)) == len(rows) > 2
            and all(mark in first for first in firsts)
            and not cells_of(row[1:] for row in rows).isdisjoint(map(str.strip, items))
        ):
            return mark
    return None
