"""Settle how rows hold transactions, from the options and the signs, or refuse to guess."""

from tallytree.options import NO_ITEM_SEP, Reading
from tallytree.sources.detect import names
from tallytree.sources.detect.attributes import are_one_hot, attribute_shape
from tallytree.sources.detect.baskets import HEADER_OR_NOT, basket_shape, list_columns, overflowing
from tallytree.sources.detect.cells import (
    holds_lists,
)
from tallytree.sources.detect.columns import Columns
from tallytree.sources.detect.header import (
    Top,
    find_top,
    is_one_short,
    numbered_from,
)
from tallytree.sources.detect.lines import order_lines_shape
from tallytree.sources.detect.rows import (
    usual_width,
    without_padding,
)
from tallytree.sources.detect.shape import Ambiguous, Sample, Shape
from tallytree.sources.detect.sides import with_side_columns
from tallytree.sources.text.flags import is_flag
from tallytree.sources.text.problems import Problem


def settle(sample: Sample, reading: Reading) -> Shape:
    top = find_top(sample, reading)
    try:
        shape = _settle(sample, top, reading)
        return with_side_columns(shape, Columns(sample, shape.header, reading))
    except Problem as problem:
        problem.offset = problem.offset or top.row
        raise


def _settle(sample: Sample, top: Top, reading: Reading) -> Shape:
    columns = Columns(sample, top.row if top.is_header else None, reading)
    layout = reading.layout or _layout(columns)
    if layout != "long" and (reading.quantity is not None or reading.blank_ids):
        option = "--blank-ids" if reading.blank_ids else "--quantity"
        raise Problem(0, f"{option} goes with order lines, not with --layout {layout}.")
    if layout in ("onehot", "table") and (reading.item is not None or reading.item_sep):
        raise Problem(0, f"--item and --item-sep do not go with --layout {layout}.")
    if layout == "baskets":
        return basket_shape(columns)
    if top.is_header and is_one_short(columns.names[: columns.own], columns.body):
        raise Problem(
            0,
            "the header is one cell short of every row, as R's write.table leaves it. Put a name "
            "such as `row` at its start, or write it with row.names=FALSE. If each row is an id "
            "and its items, pass only --layout baskets --id 1 --header.",
        )
    if top.is_header is None:
        raise Ambiguous(0, "this row could be a header, or data", *HEADER_OR_NOT)
    return order_lines_shape(columns) if layout == "long" else attribute_shape(columns, layout)


def _layout(columns: Columns) -> str:
    reading = columns.reading
    for at in columns.find([reading.item], "--item"):
        whole = reading.item_sep not in (None, NO_ITEM_SEP) or holds_lists(columns.items(at))
        return "baskets" if whole and not reading.id and reading.quantity is None else "long"
    if reading.quantity is not None or "time" in columns.sides:
        return "long"
    if reading.columns:
        return "onehot" if columns.header is not None and are_one_hot(columns) else "baskets"
    if overflowing(columns) is not None:
        return "baskets"
    if columns.header is not None:
        items = [
            at for at in names.called(columns.names, names.ITEM) if not _are_flags(columns, at)
        ]
        if (
            (reading.id or names.names_key_and_items(columns.names))
            and not all(holds_lists(columns.items(at)) for at in items)
            and numbered_from(columns.names[: columns.own]) is None
        ):
            return "long"
        if are_one_hot(columns):
            return "onehot"
    if list_columns(columns):
        return "long" if reading.id else "baskets"
    if columns.header is not None and names.names_key_and_items(columns.names):
        return "long" if numbered_from(columns.names[: columns.own]) is None else "baskets"
    two = usual_width(list(map(without_padding, columns.body))) == len(reading.id) + 1 + len(
        columns.dropped
    )
    return "long" if reading.id and two else "baskets"


def _are_flags(columns: Columns, at: int) -> bool:
    return any(cells := columns.items(at)) and all(map(is_flag, cells))
