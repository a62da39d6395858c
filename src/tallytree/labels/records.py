# mypy: disable-error-code="valid-type,index,no-untyped-call,call-arg"
"""Records of byte strings, packed by bucket and unpacked again."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint32_t
from cython.cimports.libc.string import memcpy

from tallytree.blocks.spans import Spans
from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)


def pack_records(columns: Any, buckets: cython.const[int32_t][::1], count: int64_t) -> Any:
    """Write record i, made of span i of each column, into the stretch of bucket buckets[i].

    Each span follows its length: one byte, or 255 and four more. Returns the bytes, where each
    bucket starts, and where each record does.
    """
    sizes: uint32_t[::1] = np.zeros(buckets.shape[0], np.uint32)
    bounds: int64_t[::1] = np.zeros(count + 1, np.int64)
    starts: cython.const[uint32_t][:]
    ends: cython.const[uint32_t][:]
    skip: uint32_t
    length: uint32_t
    at: int64_t
    for _, starts, ends, skip in columns:
        with cython.nogil:
            for at in range(buckets.shape[0]):
                length = ends[at] - starts[at] - skip
                sizes[at] += length + (1 if length < 255 else 5)
    with cython.nogil:
        for at in range(buckets.shape[0]):
            length = sizes[at]
            sizes[at] = cython.cast(uint32_t, bounds[buckets[at] + 1])
            bounds[buckets[at] + 1] += length
        for at in range(count):
            bounds[at + 1] += bounds[at]
        for at in range(buckets.shape[0]):
            sizes[at] += cython.cast(uint32_t, bounds[buckets[at]])
    places = np.array(sizes)
    packed = np.empty(bounds[count], np.uint8)
    for column in columns:
        _append_spans(*column, packed, sizes)
    return packed, np.asarray(bounds), places


def _append_spans(
    text: cython.const[uint8_t][::1],
    starts: cython.const[uint32_t][:],
    ends: cython.const[uint32_t][:],
    skip: uint32_t,
    packed: uint8_t[::1],
    places: uint32_t[::1],
) -> None:
    base: cython.p_const_uchar = cython.address(text[0]) if text.shape[0] else cython.NULL
    source: cython.p_const_uchar
    target: cython.p_uchar
    length: uint32_t
    at: int64_t
    with cython.nogil:
        for at in range(places.shape[0]):
            source = base + cython.cast(uint32_t, starts[at] + skip)
            length = ends[at] - starts[at] - skip
            target = cython.address(packed[places[at]])
            target[0] = min(length, 255)
            target += 1
            if length >= 255:
                memcpy(target, cython.address(length), 4)
                target += 4
            places[at] += length + (1 if length < 255 else 5)
            if 4 <= length <= 8:  # overlapping moves, to spare short spans a call
                memcpy(target, source, 4)
                memcpy(target + length - 4, source + length - 4, 4)
            elif 1 <= length < 4:
                target[0], target[length >> 1] = source[0], source[length >> 1]
                target[length - 1] = source[length - 1]
            else:
                memcpy(target, source, length)


def unpack_pairs(packed: Any, records: int) -> Any:
    """The two columns of records that `pack_records` wrote."""
    spans = unpack_spans(packed, 2 * records)
    return spans.take(slice(0, None, 2)), spans.take(slice(1, None, 2))


def unpack_spans(packed: cython.const[uint8_t][::1], count: int64_t) -> Any:
    starts: uint32_t[::1] = np.empty(count, np.uint32)
    ends: uint32_t[::1] = np.empty(count, np.uint32)
    at: uint32_t = 0
    length: uint32_t
    wide: uint32_t = 0
    span: int64_t
    with cython.nogil:
        for span in range(count):
            length = packed[at]
            at += 1
            if length == 255:
                memcpy(cython.address(wide), cython.address(packed[at]), 4)
                length = wide
                at += 4
            starts[span] = at
            at += length
            ends[span] = at
    return Spans(np.asarray(packed), np.asarray(starts), np.asarray(ends))
