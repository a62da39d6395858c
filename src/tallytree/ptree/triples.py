# cython: infer_types=True
# mypy: disable-error-code="valid-type, attr-defined, has-type, misc"
"""Count the triples of leading items as the rows stream past. No row is kept.

Invariant: an item's counters are a triangle, in which line j starts at j (j - 1) / 2. It is over
its frequent pairs, or over all items above it if its side is that long. Counters have 16 bits. A
line whose pair's support passes that carries its top bits, before they can wrap, into a line of its
own after the triangle. One cell before it holds the weight that was added since the last carry.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint16_t, uint32_t
from cython.cimports.tallytree.blocks.bits import prefetch
from cython.cimports.tallytree.blocks.pointers import I64s, U16s, U32s
from cython.cimports.tallytree.ptree.windows import (
    AHEAD,
    GROUPS,
    MOST_WEIGHT,
    SHORT_HEAD,
    Scanner,
    group_size,
)

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)


MOST_SUPPORT = (1 << 31) - 1
CARRIED_FROM = 1 << 16
# Of one item: its triangle, what follows that, and the numbers of the lines that carry.
Counters = cython.struct(low=U16s, high=U16s, carried=I64s, carried_count=int64_t)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def triangle(side: int64_t) -> int64_t:
    return side * (side - 1) >> 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def carry(counters: Counters) -> cython.void:
    high: U16s = counters.high
    for number in range(counters.carried_count):
        length: int64_t = counters.carried[number]
        line: U16s = counters.low + triangle(length)
        for at in range(length):
            high[at] += line[at] >> 15
            line[at] &= MOST_WEIGHT
        high += length


@cython.final
@cython.cclass
class CounterPlaces:
    """Finds an item's counters."""

    cells: uint16_t[::1]
    sides: cython.const[int64_t][::1]
    offsets: cython.const[int64_t][::1]
    carried: cython.const[int64_t][::1]
    firsts: cython.const[int64_t][::1]

    def __init__(self, triangles: Any, cells: Any) -> None:
        self.sides, self.offsets, self.carried, self.firsts = triangles
        self.cells = cells

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def of(self, item: int64_t) -> Counters:
        own = cython.declare(Counters)
        own.low = cython.address(self.cells[self.offsets[item]]) + 1
        own.high = own.low + triangle(self.sides[item])
        own.carried = cython.cast(I64s, cython.address(self.carried[self.firsts[item]]))
        own.carried_count = self.firsts[item + 1] - self.firsts[item]
        return own


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_row(counter: TripleCounter, row: U16s, length: int64_t) -> cython.void:
    """The first items are loaded at once, since a load waits for the stores before it."""
    first = cython.declare(int64_t[12])
    lines = cython.declare(U16s[12])
    weight: uint16_t = (row - SHORT_HEAD)[0]
    counter.added += weight
    if counter.added > MOST_WEIGHT:
        carry(counter.own)
        counter.added = weight
    low, starts = counter.own.low, counter.starts
    for k in range(min(length, 12)):
        first[k] = row[k]
        lines[k] = low + starts[first[k]]
    for j in range(1, min(length, 12)):
        for k in range(j):
            lines[j][first[k]] += weight
    for j in range(12, length):
        line: U16s = low + starts[row[j]]
        for k in range(12):
            line[first[k]] += weight
        for k in range(12, j):
            line[row[k]] += weight


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_rows(
    counter: TripleCounter, cells: U16s, rows: U32s, count: int64_t, length: int64_t
) -> cython.void:
    for at in range(count):
        prefetch(cells + rows[at + AHEAD])
        add_row(counter, cells + rows[at], length)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_group(counter: TripleCounter, group: int64_t, length: int64_t) -> cython.void:
    batch: U16s = counter.batch
    picks: U16s = counter.picks + 256 * group
    for at in range(group_size(counter.sizes, group)):
        row: U16s = batch + picks[at]
        add_row(counter, row, length or (row - 1)[0])


@cython.final
@cython.cclass
class TripleCounter(Scanner):
    starts: U32s  # of each line
    own: Counters
    added: int64_t
    sieved: cython.bint

    def __init__(self, windows: list[Any], width: int) -> None:
        Scanner.__init__(self, windows, width)
        starts: uint32_t[::1] = np.cumsum([0, *range(width)], dtype=np.uint32)
        self.buffers.append(starts)
        self.starts = cython.address(starts[0])

    def count(self, table: Any, triangles: Any, counters: Any) -> None:
        """Add the windows' rows to the triangles of the table's items."""
        first: int64_t = table.first
        firsts: cython.const[int64_t][::1] = table.firsts
        partners: cython.const[uint16_t][::1] = table.partners
        supports: cython.const[uint32_t][::1] = table.supports
        sides: cython.const[int64_t][::1] = triangles.sides
        places: CounterPlaces = CounterPlaces(triangles, counters)
        with cython.nogil:
            for item in range(firsts.shape[0] - 1):
                start, pairs = firsts[item] + 1, firsts[item + 1] - firsts[item] - 1
                rows: int64_t = self.rows_of(first + item)
                if pairs < 2 or not rows:
                    continue
                for k in range(pairs):
                    if supports[start + k] < supports[start - 1]:
                        self.codes[partners[start + k]] = k
                size, self.sieved = triangle(sides[item]), sides[item] < first + item
                self.own = places.of(item)
                self.added = (self.own.low - 1)[0]
                # Fetching them all in order is quicker than missing most of them one by one.
                for at in range(0, size if 512 * rows > size else 0, 32):
                    prefetch(self.own.low + at)
                self.scan(first + item)
                for k in range(pairs):
                    self.codes[partners[start + k]] = 0xFFFF
                (self.own.low - 1)[0] = self.added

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
            add_rows(self, cells, rows, count, 2)
        elif length == 3:
            add_rows(self, cells, rows, count, 3)
        elif length == 4:
            add_rows(self, cells, rows, count, 4)
        elif length == 5:
            add_rows(self, cells, rows, count, 5)
        elif length == 6:
            add_rows(self, cells, rows, count, 6)
        elif length == 7:
            add_rows(self, cells, rows, count, 7)
        elif length == 8:
            add_rows(self, cells, rows, count, 8)
        elif length == 9:
            add_rows(self, cells, rows, count, 9)
        elif length == 10:
            add_rows(self, cells, rows, count, 10)
        elif length == 11:
            add_rows(self, cells, rows, count, 11)
        else:
            add_rows(self, cells, rows, count, length)
        return 0


def carry_all(triangles: Any, counters: Any) -> None:
    """After this, the counters of other rows can be added to these, cell by cell."""
    places: CounterPlaces = CounterPlaces(triangles, counters)
    with cython.nogil:
        for item in range(places.sides.shape[0]):
            carry(places.of(item))


def count_frequent(triangles: Any, counters: Any, min_count: uint32_t) -> int:
    """Or a few more."""
    places: CounterPlaces = CounterPlaces(triangles, counters)
    found: int64_t = 0
    least: uint16_t = min(min_count, 0xFFFF)
    with cython.nogil:
        for item in range(places.sides.shape[0]):
            own = places.of(item)
            frequent: uint32_t = 0
            for at in range(own.high - own.low):
                frequent += own.low[at] >= least
            for number in range(own.carried_count):
                line: U16s = own.low + triangle(own.carried[number])
                for at in range(own.carried[number]):
                    count: uint32_t = line[at] + (cython.cast(uint32_t, own.high[at]) << 15)
                    frequent += (count >= min_count) - (line[at] >= least)
                own.high += own.carried[number]
            found += frequent
    return found


def with_triples(table: Any, triangles: Any, counters: Any, min_count: uint32_t, most: int) -> Any:
    """The table with the triples that have `min_count`, of which there are at `most` so many."""
    places: CounterPlaces = CounterPlaces(triangles, counters)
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
    found: int64_t = 0
    sieved: cython.bint
    with cython.nogil:
        for item in range(firsts.shape[0] - 1):
            start, sieved = firsts[item] + 1, places.sides[item] < first + item
            own = places.of(item)
            for j in range(-1, firsts[item + 1] - start):
                length: int64_t = j if sieved else partners[start + j]
                carries: cython.bint = j >= 0 and own.carried_count and own.carried[0] == length
                if j > 0 and supports[start + j] < supports[start - 1]:
                    line: U16s = own.low + triangle(length)
                    for k in range(j):
                        at: int64_t = k if sieved else partners[start + k]
                        count: uint32_t = line[at]
                        if carries:
                            count += cython.cast(uint32_t, own.high[at]) << 15
                        if count >= min_count and supports[start + k] < supports[start - 1]:
                            thirds[found], counts[found] = k, count
                            found += 1
                if carries:
                    own.high, own.carried = own.high + length, own.carried + 1
                    own.carried_count -= 1
                starts[start + j + 1] = found
    return table._replace(thirds=table.thirds[:found], counts=table.counts[:found])
