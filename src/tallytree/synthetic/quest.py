"""Synthetic baskets, after the generator in Agrawal and Srikant's paper of 1994.

This follows the paper, not IBM's program, which weights items and corrupts patterns less.
Each block of rows has its own random sequence, so a longer file starts with every shorter one.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.errors import InputError
from tallytree.resources.system import arena, usable_cores
from tallytree.resources.workers import Threads
from tallytree.synthetic.patterns import (
    Pattern,
    alias_table,
    poisson_weights,
    quest_patterns,
    sequence_patterns,
)
from tallytree.synthetic.rows import RowMaker
from tallytree.synthetic.shape import Shape

# Changing this changes every file.
BLOCK_ITEMS = 1 << 17
SPELLING_BYTES = 8
MOST_WORKERS = 4


class Tables(NamedTuple):
    """What the kernel draws from. Its items are places in the ascending list of those in use."""

    lengths: NDArray[np.uint32]
    weights: NDArray[np.uint32]
    starts: NDArray[np.int32]
    members: NDArray[np.int32]
    corruption: NDArray[np.uint32]
    spellings: NDArray[np.uint8]
    widths: NDArray[np.uint8]
    longest_row: int
    steps: NDArray[np.uint32] | None  # for sequences; a member then also tells its step


def text_blocks(
    shape: Shape | str, seed: int = 0, patterns: Sequence[Pattern] | None = None
) -> Generator[bytes]:
    """Blocks of whole lines, each line a row of ascending item numbers from 0 to N - 1.

    Customer sequences follow their paper of 1995, and have SPMF's marks after each step and line.
    `patterns` stand in for the random ones that the shape describes.
    """
    shape = Shape.parse(shape) if isinstance(shape, str) else shape
    if not 0 <= seed < 2**64:
        raise InputError(f"--seed must be between 0 and 2^64 - 1, not {seed}.")
    usual = sequence_patterns if shape.steps else quest_patterns
    tables = _tabulate(patterns or usual(shape, seed), shape)
    step, rows = block_rows(shape), shape.rows
    calls = ((tables, seed, at // step, min(step, rows - at)) for at in range(0, rows, step))
    return Threads().map(_write_block, calls, min(usable_cores(), MOST_WORKERS))


def baskets(
    shape: Shape | str, seed: int = 0, patterns: Sequence[Pattern] | None = None
) -> Iterator[list[int]]:
    """The rows of `text_blocks` as lists of integers, one at a time."""
    with closing(text_blocks(shape, seed, patterns)) as blocks:
        for block in blocks:
            for line in block.splitlines():
                yield list(map(int, line.split()))


def block_rows(shape: Shape) -> int:
    return int(BLOCK_ITEMS / shape.cells)


def _tabulate(patterns: Sequence[Pattern], shape: Shape) -> Tables:
    used, members = np.unique(np.concatenate([p.items for p in patterns]), return_inverse=True)
    spellings = np.strings.add(used.astype("S"), b" ").astype(f"S{SPELLING_BYTES}")
    sizes = [len(pattern.items) for pattern in patterns]
    lengths = alias_table(poisson_weights(shape.row_length))
    steps = alias_table(poisson_weights(shape.steps)) if shape.steps else None
    if steps is not None:
        members += len(used) * np.concatenate([pattern.steps for pattern in patterns])
    return Tables(
        lengths=lengths,
        weights=alias_table([pattern.weight for pattern in patterns]),
        starts=np.cumsum([0, *sizes], dtype=np.int32),
        members=members.astype(np.int32),
        corruption=np.array([int(pattern.corruption * 2**32) for pattern in patterns], np.uint32),
        spellings=spellings.view(np.uint8).reshape(-1, SPELLING_BYTES),
        widths=np.strings.str_len(spellings).astype(np.uint8),
        longest_row=(len(lengths) + 1) * len(steps) + max(sizes)
        if steps is not None
        else len(lengths) + max(sizes),
        steps=steps,
    )


def _write_block(tables: Tables, seed: int, block: int, rows: int) -> bytes:
    # Room for the worst case; only the pages that are written become resident.
    text = arena(rows * tables.longest_row * (SPELLING_BYTES + 3))
    return text[: RowMaker(tables, seed, block).write(rows, text)].tobytes()
