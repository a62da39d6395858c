# cython: infer_types=True
# mypy: disable-error-code="valid-type"
"""The stored form of a P-tree: its nodes in preorder, in 16-bit cells.

A node is a header and a label. The header holds the length of the prefix that the node shares with
the one before, the number of items that it adds, and its weight: the rows that end there. Branch
points follow from the shared lengths, and a node's partial support is the weight of its subtree.
Trees may be laid end to end. No subtree weighs 2**32 or more, and PADDING cells end every array.
"""

from collections.abc import Iterator
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t, int64_t, uint16_t, uint32_t
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.tallytree.blocks.bits import popcount
from cython.cimports.tallytree.blocks.pointers import U16s, U32s
from cython.cimports.tallytree.ptree.layout import (
    LONG_HEADER,
    ROW_HEAD,
    SHORT_LENGTH,
    SHORT_WEIGHT,
    STRIDE,
    Cursor,
    Header,
)

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

PADDING = 2 * STRIDE
DROPPED, REQUIRED = -1, -2  # in the codes given to `recode`
# What `decoded` needs beyond the rows themselves.
DECODING_CELLS = (SHORT_LENGTH + 1) * STRIDE + ROW_HEAD


def item_span(width: int) -> int:
    """The cells that an item takes in a tree over `width` items."""
    return 1 if width <= 1 << 16 else 2


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def read_header(at: U16s, header: cython.pointer[Header]) -> U16s:
    """Return where the label starts. A short header is 6 + 6 + 4 bits; 0 starts a long one."""
    packed: int64_t = at[0]
    if packed:
        header.shared = packed >> 10
        header.added = packed >> 4 & 63
        header.weight = packed & 15
        return at + 1
    fields = cython.declare(uint32_t[3])
    memcpy(fields, at + 1, 12)
    header.shared, header.added, header.weight = fields[0], fields[1], fields[2]
    return at + LONG_HEADER


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def write_header(at: U16s, shared: int64_t, added: int64_t, weight: int64_t) -> U16s:
    if (shared | added) < SHORT_LENGTH and weight < SHORT_WEIGHT:
        at[0] = shared << 10 | added << 4 | weight
        return at + 1
    fields = cython.declare(uint32_t[3])
    fields[0], fields[1], fields[2] = shared, added, weight
    at[0] = 0
    memcpy(at + 1, fields, 12)
    return at + LONG_HEADER


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def write_node(
    at: U16s, row: U32s, shared: int64_t, length: int64_t, weight: int64_t, span: int64_t
) -> U16s:
    """Write the node for `row`. Reads and writes up to STRIDE items past its end."""
    added = length - shared
    at = write_header(at, shared, added, weight)
    if span == 2:
        memcpy(at, row + shared, 4 * added)
        return at + 2 * added
    for start in range(0, added, 16):
        for k in range(16):
            at[start + k] = row[shared + start + k]
    return at + added


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def read_label(at: U16s, added: int64_t, span: int64_t, items: U32s) -> U16s:
    """Copy whole strides, because a loop of varying length costs a mispredicted branch."""
    if span == 2:
        memcpy(items, at, 4 * added)
        return at + 2 * added
    for k in range(16):
        items[k] = at[k]
    for start in range(16, added, 16):
        for k in range(16):
            items[start + k] = at[start + k]
    return at + added


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def decode_rows(cursor: cython.pointer[Cursor], cells: U32s, capacity: int64_t) -> int64_t:
    """Turn as many nodes as fit into weighted rows, and return the cells used.

    Rows are grouped by length, which makes every later loop over them predictable. Empty rows of
    no weight fill the slack between the groups.
    """
    header = cython.declare(Header)
    sizes = cython.declare(int64_t[65])
    places = cython.declare(U32s[65])
    memset(sizes, 0, cython.sizeof(sizes))
    span = cursor.span
    capacity -= (SHORT_LENGTH + 1) * STRIDE
    stop = cursor.at
    while stop < cursor.end:
        label = read_header(stop, cython.address(header))
        length = header.shared + header.added
        capacity -= ROW_HEAD + length
        if capacity < 0:
            break
        sizes[min(length, 64)] += ROW_HEAD + length
        stop = label + header.added * span

    used: int64_t = 0
    for group in range(65):
        places[group] = cells + used
        used += sizes[group] + (STRIDE if sizes[group] else 0)

    at, previous, length = cursor.at, cursor.path, 0
    while at < stop:
        at = read_header(at, cython.address(header))
        length = header.shared + header.added
        row = places[min(length, 64)]
        places[min(length, 64)] = row + ROW_HEAD + length
        # One at a time: a wide load would wait for the stores that have just written them.
        for k in range(4):
            row[ROW_HEAD + k] = previous[k]
        if header.shared > 4:
            memcpy(row + ROW_HEAD + 4, previous + 4, 4 * (header.shared - 4))
        row[0], row[1] = length, header.weight
        previous = row + ROW_HEAD
        at = read_label(at, header.added, span, previous + header.shared)

    if length:
        memcpy(cursor.path, previous, 4 * length)
    cursor.at = stop
    for group in range(65):
        if sizes[group]:
            memset(places[group], 0, 4 * STRIDE)
    return used


def decoded(tree: Any, width: int, space: Any) -> Iterator[Any]:
    """The tree's weighted rows, in as many pieces as it takes to pass them through `space`."""
    if len(space) < width + DECODING_CELLS:
        raise ValueError("the space must hold the longest possible row")
    source: cython.const[uint16_t][::1] = tree
    cells: uint32_t[::1] = space
    path: uint32_t[::1] = np.empty(width + STRIDE, np.uint32)
    cursor = cython.declare(Cursor)
    cursor.at = cython.cast(U16s, cython.address(source[0]))
    cursor.end = cursor.at + source.shape[0] - 2 * STRIDE
    cursor.span, cursor.path = item_span(width), cython.address(path[0])
    while cursor.at < cursor.end:
        with cython.nogil:
            used = decode_rows(cython.address(cursor), cython.address(cells[0]), cells.shape[0])
        yield space[:used]


def count_nodes(tree: cython.const[uint16_t][::1], width: int) -> tuple[int, int]:
    """The nodes that are written, without the branch points; and the bits set in their weights."""
    span: int64_t = item_span(width)
    header = cython.declare(Header)
    at: U16s = cython.cast(U16s, cython.address(tree[0]))
    end: U16s = at + tree.shape[0] - 2 * STRIDE
    nodes: int64_t = 0
    bits: int64_t = 0
    while at < end:
        at = read_header(at, cython.address(header))
        at += header.added * span
        nodes, bits = nodes + 1, bits + popcount(header.weight)
    return nodes, bits


def recode(
    tree: cython.const[uint16_t][::1], codes: cython.const[int32_t][::1], new_width: int
) -> tuple[Any, int]:
    """The tree with each item renamed to codes[item], in the same order, and its rows' weight.

    DROPPED items are skipped. So are REQUIRED ones, and the rows that lack any of those.
    """
    width = codes.shape[0]
    span: int64_t = item_span(width)
    new_span: int64_t = item_span(new_width)
    required: int64_t = np.count_nonzero(np.asarray(codes) == REQUIRED)
    # A header may grow to the long form by merging; pages that stay untouched cost nothing.
    result = np.empty(tree.shape[0] * (LONG_HEADER + new_span), np.uint16)
    target: uint16_t[::1] = result
    paths: uint32_t[:, ::1] = np.empty((4, width + 1 + STRIDE), np.uint32)
    label, path = cython.address(paths[0, 0]), cython.address(paths[1, 0])
    # For each length of the old path: its length when recoded, and the required items in it.
    kept, met = cython.address(paths[2, 0]), cython.address(paths[3, 0])
    header = cython.declare(Header)
    last = cython.declare(Header)
    with cython.nogil:
        at: U16s = cython.cast(U16s, cython.address(tree[0]))
        end = at + tree.shape[0] - 2 * STRIDE
        out: U16s = cython.address(target[0])
        last_at = out
        kept[0] = met[0] = last.shared = last.added = last.weight = 0
        weight: int64_t = 0
        common: int64_t = 0  # with the last row written
        while at < end:
            at = read_header(at, cython.address(header))
            at = read_label(at, header.added, span, label)
            length: int64_t = kept[header.shared]
            found: int64_t = met[header.shared]
            common = min(common, length)
            for k in range(header.added):
                code = codes[label[k]]
                path[length] = code
                length += code >= 0
                found += code == -2
                kept[header.shared + k + 1], met[header.shared + k + 1] = length, found
            if found < required:
                continue
            weight += header.weight
            if not length:
                continue
            if common == length == last.shared + last.added:
                last.weight += header.weight
            else:
                last_at, last.weight = out, header.weight
                last.shared, last.added = common, length - common
            out = write_node(last_at, path, last.shared, length, last.weight, new_span)
            common = length
    return result[: out - cython.address(target[0]) + PADDING], weight
