# cython: infer_types=True
# mypy: disable-error-code="valid-type, attr-defined, has-type"
"""Rows that stream past, listed by leading item, so that each item's counters are visited once.

Invariant: a window lists a row under each wanted item that has two items above it. Lists are by
position and batches by length, which makes every loop over a row's items predictable. Loads come
before stores where they can, because a load waits for the address of every store before it.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.tallytree.blocks.bits import prefetch
from cython.cimports.tallytree.blocks.pointers import U8s, U16s, U32s
from cython.cimports.tallytree.ptree.layout import ROW_HEAD
from cython.cimports.tallytree.ptree.windows import (
    AHEAD,
    BATCH_ROWS,
    GROUPS,
    MOST_WEIGHT,
    POSITIONS,
    SHORT_HEAD,
    Lists,
)

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

MOST_ITEMS = 4096
BATCH_CELLS = cython.declare(int64_t, 4096)


def fixed_bytes(width: int) -> int:
    """What a window and a scanner take beside the rows."""
    return 4 * POSITIONS * width + 2 * (BATCH_CELLS + 2 * width + GROUPS * 256) + 4096


@cython.final
@cython.cclass
class Window:
    """Rows fill `space` from the front, and their lists come after them."""

    lists: Lists
    space: uint16_t[::1]
    ends: uint32_t[::1]
    wanted: cython.const[uint8_t][::1]
    first: int64_t  # of the wanted items
    used: int64_t
    occurrences = cython.declare(int64_t, visibility="readonly")

    def __init__(self, wanted: Any, space: Any) -> None:
        self.wanted, self.space = wanted.view(np.uint8), space.view(np.uint16)
        self.first = wanted.argmax()
        self.ends = np.zeros(POSITIONS * len(wanted) + 1, np.uint32)
        self.lists.cells = cython.address(self.space[0])
        self.lists.ends = cython.address(self.ends[1])

    def clear(self) -> None:
        self.used = self.occurrences = 0
        memset(cython.address(self.ends[0]), 0, 4 * self.ends.shape[0])

    def add(self, cells: uint32_t[::1], at: int64_t) -> int:
        """Take the decoded rows from cell `at` on. Returns where it was full."""
        wanted: U8s = cython.cast(U8s, cython.address(self.wanted[0]))
        ends, used, occurrences = self.lists.ends, self.used, self.occurrences
        room: int64_t = self.space.shape[0] - SHORT_HEAD - 2 * AHEAD - 4
        first: uint32_t = self.first
        with cython.nogil:
            while at < cells.shape[0]:
                length: int64_t = cells[at]
                items: U32s = cython.address(cells[at]) + ROW_HEAD
                if length < 3 or items[length - 1] < first:
                    at += ROW_HEAD + length
                    continue
                if used + 2 * occurrences + 3 * length + 8 > room:
                    break
                row: U16s = self.lists.cells + used + SHORT_HEAD
                weight: int64_t = cells[at + 1]
                (row - SHORT_HEAD)[0], (row - 1)[0] = min(weight, MOST_WEIGHT), length
                for start in range(0, length, 8):  # decoded rows end in slack
                    for k in range(8):
                        row[start + k] = items[start + k]
                found: int64_t = 0
                position: int64_t = length - 1
                while position >= 2 and items[position] >= first:
                    item: int64_t = items[position]
                    ends[item * POSITIONS + min(position, POSITIONS - 1)] += wanted[item]
                    found += wanted[item]
                    position -= 1
                used += (SHORT_HEAD + length) & -cython.cast(int64_t, found > 0)
                occurrences += found
                if weight > MOST_WEIGHT:
                    cells[at + 1] -= MOST_WEIGHT
                else:
                    at += ROW_HEAD + length
        self.used, self.occurrences = used, occurrences
        return at

    def index(self) -> None:
        wanted: U8s = cython.cast(U8s, cython.address(self.wanted[0]))
        cells, ends = self.lists.cells, self.lists.ends
        rows = self.lists.rows = cython.cast(U32s, cells + (self.used + 1) // 2 * 2)
        first: uint16_t = self.first
        spare: uint32_t = self.occurrences  # where the items that are not wanted write
        with cython.nogil:
            total: uint32_t = 0
            for key in range(self.ends.shape[0] - 1):
                ends[key], total = total, total + ends[key]
            at: int64_t = SHORT_HEAD
            while at < self.used:
                length: int64_t = cells[at - 1]
                row: U16s = cells + at
                position: int64_t = length - 1
                while position >= 2 and row[position] >= first:
                    if position < 4 or position >= POSITIONS:
                        x: U32s = ends + row[position] * POSITIONS + min(position, POSITIONS - 1)
                        end_x, own_x = x[0], wanted[row[position]]
                        x[0], rows[spare + (end_x - spare) * own_x] = end_x + own_x, at
                        position -= 1
                        continue
                    a, b, c = row[position], row[position - 1], row[position - 2]
                    x = ends + a * POSITIONS + position
                    y: U32s = ends + b * POSITIONS + position - 1
                    z: U32s = ends + c * POSITIONS + position - 2
                    end_x, end_y, end_z = x[0], y[0], z[0]
                    own_x, own_y, own_z = wanted[a], wanted[b], wanted[c]
                    x[0], y[0], z[0] = end_x + own_x, end_y + own_y, end_z + own_z
                    rows[spare + (end_x - spare) * own_x] = at
                    rows[spare + (end_y - spare) * own_y] = at
                    rows[spare + (end_z - spare) * own_z] = at
                    position -= 3
                at += length + SHORT_HEAD
            memset(rows + spare, 0, 4 * AHEAD)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def gather(
    scanner: Scanner, cells: U16s, rows: U32s, count: int64_t, length: int64_t
) -> cython.void:
    """Append to the batch, of each of so many rows, those first items that have codes."""
    codes, batch, picks, sizes = scanner.codes, scanner.batch, scanner.picks, scanner.sizes
    own = cython.declare(int64_t[8])
    start: int64_t = scanner.used + SHORT_HEAD
    for at in range(count):
        prefetch(cells + rows[at + AHEAD])
        row: U16s = cells + rows[at]
        out: U16s = batch + start
        (out - SHORT_HEAD)[0] = (row - SHORT_HEAD)[0]
        kept: int64_t = 0
        for first in range(0, length, 8):
            for k in range(min(length - first, 8)):
                own[k] = codes[row[first + k]]
            for k in range(min(length - first, 8)):
                out[kept] = own[k]
                kept += own[k] < 0x8000
        (out - 1)[0] = kept
        group: int64_t = min(max(kept, 1), GROUPS) - 1
        picks[256 * group + (sizes >> 8 * group & 255)] = start
        sizes += cython.cast(uint64_t, 1) << 8 * group
        start += length + SHORT_HEAD
    scanner.sizes, scanner.held = sizes, scanner.held + count
    scanner.used += count * (length + SHORT_HEAD)


@cython.cclass
class Scanner:
    """Hands one item's rows to `consume` in batches: of each, the items above it that have codes.

    The rows of length g + 1 start at batch[picks[256 * g + k]], for k below the group's size, which
    is byte g of `sizes`. Between items, no item has a code: all are 0xFFFF.
    """

    def __init__(self, windows: list[Any], width: int) -> None:
        self.buffers = [
            windows,
            np.full(width, 0xFFFF, np.uint16),
            np.empty(BATCH_CELLS + width + 2 * SHORT_HEAD, np.uint16),
            np.empty(GROUPS * 256, np.uint16),
            np.empty(len(windows) * cython.sizeof(Lists) // 8, np.uint64),
        ]
        codes: uint16_t[::1] = self.buffers[1]
        batch: uint16_t[::1] = self.buffers[2]
        picks: uint16_t[::1] = self.buffers[3]
        lists: uint64_t[::1] = self.buffers[4]
        self.codes, self.batch = cython.address(codes[0]), cython.address(batch[0])
        self.picks = cython.address(picks[0])
        self.windows = cython.cast(cython.pointer[Lists], cython.address(lists[0]))

    def look(self) -> None:
        """The windows have been filled anew."""
        window: Window
        self.window_count = 0
        for window in self.buffers[0]:
            self.windows[self.window_count] = window.lists
            self.window_count += window.occurrences > 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def rows_of(self, item: int64_t) -> int64_t:
        rows: int64_t = 0
        for number in range(self.window_count):
            ends: U32s = self.windows[number].ends + item * POSITIONS
            rows += ends[POSITIONS - 1] - ends[0]
        return rows

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def scan(self, item: int64_t) -> cython.int:
        for position in range(2, POSITIONS):
            for number in range(self.window_count):
                cells, key = self.windows[number].cells, item * POSITIONS + position
                rows: U32s = self.windows[number].rows + self.windows[number].ends[key - 1]
                count: int64_t = self.windows[number].ends[key] - self.windows[number].ends[key - 1]
                if count and position < POSITIONS - 1:
                    self.take(cells, rows, count, position)
                for at in range(count if position == POSITIONS - 1 else 0):
                    length: int64_t = position
                    while cells[rows[at] + length] != item:
                        length += 1
                    self.take(cells, rows + at, 1, length)
        if self.held:
            self.consume()
        self.sizes = self.used = self.held = 0
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def take(self, cells: U16s, rows: U32s, count: int64_t, length: int64_t) -> cython.int:
        """So many rows with `length` items above the one that is scanned."""
        while count:
            if self.held == BATCH_ROWS or self.used + length > BATCH_CELLS:
                self.consume()
                self.sizes = self.used = self.held = 0
            room: int64_t = max((BATCH_CELLS - self.used) // (length + SHORT_HEAD), 1)
            some: int64_t = min(count, BATCH_ROWS - self.held, room)
            # Constant lengths, so that the compiler unrolls the usual ones.
            if length == 2:
                gather(self, cells, rows, some, 2)
            elif length == 3:
                gather(self, cells, rows, some, 3)
            elif length == 4:
                gather(self, cells, rows, some, 4)
            elif length == 5:
                gather(self, cells, rows, some, 5)
            elif length == 6:
                gather(self, cells, rows, some, 6)
            elif length == 7:
                gather(self, cells, rows, some, 7)
            elif length == 8:
                gather(self, cells, rows, some, 8)
            else:
                gather(self, cells, rows, some, length)
            rows, count = rows + some, count - some
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def consume(self) -> cython.int:
        return 0
