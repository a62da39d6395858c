# cython: infer_types=True
# mypy: disable-error-code="valid-type"
"""Grow a partition's T-tree branches in memory, choosing a strategy at each node by its cost."""

from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t, uint8_t, uint16_t, uint32_t
from cython.cimports.tallytree.blocks.pointers import I64s, U16s, U32s
from cython.cimports.tallytree.ptree.layout import ROW_HEAD, STRIDE, Cursor
from cython.cimports.tallytree.ptree.nodes import decode_rows
from cython.cimports.tallytree.ttree.bitmaps import bitmap_words, grow_by_bitmaps
from cython.cimports.tallytree.ttree.intersections import grow_by_intersections
from cython.cimports.tallytree.ttree.masks import grow_by_masks
from cython.cimports.tallytree.ttree.node import (
    BITMAPS,
    FEW_WORDS,
    MASKS,
    OCCURRENCES,
    PAIRS,
    Counter,
    Node,
    Rows,
)
from cython.cimports.tallytree.ttree.occurrences import (
    count_rows,
    grow_by_occurrences,
    grow_child,
    start_counter,
)
from cython.cimports.tallytree.ttree.pairs import grow_by_pairs
from cython.cimports.tallytree.ttree.search import Search
from cython.cimports.tallytree.ttree.words import grow_by_words

from tallytree.errors import require_compiled
from tallytree.ptree.nodes import item_span

require_compiled(cython.compiled, __name__)

FILLED_ARENA = 2


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def choose(search: Search, node: cython.pointer[Node], rows: cython.pointer[Rows]) -> int64_t:
    """The cheapest strategy that fits. Costs are rough processor cycles for the next level."""
    free = search.capacity - search.used
    width: cython.double = node.width
    count: cython.double = max(rows.count, 1)
    length = rows.size / count - ROW_HEAD
    masks_fit: cython.bint = not search.maximal and node.width <= 64 and 96 * count < free
    pairs_fit: cython.bint = not node.support >> 32 and 12 * width * width < free
    if search.strategy == MASKS and masks_fit or search.strategy == PAIRS and pairs_fit:
        return search.strategy
    if search.strategy == OCCURRENCES or search.strategy == BITMAPS:
        return search.strategy

    sides = 2 if search.keeps_rarer_items else 1
    by_occurrences = count * length * (3 * sides * length + 30) + 100 * width
    by_pairs = count * length * (sides * length + 12) + width * (sides * width + 60)
    by_rows = min(by_occurrences, by_pairs) if pairs_fit else by_occurrences
    many: cython.bint = count > 64 * FEW_WORDS if sides == 2 else count > 64 or width <= 8
    if masks_fit and width <= 12 + 5 * length and many:
        return MASKS
    # Bitmaps win more than their first level shows, because they copy no rows further down.
    if sides * node.leading_count * width * (count / 64 + 3) < 4 * by_rows:
        words = 1 if node.support <= 64 else bitmap_words(rows)
        cheap: cython.bint = (
            sides * node.leading_count * width * (words + 3) < (1.5 if sides == 2 else 4) * by_rows
        )
        if cheap and 80 * width * words < free and (words <= 4 or search.keeps_rarer_items):
            return BITMAPS
    if masks_fit and width <= 12 + 5 * length:
        return MASKS
    return PAIRS if pairs_fit and by_pairs < by_occurrences else OCCURRENCES


@cython.cfunc
@cython.nogil
def grow_rows(search: Search, node: cython.pointer[Node], rows: cython.pointer[Rows]) -> cython.int:
    """Grow everything below a node that has settled."""
    used = search.used
    search.spend(rows.size)
    strategy = choose(search, node, rows)
    if strategy == MASKS and search.keeps_rarer_items:
        grow_by_intersections(search, node, rows)
    elif strategy == MASKS:
        grow_by_masks(search, node, rows)
    elif strategy == BITMAPS and node.support <= 64 and search.closed:
        grow_by_words(search, node, rows)
    elif strategy == BITMAPS:
        grow_by_bitmaps(search, node, rows)
    elif strategy == PAIRS:
        grow_by_pairs(search, node, rows, grow_rows)
    else:
        grow_by_occurrences(search, node, rows, grow_rows)
    search.used = used
    return 0


def grow_branches(
    search: Search,
    label_ids: cython.const[uint32_t][::1],
    supports: cython.const[int64_t][::1],
    partition: Any,
    trees: cython.const[uint16_t][::1],
    offsets: cython.const[int64_t][::1],
    pending: uint8_t[::1],
) -> None:
    """Grow the branch of each pending item, and clear its flag.

    The trees of the partition's i-th item are trees[offsets[i]:offsets[i + 1]]. An item whose rows
    leave too little of the arena stays pending. If one fills the arena later on, its flag is
    FILLED_ARENA when ArenaFull is raised.
    """
    root = cython.declare(Node)
    root.width = label_ids.shape[0]
    root.label_ids = cython.cast(U32s, cython.address(label_ids[0]))
    root.counts = cython.cast(I64s, cython.address(supports[0]))
    first: int64_t = partition.first
    sieved: cython.bint = partition.pairs is not None
    pairs: cython.const[uint32_t][:, ::1] = partition.pairs
    growing: uint8_t = FILLED_ARENA
    counter = cython.declare(Counter)
    rows = cython.declare(Rows)
    cursor = cython.declare(Cursor)
    cursor.span = item_span(root.width)
    with cython.nogil:
        start_counter(search, cython.address(counter), root.width)
        cursor.path = cython.cast(U32s, search.take(4 * (root.width + STRIDE)))
        used = search.used
        for at in range(pending.shape[0]):
            if not pending[at] or supports[first + at] < search.min_count:
                pending[at] = 0
                continue
            cursor.at = cython.cast(U16s, cython.address(trees[offsets[at]]))
            cursor.end = cursor.at + offsets[at + 1] - offsets[at]
            rows.cells = cython.cast(U32s, search.arena + used)
            room = min((search.capacity - used) * 3 // 16, 1 << 30)
            rows.size = decode_rows(cython.address(cursor), rows.cells, room)
            if cursor.at < cursor.end:
                continue
            pending[at] = growing
            search.take(4 * rows.size + 16)
            search.spend(4 * rows.size)
            if sieved:
                for other in range(root.width):
                    counter.counts[other] = pairs[at, other]
                    counter.touched[counter.touches] = other
                    counter.touches += pairs[at, other] != 0
            else:
                span = root.width if search.keeps_rarer_items else first + at
                count_rows(cython.address(counter), cython.address(rows), span)
            grow_child(
                search,
                cython.address(root),
                first + at,
                cython.address(counter),
                cython.address(rows),
                cython.NULL,
                0,
                grow_rows,
            )
            pending[at], search.used = 0, used


def grow_pair_branches(
    search: Search,
    label_ids: cython.const[uint32_t][::1],
    table: Any,
    first: int64_t,
    trees: cython.const[uint16_t][::1],
    offsets: cython.const[int64_t][::1],
    pending: uint8_t[::1],
) -> None:
    """Like `grow_branches`, for the table's entries from `first` on, whose children are counted."""
    first_item: int64_t = table.first
    firsts: cython.const[int64_t][::1] = table.firsts
    partners: cython.const[uint16_t][::1] = table.partners
    supports: cython.const[uint32_t][::1] = table.supports
    starts: cython.const[int64_t][::1] = table.starts
    thirds: cython.const[uint16_t][::1] = table.thirds
    counts: cython.const[uint32_t][::1] = table.counts
    growing: uint8_t = FILLED_ARENA
    node = cython.declare(Node)
    rows = cython.declare(Rows)
    cursor = cython.declare(Cursor)
    cursor.span = 1
    with cython.nogil:
        cursor.path = cython.cast(U32s, search.take(4 * (label_ids.shape[0] + STRIDE)))
        search.reserve(cython.address(node), label_ids.shape[0])
        used, root_depth = search.used, search.depth
        for item in range(firsts.shape[0] - 1):
            start, stop = firsts[item], firsts[item + 1]
            if max(start, first) >= min(stop, first + pending.shape[0]):
                continue
            search.enter(label_ids[first_item + item])
            for entry in range(start + 1, stop):
                if supports[entry] == supports[start]:
                    search.extend(label_ids[partners[entry]])
            depth = search.depth
            for entry in range(max(start, first), min(stop, first + pending.shape[0])):
                at = entry - first
                if pending[at] and entry == start:
                    search.report(supports[start])
                if not pending[at] or not search.min_count <= supports[entry] < supports[start]:
                    pending[at] = 0
                    continue
                cursor.at = cython.cast(U16s, cython.address(trees[offsets[at]]))
                cursor.end = cursor.at + offsets[at + 1] - offsets[at]
                rows.cells, rows.size = cython.cast(U32s, search.arena + used), 0
                if cursor.at < cursor.end:
                    room = min((search.capacity - used) * 3 // 16, 1 << 30)
                    rows.size = decode_rows(cython.address(cursor), rows.cells, room)
                if cursor.at < cursor.end:
                    continue
                pending[at] = growing
                search.take(4 * rows.size + 16)
                search.spend(4 * rows.size)
                node.support = supports[entry]
                node.width = node.leading_count = starts[entry + 1] - starts[entry]
                for k in range(node.width):
                    node.label_ids[k] = label_ids[partners[start + 1 + thirds[starts[entry] + k]]]
                    node.counts[k] = counts[starts[entry] + k]
                search.enter(label_ids[partners[entry]])
                if search.absorb_perfect_extensions(cython.address(node)):
                    drop_empty_rows(cython.address(rows))
                    grow_rows(search, cython.address(node), cython.address(rows))
                search.leave(depth)
                pending[at], search.used = 0, used
            search.leave(root_depth)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def drop_empty_rows(rows: cython.pointer[Rows]) -> cython.void:
    """Those that decoding leaves between its groups. The others are counted."""
    at, end, rows.size, rows.count = 0, rows.size, 0, 0
    while at < end:
        size: int64_t = ROW_HEAD + rows.cells[at]
        if size > ROW_HEAD:
            for k in range(size):
                rows.cells[rows.size + k] = rows.cells[at + k]
            rows.size, rows.count = rows.size + size, rows.count + 1
        at += size
