# cython: infer_types=True
"""Strategy for many items and short rows: list each item's rows, and count a child at a time.

Invariant: the work for a child is proportional to the rows that hold its item, whatever the width.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint32_t
from cython.cimports.libc.stdlib import qsort
from cython.cimports.libc.string import memset
from cython.cimports.tallytree.blocks.pointers import I64s, U32s
from cython.cimports.tallytree.ptree.layout import ROW_HEAD
from cython.cimports.tallytree.ttree.node import Counter, Node, Rows
from cython.cimports.tallytree.ttree.search import Descend, Search, list_frequent

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)


@cython.cfunc
@cython.nogil
def start_counter(search: Search, counter: cython.pointer[Counter], width: int64_t) -> cython.int:
    counter.counts = cython.cast(I64s, search.take(16 * width + 4))
    counter.codes = cython.cast(U32s, counter.counts + width)
    counter.touched, counter.touches = counter.codes + width, 0
    memset(counter.counts, 0, 12 * width)
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def count_row(counter: cython.pointer[Counter], row: U32s, length: int64_t) -> cython.void:
    counts, touched = counter.counts, counter.touched
    touches: int64_t = counter.touches
    weight: int64_t = row[1]
    items = cython.declare(int64_t[4])
    earlier = cython.declare(int64_t[4])
    for first in range(0, length - 3, 4):  # loads first, as in `copy_row`
        for k in range(4):
            items[k] = row[ROW_HEAD + first + k]
            earlier[k] = counts[items[k]]
        for k in range(4):
            touched[touches], counts[items[k]] = items[k], earlier[k] + weight
            touches += earlier[k] == 0
    for k in range(length - length % 4, length):
        item = row[ROW_HEAD + k]
        before = counts[item]
        touched[touches], counts[item] = item, before + weight
        touches += before == 0
    counter.touches = touches


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def count_rows(
    counter: cython.pointer[Counter], rows: cython.pointer[Rows], width: int64_t
) -> cython.void:
    """Rows over `width` items. Where they are many, noting the touched items costs too much."""
    row, end, counts = rows.cells, rows.cells + rows.size, counter.counts
    if rows.size < 2 * width:
        while row < end:
            count_row(counter, row, row[0])
            row += ROW_HEAD + row[0]
        return
    while row < end:
        length: int64_t = row[0]
        weight: int64_t = row[1]
        for k in range(length):
            counts[row[ROW_HEAD + k]] += weight
        row += ROW_HEAD + length
    counter.touches = list_frequent(counts, width, 1, counter.touched)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compare(a: cython.p_const_void, b: cython.p_const_void) -> cython.int:
    return 1 if cython.cast(U32s, a)[0] > cython.cast(U32s, b)[0] else -1


@cython.cfunc
@cython.nogil
def select_frequent(
    search: Search,
    parent: cython.pointer[Node],
    item: int64_t,
    counter: cython.pointer[Counter],
    child: cython.pointer[Node],
) -> cython.int:
    """Fill `child` with the frequent items, in their order, and clear the counter."""
    counts, touched = counter.counts, counter.touched
    counts[item] = 0
    width: int64_t = 0
    for k in range(counter.touches):
        other = touched[k]
        frequent: int64_t = counts[other] >= search.min_count
        touched[width], counts[other] = other, counts[other] * frequent
        width += frequent
    span = parent.width if search.keeps_rarer_items else item
    if span < 32 * width:  # cheaper than sorting
        width = list_frequent(counts, span, 1, touched)
    else:
        qsort(touched, width, 4, compare)
    search.reserve(child, width)
    child.support, child.width, child.leading_count = parent.counts[item], width, 0
    for k in range(width):
        other = touched[k]
        child.label_ids[k], child.counts[k], child.slots[k] = (
            parent.label_ids[other],
            counts[other],
            other,
        )
        child.leading_count += other < item
        counts[other] = 0
    counter.touches = 0
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def copy_row(
    row: U32s, length: int64_t, codes: U32s, leading_count: int64_t, target: cython.pointer[Rows]
) -> cython.void:
    """Append the row's items that have codes, unless they can make no pair with an open item."""
    out = target.cells + target.size
    weight = row[1]
    kept: int64_t = 0
    k: int64_t = 0
    while k + 4 <= length:  # loads first: a load waits for the address of every store before it
        items = row + ROW_HEAD + k
        a, b, c, d = codes[items[0]], codes[items[1]], codes[items[2]], codes[items[3]]
        out[ROW_HEAD + kept] = a - 1
        kept += a != 0
        out[ROW_HEAD + kept] = b - 1
        kept += b != 0
        out[ROW_HEAD + kept] = c - 1
        kept += c != 0
        out[ROW_HEAD + kept] = d - 1
        kept += d != 0
        k += 4
    while k < length:
        code = codes[row[ROW_HEAD + k]]
        out[ROW_HEAD + kept] = code - 1
        kept += code != 0
        k += 1
    out[0], out[1] = kept, weight
    useful: int64_t = (kept > 1) & (out[ROW_HEAD] < leading_count)
    target.size += (ROW_HEAD + kept) * useful
    target.count += useful


@cython.cfunc
@cython.nogil
def grow_child(
    search: Search,
    parent: cython.pointer[Node],
    item: int64_t,
    counter: cython.pointer[Counter],
    rows: cython.pointer[Rows],
    picks: U32s,
    picked: int64_t,
    descend: Descend,
) -> cython.int:
    """Grow the subtree of `item`, whose rows have been counted.

    `picks` holds the start and the useful length of each of them. Without it they are all of
    `rows`, which are overwritten.
    """
    child = cython.declare(Node)
    copy = cython.declare(Rows)
    depth, used = search.depth, search.used
    select_frequent(search, parent, item, counter, cython.address(child))
    search.enter(parent.label_ids[item])
    if search.absorb_perfect_extensions(cython.address(child)):
        size: int64_t = 0
        for k in range(child.width):
            counter.codes[child.slots[k]] = k + 1
            size += min(child.counts[k], picked)
        copy.size = copy.count = 0
        if picks:
            before = search.used
            copy.cells = cython.cast(U32s, search.take(4 * (size + ROW_HEAD * picked + 4)))
            for k in range(picked):
                row = rows.cells + picks[2 * k]
                copy_row(
                    row, picks[2 * k + 1], counter.codes, child.leading_count, cython.address(copy)
                )
            search.used = before
            search.take(4 * copy.size)
        else:
            row = copy.cells = rows.cells
            while row < rows.cells + rows.size:
                length: uint32_t = row[0]
                copy_row(row, length, counter.codes, child.leading_count, cython.address(copy))
                row += ROW_HEAD + length
        for k in range(child.width):
            counter.codes[child.slots[k]] = 0
        descend(search, cython.address(child), cython.address(copy))
    search.leave(depth)
    search.used = used
    return 0


@cython.cfunc
@cython.nogil
def grow_by_occurrences(
    search: Search, node: cython.pointer[Node], rows: cython.pointer[Rows], descend: Descend
) -> cython.int:
    counter = cython.declare(Counter)
    start_counter(search, cython.address(counter), node.width)
    starts = cython.cast(I64s, search.take(8 * (node.width + 2)))
    memset(starts, 0, 8 * (node.width + 2))
    row, end = rows.cells, rows.cells + rows.size
    while row < end:
        for k in range(row[0]):
            starts[row[ROW_HEAD + k] + 2] += 2
        row += ROW_HEAD + row[0]
    for item in range(node.width):
        starts[item + 2] += starts[item + 1]

    # A list of many items' rows at once would take twice the rows themselves, so go in groups.
    first: int64_t = 0
    used = search.used
    while first < node.leading_count:
        base, last = starts[first + 1], first + 1
        while last < node.leading_count and 16 * (starts[last + 2] - base) < search.capacity - used:
            last += 1
        lists = cython.cast(U32s, search.take(4 * (starts[last + 1] - base))) - base
        row = rows.cells
        while row < end:
            for k in range(row[0]):
                item = row[ROW_HEAD + k]
                if first <= item < last:
                    lists[starts[item + 1]] = row - rows.cells
                    lists[starts[item + 1] + 1] = row[0] if search.keeps_rarer_items else k
                    starts[item + 1] += 2
            row += ROW_HEAD + row[0]
        for item in range(first, last):
            if node.counts[item] < search.min_count:
                continue
            picks, picked = lists + starts[item], (starts[item + 1] - starts[item]) // 2
            for k in range(picked):
                count_row(cython.address(counter), rows.cells + picks[2 * k], picks[2 * k + 1])
            search.spend(picked * (rows.size // rows.count) if picked else 0)
            grow_child(search, node, item, cython.address(counter), rows, picks, picked, descend)
        first, search.used = last, used
    return 0
