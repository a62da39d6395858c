"""A column of a frame, of Arrow or of JSON as spans of text."""

import math
from collections.abc import Callable, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.spans import Cells, Coded, Spans, differs_from_last
from tallytree.errors import InputError
from tallytree.labels.index import clean_text
from tallytree.labels.keys import Keys, is_absent
from tallytree.sources.formats.pyitems import BasketCopier, number_keys
from tallytree.sources.layouts.regroup import number_codes, number_runs
from tallytree.sources.text.problems import Problem

COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def text_of(value: Any) -> str:
    if type(value) is str:
        return value
    if is_absent(value):
        return ""
    if (
        isinstance(value, float | np.floating)
        and float(value).is_integer()
        and abs(float(value)) < 2**53
    ):
        return str(int(value))  # one missing value turns a column of whole numbers into floats
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def id_of(value: Any) -> str:
    """Different ids stay different."""
    if isinstance(value, bytes):
        text = value.decode(errors="backslashreplace")
        plain = text.isprintable() and "\\" not in text and text == clean_text(text)
        return text if plain else "\\x" + value.hex()
    if isinstance(value, float) and 2**53 <= abs(value) < math.inf:
        raise rounded_ids(value)
    return text_of(value)


def rounded_ids(example: float) -> Problem:
    return Problem(
        0,
        f"ids such as {example} are floats that have lost their last digits, so different orders "
        "share one. Read them as text, or as whole numbers.",
    )


class Column(NamedTuple):
    """Cell i is values[codes[i]], or values[i]. With `offsets`, a row is a list of cells."""

    values: Spans | Array | Sequence[Any]
    codes: Array | None = None
    offsets: Array | None = None
    present: Array | None = None  # with offsets: whether each row has a list, if some have none

    @property
    def numbers(self) -> Array | None:
        values = self.values
        numeric = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
        return values if numeric and self.codes is None else None  # type: ignore[return-value]

    @property
    def is_plain(self) -> bool:
        """Whether it has only texts or whole numbers, in arrays."""
        numbers = self.numbers
        return isinstance(self.values, Spans) or (
            numbers is not None and numbers.dtype.kind in "iu"
        )

    def id_cells(self) -> Cells:
        if (numbers := self.numbers) is not None and numbers.dtype.kind == "f":
            largest = np.abs(numbers[np.isfinite(numbers)]).max(initial=0)
            if largest >= 2.0 ** (np.finfo(numbers.dtype).nmant + 1):
                raise rounded_ids(largest)
        if numbers is not None and numbers.dtype.kind in "iu":
            differs = differs_from_last(numbers)
            if 2 * np.count_nonzero(differs) < len(numbers):
                firsts, runs = number_runs(differs)
                return Coded(Column(numbers[firsts]).spans(), runs)
        return self.spans(None, id_of)

    def cells(self, keys: Keys | None) -> Cells:
        """Like `spans`, but a value is spelt only once where its repeats are easy to find."""
        if self.codes is not None:
            return Coded(self._replace(codes=None).spans(keys), self.codes.astype(np.int32))
        if (numbers := self.numbers) is not None and numbers.dtype.kind in "iu" and len(numbers):
            least, most = int(numbers.min()), int(numbers.max())
            if most - least < 4 * len(numbers) and most < 1 << 63:
                whole = (
                    numbers if numbers.dtype == np.int32 else numbers.astype(np.int64, copy=False)
                )
                different, codes = number_codes(whole, least, most - least + 1)
                return Coded(Column(different).spans(keys), codes)
        return self.spans(keys)

    def spans(self, keys: Keys | None = None, spell: Callable[[Any], str] = text_of) -> Spans:
        """With `keys`, a value that is not text keeps its type."""
        values, codes, numbers = self.values, self.codes, self.numbers
        if numbers is not None:
            if (
                numbers.dtype.kind in "iu"
                and (signed := numbers.astype(np.int64, copy=False)).min(initial=0) >= 0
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
            values = _copied(values, keys, spell)
        return values if codes is None else values.take(codes)


def _copied(values: Sequence[Any], keys: Keys | None, spell: Callable[[Any], str]) -> Spans:
    key_of = keys.key_of if keys else spell
    copier = BasketCopier(
        [list(values)], key_of, None, lambda *sizes: None, numbers_as_text=not keys
    )
    try:
        spans, _ = copier.block(8 * len(values), len(values) + 1)
    except InputError:
        raise
    except ValueError as error:  # half a character, or more digits than Python will print
        raise Problem(0, f"a cell cannot be written as text ({error}).") from None
    if keys and copier.saw_int:
        keys.number_types.add(int)
    return spans


def python_column(values: Sequence[Any]) -> Column:
    """Cells that may hold lists. In a column of lists, any other cell is a list of one."""
    kinds = set(map(type, values))
    listed = [kind for kind in kinds if issubclass(kind, COLLECTIONS)]
    if not listed:
        return Column(values)
    if any(issubclass(kind, np.ndarray) for kind in listed) and any(
        getattr(value, "ndim", 1) != 1 for value in values if isinstance(value, np.ndarray)
    ):
        raise Problem(0, "a cell holds an array that is no flat list of items. Flatten it.")
    present = None
    if len(listed) < len(kinds):
        present = np.array(
            [isinstance(value, COLLECTIONS) or not is_absent(value) for value in values]
        )
        values = [
            value if isinstance(value, COLLECTIONS) else [value] * there
            for value, there in zip(values, present.tolist(), strict=True)
        ]
    if any(hasattr(kind, "mask") for kind in listed):
        values = [value.tolist() if np.ma.isMaskedArray(value) else value for value in values]
    offsets = np.append(0, np.cumsum(np.fromiter(map(len, values), np.int64, len(values))))
    if kinds == {np.ndarray} and len(set(map(attrgetter("dtype"), values))) == 1:
        return Column(np.concatenate(values), None, offsets)
    return Column(list(chain.from_iterable(values)), None, offsets, present)
