"""What the cells of a data set's first part were like, and whether a later part continues them."""

from __future__ import annotations

from collections.abc import Sequence

from tallytree.options import Reading
from tallytree.sources.detect import names
from tallytree.sources.detect.rows import DIGITS, cells_of, most
from tallytree.sources.detect.shape import Row, Rows, Shape
from tallytree.sources.text.problems import Problem
from tallytree.sources.text.spelling import without_point

# Stores keep these words.
CODED_IDS, DISTINCT_IDS, WHOLE, POINTED = "coded ids", "distinct ids", "7", "7.0"


def traits_of_ids(ids: Row) -> set[str]:
    facts = {CODED_IDS: most(map(DIGITS.search, ids)), DISTINCT_IDS: len(set(ids)) == len(ids)}
    return {trait for trait, holds in facts.items() if holds}


def traits_of_items(transactions: Rows) -> set[str]:
    labels = cells_of(transactions)
    if pointed := [label for label in labels if without_point(label) != label]:
        return {POINTED} if len(pointed) == len(labels) else set()
    return {WHOLE} if any(map(str.isdecimal, labels)) else set()


def lack_ids(rows: Rows, at: int, earlier: Sequence[str]) -> bool:
    """Whether this column is unlike the earlier ids, or holds words that are items elsewhere."""
    cells = [row[at] if at < len(row) else "" for row in rows]
    own = traits_of_ids(cells)
    moving = CODED_IDS not in own and not cells_of(row[at + 1 :] for row in rows).isdisjoint(cells)
    return moving or not own.issuperset({CODED_IDS, DISTINCT_IDS}.intersection(earlier))


def with_numbers_alike(shape: Shape, transactions: Rows, earlier: Sequence[str]) -> Shape:
    """One missing value makes pandas write a whole file's numbers as floats."""
    if WHOLE in earlier and POINTED in traits_of_items(transactions):
        return shape._replace(pointed=True)
    if POINTED in earlier and (labels := cells_of(transactions)) and all(map(str.isdigit, labels)):
        raise Problem(
            0,
            f"this has items such as {min(labels)}, and the earlier data writes them as "
            f"{min(labels)}.0, which would be counted apart. Write them in one way.",
        )
    return shape


def refuse_moved_columns(reading: Reading, earlier: Row, later: Row) -> None:
    """A position must not mean one column in one part, and another in the next."""
    for column in filter(names.is_position, names.given_columns(reading)):
        if 0 <= (at := int(column) - 1) < len(earlier) and not names.matches(column, later):
            places = names.matches(earlier[at], later) if earlier[at] else []
            if places and at not in places:
                raise Problem(
                    0,
                    f"{earlier[at]!r} is column {places[0] + 1} here, and column {column} in the "
                    "earlier data. Give the columns by name, not by position.",
                )
