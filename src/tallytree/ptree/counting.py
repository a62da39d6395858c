# cython: infer_types=True
# mypy: disable-error-code="valid-type"
"""Passes over a tree's decoded rows: count items, count pairs, and sieve by frequent pairs."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcpy
from cython.cimports.tallytree.blocks.pointers import I64s, U8s, U32s
from cython.cimports.tallytree.ptree.layout import ROW_HEAD, STRIDE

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
        for j in range(1, length):
            line = matrix + items[j] * width
            for k in range(j):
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


@cython.final
@cython.cclass
class Sieve:
    """Cuts by leading item, keeping only the items that make a frequent pair with it.

    What is left of a row is logged behind its leading item, if it has two items or more; the
    supports of single items are known from the pairs.
    """

    partners: cython.const[uint8_t][:, ::1]
    wanted: cython.const[uint8_t][::1]
    tails: cython.bint
    offsets: int64_t[::1]
    weights: int64_t[::1]
    items: uint32_t[::1]
    logged = cython.declare(int64_t, visibility="readonly")
    next_row: int64_t
    next_position: int64_t

    def __init__(self, partners: Any, wanted: Any, tails: bool, space: Any) -> None:
        self.partners, self.wanted, self.tails = partners, wanted, tails
        rows = len(space) // 32
        self.offsets = space[: 8 * rows].view(np.int64)
        self.weights = space[8 * rows : 16 * rows].view(np.int64)
        self.items = space[16 * rows : 32 * rows].view(np.uint32)
        self.offsets[0] = 0

    def add(self, cells: uint32_t[::1]) -> bool:
        """False if the log filled up first: then `take` it, and add the same cells again."""
        width, tails, logged = self.partners.shape[1], self.tails, self.logged
        partners: U8s = cython.cast(U8s, cython.address(self.partners[0, 0]))
        wanted: U8s = cython.cast(U8s, cython.address(self.wanted[0]))
        offsets: I64s = cython.address(self.offsets[0])
        weights: I64s = cython.address(self.weights[0])
        log: U32s = cython.address(self.items[0])
        most_rows, most_items = self.offsets.shape[0] - 1, self.items.shape[0] - width - 2 * STRIDE
        row: U32s = cython.address(cells[0]) + self.next_row
        end: U32s = cython.address(cells[0]) + cells.shape[0]
        start: int64_t = self.next_position
        used = offsets[logged]
        with cython.nogil:
            while row < end:
                length: int64_t = row[0]
                items = row + ROW_HEAD
                for j in range(max(start, 1 if tails else 2), length):
                    leading: uint64_t = items[j]
                    if not wanted[leading]:
                        continue
                    if logged == most_rows or used > most_items:
                        self.next_row, self.next_position = row - cython.address(cells[0]), j
                        self.logged = logged
                        with cython.gil:
                            return False
                    line = partners + leading * width
                    log[used], filled = leading, used + 1
                    for k in range(length if tails else j):
                        log[filled] = items[k]
                        filled += line[items[k]]
                    survives: int64_t = filled - used > 2
                    used += (filled - used) * survives
                    offsets[logged + 1], weights[logged] = used, row[1]
                    logged += survives
                row, start = items + length, 0
        self.logged, self.next_row, self.next_position = logged, 0, 0
        return True

    def take(self) -> Itemsets:
        """The log, which stays valid until the next `add`."""
        rows, self.logged = self.logged, 0
        return Itemsets(
            np.asarray(self.offsets)[: rows + 1],
            np.asarray(self.items)[: self.offsets[rows] + STRIDE],
            np.asarray(self.weights)[:rows],
        )
