"""The side columns of a shape, and the columns of a table that are numbers."""

import math

from tallytree.options import Bins
from tallytree.sources.detect import names
from tallytree.sources.detect.columns import Columns
from tallytree.sources.detect.rows import filled
from tallytree.sources.detect.shape import Shape
from tallytree.sources.text.problems import Problem

MANY_VALUES = 20


def with_side_columns(shape: Shape, columns: Columns) -> Shape:
    reading, sides = columns.reading, dict(columns.sides)
    for option in {"value", "label"}.intersection(sides):
        if shape.layout != "long" or shape.lists or reading.item_sep not in (None, "none"):
            raise Problem(0, f"--{option} goes with order lines that have one item each.")
    if reading.ordered:
        _require_order(shape, columns)
        shape = shape._replace(ordered=True)
    if reading.keyed and shape.layout != "long":
        others = {*columns.dropped, *sides.get("where", ())}
        key = columns.find(reading.id, "--id") or [at for at in shape.ids if at not in others][:1]
        sides |= {"key": list(key)} if key else {}
    if shape.layout != "table":
        if reading.bins:
            raise Problem(0, "--bins goes with --layout table.")
        return shape._replace(sides=sides)
    values = {at: filled(columns.items(at)) for at in shape.items}
    numeric = [at for at, cells in values.items() if _are_numbers(cells)]
    chosen: dict[int, int | tuple[float, ...]] = {}
    for column, bins in sorted(map(Bins.parse, reading.bins), key=lambda own: own[0] is not None):
        places = numeric if column is None else [names.find_column(column, columns.names, "--bins")]
        if column is not None and places[0] not in values:
            raise Problem(0, f"--bins names the column {column!r}, which is left out.")
        chosen |= dict.fromkeys(places, bins)
    many = [at for at in numeric if at not in chosen and len(set(values[at])) > MANY_VALUES]
    return shape._replace(
        sides=sides | ({"bins": list(chosen)} if chosen else {}),
        bins={shape.names[at]: bins for at, bins in chosen.items()},
        unbinned=[shape.names[at] for at in many],
    )


def _require_order(shape: Shape, columns: Columns) -> None:
    if shape.layout in ("onehot", "table"):
        raise Problem(0, "rows with a column for each item have no order. Pass order lines.")
    if (shape.layout == "long") != ("time" in columns.sides):
        raise Problem(
            0,
            "sequences from order lines need --id COL for whose they are, --time COL and --item "
            f"COL, and the columns are {names.listed(columns.names)}. If each row is a sequence, "
            "pass --layout baskets and no --time.",
        )


def _are_numbers(cells: list[str]) -> bool:
    """A stray word is for the reader to refuse, with its line."""
    from tallytree.sources.text.measures import number_of

    strays = sum(math.isnan(number_of(cell, True)) for cell in cells)
    return 10 * strays < len(cells)
