"""A column of a frame, of Arrow or of JSON as spans of text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.sources.keys import Keys, is_absent
from tallytree.sources.pyitems import number_keys
from tallytree.sources.spans import Spans

COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def text_of(value: Any) -> str:
    if type(value) is str:
        return value
    if is_absent(value):
        return ""
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 2**53:
        return str(int(value))  # one missing value turns a column of whole numbers into floats
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


class Column(NamedTuple):
    """Cell i is values[codes[i]], or values[i]. With `offsets`, a row is a list of cells."""

    values: Spans | Array | Sequence[Any]
    codes: Array | None = None
    offsets: Array | None = None

    @property
    def numbers(self) -> Array | None:
        values = self.values
        numeric = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
        return values if numeric and self.codes is None else None  # type: ignore[return-value]

    def spans(self, keys: Keys | None = None) -> Spans:
        """With `keys`, a value that is not text keeps its type."""
        values, codes, numbers = self.values, self.codes, self.numbers
        if (
            numbers is not None
            and numbers.dtype.kind in "iu"
            and numbers.dtype != np.uint64
            and keys
        ):
            keys.number_types.add(int)
            return number_keys(numbers.astype(np.int64, copy=False))
        if numbers is not None:
            values, codes = np.unique(numbers, return_inverse=True)
        if isinstance(values, np.ndarray):
            values = values.tolist()
        if not isinstance(values, Spans):
            values = Spans.of(Labels.of(map(keys.key_of if keys else text_of, values)))
        return values if codes is None else values.take(codes)


def python_column(values: Sequence[Any]) -> Column:
    """Cells that may hold lists. In a column of lists, any other cell is a list of one."""
    if not any(isinstance(value, COLLECTIONS) for value in values):
        return Column(values)
    lists = [
        value.tolist()
        if isinstance(value, np.ndarray)
        else value
        if isinstance(value, COLLECTIONS)
        else [value]
        for value in values
    ]
    return Column([item for own in lists for item in own], None, np.cumsum([0, *map(len, lists)]))
