"""The columns of baskets, and what must be ruled out before rows are taken for them."""

import re
from dataclasses import replace
from itertools import takewhile

from tallytree.options import NO_ITEM_SEP
from tallytree.sources.detect import names
from tallytree.sources.detect.cells import (
    holds_lists,
    joined_id,
    padding_of,
    refuse_cut_lists,
    refuse_padding,
    turned_float,
    unknown_separator,
)
from tallytree.sources.detect.columns import Columns
from tallytree.sources.detect.header import (
    below,
    counts_columns,
    find_top,
    flag_columns,
    is_known,
    is_odd_one_out,
    numbered_from,
    stem_of,
    title_rows,
)
from tallytree.sources.detect.lines import order_line_choices, with_whole_cells
from tallytree.sources.detect.rows import (
    DIGITS,
    MANY,
    cells_of,
    filled,
    most,
    usual_width,
    without_columns,
    without_padding,
)
from tallytree.sources.detect.shape import Ambiguous, Choice, Rows, Shape
from tallytree.sources.detect.signs import (
    are_baskets,
    are_few_and_padded,
    end_with_ids,
    leading_ids,
)
from tallytree.sources.detect.totals import refuse_totals_row
from tallytree.sources.text.flags import is_flag, is_number, truth_of
from tallytree.sources.text.problems import Problem
from tallytree.sources.text.spelling import without_point

HEADER_OR_NOT: tuple[Choice, Choice] = {"header": True}, {"header": False}


class UnclearLayout(Ambiguous):
    """The rows have no sign of being baskets, nor of any other layout."""


def list_columns(columns: Columns) -> list[int]:
    """A list is no item among others, so a column of them is read alone."""
    if columns.reading.item_sep == NO_ITEM_SEP or not usual_width(columns.body):
        return []
    lists = [at for at in range(columns.own) if holds_lists(columns.items(at))]
    lists = [at for at in lists if at not in columns.dropped]
    named = [at for at in lists if names.is_called(columns.names[at], names.BASKET, names.ITEM)]
    return named or lists


def overflowing(columns: Columns) -> int | None:
    """The last column, if it has a name such as `items` and some rows go on past it."""
    if columns.header is None:
        return None
    own = columns.names[: columns.own]
    if not names.is_called(own[0], names.ORDER, names.OTHER_KEY) or names.called(own, names.BASKET):
        own = [name * (not names.is_called(name, names.UNNAMED)) for name in own]
    own = without_padding(own)
    if not own or max(map(len, map(without_padding, columns.body)), default=0) <= len(own):
        return None
    several = names.is_called(own[-1], names.BASKET) or (len(own) == 2 and not own[0])
    return len(own) - 1 if several or len(own) == 1 else None


def basket_shape(columns: Columns) -> Shape:
    reading = columns.reading
    if reading.layout and not reading.id and _is_guessed(columns) and not list_columns(columns):
        columns = Columns(columns.sample, None, reading)
    ids = list(columns.find(reading.id, "--id"))
    items = columns.find([reading.item], "--item") + columns.find(
        reading.columns or (), "--columns"
    )
    if not items:
        ids = list(dict.fromkeys([*ids, *columns.dropped, *columns.sides.get("where", ())]))
    if not items and not columns.sample.declared:
        refuse_cut_lists(columns.sample.rows if _is_guessed(columns) else columns.body, reading)
    if not items and (lists := list_columns(columns)):
        if len(lists) > 1:
            choices = ({"item": columns.spelt(at)} for at in lists)
            raise Ambiguous(0, "several columns hold lists", *choices)
        items = tuple(lists)
    if not items:
        ids += [at for at in _header_ids(columns) if at not in ids]
    rows: Rows = list(zip(*map(columns.items, items), strict=True)) or [
        columns.without_missing(without_columns(row, ids)) for row in columns.body
    ]
    rows = [row for row in rows if any(row)]
    shape = columns.shape("baskets", ids, items)
    if not rows:
        return shape
    if len(items) == 1:
        return with_whole_cells(columns, shape, one_to_an_id=False)
    _refuse_split_cells(columns)
    mark = padding_of(rows, any_text=not reading.layout and not _are_flags(rows))
    unpadded = [[cell * (cell != mark) for cell in row] for row in rows] if mark else []
    if mark and (reading.layout or are_baskets(unpadded, spaced=False)):
        refuse_padding(mark, reading)
    if pointed := turned_float(rows):
        rows = [list(map(without_point, row)) for row in rows]
    if columns.header is None and reading.header is None:
        _refuse_title(columns, rows)
    if all(len(filled(row)) == 1 for row in rows):
        _require_single_items(columns, rows, ids)
    elif not reading.layout:
        _require_signs(columns, rows, ids)
    return shape._replace(pointed=pointed)


def _are_flags(rows: Rows) -> bool:
    return bool(usual_width(rows)) and most(flag_columns(rows))


def _is_guessed(columns: Columns) -> bool:
    """Whether the header rests only on what stands under it, which baskets may match by chance."""
    sample, header, reading = columns.sample, columns.header, columns.reading
    if header is None or sample.declared or reading.header or names.given_names(reading):
        return False
    return not is_known(sample.rows[header], below(sample.rows, header))


def _header_ids(columns: Columns) -> list[int]:
    """The columns that a header puts before the items."""
    if columns.header is None:
        return []
    if (last := overflowing(columns)) is not None:
        keys = [tuple(row[:last]) for row in columns.body]
        if last and len(set(keys)) < len(keys) and not columns.reading.layout:
            raise Ambiguous(
                0,
                "some rows have more cells than the header, and some ids repeat. For order lines, "
                "put quotes round labels that hold the separator; or else take each row alone",
                {"layout": "baskets"},
            )
        return list(range(last))
    start = numbered_from(columns.names[: columns.own])
    given = columns.find(columns.reading.id, "--id")
    for at in range(start or 0):
        sizes = [str(len(filled(row[start:]))) for row in columns.body]
        keyed = names.is_called(columns.names[at], names.ORDER, names.OTHER_KEY)
        if not keyed and at not in given and columns.cells(at) != sizes:
            raise Ambiguous(
                0,
                f"column {columns.names[at]!r} may or may not hold items",
                {"id": (*columns.reading.id, columns.spelt(at))},
                {"layout": "baskets", "columns": tuple(map(columns.spelt, range(at, columns.own)))},
            )
    if start is None and columns.own > 1 and not columns.names[0]:  # a dataframe's index
        return [0]
    return list(range(start or 0))


def _refuse_split_cells(columns: Columns) -> None:
    """Rows whose cells are not what the separator makes of them."""
    rows = [row for row in map(filled, columns.body) if row]
    if mark := joined_id(rows):
        name = "a colon" if mark == ":" else repr(mark)
        raise Problem(
            0,
            f"each row has an id and its first item in one cell, joined by {name}. Put the "
            "separator there instead, and pass --layout baskets --id 1.",
        )


def _refuse_title(columns: Columns, rows: Rows) -> None:
    """Baskets have no header to mark where they start."""
    sample, first = columns.sample, filled(columns.sample.rows[0])
    phrase = sample.spaced and len(first) > 1 or any(" " in cell for cell in first)
    if first == ["0"] and usual_width(rows) == 1 and most("," in row[0] for row in rows[1:]):
        raise Ambiguous(0, "this could be the name of the column, or a basket", *HEADER_OR_NOT)
    if count := _comment_rows(sample.rows):
        raise _stray_rows(columns, count, "a comment")
    rest = cells_of(rows[1:])
    if sample.counted and not _may_count_by_chance(first[0], rest):
        raise _stray_rows(columns, 1, "the number of rows")
    if all(map(is_number, first)) or len(rows) < 4:
        return
    if (
        counts_columns(first, rows[1:])
        or sample.apart
        and title_rows(sample)
        and phrase
        or all(map(str.isdigit, rest))
        or not columns.reading.layout
        and len(rows) >= MANY
        and is_odd_one_out(sample.rows)
    ):
        raise Ambiguous(0, "this could be a title or a header, or a basket", *HEADER_OR_NOT)


def _may_count_by_chance(number: str, items: set[str]) -> bool:
    """A small number of rows is easily an item too."""
    if len(number) == 1:
        return any(map(DIGITS.search, items))
    return len(number) == 2 and number in items


def _comment_rows(rows: Rows) -> int:
    """The first lines start with a mark that starts no label. A hashtag has items beside it."""
    count = len(list(takewhile(lambda row: re.match(r"#(?!\d)|//", row[0]), rows)))
    if not count or len(rows) < count + 3:
        return 0
    mark, rest = rows[0][0][0], cells_of(rows[count:])
    words = cells_of(row[1:] for row in rows[:count])
    labelled = any(cell.startswith(mark) for cell in rest | words)
    return count if not labelled and (mark == "/" or rest.isdisjoint(words)) else 0


def _stray_rows(columns: Columns, count: int, kind: str) -> Ambiguous:
    """--header is offered only where it would pass over just these rows."""
    top = find_top(columns.sample, replace(columns.reading, header=True))
    choices = HEADER_OR_NOT if top.row + 1 == count else HEADER_OR_NOT[1:]
    return Ambiguous(0, f"this could be {kind}. Delete it, unless it is a basket", *choices)


def _require_signs(columns: Columns, rows: Rows, ids: list[int]) -> None:
    reading = columns.reading
    own = columns.names[: columns.own]
    numbered = columns.header is not None and numbered_from(own) is not None
    if numbered and names.is_called(stem_of(filled(own)[-1]), names.ITEM):
        return
    named = columns.header is not None and not numbered and len(filled(own)) > 1
    tabular = named and overflowing(columns) is None and bool(usual_width(columns.body))
    leading = 0 if reading.columns else leading_ids(rows)
    free = [at for at in range(len(columns.body[0]) + leading) if at not in ids][:leading]
    keyed: Choice = {"layout": "baskets", "id": (*reading.id, *map(columns.spelt, free))}
    header: Choice = {"header": True} if _is_guessed(columns) else {}
    choices = [keyed | header] * bool(leading) + [{"layout": "baskets"} | header]
    padded = numbered and are_few_and_padded(rows)
    if not tabular and (padded or are_baskets(rows, spaced=columns.sample.spaced)):
        if header and not ids:
            raise Ambiguous(0, "this row could be a header, or a basket", *HEADER_OR_NOT)
        if not leading and not reading.columns and end_with_ids(rows):
            raise Ambiguous(
                0,
                f"each row could end with an id or a date, such as {filled(rows[0])[-1][:40]!r}. "
                "Delete those cells, unless they are items",
                *choices,
            )
        if not leading:
            return
        if not usual_width(rows):
            raise Ambiguous(0, "each row could start with an id", *choices)
    refuse_totals_row(columns)
    lines = [{"layout": "long"} | choice for choice in order_line_choices(columns)]
    listed = f" The columns are {names.listed(columns.names)}." * (columns.header is not None)
    raise UnclearLayout(
        0,
        f"these rows could be baskets, order lines, a table or one-hot rows.{listed}",
        *_one_hot_choices(columns),
        *lines * (not reading.columns),
        *choices,
        {"layout": "table"},
    )


def _one_hot_choices(columns: Columns) -> list[Choice]:
    cells = [set(columns.items(at)) for at in range(columns.own)]
    flags = [all(map(is_flag, own)) for own in cells]
    numbers = [None not in map(truth_of, own) for own in cells]
    choices: list[Choice] = []
    for kept in (flags, numbers):
        left_out = tuple(columns.spelt(at) for at, keep in enumerate(kept) if not keep)
        if (
            most(kept)
            and sum(kept) > 1
            and most(is_flag(cell) for row in columns.body for cell in row)
        ):
            choices.append(
                {"layout": "onehot", "id": tuple(dict.fromkeys(columns.reading.id + left_out))}
            )
    return choices


def _require_single_items(columns: Columns, rows: Rows, ids: list[int]) -> None:
    """One item to a row makes no itemsets, so a mark in most rows must be a separator."""
    cells = [cell for row in rows for cell in filled(row)]
    if (at := rows[0].index(cells[0]) + len(ids)) < columns.own:
        with_whole_cells(columns, columns.shape("baskets", (), (at,)), one_to_an_id=False)
    stated = columns.reading.item_sep or columns.reading.layout
    if not stated and len(set(cells)) > 2 and (mark := unknown_separator(cells)):
        split: Choice = {"item_sep": mark} if columns.sample.declared or ids else {"sep": mark}
        raise Ambiguous(
            0, f"each row is one item, unless {mark!r} divides it", split, {"layout": "baskets"}
        )
