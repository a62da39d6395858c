# mypy: disable-error-code="valid-type"
"""The kernel that puts the rows of one block in order."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint32_t

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

Entry = cython.struct(rank=int64_t, head=int64_t, row=int64_t)


def order_rows(ranks: Any, leads: Any, first: Any, second: Any) -> Any:
    """Row numbers by rank, then lead, the first side's labels, and the second's length and labels.

    A lead is below 2**31.
    """
    entries = np.empty((2, len(ranks), 3), np.int64)
    if not len(ranks):
        return np.zeros(0, np.int64)
    # The first item rides with the rank, which decides most comparisons without a cache miss.
    entries[0, :, 0] = ranks
    entries[0, :, 1] = (leads << 32) + first.items[first.offsets[: len(ranks)]]
    entries[0, :, 2] = np.arange(len(ranks))
    return entries[RowOrder(first, second).sort(entries), :, 2].copy()


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compare(
    items: cython.pointer[cython.const[uint32_t]],
    offsets: cython.pointer[cython.const[int64_t]],
    one: int64_t,
    other: int64_t,
) -> int64_t:
    """Negative if the one row's labels come first. A prefix comes before what it starts."""
    a: int64_t = offsets[one]
    b: int64_t = offsets[other]
    while a < offsets[one + 1] and b < offsets[other + 1]:
        if items[a] != items[b]:
            return -1 if items[a] < items[b] else 1
        a += 1
        b += 1
    return (offsets[one + 1] - a) - (offsets[other + 1] - b)


@cython.final
@cython.cclass
class RowOrder:
    first_offsets: cython.const[int64_t][::1]
    first_items: cython.const[uint32_t][::1]
    second_offsets: cython.const[int64_t][::1]
    second_items: cython.const[uint32_t][::1]

    def __init__(self, first: Any, second: Any) -> None:
        self.first_offsets, self.first_items = first.offsets, first.items
        self.second_offsets, self.second_items = second.offsets, second.items

    def sort(self, entries: int64_t[:, :, ::1]) -> int:
        """Merge back and forth between the two halves, and return the one that ends up sorted."""
        size: int64_t = entries.shape[1]
        width: int64_t = 1
        half: cython.int = 0
        with cython.nogil:
            while width < size:
                source = cython.cast(cython.pointer[Entry], cython.address(entries[half, 0, 0]))
                target = cython.cast(cython.pointer[Entry], cython.address(entries[1 - half, 0, 0]))
                start: int64_t = 0
                while start < size:
                    left: int64_t = size - start
                    self._merge(
                        source + start, min(width, left), min(2 * width, left), target + start
                    )
                    start += 2 * width
                width, half = 2 * width, 1 - half
        return half

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _merge(
        self,
        source: cython.pointer[Entry],
        middle: int64_t,
        end: int64_t,
        target: cython.pointer[Entry],
    ) -> cython.void:
        a: int64_t = 0
        b: int64_t = middle
        at: int64_t
        interleaved: cython.bint = middle < end and self._before(source + b, source + b - 1)
        for at in range(end):
            if a == middle or (interleaved and b < end and self._before(source + b, source + a)):
                target[at] = source[b]
                b += 1
            else:
                target[at] = source[a]
                a += 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _before(self, one: cython.pointer[Entry], other: cython.pointer[Entry]) -> cython.bint:
        if one.rank != other.rank:
            return one.rank < other.rank
        if one.head != other.head:
            return one.head < other.head
        offsets: cython.pointer[cython.const[int64_t]] = cython.address(self.first_offsets[0])
        sign: int64_t = _compare(cython.address(self.first_items[0]), offsets, one.row, other.row)
        offsets = cython.address(self.second_offsets[0])
        if not sign:
            sign = offsets[one.row + 1] - offsets[one.row]
            sign -= offsets[other.row + 1] - offsets[other.row]
        if not sign:
            sign = _compare(cython.address(self.second_items[0]), offsets, one.row, other.row)
        return sign < 0
