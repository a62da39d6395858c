"""What the first rows of a source show about it. Each function answers one question."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from tallytree.sources.flags import is_flag, is_number
from tallytree.sources.names import BASKET, ITEM, ORDER, OTHER_KEY, called, is_called

Row = Sequence[str]
Rows = Sequence[Row]
NEARLY_ALL = 0.9
MANY = 8  # rows or columns: enough for a pattern to be no accident
PADDINGS = ("nan", "NaN", "NA", "N/A", "NULL", "null", "None", "<NA>", "\\N")
NUMBERED = re.compile(r"(\D*)(\d{1,9})")
DIGIT = re.compile(r"\d")


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell]


def columns_of(rows: Rows) -> list[Row]:
    return list(zip_longest(*rows, fillvalue=""))


def cells_of(rows: Rows) -> set[str]:
    return set().union(*rows) - {""}


def usual_width(rows: Rows) -> int:
    """The width of nearly all rows, or 0 if they are ragged."""
    width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    return width if count >= NEARLY_ALL * len(rows) else 0


def names_order_lines(row: Row) -> bool:
    return (
        len(row) < 500
        and any(called(row, key) for key in (ORDER, OTHER_KEY))
        and bool(called(row, ITEM))
    )


def numbered_from(row: Row) -> int | None:
    """Where a header such as `id,Item 1,Item 2` starts to count, if it does."""
    if not (last := NUMBERED.fullmatch(row[-1])):
        return None
    stem, number, start = last[1], int(last[2]), len(row) - 1
    while start and row[start - 1] == f"{stem}{number - 1}":
        start, number = start - 1, number - 1
    return start if number <= 1 and start < len(row) - 1 else None


def _is_numbered_header(row: Row, body: Rows) -> bool:
    """A first basket may count up too, but then other items look like its own."""
    start = numbered_from(row)
    if start is None or not body or len(row) < max(map(len, body)):
        return False
    stem = row[-1].rstrip("0123456789")
    labels = cells_of([other[start:] for other in body])
    alike = [(match := NUMBERED.fullmatch(label)) and match[1] == stem for label in labels]
    return not any(alike) if stem else sum(map(bool, alike)) < len(labels) / 2


def is_header(row: Row, body: Rows) -> bool | None:
    """None where the rows do not tell."""
    others = [other for other in body if other != row]  # joined files repeat their header
    names = filled(row)
    if (
        _is_numbered_header(row, others)
        or cells_of(others).isdisjoint(names)
        and (names_order_lines(row) or (len(row) == 1 and is_called(row[0], BASKET)))
    ):
        return True
    if not others or usual_width(others) != len(row):
        return False if body else None
    columns = [filled(column) for column in columns_of(others)]
    pairs = [(name, column) for name, column in zip(row, columns, strict=False) if column]
    if any(not is_flag(name) and all(map(is_flag, set(column))) for name, column in pairs):
        return len(set(names)) > len(names) / 2 and not _recurring(pairs) > len(pairs) / 2
    if recurring := _recurring(pairs):
        return False if 3 * recurring >= len(pairs) else None
    numeric = [name for name, column in pairs if all(map(DIGIT.search, column))]
    if not all(map(DIGIT.search, numeric)):
        return True
    if any(map(is_number, numeric)) or len(others) < len(body):
        return False
    closed = sum(len(set(column)) <= len(column) / 2 for _, column in pairs)
    return False if numeric and closed < len(pairs) else (closed >= 2 and not numeric) or None


def _recurring(pairs: Sequence[tuple[str, Row]]) -> int:
    return sum(name in column for name, column in pairs)


def title_rows(rows: Rows) -> int:
    """How many rows stand above a header, as titles do."""
    for top, row in enumerate(rows[: MANY + 2]):
        body = rows[top + 1 :]
        width = len(filled(row))
        if width > 1 and top and cells_of(rows[:top]).isdisjoint(cells_of(body)):
            narrow = max(len(filled(title)) for title in rows[:top]) < width
            if (narrow or names_order_lines(row)) and is_header(row, body):
                return top
        if width > 2 and len(row) >= len(rows[-1]):
            break
    return 0


def is_serial(column: Row) -> bool:
    """Whether a column tells its rows apart, as ids do and flags and quantities do not."""
    return (
        len(column) > 2
        and len(set(column)) == len(column)
        and (
            not any(map(is_number, column))
            or (len(column) >= MANY and all(map(str.isdigit, column)))
        )
    )


def starts_with_ids(rows: Rows) -> bool:
    """Whether ragged rows begin with a number of their own, before their items."""
    firsts = [row[0] for row in rows]
    if len(rows) < 4 or len(set(firsts)) < len(rows) or not all(map(DIGIT.search, firsts)):
        return False
    rest = [cell for row in rows for cell in row[1:] if cell]
    if rest and not any(map(DIGIT.search, rest)):
        return True
    numbers = [int("".join(DIGIT.findall(first))[-18:]) for first in firsts]
    counts_up = all(after == before + 1 for before, after in pairwise(numbers))
    return (
        counts_up
        and len(rows) >= MANY
        and len(set(rest)) < len(rest) / 2
        and min(map(len, rows)) > 1
    )


def padding_of(rows: Rows) -> str | None:
    """The text that plainly fills short baskets up to one width."""
    for mark in cells_of(rows).intersection(PADDINGS) if usual_width(rows) > 1 else ():
        tails = [row[row.index(mark) :] for row in rows if mark in row]
        if all(set(tail) <= {mark, ""} for tail in tails) and (
            max(tail.count(mark) for tail in tails) > 1 or len(tails) > max(1, len(rows) / 4)
        ):
            return mark
    return None


def are_plainly_baskets(rows: Rows) -> bool:
    """False where the rows could as well be order lines, a table or a matrix."""
    baskets = [filled(row) for row in rows]
    labels = cells_of(rows)
    if usual_width(baskets) == 1 or len(set(map(tuple, baskets))) <= 1:
        return True
    repeating = sum(len(set(basket)) < len(basket) for basket in baskets) / len(rows)
    if usual_width(rows) > 2 and repeating > 0.5:
        return False
    columns = (
        [column for column in map(filled, columns_of(rows)) if column] if usual_width(rows) else []
    )
    numeric = [all(map(is_number, set(column))) for column in columns]
    if any(numeric) and not all(numeric) and usual_width(baskets):
        return False
    places = Counter(label for column in columns for label in set(column))
    mixed = sum(places[label] > 1 and not is_number(label) for label in labels) > len(labels) / 5
    if not (width := usual_width(baskets)):
        if not columns:
            return True
        gaps = sum(
            list(row[: len(basket)]) != basket for row, basket in zip(rows, baskets, strict=True)
        )
        whole = all(map(str.isdigit, labels))
        # Padded baskets fill their cells from the left; the other layouts keep to their columns.
        return gaps <= len(rows) / 10 and (
            mixed
            or (whole and len(columns) > 2 and repeating < 0.2)
            or len(set(map(len, baskets))) > 2
            or len(rows) < 4
        )
    if all(numeric) and columns:
        return width > 2 and repeating < 0.2 and _are_item_numbers(baskets, columns, width)
    twins = len(set(map(tuple, baskets))) <= 0.75 * len(baskets)
    coded = any(all(map(DIGIT.search, column)) for column in columns)
    alike = len({re.sub(r"\d+", "0", label) for label in labels}) == 1
    return (
        not columns
        or (mixed and repeating < 0.2)
        or (twins and not coded and repeating < 0.2)
        or (width > 2 and (alike or (not coded and (width >= MANY or len(rows) < 4))))
    )


def _are_item_numbers(baskets: Rows, columns: Sequence[Row], width: int) -> bool:
    if not all(map(str.isdecimal, cells_of(baskets))):
        return False
    if width >= MANY:
        return True
    if all(_ascends(basket) for basket in baskets):
        sorted_ids = len(set(columns[0])) > 3 and _ascends(columns[0])
        return not (sorted_ids and set(columns[0]).isdisjoint(cells_of(columns[1:])))
    sizes = [len(set(column)) for column in columns]
    shared = all(set(columns[0]).intersection(column) for column in columns[1:])
    return shared and max(sizes) <= 1.5 * min(sizes) and not any(map(_ascends, columns))


def _ascends(numbers: Row) -> bool:
    return all((len(a), a) <= (len(b), b) for a, b in pairwise(numbers))


def inner_separator(cells: Row) -> str | None:
    """The character that plainly divides these cells into the items of whole baskets."""
    for mark in ",;| ":
        parts = [part.strip() for cell in set(cells) for part in cell.split(mark)]
        if sum(mark in cell for cell in cells) > len(cells) / 3 and (
            all(map(str.isdigit, parts)) if mark == " " else len(set(parts)) < 0.8 * len(parts)
        ):
            return mark
    return None
