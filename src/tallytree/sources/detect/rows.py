"""Plain facts about some rows, which the signs are made of."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import islice, pairwise, zip_longest

from tallytree.sources.detect.shape import Row, Rows

MOST_PADDED_CELLS = 100_000
MANY = 8  # rows or columns: enough for a pattern to be no accident
DIGITS = re.compile(r"\d+")


def nearly_all(facts: Iterable[object]) -> bool:
    """Nine in ten, so that a title, a total or a slip of the hand decides nothing."""
    found = list(map(bool, facts))
    return 10 * sum(found) >= 9 * len(found)


def most(facts: Iterable[object]) -> bool:
    found = list(map(bool, facts))
    return 2 * sum(found) > len(found)


def filled(row: Iterable[str]) -> list[str]:
    return list(filter(None, row))


def without_columns(row: Row, columns: Collection[int]) -> Row:
    return [cell for at, cell in enumerate(row) if at not in columns] if columns else row


def without_padding(row: Row) -> Row:
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return row[:end]


def columns_of(rows: Rows) -> list[Row]:
    """Without those that only a giant row reaches, whose padding would pass a small budget."""
    room = max(MOST_PADDED_CELLS, 2 * sum(map(len, rows)))
    return list(islice(zip_longest(*rows, fillvalue=""), room // max(len(rows), 1)))


def cells_of(rows: Iterable[Row]) -> set[str]:
    return set().union(*rows) - {""}


def are_digits(rows: Iterable[Row]) -> bool:
    return all(text.isdigit() for text in map("".join, rows) if text)


def usual_width(rows: Rows) -> int:
    """The width of nearly all rows, or 0 if they are ragged."""
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    return width if nearly_all(len(row) == width for row in rows) else 0


def form_of(label: str) -> str:
    """T12 and T7 have one form, and so have all dates."""
    return DIGITS.sub("0", label)


def counts_up(column: Row) -> bool:
    """Whether the last number in each cell is one more than that in the cell above."""
    numbers = [DIGITS.findall(cell[-18:])[-1:] for cell in column]
    return all(numbers) and all(int(b) == int(a) + 1 for (a,), (b,) in pairwise(numbers))
