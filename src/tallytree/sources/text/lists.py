# mypy: disable-error-code="valid-type,index,no-untyped-call,call-arg"
"""Lists written in one cell, as Python, NumPy, R, JSON, Postgres, DuckDB or Spark print them."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t
from cython.cimports.libc.string import memcmp

from tallytree.blocks.spans import Spans
from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_quote(byte: uint8_t) -> cython.bint:
    return byte == 34 or byte == 39


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _after_quote(text: cython.p_const_uchar, at: int64_t, end: int64_t) -> int64_t:
    """Where the quoted text that opens at `at` has closed, or -1."""
    quote: uint8_t = text[at]
    at += 1
    while at < end:
        if text[at] == quote and (at + 1 == end or text[at + 1] != quote):
            return at + 1
        at += 2 if text[at] == 92 or text[at] == quote else 1
    return -1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _opening(text: cython.p_const_uchar, length: int64_t) -> int64_t:
    """The length of what opens a list at the start of a cell, or 0."""
    if length >= 11 and not memcmp(text, b"frozenset({", 11):
        return 11
    if length == 5 and not memcmp(text, b"set()", 5):
        return 4
    if length >= 13 and not memcmp(text, b"WrappedArray(", 13):
        return 13
    if length >= 9 and not memcmp(text, b"ArraySeq(", 9):
        return 9
    if length >= 2 and text[0] == 99 and text[1] == 40:
        return 2
    return length > 0 and (text[0] == 91 or text[0] == 123 or text[0] == 40)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _element_end(
    text: cython.p_const_uchar, at: int64_t, end: int64_t, spaced: cython.bint
) -> int64_t:
    """Where the element that starts at `at` ends, or -1 if it is no plain value."""
    start: int64_t = at
    if _is_quote(text[at]):
        at = _after_quote(text, at, end)
        return at if at == end or (at > 0 and (text[at] == 44 or text[at] <= 32)) else -1
    if text[at] == 91 or text[at] == 123:
        return -1
    if end - at > 9 and not memcmp(text + at, b"np.str_(", 8):
        at = _after_quote(text, at + 8, end)
        return at + 1 if 0 < at < end and text[at] == 41 else -1
    while at < end and text[at] != 44 and not (spaced and text[at] <= 32):
        at += 1
    while at > start and text[at - 1] <= 32:
        at -= 1
    return -1 if at - start == 3 and not memcmp(text + start, b"...", 3) else at


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_spaced(text: cython.p_const_uchar, at: int64_t, end: int64_t) -> cython.bint:
    """NumPy puts no commas between elements, which are numbers or quoted."""
    numbers: cython.bint = True
    while at < end and text[at] != 44:
        if _is_quote(text[at]) and text[at - 1] <= 32 or _is_quote(text[at]) and text[at - 1] == 91:
            at, numbers = _after_quote(text, at, end), True
            if at < 0:
                return False
            continue
        numbers &= text[at] <= 32 or 45 <= text[at] <= 57
        at += 1
    return numbers and at == end


def split_lists(cells: Any) -> Any:
    """The elements of trimmed cells, each with its quotes, and the offsets of each cell's.

    A cell that opens no list is a list of one. Last comes the first faulty cell, or -1.
    """
    data: cython.const[uint8_t][::1] = cells.text
    bounds: cython.const[int64_t][::1] = cells.offsets
    room = np.count_nonzero(cells.text <= 44) + cells.size
    starts: uint32_t[::1] = np.empty(room, np.uint32)
    ends: uint32_t[::1] = np.empty(room, np.uint32)
    offsets: int64_t[::1] = np.zeros(bounds.shape[0], np.int64)
    text: cython.p_const_uchar = cython.address(data[0]) if data.shape[0] else cython.NULL
    count: int64_t = 0
    faulty: int64_t = -1
    cell: int64_t
    at: int64_t
    end: int64_t
    stop: int64_t
    opening: int64_t
    opener: uint8_t
    spaced: cython.bint = False
    with cython.nogil:
        for cell in range(bounds.shape[0] - 1):
            at, end = bounds[cell], bounds[cell + 1]
            opening = _opening(text + at, end - at)
            if not opening:
                starts[count], ends[count] = at, end
                count, at = count + (end > at), end
            else:
                at, end = at + opening, end - 1 - (opening == 11)
                opener = text[at - 1]
                if end < at or text[end] != opener + (1 if opener == 40 else 2):
                    faulty = cell
                spaced = opener == 91 and _is_spaced(text, at, end)
            while at < end and faulty < 0:
                if text[at] <= 32 or text[at] == 44:
                    at += 1
                    continue
                stop = _element_end(text, at, end, spaced)
                if stop < 0:
                    faulty = cell
                    break
                starts[count], ends[count] = at, stop
                count, at = count + 1, stop
            if faulty >= 0:
                break
            offsets[cell + 1] = count
    elements = Spans(cells.text, np.asarray(starts)[:count], np.asarray(ends)[:count])
    return elements, np.asarray(offsets), faulty
