"""The layouts that keep to columns. Text, sheets and frames all hand them their cells as grids."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.ragged import join_ragged, take_ragged
from tallytree.blocks.spans import Spans
from tallytree.blocks.spool import Chunk
from tallytree.labels.index import distinct
from tallytree.options import Reading
from tallytree.sources.detect.precedent import Detected
from tallytree.sources.detect.shape import Shape
from tallytree.sources.layouts.cleaning import Cleaner, Items, merge_labels
from tallytree.sources.layouts.facts import SideColumns
from tallytree.sources.layouts.orders import OrderLines
from tallytree.sources.layouts.regroup import scatter_cells, true_cells
from tallytree.sources.spooler import NO_BASKET, ParsedChunks, Spooler
from tallytree.sources.text.flags import truth_of
from tallytree.sources.text.problems import require_text_in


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

    @classmethod
    def scattered(
        cls, cells: Spans, places: Array, offsets: Array, width: int, most_cells: int
    ) -> Iterator[Grid]:
        """Row r has the cells from offsets[r] on, each in its place, unless that is -1."""
        step = most_cells // width + 1
        for first in range(0, len(offsets) - 1, step):
            own = offsets[first : first + step + 1].astype(np.int64)
            starts, ends = scatter_cells(cells.starts, cells.ends, places, own, width)
            yield cls(cells.text, starts, ends)

    def with_constants(self, constants: Mapping[int, str]) -> Grid:
        """Fill these columns with one text each."""
        if not constants:
            return self
        texts = Labels.of('"' + text.replace('"', '""') + '"' for text in constants.values())
        self.starts[:, list(constants)] = len(self.text) + texts.offsets[:-1]
        self.ends[:, list(constants)] = len(self.text) + texts.offsets[1:]
        return self._replace(text=np.append(self.text, texts.text))

    def checked(self) -> Grid:
        """For a block that is not all text."""
        require_text_in(self.text, self.starts.ravel(), self.ends.ravel())
        return self

    def cells(self) -> Spans:
        return Spans(self.text, self.starts.ravel(), self.ends.ravel())

    def column(self, at: int) -> Spans:
        return Spans(self.text, self.starts[:, at], self.ends[:, at])

    def row_ends(self) -> NDArray[np.uint32]:
        rows, width = self.starts.shape
        return np.arange(width, rows * width + 1, width, dtype=np.uint32)


class Layout(Protocol):
    @property
    def cleaner(self) -> Cleaner: ...

    def add(self, grids: Iterable[Grid], made: ParsedChunks) -> None: ...


def flags_of(cells: Spans, cleaner: Cleaner) -> tuple[NDArray[np.bool_], Array]:
    """Whether each different cell is true, and which of those each cell is."""
    truth, codes = cleaner.truths(cells)
    if truth.min(initial=0) < 0:
        raise cleaner.misfit(
            cells,
            truth[codes] < 0,
            "neither true, false nor a quantity. Correct it, name it with --missing if it means "
            "false, or leave its column out with --id.",
        )
    return truth.view(np.bool_), codes


class OneHot(NamedTuple):
    cleaner: Cleaner
    names: Labels

    def add(self, grids: Iterable[Grid], made: ParsedChunks) -> None:
        parts = []
        for grid in grids:
            truth, codes = flags_of(grid.cells(), self.cleaner)
            columns, row_ends = true_cells(codes.reshape(grid.starts.shape), truth.view(np.uint8))
            parts.append((np.append(np.int64(0), row_ends), columns.copy()))
        if parts:
            offsets, columns = join_ragged(parts)
            made.add(self.chunk(columns, offsets[1:]))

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

    def add(self, grids: Iterable[Grid], made: ParsedChunks) -> None:
        for grid in grids:
            raw, codes = distinct(grid.cells())
            items = self.items(np.arange(len(self.names)), raw, codes.reshape(grid.starts.shape))
            made.add(items.chunk(grid.row_ends(), keep_empty=True))

    def items(self, columns: Array, raw: Spans, codes: Array) -> Items:
        """For cells that lie in `columns` and hold the `raw` values with these codes."""
        return self.named(raw, *self.pairs(columns, raw, codes))

    def pairs(self, columns: Array, raw: Spans, codes: Array) -> tuple[Array, Array, Array]:
        """The column and the value of some pairs, and which of those each cell is."""
        space = len(self.names) * raw.size
        if space <= codes.size:
            cells = (codes + (columns * raw.size).astype(np.int32)).ravel()
            pairs = np.arange(space)
        else:
            numbers = (codes + columns.astype(np.int64) * raw.size).ravel()
            different, cells = distinct(Spans.of_numbers(numbers))
            pairs = different.text.view(np.int64)
        return *np.divmod(pairs, max(raw.size, 1)), cells

    def named(self, raw: Spans, column: Array, value: Array, cells: Array) -> Items:
        values = self.cleaner.spelling.labels(raw)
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

    @property
    def cleaner(self) -> Cleaner:
        return self.orders.cleaner

    def add(self, grids: Iterable[Grid], made: ParsedChunks) -> None:
        for grid in grids:
            columns = [grid.column(at) for at in range(grid.starts.shape[1])]
            quantities = columns[self.ids + 1] if columns[self.ids + 1 :] else None
            self.orders.add(made, columns[: self.ids], columns[self.ids], quantities)


class ChosenCells(NamedTuple):
    """Baskets in some of the columns."""

    cleaner: Cleaner

    def add(self, grids: Iterable[Grid], made: ParsedChunks) -> None:
        for grid in grids:
            items, offsets, filled = self.cleaner.split(grid.cells())
            row_ends: Array = grid.row_ends()
            if offsets is not None and filled is not None:
                row_ends = offsets[row_ends]
                if grid.starts.shape[1] == 1:
                    row_ends = present_rows(row_ends, filled, made)
            made.add(items.chunk(row_ends.astype(np.uint32, copy=False), keep_empty=True))


class WithSides(NamedTuple):
    """The first so many columns of a grid are the layout's own."""

    layout: Layout
    own: int
    sides: SideColumns

    @property
    def cleaner(self) -> Cleaner:
        return self.layout.cleaner

    def add(self, grids: Iterable[Grid], made: ParsedChunks) -> None:
        for grid in grids:
            starts, ends = grid.starts[:, : self.own], grid.ends[:, : self.own]
            with made.knowing(self.sides.facts(grid.column)):
                self.layout.add([Grid(grid.text, starts, ends)], made)


def with_sides(layout: Layout, found: Detected, cleaner: Cleaner, spooler: Spooler) -> Layout:
    """For grids of all the shape's `columns`."""
    if not found.shape.sides:
        return layout
    sides = SideColumns.of(found.shape, found.reading, cleaner, spooler)
    return WithSides(layout, len(found.shape.laid_out), sides)


def present_rows(row_ends: Array, present: Array, made: ParsedChunks) -> Array:
    """An empty list is a transaction, and no list at all is none. Those hold no items."""
    made.left_out[NO_BASKET] += len(present) - int(np.count_nonzero(present))
    made.facts = made.facts and made.facts.of_rows(present)
    return row_ends[present]


def layout_of(shape: Shape, reading: Reading, cleaner: Cleaner, spooler: Spooler) -> Layout:
    """Its grids must have the columns that the shape has `laid_out`."""
    names = [shape.names[at] for at in shape.items]
    cleaner = cleaner._replace(lists=shape.lists, pointed=shape.pointed)
    if shape.layout == "long":
        key = [shape.names[at] for at in shape.ids]
        return Lines(OrderLines.into(spooler, cleaner, key, reading), len(shape.ids))
    if shape.layout == "onehot":
        return OneHot(cleaner, Labels.of(names))
    if shape.layout == "table":
        return Categories(cleaner, names, np.zeros(len(names), bool))
    return ChosenCells(cleaner)


def constants_of(shape: Shape) -> dict[int, str]:
    """By their places in a grid."""
    return {
        place: shape.constants[at]
        for place, at in enumerate(shape.columns)
        if at in shape.constants
    }
