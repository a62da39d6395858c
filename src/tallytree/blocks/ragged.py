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
    lengths = offsets[1:][rows] - starts
    new_offsets = np.zeros(len(starts) + 1, np.int64)
    np.cumsum(lengths, out=new_offsets[1:])
    taken = np.empty(new_offsets[len(starts)], values.dtype)
    copy_runs(values, starts, taken, new_offsets, lengths)
    return new_offsets, taken


def copy_runs(
    source: Any,
    starts: cython.const[int64_t][::1],
    target: Any,
    places: cython.const[int64_t][::1],
    lengths: cython.const[int64_t][::1],
) -> None:
    """Copy lengths[i] elements from source[starts[i]:] to target[places[i]:], for each i."""
    itemsize: int64_t = source.itemsize
    source_bytes: cython.const[uint8_t][::1] = source.view(np.uint8)
    target_bytes: uint8_t[::1] = target.view(np.uint8)
    run: int64_t
    with cython.nogil:
        for run in range(starts.shape[0]):
            if lengths[run]:
                memcpy(
                    cython.address(target_bytes[places[run] * itemsize]),
                    cython.address(source_bytes[starts[run] * itemsize]),
                    lengths[run] * itemsize,
                )


def join_ragged(parts: Any) -> tuple[Any, Any]:
    """The rows of several (offsets, values) pairs, one after another."""
    lengths = np.concatenate([[0], *(np.diff(offsets) for offsets, _ in parts)])
    return np.cumsum(lengths, dtype=np.int64), np.concatenate([values for _, values in parts])


def with_row_numbers(lengths: Any, values: Any) -> Any:
    """Each value below its row's number, in one integer. Sorting these sorts every row."""
    return np.repeat(np.arange(len(lengths)) << 32, lengths) + values


def sorted_rows(lengths: Any, values: Any) -> Any:
    return np.sort(with_row_numbers(lengths, values)).astype(np.uint32)
