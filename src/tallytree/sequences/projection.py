# cython: infer_types=True
# mypy: disable-error-code="valid-type,index,attr-defined,has-type"
"""Count, deliver and copy what follows the matches of a prefix.

All is in one space of cells. A prefix has *entries*: the places where its matches end, in order,
with FIRST added to the first of each row. Where no step has several items and there is no gap,
the space is `flat`, and a row's first match is all that matters.

An extension's *key* is its item if that opens a new step, or `width` plus its item if that joins
the last one. A *child* is three cells: a key, its rows, and its entries.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t
from cython.cimports.libc.string import memset
from cython.cimports.tallytree.blocks.bits import prefetch
from cython.cimports.tallytree.blocks.pointers import I64s, U8s, U32s
from cython.cimports.tallytree.sequences.layout import (
    ANCHOR,
    FIRST,
    HEAD,
    ITEM,
    SHIFT,
    START,
)

from tallytree.errors import require_compiled
from tallytree.resources.workers import check_stop

require_compiled(cython.compiled, __name__)


# Constant lengths: this is inlined once for counting, and once for delivering.
@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sweep(
    own: Projector, at: int64_t, end: int64_t, gap: int64_t, counts: U32s, delivering: cython.bint
) -> int64_t:
    """Visit each cell that can extend a match. Returns the number of keys newly counted."""
    space, stamps, slots, touched = own.space, own.stamps, own.slots, own.touched
    most: int64_t = 0x80000000
    if own.stamp + end - at >= most:
        memset(stamps, 0, 4 * own.keys)
        own.stamp = 0
    row: uint32_t = own.stamp
    scanned: int64_t = 0
    new: int64_t = 0
    place: uint32_t
    key: uint32_t
    while at < end:
        prefetch(space + (space[min(at + 8, end - 1)] & (FIRST - 1)))
        place, at, row = space[at] & (FIRST - 1), at + 1, row + 1
        scanned -= place
        if own.flat:
            place += 1
            while not space[place] & HEAD:
                key = space[place] >> SHIFT
                if delivering:
                    space[slots[key]] = place | FIRST
                    slots[key] += (stamps[key] != row) & (slots[key] != 0)
                else:
                    touched[new] = key
                    new += counts[key] == 0
                    counts[key] += stamps[key] != row
                stamps[key], place = row, place + 1
            scanned += place
            continue
        steps: int64_t = 0  # that have started since the last match ended
        earlier: int64_t = gap + 1  # since the one before that
        while True:
            upcoming: uint32_t = space[at] if at < end else FIRST
            # The rest of a match's step may join it, and may also follow an earlier match.
            place += 1
            while not space[place] & START:
                key = space[place] >> SHIFT
                new = _visit(own, counts, key + own.width, place, row, new, delivering)
                if earlier <= gap:
                    new = _visit(own, counts, key, place, row, new, delivering)
                place += 1
            steps = 0
            while place <= upcoming and not space[place] & HEAD:
                steps += space[place] & START
                if steps > gap:
                    break
                new = _visit(own, counts, space[place] >> SHIFT, place, row, new, delivering)
                place += 1
            if upcoming & FIRST:
                break
            place, at, earlier = upcoming, at + 1, steps
        scanned += place
    own.stamp, own.scanned = row, scanned
    return new


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _visit(
    own: Projector,
    counts: U32s,
    key: uint32_t,
    place: uint32_t,
    row: uint32_t,
    new: int64_t,
    delivering: cython.bint,
) -> int64_t:
    fresh: uint32_t = own.stamps[key] != row
    own.stamps[key] = row
    if delivering:
        own.space[own.slots[key]] = place + FIRST * fresh
        own.slots[key] += own.slots[key] != 0
        return 0
    own.touched[new] = key
    new += counts[key] == 0
    counts[key] += fresh
    own.sizes[key] += (counts == own.counts) & (fresh ^ 1)
    return new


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
    def count(self, entries: int64_t, end: int64_t, gap: int64_t, counts: U32s) -> int64_t:
        """Add the rows of each key to `counts`. With its own, further entries go to `sizes`."""
        touched = _sweep(self, entries, end, gap, counts, False)
        self.work += self.scanned
        if self.work > 1 << 24:
            self.work = 0
            with cython.gil:
                check_stop()
        return touched

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def list_touched(self, touched: int64_t, least: int64_t, place: int64_t) -> int64_t:
        """Write a child for each key in so many rows, and clear the counts. Returns their end."""
        for at in range(touched):
            key = self.touched[at]
            self.space[place], self.space[place + 1] = key, self.counts[key]
            self.space[place + 2] = self.counts[key] + self.sizes[key]
            place += 3 * ((self.counts[key] >= least) & (key != 0) & (key != self.width))
            self.counts[key] = self.sizes[key] = 0
        return place

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def deliver(
        self,
        entries: int64_t,
        end: int64_t,
        gap: int64_t,
        child: int64_t,
        last: int64_t,
        place: int64_t,
    ) -> int64_t:
        """Write the entries of the children from `place` on, with a spare cell after each one's.

        As many are taken as fit in half of the room, and at least one. Returns the next child.
        """
        limit = (place + self.capacity) // 2
        stop = child
        while stop == child or stop < last and place + self.space[stop + 2] < limit:
            self.slots[self.space[stop]] = place
            place, stop = place + self.space[stop + 2] + 1, stop + 3
        _sweep(self, entries, end, gap, cython.NULL, True)
        for at in range(child, stop, 3):
            self.slots[self.space[at]] = 0
        return stop

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def find_entries(self, start: int64_t, stop: int64_t, key: int64_t, out: int64_t) -> int64_t:
        """Of the rows with this head, which end at a head at `stop`. Returns their end."""
        space = self.space
        wanted: int64_t = 0
        for place in range(start, stop):
            head: int64_t = (space[place] & HEAD) // HEAD
            wanted = space[place] >> SHIFT == key if head else wanted
            space[out] = place + FIRST * head
            out += wanted & (space[place] & (HEAD | ANCHOR) != 0)
        return out

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def project(
        self, entries: int64_t, end: int64_t, key: uint32_t, keep: U8s, cells: U32s, bounds: I64s
    ) -> cython.int:
        """Copy each row after its first entry, with `key` for a head, and only the items to `keep`.

        `bounds` has the group, the start, the next place and the end of a buffer in `cells`.
        """
        space, out, stop, at = self.space, bounds[2], bounds[3], entries
        while at < end:
            prefetch(space + (space[min(at + 8, end - 1)] & (FIRST - 1)))
            place: uint32_t = (space[at] & (FIRST - 1)) + 1
            cells[out], out, at = key * ITEM | HEAD | START, out + 1, at + 1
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
