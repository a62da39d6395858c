# mypy: disable-error-code="valid-type"
"""Ragged arrays: row i is values[offsets[i]:offsets[i + 1]]."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t
from cython.cimports.libc.string import memcpy

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)


def take_ragged(offsets: Any, values: Any, rows: Any) -> tuple[Any, Any]:
    """The offsets and values of the given rows, in the given order."""
    starts = offsets[: len(offsets) - 1][rows]
    new_offsets = np.zeros(len(starts) + 1, np.int64)
    np.cumsum(offsets[1:][rows] - starts, out=new_offsets[1:])
    taken = np.empty(new_offsets[len(starts)], values.dtype)
    _copy_rows(values.view(np.uint8), starts, taken.view(np.uint8), new_offsets, values.itemsize)
    return new_offsets, taken


def _copy_rows(
    source: cython.const[uint8_t][::1],
    starts: cython.const[int64_t][::1],
    target: uint8_t[::1],
    offsets: cython.const[int64_t][::1],
    itemsize: int64_t,
) -> None:
    row: int64_t
    with cython.nogil:
        for row in range(starts.shape[0]):
            if offsets[row + 1] > offsets[row]:
                memcpy(
                    cython.address(target[offsets[row] * itemsize]),
                    cython.address(source[starts[row] * itemsize]),
                    (offsets[row + 1] - offsets[row]) * itemsize,
                )


def join_ragged(parts: Any) -> tuple[Any, Any]:
    """The rows of several (offsets, values) pairs, one after another."""
    lengths = np.concatenate([[0], *(np.diff(offsets) for offsets, _ in parts)])
    return np.cumsum(lengths, dtype=np.int64), np.concatenate([values for _, values in parts])
