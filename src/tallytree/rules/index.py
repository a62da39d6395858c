# mypy: disable-error-code="valid-type"
"""An exact hash index from itemsets to their counts."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.tallytree.blocks.bits import prefetch

from tallytree.errors import require_compiled
from tallytree.resources.system import arena

require_compiled(cython.compiled, __name__)

MIXER = cython.declare(uint64_t, 0x9E3779B97F4A7C15)
PLACE = cython.declare(uint64_t, (1 << 40) - 1)
# How many look-ups ahead memory is asked for, so that their cache misses overlap.
AHEAD = cython.declare(int64_t, 12)


def index_bytes(sets: int, cells: int) -> int:
    return 24 * sets + 4 * cells + 16


def hash_sets(sets: Any, seed: uint64_t) -> Any:
    offsets: cython.const[int64_t][::1] = sets.offsets
    items: cython.const[uint32_t][::1] = sets.items
    result = np.empty(sets.size, np.uint64)
    hashes: uint64_t[::1] = result
    row: int64_t
    at: int64_t
    with cython.nogil:
        for row in range(hashes.shape[0]):
            mixed: uint64_t = (seed + 1) * MIXER
            for at in range(offsets[row], offsets[row + 1]):
                mixed = (mixed ^ items[at]) * MIXER
                mixed ^= mixed >> 32
            hashes[row] = mixed * MIXER
    return result


def spread(sets: Any, seed: int, parts: uint64_t) -> Any:
    """The part that each set falls in. Different seeds divide independently."""
    hashes: uint64_t[::1] = hash_sets(sets, seed)
    result = np.empty(sets.size, np.uint8)
    chosen: uint8_t[::1] = result
    row: int64_t
    with cython.nogil:
        for row in range(hashes.shape[0]):
            chosen[row] = _scaled(hashes[row], parts)
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _scaled(mixed: uint64_t, size: uint64_t) -> int64_t:
    return (mixed >> 32) * size >> 32


@cython.final
@cython.cclass
class ItemsetIndex:
    """A record is a set's length, the two halves of its count, and its items.

    A slot holds 24 bits of the set's hash above the place of its record; 0 is an empty slot, and a
    third of them stay empty. Once it is filled, threads may share it.
    """

    slots: uint64_t[::1]
    records: uint32_t[::1]
    used: int64_t

    def __init__(self, sets: int, cells: int) -> None:
        self.slots = arena(8 * (sets * 3 // 2 + 1)).view(np.uint64)
        self.records = arena(4 * (3 * sets + cells + 1)).view(np.uint32)
        self.used = 1

    def add(self, sets: Any) -> None:
        offsets: cython.const[int64_t][::1] = sets.offsets
        items: cython.const[uint32_t][::1] = sets.items
        counts: cython.const[int64_t][::1] = sets.counts
        hashes: uint64_t[::1] = hash_sets(sets, 0)
        size: int64_t = self.slots.shape[0]
        row: int64_t
        at: int64_t
        if self.used + 3 * sets.size + len(sets.items) > self.records.shape[0]:
            raise ValueError("more itemsets than the index was made for")
        with cython.nogil:
            for row in range(counts.shape[0]):
                if row + AHEAD < counts.shape[0]:
                    prefetch(cython.address(self.slots[_scaled(hashes[row + AHEAD], size)]))
                slot: int64_t = _scaled(hashes[row], size)
                while self.slots[slot]:
                    slot = slot + 1 if slot + 1 < size else 0
                self.slots[slot] = hashes[row] >> 8 << 40 | self.used
                self.records[self.used] = offsets[row + 1] - offsets[row]
                self.records[self.used + 1] = counts[row]
                self.records[self.used + 2] = counts[row] >> 32
                self.used += 3
                for at in range(offsets[row], offsets[row + 1]):
                    self.records[self.used] = items[at]
                    self.used += 1

    def find(self, sets: Any) -> Any:
        """The count of each set, or 0 where it is absent."""
        return self._look_up(sets, False)

    def strike(self, sets: Any) -> None:
        """Those that have the given count, or any count where that is 0, count as absent."""
        self._look_up(sets, True)

    def _look_up(self, sets: Any, striking: cython.bint) -> Any:
        given: cython.const[int64_t][:] = sets.counts
        offsets: cython.const[int64_t][::1] = sets.offsets
        items: cython.const[uint32_t][::1] = sets.items
        hashes: uint64_t[::1] = hash_sets(sets, 0)
        result = np.zeros(sets.size, np.int64)
        counts: int64_t[::1] = result
        size: int64_t = self.slots.shape[0]
        row: int64_t
        at: int64_t
        with cython.nogil:
            for row in range(counts.shape[0]):
                if row + 2 * AHEAD < counts.shape[0]:
                    prefetch(cython.address(self.slots[_scaled(hashes[row + 2 * AHEAD], size)]))
                    slot: int64_t = _scaled(hashes[row + AHEAD], size)
                    slot = self._next_alike(slot, hashes[row + AHEAD])
                    prefetch(cython.address(self.records[self.slots[slot] & PLACE]))
                length: int64_t = offsets[row + 1] - offsets[row]
                slot = self._next_alike(_scaled(hashes[row], size), hashes[row])
                while self.slots[slot]:
                    place: int64_t = self.slots[slot] & PLACE
                    differs: uint32_t = self.records[place] != length
                    for at in range(0 if differs else length):
                        differs |= self.records[place + 3 + at] ^ items[offsets[row] + at]
                    if not differs:
                        counts[row] = self.records[place + 2]
                        counts[row] = counts[row] << 32 | self.records[place + 1]
                        if striking and (not given[row] or given[row] == counts[row]):
                            self.records[place + 1] = self.records[place + 2] = 0
                        break
                    slot = self._next_alike(slot + 1 if slot + 1 < size else 0, hashes[row])
        return result

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _next_alike(self, slot: int64_t, mixed: uint64_t) -> int64_t:
        """The first slot from here on that is empty or has these bits of the hash."""
        while self.slots[slot] and (self.slots[slot] ^ mixed >> 8 << 40) > PLACE:
            slot = slot + 1 if slot + 1 < self.slots.shape[0] else 0
        return slot
