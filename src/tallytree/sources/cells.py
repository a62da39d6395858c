"""A column of a frame, of Arrow or of JSON as spans of text."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.sources.keys import Keys, is_absent
from tallytree.sources.pyitems import BasketCopier, number_keys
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
        if numbers is not None:
            if (
                numbers.dtype.kind in "iu"
                and (signed := numbers.astype(np.int64)).min(initial=0) >= 0
            ):
                keyed = number_keys(signed)
                if not keys:  # the digits follow two bytes that mark a number
                    return keyed._replace(starts=keyed.starts + np.uint32(2))
                keys.number_types.add(int)
                return keyed
            values, codes = np.unique(numbers, return_inverse=True)
        if isinstance(values, np.ndarray):
            values = values.tolist()
        if not isinstance(values, Spans):
            values = _copied(values, keys)
        return values if codes is None else values.take(codes)


def _copied(values: Sequence[Any], keys: Keys | None) -> Spans:
    key_of = keys.key_of if keys else text_of
    copier = BasketCopier(
        [list(values)], key_of, None, lambda *sizes: None, numbers_as_text=not keys
    )
    spans, _ = copier.block(8 * len(values), len(values) + 1)
    if keys and copier.saw_int:
        keys.number_types.add(int)
    return spans


def python_column(values: Sequence[Any]) -> Column:
    """Cells that may hold lists. In a column of lists, any other cell is a list of one."""
    kinds = set(map(type, values))
    listed = [kind for kind in kinds if issubclass(kind, COLLECTIONS)]
    if not listed:
        return Column(values)
    if len(listed) < len(kinds):
        values = [value if isinstance(value, COLLECTIONS) else [value] for value in values]
    offsets = np.append(0, np.cumsum(np.fromiter(map(len, values), np.int64, len(values))))
    if kinds == {np.ndarray} and len(set(map(attrgetter("dtype"), values))) == 1:
        return Column(np.concatenate(values), None, offsets)
    return Column(list(chain.from_iterable(values)), None, offsets)
