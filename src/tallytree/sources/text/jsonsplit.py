# mypy: disable-error-code="valid-type,index,no-untyped-call,call-arg"
"""Cut JSON objects or arrays into their members, as text, so that no number loses a digit.

A row is one value at the top level. Members that are themselves nested are only matched by their
brackets. A block ends with a line end or with a row.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _after_blanks(text: cython.p_const_uchar, at: int64_t, size: int64_t) -> int64_t:
    while at < size and text[at] <= 32:
        at += 1
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _after_string(text: cython.p_const_uchar, at: int64_t, size: int64_t) -> int64_t:
    """Past `size` if it does not close on its line."""
    at += 1
    while at < size and text[at] != 34:
        if text[at] == 10:
            return size + 1
        at += 2 if text[at] == 92 else 1
    return at + 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _after_value(text: cython.p_const_uchar, at: int64_t, size: int64_t) -> int64_t:
    """Past `size` if it does not close, and `at` if there is none."""
    depth: int64_t = 0
    if text[at] == 34:
        return _after_string(text, at, size)
    if text[at] | 32 != 123:
        while at < size and (
            48 <= text[at] <= 57 or 97 <= text[at] | 32 <= 122 or text[at] in b"+-."
        ):
            at += 1
        return at
    while at < size:
        if text[at] == 34:
            at = _after_string(text, at, size)
            continue
        depth += (text[at] | 32 == 123) - (text[at] | 32 == 125)
        at += 1
        if not depth:
            return at
    return size + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _starts_value(byte: uint8_t) -> cython.bint:
    """Python's json also writes NaN and Infinity."""
    return 48 <= byte <= 57 or byte in b'"[{-tfnNI'


def whole_values(data: cython.const[uint8_t][::1]) -> int:
    """How many bytes are whole rows. All of them, once something is plainly no row."""
    size: int64_t = data.shape[0]
    text: cython.p_const_uchar = cython.address(data[0]) if size else cython.NULL
    whole: int64_t = 0
    at: int64_t = 0
    with cython.nogil:
        while at < size:
            if text[at] <= 32 or text[at] == 44:
                at += 1
            elif text[at] | 32 != 123 and text[at] != 110:
                whole = at = size
            else:
                at = _after_value(text, at, size)
                whole = at if at < size else whole
    return whole


def split_members(data: cython.const[uint8_t][::1], opener: uint8_t, room: int64_t) -> Any:
    """Where each member's key and value start and end, and where each row of members ends.

    Rows open with `opener`; a null is no row, and is counted. Last comes where the first faulty
    row starts, or -1. `room` must pass the number of commas and opening brackets.
    """
    size: int64_t = data.shape[0]
    text: cython.p_const_uchar = cython.address(data[0]) if size else cython.NULL
    keyed: cython.bint = opener == 123
    keys: uint32_t[:, ::1] = np.empty((2, room if keyed else 0), np.uint32)
    values: uint32_t[:, ::1] = np.empty((2, room), np.uint32)
    row_ends: uint32_t[::1] = np.empty(room, np.uint32)
    members: int64_t = 0
    rows: int64_t = 0
    nulls: int64_t = 0
    faulty: int64_t = -1
    at: int64_t = 0
    end: int64_t
    with cython.nogil:
        while at < size:
            if text[at] <= 32 or text[at] == 44:
                at += 1
                continue
            if text[at] == 110 and _after_value(text, at, size) == at + 4:
                at, nulls = at + 4, nulls + 1
                continue
            faulty = at
            if text[at] != opener:
                break
            end = _after_blanks(text, at + 1, size)
            at = end if end < size and text[end] == opener + 2 else at
            while at < size and (at == faulty or text[at] == 44):
                at = _after_blanks(text, at + 1, size)
                if keyed:
                    end = _after_string(text, at, size) if at < size and text[at] == 34 else size
                    keys[0, members], keys[1, members] = at, end
                    at = _after_blanks(text, end, size)
                    at = _after_blanks(text, at + 1, size) if at < size and text[at] == 58 else size
                end = (
                    _after_value(text, at, size) if at < size and _starts_value(text[at]) else size
                )
                values[0, members], values[1, members] = at, end
                at, members = _after_blanks(text, end, size), members + 1
            if at >= size or text[at] != opener + 2:
                break
            row_ends[rows] = members
            at, rows, faulty = at + 1, rows + 1, -1
    members = row_ends[rows - 1] if rows else 0
    return (
        np.asarray(keys)[:, :members],
        np.asarray(values)[:, :members],
        np.asarray(row_ends)[:rows],
        nulls,
        faulty,
    )
