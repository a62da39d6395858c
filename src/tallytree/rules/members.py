# cython: infer_types=True
# mypy: disable-error-code="valid-type, attr-defined, has-type"
"""An index for sets that are known to be there. It keeps no items, and takes a sixth of the room.

Invariant: a slot holds a count below some bits of its set's hash, and no set passes a slot with its
own bits on the way to its place. So a member always gets its own count. A hash is a sum over the
items, which makes that of a subset one subtraction.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.tallytree.blocks.bits import lowest_bit, prefetch, word_at
from cython.cimports.tallytree.blocks.pointers import U8s

from tallytree.errors import require_compiled
from tallytree.resources.system import arena
from tallytree.resources.workers import check_stop

require_compiled(cython.compiled, __name__)

MIXER = cython.declare(uint64_t, 0x9E3779B97F4A7C15)
AHEAD = cython.declare(int64_t, 12)
LEAST_SLOTS, GOOD_SLOTS = 9 / 8, 3  # for each set
MOST_ANTECEDENT = 30


def slot_bytes(sets: int, largest_count: int) -> int:
    """With so many bits of the hash that most seeds will do, even for the fullest index."""
    return min(8, (largest_count.bit_length() + (32 * sets).bit_length() + 7) // 8)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def mixed(number: uint64_t) -> uint64_t:
    number = (number ^ number >> 31) * MIXER
    number = (number ^ number >> 29) * MIXER
    return number ^ number >> 32


@cython.final
@cython.cclass
class MemberIndex:
    """Once it is filled, threads may share it."""

    own: uint8_t[::1]
    slots: U8s
    size: uint64_t
    stride: int64_t
    end: uint64_t
    mask: uint64_t  # of a slot, in the word that starts with it
    bits: int64_t  # of a count
    seed: uint64_t

    def __init__(self, slots: int, stride: int, largest_count: int, seed: int) -> None:
        self.size, self.stride, self.mask = slots + 1, stride, 256**stride - 1
        self.end = self.size * stride
        self.own = arena(self.end + 8)
        self.slots = cython.address(self.own[0])
        self.bits, self.seed = largest_count.bit_length(), seed + 1 << 32

    def add(self, sets: Any) -> bool:
        """False if two sets cannot be told apart. Another seed will do it."""
        counts: cython.const[int64_t][::1] = sets.counts
        hashes: uint64_t[::1] = self.hashes(sets)
        apart: cython.bint = True
        with cython.nogil:
            for row in range(counts.shape[0]):
                prefetch(self.slots + self.home(hashes[row + AHEAD]))
                slot = self.slot(hashes[row])
                apart &= not word_at(slot) & self.mask
                word: uint64_t = hashes[row] << self.bits | counts[row]
                for k in range(self.stride):
                    slot[k] = word >> 8 * k
        return apart

    def find(self, sets: Any) -> Any:
        hashes: uint64_t[::1] = self.hashes(sets)
        counts: int64_t[::1] = np.empty(sets.size, np.int64)
        with cython.nogil:
            for row in range(counts.shape[0]):
                prefetch(self.slots + self.home(hashes[row + AHEAD]))
                counts[row] = self.count(hashes[row])
        return np.asarray(counts)

    def hashes(self, sets: Any) -> Any:
        offsets: cython.const[int64_t][::1] = sets.offsets
        items: cython.const[uint32_t][::1] = sets.items
        hashes: uint64_t[::1] = np.zeros(sets.size + AHEAD, np.uint64)
        with cython.nogil:
            for row in range(offsets.shape[0] - 1):
                for at in range(offsets[row], offsets[row + 1]):
                    hashes[row] += mixed(self.seed + items[at])
        return np.asarray(hashes)

    def unbeaten(self, rules: Any, item_counts: cython.const[int64_t][::1]) -> Any:
        """Whether each rule is more confident than all with a part of its antecedent.

        Counts must be below 2**32, and no antecedent longer than MOST_ANTECEDENT.
        """
        offsets: cython.const[int64_t][::1] = rules.antecedent.offsets
        items: cython.const[uint32_t][::1] = rules.antecedent.items
        lefts: cython.const[int64_t][::1] = rules.antecedent.counts
        counts: cython.const[int64_t][::1] = rules.counts
        wholes: uint64_t[::1] = self.hashes(rules.antecedent)
        rights: uint64_t[::1] = self.hashes(rules.consequent)
        kept: uint8_t[::1] = np.ones(rules.size, np.uint8)
        steps = cython.declare(uint64_t[32])
        work: int64_t = 0
        with cython.nogil:
            for row in range(kept.shape[0]):
                length = offsets[row + 1] - offsets[row]
                left: uint64_t = lefts[row]
                both: uint64_t = counts[row]
                right, part = rights[row], wholes[row]
                beaten: cython.bint = False
                for k in range(length if length > 1 else 0):
                    item = items[offsets[row] + k]
                    steps[k] = mixed(self.seed + item)
                    beaten = (
                        beaten or self.count(steps[k] + right) * left >= both * item_counts[item]
                    )
                for k in range(length if length > 2 else 0):
                    less: uint64_t = part - steps[k]
                    beaten = beaten or self.count(less + right) * left >= both * self.count(less)
                # A part with confidence 1 would have given it to one of those too.
                parts: int64_t = 1 << length if length > 3 and both < left else 0
                for turn in range(1, parts):  # a Gray code: one item goes or comes back
                    if beaten:
                        break
                    k = lowest_bit(turn)
                    part, steps[k] = part - steps[k], -steps[k]
                    held: int64_t = ~(turn ^ turn >> 1) & parts - 1
                    if held & held - 1:
                        beaten = self.count(part + right) * left >= both * self.count(part)
                    work += 1
                    if not work & 0x3FFFFF:
                        with cython.gil:
                            check_stop()
                kept[row] = not beaten
        return np.asarray(kept).view(np.bool_)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def home(self, hashed: uint64_t) -> uint64_t:
        return ((hashed >> 32) * self.size >> 32) * self.stride

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def slot(self, hashed: uint64_t) -> U8s:
        """The set's own, or else an empty one."""
        at, mask = self.home(hashed), self.mask
        tag = hashed << self.bits & mask
        while (word := word_at(self.slots + at) & mask) and (word ^ tag) >> self.bits:
            at = at + self.stride if at + self.stride < self.end else 0
        return self.slots + at

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def count(self, hashed: uint64_t) -> uint64_t:
        return word_at(self.slot(hashed)) << 64 - self.bits >> 64 - self.bits
