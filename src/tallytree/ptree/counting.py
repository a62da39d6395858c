# cython: infer_types=True
# mypy: disable-error-code="valid-type"
"""Passes over a tree's decoded rows: count items, count pairs, or list the rows."""

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t, int64_t, uint32_t
from cython.cimports.libc.string import memcpy
from cython.cimports.tallytree.blocks.pointers import U32s
from cython.cimports.tallytree.ptree.layout import ROW_HEAD

from tallytree.blocks.results import Itemsets
from tallytree.errors import require_compiled
from tallytree.resources.workers import check_stop

require_compiled(cython.compiled, __name__)


def count_items(cells: uint32_t[::1], supports: int64_t[::1]) -> None:
    with cython.nogil:
        at = 0
        while at < cells.shape[0]:
            for k in range(at + ROW_HEAD, at + ROW_HEAD + cells[at]):
                supports[cells[k]] += cells[at + 1]
            at += ROW_HEAD + cells[at]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def add_pairs(row: U32s, end: U32s, matrix: U32s, width: int64_t) -> U32s:
    """Add each row's weight to matrix[j][k] for its items k < j.

    Stops after some milliseconds' work, and returns the first row that is left.
    """
    work: int64_t = 0
    while row < end and work < 1 << 25:
        length: int64_t = row[0]
        weight, items = row[1], row + ROW_HEAD
        first: int64_t = 0
        while first + 4 <= length:  # loads first: a load waits for the stores before it
            a, b, c, d = items[first], items[first + 1], items[first + 2], items[first + 3]
            first += 4
            for j in range(first, length):
                line = matrix + items[j] * width
                line[a] += weight
                line[b] += weight
                line[c] += weight
                line[d] += weight
            matrix[b * width + a] += weight
            matrix[c * width + a] += weight
            matrix[c * width + b] += weight
            matrix[d * width + a] += weight
            matrix[d * width + b] += weight
            matrix[d * width + c] += weight
        for j in range(first + 1, length):
            line = matrix + items[j] * width
            for k in range(first, j):
                line[items[k]] += weight
        work += length * length
        row = items + length
    return row


def count_pairs(cells: uint32_t[::1], matrix: uint32_t[:, ::1]) -> None:
    row: U32s = cython.address(cells[0])
    end = row + cells.shape[0]
    while row < end:
        check_stop()
        with cython.nogil:
            row = add_pairs(row, end, cython.address(matrix[0, 0]), matrix.shape[1])


def renumber(cells: uint32_t[::1], codes: cython.const[int32_t][::1]) -> int:
    """Rename each item to its code in place, less those below 0. Returns the cells left."""
    with cython.nogil:
        row: U32s = cython.address(cells[0])
        out, end = row, row + cells.shape[0]
        while row < end:
            length: int64_t = row[0]
            weight = row[1]
            kept: int64_t = 0
            for k in range(length):
                code = codes[row[ROW_HEAD + k]]
                out[ROW_HEAD + kept] = code
                kept += code >= 0
            out[0], out[1] = kept, weight
            row, out = row + ROW_HEAD + length, out + ROW_HEAD + kept
    return out - cython.address(cells[0])


def flatten(cells: uint32_t[::1]) -> Itemsets:
    """Decoded rows as a block, with their weights for counts."""
    offsets: int64_t[::1] = np.zeros(cells.shape[0] // (ROW_HEAD + 1) + 1, np.int64)
    weights: int64_t[::1] = np.empty(offsets.shape[0], np.int64)
    items: uint32_t[::1] = np.empty(cells.shape[0], np.uint32)
    with cython.nogil:
        at, rows = 0, 0
        while at < cells.shape[0]:
            length: int64_t = cells[at]
            if length:
                source = cython.address(cells[at + ROW_HEAD])
                memcpy(cython.address(items[offsets[rows]]), source, 4 * length)
                offsets[rows + 1], weights[rows] = offsets[rows] + length, cells[at + 1]
                rows += 1
            at += ROW_HEAD + length
    return Itemsets(
        np.asarray(offsets)[: rows + 1],
        np.asarray(items)[: offsets[rows]],
        np.asarray(weights)[:rows],
    )
