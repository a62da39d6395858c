"""Results as Arrow tables and pandas frames."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.results import Itemsets, Listing
from tallytree.output.columns import (
    column_names,
    leading_columns,
    measure_names,
    measure_values,
    side_names,
    sides,
)
from tallytree.output.settings import as_metadata
from tallytree.output.spelt_blocks import pieces
from tallytree.output.tuples import as_list, group_names, side_tuples, step_offsets
from tallytree.resources.budget import import_extra
from tallytree.units import MIB

FRAME_BLOCK_BYTES = MIB


def pandas_frame(listing: Listing[Any]) -> Any:
    """Sides are tuples, so that labels keep their type and rows can be grouped and joined."""
    pandas = import_extra("pandas", "pandas")
    names, measures = column_names(listing), measure_names(listing)
    types: list[type] = [
        np.int64 if texts is None else object for texts in listing.leading.values()
    ]
    types += [object] * len(side_names(listing.block_type)) + [np.int64] + [float] * len(measures)
    columns: list[Array] = [np.empty(listing.total, kind) for kind in types]
    start = 0
    for block in listing.blocks(FRAME_BLOCK_BYTES):
        lists = [np.fromiter(side_tuples(side, listing), object) for side in sides(block)]
        leading = (np.fromiter(as_list(own), object) for own in leading_columns(block, listing))
        parts = [*leading, *lists, block.counts, *measure_values(block, measures, listing)]
        for column, part in zip(columns, parts, strict=True):
            column[start : start + block.size] = part
        start += block.size
    named = dict(zip(names, columns, strict=True))
    if "group" in named:
        named["group"] = group_names(named["group"], listing)
    frame = pandas.DataFrame(named, copy=False)
    frame.attrs |= as_metadata(listing)
    return frame


def arrow_table(listing: Listing[Any]) -> Any:
    batches = ArrowBatches(listing)
    return batches.arrow.Table.from_batches(list(batches.of(FRAME_BLOCK_BYTES)), batches.schema)


class ArrowBatches:
    """Record batches laid over NumPy's buffers. `pyarrow.array` would import pandas."""

    def __init__(self, listing: Listing[Any]) -> None:
        self.arrow = arrow = import_extra("pyarrow", "parquet")
        self._listing = listing
        self._typed, self._labels = _typed_labels(arrow, listing.labels)
        self._list = arrow.list_(arrow.string() if self._typed is None else self._typed.type)
        self._side = arrow.list_(self._list) if listing.steps else self._list
        types = [arrow.string() if own else arrow.int64() for own in listing.leading.values()]
        types += [self._side] * len(side_names(listing.block_type)) + [arrow.int64()]
        types += [
            arrow.string() if own == "group" else arrow.float64() for own in measure_names(listing)
        ]
        self._groups = Labels.of(listing.groups)
        self.schema = arrow.schema(
            zip(column_names(listing), types, strict=True), as_metadata(listing)
        )

    def of(self, size: int) -> Iterator[Any]:
        listing = self._listing
        for block, _ in pieces(listing, self._labels.offsets, 8 * len(self.schema), size):
            names = measure_names(listing)
            measures = map(self._measure, names, measure_values(block, names, listing), strict=True)
            columns = [
                self._texts(own) if isinstance(own, Labels) else self._flat(own)
                for own in leading_columns(block, listing)
            ]
            columns += [*map(self._lists, sides(block)), self._flat(block.counts), *measures]
            yield self.arrow.RecordBatch.from_arrays(columns, schema=self.schema)

    def _lists(self, side: Itemsets) -> Any:
        if self._typed is None:
            values = self._texts(self._labels.take(side.items))
        else:
            values = self._typed.take(self._flat(side.items))
        levels = step_offsets(side) if self._listing.steps else [side.offsets]
        for offsets, kind in zip(levels, (self._list, self._side), strict=False):
            values = self._over(kind, len(offsets) - 1, offsets.astype(np.int32), children=[values])
        return values

    def _texts(self, labels: Labels) -> Any:
        offsets = labels.offsets.astype(np.int32)
        return self._over(self.arrow.string(), labels.size, offsets, labels.text)

    def _measure(self, name: str, values: Array) -> Any:
        if name == "group":
            return self._texts(self._groups.take(values.astype(np.intp)))
        known = np.packbits(~np.isnan(values), bitorder="little")
        buffers = [self.arrow.py_buffer(np.ascontiguousarray(own)) for own in (known, values)]
        return self.arrow.Array.from_buffers(self.arrow.float64(), len(values), buffers)

    def _flat(self, values: Array) -> Any:
        return self._over(self.arrow.from_numpy_dtype(values.dtype), len(values), values)

    def _over(self, kind: Any, length: int, *arrays: Array, children: Any = None) -> Any:
        buffers = [self.arrow.py_buffer(np.ascontiguousarray(array)) for array in arrays]
        return self.arrow.Array.from_buffers(kind, length, [None, *buffers], children=children)


def _typed_labels(arrow: ModuleType, labels: Labels) -> tuple[Any, Labels]:
    """The labels as an Arrow array if they share a type other than text, and as distinct texts."""
    texts = labels._replace(objects=None)
    if labels.objects is None:
        return None, texts
    kinds = {int if isinstance(label, np.integer) else type(label) for label in labels.objects}
    if len(kinds) == 1:
        try:
            return arrow.array(list(labels.objects)), texts
        except arrow.ArrowException, OverflowError:
            pass
    if len(set(labels.texts())) < len(set(map(repr, labels.objects))):  # 7 and "7"
        texts = Labels.of(map(repr, labels.objects))
    return None, texts
