# cython: infer_types=True
"""Strategy for the closed sets of up to 64 equally heavy rows: an item's rows are one word.

Invariant: a node lists the words of its open items, and of every other item that is frequent in
its rows and not on the path. A child is closed unless one of the latter, or an open item that
comes after its own, has all of its rows.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.tallytree.blocks.bits import popcount
from cython.cimports.tallytree.blocks.pointers import I64s, U32s, U64s
from cython.cimports.tallytree.ptree.layout import ROW_HEAD
from cython.cimports.tallytree.ttree.node import Node, Rows
from cython.cimports.tallytree.ttree.search import Search, sort_by_count

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)


@cython.cfunc
@cython.nogil
def grow_by_words(
    search: Search, node: cython.pointer[Node], rows: cython.pointer[Rows]
) -> cython.int:
    """For a node whose support is at most 64. A row has as many bits as it weighs."""
    words = cython.cast(U64s, search.take(8 * node.width))
    memset(words, 0, 8 * node.width)
    row, place = rows.cells, 0
    while row < rows.cells + rows.size:
        weight: int64_t = row[1] if row[0] else 0
        bits: uint64_t = ~cython.cast(uint64_t, 0) >> (64 - weight) << place if weight else 0
        for k in range(row[0]):
            words[row[ROW_HEAD + k]] |= bits
        row, place = row + ROW_HEAD + row[0], place + weight
    for k in range(node.width):
        node.slots[k] = k
    if node.leading_count < 256:
        sort_by_count(node)
    return grow_from_words(search, node, words, 0)


@cython.cfunc
@cython.nogil
def grow_from_words(
    search: Search, node: cython.pointer[Node], by_slot: U64s, scale: int64_t
) -> cython.int:
    """Each bit weighs 2**scale. Rows of one item may be missing."""
    words = cython.cast(U64s, search.take(8 * node.width))
    for k in range(node.width):
        words[k] = by_slot[node.slots[k]]
    return grow(search, node, words, scale)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def grow(search: Search, node: cython.pointer[Node], words: U64s, scale: int64_t) -> cython.int:
    child = cython.declare(Node)
    depth, used, width = search.depth, search.used, node.width
    below = cython.cast(U64s, search.take(20 * width))
    counts = child.counts = cython.cast(I64s, below + width)
    label_ids = child.label_ids = cython.cast(U32s, counts + width)
    search.spend(node.leading_count * width)
    for j in range(node.leading_count):
        own, support, min_count = words[j], node.counts[j], search.min_count
        witnessed: cython.bint = support < min_count
        if popcount(own) << scale == support:
            for k in range(j + 1, width):
                witnessed |= own & words[k] == own
        if witnessed:
            continue
        search.enter(node.label_ids[j])
        kept: int64_t = 0
        for k in range(j):
            count: int64_t = popcount(own & words[k]) << scale
            if count == support:
                search.enter(node.label_ids[k])
            else:
                below[kept], counts[kept] = own & words[k], count
                label_ids[kept] = node.label_ids[k]
                kept += count >= min_count
        search.report(support)
        if kept and search.depth < search.max_len and search.depth + kept >= search.min_len:
            child.leading_count = kept
            for k in range(j + 1, width):
                below[kept] = own & words[k]
                kept += popcount(own & words[k]) << scale >= min_count
            child.width = kept
            grow(search, cython.address(child), below, scale)
        search.leave(depth)
    search.used = used
    return 0
