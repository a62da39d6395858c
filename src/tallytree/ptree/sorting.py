# cython: infer_types=True
# mypy: disable-error-code="valid-type"
"""From rows to a P-tree: rank and sort each row, sort the rows, and merge what they share.

Rows are in preorder when a prefix comes before its extensions, and rarer siblings come first.
Cutting by leading item keeps that order, so a partition's trees need no second sort.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t, int64_t, uint16_t, uint32_t, uint64_t
from cython.cimports.tallytree.blocks.pointers import I64s, U16s, U32s, U64s
from cython.cimports.tallytree.ptree.layout import LONG_HEADER, STRIDE
from cython.cimports.tallytree.ptree.nodes import write_node

from tallytree.blocks.results import Itemsets
from tallytree.errors import require_compiled
from tallytree.ptree.nodes import PADDING, item_span

require_compiled(cython.compiled, __name__)

Code = cython.fused_type(uint16_t, uint32_t)
Place = cython.fused_type(uint32_t, int64_t)


def _by_rank(ranks: Any) -> Any:
    """Each rank from 0 on, above its code. Sorting these is several times quicker than argsort."""
    codes = np.flatnonzero(ranks >= 0)
    return np.sort(ranks[codes].astype(np.int64) << 32 | codes)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def take_places(
    keys: cython.pointer[cython.const[Code]], nexts: cython.pointer[Place], places: I64s
) -> cython.void:
    """Take eight keys' next places. They are loaded first: a load waits for earlier stores."""
    loaded = cython.declare(int64_t[8])
    for k in range(8):
        loaded[k] = keys[k]
    for k in range(8):
        places[k] = nexts[loaded[k]]
        nexts[loaded[k]] = places[k] + 1


def rank_rows(
    lengths: cython.const[uint32_t][::1],
    codes: cython.const[Code][::1],
    ranks: cython.const[int32_t][::1],
) -> tuple[Any, Any]:
    """Offsets and items of the rows, with codes turned into ascending ranks, less those below 0.

    Listing each label's rows, then dealing the labels out in rank order, sorts all rows at once in
    linear time. STRIDE spare items follow the last row.
    """
    by_rank: int64_t[::1] = _by_rank(np.asarray(ranks))
    ends: uint32_t[::1] = np.zeros(ranks.shape[0] + 1, np.uint32)
    holders: uint32_t[::1] = np.empty(codes.shape[0], np.uint32)
    offsets_array = np.zeros(lengths.shape[0] + 2, np.int64)
    offsets: int64_t[::1] = offsets_array
    items_array = np.empty(codes.shape[0] + STRIDE, np.uint32)
    items: uint32_t[::1] = items_array
    places = cython.declare(int64_t[8])
    cells: int64_t = codes.shape[0]
    with cython.nogil:
        for at in range(0, cells - 7, 8):
            take_places(cython.address(codes[at]), cython.address(ends[1]), places)
        for at in range(cells - cells % 8, cells):
            ends[codes[at] + 1] += 1
        total: int64_t = 0
        for code in range(ranks.shape[0]):
            total, ends[code + 1] = total + ends[code + 1], total
        at, total = 0, 0
        for row in range(lengths.shape[0]):
            offsets[row + 1] = total
            for k in range(at, at + lengths[row]):
                items[k] = row  # until the holders are listed
                total += ranks[codes[k]] >= 0
            at += lengths[row]
        for at in range(0, cells - 7, 8):
            take_places(cython.address(codes[at]), cython.address(ends[1]), places)
            for k in range(8):
                holders[places[k]] = items[at + k]
        for at in range(cells - cells % 8, cells):
            holders[ends[codes[at] + 1]] = items[at]
            ends[codes[at] + 1] += 1
        for turn in range(by_rank.shape[0]):
            code, rank = cython.cast(uint32_t, by_rank[turn]), by_rank[turn] >> 32
            at, stop = ends[code], ends[code + 1]
            while at + 8 <= stop:
                take_places(cython.address(holders[at]), cython.address(offsets[1]), places)
                for k in range(8):
                    items[places[k]] = rank
                at += 8
            for k in range(at, stop):
                items[offsets[holders[k] + 1]] = rank
                offsets[holders[k] + 1] += 1
    return offsets_array[: lengths.shape[0] + 1], items_array[: total + STRIDE]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def digit(offsets: I64s, items: U32s, row: uint64_t, depth: int64_t) -> uint32_t:
    return ~items[offsets[row] + depth] if offsets[row] + depth < offsets[row + 1] else 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def sort_ties(
    offsets: I64s, items: U32s, rows: U64s, count: int64_t, depth: int64_t
) -> cython.void:
    """Three-way radix quicksort of rows that agree in their first `depth` items."""
    while count > 1:
        pivot = digit(offsets, items, rows[count // 2], depth)
        below, at, above = 0, 0, count
        while at < above:
            value = digit(offsets, items, rows[at], depth)
            if value < pivot:
                rows[below], rows[at] = rows[at], rows[below]
                below, at = below + 1, at + 1
            elif value > pivot:
                above -= 1
                rows[above], rows[at] = rows[at], rows[above]
            else:
                at += 1
        sort_ties(offsets, items, rows, below, depth)
        sort_ties(offsets, items, rows + above, count - above, depth)
        rows += below
        count, depth = above - below if pivot else 0, depth + 1


def _preorder(offsets: int64_t[::1], items: uint32_t[::1], width: int) -> Any:
    """Row numbers in preorder. Most rows are told apart by a key of their first few items."""
    count = offsets.shape[0] - 1
    row_bits: int64_t = int(count).bit_length()
    item_bits: int64_t = max(width.bit_length(), 4)
    packed: int64_t = (64 - row_bits) // item_bits
    top: int64_t = width
    order = np.empty(count, np.uint64)
    keys: uint64_t[::1] = order
    with cython.nogil:
        for row in range(count):
            key: uint64_t = 0
            start = offsets[row]
            length = offsets[row + 1] - start
            for k in range(packed):
                key = key << item_bits | (top - items[start + k]) & (k - length) >> 63
            keys[row] = key << row_bits | row
    order.sort()
    with cython.nogil:
        start = 0
        while start < count:
            key, row = keys[start] >> row_bits, start
            while row < count and keys[row] >> row_bits == key:
                keys[row] -= key << row_bits
                row += 1
            if row - start > 1 and key >> item_bits << item_bits != key:
                tied = cython.address(keys[start])
                sort_ties(
                    cython.address(offsets[0]), cython.address(items[0]), tied, row - start, packed
                )
            start = row
    return order


def write_tree(rows: Itemsets, width: int) -> Any:
    """Merge weighted rows into the padded cells of a P-tree. STRIDE spare items follow the rows."""
    if rows.counts.sum() >> 32:
        raise OverflowError("the rows of one segment must weigh less than 2**32")
    offsets: int64_t[::1] = rows.offsets
    items: uint32_t[::1] = rows.items
    weights: cython.const[int64_t][:] = rows.counts
    order: uint64_t[::1] = _preorder(offsets, items, width)
    span: int64_t = item_span(width)
    cells = np.empty(items.shape[0] * span + order.shape[0] * LONG_HEADER + PADDING, np.uint16)
    target: uint16_t[::1] = cells
    with cython.nogil:
        out: U16s = cython.address(target[0])
        node = out
        previous: U32s = cython.address(items[0])
        previous_length, shared, weight = 0, 0, 0
        for turn in range(order.shape[0]):
            row: U32s = cython.address(items[offsets[order[turn]]])
            length = offsets[order[turn] + 1] - offsets[order[turn]]
            if not length:
                continue
            common = 0
            while common < min(length, previous_length) and row[common] == previous[common]:
                common += 1
            if common < length:
                node, shared, weight = out, common, 0
            weight += weights[order[turn]]
            out = write_node(node, row, shared, length, weight, span)
            previous, previous_length = row, length
    used = out - cython.address(target[0])
    cells[used : used + PADDING] = 0
    return cells[: used + PADDING]
