# mypy: disable-error-code="valid-type"
"""Fill rows from patterns and spell them out. Integers only, so every machine agrees."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcpy

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

GOLDEN = cython.declare(uint64_t, 0x9E3779B97F4A7C15)
FIRST_MIX = cython.declare(uint64_t, 0xBF58476D1CE4E5B9)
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

    def __init__(self, tables: Any, seed: uint64_t, block: uint64_t) -> None:
        self.state = mix(mix(seed + GOLDEN) + block)
        self.lengths, self.weights = tables.lengths, tables.weights
        self.starts, self.members = tables.starts, tables.members
        self.corruption = tables.corruption
        self.spellings, self.widths = tables.spellings, tables.widths
        self.on_hand, self.row, self.ordered = np.zeros((3, tables.longest_row + 1), np.int32)
        self.in_row = np.zeros(len(tables.widths), np.uint8)

    def write(self, rows: int64_t, text: uint8_t[::1]) -> int:
        """Write that many lines into `text`, which has room for the longest, and give the size."""
        end: int64_t = 0
        with cython.nogil:
            while rows:
                self.fill_row()
                end = self.spell_row(cython.address(text[0]), end)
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
