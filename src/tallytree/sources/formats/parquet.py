"""Parquet files as tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from tallytree.errors import InputError
from tallytree.resources.budget import Budget
from tallytree.sources.formats.arrow import ArrowTable, cells_in
from tallytree.sources.formats.cells import Column
from tallytree.sources.formats.tables import Table
from tallytree.units import KIB, MIB

PARQUET_ROWS = 1 << 15
PAGE_BYTES = 4 * MIB  # a column's page and dictionary, compressed and not, at the usual sizes


class ParquetTable(ArrowTable):
    container, typed = "Parquet", False

    def __init__(self, path: Path, file: Any, budget: Budget) -> None:
        self.name, self._file, self._budget = str(path), file, budget
        stored = file.schema_arrow.names
        self.columns = [name for name in stored if not name.startswith("__index_level_")]
        self.rows = file.metadata.num_rows
        self._cells_per_row: dict[int, float] = {}

    def first_columns(self, wanted: Sequence[int], rows: int) -> list[Column]:
        """One at a time, so that only one column's pages are in memory."""
        columns = []
        for at in wanted if self.rows else ():
            batches = self._file.iter_batches(rows, columns=[self.columns[at]], use_threads=False)
            array = next(batches).column(0)
            self._cells_per_row[at] = cells_in(array) / len(array)
            columns.append(self.column(array))
        return columns

    def record_batches(self, wanted: Sequence[int], cells: int) -> Iterator[Any]:
        names = [self.columns[at] for at in wanted]
        per_row = sum(self._cells_per_row.get(at, 1) for at in wanted)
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
