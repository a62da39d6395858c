# mypy: disable-error-code="valid-type,index,no-untyped-call,call-arg"
"""Loops that rearrange cells: into rows without repeats, and by group."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcmp, memcpy

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

Whole = cython.fused_type(int32_t, int64_t)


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


def ordered_rows(
    codes: int32_t[::1],
    row_ends: cython.const[uint32_t][::1],
    recode: cython.const[int32_t][::1],
    labels: int64_t,
    mark: int32_t,
) -> Any:
    """Like `distinct_rows`, but repeats stay. Last comes whether each cell starts a step.

    In a row that has the new code `mark`, that ends a step. In any other, each cell is one.
    """
    stamps: uint32_t[::1] = np.zeros(labels, np.uint32)
    counts: int64_t[::1] = np.zeros(labels, np.int64)
    lengths: uint32_t[::1] = np.empty(row_ends.shape[0], np.uint32)
    starts: uint8_t[::1] = np.empty(codes.shape[0], np.uint8)
    kept: int64_t = 0
    cell: int64_t
    row: uint32_t
    with cython.nogil:
        for row in range(row_ends.shape[0]):
            before: int64_t = kept
            marked: cython.bint = False
            fresh: cython.bint = True
            for cell in range(row_ends[row - 1] if row else 0, row_ends[row]):
                code: int32_t = recode[codes[cell]]
                if code == mark and code >= 0:
                    marked = fresh = True
                elif code >= 0:
                    counts[code] += stamps[code] != row + 1
                    stamps[code], codes[kept], starts[kept] = row + 1, code, fresh
                    kept, fresh = kept + 1, False
            if not marked:
                for cell in range(before, kept):
                    starts[cell] = 1
            lengths[row] = cython.cast(uint32_t, kept - before)
    return (
        np.asarray(counts),
        np.asarray(lengths),
        np.asarray(codes)[:kept],
        np.asarray(starts)[:kept],
    )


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


def scatter_cells(
    starts: cython.const[uint32_t][::1],
    ends: cython.const[uint32_t][::1],
    places: cython.const[int32_t][::1],
    offsets: cython.const[int64_t][::1],
    width: int64_t,
) -> Any:
    """The starts and ends of a grid. What a row lacks is an empty cell at the row's start."""
    grid: uint32_t[:, :, ::1] = np.empty((2, offsets.shape[0] - 1, width), np.uint32)
    row: int64_t
    at: int64_t
    start: uint32_t = 0
    with cython.nogil:
        for row in range(offsets.shape[0] - 1):
            start = starts[offsets[row]] if offsets[row] < offsets[row + 1] else start
            for at in range(width):
                grid[0, row, at] = grid[1, row, at] = start
            for at in range(offsets[row], offsets[row + 1]):
                if places[at] >= 0:
                    grid[0, row, places[at]], grid[1, row, places[at]] = starts[at], ends[at]
    return np.asarray(grid)


def run_starts(spans: Any) -> Any:
    """Whether each span differs from the one before."""
    text: cython.const[uint8_t][::1] = spans.text
    starts: cython.const[uint32_t][:] = spans.starts
    ends: cython.const[uint32_t][:] = spans.ends
    skip: uint32_t = spans.skip
    differs: uint8_t[::1] = np.ones(starts.shape[0], np.uint8)
    words = cython.declare(uint64_t[4])
    at: int64_t
    with cython.nogil:
        for at in range(1, starts.shape[0]):
            own: uint32_t = starts[at] + skip
            other: uint32_t = starts[at - 1] + skip
            length: uint32_t = ends[at] - own
            if length != ends[at - 1] - other or not length:
                continue
            if length <= 8 and max(own, other) + 8 <= text.shape[0]:
                memcpy(words, cython.address(text[own]), 8)
                memcpy(words + 1, cython.address(text[other]), 8)
                differs[at] = (words[0] ^ words[1]) << 64 - 8 * length != 0
            elif 8 < length <= 16:  # as dates are
                memcpy(words, cython.address(text[own]), 8)
                memcpy(words + 1, cython.address(text[other]), 8)
                memcpy(words + 2, cython.address(text[own + length - 8]), 8)
                memcpy(words + 3, cython.address(text[other + length - 8]), 8)
                differs[at] = (words[0] ^ words[1]) | (words[2] ^ words[3]) != 0
            else:
                differs[at] = (
                    memcmp(cython.address(text[own]), cython.address(text[other]), length) != 0
                )
    return np.asarray(differs).view(np.bool_)


def number_codes(numbers: cython.const[Whole][:], least: int64_t, span: int64_t) -> Any:
    """The different numbers, which lie in a `span` from `least` on, and which of them each is."""
    known: int32_t[::1] = np.full(span, -1, np.int32)
    different: int64_t[::1] = np.empty(span, np.int64)
    codes: int32_t[::1] = np.empty(numbers.shape[0], np.int32)
    count: int32_t = 0
    at: int64_t
    with cython.nogil:
        for at in range(numbers.shape[0]):
            if known[numbers[at] - least] < 0:
                known[numbers[at] - least], different[count] = count, numbers[at]
                count += 1
            codes[at] = known[numbers[at] - least]
    return np.asarray(different)[:count], np.asarray(codes)


def number_runs(differs: Any) -> tuple[Any, Any]:
    """Where each run starts, and the run of each place."""
    starts: cython.const[uint8_t][::1] = differs.view(np.uint8)
    firsts: int64_t[::1] = np.empty(np.count_nonzero(differs) + 1, np.int64)
    runs: int32_t[::1] = np.empty(starts.shape[0], np.int32)
    count: int32_t = 0
    at: int64_t
    with cython.nogil:
        for at in range(starts.shape[0]):
            firsts[count] = at
            count += starts[at]
            runs[at] = count - 1
    return np.asarray(firsts)[:count], np.asarray(runs)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compare(
    text: cython.p_const_uchar, start: uint32_t, end: uint32_t, other: uint32_t, other_end: uint32_t
) -> int64_t:
    if end - start != other_end - other:
        return 1 if end - start > other_end - other else -1
    return memcmp(text + start, text + other, end - start)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _lead(text: cython.p_const_uchar, start: uint32_t, end: uint32_t, size: int64_t) -> uint64_t:
    """A span's length and first bytes, which settle most comparisons without a branch."""
    lead: uint64_t = end - start
    k: int64_t
    for k in range(4):
        lead = lead << 8 | text[min(start + k, size - 1)] * (start + k < end)
    return lead


def extremes(spans: Any) -> tuple[int, int, bool]:
    """The least and the greatest of some spans, by length and then by their bytes.

    Last comes whether they strictly ascend or descend.
    """
    data: cython.const[uint8_t][::1] = spans.text
    starts: cython.const[uint32_t][:] = spans.starts + np.uint32(spans.skip)
    ends: cython.const[uint32_t][:] = spans.ends
    text: cython.p_const_uchar = cython.address(data[0])
    least: int64_t = 0
    most: int64_t = 0
    falls: int64_t = 0
    rises: int64_t = 0
    at: int64_t
    with cython.nogil:
        low: uint64_t = _lead(text, starts[0], ends[0], data.shape[0])
        high: uint64_t = low
        for at in range(1, starts.shape[0]):
            lead: uint64_t = _lead(text, starts[at], ends[at], data.shape[0])
            if lead >= high and _compare(text, starts[at], ends[at], starts[most], ends[most]) > 0:
                most, high, rises = at, lead, rises + 1
            elif (
                lead <= low and _compare(text, starts[at], ends[at], starts[least], ends[least]) < 0
            ):
                least, low, falls = at, lead, falls + 1
    return least, most, max(rises, falls) == starts.shape[0] - 1


def summed_values(
    codes: cython.const[int32_t][::1],
    row_ends: cython.const[uint32_t][::1],
    recode: cython.const[int32_t][::1],
    values: cython.const[int64_t][::1],
) -> Any:
    """For each cell that `distinct_rows` will keep, its value and those of its repeats."""
    places: int64_t[::1] = np.full(np.max(recode, initial=0) + 1, -1, np.int64)
    sums: int64_t[::1] = np.zeros(values.shape[0], np.int64)
    kept: int64_t = 0
    start: int64_t
    row: int64_t
    cell: int64_t
    code: int32_t
    with cython.nogil:
        for row in range(row_ends.shape[0]):
            start = kept
            for cell in range(row_ends[row - 1] if row else 0, row_ends[row]):
                code = recode[codes[cell]]
                if code >= 0:
                    if places[code] < start:
                        places[code], kept = kept, kept + 1
                    sums[places[code]] += values[cell]
    return np.asarray(sums)[:kept]
