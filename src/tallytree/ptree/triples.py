# cython: infer_types=True
# mypy: disable-error-code="valid-type, attr-defined, has-type, misc"
"""Count the triples of leading items as the rows stream past. No row is kept.

Invariant: an item's counters are a triangle, in which line j starts at j (j - 1) / 2. It is over
its frequent pairs, or over all items above it if its side is that long. The forest weighs less than
2**32.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint16_t, uint32_t
from cython.cimports.libc.string import memcpy
from cython.cimports.tallytree.blocks.bits import prefetch
from cython.cimports.tallytree.blocks.pointers import U16s, U32s
from cython.cimports.tallytree.ptree.windows import AHEAD, GROUPS, SHORT_HEAD, Scanner, group_size

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_row(counters: U32s, row: U16s, length: int64_t) -> cython.void:
    """The first items are loaded at once, since a load waits for the stores before it."""
    weight = cython.declare(uint32_t)
    first = cython.declare(int64_t[12])
    memcpy(cython.address(weight), row - SHORT_HEAD, 4)
    for k in range(min(length, 12)):
        first[k] = row[k]
    for j in range(1, min(length, 12)):
        line: U32s = counters + (first[j] * (first[j] - 1) >> 1)
        for k in range(j):
            line[first[k]] += weight
    for j in range(12, length):
        side: int64_t = row[j]
        line = counters + (side * (side - 1) >> 1)
        for k in range(12):
            line[first[k]] += weight
        for k in range(12, j):
            line[row[k]] += weight


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_rows(
    counters: U32s, cells: U16s, rows: U32s, count: int64_t, length: int64_t
) -> cython.void:
    for at in range(count):
        prefetch(cells + rows[at + AHEAD])
        add_row(counters, cells + rows[at], length)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_group(counter: "TripleCounter", group: int64_t, length: int64_t) -> cython.void:
    counters, batch = counter.counters, counter.batch
    picks: U16s = counter.picks + 256 * group
    for at in range(group_size(counter.sizes, group)):
        row: U16s = batch + picks[at]
        add_row(counters, row, length or row[-1])


@cython.final
@cython.cclass
class TripleCounter(Scanner):
    counters: U32s
    sieved: cython.bint

    def count(self, table: Any, sides: cython.const[int64_t][::1], counters: uint32_t[::1]) -> None:
        """Add the windows' rows to the triangles of the table's items, which lie end to end."""
        first: int64_t = table.first
        firsts: cython.const[int64_t][::1] = table.firsts
        partners: cython.const[uint16_t][::1] = table.partners
        supports: cython.const[uint32_t][::1] = table.supports
        used: int64_t = 0
        with cython.nogil:
            for item in range(firsts.shape[0] - 1):
                start, pairs = firsts[item] + 1, firsts[item + 1] - firsts[item] - 1
                if pairs < 2:
                    continue
                for k in range(pairs):
                    if supports[start + k] < supports[start - 1]:
                        self.codes[partners[start + k]] = k
                self.counters, self.sieved = (
                    cython.address(counters[used]),
                    sides[item] < first + item,
                )
                size: int64_t = sides[item] * (sides[item] - 1) // 2
                # Fetching them all in order is quicker than missing most of them one by one.
                for at in range(0, size if 256 * self.rows_of(first + item) > size else 0, 16):
                    prefetch(self.counters + at)
                self.scan(first + item)
                for k in range(pairs):
                    self.codes[partners[start + k]] = 0xFFFF
                used += size

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def consume(self) -> cython.int:
        add_group(self, 1, 2)
        add_group(self, 2, 3)
        add_group(self, 3, 4)
        add_group(self, 4, 5)
        add_group(self, 5, 6)
        add_group(self, 6, 7)
        add_group(self, GROUPS - 1, 0)
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def take(self, cells: U16s, rows: U32s, count: int64_t, length: int64_t) -> cython.int:
        if self.sieved:
            return Scanner.take(self, cells, rows, count, length)
        # Constant lengths, so that the compiler unrolls the usual ones.
        if length == 2:
            add_rows(self.counters, cells, rows, count, 2)
        elif length == 3:
            add_rows(self.counters, cells, rows, count, 3)
        elif length == 4:
            add_rows(self.counters, cells, rows, count, 4)
        elif length == 5:
            add_rows(self.counters, cells, rows, count, 5)
        elif length == 6:
            add_rows(self.counters, cells, rows, count, 6)
        elif length == 7:
            add_rows(self.counters, cells, rows, count, 7)
        elif length == 8:
            add_rows(self.counters, cells, rows, count, 8)
        elif length == 9:
            add_rows(self.counters, cells, rows, count, 9)
        elif length == 10:
            add_rows(self.counters, cells, rows, count, 10)
        elif length == 11:
            add_rows(self.counters, cells, rows, count, 11)
        else:
            add_rows(self.counters, cells, rows, count, length)
        return 0


def count_frequent(counters: cython.const[uint32_t][::1], min_count: uint32_t) -> int:
    found: int64_t = 0
    with cython.nogil:
        for at in range(counters.shape[0]):
            found += counters[at] >= min_count
    return found


def with_triples(
    table: Any,
    sides: cython.const[int64_t][::1],
    counters: cython.const[uint32_t][::1],
    min_count: uint32_t,
    most: int,
) -> Any:
    """The table with the triples that have `min_count`, of which there are at `most` so many."""
    firsts: cython.const[int64_t][::1] = table.firsts
    table = table._replace(
        starts=np.zeros(len(table.starts), np.int64),
        thirds=np.empty(most, np.uint16),
        counts=np.empty(most, np.uint32),
    )
    starts: int64_t[::1] = table.starts
    thirds: uint16_t[::1] = table.thirds
    counts: uint32_t[::1] = table.counts
    first: int64_t = table.first
    partners: cython.const[uint16_t][::1] = table.partners
    supports: cython.const[uint32_t][::1] = table.supports
    used, found = 0, 0
    sieved: cython.bint
    with cython.nogil:
        for item in range(firsts.shape[0] - 1):
            start, sieved = firsts[item] + 1, sides[item] < first + item
            for j in range(-1, firsts[item + 1] - start):
                if j > 0 and supports[start + j] < supports[start - 1]:
                    side: int64_t = j if sieved else partners[start + j]
                    line: int64_t = used + side * (side - 1) // 2
                    for k in range(j):
                        count: uint32_t = counters[line + (k if sieved else partners[start + k])]
                        if count >= min_count and supports[start + k] < supports[start - 1]:
                            thirds[found], counts[found] = k, count
                            found += 1
                starts[start + j + 1] = found
            used += sides[item] * (sides[item] - 1) // 2
    return table._replace(thirds=table.thirds[:found], counts=table.counts[:found])
