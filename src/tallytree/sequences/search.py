# cython: infer_types=True
# mypy: disable-error-code="valid-type,index,attr-defined,has-type,misc"
"""PrefixSpan in one space of cells: depth first in a loaded partition, or a level of a block.

A pattern's *merit* orders it as --top does, by count and then shortness, and never rises as the
pattern grows. Only those with the merit `floor` are visited.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.tallytree.blocks.pointers import U8s, U32s
from cython.cimports.tallytree.sequences.layout import ANCHOR, FIRST, HEAD, SHIFT, START
from cython.cimports.tallytree.sequences.projection import Projector

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

LONGEST = 1000  # items of a pattern
LENGTH_BITS = 10
PATTERNS_AT_ONCE = 4096
LEAST_COPIED_ROWS = 4
MIXER = cython.declare(uint64_t, 0x9E3779B97F4A7C15)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _same(known: U32s, row: U32s, length: int64_t) -> cython.bint:
    """Apart from their heads. A head follows the known one."""
    for at in range(1, length):
        if known[at] != row[at]:
            return False
    return known[length] & HEAD


@cython.final
@cython.cclass
class Search(Projector):
    """It calls `write(lengths, keys, counts, befores)` with patterns; and `defer(path, count,
    before)` for one whose extensions do not fit, after which that one's rows drain as group -1.

    `before` is the count of a pattern without its last step, or 0.
    """

    write = cython.declare(object, visibility="public")
    defer = cython.declare(object, visibility="public")
    floor = cython.declare(int64_t, visibility="public")
    spare = cython.declare(object, visibility="readonly")  # the buffer of group -1
    spare_cells: uint32_t[::1]
    min_len: int64_t
    max_len: int64_t
    least_rows: int64_t
    path: uint32_t[::1]
    keep: uint8_t[::1]
    out_keys: uint32_t[::1]
    out_figures: int64_t[:, ::1]
    written: int64_t
    written_keys: int64_t

    def __init__(self, space: Any, width: int, several: bool, query: Any) -> None:
        super().__init__(space, width, several, query.max_gap)
        self.floor, self.least_rows = query.min_count << LENGTH_BITS, LEAST_COPIED_ROWS
        self.min_len, self.max_len = query.min_len, query.longest
        self.path, self.keep = np.zeros(LONGEST + 1, np.uint32), np.zeros(width, np.uint8)
        self.out_keys = np.empty(8 * PATTERNS_AT_ONCE + LONGEST + 1, np.uint32)
        self.out_figures = np.empty((3, PATTERNS_AT_ONCE), np.int64)
        self.spare_cells = self.spare = np.empty(4096, np.uint32)

    def flush(self) -> None:
        lengths, counts, befores = np.asarray(self.out_figures)[:, : self.written]
        keys = np.asarray(self.out_keys)[: self.written_keys]
        self.written = self.written_keys = 0
        self.write(lengths, keys, counts, befores)

    def last_head(self, stop: int64_t) -> int:
        while stop > 1 and not self.space[stop] & HEAD:
            stop -= 1
        return stop

    def add_counts(self, stop: int64_t, head: int64_t, top: int64_t, totals: uint32_t[::1]) -> None:
        """For the rows with this head, among those from cell 1 up to `stop`."""
        self.space[stop] |= HEAD | START
        with cython.nogil:
            self.add_up(top, self.find_entries(1, stop, head, top), cython.address(totals[0]))

    def extend(
        self,
        stop: int64_t,
        head: int64_t,
        entries: int64_t,
        rows: cython.const[int32_t][::1],
        totals: uint32_t[:, ::1] = None,
        cut: Any = None,
    ) -> None:
        """For each key that has a row in `rows`, count its extensions into that row of `totals`.

        Or else project it into the buffer of its group, with its row of `keep` if there is one.
        The rows are as for `add_counts`, and those with the head 0 are whole sequences.
        """
        counting: cython.bint = cut is None
        groups: int32_t[::1] = None if counting else cut.groups
        keep: uint8_t[:, ::1] = None if counting else cut.keep
        bounds: int64_t[:, ::1] = None if counting else cut.bounds
        cells: uint32_t[::1] = None if counting else cut.cells
        self.space[stop] |= HEAD | START
        with cython.nogil:
            if head:
                end = self.find_entries(1, stop, head, entries)
                touched = self.count(entries, end)
            else:
                end = self._find_first_items(stop, entries, cython.address(rows[0]))
                touched = self._count_first_items(entries, end)
            for at in range(touched):
                self.counts[self.touched[at]] *= rows[self.touched[at]] >= 0
            child, last = end, self.list_touched(touched, 1, end)
            while child < last:
                stop, start = self.open_slots(child, last, last, 1), last
                if head:
                    self.deliver(entries, end)
                else:
                    self._deliver_first_items(entries, end)
                self.close_slots(child, stop, last)
                while child < stop:
                    key, finish = self.space[child], start + self.space[child + 2]
                    row = rows[key]
                    if counting:
                        self.add_up(start, finish, cython.address(totals[row, 0]))
                    else:
                        kept: U8s = (
                            self.everything if keep is None else cython.address(keep[row, 0])
                        )
                        buffer = cython.address(bounds[groups[row], 0])
                        self.project(start, finish, key, kept, cython.address(cells[0]), buffer)
                    child, start = child + 3, finish + 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _find_first_items(
        self, stop: int64_t, out: int64_t, rows: cython.pointer[cython.const[int32_t]]
    ) -> int64_t:
        """The places of the wanted items and of the heads: a short list, that is quick to make."""
        space = self.space
        for place in range(1, stop):
            cell = space[place]
            space[out] = place
            out += (rows[cell >> SHIFT] >= 0) | (cell & HEAD != 0)
        return out

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _count_first_items(self, start: int64_t, end: int64_t) -> int64_t:
        """Make entries of that list, with 0 for a place that is none. Returns the keys touched."""
        space, stamps = self.space, self.stamps
        new: int64_t = 0
        row: uint32_t = self.reserve_stamps(end - start)
        for at in range(start, end):
            cell = space[space[at]]
            key: uint32_t = cell >> SHIFT
            row += cell & HEAD != 0
            fresh: uint32_t = stamps[key] != row
            entry: uint32_t = fresh | (not self.flat)
            stamps[key], space[at] = row, (space[at] + FIRST * fresh) * entry
            self.touched[new] = key
            new += self.sizes[key] == 0
            self.sizes[key] += entry
            self.counts[key] = 1
        return new

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _deliver_first_items(self, start: int64_t, end: int64_t) -> cython.void:
        space, slots = self.space, self.slots
        for at in range(start, end):
            entry = space[at]
            key: uint32_t = (space[entry & (FIRST - 1)] >> SHIFT) * (entry != 0)
            slot = slots[key]
            space[slot], slots[key] = entry, slot + (slot != 0)

    def grow(self, stop: int64_t, prefix: Any, figures: cython.const[int64_t][:, ::1]) -> None:
        """Mine a partition, which is in the cells from 1 up to `stop`.

        Its heads extend the `prefix`, and `figures` has the key, count and `before` of each.
        """
        depth: int64_t = len(prefix)
        np.asarray(self.path)[:depth] = prefix
        self.space[stop] = HEAD | START
        start: int64_t = stop + 1
        with cython.nogil:
            self._sort_entries(stop, False)
            top: int64_t = start
            for at in range(figures.shape[0]):
                self.slots[figures[at, 0]] = top
                top += self.sizes[figures[at, 0]]
                self.sizes[figures[at, 0]] = 0
            self._sort_entries(stop, True)
            for at in range(figures.shape[0]):  # each slot has moved to the end of its entries
                self.space[top + at], self.slots[figures[at, 0]] = self.slots[figures[at, 0]], 0
            for at in range(figures.shape[0]):
                self.path[depth], end = figures[at, 0], self.space[top + at]
                if self._merit(figures[at, 1], depth + 2) >= self.floor:
                    self._grow(
                        start,
                        end,
                        top + figures.shape[0],
                        depth + 1,
                        figures[at, 1],
                        figures[at, 2],
                    )
                start = end

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _sort_entries(self, stop: int64_t, placing: cython.bint) -> cython.void:
        key: uint32_t = 0
        for place in range(1, stop):
            cell = self.space[place]
            if cell & (HEAD | ANCHOR):
                key = cell >> SHIFT if cell & HEAD else key
                if placing:
                    self.space[self.slots[key]] = place + FIRST * (cell & HEAD != 0)
                self.slots[key] += placing
                self.sizes[key] += not placing

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _merit(self, count: int64_t, length: int64_t) -> int64_t:
        return (count << 10) + 1023 - min(max(length, self.min_len), 1023)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _grow(
        self,
        entries: int64_t,
        end: int64_t,
        top: int64_t,
        depth: int64_t,
        count: int64_t,
        before: int64_t,
    ) -> cython.int:
        """Report all that extends the path. The cells from `top` on are free."""
        touched = self.count(entries, end)
        if top + 3 * (touched + 1) + self.scanned >= self.capacity:
            for at in range(touched):
                self.counts[self.touched[at]] = self.sizes[self.touched[at]] = 0
            return self._defer(entries, end, depth, count, before)
        child, last = top, self.list_touched(touched, self.floor >> 10, top)
        deeper: cython.bint = depth + 1 < self.max_len
        top, weights = last, self.weights
        if deeper and last > child and self._pays_to_copy(child, last, end - entries):
            start, unmerged = last + 3, end - entries
            stop = self._merge(start, self._copy(entries, end, child, last), unmerged)
            entries, self.weights = 2 * stop + 1 - start, stop + 1 - start
            top = end = self.find_entries(start, stop, -1, entries)
            if 2 * (end - entries) < unmerged:  # then the children need much less room
                self.list_touched(self.count(entries, end), self.floor >> 10, child)
        while child < last:
            stop = last
            if deeper:
                stop = self.open_slots(child, last, top, 8)
                self.deliver(entries, end)
                self.close_slots(child, stop, top)
            start = free = top
            for at in range(child, stop, 3):
                free += self.space[at + 2] + 1
            while child < stop:
                key, rows, finish = (
                    self.space[child],
                    self.space[child + 1],
                    start + self.space[child + 2],
                )
                self.path[depth], own = key, count if key < self.width else before
                if self._merit(rows, depth + 1) >= self.floor:
                    self._report(depth + 1, rows, own)
                    if deeper:
                        self._grow(start, self.space[finish], free, depth + 1, rows, own)
                child, start = child + 3, finish + 1
        self.weights = weights
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _pays_to_copy(self, child: int64_t, last: int64_t, entries: int64_t) -> cython.bint:
        """With a gap, an item that is rare after this prefix may be frequent after a longer one."""
        kept: int64_t = 0
        for at in range(child, last, 3):
            kept += self.space[at + 2]
        fits: cython.bint = last + 4 * (self.scanned + entries + 3) < self.capacity
        pays: cython.bint = kept > entries or 3 * kept < 2 * self.scanned
        return self.gap == FIRST and fits and pays and entries >= self.least_rows

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _merge(self, start: int64_t, stop: int64_t, rows: int64_t) -> int64_t:
        """Make one of equal rows, and put the weights after them. Returns where the rows end."""
        space, table = self.space, self.space + stop + 1
        size: uint64_t = 2 * rows
        memset(table, 0, 4 * size)
        out, place = start, start
        while place < stop:
            head: uint32_t = space[place]
            mixed: uint64_t = 0
            length: int64_t = 1
            while not space[place + length] & HEAD:
                space[out + length] = space[place + length]
                mixed, length = (mixed + space[place + length]) * MIXER, length + 1
            place, space[out] = place + length, head
            slot: uint64_t = (mixed >> 32) * size >> 32
            while table[slot] and not _same(space + table[slot], space + out, length):
                slot = slot + 1 if slot + 1 < size else 0
            if table[slot]:
                space[table[slot]] += head & ~(HEAD | START)
            else:
                table[slot], out = out, out + length
        space[out] = HEAD | START
        weight: uint32_t = 0
        for place in range(start, out):
            weight = space[place] >> SHIFT if space[place] & HEAD else weight
            space[out + 1 + place - start] = weight
        return out

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _copy(self, entries: int64_t, end: int64_t, child: int64_t, last: int64_t) -> int64_t:
        """The rows with only the children's items, after a spare child. Returns their end."""
        bounds = cython.declare(int64_t[4])
        bounds[1], bounds[2], bounds[3] = last + 3, last + 3, self.capacity
        for at in range(child, last, 3):
            self.keep[self.space[at] % self.width] = 1
        self.project(entries, end, -1, cython.address(self.keep[0]), self.space, bounds)
        for at in range(child, last, 3):
            self.keep[self.space[at] % self.width] = 0
        self.space[bounds[2]] = HEAD | START
        return bounds[2]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _defer(
        self, entries: int64_t, end: int64_t, depth: int64_t, count: int64_t, before: int64_t
    ) -> cython.int:
        bounds = cython.declare(int64_t[4])
        bounds[0], bounds[1], bounds[2], bounds[3] = -1, 0, 0, self.spare_cells.shape[0]
        with cython.gil:
            self.defer(np.array(self.path[:depth]), count, before)
        cells = cython.address(self.spare_cells[0])
        for at in range(entries + 1, end + 1):
            if at == end or self.space[at] & FIRST:
                weight: uint32_t = (
                    self.space[self.space[entries] - FIRST + self.weights] if self.weights else 1
                )
                while weight:
                    self.project(entries, at, self.path[depth - 1], self.everything, cells, bounds)
                    weight -= 1
                entries = at
        bounds[3] = bounds[2]
        self.empty(bounds)
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _report(self, length: int64_t, count: int64_t, before: int64_t) -> cython.int:
        at, figures = self.written, self.out_figures.shape[1]
        memcpy(
            cython.address(self.out_keys[self.written_keys]),
            cython.address(self.path[0]),
            4 * length,
        )
        self.out_figures[0, at], self.out_figures[1, at] = length, count
        self.out_figures[2, at] = before
        self.written, self.written_keys = at + 1, self.written_keys + length
        if self.written == figures or self.written_keys >= 8 * figures:
            with cython.gil:
                self.flush()
        return 0
