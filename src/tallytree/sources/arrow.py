"""Arrow streams (Polars, DuckDB and others) and Parquet files as tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallytree.errors import InputError
from tallytree.resources.budget import Budget
from tallytree.sources.cells import Column
from tallytree.sources.spans import Spans
from tallytree.sources.tables import BYTES_PER_CELL, Table
from tallytree.units import KIB, MIB

PARQUET_ROWS = 1 << 15
PAGE_BYTES = 4 * MIB  # a column's page and dictionary, compressed and not, at the usual sizes


def arrow_column(array: Any, typed: bool) -> Column:
    kind = array.type
    if hasattr(array, "value_lengths"):
        lengths = pc.list_value_length(array).fill_null(0).to_numpy()
        inner = arrow_column(array.flatten(), typed)
        if inner.offsets is not None:
            raise InputError("A column holds lists of lists. A basket is a list of items.")
        return inner._replace(offsets=np.append(0, np.cumsum(lengths, dtype=np.int64)))
    if pa.types.is_dictionary(kind):
        return arrow_column(
            array.dictionary.take(array.indices)
            if not pa.types.is_string_view(kind.value_type)
            else array.dictionary.cast(pa.large_string()).take(array.indices),
            typed,
        )
    if not array.null_count and (
        pa.types.is_boolean(kind) or pa.types.is_floating(kind) or pa.types.is_integer(kind)
    ):
        return Column(array.to_numpy(zero_copy_only=False))
    if "string" in str(kind).partition("<")[0] or (pa.types.is_integer(kind) and not typed):
        texts = array.cast(pa.large_string()).fill_null("")
        _, offsets, text = texts.buffers()
        cuts = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
        return Column(
            Spans.between(cuts - cuts[0], np.frombuffer(text or b"", np.uint8)[cuts[0] : cuts[-1]])
        )
    if pa.types.is_nested(kind) or pa.types.is_null(kind):
        return Column(array.to_pylist())
    coded = array.dictionary_encode(null_encoding="encode")
    return Column(coded.dictionary.to_pylist(), coded.indices.to_numpy())


class ArrowTable(Table):
    def __init__(self, source: Any) -> None:
        self.name = f"the {type(source).__name__}"
        try:
            reader = pa.RecordBatchReader.from_stream(source)
        except pa.ArrowInvalid:  # a stream of one column
            reader = pa.table({"items": pa.chunked_array(source)}).to_reader()
        self.columns, self.rows = (
            reader.schema.names,
            getattr(source, "num_rows", getattr(source, "height", None)),
        )
        batches = (batch for batch in reader if batch.num_rows)
        self._first: Any = next(batches, None)
        self._batches = batches

    def head(self, rows: int) -> list[Column]:
        first = [] if self._first is None else self._first.slice(0, rows).columns
        return [arrow_column(array, self.typed) for array in first]

    def record_batches(self, wanted: Sequence[int], cells: int) -> Iterator[Any]:
        return (batch.select(wanted) for batch in chain([self._first], self._batches))

    def batches(self, wanted: Sequence[int], cells: int) -> Iterator[tuple[int, list[Column]]]:
        for batch in self.record_batches(wanted, cells):
            for piece in _pieces(batch, cells):
                yield piece.num_rows, [arrow_column(array, self.typed) for array in piece.columns]


def _pieces(batch: Any, cells: int) -> Iterator[Any]:
    """Slices of at most about so many cells, however long their lists and texts are."""
    size = sum(map(_cells_in, batch.columns))
    if size <= cells or batch.num_rows == 1:
        yield batch
        return
    step = max(1, batch.num_rows * cells // size * 7 // 8)
    for start in range(0, batch.num_rows, step):
        yield from _pieces(batch.slice(start, step), cells)


def _cells_in(array: Any) -> int:
    if hasattr(array, "value_lengths"):
        return len(array) + _cells_in(array.flatten())
    if pa.types.is_string(array.type) or pa.types.is_large_string(array.type):
        return max(len(array), array.nbytes // (3 * BYTES_PER_CELL))
    return len(array)


class ParquetTable(ArrowTable):
    typed = False

    def __init__(self, path: Path, file: Any, budget: Budget) -> None:
        self.name, self._file, self._budget = str(path), file, budget
        stored = file.schema_arrow.names
        self.columns = [name for name in stored if not name.startswith("__index_level_")]
        self.rows = file.metadata.num_rows
        self._first = next(file.iter_batches(256, columns=self.columns, use_threads=False), None)

    def record_batches(self, wanted: Sequence[int], cells: int) -> Iterator[Any]:
        names = [self.columns[at] for at in wanted]
        per_row = sum(_cells_in(self._first[at]) for at in wanted) / self._first.num_rows
        rows = max(1, min(PARQUET_ROWS, int(cells / per_row)))
        with self._budget.reserve(self._page_bytes(names), f"the pages of {self.name}"):
            # A reader for each group, because one for the whole file keeps what it has read.
            for group in range(self._file.num_row_groups):
                for batch in self._file.iter_batches(rows, [group], names, use_threads=False):
                    yield batch.select(names)

    def _page_bytes(self, names: Sequence[Any]) -> int:
        group = self._file.metadata.row_group(0)
        chunks = map(group.column, range(group.num_columns))
        wanted = {str(name).partition(".")[0] for name in names}
        return sum(
            min(PAGE_BYTES, 2 * chunk.total_uncompressed_size + 16 * KIB)
            for chunk in chunks
            if chunk.path_in_schema.partition(".")[0] in wanted
        )


@contextmanager
def open_parquet(path: Path, budget: Budget) -> Iterator[Table]:
    parquet = budget.load("pyarrow.parquet", "parquet")
    try:
        with parquet.ParquetFile(path, buffer_size=64 * KIB, pre_buffer=False) as file:
            yield ParquetTable(path, file, budget)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is no Parquet file, or a damaged one ({error}).") from None
