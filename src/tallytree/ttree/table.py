# cython: infer_types=True
# mypy: disable-error-code="valid-type"
"""Strategy for a dozen items or so: one weight for each possible row, summed into every support.

Invariant: after `sum_supersets`, entry m is the total support of the set whose mask is m, for all
sets of two items or more. Supports are below 2**32.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint32_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.tallytree.blocks.bits import popcount
from cython.cimports.tallytree.blocks.pointers import I64s, U8s, U32s, U64s
from cython.cimports.tallytree.ttree.node import Node
from cython.cimports.tallytree.ttree.search import Search

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def sum_supersets(supports: U32s, size: int64_t) -> cython.void:
    """Turn row weights into total supports: entry m gains every entry whose mask contains m."""
    for start in range(0, size, 16):  # fixed lengths, so that these loops unroll
        block = supports + start
        for k in range(8):
            block[k] += block[k + 8]
        for k in range(4):
            block[k] += block[k + 4]
            block[k + 8] += block[k + 12]
        for k in range(4):
            block[4 * k] += block[4 * k + 1] + block[4 * k + 2] + block[4 * k + 3]
            block[4 * k + 1] += block[4 * k + 3]
            block[4 * k + 2] += block[4 * k + 3]
    step: int64_t = 16
    while step < size:
        start = 0
        while start < size:
            block = supports + start
            for k in range(step):
                block[k] += block[k + step]
            start += 2 * step
        step *= 2


@cython.cfunc
@cython.nogil
def tally_sizes(search: Search, supports: U32s, width: int64_t) -> cython.int:
    """Count the frequent sets by size without visiting them, sixteen entries at a time."""
    lanes = cython.declare(uint32_t[272])
    sizes = cython.declare(int64_t[21])
    memset(lanes, 0, 64 * max(width - 3, 1))
    memset(sizes, 0, cython.sizeof(sizes))
    min_count: uint32_t = search.min_count
    high: int64_t
    for high in range(max(1 << width >> 4, 1)):
        block = supports + 16 * high
        if block[0] >= min_count:
            size: int64_t = popcount(high)
            lane: U32s = cython.address(lanes[16 * size])
            for k in range(16):
                lane[k] += block[k] >= min_count
    for high in range(max(width - 3, 1)):
        for k in range(16):
            sizes[high + popcount(k)] += lanes[16 * high + k]
    for size in range(1, width + 1):
        if sizes[size]:
            search.tally(size, sizes[size])
    return 0


@cython.cfunc
@cython.nogil
def visit(
    search: Search, label_ids: U32s, supports: U32s, mask: int64_t, candidates: U8s, count: int64_t
) -> cython.int:
    """Report every frequent set that adds some of the candidates to `mask`."""
    below = cython.declare(cython.uchar[16])
    depth = search.depth
    for j in range(count):
        child = mask | 1 << candidates[j]
        support: int64_t = supports[child]
        search.enter(label_ids[candidates[j]])
        kept: int64_t = 0
        for k in range(j):
            together: int64_t = supports[child | 1 << candidates[k]]
            if together == support:
                search.extend(label_ids[candidates[k]])
            else:
                below[kept] = candidates[k]
                kept += together >= search.min_count
        search.report(support)
        if kept and search.required[search.depth] < search.max_len:
            visit(search, label_ids, supports, child, below, kept)
        search.leave(depth)
    return 0


@cython.cfunc
@cython.nogil
def grow_by_table(
    search: Search,
    node: cython.pointer[Node],
    width: int64_t,
    masks: U64s,
    weights: I64s,
    count: int64_t,
) -> cython.int:
    """Grow the subtrees of the node's first `width` items, at most 16."""
    used = search.used
    size: int64_t = max(1 << width, 16)
    supports = cython.cast(U32s, search.take(4 * size))
    memset(supports, 0, 4 * size)
    low: uint64_t = (1 << width) - 1
    for row in range(count):
        supports[masks[row] & low] += weights[row]
    sum_supersets(supports, size)
    supports[0] = node.support
    candidates = cython.declare(cython.uchar[16])
    for k in range(min(width, 16)):  # rows of one item have been left out, so these sums fall short
        supports[1 << k], candidates[k] = node.counts[k], k
    search.spend(4 * size)
    if search.sizes_only:
        tally_sizes(search, supports, width)
    else:
        visit(search, node.label_ids, supports, 0, candidates, width)
    search.used = used
    return 0
