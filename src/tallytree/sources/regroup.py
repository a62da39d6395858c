# mypy: disable-error-code="valid-type,index,no-untyped-call,call-arg"
"""Loops that rearrange cells: into rows without repeats, by group, and into buckets and back."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint32_t
from cython.cimports.libc.string import memcpy

from tallytree.errors import require_compiled
from tallytree.sources.spans import Spans

require_compiled(cython.compiled, __name__)


def distinct_rows(
    codes: int32_t[::1],
    row_ends: cython.const[uint32_t][::1],
    recode: cython.const[int32_t][::1],
    labels: int64_t,
) -> Any:
    """Recode each row in place, dropping repeats and cells whose new code is -1.

    Returns the rows that hold each label, the rows' lengths, and the codes.
    """
    # Entry 0 stands for -1. It is stamped before each row, so that it is dropped as a repeat.
    stamps: uint32_t[::1] = np.zeros(labels + 1, np.uint32)
    counts: int64_t[::1] = np.zeros(labels + 1, np.int64)
    lengths: uint32_t[::1] = np.empty(row_ends.shape[0], np.uint32)
    kept: int64_t = 0
    cell: int64_t = 0
    before: int64_t
    end: int64_t
    row: uint32_t
    code: int32_t
    fresh: int64_t
    with cython.nogil:
        for row in range(row_ends.shape[0]):
            before, end = kept, row_ends[row]
            stamps[0] = row + 1
            while cell < end:
                code = recode[codes[cell]]
                fresh = stamps[code + 1] != row + 1
                stamps[code + 1] = row + 1
                counts[code + 1] += fresh
                codes[kept] = code
                kept += fresh
                cell += 1
            lengths[row] = cython.cast(uint32_t, kept - before)
    return np.asarray(counts)[1:], np.asarray(lengths), np.asarray(codes)[:kept]


def group_by(
    groups: cython.const[int32_t][::1], values: cython.const[int32_t][::1], count: int64_t
) -> Any:
    """The values in the order of their groups, and where each group ends."""
    ends: uint32_t[::1] = np.zeros(count + 1, np.uint32)
    grouped: int32_t[::1] = np.empty(values.shape[0], np.int32)
    at: int64_t
    with cython.nogil:
        for at in range(groups.shape[0]):
            ends[groups[at] + 1] += 1
        for at in range(count):
            ends[at + 1] += ends[at]
        for at in range(groups.shape[0]):
            grouped[ends[groups[at]]] = values[at]
            ends[groups[at]] += 1
    return np.asarray(grouped), np.asarray(ends)[:count]


def true_cells(codes: cython.const[int32_t][:, ::1], truth: cython.const[uint8_t][::1]) -> Any:
    """The column of each cell whose code is true, and where each row of those ends."""
    columns: int32_t[::1] = np.empty(codes.shape[0] * codes.shape[1] + 1, np.int32)
    row_ends: uint32_t[::1] = np.empty(codes.shape[0], np.uint32)
    kept: int64_t = 0
    row: int64_t
    column: int64_t
    with cython.nogil:
        for row in range(codes.shape[0]):
            for column in range(codes.shape[1]):
                columns[kept] = cython.cast(int32_t, column)
                kept += truth[codes[row, column]]
            row_ends[row] = cython.cast(uint32_t, kept)
    return np.asarray(columns)[:kept], np.asarray(row_ends)


def pack_records(columns: Any, buckets: cython.const[int32_t][::1], count: int64_t) -> Any:
    """Write record i, made of span i of each column, into the stretch of bucket buckets[i].

    Each span follows its length: one byte, or 255 and four more. Returns the bytes, where each
    bucket starts, and where each record does.
    """
    sizes: uint32_t[::1] = np.zeros(buckets.shape[0], np.uint32)
    bounds: int64_t[::1] = np.zeros(count + 1, np.int64)
    starts: cython.const[uint32_t][:]
    ends: cython.const[uint32_t][:]
    skip: uint32_t
    length: uint32_t
    at: int64_t
    for _, starts, ends, skip in columns:
        with cython.nogil:
            for at in range(buckets.shape[0]):
                length = ends[at] - starts[at] - skip
                sizes[at] += length + (1 if length < 255 else 5)
    with cython.nogil:
        for at in range(buckets.shape[0]):
            length = sizes[at]
            sizes[at] = cython.cast(uint32_t, bounds[buckets[at] + 1])
            bounds[buckets[at] + 1] += length
        for at in range(count):
            bounds[at + 1] += bounds[at]
        for at in range(buckets.shape[0]):
            sizes[at] += cython.cast(uint32_t, bounds[buckets[at]])
    places = np.array(sizes)
    packed = np.empty(bounds[count], np.uint8)
    for column in columns:
        _append_spans(*column, packed, sizes)
    return packed, np.asarray(bounds), places


def _append_spans(
    text: cython.const[uint8_t][::1],
    starts: cython.const[uint32_t][:],
    ends: cython.const[uint32_t][:],
    skip: uint32_t,
    packed: uint8_t[::1],
    places: uint32_t[::1],
) -> None:
    base: cython.p_const_uchar = cython.address(text[0]) if text.shape[0] else cython.NULL
    source: cython.p_const_uchar
    target: cython.p_uchar
    length: uint32_t
    at: int64_t
    with cython.nogil:
        for at in range(places.shape[0]):
            source = base + cython.cast(uint32_t, starts[at] + skip)
            length = ends[at] - starts[at] - skip
            target = cython.address(packed[places[at]])
            target[0] = min(length, 255)
            target += 1
            if length >= 255:
                memcpy(target, cython.address(length), 4)
                target += 4
            places[at] += length + (1 if length < 255 else 5)
            if 4 <= length <= 8:  # overlapping moves, to spare short spans a call
                memcpy(target, source, 4)
                memcpy(target + length - 4, source + length - 4, 4)
            elif 1 <= length < 4:
                target[0], target[length >> 1] = source[0], source[length >> 1]
                target[length - 1] = source[length - 1]
            else:
                memcpy(target, source, length)


def unpack_pairs(packed: cython.const[uint8_t][::1], records: int64_t) -> Any:
    """The two columns of records that `pack_records` wrote."""
    starts: uint32_t[::1] = np.empty(2 * records, np.uint32)
    ends: uint32_t[::1] = np.empty(2 * records, np.uint32)
    at: uint32_t = 0
    length: uint32_t
    wide: uint32_t = 0
    span: int64_t
    with cython.nogil:
        for span in range(2 * records):
            length = packed[at]
            at += 1
            if length == 255:
                memcpy(cython.address(wide), cython.address(packed[at]), 4)
                length = wide
                at += 4
            starts[span] = at
            at += length
            ends[span] = at
    spans = Spans(np.asarray(packed), np.asarray(starts), np.asarray(ends))
    return spans.take(slice(0, None, 2)), spans.take(slice(1, None, 2))
