"""Blocks cut by the size that their rows take once labels are spelled out."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.pieces import between
from tallytree.blocks.results import Listing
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
            yield between(block, start, stop), size
            start = stop
