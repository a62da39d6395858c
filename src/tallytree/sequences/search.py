# cython: infer_types=True
# mypy: disable-error-code="valid-type,index,attr-defined,has-type,misc"
"""PrefixSpan in one space of cells: depth first in a loaded partition, or a level of a block.

A pattern's *merit* orders it as --top does, by count and then shortness, and never rises as the
pattern grows. Only those with the merit `floor` are visited.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint32_t
from cython.cimports.libc.string import memcpy
from cython.cimports.tallytree.blocks.pointers import U8s
from cython.cimports.tallytree.sequences.layout import ANCHOR, FIRST, HEAD, SHIFT, START
from cython.cimports.tallytree.sequences.projection import Projector

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

LONGEST = 1000  # items of a pattern
LENGTH_BITS = 10
PATTERNS_AT_ONCE = 4096
LEAST_COPIED_ROWS = 8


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

    def entries(self, stop: int64_t, key: int64_t, end: int64_t) -> tuple[int, int]:
        """Of the rows with this head, among those from cell 1 up to `stop`. They go to `end`."""
        self.space[stop] |= HEAD | START
        with cython.nogil:
            last = self.find_entries(1, stop, key, end)
        return end, last

    def add_counts(self, entries: int64_t, end: int64_t, totals: uint32_t[::1]) -> None:
        with cython.nogil:
            self.count(entries, end, self.gap, cython.address(totals[0]))

    def extend(
        self,
        entries: int64_t,
        end: int64_t,
        at_root: cython.bint,
        rows: cython.const[int32_t][::1],
        totals: uint32_t[:, ::1] = None,
        cut: Any = None,
    ) -> None:
        """For each key that has a row in `rows`, count its extensions into that row of `totals`.

        Or else project it into the buffer of its group, with its row of `keep` if there is one.
        """
        counting: cython.bint = cut is None
        groups: int32_t[::1] = None if counting else cut.groups
        keep: uint8_t[:, ::1] = None if counting else cut.keep
        bounds: int64_t[:, ::1] = None if counting else cut.bounds
        cells: uint32_t[::1] = None if counting else cut.cells
        gap: int64_t = FIRST if at_root else self.gap
        with cython.nogil:
            touched = self.count(entries, end, gap, self.counts)
            for at in range(touched):
                self.counts[self.touched[at]] *= rows[self.touched[at]] >= 0
            child, last = end, self.list_touched(touched, 1, end)
            while child < last:
                stop, start = self.deliver(entries, end, gap, child, last, last), last
                while child < stop:
                    key, finish = self.space[child], start + self.space[child + 2]
                    row = rows[key]
                    if counting:
                        self.count(start, finish, self.gap, cython.address(totals[row, 0]))
                    else:
                        kept: U8s = (
                            self.everything if keep is None else cython.address(keep[row, 0])
                        )
                        buffer = cython.address(bounds[groups[row], 0])
                        self.project(start, finish, key, kept, cython.address(cells[0]), buffer)
                    child, start = child + 3, finish + 1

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
        touched = self.count(entries, end, self.gap, self.counts)
        if top + 3 * (touched + 1) + self.scanned >= self.capacity:
            for at in range(touched):
                self.counts[self.touched[at]] = self.sizes[self.touched[at]] = 0
            return self._defer(entries, end, depth, count, before)
        child, last = top, self.list_touched(touched, self.floor >> 10, top)
        deeper: cython.bint = depth + 1 < self.max_len
        top = last
        if deeper and last > child and self._pays_to_copy(child, last, end - entries):
            entries = self._copy(entries, end, child, last) + 1
            top = end = self.find_entries(last, entries - 1, 0, entries)
        while child < last:
            stop = self.deliver(entries, end, self.gap, child, last, top) if deeper else last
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
                        self._grow(start, finish, free, depth + 1, rows, own)
                child, start = child + 3, finish + 1
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _pays_to_copy(self, child: int64_t, last: int64_t, entries: int64_t) -> cython.bint:
        """With a gap, an item that is rare after this prefix may be frequent after a longer one."""
        kept: int64_t = 0
        for at in range(child, last, 3):
            kept += self.space[at + 2]
        fits: cython.bint = last + 8 * (self.scanned + entries) < self.capacity
        return (
            self.gap == FIRST
            and fits
            and entries >= self.least_rows
            and 3 * kept < 2 * self.scanned
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _copy(self, entries: int64_t, end: int64_t, child: int64_t, last: int64_t) -> int64_t:
        """The rows with only the children's items, from `last` on. Returns where they end."""
        bounds = cython.declare(int64_t[4])
        bounds[1], bounds[2], bounds[3] = last, last, self.capacity
        for at in range(child, last, 3):
            self.keep[self.space[at] % self.width] = 1
        self.project(entries, end, 0, cython.address(self.keep[0]), self.space, bounds)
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
        self.project(entries, end, self.path[depth - 1], self.everything, cells, bounds)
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
