# cython: infer_types=True
# mypy: disable-error-code="valid-type, attr-defined, has-type, misc, operator"
"""Cut one level deeper: for each frequent pair, a tree over the thirds of its frequent triples.

Invariant: item k of a pair's tree is its k-th third that is no perfect extension, and rows of fewer
than two are left out. Where the thirds fit a mask, equal rows merge: in an array with a weight for
each mask if they are few, and else in a hash table for as long as that has room. Where they fit no
mask, a short row's key lists its items. So a tree grows with the different rows, not with all.
"""

from collections.abc import Callable
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.tallytree.blocks.bits import lowest_bit, popcount, prefetch
from cython.cimports.tallytree.blocks.pointers import I64s, U8s, U16s, U32s, U64s
from cython.cimports.tallytree.ptree.layout import LONG_HEADER, MASK_BITS, TREE_HEAD
from cython.cimports.tallytree.ptree.nodes import write_header
from cython.cimports.tallytree.ptree.windows import GROUPS, SHORT_HEAD, Scanner, group_size

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

MOST_THIRDS = MASK_BITS - 1
SLOT_BYTES = 12
KEYS_AT_ONCE = cython.declare(int64_t, 1024)
GOLDEN = cython.declare(uint64_t, 0x9E3779B97F4A7C15)
# A record waits for its bundle as its entry in two cells, its size, and a node.
RECORD_HEAD = cython.declare(int64_t, 3)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def make_keys(lines: cython.pointer[U16s], row: U16s, length: int64_t, keys: U64s) -> U64s:
    """Append a key and the row's weight for each pair that has two items above it in the row."""
    weight: uint64_t = (row - SHORT_HEAD)[0]
    for j in range(2, length):
        line: U16s = lines[row[j]]
        mask: uint64_t = 0
        for k in range(j):
            mask |= cython.cast(uint64_t, 1) << line[row[k]]
        keys[0], keys[1] = cython.cast(uint64_t, row[j]) << MASK_BITS | mask >> 1, weight
        keys += 2
    return keys


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def has_two(key: uint64_t) -> int64_t:
    mask: uint64_t = key << 64 - MASK_BITS
    return mask & (mask - 1) != 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def merge_rows(cutter: PairCutter, last: U64s, group: int64_t, length: int64_t) -> int64_t:
    """Returns how many words of keys wait."""
    picks: U16s = cutter.picks + 256 * group
    batch, lines, keys = cutter.batch, cutter.lines, cutter.keys
    for at in range(group_size(cutter.sizes, group)):
        row: U16s = batch + picks[at]
        last = make_keys(lines, row, length or (row - 1)[0], last)
        if last >= keys + 2 * KEYS_AT_ONCE:
            cutter.merge(last)
            last = keys
    return last - keys


@cython.final
@cython.cclass
class PairCutter(Scanner):
    """`deliver` gets each bundle. Its trees are numbered by their entries in the table."""

    own: object
    deliver: object
    thirds: U16s  # a triangle like the counters': one more than each third's item in the tree
    lines: cython.pointer[U16s]  # of each pair in that triangle, or zeros unless it is narrow
    wide: U8s  # the bits of an item in each pair's keys; 0 where those are masks
    any_wide: cython.bint
    zeros: U16s
    keys: U64s
    records: U16s
    filled: int64_t
    capacity: int64_t
    first_pair: int64_t  # the entry of the item's first pair
    cells: int64_t[::1]
    slots: U64s
    weights: U32s
    slot_count: uint64_t
    free: I64s
    arrays: U32s  # the item's, after one spare cell
    array_starts: U32s  # of each pair; 0 if it has no array

    def __init__(self, windows: list[Any], width: int, most_pairs: int, block: int) -> None:
        Scanner.__init__(self, windows, width)
        self.capacity = block // 2
        self.own = arrays = [
            np.zeros(most_pairs * (most_pairs + 1) // 2 + most_pairs + 1, np.uint16),
            np.empty(self.capacity + RECORD_HEAD + LONG_HEADER + max(width, 64), np.uint16),
            np.empty(2 * (KEYS_AT_ONCE + width) + most_pairs + 10, np.uint64),
            np.zeros(most_pairs + 1, np.uint8),
            np.zeros(most_pairs + 1, np.uint32),
        ]
        thirds: uint16_t[::1] = arrays[0]
        records: uint16_t[::1] = arrays[1]
        keys: uint64_t[::1] = arrays[2]
        wide: uint8_t[::1] = arrays[3]
        array_starts: uint32_t[::1] = arrays[4]
        self.array_starts = cython.address(array_starts[0])
        self.zeros, self.records = cython.address(thirds[0]), cython.address(records[0])
        self.thirds = self.zeros + cython.cast(int64_t, most_pairs)
        self.lines = cython.cast(cython.pointer[U16s], cython.address(keys[0]))
        self.keys = cython.address(keys[0]) + cython.cast(int64_t, most_pairs)
        self.wide = cython.address(wide[0])

    def cut(self, table: Any, merging: Any, deliver: Callable[[Any], None], last: bool) -> None:
        """Take the windows' rows for the table's items, or with `last` empty their hash tables."""
        first: int64_t = table.first
        firsts: cython.const[int64_t][::1] = table.firsts
        partners: cython.const[uint16_t][::1] = table.partners
        supports: cython.const[uint32_t][::1] = table.supports
        starts: cython.const[int64_t][::1] = table.starts
        thirds: cython.const[uint16_t][::1] = table.thirds
        counts: cython.const[uint32_t][::1] = table.counts
        bounds: cython.const[int64_t][::1] = merging.bounds
        slots: uint64_t[::1] = merging.keys
        weights: uint32_t[::1] = merging.weights
        free: int64_t[::1] = merging.free
        kept: cython.const[uint16_t][::1] = merging.widths
        array_bounds: cython.const[int64_t][::1] = merging.array_bounds
        arrays: uint32_t[::1] = merging.arrays
        narrow: int64_t = min(merging.narrow, MOST_THIRDS)
        most: int64_t = MOST_THIRDS
        emptying: cython.bint = last
        self.cells, self.deliver = merging.cells, deliver
        with cython.nogil:
            for item in range(firsts.shape[0] - 1):
                self.slot_count = bounds[item + 1] - bounds[item]
                if not self.slot_count:
                    continue
                self.slots = cython.address(slots[bounds[item]])
                self.weights = cython.address(weights[bounds[item]])
                self.free, self.first_pair = cython.address(free[item]), firsts[item] + 1
                start, self.any_wide = self.first_pair, False
                if not emptying and not self.rows_of(first + item):
                    continue
                self.arrays = cython.address(arrays[array_bounds[item]])
                size: int64_t = 1
                for j in range(firsts[item + 1] - start):
                    has_array: cython.bint = 2 <= kept[start + j] <= narrow
                    self.array_starts[j] = size if has_array else 0
                    size += 1 << kept[start + j] if has_array else 0
                    self.wide[j] = (8 if kept[start + j] < 256 else 12) * (kept[start + j] > most)
                    self.any_wide |= self.wide[j]
                    if has_array and emptying:
                        self.write_array(j, 1 << kept[start + j])
                if emptying:
                    for slot in range(self.slot_count):
                        if self.slots[slot]:
                            self.write_key(self.slots[slot], self.weights[slot])
                    continue
                for on in range(1, -1, -1):  # set the item's codes and lines, then clear them
                    for j in range(firsts[item + 1] - start):
                        line: U16s = self.thirds + j * (j - 1) // 2
                        self.lines[j] = self.zeros if self.wide[j] else line
                        if kept[start + j] < 2:
                            continue
                        self.codes[partners[start + j]] = j if on else 0xFFFF
                        code: int64_t = 0
                        for at in range(starts[start + j], starts[start + j + 1]):
                            if counts[at] < supports[start + j]:
                                k: int64_t = thirds[at]
                                code += on
                                line[k] = code
                                self.codes[partners[start + k]] = k if on else 0xFFFF
                    if on:
                        self.scan(first + item)
        self.flush()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def consume(self) -> cython.int:
        # Constant lengths, so that the compiler unrolls the usual ones.
        waiting = merge_rows(self, self.keys, 2, 3)
        waiting = merge_rows(self, self.keys + waiting, 3, 4)
        waiting = merge_rows(self, self.keys + waiting, 4, 5)
        waiting = merge_rows(self, self.keys + waiting, 5, 6)
        waiting = merge_rows(self, self.keys + waiting, 6, 7)
        last = self.keys + merge_rows(self, self.keys + waiting, GROUPS - 1, 0)
        for group in range(2, GROUPS if self.any_wide else 0):
            for at in range(group_size(self.sizes, group)):
                row: U16s = self.batch + self.picks[256 * group + at]
                for j in range(2, (row - 1)[0]):
                    if self.wide[row[j]]:
                        last += self.list_row(row, j, last)
                if last >= self.keys + 2 * KEYS_AT_ONCE:
                    self.merge(last)
                    last = self.keys
        return self.merge(last)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def merge(self, end: U64s) -> cython.int:
        """Add the keys that wait to the item's arrays and table. What finds no room is written."""
        slots, weights, count = self.slots, self.weights, self.slot_count
        keys: U64s = self.keys
        own = cython.declare(uint64_t[8])
        memset(end, 0, 64)
        waiting, end = end - keys, keys
        for at in range(0, waiting, 8):  # loads first: a load waits for the stores before it
            for k in range(8):
                own[k] = keys[at + k]
            for k in range(4):
                end[0], end[1] = own[2 * k], own[2 * k + 1]
                end += 2 * has_two(own[2 * k])
        end = self.add_to_arrays(end)
        for at in range(0, end - keys, 2):
            slot: uint64_t = ((keys[at] ^ keys[at] >> 31) * GOLDEN >> 32) * count >> 32
            prefetch(slots + slot)
            prefetch(weights + slot)
            keys[at + 1] |= slot << 32
        for at in range(0, end - keys, 2):
            key, slot = keys[at], keys[at + 1] >> 32
            weight: uint32_t = keys[at + 1]
            while slots[slot] != key and slots[slot]:
                slot = slot + 1 if slot + 1 < count else 0
            if slots[slot]:
                weights[slot] += weight
            elif self.free[0]:
                slots[slot], weights[slot] = key, weight
                self.free[0] -= 1
            else:
                self.write_key(key, weight)
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def add_to_arrays(self, end: U64s) -> U64s:
        """Returns the end of the keys whose pairs have none."""
        arrays, array_starts, keys = self.arrays, self.array_starts, self.keys
        own = cython.declare(uint64_t[8])
        starts = cython.declare(uint64_t[4])
        memset(end, 0, 64)
        waiting, end = end - keys, keys
        for at in range(0, waiting, 8):
            for k in range(8):
                own[k] = keys[at + k]
            for k in range(4):
                starts[k] = array_starts[own[2 * k] >> MASK_BITS]
            for k in range(4):
                has_array: uint64_t = starts[k] != 0
                arrays[(starts[k] + cython.cast(uint32_t, own[2 * k])) * has_array] += own[
                    2 * k + 1
                ]
                end[0], end[1] = own[2 * k], own[2 * k + 1]
                end += 2 * ((own[2 * k] != 0) & (has_array ^ 1))
        return end

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def write_array(self, pair: uint64_t, size: int64_t) -> cython.int:
        weights: U32s = self.arrays + self.array_starts[pair]
        for mask in range(size):
            if weights[mask]:
                self.write_key(pair << MASK_BITS | mask, weights[mask])
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def write_key(self, key: uint64_t, weight: int64_t) -> cython.int:
        mask: uint64_t = key << 64 - MASK_BITS >> 64 - MASK_BITS
        bits: int64_t = self.wide[key >> MASK_BITS]
        length: int64_t = 0 if bits else popcount(mask)
        while bits and mask >> length * bits:
            length += 1
        out = write_header(self.records + self.filled + RECORD_HEAD, 0, length, weight)
        for _ in range(length):
            out[0] = (mask & (1 << bits) - 1) - 1 if bits else lowest_bit(mask)
            out, mask = out + 1, mask >> bits if bits else mask & (mask - 1)
        return self.end_record(key >> MASK_BITS, out)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def list_row(self, row: U16s, length: int64_t, keys: U64s) -> cython.int:
        """For the pair at row[length], whose thirds fit no mask. Returns the words added to `keys`.

        A row that is too long for a key is written at once.
        """
        j: uint64_t = row[length]
        line: U16s = self.thirds + j * (j - 1) // 2
        bits: int64_t = self.wide[j]
        kept: int64_t = 0
        listed: uint64_t = 0
        for k in range(length - 1, -1, -1):
            code: uint64_t = line[row[k]]
            listed = listed << (bits & -cython.cast(int64_t, code != 0)) | code
            kept += code != 0
        weight: int64_t = (row - SHORT_HEAD)[0]
        if kept * bits <= MASK_BITS:
            keys[0], keys[1] = j << MASK_BITS | listed, weight
            return 2 * (kept > 1)
        out: U16s = write_header(self.records + self.filled + RECORD_HEAD, 0, kept, weight)
        for k in range(length):
            out[0] = line[row[k]] - 1
            out += cython.cast(int64_t, line[row[k]] != 0)
        return self.end_record(j, out)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def end_record(self, pair: int64_t, end: U16s) -> cython.int:
        record: U16s = self.records + self.filled
        entry: uint32_t = self.first_pair + pair
        memcpy(record, cython.address(entry), 4)
        record[2], self.filled = end - record - RECORD_HEAD, end - self.records
        if self.filled >= self.capacity:
            with cython.gil:
                self.flush()
        return 0

    def flush(self) -> None:
        """Bring the records of each entry together, as one tree of a bundle."""
        if not self.filled:
            return
        ends: uint32_t[::1] = np.zeros(self.cells.shape[0], np.uint32)
        bundle = np.empty(self.filled + self.filled // 4 + TREE_HEAD, np.uint16)
        out: uint16_t[::1] = bundle
        head = cython.declare(uint32_t[2])
        at, used = 0, 0
        with cython.nogil:
            while at < self.filled:
                memcpy(head, self.records + at, 4)
                ends[head[0]] += self.records[at + 2]
                at += RECORD_HEAD + self.records[at + 2]
            for entry in range(ends.shape[0]):
                if ends[entry]:
                    head[0], head[1] = entry, ends[entry]
                    memcpy(cython.address(out[used]), head, 2 * TREE_HEAD)
                    self.cells[entry] += head[1]
                    ends[entry], used = used + TREE_HEAD, used + TREE_HEAD + head[1]
            at = 0
            while at < self.filled:
                memcpy(head, self.records + at, 4)
                size: int64_t = self.records[at + 2]
                for k in range(size):
                    out[ends[head[0]] + k] = self.records[at + RECORD_HEAD + k]
                ends[head[0]] += size
                at += RECORD_HEAD + size
        self.filled = 0
        self.deliver(bundle[:used].copy())
