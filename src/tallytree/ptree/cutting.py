# cython: infer_types=True
# mypy: disable-error-code="valid-type"
"""Cut a P-tree by leading item, in one preorder walk.

An item's tree holds the path above each of its occurrences, weighted with that occurrence's partial
support. With `tails` it holds the whole rows that have the item, so that closed and maximal sets
can be checked against rarer items.
"""

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint16_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcpy, memmove
from cython.cimports.tallytree.blocks.pointers import I64s, U16s, U32s
from cython.cimports.tallytree.ptree.layout import (
    LONG_HEADER,
    SHORT_LENGTH,
    SHORT_WEIGHT,
    STRIDE,
    Header,
)
from cython.cimports.tallytree.ptree.nodes import read_header, write_header

from tallytree.errors import require_compiled
from tallytree.ptree.nodes import item_span

require_compiled(cython.compiled, __name__)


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


@cython.final
@cython.cclass
class Cutter:
    """Holds the walk's stack, for trees over `width` items."""

    span: int64_t
    tails: cython.bint
    path: uint16_t[::1]
    entered: uint32_t[::1]  # for each position on the path: the node that put it there
    weight_before: int64_t[::1]  # and the weight walked until then

    def __init__(self, width: int, tails: bool) -> None:
        self.span, self.tails = item_span(width), tails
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
                    long_below = 0 if self.tails or at >= end else following.shared
                for position in range(0 if self.tails else max(header.shared, 1), length):
                    cells: int64_t = (length if self.tails else position) * span + 1
                    cells += (LONG_HEADER - 1) * (position < long_below)
                    bounds[item_at(path, position, span)] += cells

    def cut(
        self,
        tree: cython.const[uint16_t][::1],
        first: int64_t,
        offsets: int64_t[::1],
        space: uint16_t[::1],
    ) -> None:
        """Write the tree of item first + i to space[offsets[i]:offsets[i + 1]].

        On entry `offsets` leaves each item its bound and a stride of slack, or no room at all if
        it is not wanted; the gaps are then closed.
        """
        count: uint64_t = offsets.shape[0] - 1
        ends_array: int64_t[::1] = np.where(np.diff(offsets), offsets[:count], -1)
        visited_array: uint32_t[::1] = np.zeros(count, np.uint32)
        ends: I64s = cython.address(ends_array[0])
        visited: U32s = cython.address(visited_array[0])  # the last node that was cut for each item
        entered: U32s = cython.address(self.entered[0])
        weight_before: I64s = cython.address(self.weight_before[0])
        span, tails, path = self.span, self.tails, cython.address(self.path[0])
        out: U16s = cython.address(space[0])
        header = cython.declare(Header)
        with cython.nogil:
            at: U16s = cython.cast(U16s, cython.address(tree[0]))
            end = at + tree.shape[0] - 2 * STRIDE
            node: uint32_t = 0
            walked, length, weight = 0, 0, 0
            while True:
                header.shared = 0
                label = read_header(at, cython.address(header)) if at < end else at
                # The walk leaves these positions now, so their partial supports are complete.
                for position in range(0 if tails else max(header.shared, 1), length):
                    slot: uint64_t = item_at(path, position, span) - first
                    if slot >= count or ends[slot] < 0:
                        continue
                    kept = length if tails else position
                    since = visited[slot]
                    common: int64_t = 0
                    for k in range(4):
                        common += entered[k] <= since
                    if common == 4:
                        while common < kept and entered[common] <= since:
                            common += 1
                    support = weight if tails else walked - weight_before[position]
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
                size = max(ends[slot] - offsets[slot], 0)
                memmove(out + used, out + offsets[slot], 2 * size)
                offsets[slot], used = used, used + size
            offsets[count] = used
