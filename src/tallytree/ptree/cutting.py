# cython: infer_types=True
# mypy: disable-error-code="valid-type"
"""Cut a P-tree by leading item, in one preorder walk.

An item's tree holds the path above each of its occurrences, weighted with that occurrence's partial
support. With `keeps_rarer_items` it holds the whole rows that have the item, so that closed and
maximal sets can be checked against rarer items. Known frequent pairs sieve the cut: a path
keeps only the partners of its leading item, and is left out if those are fewer than two.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcpy, memmove
from cython.cimports.tallytree.blocks.pointers import I64s, U8s, U16s, U32s
from cython.cimports.tallytree.ptree.layout import (
    LONG_HEADER,
    SHORT_LENGTH,
    SHORT_WEIGHT,
    STRIDE,
    TREE_HEAD,
    Header,
)
from cython.cimports.tallytree.ptree.nodes import read_header, write_header

from tallytree.errors import require_compiled
from tallytree.ptree.nodes import item_span

require_compiled(cython.compiled, __name__)

# What `cut` needs for an item beyond its bound.
SPARE_CELLS = TREE_HEAD + 2 * STRIDE
HEAD_CELLS = TREE_HEAD


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def item_at(label: U16s, position: int64_t, span: int64_t) -> int64_t:
    if span == 1:
        return label[position]
    return label[2 * position] | cython.cast(int64_t, label[2 * position + 1]) << 16


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def copy_cells(target: U16s, source: U16s, count: int64_t) -> cython.void:
    """Copies whole strides, so both sides need that much slack."""
    memcpy(target, source, 32)
    for start in range(16, count, 16):
        memcpy(target + start, source + start, 32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def write_sieved(
    at: U16s, path: U16s, common: int64_t, length: int64_t, weight: int64_t, partners: U8s
) -> U16s:
    """Write a node for the partners on the path. Returns its end, or `at` if it is left out."""
    kept: int64_t = 0
    added: int64_t = 0
    for k in range(length):
        item = path[k]
        partner: int64_t = partners[item]
        at[1 + added] = item
        kept += partner
        added += partner & (common - 1 - k) >> 63
    shared = kept - added
    if kept >= SHORT_LENGTH or weight >= SHORT_WEIGHT:
        header = cython.declare(uint16_t[7])
        size = write_header(header, shared, added, weight) - header
        memmove(at + size, at + 1, 2 * added)
        memcpy(at, header, 2 * size)
        return at + (size + added) * (kept > 1)
    write_header(at, shared, added, weight)
    return at + ((1 + added) & -cython.cast(int64_t, kept > 1))


@cython.final
@cython.cclass
class Cutter:
    """Holds the walk's stack, for trees over `width` items."""

    span: int64_t
    keeps_rarer_items: cython.bint
    path: uint16_t[::1]
    entered: uint32_t[::1]  # for each position on the path: the node that put it there
    weight_before: int64_t[::1]  # and the weight walked until then
    partners: cython.const[uint8_t][:, ::1]  # whether each pair is frequent, if that is known

    def __init__(self, width: int, keeps_rarer_items: bool, partners: Any = None) -> None:
        self.span, self.keeps_rarer_items, self.partners = (
            item_span(width),
            keeps_rarer_items,
            partners,
        )
        self.path = np.empty((width + STRIDE) * self.span, np.uint16)
        self.entered = np.empty(width + 2 * STRIDE, np.uint32)
        self.weight_before = np.empty(width + 2 * STRIDE, np.int64)

    def measure(self, tree: cython.const[uint16_t][::1], bounds: int64_t[::1]) -> None:
        """Add to bounds[item] the most cells that the item's cut of this tree can take."""
        header = cython.declare(Header)
        following = cython.declare(Header)
        span, path = self.span, cython.address(self.path[0])
        with cython.nogil:
            at: U16s = cython.cast(U16s, cython.address(tree[0]))
            end = at + tree.shape[0] - 2 * STRIDE
            label = read_header(at, cython.address(following))
            while at < end:
                header = following
                length = header.shared + header.added
                copy_cells(path + header.shared * span, label, header.added * span)
                at = label + header.added * span
                label = read_header(at, cython.address(following))
                if header.weight >= SHORT_WEIGHT or length >= SHORT_LENGTH:
                    long_below = length
                else:  # only a position that the next node shares can weigh more than this node
                    long_below = 0 if self.keeps_rarer_items or at >= end else following.shared
                for position in range(
                    0 if self.keeps_rarer_items else max(header.shared, 1), length
                ):
                    cells: int64_t = (length if self.keeps_rarer_items else position) * span + 1
                    cells += (LONG_HEADER - 1) * (position < long_below)
                    bounds[item_at(path, position, span)] += cells

    def cut(
        self,
        tree: cython.const[uint16_t][::1],
        first: int64_t,
        offsets: int64_t[::1],
        space: uint16_t[::1],
    ) -> None:
        """Write the tree of item first + i, as in a bundle, to space[offsets[i]:offsets[i + 1]].

        On entry `offsets` leaves each item its bound and SPARE_CELLS, or no room at all if it is
        not wanted; the gaps are then closed.
        """
        count: uint64_t = offsets.shape[0] - 1
        ends_array: int64_t[::1] = np.where(
            np.diff(offsets), np.add(offsets[:count], TREE_HEAD), -1
        )
        visited_array: uint32_t[::1] = np.zeros(count, np.uint32)
        ends: I64s = cython.address(ends_array[0])
        visited: U32s = cython.address(visited_array[0])  # the last node that was cut for each item
        entered: U32s = cython.address(self.entered[0])
        weight_before: I64s = cython.address(self.weight_before[0])
        span, keeps_rarer_items, path = (
            self.span,
            self.keeps_rarer_items,
            cython.address(self.path[0]),
        )
        out: U16s = cython.address(space[0])
        header = cython.declare(Header)
        head = cython.declare(uint32_t[2])
        partners: U8s = cython.NULL
        width: int64_t = 0
        shortest: int64_t = 1 if self.partners is None else 2
        if self.partners is not None:
            partners = cython.cast(U8s, cython.address(self.partners[first, 0]))
            width = self.partners.shape[1]
        with cython.nogil:
            at: U16s = cython.cast(U16s, cython.address(tree[0]))
            end = at + tree.shape[0] - 2 * STRIDE
            node: uint32_t = 0
            walked, length, weight = 0, 0, 0
            while True:
                header.shared = 0
                label = read_header(at, cython.address(header)) if at < end else at
                # The walk leaves these positions now, so their partial supports are complete.
                for position in range(
                    0 if keeps_rarer_items else max(header.shared, shortest), length
                ):
                    slot: uint64_t = item_at(path, position, span) - first
                    if slot >= count or ends[slot] < 0:
                        continue
                    kept = length if keeps_rarer_items else position
                    since = visited[slot]
                    common: int64_t = 0
                    for k in range(4):
                        common += entered[k] <= since
                    if common == 4:
                        while common < kept and entered[common] <= since:
                            common += 1
                    support = weight if keeps_rarer_items else walked - weight_before[position]
                    if partners:
                        line = partners + slot * width
                        cells = write_sieved(out + ends[slot], path, common, kept, support, line)
                        visited[slot] += (node - since) * (cells - out != ends[slot])
                        ends[slot] = cells - out
                        continue
                    cells = write_header(out + ends[slot], common, kept - common, support)
                    copy_cells(cells, path + common * span, (kept - common) * span)
                    ends[slot], visited[slot] = cells - out + (kept - common) * span, node
                if at >= end:
                    break
                node += 1
                length, weight = header.shared + header.added, header.weight
                copy_cells(path + header.shared * span, label, header.added * span)
                for start in range(header.shared, length + 4, 16):
                    for k in range(16):
                        entered[start + k], weight_before[start + k] = node, walked
                walked += weight
                at = label + header.added * span

            used = offsets[0]
            for slot in range(count):
                start, offsets[slot] = offsets[slot] + TREE_HEAD, used
                if ends[slot] > start:
                    head[0], head[1] = first + slot, ends[slot] - start
                    memcpy(out + used, head, 2 * TREE_HEAD)
                    memmove(out + used + TREE_HEAD, out + start, 2 * (ends[slot] - start))
                    used += TREE_HEAD + ends[slot] - start
            offsets[count] = used
