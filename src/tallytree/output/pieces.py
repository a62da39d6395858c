"""Cutting blocks into pieces of a given size."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.output.columns import sides
from tallytree.output.formatting import rows_that_fit


def pieces(
    listing: Listing[Any], label_offsets: NDArray[np.int64], fixed: int, room: int
) -> Iterator[tuple[Any, int]]:
    """Blocks with their sizes: `fixed` bytes a row plus its labels. Only one row passes `room`."""
    for block in listing.blocks(room):
        start = 0
        while start < block.size:
            stop, size = rows_that_fit(sides(block), label_offsets, fixed, start, room)
            yield window(block, start, stop), size
            start = stop


def split(block: Any, size: int) -> Iterator[Any]:
    """Windows of about `size` bytes as they are. Long rows often lie together, so bytes count."""
    if block.nbytes <= size or not block.size:
        if block.size:
            yield block
        return
    ends: Any = sum(4 * side.offsets[1:] for side in sides(block))
    ends += np.arange(1, block.size + 1) * ((block.nbytes - int(ends[-1])) // block.size)
    cuts = np.flatnonzero(np.diff(ends // size)) + 1
    for start, stop in pairwise([0, *cuts.tolist(), block.size]):
        yield window(block, start, stop)


def tally_lengths(sizes: Counter[int], lengths: NDArray[np.int64]) -> None:
    rows = np.bincount(lengths)
    sizes.update({length: int(rows[length]) for length in np.flatnonzero(rows).tolist()})


def window(block: Any, start: int, stop: int) -> Any:
    """Consecutive rows, sharing the block's items and counts."""
    counts = block.counts[start:stop]
    if isinstance(block, Rules):
        return Rules(
            window(block.antecedent, start, stop), window(block.consequent, start, stop), counts
        )
    offsets = block.offsets[start : stop + 1]
    return Itemsets(offsets - offsets[0], block.items[offsets[0] : offsets[-1]], counts)
