# mypy: disable-error-code="valid-type,index,no-untyped-call,call-arg"
"""The row form of sequences, as layout.pxd lays it out.

Item 0 is a blank, which keeps a step or an anchor. The items of a step ascend.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint16_t, uint32_t
from cython.cimports.libc.stdlib import qsort
from cython.cimports.tallytree.sequences.layout import HEAD, ITEM, START

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

Code = cython.fused_type(uint16_t, uint32_t)


def encode(
    lengths: cython.const[uint32_t][::1],
    codes: cython.const[Code][::1],
    starts: cython.const[uint8_t][::1],
    items: cython.const[int32_t][::1],
) -> Any:
    """The cells, the rows that have any, the longest of those, and whether a step has several.

    `items` has each code's item; 0 for one that only keeps its step, and -1 for one that does not.
    """
    result = np.empty(codes.shape[0] + lengths.shape[0] + 1, np.uint32)
    cells: uint32_t[::1] = result
    out: int64_t = 0
    at: int64_t = 0
    rows: int64_t = 0
    longest: int64_t = 0
    several: cython.bint = False
    row: int64_t
    with cython.nogil:
        for row in range(lengths.shape[0]):
            head: int64_t = out
            end: int64_t = at + lengths[row]
            cells[out] = HEAD | START
            out += 1
            while at < end:
                first: int64_t = out
                while True:
                    cells[out] = items[codes[at]] * ITEM
                    out += items[codes[at]] >= 0
                    at += 1
                    if at == end or starts[at]:
                        break
                if out - first > 1:
                    out = first + _tidy(cython.address(cells[first]), out - first)
                    several |= out - first > 1
                cells[first] |= START
            rows += out > head + 1
            out -= out == head + 1
            longest = max(longest, out - head)
    return result[:out], rows, longest, several


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _tidy(step: cython.pointer[uint32_t], size: int64_t) -> int64_t:
    """Sort it, and drop repeats and needless blanks. Returns its new size."""
    at: int64_t
    kept: int64_t = 0
    if size > 32:
        qsort(step, size, 4, _compare)
    for at in range(1, size):
        cell: uint32_t = step[at]
        place: int64_t = at
        while place and step[place - 1] > cell:
            step[place] = step[place - 1]
            place -= 1
        step[place] = cell
    for at in range(1, size):
        kept += step[kept] != 0 and step[kept] != step[at]
        step[kept] = step[at]
    return kept + 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compare(one: cython.p_const_void, other: cython.p_const_void) -> cython.int:
    left: uint32_t = cython.cast(cython.p_uint, one)[0]
    right: uint32_t = cython.cast(cython.p_uint, other)[0]
    return (left > right) - (left < right)
