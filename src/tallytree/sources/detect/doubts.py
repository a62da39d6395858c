"""Where the cells of order lines speak against what the names of their columns say."""

from collections.abc import Sequence
from itertools import pairwise

from tallytree.sources.detect import names
from tallytree.sources.detect.columns import Columns
from tallytree.sources.detect.rows import MANY, filled, nearly_all
from tallytree.sources.detect.shape import Ambiguous, Row, Shape
from tallytree.sources.text.flags import is_flag, is_number, truth_of


def check_order_lines(columns: Columns, shape: Shape, unused: Sequence[int]) -> None:
    """A column that the user has named is not doubted."""
    reading = columns.reading
    keys = list(zip(*map(columns.cells, shape.ids), strict=True))
    if not reading.blank_ids:
        _require_ids(keys, columns.items(shape.items[0]))
    if reading.item is None:
        _doubt_item(columns, shape.items[0], keys, unused)
    if not reading.id:
        _doubt_key(columns, shape.ids[0], unused)
    named = reading.id and reading.item is not None
    if shape.quantity is None and not reading.no_quantity and not named:
        _doubt_zeros(columns, unused)


def _require_ids(keys: Sequence[Row], items: Row) -> None:
    """Merged cells are saved with their text in the first row only."""
    given = [key for key in keys if any(key)]
    keyed = (any(key) for key, item in zip(keys, items, strict=True) if item)
    if given and any(keys[0]) and len(set(given)) == len(given) and not nearly_all(keyed):
        raise Ambiguous(
            0,
            "each id stands on one line, and the lines below it have none, as merged cells are "
            "saved. Fill the ids down, as pandas' ffill() does, unless those lines are to be "
            "left out",
            {"blank_ids": "drop"},
        )


def _doubt_item(columns: Columns, item: int, keys: Sequence[Row], unused: Sequence[int]) -> None:
    if not _number_lines(columns.cells(item), keys):
        return
    # Words are likelier to be the items than numbers are.
    others = sorted(unused, key=lambda at: all(map(is_number, filled(columns.cells(at)))))
    if others := [at for at in others if len(set(columns.cells(at))) > 1]:
        raise Ambiguous(
            0,
            f"column {columns.names[item]!r} seems to number the lines, and not to name items",
            *({"item": columns.spelt(at)} for at in [*others[:4], item]),
        )


def _number_lines(cells: Row, keys: Sequence[Row]) -> bool:
    """Numbers that rise on every line, or that start again with each order and rise evenly."""
    if len(cells) < MANY or len(set(keys)) < 2:
        return False
    if not all(cell.isdecimal() and len(cell) < 20 for cell in cells):
        return False
    numbers = list(map(int, cells))
    lines = list(zip(pairwise(keys), pairwise(numbers), strict=True))
    steps = {b - a for (old, new), (a, b) in lines if old == new}
    starts = {numbers[0], *(b for (old, new), (_, b) in lines if old != new)}
    return all(a < b for a, b in pairwise(numbers)) or len(starts) == 1 == len(steps - {0})


def _doubt_key(columns: Columns, key: int, unused: Sequence[int]) -> None:
    for at in (at for at in unused if names.is_called(columns.names[at], names.OWNER)):
        pairs = set(filter(all, zip(columns.cells(key), columns.cells(at), strict=True)))
        if len(dict(pairs)) < len(pairs):
            raise Ambiguous(
                0,
                f"lines with one {columns.names[key]!r} differ in {columns.names[at]!r}, so that "
                "id may stand for several orders",
                {"id": (columns.spelt(at), columns.spelt(key))},
                {"id": (columns.spelt(key),)},
            )


def _doubt_zeros(columns: Columns, unused: Sequence[int]) -> None:
    """A cross table that was melted has a line also for what an order does not hold."""
    for at in (at for at in unused if not names.is_called(columns.names[at], names.OWNER)):
        cells = set(filled(columns.cells(at)))
        if set(map(truth_of, cells)) == {True, False} and (
            names.is_called(columns.names[at], names.COUNT)
            or (len(unused) == 1 and all(map(is_flag, cells)))
        ):
            raise Ambiguous(
                0,
                f"column {columns.names[at]!r} may say which of these lines count",
                {"quantity": columns.spelt(at)},
                {"no_quantity": True},
            )
