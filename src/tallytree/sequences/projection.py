# cython: infer_types=True
# mypy: disable-error-code="valid-type,index,attr-defined,has-type"
"""Count, deliver and copy what follows the matches of a prefix.

All is in one space of cells. A prefix has *entries*: the places where its matches end, in order,
with FIRST added to the first of each row. Where no step has several items and there is no gap,
the space is `flat`, and a row's first match is all that matters.

An extension's *key* is its item if that opens a new step, or `width` plus its item if that joins
the last one. A *child* is three cells: a key, its rows, and its entries.

Where equal rows have been merged, each cell has the weight of its row `weights` cells further on.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t
from cython.cimports.libc.string import memset
from cython.cimports.tallytree.blocks.bits import prefetch
from cython.cimports.tallytree.blocks.pointers import I64s, U8s, U32s
from cython.cimports.tallytree.sequences.layout import (
    ADD_UP,
    ANCHOR,
    COUNT,
    DELIVER,
    FIRST,
    HEAD,
    ITEM,
    SHIFT,
    START,
)

from tallytree.errors import require_compiled
from tallytree.resources.workers import check_stop

require_compiled(cython.compiled, __name__)

Visit = cython.struct(
    space=U32s,
    stamps=U32s,
    counts=U32s,
    sizes=U32s,
    slots=U32s,
    touched=U32s,
    row=uint32_t,
    weight=uint32_t,
    new=int64_t,
)


# Constant lengths: this is inlined once for each action.
@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sweep(own: Projector, at: int64_t, end: int64_t, counts: U32s, action: cython.int) -> int64_t:
    """Visit each cell that can extend a match. Returns the number of keys newly counted."""
    space, weights, gap = own.space, own.weights, own.gap
    visit = cython.declare(Visit)
    visit.space, visit.stamps, visit.counts, visit.sizes = space, own.stamps, counts, own.sizes
    visit.slots, visit.touched, visit.new = own.slots, own.touched, 0
    visit.row = own.reserve_stamps(end - at)
    scanned: int64_t = 0
    width: int64_t = own.width
    flat: cython.bint = own.flat
    while at < end:
        prefetch(space + (space[min(at + 8, end - 1)] & (FIRST - 1)))
        place: int64_t = space[at] & (FIRST - 1)
        visit.weight = space[place + weights] if action == COUNT and weights else 1
        at, visit.row, scanned = at + 1, visit.row + 1, scanned - place
        if flat:
            place += 1
            while not space[place] & HEAD:
                _visit(cython.address(visit), space[place] >> SHIFT, place, True, action)
                place += 1
            scanned += place
            continue
        steps: int64_t = gap + 1  # that have started since the match before
        while True:
            upcoming: int64_t = space[at] if at < end else FIRST
            # The rest of a match's step may join it, and may also follow an earlier match.
            place += 1
            while not space[place] & START:
                _visit(cython.address(visit), width + (space[place] >> SHIFT), place, False, action)
                if steps <= gap:
                    _visit(cython.address(visit), space[place] >> SHIFT, place, False, action)
                place += 1
            steps = 0
            while place <= upcoming and not space[place] & HEAD:
                steps += space[place] & START
                if steps > gap:
                    break
                _visit(cython.address(visit), space[place] >> SHIFT, place, False, action)
                place += 1
            if upcoming & FIRST:
                break
            place, at = upcoming, at + 1
        scanned += place
    own.scanned = scanned
    return visit.new


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _visit(
    own: cython.pointer[Visit], key: int64_t, place: int64_t, flat: cython.bint, action: cython.int
) -> cython.void:
    fresh: uint32_t = own.stamps[key] != own.row
    entry: uint32_t = 1 if not flat else fresh
    own.stamps[key] = own.row
    if action == DELIVER:
        slot: uint32_t = own.slots[key]
        own.space[slot] = place + FIRST * fresh
        own.slots[key] = slot + (entry & (slot != 0))
        return
    if action == COUNT:
        own.touched[own.new] = key
        own.new += own.sizes[key] == 0
        own.sizes[key] += entry
    own.counts[key] += fresh * own.weight


@cython.cclass
class Projector:
    """Between calls, `counts`, `sizes` and `slots` are all 0. Cell 0 takes what is not wanted.

    `drain(group, start, stop)` is called to take the cells of a buffer that `project` has filled.
    """

    def __init__(self, space: Any, width: int, several: bool, gap: int | None) -> None:
        cells: uint32_t[::1] = space
        self.width, self.keys = width, width * (1 + several)
        self.gap, self.flat = min(gap or FIRST, FIRST), not (several or gap)
        by_key: uint32_t[:, ::1] = np.zeros((5, self.keys + 1), np.uint32)
        ones: uint8_t[::1] = np.ones(width, np.uint8)
        ones[0] = bool(gap)  # a blank step counts only where steps are counted
        self.arrays = space, by_key, ones
        self.space, self.capacity = cython.address(cells[0]), len(space)
        self.stamps, self.counts = cython.address(by_key[0, 0]), cython.address(by_key[1, 0])
        self.sizes, self.slots = cython.address(by_key[2, 0]), cython.address(by_key[3, 0])
        self.touched, self.everything = cython.address(by_key[4, 0]), cython.address(ones[0])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def count(self, entries: int64_t, end: int64_t) -> int64_t:
        """The rows of each key go to `counts`, and its entries to `sizes`."""
        touched = _sweep(self, entries, end, self.counts, COUNT)
        self.spend()
        return touched

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def add_up(self, entries: int64_t, end: int64_t, totals: U32s) -> cython.int:
        _sweep(self, entries, end, totals, ADD_UP)
        return self.spend()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def spend(self) -> cython.int:
        self.work += self.scanned
        if self.work > 1 << 24:
            self.work = 0
            with cython.gil:
                check_stop()
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def list_touched(self, touched: int64_t, least: int64_t, place: int64_t) -> int64_t:
        """Write a child for each key in so many rows, and clear the counts. Returns their end."""
        for at in range(touched):
            key = self.touched[at]
            self.space[place], self.space[place + 1] = key, self.counts[key]
            self.space[place + 2] = self.sizes[key]
            place += 3 * ((self.counts[key] >= least) & (key != 0) & (key != self.width))
            self.counts[key] = self.sizes[key] = 0
        return place

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def reserve_stamps(self, rows: int64_t) -> int64_t:
        """So many numbers that no key has, which follow the one returned."""
        if (self.stamp + rows) >> 31:
            memset(self.stamps, 0, 4 * self.keys)
            self.stamp = 0
        self.stamp += rows
        return self.stamp - rows

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def open_slots(self, child: int64_t, last: int64_t, place: int64_t, parts: int64_t) -> int64_t:
        """Make room for children's entries from `place` on, and return the first child without.

        As many are taken as fit in one of so many parts of the free cells, and at least one.
        """
        limit, stop = place + (self.capacity - place) // parts, child
        while stop == child or stop < last and place + self.space[stop + 2] + 1 < limit:
            self.slots[self.space[stop]] = place
            place, stop = place + self.space[stop + 2] + 1, stop + 3
        return stop

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def deliver(self, entries: int64_t, end: int64_t) -> cython.void:
        _sweep(self, entries, end, cython.NULL, DELIVER)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def close_slots(self, child: int64_t, stop: int64_t, place: int64_t) -> cython.void:
        """After each one's room, note where its entries end: merging may have left fewer."""
        for at in range(child, stop, 3):
            place += self.space[at + 2] + 1
            self.space[place - 1], self.slots[self.space[at]] = self.slots[self.space[at]], 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def find_entries(self, start: int64_t, stop: int64_t, key: int64_t, out: int64_t) -> int64_t:
        """Of the rows with this head, or of all for -1, up to a head at `stop`. Gives their end."""
        space = self.space
        wanted: int64_t = 0
        for place in range(start, stop):
            head: int64_t = (space[place] & HEAD) // HEAD
            wanted = key < 0 or space[place] >> SHIFT == key if head else wanted
            space[out] = place + FIRST * head
            out += wanted & (space[place] & (HEAD | ANCHOR) != 0)
        return out

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def project(
        self, entries: int64_t, end: int64_t, key: int64_t, keep: U8s, cells: U32s, bounds: I64s
    ) -> cython.int:
        """Copy each row after its first entry, with `key` for a head, and only the items to `keep`.

        With -1 for a key, the head has the row's weight.
        `bounds` has the group, the start, the next place and the end of a buffer in `cells`.
        """
        space, out, stop, at = self.space, bounds[2], bounds[3], entries
        while at < end:
            prefetch(space + (space[min(at + 8, end - 1)] & (FIRST - 1)))
            place: uint32_t = (space[at] & (FIRST - 1)) + 1
            head: uint32_t = (
                key if key >= 0 else space[place - 1 + self.weights] if self.weights else 1
            )
            cells[out], out, at = head * ITEM | HEAD | START, out + 1, at + 1
            upcoming: uint32_t = space[at] if at < end else FIRST
            pending: uint32_t = 0  # whether the step has not been started yet
            while True:
                if out == stop:
                    out = self.empty(bounds)
                cell: uint32_t = space[place]
                if cell & HEAD:
                    break
                cell &= ~ANCHOR
                kept: uint32_t = keep[cell >> SHIFT]
                if place == upcoming:
                    cell, kept, at = (cell if kept else cell & START) | ANCHOR, 1, at + 1
                    upcoming = space[at] if at < end else FIRST
                pending |= cell & START
                cells[out], out, place = cell | pending, out + kept, place + 1
                pending &= kept ^ 1
            if out > bounds[1]:
                out -= (cells[out - 1] & HEAD) // HEAD
        bounds[2] = out
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def empty(self, bounds: I64s) -> int64_t:
        with cython.gil:
            self.drain(bounds[0], bounds[1], bounds[3])
        return bounds[1]
