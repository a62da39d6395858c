# cython: infer_types=True
"""Strategy for long tables: count all pairs in one pass, and copy rows to the children in another.

Invariant: line j of the matrix holds child j's item counts before the child exists, so only
children that can still grow get rows, and only their frequent items. Supports are below 2**32.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint32_t
from cython.cimports.libc.string import memset
from cython.cimports.tallytree.blocks.pointers import U32s
from cython.cimports.tallytree.ptree.counting import add_pairs
from cython.cimports.tallytree.ptree.layout import ROW_HEAD
from cython.cimports.tallytree.ttree.masks import grow_by_narrow_masks
from cython.cimports.tallytree.ttree.node import BY_COST, Node, Rows
from cython.cimports.tallytree.ttree.search import Descend, Search, list_frequent, sort_by_count

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

# The rows that a child is given. A narrow one, of up to 32 items, gets masks and weights.
Delivery = cython.struct(rows=Rows, narrow=cython.bint, leading_count=int64_t)


@cython.cfunc
@cython.nogil
def plan_child(
    search: Search,
    node: cython.pointer[Node],
    item: int64_t,
    line: U32s,
    most_rows: int64_t,
    child: cython.pointer[Node],
    delivery: cython.pointer[Delivery],
) -> cython.int:
    """Fill `child` from its line of counts. If it needs rows, make room and turn the line to codes.

    A code is one more than the position that the item will have once the child has settled, or for
    a narrow child the bit at that position.
    """
    span = node.width if search.keeps_rarer_items else item
    min_count: uint32_t = min(search.min_count, node.support)
    width: int64_t = 0
    for k in range(span):
        width += line[k] >= min_count
    search.reserve(child, width)
    child.support, child.width, child.leading_count = node.counts[item], width, 0
    rows = cython.address(delivery.rows)
    rows.cells, rows.size, rows.count, delivery.narrow = cython.NULL, 0, 0, False
    if not width:
        return 0
    list_frequent(line, span, min_count, child.slots)
    kept_open: int64_t = 0
    kept, cells, witnessed = 0, 0, False
    for k in range(width):
        other = child.slots[k]
        count: int64_t = line[other]
        child.label_ids[k], child.counts[k] = node.label_ids[other], count
        child.leading_count += other < item
        if count < child.support:
            kept, kept_open = kept + 1, kept_open + (other < item)
            cells += min(count, most_rows)
        elif other > item:
            witnessed = True
    if witnessed or not search.needs_rows(kept_open, kept, 1):
        return 0
    narrow: cython.bint = kept <= 32 and not search.keeps_rarer_items and search.strategy == BY_COST
    if narrow:
        sort_by_count(child)
    memset(line, 0, 4 * span)
    kept = 0
    for k in range(width):
        if child.counts[k] < child.support:
            line[child.slots[k]] = cython.cast(uint32_t, 1) << kept if narrow else kept + 1
            kept += 1
    most_rows = min(cells // 2, child.support, most_rows)
    cells = 2 * most_rows if narrow else cells + ROW_HEAD * most_rows
    rows.cells = cython.cast(U32s, search.take(4 * (cells + ROW_HEAD + 2)))
    delivery.narrow, delivery.leading_count = narrow, kept_open
    return 0


@cython.cfunc
@cython.nogil
def deliver(
    search: Search,
    rows: cython.pointer[Rows],
    matrix: U32s,
    width: int64_t,
    ends: cython.pointer[U32s],
    children: cython.pointer[Delivery],
) -> cython.int:
    """Append each row to every child that has an end, if it keeps a pair with a leading item."""
    row, end, keeps_rarer_items = rows.cells, rows.cells + rows.size, search.keeps_rarer_items
    work: int64_t = 0
    while row < end:
        length: int64_t = row[0]
        weight, items = row[1], row + ROW_HEAD
        for j in range(1 if keeps_rarer_items else 2, length):
            item: int64_t = items[j]
            out = ends[item]
            if not out:
                continue
            line = matrix + item * width
            kept: int64_t = 0
            for k in range(length if keeps_rarer_items else j):
                code = line[items[k]]
                out[ROW_HEAD + kept] = code - 1
                kept += code != 0
            out[0], out[1] = kept, weight
            useful: int64_t = kept > 1
            if keeps_rarer_items:
                useful &= out[ROW_HEAD] < children[item].leading_count
            ends[item] = out + ((ROW_HEAD + kept) & -useful)
            children[item].rows.count += useful
        row = items + length
        work += length * length
        if work > 1 << 22:
            search.spend(work)
            work = 0
    return 0


@cython.cfunc
@cython.nogil
def deliver_masks(
    search: Search,
    rows: cython.pointer[Rows],
    lines: cython.pointer[U32s],
    ends: cython.pointer[U32s],
) -> cython.int:
    """Append each row's mask and weight to every child with which it keeps two items.

    The other children have a line of zeros, since testing for them would be mispredicted.
    """
    row, end = rows.cells, rows.cells + rows.size
    work: int64_t = 0
    while row < end:
        length: int64_t = row[0]
        weight, items = row[1], row + ROW_HEAD
        for j in range(2, length):
            item: int64_t = items[j]
            line, out = lines[item], ends[item]
            mask: uint32_t = 0
            for k in range(j):
                mask |= line[items[k]]
            out[0], out[1] = mask, weight
            ends[item] = out + 2 * (mask & (mask - 1) != 0)
        row = items + length
        work += length * length
        if work > 1 << 22:
            search.spend(work)
            work = 0
    return 0


@cython.cfunc
@cython.nogil
def grow_by_pairs(
    search: Search, node: cython.pointer[Node], rows: cython.pointer[Rows], descend: Descend
) -> cython.int:
    width, depth = node.width, search.depth
    matrix = cython.cast(U32s, search.take(4 * width * width))
    for j in range(width):
        memset(matrix + j * width, 0, 4 * j)
    row, end = rows.cells, rows.cells + rows.size
    while row < end:
        start, row = row, add_pairs(row, end, matrix, width)
        search.spend(width * width + (4 * (row - start) if row == end else 1 << 25))
    for j in range(node.leading_count if search.keeps_rarer_items else 0):
        matrix[j * width + j] = 0
        for k in range(j + 1, width):
            matrix[j * width + k] = matrix[k * width + j]

    children = cython.cast(cython.pointer[Node], search.take(width * cython.sizeof(Node)))
    tables = cython.cast(cython.pointer[Delivery], search.take(width * cython.sizeof(Delivery)))
    ends = cython.cast(cython.pointer[U32s], search.take(3 * width * cython.sizeof(U32s)))
    mask_ends, lines = ends + width, ends + 2 * width
    zeros = cython.cast(U32s, search.take(4 * width + 8))
    memset(zeros, 0, 4 * width)
    first: int64_t = 0
    used = search.used
    while first < node.leading_count:  # as many children at once as fit in half of the arena
        for j in range(width):
            ends[j], mask_ends[j], lines[j] = cython.NULL, zeros + width, zeros
        narrow, wide, last = 0, 0, first
        while last < node.leading_count and (
            last == first or 2 * search.used < search.capacity + used
        ):
            line = matrix + last * width
            table = tables + last
            plan_child(search, node, last, line, rows.count, children + last, table)
            if table.narrow:
                mask_ends[last], lines[last], narrow = table.rows.cells, line, narrow + 1
            elif table.rows.cells:
                ends[last], wide = table.rows.cells, wide + 1
            last += 1
        if narrow:
            deliver_masks(search, rows, lines, mask_ends)
        if wide:
            deliver(search, rows, matrix, width, ends, tables)
        for j in range(first, last):
            if node.counts[j] < search.min_count:
                continue
            search.enter(node.label_ids[j])
            if search.absorb_perfect_extensions(children + j):
                table = tables + j
                if table.narrow:
                    masks = (mask_ends[j] - table.rows.cells) // 2
                    grow_by_narrow_masks(search, children + j, table.rows.cells, masks)
                else:
                    table.rows.size = ends[j] - table.rows.cells
                    descend(search, children + j, cython.address(table.rows))
            search.leave(depth)
        first, search.used = last, used
    return 0
