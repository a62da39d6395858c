# mypy: disable-error-code="valid-type"
"""Fill rows from patterns and spell them out. Integers only, so every machine agrees."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcpy
from cython.cimports.tallytree.blocks.bits import popcount

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

GOLDEN = cython.declare(uint64_t, 0x9E3779B97F4A7C15)
FIRST_MIX = cython.declare(uint64_t, 0xBF58476D1CE4E5B9)
TAKEN = cython.declare(int32_t, 1 << 20)  # off the room of a step, while it is chosen
SECOND_MIX = cython.declare(uint64_t, 0x94D049BB133111EB)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def mix(bits: uint64_t) -> uint64_t:
    """The output function of SplitMix64."""
    bits = (bits ^ (bits >> 30)) * FIRST_MIX
    bits = (bits ^ (bits >> 27)) * SECOND_MIX
    return bits ^ (bits >> 31)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def pick(alias_table: cython.pointer[uint32_t], slots: uint64_t, bits: uint64_t) -> int32_t:
    slot: uint32_t = ((bits >> 32) * slots) >> 32
    other: uint32_t = alias_table[2 * slot + 1]
    # Arithmetic, because a branch here could not be predicted.
    return other + (slot - other) * (cython.cast(uint32_t, bits) < alias_table[2 * slot])


@cython.final
@cython.cclass
class RowMaker:
    """One block's rows. `in_row` is set for exactly the first `length` items of `row`."""

    state: uint64_t
    lengths: uint32_t[:, ::1]
    weights: uint32_t[:, ::1]
    starts: int32_t[::1]
    members: int32_t[::1]
    corruption: uint32_t[::1]
    spellings: uint8_t[:, ::1]
    widths: uint8_t[::1]
    on_hand: int32_t[::1]
    held: int32_t
    row: int32_t[::1]
    ordered: int32_t[::1]
    in_row: uint8_t[::1]
    length: int32_t
    steps: uint32_t[:, ::1]
    room: int32_t[::1]  # by step of a sequence
    places: int32_t[::1]  # by step of the pattern on hand
    cells: int64_t[::1]  # of a sequence: its step, and below that the item

    def __init__(self, tables: Any, seed: uint64_t, block: uint64_t) -> None:
        self.state = mix(mix(seed + GOLDEN) + block)
        self.lengths, self.weights = tables.lengths, tables.weights
        self.starts, self.members = tables.starts, tables.members
        self.corruption = tables.corruption
        self.spellings, self.widths = tables.spellings, tables.widths
        self.on_hand, self.row, self.ordered = np.zeros((3, tables.longest_row + 1), np.int32)
        self.in_row = np.zeros(len(tables.widths), np.uint8)
        self.steps, self.cells = tables.steps, np.zeros(tables.longest_row + 1, np.int64)
        self.room, self.places = self.row, self.ordered

    def write(self, rows: int64_t, text: uint8_t[::1]) -> int:
        """Write that many lines into `text`, which has room for the longest, and give the size."""
        end: int64_t = 0
        with cython.nogil:
            while rows:
                if self.steps is None:
                    self.fill_row()
                    end = self.spell_row(cython.address(text[0]), end)
                else:
                    self.fill_sequence()
                    end = self.spell_sequence(cython.address(text[0]), end)
                rows -= 1
        return end

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def draw(self) -> uint64_t:
        self.state += GOLDEN
        return mix(self.state)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def take_pattern(self) -> cython.void:
        """Put a pattern on hand, less a random item for each draw below its corruption level."""
        table = cython.address(self.weights[0, 0])
        pattern: int32_t = pick(table, self.weights.shape[0], self.draw())
        start: int32_t = self.starts[pattern]
        held: uint64_t = self.starts[pattern + 1] - start
        memcpy(cython.address(self.on_hand[0]), cython.address(self.members[start]), 4 * held)
        while held:
            bits: uint64_t = self.draw()
            if cython.cast(uint32_t, bits) >= self.corruption[pattern]:
                break
            self.on_hand[((bits >> 32) * held) >> 32] = self.on_hand[held - 1]
            held -= 1
        self.held = held

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def fill_row(self) -> cython.void:
        size: int32_t = pick(cython.address(self.lengths[0, 0]), self.lengths.shape[0], self.draw())
        length: int32_t = 0
        # With few items or patterns, the size that was drawn may be out of reach.
        tries: int32_t = 8 * size + 32
        i: int32_t
        while length == 0 or (length < size and tries > 0):
            tries -= 1
            if not self.held:
                self.take_pattern()
            if length and length + self.held > size and self.draw() & 1:
                break  # what is on hand opens the next row
            for i in range(self.held):
                item: int32_t = self.on_hand[i]
                self.row[length] = item
                length += 1 - self.in_row[item]
                self.in_row[item] = 1
            self.held = 0
        self.length = length

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def spell_row(self, text: cython.pointer[uint8_t], end: int64_t) -> int64_t:
        row = cython.address(self.row[0])
        length: int32_t = self.length
        i: int32_t
        j: int32_t
        item: int32_t
        for i in range(length):  # counting smaller items sorts short rows without a branch
            item = row[i]
            place: int32_t = 0
            for j in range(length):
                place += row[j] < item
            self.ordered[place] = item
        for i in range(length):
            item = self.ordered[i]
            self.in_row[item] = 0
            memcpy(text + end, cython.address(self.spellings[item, 0]), 8)
            end += self.widths[item]
        text[end - 1] = 10
        return end

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def fill_sequence(self) -> cython.void:
        """Like a row, whose size is that of all its steps."""
        steps: int32_t = pick(cython.address(self.steps[0, 0]), self.steps.shape[0], self.draw())
        size: int32_t = 0
        i: int32_t
        for i in range(steps):
            self.room[i] = pick(
                cython.address(self.lengths[0, 0]), self.lengths.shape[0], self.draw()
            )
            size += self.room[i]
        tries: int32_t = 8 * size + 32
        self.length = 0
        while self.length == 0 or (self.length < size and tries > 0):
            tries -= 1
            if not self.held:
                self.take_pattern()
            if self.length and self.length + self.held > size and self.draw() & 1:
                break
            self.place_pattern(steps)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def place_pattern(self, steps: int32_t) -> cython.void:
        """Its steps keep their order, and go where there is most room, give or take chance."""
        items: int32_t = self.widths.shape[0]
        wanted: uint64_t = 0  # a bit for each step that has an item left
        i: int32_t
        for i in range(self.held):
            wanted |= cython.cast(uint64_t, 1) << min(self.on_hand[i] // items, 63)
        count: int32_t = min(popcount(wanted), steps)
        while count:
            count -= 1
            best: int32_t = 0
            most: int64_t = -(1 << 40)
            step: int32_t
            for step in range(steps):
                room: int64_t = 16 * cython.cast(int64_t, self.room[step]) + cython.cast(
                    int64_t, self.draw() >> 59
                )
                best, most = (step, room) if room > most else (best, most)
            self.room[best] -= TAKEN
        for i in range(steps):
            if self.room[i] < -TAKEN // 2:
                self.room[i], self.places[count], count = self.room[i] + TAKEN, i, count + 1
        for i in range(self.held):
            own: int32_t = min(self.on_hand[i] // items, 63)
            own = popcount(wanted & ((cython.cast(uint64_t, 1) << own) - 1))
            if own < count:
                self.room[self.places[own]] -= 1
                self.cells[self.length] = (
                    cython.cast(int64_t, self.places[own]) << 32 | self.on_hand[i] % items
                )
                self.length += 1
        self.held = 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def spell_sequence(self, text: cython.pointer[uint8_t], end: int64_t) -> int64_t:
        cells = cython.address(self.cells[0])
        i: int32_t
        j: int32_t
        for i in range(1, self.length):
            cell, j = cells[i], i
            while j and cells[j - 1] > cell:
                cells[j], j = cells[j - 1], j - 1
            cells[j] = cell
        cells[self.length] = -1
        for i in range(self.length):
            if cells[i] != cells[i + 1]:
                item: int32_t = cython.cast(int32_t, cells[i])
                memcpy(text + end, cython.address(self.spellings[item, 0]), 8)
                end += self.widths[item]
                memcpy(text + end, b"-1 -2\n", 6)
                end += 3 * (cells[i] >> 32 != cells[i + 1] >> 32)
        return end + 3
