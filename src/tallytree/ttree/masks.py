# cython: infer_types=True
# mypy: disable-error-code="valid-type"
"""Strategy for up to 64 items: each row is a bit mask, and equal rows are merged.

Invariant: bit k stands for the node's item k, the most frequent first. Rows of fewer than two
items may be missing. There are no witnesses.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.tallytree.blocks.pointers import I64s, U32s, U64s
from cython.cimports.tallytree.ptree.layout import ROW_HEAD
from cython.cimports.tallytree.ttree.node import Node, Rows
from cython.cimports.tallytree.ttree.search import Search, sort_by_count
from cython.cimports.tallytree.ttree.table import grow_by_table

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)


@cython.cfunc
@cython.nogil
def grow_by_masks(
    search: Search, node: cython.pointer[Node], rows: cython.pointer[Rows]
) -> cython.int:
    bits = cython.declare(uint64_t[64])
    for k in range(node.width):
        node.slots[k] = k
    sort_by_count(node)
    for k in range(node.width):
        bits[node.slots[k]] = cython.cast(uint64_t, 1) << k
    masks = cython.cast(U64s, search.take(16 * rows.count))
    weights = cython.cast(I64s, masks + rows.count)
    row = rows.cells
    for at in range(rows.count):
        mask: uint64_t = 0
        for k in range(row[0]):
            mask |= bits[row[ROW_HEAD + k]]
        masks[at], weights[at] = mask, row[1]
        row += ROW_HEAD + row[0]
    return grow(search, node, masks, weights, rows.count)


@cython.cfunc
@cython.nogil
def grow_by_narrow_masks(
    search: Search, node: cython.pointer[Node], cells: U32s, count: int64_t
) -> cython.int:
    """For rows that already are a 32-bit mask and a weight each."""
    used = search.used
    masks = cython.cast(U64s, search.take(16 * count))
    weights = cython.cast(I64s, masks + count)
    for at in range(count):
        masks[at], weights[at] = cells[2 * at], cells[2 * at + 1]
    search.spend(count)
    grow(search, node, masks, weights, count)
    search.used = used
    return 0


@cython.cfunc
@cython.nogil
def merge_equal(search: Search, masks: U64s, weights: I64s, count: int64_t) -> int64_t:
    """Merge equal rows and drop those of one item, in place. Returns how many are left."""
    used, bits = search.used, 4
    while 1 << bits < 2 * count and bits < 18:
        bits += 1
    # A collision only replaces the entry: a missed merge costs time, never a count.
    latest = cython.cast(U32s, search.take(4 << bits))
    memset(latest, 0, 4 << bits)
    golden: uint64_t = 0x9E3779B97F4A7C15
    kept: int64_t = 0
    for row in range(count):
        mask, weight = masks[row], weights[row]
        slot = mask * golden >> (64 - bits)
        masks[kept], weights[kept] = mask, 0
        seen: int64_t = latest[slot]
        at = seen if masks[seen] == mask else kept
        weights[at] += weight
        latest[slot] = at
        kept += (at == kept) & (mask & (mask - 1) != 0)
    search.used = used
    return kept


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def count_items(
    masks: U64s, weights: I64s, count: int64_t, width: int64_t, counts: I64s
) -> cython.void:
    """Sum the weights by the value of each group of four bits, then each item's share of those."""
    sums = cython.declare(int64_t[256])
    groups = (width + 3) // 4
    memset(sums, 0, 128 * groups)
    for row in range(count):
        mask, weight = masks[row], weights[row]
        for group in range(groups):
            sums[16 * group + (mask & 15)] += weight
            mask >>= 4
    for group in range(groups):
        values: I64s = sums + 16 * group
        for bit in range(4):
            total: int64_t = 0
            for value in range(16):
                total += values[value] * (value >> bit & 1)
            counts[4 * group + bit] = total


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def renumber(
    masks: U64s, count: int64_t, width: int64_t, child: cython.pointer[Node]
) -> cython.void:
    """Move each of the child's items from bit slots[k] to bit k, and drop the other bits."""
    moved = cython.declare(uint64_t[256])
    groups = (width + 3) // 4
    memset(moved, 0, 128 * groups)
    for k in range(child.width):
        moved[16 * (child.slots[k] >> 2) + (1 << (child.slots[k] & 3))] = (
            cython.cast(uint64_t, 1) << k
        )
    for group in range(groups):
        values: U64s = moved + 16 * group
        for value in range(3, 16):
            values[value] = values[value & (value - 1)] | values[value & -value]
    for row in range(count):
        mask = masks[row]
        result: uint64_t = 0
        for group in range(groups):
            result |= moved[16 * group + (mask & 15)]
            mask >>= 4
        masks[row] = result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def table_width(node: cython.pointer[Node], count: int64_t) -> int64_t:
    """How many items to leave to one table, which should not cost much more than the rows."""
    if node.support >> 32:
        return 0
    width = 7
    while width < 14 and 1 << width < 16 * count:
        width += 1
    return min(width, node.width)


@cython.cfunc
@cython.nogil
def grow(
    search: Search, node: cython.pointer[Node], masks: U64s, weights: I64s, count: int64_t
) -> cython.int:
    if table_width(node, count) < node.width:
        count = merge_equal(search, masks, weights, count)
    first = table_width(node, count)
    if first:
        grow_by_table(search, node, first, masks, weights, count)
    if first == node.width:
        return 0

    child = cython.declare(Node)
    counts = cython.declare(int64_t[64])
    depth, used = search.depth, search.used
    search.reserve(cython.address(child), node.width)
    child_masks = cython.cast(U64s, search.take(16 * (count + 1)))
    child_weights = cython.cast(I64s, child_masks + count + 1)
    for j in range(first, node.width):
        if node.counts[j] < search.min_count:
            continue
        picked: int64_t = 0
        for row in range(count):
            mask = masks[row]
            child_masks[picked], child_weights[picked] = mask, weights[row]
            picked += mask >> j & 1
        search.spend(count + picked * j)
        count_items(child_masks, child_weights, picked, j, counts)
        width: int64_t = 0
        for k in range(j):
            child.label_ids[width], child.counts[width] = node.label_ids[k], counts[k]
            child.slots[width] = k
            width += counts[k] >= search.min_count
        child.support, child.width, child.leading_count = node.counts[j], width, width
        search.enter(node.label_ids[j])
        if search.absorb_perfect_extensions(cython.address(child)):
            sort_by_count(cython.address(child))
            renumber(child_masks, picked, j, cython.address(child))
            grow(search, cython.address(child), child_masks, child_weights, picked)
        search.leave(depth)
    search.used = used
    return 0
