# cython: infer_types=True
# mypy: disable-error-code="valid-type"
"""Strategy for few rows, and for closed and maximal sets of dense ones: a bit for each row.

Invariant: a set's support is the sum, over the words of its items' common bits, of the number of
bits shifted by that word's scale. A row of weight w has a bit at each scale that is set in w.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.tallytree.blocks.bits import lowest_bit, popcount
from cython.cimports.tallytree.blocks.pointers import I64s, U8s, U32s, U64s
from cython.cimports.tallytree.ptree.layout import ROW_HEAD
from cython.cimports.tallytree.ttree.intersections import grow_from_masks
from cython.cimports.tallytree.ttree.masks import merge_equal
from cython.cimports.tallytree.ttree.node import BY_COST, FEW_WORDS, Node, Rows
from cython.cimports.tallytree.ttree.search import Search, sort_by_count
from cython.cimports.tallytree.ttree.words import grow_from_words

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

# The bitmap of the item in slot s is bits[s * words:][:words]. `width` is that of the node
# for which the rows were last merged.
Bitmaps = cython.struct(bits=U64s, scales=U8s, words=int64_t, width=int64_t)
# Its rows are the words of its item's bitmap that are not zero, which `picks` lists. With
# `may_skip` they are many, and make up its support: a cut may have left out rows of one item.
Child = cython.struct(node=Node, maps=Bitmaps, rows=U64s, picks=U32s, may_skip=cython.bint)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def lay_out(rows: cython.pointer[Rows], starts: cython.pointer[int64_t]) -> cython.bint:
    """Set starts[s] to the first word of scale s, up to starts[32].

    Returns whether it takes fewer words to give a row as many plain bits as it weighs.
    """
    memset(starts, 0, 8 * 33)
    row, total = rows.cells, 0
    while row < rows.cells + rows.size:
        weight: int64_t = row[1]
        total, scale = total + weight, 0
        while weight:
            starts[scale + 1] += weight & 1
            weight, scale = weight >> 1, scale + 1
        row += ROW_HEAD + row[0]
    for scale in range(32):
        starts[scale + 1] = starts[scale] + (starts[scale + 1] + 63) // 64
    if (total + 63) // 64 > starts[32]:
        return False
    for scale in range(32):
        starts[scale + 1] = (total + 63) // 64
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def bitmap_words(rows: cython.pointer[Rows]) -> int64_t:
    starts = cython.declare(int64_t[33])
    lay_out(rows, starts)
    return starts[32]


@cython.cfunc
@cython.nogil
def grow_by_bitmaps(
    search: Search, node: cython.pointer[Node], rows: cython.pointer[Rows]
) -> cython.int:
    places = cython.declare(int64_t[33])
    maps = cython.declare(Bitmaps)
    plain = lay_out(rows, places)
    words = maps.words = places[32]
    maps.width = node.width
    maps.bits = cython.cast(U64s, search.take(8 * words * node.width))
    maps.scales = cython.cast(U8s, search.take(words))
    memset(maps.bits, 0, 8 * words * node.width)
    for scale in range(32):
        for word in range(places[scale], places[scale + 1]):
            maps.scales[word] = scale
        places[scale] *= 64
    row = rows.cells
    while row < rows.cells + rows.size:
        weight: int64_t = row[1]
        scale = 0
        while weight:
            if plain or weight & 1:
                column = maps.bits + places[scale] // 64
                bit = cython.cast(uint64_t, 1) << (places[scale] & 63)
                places[scale] += 1
                for k in range(row[0]):
                    column[row[ROW_HEAD + k] * words] |= bit
            weight, scale = weight - 1 if plain else weight >> 1, 0 if plain else scale + 1
        row += ROW_HEAD + row[0]
    for k in range(node.width):
        node.slots[k] = k
    return grow(search, node, cython.address(maps))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def intersect(
    own: U64s, other: U64s, picks: U32s, scales: U8s, words: int64_t, out: U64s
) -> int64_t:
    """The support of the bits common to `own` and to the words of `other` that `picks` lists."""
    support: int64_t = 0
    if words == 1:
        out[0] = own[0] & other[picks[0]]
        return popcount(out[0]) << scales[0]
    if words and scales[words - 1]:
        for word in range(words):
            common: uint64_t = own[word] & other[picks[word]]
            out[word] = common
            support += popcount(common) << scales[word]
    else:
        for word in range(words):
            common = own[word] & other[picks[word]]
            out[word] = common
            support += popcount(common)
    return support


@cython.cfunc
@cython.nogil
def look_ahead(
    search: Search,
    node: cython.pointer[Node],
    maps: cython.pointer[Bitmaps],
    picks: U32s,
    own: U64s,
) -> cython.int:
    """If all open items are frequent together, no other set here can be maximal."""
    words = maps.words
    for word in range(words):
        picks[word] = word
    memcpy(own, maps.bits + node.slots[node.leading_count - 1] * words, 8 * words)
    support = node.counts[node.leading_count - 1]
    for k in range(node.leading_count - 2, -1, -1):
        support = intersect(own, maps.bits + node.slots[k] * words, picks, maps.scales, words, own)
        if support < search.min_count:
            return 0
    for k in range(node.leading_count, node.width):
        other = maps.bits + node.slots[k] * words
        if intersect(own, other, picks, maps.scales, words, own + words) >= search.min_count:
            return 1
    for k in range(node.leading_count):
        search.enter(node.label_ids[k])
    search.report(support)
    return 1


@cython.cfunc
@cython.nogil
def grow(search: Search, node: cython.pointer[Node], maps: cython.pointer[Bitmaps]) -> cython.int:
    depth, used = search.depth, search.used
    masks_fit: cython.bint = node.width <= 64 and 8192 * maps.words < search.capacity - used
    many: cython.bint = maps.words > FEW_WORDS and node.leading_count > 3
    if search.maximal:  # its rows merge only where all items agree, so some must have gone
        many = maps.words > 4 * FEW_WORDS and node.leading_count > 7 and node.width + 3 < maps.width
    if search.keeps_rarer_items and masks_fit and many and search.strategy == BY_COST:
        hand_over(search, node, maps)
        search.used = used
        return 0
    if node.leading_count < 256:
        sort_by_count(node)
    folded = cython.declare(Bitmaps)
    if maps.words > 1 and node.support <= 48 and node.leading_count > 2:
        maps = cython.address(folded) if fold(search, node, maps, cython.address(folded)) else maps
    own = cython.cast(U64s, search.take(20 * maps.words * search.maximal))
    if maps.words == 1 and search.closed:
        grow_from_words(search, node, maps.bits, maps.scales[0])
    elif not search.maximal or not look_ahead(
        search, node, maps, cython.cast(U32s, own + 2 * maps.words), own
    ):
        grow_children(search, node, maps, 0, node.leading_count)
    search.leave(depth)
    search.used = used
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def rotated(word: uint64_t, by: int64_t) -> uint64_t:
    return word << by | word >> (-by & 63)


@cython.cfunc
@cython.nogil
def fold(
    search: Search,
    node: cython.pointer[Node],
    maps: cython.pointer[Bitmaps],
    folded: cython.pointer[Bitmaps],
) -> cython.int:
    """Lay a few scattered rows into one plain word, if each word can be rotated into a gap."""
    sources = cython.declare(int64_t[64])
    turns = cython.declare(int64_t[64])
    words, taken, count = maps.words, cython.cast(uint64_t, 0), 0
    for word in range(words):
        rows: uint64_t = 0
        for k in range(node.width):
            rows |= maps.bits[node.slots[k] * words + word]
        for _ in range(1 << maps.scales[word] if rows else 0):
            turn: int64_t = 0
            while rotated(rows, turn) & taken:
                turn += 1
                if turn == 64:
                    return 0
            taken |= rotated(rows, turn)
            sources[count], turns[count] = word, turn
            count += 1
    folded.bits = cython.cast(U64s, search.take(8 * node.width + 1))
    folded.scales = cython.cast(U8s, folded.bits + node.width)
    folded.scales[0], folded.words, folded.width = 0, 1, maps.width
    for k in range(node.width):
        own = maps.bits + node.slots[k] * words
        rows = 0
        for at in range(count):
            rows |= rotated(own[sources[at]], turns[at])
        folded.bits[k], node.slots[k] = rows, k
    return 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def transpose(block: U64s) -> cython.void:
    """Of 64 by 64 bits: swap the off-diagonal halves, then quarters, and so on."""
    mask: uint64_t = ~cython.cast(uint64_t, 0)
    for level in range(6):
        step: int64_t = 32 >> level
        mask ^= mask << step
        for half in range(32 // step):
            for k in range(2 * half * step, (2 * half + 1) * step):
                swapped: uint64_t = (block[k] >> step ^ block[k + step]) & mask
                block[k] ^= swapped << step
                block[k + step] ^= swapped


@cython.cfunc
@cython.nogil
def hand_over(
    search: Search, node: cython.pointer[Node], maps: cython.pointer[Bitmaps]
) -> cython.int:
    """Bitmaps stay as long as they are, where masks merge."""
    block = cython.declare(uint64_t[64])
    held = cython.cast(U64s, search.take(16 * 64 * (maps.words + 1)))
    weights = cython.cast(I64s, held + 64 * (maps.words + 1))
    count: int64_t = 0
    for word in range(maps.words):
        memset(block, 0, 512)
        for k in range(node.width):
            block[k] = maps.bits[node.slots[k] * maps.words + word]
        transpose(block)
        for k in range(64):
            held[count], weights[count] = block[k], cython.cast(int64_t, 1) << maps.scales[word]
            count += block[k] != 0
    if not search.maximal:
        return grow_from_masks(search, node, held, weights, count)
    rows = cython.declare(Rows)
    rows.count, rows.size = merge_equal(search, held, weights, count), 0
    for row in range(rows.count):
        rows.size += ROW_HEAD + popcount(held[row])
    if node.support >> 32 or 8 * rows.size > search.capacity - search.used:
        maps.width = 0
        return grow(search, node, maps)
    out = rows.cells = cython.cast(U32s, search.take(4 * rows.size))
    for row in range(rows.count):
        out[0], out[1] = popcount(held[row]), weights[row]
        out += ROW_HEAD
        while held[row]:
            out[0] = lowest_bit(held[row])
            out, held[row] = out + 1, held[row] & (held[row] - 1)
    return grow_by_bitmaps(search, node, cython.address(rows))


def grow_from_bitmaps(
    search: Search,
    prefix: Any,
    bitmaps: cython.const[uint64_t][:, ::1],
    scales: cython.const[uint8_t][::1],
    first: int64_t,
    pending: uint8_t[::1],
) -> None:
    """Grow the branch of each pending item from `first` on, as `grow_branches` does."""
    label_ids: cython.const[uint32_t][::1] = prefix.label_ids
    supports: cython.const[int64_t][::1] = prefix.supports
    slots: uint32_t[::1] = np.arange(label_ids.shape[0], dtype=np.uint32)
    root = cython.declare(Node)
    root.width, root.leading_count = slots.shape[0], first + pending.shape[0]
    root.label_ids = cython.cast(U32s, cython.address(label_ids[0]))
    root.counts, root.slots = (
        cython.cast(I64s, cython.address(supports[0])),
        cython.address(slots[0]),
    )
    maps = cython.declare(Bitmaps)
    maps.bits, maps.words = cython.cast(U64s, cython.address(bitmaps[0, 0])), scales.shape[0]
    maps.scales, maps.width = cython.cast(U8s, cython.address(scales[0])), root.width + 64
    with cython.nogil:
        for at in range(pending.shape[0]):
            if pending[at]:
                grow_children(
                    search, cython.address(root), cython.address(maps), first + at, first + at + 1
                )
                pending[at] = 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def shared_support(child: cython.pointer[Child], other: U64s) -> int64_t:
    """The common bits go to the child's next free slot."""
    words = child.maps.words
    out = child.maps.bits + child.node.width * words
    return intersect(child.rows, other, child.picks, child.maps.scales, words, out)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def lies_within(child: cython.pointer[Child], other: U64s) -> cython.bint:
    for word in range(child.maps.words):
        if child.rows[word] & ~other[child.picks[word]]:
            return False
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_if_frequent(
    child: cython.pointer[Child], label_id: uint32_t, other: U64s, min_count: int64_t
) -> int64_t:
    support, at = child.node.support, child.node.width
    # A perfect extension goes to the path, and needs no bits.
    if not (child.may_skip and lies_within(child, other)):
        support = shared_support(child, other)
    child.node.label_ids[at], child.node.counts[at], child.node.slots[at] = label_id, support, at
    child.node.width = at + (support >= min_count)
    return support


@cython.cfunc
@cython.nogil
def grow_children(
    search: Search,
    node: cython.pointer[Node],
    maps: cython.pointer[Bitmaps],
    first: int64_t,
    last: int64_t,
) -> cython.int:
    child = cython.declare(Child)
    words, width, depth, used = maps.words, node.width, search.depth, search.used
    search.reserve(cython.address(child.node), width)
    child.rows = cython.cast(U64s, search.take((8 * (width + 1) + 5) * words))
    child.maps.bits, child.maps.width = child.rows + words, maps.width
    child.picks = cython.cast(U32s, child.maps.bits + width * words)
    child.maps.scales = cython.cast(U8s, child.picks + words)
    bits, slots, label_ids, own = maps.bits, node.slots, node.label_ids, cython.address(child)
    for j in range(first, last):
        support, min_count = node.counts[j], search.min_count
        if support < min_count:
            continue
        # Words without a row of the child are left out from here down.
        source = bits + slots[j] * words
        kept: int64_t = 0
        for word in range(words):
            child.rows[kept], child.picks[kept] = source[word], word
            child.maps.scales[kept] = maps.scales[word]
            kept += source[word] != 0
        child.maps.words, child.node.support, child.node.width = kept, support, 0
        search.spend(kept * width)

        rarer_end: int64_t = width if search.keeps_rarer_items and kept else 0
        witnessed: cython.bint = False
        for k in range(j + 1, rarer_end):
            other = bits + slots[k] * words
            if not child.rows[0] & ~other[child.picks[0]] and node.counts[k] >= support:
                witnessed = shared_support(own, other) == support
                if witnessed:
                    break
        if witnessed:
            continue
        child.may_skip = kept > FEW_WORDS and shared_support(own, source) == support
        is_leaf: cython.bint = True
        for k in range(j):
            count = add_if_frequent(own, label_ids[k], bits + slots[k] * words, min_count)
            is_leaf &= (count < min_count) | (count == support)
        child.node.leading_count = child.node.width
        for k in range(j + 1, rarer_end if search.maximal or not is_leaf else 0):
            add_if_frequent(own, label_ids[k], bits + slots[k] * words, min_count)
            if is_leaf and child.node.width > child.node.leading_count:
                break
        search.enter(label_ids[j])
        if search.absorb_perfect_extensions(cython.address(child.node)):
            grow(search, cython.address(child.node), cython.address(child.maps))
        search.leave(depth)
    search.used = used
    return 0
