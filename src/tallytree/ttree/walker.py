# cython: infer_types=True
# mypy: disable-error-code="valid-type"
"""Expand a T-tree block into itemsets, so that the miner knows no output format.

A block lists nodes in preorder, from the root, as runs: each goes down to a node that has itemsets.
It has three arrays: the depth at which each run starts; the items, doubled, plus one for a perfect
extension, and with LAST_BIT at the end of a run; and the total support at the end of each run.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.tallytree.blocks.pointers import U32s, U64s
from cython.cimports.tallytree.ttree.node import LAST_BIT

from tallytree.blocks.results import Itemsets
from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def sort_by_item(path: U64s, spare: U64s, length: int64_t) -> cython.void:
    """A radix sort on the upper half of each entry, a byte at a time."""
    starts = cython.declare(uint32_t[257])
    bits: uint64_t = 0
    for k in range(length):
        bits |= path[k]
    shift: int64_t = 32
    while shift < 64 and bits >> shift:
        memset(starts, 0, cython.sizeof(starts))
        for k in range(length):
            starts[(path[k] >> shift & 255) + 1] += 1
        for k in range(256):
            starts[k + 1] += starts[k]
        for k in range(length):
            spare[starts[path[k] >> shift & 255]] = path[k]
            starts[path[k] >> shift & 255] += 1
        memcpy(path, spare, 8 * length)
        shift += 8


@cython.cfunc
def _longest(depths: cython.const[uint32_t][::1], items: cython.const[uint32_t][::1]) -> int64_t:
    """The items on the block's longest path."""
    longest: int64_t = 0
    at: int64_t = 0
    with cython.nogil:
        for run in range(depths.shape[0]):
            start = at
            while not items[at] >> LAST_BIT:
                at += 1
            at += 1
            longest = max(longest, depths[run] + at - start)
    return longest


def depths_of(block: Any) -> Any:
    firsts, cells, _ = block
    ends = np.flatnonzero(cells >> LAST_BIT)
    lengths = np.diff(ends, prepend=-1)
    return np.repeat(firsts + lengths - 1 - ends, lengths) + np.arange(len(cells))


def nodes_of(block: Any) -> list[Any]:
    """The depth, item and support of each node. The support is 0 on the way to others."""
    _, cells, totals = block
    supports = np.zeros(len(cells), np.int64)
    supports[cells >> LAST_BIT > 0] = totals
    return [depths_of(block).astype(np.uint32), cells << 1 >> 1, supports]


@cython.final
@cython.cclass
class Walker:
    """Gives each node's itemsets shortest first, then by their items, and at most `most` of them.

    Nodes below `min_count` are passed over. With `unexpanded`, items come doubled as in the block,
    and up to so many keep their mark: a row then stands for a set with any choice of those.
    """

    depths: cython.const[uint32_t][::1]
    items: cython.const[uint32_t][::1]
    supports: cython.const[int64_t][::1]
    min_len: int64_t
    max_len: int64_t
    min_count: int64_t
    most: int64_t
    unexpanded: int64_t
    shift: int64_t
    buffers: object
    path: U64s  # item << 32 | depth; the first `ordered` entries ascend
    required: U32s
    extensions: U32s
    chosen: U32s  # positions in `extensions`, ascending
    length: int64_t
    ordered: int64_t
    required_count: int64_t
    chosen_count: int64_t
    next_run: int64_t
    next_item: int64_t
    left: int64_t  # of `most`, for the node being expanded; 0 between nodes

    def __init__(
        self,
        block: Any,
        min_len: int,
        max_len: int | None,
        min_count: int,
        most: int | None,
        unexpanded: int | None = None,
    ) -> None:
        self.depths, self.items, self.supports = block
        longest = _longest(self.depths, self.items) + 1
        self.min_len, self.max_len = min(min_len, longest), min(max_len or longest, longest)
        self.min_count, self.most = min_count, min(most or 1 << 62, 1 << 62)
        self.unexpanded, self.shift = unexpanded or 0, unexpanded is None
        buffers: uint64_t[:, ::1] = np.empty((4, longest), np.uint64)
        self.buffers, self.path = buffers, cython.address(buffers[0, 0])
        self.required = cython.cast(U32s, cython.address(buffers[1, 0]))
        self.extensions = cython.cast(U32s, cython.address(buffers[2, 0]))
        self.chosen = cython.cast(U32s, cython.address(buffers[3, 0]))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def advance(self) -> cython.bint:
        """Go to the next node that has itemsets, and choose its first."""
        path = self.path
        while self.next_run < self.depths.shape[0]:
            run, self.next_run = self.next_run, self.next_run + 1
            depth = self.depths[run]
            if not depth:
                self.ordered = 0
            elif depth < self.length:
                kept: int64_t = 0
                ordered: int64_t = 0
                for k in range(self.length):
                    entry = path[k]
                    path[kept] = entry
                    kept += cython.cast(uint32_t, entry) < depth
                    ordered = kept if k < self.ordered else ordered
                self.ordered = ordered
            at = self.next_item
            cell: uint64_t = 0
            while not cell >> LAST_BIT:
                cell = self.items[at]
                path[depth] = (cell ^ cell >> LAST_BIT << LAST_BIT) << 32 | depth
                at, depth = at + 1, depth + 1
            self.next_item, self.length = at, depth
            if self.supports[run] < self.min_count:
                continue
            ordered = max(self.ordered, 1)
            while ordered < depth and path[ordered - 1] < path[ordered]:
                ordered += 1
            self.ordered = ordered
            if self.length - self.ordered > 32:
                sort_by_item(path, cython.cast(U64s, self.required), self.length)
                self.ordered = self.length
            for j in range(self.ordered, self.length):
                entry, k = path[j], j
                while k and path[k - 1] > entry:
                    path[k], k = path[k - 1], k - 1
                path[k] = entry
            self.ordered = self.length
            required: int64_t = self.length
            for k in range(self.length):
                required -= path[k] >> 32 & 1
            all_fit: cython.bint = required >= self.min_len and self.length <= self.max_len
            staying: int64_t = self.unexpanded * all_fit
            marked: int64_t = 0
            required = 0
            for k in range(self.length):
                item: int64_t = path[k] >> 32
                self.required[required] = item >> self.shift
                self.extensions[marked] = (item & -2) >> self.shift
                staying -= item & 1
                marked += item & 1 & (staying < 0)
                required = k + 1 - marked
            self.required[required] = self.extensions[marked] = 0xFFFFFFFF  # ends each merge
            self.required_count, self.left = required, self.most
            if self.choose_first(max(self.min_len - required, 0)):
                return True
        self.left = 0
        return False

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def choose_first(self, count: int64_t) -> cython.bint:
        if self.required_count + count > min(self.length, self.max_len):
            return False
        for k in range(count):
            self.chosen[k] = k
        self.chosen[count], self.chosen_count = self.length - self.required_count, count
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def choose_next(self) -> cython.bint:
        chosen, k = self.chosen, self.chosen_count - 1
        while k >= 0 and chosen[k] + 1 == chosen[k + 1]:
            k -= 1
        if k < 0:
            return self.choose_first(self.chosen_count + 1)
        chosen[k] += 1
        for later in range(k + 1, self.chosen_count):
            chosen[later] = chosen[later - 1] + 1
        return True

    def take(self, size: int64_t) -> Itemsets:
        """The next itemsets, in about `size` bytes at most. None are left once it gives none."""
        most_sets, most_items = max(size // 40, 1), max(size * 3 // 20, self.max_len)
        arrays = (
            np.empty(most_sets + 1, np.int64),
            np.empty(most_items, np.uint32),
            np.empty(most_sets, np.int64),
        )
        offsets: int64_t[::1] = arrays[0]
        items: uint32_t[::1] = arrays[1]
        counts: int64_t[::1] = arrays[2]
        made, used = 0, 0
        with cython.nogil:
            offsets[0] = 0
            while made < most_sets and (self.left or self.advance()):
                length = self.required_count + self.chosen_count
                if used + length > most_items:
                    break
                out: U32s = cython.address(items[used])
                required: U32s = self.required
                chosen: U32s = self.chosen
                extensions = self.extensions
                if not self.chosen_count:
                    memcpy(out, required, 4 * length)
                for k in range(length if self.chosen_count else 0):
                    a, b = required[0], extensions[chosen[0]]
                    out[k] = min(a, b)
                    required += a < b
                    chosen += a > b
                used += length
                offsets[made + 1], counts[made] = used, self.supports[self.next_run - 1]
                made += 1
                self.left = self.left - 1 if self.choose_next() else 0
        return Itemsets(arrays[0][: made + 1], arrays[1][:used], arrays[2][:made])
