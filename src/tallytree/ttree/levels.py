# cython: infer_types=True
# mypy: disable-error-code="valid-type, attr-defined, has-type, misc, operator"
"""Strategy for dense rows of any number: count a level of a branch in each pass over the tiles.

Invariant: memory holds T-tree nodes and no rows. The search goes depth first. When it meets a node
whose children are not counted, one pass counts those of as many nodes of that level as fit, in
place of all deeper nodes, which the search has then left behind.
"""

from collections.abc import Callable, Iterable
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.tallytree.blocks.bits import popcount
from cython.cimports.tallytree.blocks.pointers import I64s, U64s
from cython.cimports.tallytree.ttree.node import Node
from cython.cimports.tallytree.ttree.search import Search

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

MOST_WORDS = 256  # of a bitmap, so that those down one path stay in the cache
MOST_BATCH = 1 << 22  # candidates
# A candidate adds an elder sibling's item to its parent. Siblings are most frequent first.
Entry = cython.struct(
    count=int64_t, item=uint32_t, parent=uint32_t, first=uint32_t, children=uint32_t
)


def least_bytes(width: int) -> int:
    """For the longest path, with its siblings and bitmaps."""
    return (width + 2) * (20 * width + 8 * MOST_WORDS + 256)


class TooCostly(Exception):
    pass


@cython.final
@cython.cclass
class Levels:
    """`work` sums each leading item's bitmap operations, up to `most` for all together."""

    search: Search
    tiles: object
    label_ids: cython.const[uint32_t][::1]
    entries: cython.pointer[Entry]
    spare: int64_t  # entries, beyond those that the longest path needs
    most_batch: int64_t
    ends: I64s  # of each level's entries
    counted: I64s  # by level: the end of the entries whose children are counted
    held: I64s  # by level: the entry whose bitmap is in `paths`
    paths: U64s
    bitmaps: U64s
    words: int64_t
    work = cython.declare(object, visibility="readonly")
    spent: int64_t
    most: int64_t

    def __init__(
        self, search: Search, label_ids: Any, tiles: Callable[[], Iterable[Any]], most: int
    ) -> None:
        width: int64_t = len(label_ids)
        self.search, self.label_ids, self.tiles, self.most = search, label_ids, tiles, most
        self.work, self.most_batch = np.zeros(width, np.int64), MOST_BATCH
        free: int64_t = search.capacity - search.used
        self.spare = min((free - least_bytes(width)) // cython.sizeof(Entry), 1 << 30)
        self.ends = cython.cast(I64s, search.take(24 * (width + 2)))
        self.counted, self.held = self.ends + width + 2, self.ends + 2 * (width + 2)
        self.paths = cython.cast(U64s, search.take(8 * MOST_WORDS * (width + 2)))
        size: int64_t = cython.sizeof(Entry) * (self.spare + (width + 2) * (width + 1) // 2)
        self.entries = cython.cast(cython.pointer[Entry], search.take(size))

    def grow(self, supports: cython.const[int64_t][::1], first: int, pending: uint8_t[::1]) -> None:
        """Grow the branch of each pending item from `first` on, and clear its flag."""
        start: int64_t = first
        stop: int64_t = start + pending.shape[0]
        self.entries[0] = Entry(count=-1, item=0, parent=0, first=1, children=stop)
        for item in range(stop):
            self.entries[1 + item] = Entry(supports[item], item, 0, 0, 0)
        self.ends[1], self.counted[1] = 1 + stop, 0
        for item in range(start, stop):
            if pending[item - start]:
                before = self.spent
                with cython.nogil:
                    self.visit(1, 1 + item)
                self.work[item], pending[item - start] = self.spent - before, 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def visit(self, level: int64_t, at: int64_t) -> cython.int:
        entry = self.entries + at
        if entry.count < self.search.min_count:
            return 0
        if at >= self.counted[level]:
            with cython.gil:
                self.count_children(level, at)
        depth, used = self.search.depth, self.search.used
        self.spent += at - self.entries[entry.parent].first + 1
        self.search.spend(entry.children)
        node = cython.declare(Node)
        self.search.reserve(cython.address(node), entry.children)
        node.support, node.width, node.leading_count = entry.count, entry.children, entry.children
        for k in range(node.width):
            child = self.entries + entry.first + k
            node.label_ids[k], node.counts[k] = self.label_ids[child.item], child.count
            node.slots[k] = entry.first + k
        self.search.enter(self.label_ids[entry.item])
        if self.search.absorb_perfect_extensions(cython.address(node)):
            for k in range(node.width):
                self.visit(level + 1, node.slots[k])
        self.search.leave(depth)
        self.search.used = used
        return 0

    def count_children(self, level: int64_t, start: int64_t) -> None:
        if self.spent > self.most:
            raise TooCostly
        with cython.nogil:
            stop = self.list_candidates(level, start)
        tile: cython.const[uint64_t][::1]
        for cells in self.tiles() if self.ends[level + 1] > self.ends[level] else ():
            tile = cells.view(np.uint64)
            self.bitmaps = cython.cast(U64s, cython.address(tile[1]))
            self.words = (tile.shape[0] - 1) // self.label_ids.shape[0]
            with cython.nogil:
                self.count_tile(level, start, stop, tile[0])
        with cython.nogil:
            self.keep_frequent(level, start, stop)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def list_candidates(self, level: int64_t, at: int64_t) -> int64_t:
        """For the entries from `at` on. Returns the end of those that had room."""
        entries, least = self.entries, self.search.min_count
        end = self.ends[level]
        room = end + min(max((self.spare - end) // 3, 1), self.most_batch)
        while at < self.ends[level] and end < room:
            entry, parent = entries + at, entries + entries[at].parent
            entry.first = end
            for elder in range(parent.first, at if entry.count >= least else 0):
                # Perfect extensions take no further part.
                if least <= entries[elder].count != parent.count and entry.count != parent.count:
                    entries[end].count, entries[end].item = 0, entries[elder].item
                    entries[end].parent = at
                    end += 1
            entry.children = end - entry.first
            at += 1
        self.ends[level + 1], self.counted[level], self.counted[level + 1] = end, at, 0
        return at

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def bitmap_of(self, level: int64_t, at: int64_t) -> U64s:
        words = self.words
        own: U64s = self.bitmaps + self.entries[at].item * words
        if level == 1:
            return own
        both: U64s = self.paths + level * words
        if self.held[level] != at:
            above: U64s = self.bitmap_of(level - 1, self.entries[at].parent)
            for word in range(words):
                both[word] = above[word] & own[word]
            self.held[level] = at
        return both

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def count_tile(
        self, level: int64_t, start: int64_t, stop: int64_t, scale: int64_t
    ) -> cython.int:
        entries, words = self.entries, self.words
        for above in range(level + 1):
            self.held[above] = -1
        for at in range(start, stop):
            if not entries[at].children:
                continue
            own = self.bitmap_of(level, at)
            for child in range(entries[at].first, entries[at].first + entries[at].children):
                other: U64s = self.bitmaps + entries[child].item * words
                entries[child].count += common_bits(own, other, words) << scale
            self.search.spend(words * entries[at].children // 4)
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def keep_frequent(self, level: int64_t, start: int64_t, stop: int64_t) -> cython.void:
        entries, end = self.entries, self.ends[level]
        for at in range(start, stop):
            first, entries[at].first = entries[at].first, end
            for child in range(first, first + entries[at].children):
                found = entries[child]
                if found.count >= self.search.min_count:
                    place = end
                    while place > entries[at].first and entries[place - 1].count < found.count:
                        entries[place] = entries[place - 1]
                        place -= 1
                    entries[place], end = found, end + 1
            entries[at].children = end - entries[at].first
        self.ends[level + 1] = end


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def common_bits(own: U64s, other: U64s, words: int64_t) -> int64_t:
    total: int64_t = 0
    for start in range(0, words - 7, 8):
        for k in range(8):
            total += popcount(own[start + k] & other[start + k])
    for word in range(words & -8, words):
        total += popcount(own[word] & other[word])
    return total
