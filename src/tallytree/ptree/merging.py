# cython: infer_types=True
# mypy: disable-error-code="valid-type"
"""Cut for leading items with few frequent partners: each path is a bit mask, and equal ones merge.

Invariant: a key is a leading item above a mask of its partners, the first partner highest, so keys
in ascending order are each item's P-tree in preorder. Weights are below 2**32.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcpy
from cython.cimports.tallytree.blocks.pointers import U8s, U16s, U32s, U64s
from cython.cimports.tallytree.ptree.layout import LONG_HEADER, MASK_BITS, ROW_HEAD, TREE_HEAD
from cython.cimports.tallytree.ptree.nodes import write_header

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

MOST_PARTNERS = MASK_BITS - 1
MOST_ITEMS = 1 << (64 - MASK_BITS)
BATCH = cython.declare(int64_t, 512)


@cython.final
@cython.cclass
class Merger:
    """A hash table of keys and weights in the first part of `space`; the rest is for the trees."""

    bits: uint8_t[:, ::1]  # of each leading item's partners
    partners: uint16_t[:, ::1]  # at each leading item's bits
    keeps_rarer_items: cython.bint
    keys: uint64_t[::1]
    weights: uint32_t[::1]
    batch: uint64_t[::1]
    shift: int64_t
    held: int64_t
    cells: object

    def __init__(self, frequent: Any, wanted: Any, keeps_rarer_items: bool, space: Any) -> None:
        width = len(frequent)
        self.bits = np.zeros((width, width), np.uint8)
        self.partners = np.zeros((width, MASK_BITS), np.uint16)
        self.keeps_rarer_items, self.held = keeps_rarer_items, 0
        pairs: cython.const[uint8_t][:, ::1] = frequent
        item: int64_t
        for item in np.flatnonzero(wanted):
            bit = MASK_BITS
            for other in range(pairs.shape[1]):
                if pairs[item, other]:
                    bit -= 1
                    self.bits[item, other], self.partners[item, bit] = bit, other
        slots = 1 << (len(space) // 20).bit_length() - 1
        self.shift = 65 - slots.bit_length()
        space[: 8 * slots] = 0
        self.keys = space[: 8 * slots].view(np.uint64)
        self.weights = space[8 * slots : 12 * slots].view(np.uint32)
        self.cells = space[12 * slots :].view(np.uint16)
        self.batch = np.empty(2 * (BATCH + width + 1), np.uint64)

    def add(self, cells: uint32_t[::1], at: int64_t) -> int:
        """Take the decoded rows from cell `at` on. Returns where the table grew too full."""
        bits: U8s = cython.address(self.bits[0, 0])
        batch: U64s = cython.address(self.batch[0])
        width, keeps_rarer_items = self.bits.shape[1], self.keeps_rarer_items
        most: int64_t = self.keys.shape[0] * 3 // 4 - BATCH - width
        one: uint64_t = 1
        with cython.nogil:
            while at < cells.shape[0] and self.held < most:
                last: U64s = batch
                while at < cells.shape[0] and last < batch + 2 * BATCH:
                    length: int64_t = cells[at]
                    weight: uint64_t = cells[at + 1]
                    items: U32s = cython.address(cells[at]) + ROW_HEAD
                    for j in range(0 if keeps_rarer_items else 2, length):
                        item: uint64_t = items[j]
                        line = bits + item * width
                        mask: uint64_t = 0
                        for k in range(length if keeps_rarer_items else j):
                            mask |= one << line[items[k]]
                        mask &= ~one
                        last[0], last[1] = item << MASK_BITS | mask, weight
                        last += 2 * (mask & (mask - 1) != 0)
                    at += ROW_HEAD + length
                for k in range(0, last - batch, 2):
                    slot = self.slot_of(batch[k])
                    fresh: int64_t = self.keys[slot] == 0
                    self.weights[slot] = (self.weights[slot] & (fresh - 1)) + batch[k + 1]
                    self.keys[slot] = batch[k]
                    self.held += fresh
        return at

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def slot_of(self, key: uint64_t) -> uint64_t:
        golden: uint64_t = 0x9E3779B97F4A7C15
        slot: uint64_t = (key ^ key >> 31) * golden >> self.shift
        while min(self.keys[slot], self.keys[slot] ^ key):
            slot = (slot + 1) & (self.keys.shape[0] - 1)
        return slot

    def drain(self) -> Any:
        """Empty the table. Yields cells, and the offsets of every item's tree as in a bundle."""
        table = np.asarray(self.keys)
        ordered = table[table != 0]
        ordered.sort()
        done = 0
        while done < len(ordered):
            sizes = np.zeros(self.bits.shape[0] + 1, np.int64)
            done = self._write(ordered, done, self.cells, sizes)
            yield self.cells, np.cumsum(sizes)
        table[:] = 0
        self.held = 0

    def _write(
        self, ordered: uint64_t[::1], at: int64_t, cells: uint16_t[::1], sizes: int64_t[::1]
    ) -> int:
        head = cython.declare(uint32_t[2])
        bits = cython.declare(uint8_t[64])
        one: uint64_t = 1
        with cython.nogil:
            out: U16s = cython.address(cells[0])
            end = out + cells.shape[0] - TREE_HEAD - LONG_HEADER - 64
            while at < ordered.shape[0] and out < end:
                item: uint64_t = ordered[at] >> MASK_BITS
                start, before = out, item << MASK_BITS
                out += TREE_HEAD
                while at < ordered.shape[0] and ordered[at] >> MASK_BITS == item:
                    key = ordered[at]
                    length: int64_t = 0
                    shared: int64_t = 0
                    for bit in range(MASK_BITS - 1, 0, -1):
                        bits[length] = bit
                        length += key >> bit & one
                        shared = shared if (key ^ before) >> bit else length
                    out = write_header(
                        out, shared, length - shared, self.weights[self.slot_of(key)]
                    )
                    for k in range(shared, length):
                        out[k - shared] = self.partners[item, bits[k]]
                    out += length - shared
                    at, before = at + 1, key
                    if out >= end:
                        break
                head[0], head[1] = item, out - start - TREE_HEAD
                memcpy(start, head, 2 * TREE_HEAD)
                sizes[item + 1] = out - start
        return at
