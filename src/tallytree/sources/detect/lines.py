"""The columns of order lines."""

import re
from itertools import product

from tallytree.options import NO_ITEM_SEP
from tallytree.sources.detect import names
from tallytree.sources.detect.cells import holds_lists, inner_separator
from tallytree.sources.detect.columns import Columns
from tallytree.sources.detect.doubts import check_order_lines
from tallytree.sources.detect.rows import DIGITS, filled
from tallytree.sources.detect.shape import Ambiguous, Choice, Shape
from tallytree.sources.text.flags import NULLS, truth_of
from tallytree.sources.text.problems import ILLEGIBLE, Problem

ROUNDED = re.compile(r"\d([.,]\d+)?[Ee]\+(1[1-9]|[2-9]\d)")
MOST_GUESSES = 2
ITEM_NAMES = names.ITEM, names.BASKET


def order_lines_shape(columns: Columns) -> Shape:
    reading = columns.reading
    if reading.columns:
        raise Problem(0, "--columns does not go with order lines. Pass --id and --item.")
    ids, item = columns.find(reading.id, "--id"), columns.find([reading.item], "--item")
    quantity = columns.find([reading.quantity], "--quantity")
    if len({*ids, *item, *quantity}) < len(ids + item + quantity):
        raise Problem(0, "--id, --item and --quantity must name different columns.")
    others = _unused(columns, ids + item + quantity)
    valued = columns.sides.get("value", [])  # the quantity may be one of those
    if not quantity and not reading.no_quantity:
        quantity = tuple(
            at
            for at in _called(columns, sorted({*others, *valued}), names.QUANTITY)
            if _counts(columns, at)
        )
    others = [at for at in others if at not in quantity]
    if len(others) + len(item) + bool(ids) > 2:  # then what --where tests is hardly the id or item
        tested = [
            at
            for at in columns.sides.get("where", ())
            if not _called(columns, [at], names.ORDER, *ITEM_NAMES)
        ]
        others = [at for at in others if at not in tested]
    if not ids:
        keys = _called(columns, others, names.ORDER)
        if not keys and len(others) + len(item) == 2:
            keys = [at for at in others if at not in _called(columns, others, *ITEM_NAMES)][:1]
        ids = tuple(keys) if len(keys) == 1 else ()
    others = [at for at in others if at not in ids]
    if not item:
        labels = _called(columns, others, *ITEM_NAMES) or others
        item = tuple(labels) if len(labels) == 1 else ()
    if not ids or not item:
        raise Ambiguous(
            0,
            "order lines need --id COL for the transaction and --item COL for the item, and the "
            f"columns are {names.listed(columns.names)}",
            *order_line_choices(columns),
        )
    if len(quantity) > 1:
        raise Ambiguous(
            0,
            "several columns could be the quantity",
            *({"quantity": columns.spelt(at)} for at in quantity),
            {"no_quantity": True},
        )
    if rounded := next(filter(ROUNDED.fullmatch, (c for at in ids for c in columns.cells(at))), ""):
        raise Problem(
            0,
            f"ids such as {rounded} were rounded as numbers, so different orders share one. "
            "Export them again, as text.",
        )
    shape = columns.shape("long", ids, item)._replace(quantity=quantity[0] if quantity else None)
    check_order_lines(columns, shape, [at for at in others if at not in item])
    keys_differ = len(set(zip(*map(columns.cells, ids), strict=True))) == len(columns.body)
    return with_whole_cells(columns, shape, one_to_an_id=keys_differ)


def _counts(columns: Columns, at: int) -> bool:
    """Not if it holds only words, as `units` may hold kg. A formula may have been a number."""
    cells = set(filled(columns.cells(at))).difference(NULLS)
    return not cells or any(
        DIGITS.search(cell) or ILLEGIBLE in cell or truth_of(cell) is not None for cell in cells
    )


def with_whole_cells(columns: Columns, shape: Shape, *, one_to_an_id: bool) -> Shape:
    """See what the one column of items holds: lists, whole baskets, or an item to a cell."""
    (at,) = shape.items
    cells, item_sep = columns.items(at), columns.reading.item_sep
    if item_sep != NO_ITEM_SEP and holds_lists(cells):
        return shape._replace(lists=True)
    if not item_sep and (mark := inner_separator(cells, one_to_an_id=one_to_an_id)):
        # Without a key of the user's or a usual one, each row is a basket of its own.
        own = columns.reading.id or all(
            names.is_called(columns.names[at], names.ORDER) for at in shape.ids
        )
        split: Choice = {"item_sep": mark} if own else {"item": columns.spelt(at), "item_sep": mark}
        raise Ambiguous(
            0, "a whole basket seems to be quoted as one cell", split, {"item_sep": NO_ITEM_SEP}
        )
    return shape


def order_line_choices(columns: Columns) -> list[Choice]:
    """The likeliest pairs of columns: by their names, or else the first and the wordiest."""
    reading = columns.reading
    given = columns.find([*reading.id, reading.item, reading.quantity], "--id")
    free = _unused(columns, given)
    free = [at for at in free if not names.is_called(columns.names[at], names.QUANTITY)] or free
    keys = (
        _called(columns, free, names.ORDER) or _called(columns, free, names.OTHER_KEY) or free[:1]
    )
    rest = [at for at in free if reading.id or at not in keys]
    worded = [at for at in rest if not all(map(DIGITS.search, filled(columns.cells(at))))]
    items = _called(columns, rest, *ITEM_NAMES) or worded or rest[:1]
    ids = [reading.id] if reading.id else [(columns.spelt(at),) for at in keys[:MOST_GUESSES]]
    item = [reading.item] if reading.item is not None else map(columns.spelt, items[:MOST_GUESSES])
    return [{"id": key, "item": name} for key, name in product(ids, item)]


def _unused(columns: Columns, used: tuple[int, ...]) -> list[int]:
    """Apart from empty columns without a name, and an index that is not needed as the key."""
    free = [
        at
        for at, name in enumerate(columns.names)
        if at not in used
        and at not in columns.dropped
        and (name or any(columns.cells(at)))
        and (at < columns.own or names.is_called(name, names.ORDER, names.ITEM))
    ]
    indexed = free[:1] == [0] and not columns.names[0] and len(free) + len(used) > 2
    return free[indexed:]


def _called(columns: Columns, among: list[int], *kinds: re.Pattern[str]) -> list[int]:
    return [at for at in among if names.is_called(columns.names[at], *kinds)]
