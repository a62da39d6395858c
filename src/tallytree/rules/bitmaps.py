# mypy: disable-error-code="valid-type"
"""Count given itemsets in the transactions, by intersecting bitmaps down a trie of them."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t, int64_t, uint32_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.tallytree.blocks.bits import lowest_bit, popcount
from cython.cimports.tallytree.blocks.pointers import I64s, U32s

from tallytree.errors import require_compiled
from tallytree.resources.system import arena
from tallytree.resources.workers import check_stop

require_compiled(cython.compiled, __name__)

MIXER = cython.declare(uint64_t, 0x9E3779B97F4A7C15)
MOST_WORDS = 512  # of a bitmap, so that the lists down one path stay in the cache
TRIE_NODE_BYTES = 32


def _zeros(length: int, dtype: Any) -> Any:
    return arena((length + 1) * np.dtype(dtype).itemsize).view(dtype)


@cython.final
@cython.cclass
class QueryTrie:
    """Itemsets as paths, rarest item first, so that few rows get past the first step.

    Node 0 is the empty set, and a node comes after its parent. `seal` lays them out in preorder.
    """

    size = cython.declare(int64_t, visibility="readonly")
    codes = cython.declare(int64_t, visibility="readonly")  # above every item that is asked for
    longest: int64_t
    frequency: uint32_t[::1]
    slots: int32_t[::1]
    parent: int32_t[::1]
    item: uint32_t[::1]
    # By place in preorder: the item, the depth, and the place after the subtree.
    steps: int32_t[:, ::1]
    branch: int32_t[::1]  # by item: the place of its branch; 0 if it has none, -1 if not asked for

    def __init__(self, capacity: int, sample: Any) -> None:
        """`sample` holds the items of some rows, and shows which are rare."""
        seen: cython.const[uint32_t][::1] = sample
        at: int64_t
        self.frequency = _zeros(int(sample.max(initial=0)), np.uint32)
        for at in range(seen.shape[0]):
            self.frequency[seen[at]] += 1
        self.slots = _zeros(2 * capacity, np.int32)
        self.parent = _zeros(capacity, np.int32)
        self.item = _zeros(capacity, np.uint32)
        self.size = 1

    def add(self, sets: Any) -> Any:
        """The node of each set. There must be room for as many new nodes as they have items."""
        offsets: cython.const[int64_t][::1] = sets.offsets
        items: cython.const[uint32_t][::1] = sets.items
        result = np.empty(sets.size, np.int32)
        nodes: int32_t[::1] = result
        self.longest = max(self.longest, sets.lengths().max())
        self.codes = max(self.codes, int(sets.items.max(initial=0)) + 1)
        path: uint64_t[::1] = np.empty(self.longest + 1, np.uint64)
        row: int64_t
        at: int64_t
        with cython.nogil:
            for row in range(nodes.shape[0]):
                for at in range(offsets[row + 1] - offsets[row]):
                    item: uint32_t = items[offsets[row] + at]
                    key: uint64_t = self.frequency[item] if item < self.frequency.shape[0] else 0
                    key = key << 32 | item
                    place: int64_t = at
                    while place and path[place - 1] > key:
                        path[place] = path[place - 1]
                        place -= 1
                    path[place] = key
                nodes[row] = 0
                for at in range(offsets[row + 1] - offsets[row]):
                    nodes[row] = self._child(nodes[row], cython.cast(uint32_t, path[at]))
        return result

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _child(self, parent: uint64_t, item: uint32_t) -> int32_t:
        size: uint64_t = self.slots.shape[0]
        slot: uint64_t = ((parent * MIXER + item) * MIXER >> 32) * size >> 32
        while self.slots[slot]:
            node: int32_t = self.slots[slot]
            if self.parent[node] == cython.cast(int32_t, parent) and self.item[node] == item:
                return node
            slot = slot + 1 if slot + 1 < size else 0
        self.slots[slot], self.parent[self.size], self.item[self.size] = self.size, parent, item
        self.size += 1
        return self.size - 1

    def links(self) -> tuple[Any, Any]:
        """The parent and the item of each node."""
        return np.asarray(self.parent)[: self.size], np.asarray(self.item)[: self.size]

    def seal(self) -> Any:
        """Lay the nodes out for counting, and return the place of each."""
        self.slots = None
        result = np.zeros(self.size, np.int32)
        places: int32_t[::1] = result
        spans: int32_t[::1] = np.ones(self.size, np.int32)
        self.steps = np.zeros((self.size, 3), np.int32)
        self.branch = np.full(self.codes, -1, np.int32)
        node: int64_t
        with cython.nogil:
            for node in range(self.size - 1, 0, -1):
                spans[self.parent[node]] += spans[node]
            # Once a node is placed, `spans` holds the place of its next child.
            spans[0] = 1
            for node in range(1, self.size):
                parent: int32_t = self.parent[node]
                item: int32_t = self.item[node]
                place: int32_t = spans[parent]
                spans[parent] += spans[node]
                places[node], spans[node] = place, place + 1
                self.steps[place, 0] = item
                self.steps[place, 1] = self.steps[places[parent], 1] + 1
                self.steps[place, 2] = spans[parent]
                self.branch[item] = max(self.branch[item], 0 if parent else place)
        return result


@cython.final
@cython.cclass
class BitmapCounter:
    """Adds up each trie node's rows, a tile of rows at a time, in about `size` bytes of bitmaps.

    An item gets a bitmap when a row of the tile first holds it. At each depth of the walk is a list
    of the words in which the path so far still has rows.
    """

    totals = cython.declare(object, visibility="readonly")  # by place in preorder
    sums: int64_t[::1]
    trie: QueryTrie
    owner: int32_t[::1]  # by item: its bitmap; 0 if it has none, -1 if it is not asked for
    present: uint32_t[::1]  # by bitmap: its item
    used: int64_t
    bitmaps: uint64_t[:, ::1]  # the first marks the rows whose weight is not 1
    extra: int64_t[::1]  # by row: its weight less 1
    words: int32_t[:, ::1]
    bits: uint64_t[:, ::1]
    lengths: int64_t[::1]
    # With values: by place, the sums of their high and low 32 bits; and the tile's rows.
    value_totals = cython.declare(object, visibility="readonly")
    value_sums: int64_t[:, ::1]
    on_path: int32_t[::1]  # by depth: the bitmap
    values: I64s
    row_offsets: I64s
    row_items: U32s
    sorted_values: int64_t[::1]  # the tile's, by bitmap and then by row
    starts: uint32_t[:, ::1]  # in those, of each word of each bitmap

    def __init__(self, trie: QueryTrie, size: int, row_length: float, valued: bool = False) -> None:
        self.value_sums = self.value_totals = np.zeros((trie.size * valued, 2), np.int64)
        self.on_path = np.zeros(trie.longest + 1, np.int32)
        self.sorted_values = np.zeros(0, np.int64)
        self.trie = trie
        self.sums = self.totals = np.zeros(trie.size, np.int64)
        self.owner = np.minimum(trie.branch, 0)
        asked = int(np.count_nonzero(np.asarray(self.owner) == 0))
        # Wide enough for every item, or for as many as a tile's rows are likely to hold.
        area = size // (14 if valued else 10)
        width = max(area // (asked + 1), int((area / (64 * max(row_length, 1))) ** 0.5))
        width = max(1, min(width, MOST_WORDS, size // (100 * (trie.longest + 1))))
        self._shape(min(asked, area // width), width)

    def _shape(self, bitmaps: int, width: int) -> None:
        self.bitmaps = np.zeros((bitmaps + 1, width), np.uint64)
        self.starts = np.zeros((bitmaps + 1, width * bool(len(self.value_totals))), np.uint32)
        self.present = np.zeros(bitmaps + 1, np.uint32)
        self.extra = np.zeros(64 * width, np.int64)
        self.words = np.zeros((self.trie.longest + 1, width + 1), np.int32)
        self.bits = np.zeros((self.trie.longest + 1, width + 1), np.uint64)
        self.lengths = np.zeros(self.trie.longest + 1, np.int64)
        np.asarray(self.words)[0] = np.arange(width + 1)
        np.asarray(self.bits)[0] = ~np.uint64(0)

    def count(self, rows: Any, values: cython.const[int64_t][::1] = None) -> None:
        """With a value for each of the rows' items, it sums those of each node's items too."""
        offsets: cython.const[int64_t][::1] = rows.offsets
        items: cython.const[uint32_t][::1] = rows.items
        weights: cython.const[int64_t][::1] = rows.counts
        start: int64_t = 0
        while start < weights.shape[0]:
            if values is not None and values.shape[0]:
                self.values = cython.cast(I64s, cython.address(values[0]))
                self.row_offsets = cython.cast(I64s, cython.address(offsets[start]))
                self.row_items = cython.cast(U32s, cython.address(items[0]))
                cells = offsets[min(start + self.extra.shape[0], weights.shape[0])] - offsets[start]
                if cells > self.sorted_values.shape[0]:
                    self.sorted_values = np.empty(cells, np.int64)
            with cython.nogil:
                stop: int64_t = self._fill(offsets, items, weights, start)
                if self.values and values.shape[0]:
                    self._sort_values(stop - start)
                self._count_tile((stop - start + 63) // 64)
            if stop == start:  # one row needs more bitmaps than there are
                self._shape(2 * self.bitmaps.shape[0], max(1, self.bitmaps.shape[1] // 2))
            start = stop

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _fill(
        self,
        offsets: cython.const[int64_t][::1],
        items: cython.const[uint32_t][::1],
        weights: cython.const[int64_t][::1],
        start: int64_t,
    ) -> int64_t:
        """Set the bits of as many rows as fit, and return the row after them."""
        stop: int64_t = min(weights.shape[0], start + self.extra.shape[0])
        codes: uint32_t = self.owner.shape[0]
        one: uint64_t = 1
        row: int64_t
        at: int64_t
        for row in range(start, stop):
            word: int64_t = (row - start) >> 6
            bit: uint64_t = one << ((row - start) & 63)
            for at in range(offsets[row], offsets[row + 1]):
                item: uint32_t = items[at]
                if item >= codes or self.owner[item] < 0:
                    continue
                if not self.owner[item]:
                    if self.used + 1 == self.bitmaps.shape[0]:
                        self._take_back(word, bit)
                        return row
                    self.used += 1
                    self.owner[item], self.present[self.used] = self.used, item
                self.bitmaps[self.owner[item], word] |= bit
            self.sums[0] += weights[row]
            if weights[row] != 1:
                self.bitmaps[0, word] |= bit
                self.extra[row - start] = weights[row] - 1
        return stop

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _take_back(self, word: int64_t, bit: uint64_t) -> cython.void:
        bitmap: int64_t
        for bitmap in range(self.used + 1):
            self.bitmaps[bitmap, word] &= ~bit

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _count_tile(self, width: int64_t) -> cython.int:
        """Walk the branches of the items that are present, then clear the tile."""
        work: int64_t = 0
        bitmap: int64_t
        self.lengths[0] = width
        for bitmap in range(1, self.used + 1):
            place: int64_t = self.trie.branch[self.present[bitmap]]
            end: int64_t = self.trie.steps[place, 2] if place else 0
            while place < end:
                work += 8 + self.lengths[self.trie.steps[place, 1] - 1]
                place = place + 1 if self._step(place) else self.trie.steps[place, 2]
                if work > 1 << 25:
                    work = 0
                    with cython.gil:
                        check_stop()
        for bitmap in range(1, self.used + 1):
            self.owner[self.present[bitmap]] = 0
        memset(cython.address(self.bitmaps[0, 0]), 0, 8 * (self.used + 1) * self.bitmaps.shape[1])
        self.used = 0
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _step(self, place: int64_t) -> int64_t:
        """Count a node from its parent's list, and return the length of its own."""
        bitmap: int64_t = self.owner[self.trie.steps[place, 0]]
        if not bitmap:
            return 0
        depth: int64_t = self.trie.steps[place, 1]
        holds: cython.pointer[uint64_t] = cython.address(self.bitmaps[bitmap, 0])
        heavy: cython.pointer[uint64_t] = cython.address(self.bitmaps[0, 0])
        words: cython.pointer[int32_t] = cython.address(self.words[depth - 1, 0])
        bits: cython.pointer[uint64_t] = cython.address(self.bits[depth - 1, 0])
        new_words: cython.pointer[int32_t] = cython.address(self.words[depth, 0])
        new_bits: cython.pointer[uint64_t] = cython.address(self.bits[depth, 0])
        leaf: cython.bint = self.trie.steps[place, 2] == place + 1 and not self.values
        total: int64_t = 0
        kept: int64_t = 0
        at: int64_t
        for at in range(self.lengths[depth - 1]):
            word: int64_t = words[at]
            both: uint64_t = bits[at] & holds[word]
            total += popcount(both)
            if not leaf:
                new_words[kept], new_bits[kept] = word, both
                kept += both != 0
            both &= heavy[word]
            while both:
                total += self.extra[64 * word + lowest_bit(both)]
                both &= both - 1
        self.sums[place] += total
        self.lengths[depth] = kept
        if self.values:
            self.on_path[depth] = bitmap
            self._add_values(place, depth)
        return kept

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _sort_values(self, rows: int64_t) -> cython.void:
        done: uint32_t = 0
        bitmap: int64_t
        at: int64_t
        row: int64_t
        for bitmap in range(1, self.used + 1):
            for at in range((rows + 63) // 64):
                self.starts[bitmap, at] = done
                done += popcount(self.bitmaps[bitmap, at])
        for row in range(rows):
            earlier: uint64_t = (cython.cast(uint64_t, 1) << (row & 63)) - 1
            for at in range(self.row_offsets[row], self.row_offsets[row + 1]):
                item: uint32_t = self.row_items[at]
                if item < self.owner.shape[0] and self.owner[item] > 0:
                    self._value(self.owner[item], row >> 6, earlier)[0] = self.values[at]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _value(self, bitmap: int64_t, word: int64_t, earlier: uint64_t) -> I64s:
        """Of the row that follows the `earlier` ones of its word."""
        rank: int64_t = popcount(self.bitmaps[bitmap, word] & earlier)
        return cython.address(self.sorted_values[self.starts[bitmap, word] + rank])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _add_values(self, place: int64_t, depth: int64_t) -> cython.void:
        high: int64_t = self.value_sums[place, 0]
        low: int64_t = self.value_sums[place, 1]
        at: int64_t
        step: int64_t
        for at in range(self.lengths[depth]):
            bits: uint64_t = self.bits[depth, at]
            while bits:
                earlier: uint64_t = ~bits & bits - 1
                for step in range(1, depth + 1):
                    own: I64s = self._value(self.on_path[step], self.words[depth, at], earlier)
                    high += own[0] >> 32
                    low += cython.cast(uint32_t, own[0])
                bits &= bits - 1
        self.value_sums[place, 0] = high + (low >> 32)
        self.value_sums[place, 1] = cython.cast(uint32_t, low)
