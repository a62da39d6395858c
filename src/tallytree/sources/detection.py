"""Settle how rows hold transactions, from the options and the first rows, or refuse to guess."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from tallytree.options import Reading
from tallytree.sources import evidence, names
from tallytree.sources.cleaning import clean_text
from tallytree.sources.dialect import Problem
from tallytree.sources.evidence import Rows, filled
from tallytree.sources.flags import is_flag, is_number, truth_of
from tallytree.units import plural

SAMPLE_ROWS = 200
MOST_TITLE_ROWS = 50


class Shape(NamedTuple):
    """Columns are counted from 0. Baskets with no `items` have them in all columns but `ids`."""

    layout: str
    names: Sequence[str]  # their positions, where there is no header
    header: int | None  # its row; any above it are titles
    ids: tuple[int, ...] = ()
    items: tuple[int, ...] = ()
    quantity: int | None = None

    def describe(self) -> str:
        ids, items = (
            names.listed([self.names[at] for at in part]) for part in (self.ids, self.items)
        )
        if self.layout == "long":
            sold = "" if self.quantity is None else f", quantity {self.names[self.quantity]!r}"
            return f"order lines (id {ids}, item {items}{sold})"
        details = [plural(len(self.items), "column")] * bool(self.items)
        if self.layout == "baskets" and len(self.items) == 1:
            details = [f"in column {items}"]
        details += [f"without column {ids}"] * bool(self.ids)
        if self.layout == "baskets":
            details += ["under a header"] * (self.header is not None and not self.items)
        else:
            details += ["no header"] * (self.header is None)
        noun = {"baskets": "baskets", "onehot": "one-hot rows", "table": "table rows"}[self.layout]
        return f"{noun} ({', '.join(details)})" if details else noun

    def notes(self) -> list[str]:
        notes = [f"passed over {plural(self.header, 'title row')}"] if self.header else []
        if self.layout == "long" and self.quantity is None:
            for column in names.called(self.names, names.QUANTITY)[:1]:
                notes.append(
                    f"--quantity {shlex.quote(self.names[column])} would leave out returns"
                )
        return notes


class Ambiguous(Problem):
    """More than one reading is plausible."""


def work_out(rows: Rows, reading: Reading, *, titled: bool = True) -> Shape:
    """`rows` are trimmed, and none is blank. A Problem's offset is the number of a row."""
    top = _top_row(rows, reading) if titled else 0
    try:
        return Sample(rows, top, reading).shape()
    except Problem as problem:
        problem.offset = top
        raise


def named_columns(reading: Reading) -> list[str | int]:
    given = [*reading.id, reading.item, reading.quantity, *(reading.columns or ())]
    return [column for column in given if column is not None and not names.is_position(column)]


def _top_row(rows: Rows, reading: Reading) -> int:
    if reading.header is False:
        return 0
    named = named_columns(reading)
    found = [
        sum(bool(names.matches(name, row)) for name in named) for row in rows[:MOST_TITLE_ROWS]
    ]
    return found.index(max(found)) if any(found) else evidence.title_rows(rows)


class Sample:
    def __init__(self, rows: Rows, top: int, reading: Reading) -> None:
        missing = {clean_text(str(text)) for text in reading.missing}
        self.reading, self.top, self.first = reading, top, rows[top]
        self.rows: Rows = rows[top:]
        if missing:
            self.rows = [["" if cell in missing else cell for cell in row] for row in self.rows]
        self._below_header = [row for row in self.rows if row != self.rows[0]]
        self.header = reading.header
        if self.header is None:
            self.header = bool(named_columns(reading)) or evidence.is_header(
                self.first, self.rows[1:]
            )

    @property
    def body(self) -> Rows:
        return self._below_header if self.header else self.rows

    @property
    def names(self) -> Sequence[str]:
        return (
            self.first if self.header else [str(at + 1) for at in range(max(map(len, self.rows)))]
        )

    def column(self, at: int) -> list[str]:
        return [row[at] if at < len(row) else "" for row in self.body]

    def find(self, columns: Sequence[object], option: str) -> tuple[int, ...]:
        found = (
            names.find_column(name, self.names, option) for name in columns if name is not None
        )
        return tuple(dict.fromkeys(found))

    def shape(self) -> Shape:
        reading = self.reading
        layout = reading.layout or self._layout()
        if layout != "long" and reading.quantity is not None:
            raise Problem(0, f"--quantity goes with order lines, not with --layout {layout}.")
        if layout in ("onehot", "table") and (reading.item is not None or reading.item_sep):
            raise Problem(0, f"--item and --item-sep do not go with --layout {layout}.")
        if layout == "baskets":
            return self._baskets()
        if self.header is None:
            if any(map(is_number, self.first)) or (layout == "long" and self.rows[1:]):
                raise Problem(
                    0, "this row could be a header, or data. Pass --header or --no-header."
                )
            self.header = True
        return self._order_lines() if layout == "long" else self._attributes(layout)

    def _shape(self, layout: str, *columns: Sequence[int], quantity: int | None = None) -> Shape:
        ids, items = map(tuple, columns)
        return Shape(layout, self.names, self.top if self.header else None, ids, items, quantity)

    def _layout(self) -> str:
        reading = self.reading
        if reading.item is not None:
            return "baskets" if reading.item_sep and not reading.id else "long"
        if reading.quantity is not None:
            return "long"
        if self.header:
            _, columns = self._attribute_columns("onehot")
            values = evidence.cells_of([self.column(at) for at in columns])
            if len(columns) > 1 and values and all(map(is_flag, values)):
                return "onehot"
            if (
                names.called(self.first, names.ITEM)
                and (reading.id or evidence.names_order_lines(self.first))
                and not reading.columns
                and evidence.numbered_from(self.first) is None
            ):
                return "long"
        if reading.id and evidence.usual_width(self.rows) == len(reading.id) + 1:
            return "long"
        return "baskets"

    def _order_lines(self) -> Shape:
        reading, columns = self.reading, self.names
        if reading.columns:
            raise Problem(0, "--columns does not go with order lines. Pass --id and --item.")
        ids, item = self.find(reading.id, "--id"), self.find([reading.item], "--item")
        quantity = self.find([reading.quantity], "--quantity")
        others = [at for at in range(len(columns)) if at not in ids + item + quantity]
        if not ids:
            keys = [at for at in names.called(columns, names.ORDER) if at in others]
            if not keys and len(others) + len(item) == 2:
                keys = [at for at in others if not names.is_called(columns[at], names.ITEM)][:1]
            ids = tuple(keys) if len(keys) == 1 else ()
            others = [at for at in others if at not in ids]
        if not item:
            labels = [at for at in names.called(columns, names.ITEM) if at in others] or others
            item = tuple(labels) if len(labels) == 1 else ()
        if not ids or not item:
            raise Ambiguous(
                0,
                "for order lines, pass --id COL for the transaction and --item COL for the item "
                f"(or pass another --layout). The columns are {names.listed(columns)}.",
            )
        if len({*ids, *item, *quantity}) < len(ids + item + quantity):
            raise Problem(0, "--id, --item and --quantity must name different columns.")
        keyed = set(zip(*map(self.column, ids), strict=True))
        if len(keyed) == len(self.body) and reading.item is None:
            self._refuse_whole_baskets(self.column(item[0]), f"--item {item[0] + 1}")
        return self._shape("long", ids, item, quantity=quantity[0] if quantity else None)

    def _refuse_whole_baskets(self, cells: Sequence[str], otherwise: str) -> None:
        if not self.reading.item_sep and (mark := evidence.inner_separator(cells)):
            raise Ambiguous(
                0,
                "each basket seems to be quoted as one cell. "
                f"Pass --item-sep {mark!r} to split it, or {otherwise} if a cell is one item.",
            )

    def _attribute_columns(self, layout: str) -> tuple[list[int], list[int]]:
        """The columns that identify a row, and those that describe it."""
        ids = list(self.find(self.reading.id, "--id"))
        if self.reading.columns:
            return ids, [at for at in self.find(self.reading.columns, "--columns") if at not in ids]
        items = []
        for at, name in enumerate(self.names):
            if at in ids or not (name or any(self.column(at))):
                continue
            keyed = names.is_called(name, names.ORDER, names.OTHER_KEY)
            if layout == "onehot" and (keyed or (at == 0 and not ids)):
                column = self.column(at)
                if not all(map(is_flag, column)) and (keyed or evidence.is_serial(column)):
                    ids.append(at)
                    continue
            if at == 0 and not name:  # a dataframe's index
                ids.append(at)
            else:
                items.append(at)
        return ids, items

    def _attributes(self, layout: str) -> Shape:
        ids, items = self._attribute_columns(layout)
        if not items:
            raise Problem(0, "no column is left to hold items.")
        if unnamed := [at + 1 for at in items if not self.names[at]]:
            raise Problem(0, f"column {unnamed[0]} has no name. Name it, or pass --columns.")
        return self._shape(layout, ids, items)

    def _baskets(self) -> Shape:
        reading = self.reading
        start = evidence.numbered_from(self.first) if self.header else None
        guessed = reading.header is None and not named_columns(reading)
        usual = start is not None or all(
            names.is_called(name, names.BASKET, names.ORDER, names.OTHER_KEY, names.ITEM)
            for name in self.first
        )
        if guessed and not usual and (reading.layout or not self.header):
            self.header = False
        ids = list(self.find(reading.id, "--id"))
        items = self.find([reading.item], "--item") + self.find(reading.columns or (), "--columns")
        for at in range(0 if items else start or 0):
            sizes = [str(len(filled(row[start:]))) for row in self.body]
            if self.column(at) == sizes or names.is_called(
                self.first[at], names.ORDER, names.OTHER_KEY
            ):
                ids += [at] * (at not in ids)
            elif at not in ids:
                raise Problem(
                    0,
                    f"column {self.first[at]!r} may not hold items. Pass --id {at + 1} to leave "
                    "it out, or --columns.",
                )
        rows = self.body
        if ids or items:
            rows = [
                [
                    cell
                    for at, cell in enumerate(row)
                    if at not in ids and (not items or at in items)
                ]
                for row in rows
            ]
        if not reading.missing and (mark := evidence.padding_of(rows)):
            raise Problem(
                0,
                f"the baskets seem to be padded with {mark}. Pass --missing {shlex.quote(mark)}, "
                "or --missing '' if it is an item.",
            )
        if not reading.layout and rows:
            self._require_plain_baskets(rows, start, bool(ids))
        return self._shape("baskets", ids, items)

    def _require_plain_baskets(self, rows: Rows, start: int | None, keyed: bool) -> None:
        single = all(len(filled(row)) <= 1 for row in rows)
        if single:
            self._refuse_whole_baskets(
                [cell for row in rows for cell in filled(row)], "--layout baskets"
            )
        if (
            self.header
            and start is not None
            and names.is_called(self.first[-1].rstrip("0123456789"), names.ITEM)
        ):
            return
        if not self.header and self.reading.header is None and len(rows) > 3:
            numbers = evidence.cells_of(rows[1:])
            if (
                all(map(str.isdigit, numbers))
                and not all(map(str.isdigit, filled(rows[0])))
                and evidence.are_plainly_baskets(rows[1:])
            ):
                raise Problem(
                    0,
                    "this row is text, and the rest are numbers. Pass --header to pass over it, "
                    "or --no-header if it is a basket.",
                )
        titled = self.header and start is None and not single and evidence.usual_width(self.rows)
        if titled or not evidence.are_plainly_baskets(rows):
            raise Ambiguous(0, self._readings(rows))
        if not keyed and evidence.starts_with_ids(rows):
            raise Ambiguous(
                0,
                "each row could start with an id. Pass --layout baskets --id 1 if so, or else "
                "--layout baskets.",
            )

    def _readings(self, rows: Rows) -> str:
        width = evidence.usual_width(rows)
        readings = [
            f"baskets of {plural(width, 'item')} (--layout baskets)",
            "order lines (--layout long --id 1 --item 2)"
            if width == 2
            else "order lines (--layout long --id COL --item COL)",
            "a table of categories (--layout table)",
        ]
        if any(None not in map(truth_of, set(column)) for column in evidence.columns_of(rows)[1:]):
            readings.append("one-hot rows or quantities (--layout onehot)")
        columns = f" The columns are {names.listed(self.names)}." * bool(self.header)
        return f"this could be {', or '.join(readings)}. Pass the options that fit.{columns}"
