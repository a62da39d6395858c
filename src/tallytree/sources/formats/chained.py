"""Frames with the same columns, one after another, as one table."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.spans import Spans
from tallytree.sources.formats.cells import Column
from tallytree.sources.formats.tables import Table
from tallytree.sources.layouts.cleaning import Cleaner
from tallytree.sources.text.head import SAMPLE_ROWS
from tallytree.sources.text.problems import Problem


def chained(tables: Iterator[Table]) -> Table:
    first = list(islice(tables, 2))
    return Chained(chain(first, tables)) if first[1:] else first[0]


class Chained(Table):
    def __init__(self, tables: Iterator[Table]) -> None:
        self._first, self._rest = [next(tables)], tables
        while sum(table.rows or 1 for table in self._first) < SAMPLE_ROWS and (
            more := next(tables, None)
        ):
            self._first.append(more)
        lead = self._first[0]
        self.name, self.columns, self.layout = "the frames", lead.columns, lead.layout

    def first_texts(self, wanted: Sequence[int], rows: int) -> list[list[str]]:
        parts = [table.first_texts(wanted, rows) for table in self._first]
        return [list(chain.from_iterable(texts))[:rows] for texts in zip(*parts, strict=True)]

    def batches(self, wanted: Sequence[int], cells: int) -> Iterator[tuple[int, list[Column]]]:
        kinds: dict[int, bool] = {}
        for table in self._tables():
            for rows, columns in table.batches(wanted, cells):
                for at, kind in zip(wanted, map(_holds_numbers, columns), strict=True):
                    if kind is not None and kinds.setdefault(at, kind) != kind:
                        raise Problem(
                            0,
                            f"column {self.columns[at]!r} holds numbers in one frame and text in "
                            "another, where 7 and '7' would be counted apart. Read it as text, as "
                            "with dtype=str.",
                        )
                yield rows, columns

    def true_cells(
        self, wanted: Sequence[int], cells: int, cleaner: Cleaner
    ) -> Iterator[tuple[Array, Array]]:
        return (
            part for table in self._tables() for part in table.true_cells(wanted, cells, cleaner)
        )

    def _tables(self) -> Iterator[Table]:
        while self._first:
            yield self._first.pop(0)
        yield from self._rest


def _holds_numbers(column: Column) -> bool | None:
    """None if it holds neither numbers nor text alone."""
    if (numbers := column.numbers) is not None:
        return True if numbers.dtype.kind != "f" or not np.isnan(numbers).all() else None
    if isinstance(column.values, Spans):
        return False if len(column.values.text) else None
    return False if str in (kinds := set(map(type, column.values))) and int not in kinds else None
