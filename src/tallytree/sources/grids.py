"""The layouts that keep to columns. Text, sheets and frames all hand them their cells as grids."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.ragged import join_ragged, take_ragged
from tallytree.blocks.spool import Chunk
from tallytree.sources.cleaning import Cleaner, Items, clean_spans, distinct, merge_labels
from tallytree.sources.detection import Shape
from tallytree.sources.dialect import Dialect, Problem
from tallytree.sources.flags import truth_of
from tallytree.sources.orders import OrderLines
from tallytree.sources.regroup import true_cells
from tallytree.sources.spans import Spans
from tallytree.sources.spooler import Harvest, Spooler
from tallytree.sources.tokenizer import GridFiller


class Grid(NamedTuple):
    """The cell in row r and column c is text[starts[r, c]:ends[r, c]]."""

    text: NDArray[np.uint8]
    starts: NDArray[np.uint32]
    ends: NDArray[np.uint32]

    @classmethod
    def of(cls, columns: Sequence[Spans]) -> Grid:
        bases = np.cumsum([0, *(len(column.text) for column in columns)], dtype=np.uint32)[:-1]
        return cls(
            np.concatenate([column.text for column in columns]),
            np.column_stack([column.starts for column in columns]) + bases,
            np.column_stack([column.ends for column in columns]) + bases,
        )

    def cells(self) -> Spans:
        return Spans(self.text, self.starts.ravel(), self.ends.ravel())

    def column(self, at: int) -> Spans:
        return Spans(self.text, self.starts[:, at], self.ends[:, at])

    def row_ends(self) -> NDArray[np.uint32]:
        rows, width = self.starts.shape
        return np.arange(width, rows * width + 1, width, dtype=np.uint32)


class Layout(Protocol):
    def add(self, grids: Iterable[Grid], harvest: Harvest) -> None: ...


def truths(cells: Spans, cleaner: Cleaner, advice: str) -> tuple[NDArray[np.bool_], Array]:
    """Whether each different cell is true, and which of those each cell is."""
    raw, codes = distinct(cells)
    labels = clean_spans(raw, cleaner.kinds)
    texts = labels.texts()
    found = [
        not absent and truth_of(text)
        for text, absent in zip(texts, cleaner.absent(labels), strict=True)
    ]
    if None in found:
        offset = int(cells.starts[np.argmax(codes == found.index(None))])
        raise Problem(offset, f"{texts[found.index(None)][:60]!r} is {advice}")
    return np.array(found, bool), codes


NO_FLAG = (
    "neither true, false nor a quantity. Leave its column out with --id or --columns, "
    "name it with --missing, or pass --layout table."
)


class OneHot(NamedTuple):
    cleaner: Cleaner
    names: Labels

    def add(self, grids: Iterable[Grid], harvest: Harvest) -> None:
        parts = []
        for grid in grids:
            truth, codes = truths(grid.cells(), self.cleaner, NO_FLAG)
            columns, row_ends = true_cells(codes.reshape(grid.starts.shape), truth.view(np.uint8))
            parts.append((np.append(0, row_ends), columns.copy()))
        if parts:
            offsets, columns = join_ragged(parts)
            harvest.add(self.chunk(columns, offsets[1:]))

    def chunk(self, columns: Array, row_ends: Array) -> Chunk:
        """From the true cells' columns. Columns of one name are one item."""
        items = merge_labels(
            self.names, columns.astype(np.int32, copy=False), np.diff(self.names.offsets) == 0
        )
        return items.chunk(row_ends.astype(np.uint32), keep_empty=True)


class Categories(NamedTuple):
    """Items are `name=value`, but in a column of `flags` just the name, where it is true."""

    cleaner: Cleaner
    names: Sequence[str]
    flags: NDArray[np.bool_]

    def add(self, grids: Iterable[Grid], harvest: Harvest) -> None:
        for grid in grids:
            raw, codes = distinct(grid.cells())
            items = self.items(np.arange(len(self.names)), raw, codes.reshape(grid.starts.shape))
            harvest.add(items.chunk(grid.row_ends(), keep_empty=True))

    def items(self, columns: Array, raw: Spans, codes: Array) -> Items:
        """For cells that lie in `columns` and hold the `raw` values with these codes."""
        space = len(self.names) * raw.size
        if space <= codes.size:
            cells = (codes + (columns * raw.size).astype(np.int32)).ravel()
            pairs = np.arange(space)
        else:
            different, cells = distinct(Spans.of_numbers((codes + columns * raw.size).ravel()))
            pairs = different.text.view(np.int64)
        column, value = np.divmod(pairs, max(raw.size, 1))
        values = clean_spans(raw, self.cleaner.kinds)
        absent, flag = self.cleaner.absent(values)[value], self.flags[column]
        if flag.any():
            absent |= flag & ~np.array([bool(truth_of(text)) for text in values.texts()])[value]
        stems = Labels.of(
            [
                *(
                    name + "=" * (not bare)
                    for name, bare in zip(self.names, self.flags, strict=True)
                ),
                "",
            ]
        )
        parts = np.column_stack([column, np.where(flag, stems.size - 1, stems.size + value)])
        offsets, text = take_ragged(*join_ragged([stems[:2], values[:2]]), parts.ravel())
        return merge_labels(Labels(offsets[::2].copy(), text), cells, absent)


class Lines(NamedTuple):
    """The columns are the ids, the item, and perhaps the quantity."""

    orders: OrderLines
    ids: int

    def add(self, grids: Iterable[Grid], harvest: Harvest) -> None:
        for grid in grids:
            self.add_columns([grid.column(at) for at in range(grid.starts.shape[1])], harvest)

    def add_columns(
        self, columns: Sequence[Spans], harvest: Harvest, offsets: Array | None = None
    ) -> None:
        sold = None
        for quantities in columns[self.ids + 1 :]:
            truth, codes = truths(quantities, self.orders.cleaner, "no quantity. Check --quantity.")
            sold = truth[codes]
        self.orders.add(harvest, columns[: self.ids], columns[self.ids], sold, offsets)


class ChosenCells(NamedTuple):
    """Baskets in some of the columns."""

    cleaner: Cleaner

    def add(self, grids: Iterable[Grid], harvest: Harvest) -> None:
        for grid in grids:
            harvest.add(self.cleaner.baskets(grid.cells(), grid.row_ends(), keep_empty=True))


def layout_of(shape: Shape, cleaner: Cleaner, spooler: Spooler) -> tuple[Layout, tuple[int, ...]]:
    """The layout, and the columns that its grids must have."""
    names = [shape.names[at] for at in shape.items]
    if shape.layout == "long":
        quantity = () if shape.quantity is None else (shape.quantity,)
        return Lines(
            OrderLines.into(spooler, cleaner), len(shape.ids)
        ), shape.ids + shape.items + quantity
    if shape.layout == "onehot":
        return OneHot(cleaner, Labels.of(names)), shape.items
    if shape.layout == "table":
        return Categories(cleaner, names, np.zeros(len(names), bool)), shape.items
    return ChosenCells(cleaner), shape.items


class GridParser(NamedTuple):
    dialect: Dialect
    layout: Layout
    columns: tuple[int, ...]
    width: int
    least: int  # cells that a row must have
    header: bytes = b""
    counts_bare: bool = False  # whether a row of bare separators is an all-false row

    @property
    def groups(self) -> bool:
        return isinstance(self.layout, Lines)

    def parse(self, block: bytes, harvest: Harvest) -> None:
        fields = self.dialect.split(block)
        filler = GridFiller(fields, self.dialect.kinds, self.header, self.dialect.sep == " ")
        # Grids take some twenty bytes for a cell, which may be one byte of the text.
        rows = min(len(fields.row_ends), len(block) // 4 // len(self.columns) + 1)
        self.layout.add(self._grids(filler, fields.text, rows), harvest)
        if self.counts_bare:
            harvest.bare_rows += filler.bare
            harvest.trailing_bare_rows += filler.trailing_bare

    def _grids(self, filler: GridFiller, text: Array, rows: int) -> Iterator[Grid]:
        places = np.full(self.width, -1, np.int32)
        places[list(self.columns)] = np.arange(len(self.columns))
        starts, ends = np.empty((2, rows, len(self.columns)), np.uint32)
        while (count := filler.fill(places, self.least, starts, ends)) and filler.misfit < 0:
            yield Grid(text, starts[:count], ends[:count])
        if filler.misfit >= 0:
            raise Problem(
                filler.misfit,
                f"this row does not have the {self.width:,} columns of the first. Put quotes round "
                "a label that holds the separator; for ragged rows, pass --layout baskets.",
            )
