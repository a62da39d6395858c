"""Arrow streams (Polars, DuckDB and others) and Parquet files as tables.

pyarrow imports pandas, at some 35M, for `to_numpy`, for a Python value as an argument, and for
zones and nanoseconds. So none of those is used here.
"""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.spans import Spans
from tallytree.sources.formats.cells import Column
from tallytree.sources.formats.tables import BYTES_PER_CELL, Table
from tallytree.sources.text.problems import Problem

HEXADECIMAL = np.frombuffer(b"0123456789abcdef", np.uint8)
UUID_DIGITS = np.delete(np.arange(36), [8, 13, 18, 23])


def arrow_column(array: Any, typed: bool) -> Column:
    """With `typed`, labels keep their Python types."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "arrow.uuid" and not typed:
            return Column(_uuid_texts(array.storage))
        return (
            arrow_column(array.storage, typed)
            if kind.extension_name != "arrow.uuid"
            else Column(array.to_pylist())
        )
    if is_list(array):
        lengths, present = _numbers(pc.list_value_length(array)), _valid(array)
        inner = arrow_column(array.flatten(), typed)
        if inner.offsets is not None or pa.types.is_nested(kind.value_type):
            raise Problem(
                0, "a column holds lists of lists or of records. A basket is a list of items."
            )
        offsets = np.append(0, np.cumsum(lengths * present, dtype=np.int64))
        return inner._replace(offsets=offsets, present=present if array.null_count else None)
    if pa.types.is_dictionary(kind):
        values = array.dictionary
        if _is_text(values) and len(values) <= len(array) and not array.null_count:
            array.validate(full=True)  # the kernels would follow a damaged code
            return Column(_texts(values), _numbers(array.indices))
        viewed = pa.types.is_string_view(kind.value_type)
        return arrow_column(
            (values.cast(pa.large_string()) if viewed else values).take(array.indices), typed
        )
    if pa.types.is_run_end_encoded(kind):
        return arrow_column(pc.run_end_decode(array), typed)
    if not array.null_count and (
        pa.types.is_boolean(kind) or pa.types.is_floating(kind) or pa.types.is_integer(kind)
    ):
        return Column(_numbers(array))
    if "string" in str(kind).partition("<")[0] or (pa.types.is_integer(kind) and not typed):
        return Column(_texts(array if _is_text(array) else array.cast(pa.large_string())))
    if pa.types.is_nested(kind) or pa.types.is_null(kind) or pa.types.is_binary_view(kind):
        return Column(array.to_pylist())
    coded = array.dictionary_encode(null_encoding="encode")
    values = coded.dictionary
    is_time = hasattr(kind, "unit") and not typed
    return Column(_times(values) if is_time else values.to_pylist(), _numbers(coded.indices))


def _is_text(array: Any) -> bool:
    return pa.types.is_string(array.type) or pa.types.is_large_string(array.type)


def _cuts(texts: Any) -> Array:
    width = 4 if pa.types.is_string(texts.type) else 8
    return np.frombuffer(texts.buffers()[1], f"i{width}", len(texts) + 1, width * texts.offset)


def _texts(array: Any) -> Spans:
    if not len(array):  # which need have no buffers
        return Spans.of(Labels.of([]))
    cuts, text = _cuts(array), np.frombuffer(array.buffers()[2] or b"", np.uint8)
    cells = Spans.between(cuts - cuts[0], text[cuts[0] : cuts[-1]])
    if array.null_count:
        cells = cells._replace(ends=np.choose(_valid(array), [cells.starts, cells.ends]))
    return cells


def _numbers(array: Any) -> Array:
    """Nulls give any value."""
    if pa.types.is_boolean(array.type):
        return _numbers(array.cast(pa.uint8())).view(bool)
    kind = "f" if pa.types.is_floating(array.type) else str(array.type)[0]
    values = np.frombuffer(array.buffers()[1] or b"", np.uint8)
    width = array.type.byte_width
    return values[width * array.offset :][: width * len(array)].view(f"{kind}{width}")


def _valid(array: Any) -> Array:
    return _numbers(array.is_valid())


def _times(array: Any) -> list[Any]:
    """As Python's times, and as text where those are too coarse."""
    kind, rests = array.type, [0] * len(array)
    if zone := getattr(kind, "tz", None):
        array = array.view(pa.timestamp(kind.unit))
    if kind.unit == "ns":
        make = getattr(pa, str(kind).partition("[")[0])
        fine, array = array, array.cast(make("us"), safe=False)
        rests = (_numbers(fine.view(pa.int64())) - 1000 * _numbers(array.view(pa.int64()))).tolist()
    times = array.to_pylist()
    if zone:
        local = datetime.strptime(zone, "%z").tzinfo if zone[0] in "+-" else ZoneInfo(zone)
        times = [time and time.replace(tzinfo=UTC).astimezone(local) for time in times]
    return [
        f"{time} {rest:+} ns" if rest and time is not None else time
        for time, rest in zip(times, rests, strict=True)
    ]


def is_list(array: Any) -> bool:
    return hasattr(array, "value_lengths") and not pa.types.is_map(array.type)


def _uuid_texts(array: Any) -> Spans:
    """As they are spelt in a text file."""
    data = np.frombuffer(array.buffers()[1], np.uint8)[16 * array.offset :][: 16 * len(array)]
    text = np.full((len(array), 36), ord("-"), np.uint8)
    text[:, UUID_DIGITS] = HEXADECIMAL[np.column_stack([data >> 4, data & 15]).reshape(-1, 32)]
    starts = np.arange(0, text.size, 36, dtype=np.uint32)
    return Spans(text.ravel(), starts, starts + 36 * _valid(array).astype(np.uint32))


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

    def first_columns(self, wanted: Sequence[int], rows: int) -> list[Column]:
        first = [] if self._first is None else self._first.select(wanted).slice(0, rows).columns
        return list(map(self.column, first))

    def column(self, array: Any) -> Column:
        try:
            return arrow_column(array, self.typed)
        except (pa.ArrowException, ValueError, OverflowError, KeyError) as error:
            raise Problem(0, f"a column of type {array.type} cannot be read ({error}).") from None

    def record_batches(self, wanted: Sequence[int], cells: int) -> Iterator[Any]:
        first = [] if self._first is None else [self._first]
        return (batch.select(wanted) for batch in chain(first, self._batches))

    def batches(self, wanted: Sequence[int], cells: int) -> Iterator[tuple[int, list[Column]]]:
        for batch in self.record_batches(wanted, cells):
            for piece in _pieces(batch, cells):
                yield piece.num_rows, list(map(self.column, piece.columns))


def _pieces(batch: Any, cells: int) -> Iterator[Any]:
    """Slices of at most about so many cells, however long their lists and texts are."""
    size = sum(map(cells_in, batch.columns))
    if size <= cells or batch.num_rows == 1:
        yield batch
        return
    step = even_step(batch.num_rows, batch.num_rows * cells // size * 7 // 8)
    for start in range(0, batch.num_rows, step):
        yield from _pieces(batch.slice(start, step), cells)


def even_step(rows: int, most: int) -> int:
    """A small last piece would leave a worker waiting for the one before."""
    return math.ceil(rows / math.ceil(rows / max(most, 1)))


def cells_in(array: Any) -> int:
    if is_list(array):
        return len(array) + cells_in(array.flatten())
    texts = array.dictionary if pa.types.is_dictionary(array.type) else array
    if _is_text(texts) and len(texts):
        cuts = _cuts(texts)
        mean = int(cuts[-1] - cuts[0]) / len(texts)
        return int(len(array) * max(1, (mean + 4) / (3 * BYTES_PER_CELL)))
    return len(array)
