"""Read a source that comes in named columns: a frame, Arrow or Parquet."""

import json
from collections.abc import Generator, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain, islice, pairwise, starmap

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.spans import Spans
from tallytree.errors import InputError
from tallytree.labels.index import clean_text
from tallytree.labels.keys import Keys
from tallytree.options import Reading
from tallytree.resources.sizes import LEAST_WORKING_BYTES, PARSING_FACTOR
from tallytree.sources.detect.names import columns_in_play
from tallytree.sources.detect.precedent import Detected, detect
from tallytree.sources.detect.shape import Sample, Shape
from tallytree.sources.formats.cells import Column, id_of, text_of
from tallytree.sources.formats.iterables import python_cleaner
from tallytree.sources.layouts.cleaning import Cleaner
from tallytree.sources.layouts.facts import SideColumns
from tallytree.sources.layouts.grids import (
    ChosenCells,
    Grid,
    Layout,
    Lines,
    OneHot,
    flags_of,
    layout_of,
    present_rows,
)
from tallytree.sources.spooler import ParsedChunks, Spooler
from tallytree.sources.text.head import SAMPLE_CELLS, SAMPLE_ROWS
from tallytree.sources.text.problems import Problem, refusal
from tallytree.sources.text.spelling import PLAIN
from tallytree.units import MIB

BYTES_PER_CELL = 8  # a batch has as many cells as a block of text with cells of this size
SAMPLED_LIST_ITEMS = 100
UNREADABLE = "(unreadable)"


class Table:
    """`name` and `container` are for messages. With `typed`, labels keep their Python types."""

    name: str
    container = ""
    columns: Sequence[Hashable]
    rows: int | None = None
    typed = True
    layout: str | None = None  # if it can have only one

    def batches(self, wanted: Sequence[int], cells: int) -> Iterator[tuple[int, list[Column]]]:
        """The number of rows and the wanted columns, with about so many cells at a time."""
        raise NotImplementedError

    def reading_bytes(self, wanted: Sequence[int]) -> int:
        """What `batches` holds, beside the batches."""
        return 0

    def first_columns(self, wanted: Sequence[int], rows: int) -> list[Column]:
        """About so many rows, which `batches` gives again."""
        return next(self.batches(wanted, rows * len(wanted)), (0, []))[1]

    def first_texts(self, wanted: Sequence[int], rows: int) -> list[list[str]]:
        """A column that cannot be read is refused only if it turns out to be used."""
        try:
            return list(map(_texts, self.first_columns(wanted, rows))) or [[]] * len(wanted)
        except Problem:
            if len(wanted) == 1:
                return [[UNREADABLE]]
            return [texts for at in wanted for texts in self.first_texts([at], rows)]

    def true_cells(
        self, wanted: Sequence[int], cells: int, cleaner: Cleaner
    ) -> Iterator[tuple[Array, Array]]:
        """Which of the wanted columns are true, row after row, and where each row ends."""
        for _, columns in self.batches(wanted, cells):
            yield _true_cells(columns, cleaner)


def _texts(column: Column) -> list[str]:
    """Lists are spelt as JSON, so that one sign finds them in every container."""
    cells = column.spans(
        None, lambda value: id_of(value) if isinstance(value, bytes) else text_of(value)
    )
    if column.offsets is None:
        return PLAIN.labels(cells).texts()
    present = [True] * len(column.offsets) if column.present is None else column.present
    lists = (
        PLAIN.labels(cells.take(slice(start, min(end, start + SAMPLED_LIST_ITEMS)))).texts()
        for start, end in pairwise(column.offsets.tolist())
    )
    return [
        json.dumps(items) if there else "" for items, there in zip(lists, present, strict=False)
    ]


def true_in(matrix: Array) -> tuple[Array, Array]:
    rows, width = matrix.shape
    places = np.flatnonzero(matrix)
    return places % width, np.searchsorted(places, np.arange(1, rows + 1) * width)


def _true_cells(columns: Sequence[Column], cleaner: Cleaner) -> tuple[Array, Array]:
    return true_in(np.array([_truth(column, cleaner) for column in columns]).T)


def _truth(column: Column, cleaner: Cleaner) -> Array:
    if column.offsets is not None:
        raise Problem(0, "a column of lists is no one-hot column. Leave it out with --id.")
    if column.numbers is not None and cleaner.missing is None:
        return column.numbers > 0
    truth, codes = flags_of(column.spans(), cleaner)
    return truth[codes]


def read_table(
    table: Table, reading: Reading, spooler: Spooler, constants: Mapping[str, str] = {}
) -> None:
    if table.layout:
        if reading.layout not in (None, table.layout):
            raise InputError(f"{table.name} can only be read with --layout {table.layout}.")
        reading = replace(reading, layout=table.layout)
    budget, taken = spooler.budget, None
    try:
        if not (found := _detect(table, reading, spooler, constants)):
            return
        spooler.note_part(table.name, table.container, found)
        held = table.reading_bytes([at for at in found.shape.columns if at < found.shape.width])
        purpose = f"reading {table.name}"
        if held and held + 2 * LEAST_WORKING_BYTES > budget.free:  # order lines wait beside it
            raise budget.shortage(held + 4 * LEAST_WORKING_BYTES, purpose)
        spooler.expected_bytes = spooler.expected_bytes or (table.rows or 0) * 16 or None
        spooling = _spool(table, found.shape, found.reading, spooler, purpose)
        with budget.reserve(held, purpose), closing(spooling):
            taken = 0
            for rows in spooling:
                taken += rows
                # The lines of an order may be anywhere, so those are all read, and sampled by id.
                if table.rows and found.shape.layout != "long" and spooler.has_sample:
                    spooler.sampled_from_start(taken / table.rows)
                    break
    except Problem as problem:
        row = None if taken is None or problem.cell is None else taken + problem.cell + 1
        raise refusal(table.name, row, problem.message, "row") from None


def _detect(
    table: Table, reading: Reading, spooler: Spooler, constants: Mapping[str, str]
) -> Detected | None:
    """None for a table without rows."""
    header = [clean_text(str(name)) for name in table.columns]
    texts: dict[int, list[str]] = {}

    def sample_of(options: Reading) -> Sample:
        wanted = columns_in_play(header, options)
        if new := [at for at in wanted if at not in texts]:
            rows = max(3, min(SAMPLE_ROWS, SAMPLE_CELLS // len(wanted)))
            texts.update(zip(new, table.first_texts(new, rows), strict=True))
        height = min((len(own) for own in texts.values() if own != [UNREADABLE]), default=1)
        columns = [(texts.get(at, [UNREADABLE]) * height)[:height] for at in range(len(header))]
        return Sample([header, *map(list, zip(*columns, strict=True))], True, constants=constants)

    if not header or len(sample_of(reading).rows) == 1:
        return None
    return detect(sample_of, reading, spooler.precedent)


def _spool(
    table: Table, shape: Shape, reading: Reading, spooler: Spooler, purpose: str
) -> Generator[int]:
    """Yields the number of rows in each batch."""
    if shape.layout == "baskets" and not shape.items:
        shape = shape._replace(items=tuple(at for at in range(shape.width) if at not in shape.ids))
    keys = spooler.use_keys() if table.typed and shape.layout != "table" else None
    cleaner = Cleaner.of(reading, PLAIN)
    if keys and shape.layout != "onehot":
        cleaner = python_cleaner(reading)
    budget, size = spooler.budget, spooler.block_bytes()
    with budget.reserve(each := size * PARSING_FACTOR, purpose):
        layout = layout_of(shape, reading, cleaner, spooler)
    own = [at for at in shape.columns if at < shape.width]
    sides = SideColumns.of(shape, reading, Cleaner(), spooler) if shape.sides else None
    laid_out = len(shape.laid_out)
    if not own or (isinstance(layout, OneHot) and max(shape.items) >= shape.width):
        raise Problem(0, "the names of folders cannot be all that is read, nor one-hot columns.")
    if isinstance(layout, OneHot) and keys:
        labels = PLAIN.labels(Column([table.columns[at] for at in shape.items]).spans(keys))
        layout = layout._replace(names=labels)
    if isinstance(layout, OneHot) and not sides:
        with budget.reserve(each, purpose):
            for trues, row_ends in table.true_cells(own, size, layout.cleaner):
                with spooler.collecting() as made:
                    made.add(layout.chunk(trues, row_ends))
                yield len(row_ends)
        return

    def spool_batch(rows: int, columns: list[Column]) -> tuple[int, ParsedChunks]:
        for place, at in enumerate(shape.columns):
            if at in shape.constants:
                text = Spans.of(Labels.of([shape.constants[at]]))
                columns.insert(place, Column(text, np.zeros(rows, np.int32)))
        facts = sides and sides.facts(lambda at: _side_cells(columns[at]))
        with ParsedChunks(spooler.folder) as made, made.knowing(facts):
            _add(columns[:laid_out], layout, keys, made)
        return rows, made

    # Python objects gain nothing from threads, and their keys take memory as they come.
    batches = table.batches(own, size // BYTES_PER_CELL)
    first = list(islice(batches, 1))
    plain = all(column.is_plain for _, columns in first for column in columns)
    batches = chain(first, batches)
    with ExitStack() as held:
        done: Iterator[tuple[int, ParsedChunks]] = starmap(spool_batch, batches)
        if plain and each + 4 * size + MIB < budget.free:
            held.enter_context(budget.reserve(4 * size, purpose))  # for the next batch
            share = held.enter_context(budget.share(each, each, purpose, recycling=True))
            done = held.enter_context(closing(share.map(spool_batch, batches)))
        else:
            held.enter_context(budget.reserve(each, purpose))
        for rows, made in done:
            spooler.take(made)
            yield rows


def _side_cells(column: Column) -> Spans:
    if column.offsets is not None:
        raise Problem(0, "a column of lists can only be read alone, as the --item.")
    return column.spans()


def _add(columns: list[Column], layout: Layout, keys: Keys | None, made: ParsedChunks) -> None:
    if isinstance(layout, OneHot):
        made.add(layout.chunk(*_true_cells(columns, layout.cleaner)))
        return
    at = layout.ids if isinstance(layout, Lines) else 0
    item, others = columns[at], columns[:at] + columns[at + 1 :]
    alone = isinstance(layout, Lines) or (isinstance(layout, ChosenCells) and not others)
    if any(column.offsets is not None for column in (others if alone else columns)):
        raise Problem(0, "a column of lists can only be read alone, as the --item.")
    if isinstance(layout, Lines):
        if item.offsets is not None:
            cleaner = layout.cleaner._replace(lists=False)
            layout = layout._replace(orders=layout.orders._replace(cleaner=cleaner))
        ids = [column.id_cells() for column in columns[:at]]
        quantities = columns[at + 1].spans() if columns[at + 1 :] else None
        layout.orders.add(made, ids, item.cells(keys), quantities, item.offsets)
    elif isinstance(layout, ChosenCells) and item.offsets is not None:
        row_ends = item.offsets[1:].astype(np.uint32)
        if item.present is not None:
            row_ends = present_rows(row_ends, item.present, made)
        cleaner = layout.cleaner._replace(lists=False)
        made.add(cleaner.baskets(item.cells(keys), row_ends, keep_empty=True))
    else:
        layout.add([Grid.of([column.spans(keys) for column in columns])], made)
