# mypy: disable-error-code="valid-type,index,no-untyped-call,call-arg"
"""Cut the rows of an ARFF file into values, as Weka does.

Blanks and commas divide values, % starts a comment, and a row is dense or sparse by itself.
A block ends with a line end.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint32_t

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

FAULTS = (
    "",
    "a quote opens here and does not close on its line.",
    "this row does not have {width:,} values, one for each attribute. Put quotes round a value "
    "that holds a space or a comma, and write ? for a missing one.",
    "a sparse row looks like {{0 1, 3 red}}, with attribute numbers that ascend and are below "
    "{width:,}.",
    "this row ends in a weight, and weighted ARFF rows are not read.",
)
OPEN_QUOTE = cython.declare(int64_t, 1)
MISCOUNTED = cython.declare(int64_t, 2)
NOT_SPARSE = cython.declare(int64_t, 3)
WEIGHTED = cython.declare(int64_t, 4)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _ends_line(byte: uint8_t) -> cython.bint:
    return byte == 10 or byte == 13


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _next_token(text: cython.p_const_uchar, at: int64_t) -> int64_t:
    """Where the next value or brace starts, or else the line ends."""
    while text[at] == 44 or (text[at] <= 32 and not _ends_line(text[at])):
        at += 1
    if text[at] == 37:
        while not _ends_line(text[at]):
            at += 1
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _after_value(text: cython.p_const_uchar, at: int64_t) -> int64_t:
    """-1 for a quote that stays open, and `at` if no value starts there."""
    quote: uint8_t = text[at]
    if quote != 34 and quote != 39:
        while text[at] > 32 and text[at] not in b",%{}":
            at += 1
        return at
    at += 1
    while text[at] != quote:
        at += text[at] == 92
        if _ends_line(text[at]):
            return -1
        at += 1
    return at + 1


def split_values(
    data: cython.const[uint8_t][::1], places: cython.const[int32_t][::1], room: int64_t
) -> Any:
    """The values of the attributes whose place is not -1: that place, their starts and ends.

    Then where each row of them ends, which rows are sparse, and the first fault with the start of
    its line. `room` must be at least the number of values and of rows.
    """
    text: cython.p_const_uchar = cython.address(data[0])
    columns: int32_t[::1] = np.empty(room + 1, np.int32)
    spans: uint32_t[:, ::1] = np.empty((2, room + 1), np.uint32)
    row_ends: uint32_t[::1] = np.empty(room, np.uint32)
    sparse_rows: uint8_t[::1] = np.empty(room, np.uint8)
    width: int64_t = places.shape[0]
    kept: int64_t = 0
    rows: int64_t = 0
    at: int64_t = 0
    line: int64_t = 0
    fault: int64_t = 0
    sparse: cython.bint
    attribute: int64_t
    number: int64_t
    end: int64_t
    with cython.nogil:
        while at < data.shape[0] and not fault:
            line, at = at, _next_token(text, at)
            if _ends_line(text[at]):
                at += 1
                continue
            sparse, attribute = text[at] == 123, 0
            at = _next_token(text, at + sparse)
            while not _ends_line(text[at]) and text[at] != 123 and text[at] != 125:
                if sparse:
                    number, end = 0, at
                    while 48 <= text[end] <= 57 and number < width:
                        number, end = 10 * number + text[end] - 48, end + 1
                    if end == at or number < attribute or _next_token(text, end) == end:
                        fault = NOT_SPARSE
                        break
                    attribute, at = number, _next_token(text, end)
                end = _after_value(text, at)
                if end <= at or attribute >= width:
                    fault = OPEN_QUOTE if end < 0 else NOT_SPARSE if sparse else MISCOUNTED
                    break
                columns[kept], spans[0, kept], spans[1, kept] = places[attribute], at, end
                kept += places[attribute] >= 0
                attribute, at = attribute + 1, _next_token(text, end)
            if fault:
                break
            if (text[at] != 125) if sparse else (attribute < width):
                fault = NOT_SPARSE if sparse else MISCOUNTED
                break
            at = _next_token(text, at + sparse)
            if not _ends_line(text[at]):
                fault = WEIGHTED if text[at] == 123 else NOT_SPARSE if sparse else MISCOUNTED
                break
            row_ends[rows], sparse_rows[rows] = kept, sparse
            rows += 1
    kept = row_ends[rows - 1] if rows else 0
    return (
        np.asarray(columns)[:kept],
        np.asarray(spans)[:, :kept],
        np.asarray(row_ends)[:rows],
        np.asarray(sparse_rows)[:rows].view(np.bool_),
        FAULTS[fault].format(width=width),
        line,
    )
