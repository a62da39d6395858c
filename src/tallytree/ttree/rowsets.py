# cython: infer_types=True
# mypy: disable-error-code="valid-type, attr-defined, has-type"
"""Strategy for closed and maximal sets of few rows and many items: search the sets of rows.

Invariant: a node is a set of rows with the list of all items that they share, and it has every row
that holds that list. So each list is a closed set. A node adds a row after the one that made it,
and is left to another branch if that brings in an earlier row too (as in Carpenter, by Pan et al.).
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.tallytree.blocks.bits import lowest_bit, popcount
from cython.cimports.tallytree.blocks.pointers import U32s, U64s
from cython.cimports.tallytree.ttree.search import Search

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

MOST_WORDS = 16


@cython.final
@cython.cclass
class RowSets:
    """A bitmap for each item, with all of its rows. No item is in every row."""

    search: Search
    bitmaps: cython.const[uint64_t][:, ::1]
    scales: cython.const[uint8_t][::1]
    label_ids: cython.const[uint32_t][::1]
    words: int64_t

    def __init__(self, search: Search, bitmaps: Any, scales: Any, label_ids: Any) -> None:
        self.search, self.bitmaps, self.scales, self.label_ids = search, bitmaps, scales, label_ids
        self.words = len(scales)

    def grow(self) -> None:
        # In the order of their labels, so that the results need no sorting.
        items: uint32_t[::1] = np.argsort(self.label_ids).astype(np.uint32)
        with cython.nogil:
            self.visit(cython.address(items[0]), items.shape[0], cython.NULL, -1)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def weight(self, rows: U64s, within: U64s) -> int64_t:
        total: int64_t = 0
        for word in range(self.words):
            total += popcount(rows[word] & within[word]) << self.scales[word]
        return total

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def visit(self, items: U32s, count: int64_t, before: U64s, added: int64_t) -> cython.int:
        """The items are those of the rows `before` that the row `added` holds too."""
        rows = cython.declare(uint64_t[16])
        later = cython.declare(uint64_t[16])
        one: uint64_t = 1
        self.search.spend(count * self.words)
        for word in range(self.words):
            common: uint64_t = ~cython.cast(uint64_t, 0)
            some: uint64_t = 0
            for k in range(count):
                common &= self.bitmaps[items[k], word]
                some |= self.bitmaps[items[k], word]
            shift: int64_t = added - 64 * word
            earlier: uint64_t = 0 if shift <= 0 else (one << shift) - 1 if shift < 64 else one - 2
            if earlier and common & earlier & ~before[word]:
                return 0
            rows[word], later[word] = common, some & ~common & ~earlier
        support = self.weight(rows, rows)
        if support >= self.search.min_count:
            if not self.search.maximal or self.is_maximal(rows, count):
                self.report(items, count, support)
            if self.search.maximal:
                return 0
        used = self.search.used
        kept = cython.cast(U32s, self.search.take(4 * count + 4))
        reach = support + self.weight(later, later)
        for word in range(self.words):
            while later[word] and reach >= self.search.min_count:
                bit = lowest_bit(later[word])
                found: int64_t = 0
                for k in range(count):
                    kept[found] = items[k]
                    found += self.bitmaps[items[k], word] >> bit & 1
                if self.search.depth + found >= self.search.min_len:
                    self.visit(kept, found, rows, 64 * word + bit)
                later[word] &= later[word] - 1
                reach -= one << self.scales[word]
        self.search.used = used
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def is_maximal(self, rows: U64s, count: int64_t) -> cython.bint:
        """Whether only its own items, which are so many, are frequent in these rows."""
        if self.weight(rows, rows) == self.search.min_count:
            return True
        for item in range(self.bitmaps.shape[0]):
            own = cython.cast(U64s, cython.address(self.bitmaps[item, 0]))
            count -= self.weight(own, rows) >= self.search.min_count
            if count < 0:
                return False
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def report(self, items: U32s, count: int64_t, support: int64_t) -> cython.int:
        depth = self.search.depth
        self.search.enter_all(cython.address(self.label_ids[0]), items, count)
        self.search.report(support)
        self.search.leave(depth)
        return 0
