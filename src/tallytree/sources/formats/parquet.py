"""Parquet files as tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from tallytree.errors import InputError
from tallytree.resources.arrow import Parquet
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import ESTIMATE_MARGIN, LEAST_WORKING_BYTES
from tallytree.sources.formats.arrow import ArrowTable, cells_in, even_step, is_list
from tallytree.sources.formats.cells import Column
from tallytree.sources.formats.parquet_sizes import footer_bytes, page_bytes
from tallytree.sources.formats.tables import BYTES_PER_CELL, Table
from tallytree.units import KIB

PARQUET_ROWS = 1 << 17
SAMPLED_CELLS = 1 << 16
USUAL_COLUMNS = 4  # that are read together, for advice before they are chosen


class ParquetTable(ArrowTable):
    container, typed = "Parquet", False

    def __init__(self, path: Path, file: Any, raw: BinaryIO, budget: Budget) -> None:
        self.name, self._file, self._raw, self._budget = str(path), file, raw, budget
        stored = file.schema_arrow.names
        self.columns = [name for name in stored if not name.startswith("__index_level_")]
        self.rows = file.metadata.num_rows
        self._cells_per_value: dict[int, float] = {}
        self._leaves: defaultdict[str, list[int]] = defaultdict(list)
        for leaf in range(file.metadata.num_columns):
            self._leaves[file.schema.column(leaf).path.partition(".")[0]].append(leaf)

    def _chunks(self, group: int, at: int) -> list[Any]:
        leaves = self._leaves[str(self.columns[at]).partition(".")[0]]
        return list(map(self._file.metadata.row_group(group).column, leaves))

    def _groups(self) -> list[int]:
        metadata = self._file.metadata
        return [at for at in range(metadata.num_row_groups) if metadata.row_group(at).num_rows]

    def _pages(self, groups: Sequence[int], wanted: Sequence[int]) -> int:
        return max(
            sum(page_bytes(self._raw, chunk) for at in wanted for chunk in self._chunks(group, at))
            for group in groups
        )

    def _cells_per_row(self, group: int, at: int) -> float:
        """Lists and texts may be longer in this group than in the first rows."""
        chunks = self._chunks(group, at)
        cells = sum(
            max(
                chunk.num_values * self._cells_per_value.get(at, 1),
                chunk.total_uncompressed_size / BYTES_PER_CELL,
            )
            for chunk in chunks
        )
        listed = any(chunk.path_in_schema != self.columns[at] for chunk in chunks)
        return max(1, listed + cells / self._file.metadata.row_group(group).num_rows)

    def first_columns(self, wanted: Sequence[int], rows: int) -> list[Column]:
        """One at a time, so that only one column's pages are in memory."""
        columns, groups = [], self._groups()
        heights = accumulate(self._file.metadata.row_group(group).num_rows for group in groups)
        groups = groups[: 1 + sum(height < rows for height in heights)]
        for at in wanted if groups else ():
            if (pages := self._pages(groups, [at])) > self._budget.free:
                need = self.reading_bytes(wanted[:USUAL_COLUMNS]) + max(
                    pages, 4 * LEAST_WORKING_BYTES
                )
                raise self._budget.shortage(need, self._purpose)
            with self._budget.reserve(pages, self._purpose), _decoding(self.name):
                some = max(3, min(rows, int(SAMPLED_CELLS / self._cells_per_row(groups[0], at))))
                batches = self._file.iter_batches(
                    some, groups, [self.columns[at]], use_threads=False
                )
                array = next(batches).column(0)
                values = array.flatten() if is_list(array) else array
                self._cells_per_value[at] = cells_in(values) / max(len(values), 1)
                columns.append(self.column(array))
                del batches
        return columns

    @property
    def _purpose(self) -> str:
        return f"the pages of {self.name}"

    def reading_bytes(self, wanted: Sequence[int]) -> int:
        with _decoding(self.name):
            return self._pages(self._groups(), wanted)

    def record_batches(self, wanted: Sequence[int], cells: int) -> Iterator[Any]:
        names = [self.columns[at] for at in wanted]
        # A reader for each group, because one for the whole file keeps what it has read.
        for group in self._groups():
            per_row = sum(self._cells_per_row(group, at) for at in wanted)
            most = min(PARQUET_ROWS, int(cells / per_row / ESTIMATE_MARGIN))
            rows = even_step(self._file.metadata.row_group(group).num_rows, most)
            for batch in self._file.iter_batches(rows, [group], names, use_threads=False):
                yield batch.select(names)

    def batches(self, wanted: Sequence[int], cells: int) -> Iterator[tuple[int, list[Column]]]:
        with _decoding(self.name):
            yield from super().batches(wanted, cells)


@contextmanager
def _decoding(path: Path | str) -> Iterator[None]:
    """Only round pyarrow's own calls: it raises the OSError that a full disk raises too."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is no Parquet file, or a damaged one ({error}).") from None


@contextmanager
def open_parquet(path: Path, library: Parquet, budget: Budget) -> Iterator[Table]:
    with (
        budget.reserve(library.working_bytes + footer_bytes(path), f"the footer of {path}"),
        open(path, "rb") as raw,
        ExitStack() as opened,
    ):
        with _decoding(path):
            file = library.module.ParquetFile(path, buffer_size=64 * KIB, pre_buffer=False)
            table = ParquetTable(path, opened.enter_context(file), raw, budget)
        yield table
