# cython: infer_types=True
# mypy: disable-error-code="valid-type"
"""A bundle is a partition's block: P-trees end to end, each behind its leading item and size."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, intptr_t, uint16_t, uint32_t
from cython.cimports.libc.string import memcpy
from cython.cimports.tallytree.blocks.pointers import U16s
from cython.cimports.tallytree.ptree.layout import TREE_HEAD

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)


def unbundle(
    bundles: list[Any],
    first: int64_t,
    filled: int64_t[::1],
    ends: cython.const[int64_t][::1],
    space: uint16_t[::1],
) -> None:
    """Copy each tree of item first + i to space[filled[i]:], and advance filled[i] past it.

    Nothing is written past ends[i].
    """
    head = cython.declare(uint32_t[2])
    bundle: cython.const[uint16_t][::1]
    bounds: intptr_t[:, ::1] = np.zeros((len(bundles), 2), np.intp)
    for number in range(bounds.shape[0]):  # so that the GIL is handed over only once
        bundle = bundles[number]
        if bundle.shape[0]:
            bounds[number, 0] = cython.cast(intptr_t, cython.address(bundle[0]))
            bounds[number, 1] = bounds[number, 0] + 2 * bundle.shape[0]
    with cython.nogil:
        for number in range(bounds.shape[0]):
            at = cython.cast(U16s, bounds[number, 0])
            while at < cython.cast(U16s, bounds[number, 1]):
                memcpy(head, at, 2 * TREE_HEAD)
                slot: int64_t = head[0] - first
                size: int64_t = head[1]
                at += TREE_HEAD
                if 0 <= slot < filled.shape[0]:
                    if filled[slot] + size <= ends[slot]:
                        memcpy(cython.address(space[filled[slot]]), at, 2 * size)
                    filled[slot] += size
                at += size


def list_trees(bundle: cython.const[uint16_t][::1]) -> tuple[Any, Any]:
    """The item of each tree, and the offsets of their heads."""
    head = cython.declare(uint32_t[2])
    items: uint32_t[::1] = np.empty(bundle.shape[0] // TREE_HEAD, np.uint32)
    offsets: int64_t[::1] = np.empty(items.shape[0] + 1, np.int64)
    count: int64_t = 0
    with cython.nogil:
        offsets[0] = 0
        while offsets[count] < bundle.shape[0]:
            memcpy(head, cython.address(bundle[offsets[count]]), 2 * TREE_HEAD)
            items[count], offsets[count + 1] = head[0], offsets[count] + TREE_HEAD + head[1]
            count += 1
    return np.asarray(items)[:count], np.asarray(offsets)[: count + 1]


def trees_of(item: int, bundles: list[Any], padding: int) -> Any:
    """One leading item's trees, end to end and padded."""
    space = np.zeros(sum(map(len, bundles)) + padding, np.uint16)
    filled, ends = np.array([[0], [len(space)]])
    unbundle(bundles, item, filled, ends, space)
    return space[: filled[0] + padding]
