# cython: infer_types=True
# mypy: disable-error-code="valid-type"
"""Unite two P-trees in one walk over both, so that the rows which they share are kept once."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint16_t, uint32_t
from cython.cimports.libc.string import memcpy
from cython.cimports.tallytree.blocks.pointers import U16s, U32s
from cython.cimports.tallytree.ptree.layout import LONG_HEADER, STRIDE, Header
from cython.cimports.tallytree.ptree.nodes import read_header, read_label, write_node

from tallytree.errors import require_compiled
from tallytree.ptree.nodes import PADDING, item_span

require_compiled(cython.compiled, __name__)

# `common` is at most what the row shares with the last one written. A weight of 0 ends the walk.
Walk = cython.struct(at=U16s, end=U16s, row=U32s, length=int64_t, weight=int64_t, common=int64_t)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def step(walk: cython.pointer[Walk], span: int64_t) -> cython.void:
    header = cython.declare(Header)
    walk.weight = 0
    if walk.at < walk.end:
        label = read_header(walk.at, cython.address(header))
        walk.at = read_label(label, header.added, span, walk.row + header.shared)
        walk.length, walk.weight = header.shared + header.added, header.weight
        walk.common = min(walk.common, header.shared)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def shared_from(start: int64_t, row: U32s, other: U32s, length: int64_t) -> int64_t:
    while start < length and row[start] == other[start]:
        start += 1
    return start


def united(
    first: cython.const[uint16_t][::1], second: cython.const[uint16_t][::1], width: int
) -> Any:
    """Together they must weigh less than 2**32."""
    span: int64_t = item_span(width)
    cells = np.empty((first.shape[0] + second.shape[0]) * LONG_HEADER, np.uint16)
    target: uint16_t[::1] = cells
    rows: uint32_t[:, ::1] = np.empty((3, width + STRIDE), np.uint32)
    walks = cython.declare(Walk[2])
    a, b = cython.address(walks[0]), cython.address(walks[1])
    a.at = cython.cast(U16s, cython.address(first[0]))
    b.at = cython.cast(U16s, cython.address(second[0]))
    a.end, b.end = a.at + first.shape[0] - 2 * STRIDE, b.at + second.shape[0] - 2 * STRIDE
    a.row, b.row, last = (
        cython.address(rows[0, 0]),
        cython.address(rows[1, 0]),
        cython.address(rows[2, 0]),
    )
    out: U16s = cython.address(target[0])
    with cython.nogil:
        a.common = b.common = 0
        last_length: int64_t = 0
        both: int64_t = 0
        step(a, span)
        step(b, span)
        while a.weight or b.weight:
            same: cython.bint = False
            if a.weight and b.weight:
                both = shared_from(min(a.common, b.common), a.row, b.row, min(a.length, b.length))
                same = both == a.length == b.length
                if both < a.length and (both == b.length or b.row[both] > a.row[both]):
                    a, b = b, a
            elif b.weight:
                a, b = b, a
            common = shared_from(a.common, a.row, last, min(a.length, last_length))
            out = write_node(out, a.row, common, a.length, a.weight + b.weight * same, span)
            memcpy(last + common, a.row + common, 4 * (a.length - common))
            last_length = a.common = a.length
            b.common = a.length if same else both if b.weight else 0
            step(a, span)
            if same:
                step(b, span)
    used = out - cython.address(target[0])
    cells[used : used + PADDING] = 0
    return cells[: used + PADDING].copy()
