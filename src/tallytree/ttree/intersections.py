# cython: infer_types=True
# mypy: disable-error-code="valid-type"
"""Strategy for closed sets of up to 64 items: rows that agree on the open items merge.

Invariant: a row has a mask of its open items, and a mask of the items that all rows merged into
it held. Only an item that is in all rows of a set can show that the set is not closed, so that
intersection is all that is needed of the rarer items. No row with an open item is missing.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.tallytree.blocks.pointers import I64s, U8s, U32s, U64s
from cython.cimports.tallytree.ptree.layout import ROW_HEAD
from cython.cimports.tallytree.ttree.masks import count_items, renumber
from cython.cimports.tallytree.ttree.node import Node, Rows
from cython.cimports.tallytree.ttree.search import Search, sort_by_count

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

Merged = cython.struct(open=U64s, held=U64s, weights=I64s, count=int64_t)
# By the mask of some open items: their total support, and what all their rows hold.
Table = cython.struct(supports=I64s, held=U64s, label_ids=U32s, bits=U64s)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def reserve_rows(search: Search, rows: cython.pointer[Merged], count: int64_t) -> cython.int:
    rows.open = cython.cast(U64s, search.take(24 * (count + 1)))
    rows.held = rows.open + count + 1
    rows.weights = cython.cast(I64s, rows.held + count + 1)
    return 0


@cython.cfunc
@cython.nogil
def grow_by_intersections(
    search: Search, node: cython.pointer[Node], rows: cython.pointer[Rows]
) -> cython.int:
    held = cython.cast(U64s, search.take(16 * (rows.count + 64)))
    weights = cython.cast(I64s, held + rows.count + 64)
    row = rows.cells
    for at in range(rows.count):
        mask: uint64_t = 0
        for k in range(row[0]):
            mask |= cython.cast(uint64_t, 1) << row[ROW_HEAD + k]
        held[at], weights[at] = mask, row[1]
        row += ROW_HEAD + row[0]
    return grow_from_masks(search, node, held, weights, rows.count)


@cython.cfunc
@cython.nogil
def grow_from_masks(
    search: Search, node: cython.pointer[Node], held: U64s, weights: I64s, count: int64_t
) -> cython.int:
    """Bit k is the node's item k. Rows of one item may be missing, and there is room for them."""
    counts = cython.declare(int64_t[64])
    bits = cython.declare(uint64_t[64])
    rows = cython.declare(Merged)
    node.width = width = node.leading_count
    rows.held, rows.weights = held, weights
    rows.open = cython.cast(U64s, search.take(8 * (count + 64)))
    for at in range(count):
        rows.open[at] = held[at] << (64 - width) >> (64 - width)
    rows.count = count
    merge(search, cython.address(rows))
    count_items(rows.open, weights, rows.count, width, counts)
    for k in range(width):
        node.slots[k], at = k, rows.count
        rows.open[at] = held[at] = cython.cast(uint64_t, 1) << k
        weights[at] = node.counts[k] - counts[k]
        rows.count += weights[at] > 0
    sort_by_count(node)
    renumber(rows.open, rows.count, width, node)
    for k in range(width):
        bits[k] = cython.cast(uint64_t, 1) << node.slots[k]
    return grow(search, node, bits, 0, cython.address(rows))


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def merge(search: Search, rows: cython.pointer[Merged]) -> cython.int:
    """In place, and without the rows that have no open item."""
    used, bits = search.used, 4
    while 1 << bits < 2 * rows.count and bits < 17:
        bits += 1
    # A collision only replaces the entry: a missed merge costs time, never a count.
    latest = cython.cast(U32s, search.take(4 << bits))
    memset(latest, 0, 4 << bits)
    golden: uint64_t = 0x9E3779B97F4A7C15
    masks, held, weights = rows.open, rows.held, rows.weights
    kept: int64_t = 0
    for row in range(rows.count):
        mask, own, weight = masks[row], held[row], weights[row]
        slot = mask * golden >> (64 - bits)
        masks[kept], held[kept], weights[kept] = mask, own, 0
        seen: int64_t = latest[slot]
        at = seen if masks[seen] == mask else kept
        weights[at] += weight
        held[at] &= own
        latest[slot] = at
        kept += (at == kept) & (mask != 0)
    rows.count, search.used = kept, used
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def grow(
    search: Search,
    node: cython.pointer[Node],
    bits: U64s,
    on_path: uint64_t,
    rows: cython.pointer[Merged],
) -> cython.int:
    """The node has only its open items. In `held`, its item k is bits[k]."""
    first: int64_t = 4
    while first < 11 and 1 << first < 2 * rows.count:
        first += 1
    first = min(first, node.width)
    depth, used = search.depth, search.used
    child = cython.declare(Node)
    own = cython.declare(Merged)
    counts = cython.declare(int64_t[64])
    child_bits = cython.declare(uint64_t[64])
    search.reserve(cython.address(child), node.width)
    reserve_rows(search, cython.address(own), rows.count if first < node.width else 0)
    allowed: uint64_t = on_path
    for k in range(node.width):
        allowed |= bits[k]
    for j in range(node.width - 1, first - 1, -1):
        if (node.width - j) % 3 == 0 and rows.count > 128:
            for row in range(rows.count):
                rows.open[row] = rows.open[row] << (63 - j) >> (63 - j)
            merge(search, rows)
        common = pick(rows, j, cython.address(own))
        search.spend(rows.count + own.count * j)
        is_new: cython.bint = node.counts[j] >= search.min_count and not common & ~allowed
        allowed &= ~bits[j]
        if not is_new:
            continue
        count_items(own.open, own.weights, own.count, j, counts)
        search.enter(node.label_ids[j])
        width: int64_t = 0
        for k in range(j):
            if common & bits[k]:
                search.enter(node.label_ids[k])
            else:
                child.label_ids[width], child.counts[width] = node.label_ids[k], counts[k]
                child.slots[width] = k
                width += counts[k] >= search.min_count
        search.report(node.counts[j])
        if width and search.depth < search.max_len and search.depth + width >= search.min_len:
            child.width = child.leading_count = width
            sort_by_count(cython.address(child))
            renumber(own.open, own.count, j, cython.address(child))
            for k in range(width):
                child_bits[k] = bits[child.slots[k]]
            if width > 6:
                merge(search, cython.address(own))
            grow(search, cython.address(child), child_bits, common, cython.address(own))
        search.leave(depth)
    search.used = used
    return grow_by_table(search, node, first, bits, on_path, rows)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def pick(rows: cython.pointer[Merged], item: int64_t, own: cython.pointer[Merged]) -> uint64_t:
    """Copy the rows that have the item. Returns what they all hold."""
    masks, held, weights = rows.open, rows.held, rows.weights
    new_masks, new_held, new_weights = own.open, own.held, own.weights
    picked: int64_t = 0
    common: uint64_t = ~cython.cast(uint64_t, 0)
    for row in range(rows.count):
        mask, items, weight = masks[row], held[row], weights[row]
        new_masks[picked], new_held[picked], new_weights[picked] = mask, items, weight
        common &= items | (mask >> item & 1) - 1
        picked += mask >> item & 1
    own.count = picked
    return common


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def grow_by_table(
    search: Search,
    node: cython.pointer[Node],
    width: int64_t,
    bits: U64s,
    on_path: uint64_t,
    rows: cython.pointer[Merged],
) -> cython.int:
    """Grow the subtrees of the node's first `width` items."""
    used = search.used
    size: int64_t = 1 << width
    supports = cython.cast(I64s, search.take(16 * size))
    held = cython.cast(U64s, supports + size)
    memset(supports, 0, 8 * size)
    memset(held, 255, 8 * size)
    for row in range(rows.count):
        supports[rows.open[row] & size - 1] += rows.weights[row]
        held[rows.open[row] & size - 1] &= rows.held[row]
    for start in range(0, size, 2):
        supports[start] += supports[start + 1]
        held[start] &= held[start + 1]
    step: int64_t = 2
    while step < size:
        start = 0
        while start < size:
            for k in range(start, start + step):
                supports[k] += supports[k + step]
            for k in range(start, start + step):
                held[k] &= held[k + step]
            start += 2 * step
        step *= 2
    search.spend(8 * size + rows.count)
    table = Table(supports, held, node.label_ids, bits)
    candidates = cython.declare(cython.uchar[16])
    for k in range(width):
        candidates[k] = k
    visit(search, cython.address(table), 0, on_path, candidates, width)
    search.used = used
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def visit(
    search: Search,
    table: cython.pointer[Table],
    mask: int64_t,
    allowed: uint64_t,
    candidates: U8s,
    count: int64_t,
) -> cython.int:
    """Report every closed set that adds some of the candidates to `mask`."""
    below = cython.declare(cython.uchar[16])
    depth = search.depth
    for j in range(count):
        child = mask | 1 << candidates[j]
        common, allowed = table.held[child], allowed | table.bits[candidates[j]]
        if common & ~allowed:
            continue
        search.enter(table.label_ids[candidates[j]])
        kept: int64_t = 0
        for k in range(j):
            if common & table.bits[candidates[k]]:
                search.enter(table.label_ids[candidates[k]])
            else:
                below[kept] = candidates[k]
                kept += table.supports[child | 1 << candidates[k]] >= search.min_count
        search.report(table.supports[child])
        if kept and search.depth < search.max_len:
            visit(search, table, child, common, below, kept)
        search.leave(depth)
    return 0
