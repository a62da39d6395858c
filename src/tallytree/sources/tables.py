"""Read a source that comes in named columns: a frame, Arrow, Parquet or JSON records."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from tallytree.blocks.files import Array
from tallytree.errors import InputError
from tallytree.options import Reading
from tallytree.sources import names
from tallytree.sources.cells import Column
from tallytree.sources.cleaning import UNQUOTED, Cleaner, clean_spans, clean_text
from tallytree.sources.detection import SAMPLE_ROWS, Shape, work_out
from tallytree.sources.dialect import Problem
from tallytree.sources.grids import (
    NO_FLAG,
    ChosenCells,
    Grid,
    Layout,
    Lines,
    OneHot,
    layout_of,
    truths,
)
from tallytree.sources.iterables import python_cleaner
from tallytree.sources.keys import Keys
from tallytree.sources.spooler import WORKING_FACTOR, Spooler

SAMPLE_CELLS = 50_000
BYTES_PER_CELL = 8  # a batch has as many cells as a block of text with cells of this size


class Table:
    """`name` is for messages. `typed` is whether labels keep their Python types."""

    name: str
    columns: Sequence[Hashable]
    rows: int | None = None
    typed = True

    def head(self, rows: int) -> list[Column]:
        """All columns of the first rows, which `batches` gives again."""
        return next(self.batches(range(len(self.columns)), rows * len(self.columns)), (0, []))[1]

    def batches(self, wanted: Sequence[int], cells: int) -> Iterator[tuple[int, list[Column]]]:
        """The number of rows and the wanted columns, with about so many cells at a time."""
        raise NotImplementedError

    def true_cells(
        self, wanted: Sequence[int], cells: int, cleaner: Cleaner
    ) -> Iterator[tuple[Array, Array]]:
        """Which of the wanted columns are true, row after row, and where each row ends."""
        for _, columns in self.batches(wanted, cells):
            yield true_in(np.array([_truth(column, cleaner) for column in columns]).T)


def true_in(matrix: Array) -> tuple[Array, Array]:
    rows, width = matrix.shape
    places = np.flatnonzero(matrix)
    return places % width, np.searchsorted(places, np.arange(1, rows + 1) * width)


def _truth(column: Column, cleaner: Cleaner) -> Array:
    if column.numbers is not None and cleaner.missing is None:
        return column.numbers > 0
    truth, codes = truths(column.spans(), cleaner, NO_FLAG)
    return truth[codes]


def read_table(table: Table, reading: Reading, spooler: Spooler) -> Shape | None:
    """Returns how it was read, or None if it is empty."""
    size = spooler.block_bytes()
    try:
        if shape := _shape(table, reading):
            with spooler.run.budget.reserve(size * WORKING_FACTOR, f"reading {table.name}"):
                spooler.expected_bytes = spooler.expected_bytes or (table.rows or 0) * 16 or None
                _spool(table, shape, reading, spooler, size)
    except Problem as problem:
        raise InputError(f"{table.name}: {problem.message}") from None
    return shape


def _shape(table: Table, reading: Reading) -> Shape | None:
    header = [clean_text(str(name)) for name in table.columns]
    head = table.head(max(3, min(SAMPLE_ROWS, SAMPLE_CELLS // len(header)))) if header else []
    if not head:
        return None
    lists = [at for at, column in enumerate(head) if column.offsets is not None]
    if lists and reading.item is None and not reading.columns:
        if len(lists) > 1 or reading.layout in ("onehot", "table"):
            raise Problem(
                0,
                f"{names.listed([header[at] for at in lists])} hold lists. Choose with --item or "
                "--columns.",
            )
        reading = replace(reading, item=header[lists[0]])
    chosen = [reading.item] if reading.item is not None else reading.columns or ()
    if (
        len(chosen) == 1
        and not reading.id
        and not reading.layout
        and (at := names.find_column(chosen[0], header, "--item")) in lists
    ):
        return Shape("baskets", header, 0, (), (at,))
    texts = [
        ["(list)"] * (len(column.offsets) - 1)
        if column.offsets is not None
        else clean_spans(column.spans()).texts()
        for column in head
    ]
    shape = work_out(
        [header, *map(list, zip(*texts, strict=True))], replace(reading, header=True), titled=False
    )
    if shape.layout == "baskets" and not shape.items:
        shape = shape._replace(items=tuple(at for at in range(len(header)) if at not in shape.ids))
    alone = shape.layout in ("baskets", "long") and len(shape.items) == 1
    others = [*shape.ids, shape.quantity] if shape.layout == "long" else []
    if set(lists).intersection(others if alone else shape.items):
        raise Problem(0, "a column of lists can only be read alone, as the --item.")
    return shape


def _spool(table: Table, shape: Shape, reading: Reading, spooler: Spooler, size: int) -> None:
    keys = spooler.use_keys() if table.typed and shape.layout != "table" else None
    cleaner = Cleaner.of(reading.missing, reading.item_sep, UNQUOTED)
    if keys and shape.layout != "onehot":
        cleaner = python_cleaner(reading)
    layout, wanted = layout_of(shape, cleaner, spooler)
    if isinstance(layout, OneHot) and keys:
        labels = clean_spans(Column([table.columns[at] for at in wanted]).spans(keys))
        layout = layout._replace(names=labels)
    taken = 0
    for rows in _add_batches(table, layout, wanted, keys, spooler, size):
        taken += rows
        # The lines of an order may be anywhere, so those are all read, and sampled by their ids.
        if table.rows and shape.layout != "long" and spooler.has_sample:
            spooler.sampled_from_start(taken / table.rows)
            break


def _add_batches(
    table: Table,
    layout: Layout,
    wanted: Sequence[int],
    keys: Keys | None,
    spooler: Spooler,
    size: int,
) -> Iterator[int]:
    """Yields the number of rows in each."""
    if isinstance(layout, OneHot):
        for trues, row_ends in table.true_cells(wanted, size, layout.cleaner):
            with spooler.harvest() as harvest:
                harvest.add(layout.chunk(trues, row_ends))
            yield len(row_ends)
        return
    for rows, columns in table.batches(wanted, size // BYTES_PER_CELL):
        item = layout.ids if isinstance(layout, Lines) else None
        cells = [
            column.spans(keys if item in (None, at) else None) for at, column in enumerate(columns)
        ]
        offsets = columns[item or 0].offsets
        with spooler.harvest() as harvest:
            if isinstance(layout, Lines):
                layout.add_columns(cells, harvest, offsets)
            elif isinstance(layout, ChosenCells) and offsets is not None:
                harvest.add(
                    layout.cleaner.baskets(cells[0], offsets[1:].astype(np.uint32), keep_empty=True)
                )
            elif any(column.offsets is not None for column in columns):
                raise Problem(0, "a cell holds a list, in a column that does not start with lists.")
            else:
                layout.add([Grid.of(cells)], harvest)
        yield rows
