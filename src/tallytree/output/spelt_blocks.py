"""Blocks cut by the size that their rows take once labels are spelled out."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.pieces import between
from tallytree.blocks.results import Listing
from tallytree.output.columns import sides
from tallytree.output.formatting import families_that_fit, rows_that_fit
from tallytree.ttree.blocks import TTreeItemsets


def pieces(
    listing: Listing[Any], label_offsets: NDArray[np.int64], fixed: int, room: int
) -> Iterator[tuple[Any, int]]:
    """Blocks with their sizes: `fixed` bytes a row plus its labels. Only one row passes `room`."""
    return _cut(listing.blocks(room), rows_that_fit, label_offsets, fixed, room)


def family_pieces(
    itemsets: TTreeItemsets, label_offsets: NDArray[np.int64], fixed: int, room: int, longest: int
) -> Iterator[tuple[Any, int]]:
    """Like `pieces`, with perfect extensions left to the writer, as far as `room` allows."""
    unexpanded = min(8, max(room // (longest + fixed), 1).bit_length() - 1)
    return _cut(itemsets(room, unexpanded), families_that_fit, label_offsets, fixed, room)


def _cut(
    blocks: Iterator[Any], fit: Callable[..., tuple[int, int]], offsets: Any, fixed: int, room: int
) -> Iterator[tuple[Any, int]]:
    for block in blocks:
        start = 0
        while start < block.size:
            stop, size = fit(sides(block), offsets, fixed, start, room)
            yield between(block, start, stop), size
            start = stop
