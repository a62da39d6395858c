"""Signs that a cell holds more than one item, or less."""

from __future__ import annotations

import re

from tallytree.options import Reading
from tallytree.sources.detect.rows import cells_of, filled, most, usual_width
from tallytree.sources.detect.shape import Ambiguous, Row, Rows
from tallytree.sources.text.flags import NULLS
from tallytree.sources.text.spelling import without_point

LIST = re.compile(
    r"""\[.*\]|\{.*\}|\(['"\d].*,.*\)|\(\)|c\(.*\)|(frozen)?set\((\{.*\})?\)""", re.DOTALL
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
            numbers = all(map(str.isdigit, cells_of(baskets)))
            sign = ragged and (numbers or (moves and len(cells_of(baskets)) < len(baskets)))
        else:
            sign = moves or (one_to_an_id and ragged and divided)
        if sign:
            return mark
    return None


def unknown_separator(cells: Row) -> str | None:
    """Punctuation in most cells, where each line is one cell."""
    marks = [set(re.findall(r"[^\w\s]+", cell)) for cell in cells]
    candidates = sorted(set().union(*marks) - {'"'}, key=lambda mark: -"".join(cells).count(mark))
    return next((mark for mark in candidates[:8] if most(mark in own for own in marks)), None)


def padding_of(rows: Rows, *, any_text: bool = False) -> str | None:
    """The text that fills short baskets up to one width, and that no item ever follows."""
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


def turned_float(columns: list[Row]) -> bool:
    """Whole numbers, which end in .0 in just those columns that have empty cells."""
    pointed = [{without_point(cell) != cell for cell in filled(column)} for column in columns]
    return (
        {True} in pointed
        and {False} in pointed
        and {True, False} not in pointed
        and all(without_point(cell).isdigit() for cell in cells_of(columns))
    )


def joined_id(rows: Rows) -> str | None:
    """The mark after an id that shares its cell with the first item, as in `T1: tea, jam`."""
    firsts, others = [row[0] for row in rows], cells_of(row[1:] for row in rows)
    for mark in (":", "=", ">", ")", " - ", " "):
        ids, _, items = zip(*(first.partition(mark) for first in firsts), strict=True)
        if (
            len(set(ids)) == len(rows) > 2
            and all(mark in first for first in firsts)
            and not others.isdisjoint(map(str.strip, items))
        ):
            return mark
    return None
