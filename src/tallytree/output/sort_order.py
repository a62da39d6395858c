"""The total order of results by one column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.pieces import between
from tallytree.blocks.results import Listing
from tallytree.output.columns import merits, require_column, side_names, sides, sort_column
from tallytree.output.row_sorting import order_rows

Key = tuple[int, int, list[int], int, list[int]]


class Order:
    """Counts and measures put the best first; sides and `length` ascend.

    Ties go to the shorter, then by labels.
    """

    def __init__(self, column: str, like: Listing[Any]) -> None:
        self.column = sort_column(column, like.block_type, like.figures)
        require_column(self.column, like)
        self._by_labels = self.column in side_names(like.block_type)
        self._like = like

    def sort(self, block: Any, limit: int | None = None) -> Any:
        return block.take(order_rows(*self._ranks(block), *self._sides(block))[:limit])

    def key(self, block: Any, row: int) -> Key:
        """What `sort` compares, for one row."""
        block = between(block, row, row + 1)
        rank, lead = self._ranks(block)
        first, second = (side.items.tolist() for side in self._sides(block))
        return int(rank[0]), int(lead[0]), first, len(second), second

    def may_precede(self, block: Any, key: Key) -> NDArray[np.bool_]:
        """A quick test that passes every row before the key, and few after it."""
        ranks, leads = self._ranks(block)
        first = self._sides(block)[0]
        heads = (leads << 32) + first.items[first.offsets[:-1]]
        return (ranks < key[0]) | ((ranks == key[0]) & (heads <= (key[1] << 32) + key[2][0]))

    def _sides(self, block: Any) -> tuple[Any, Any]:
        both = sides(block)
        return (both[-1], both[0]) if self.column == "consequent" else (both[0], both[-1])

    def _ranks(self, block: Any) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Two numbers for each row, which come before its labels."""
        if self._by_labels:
            return np.zeros(block.size, np.int64), np.zeros(block.size, np.int64)
        lengths = block.lengths()
        if self.column == "length":
            return lengths, lengths
        if self.column in ("count", "support") and self.column not in self._like.figures:
            return -block.counts, lengths
        # Taking from zero turns -0.0 into 0.0. Negative floats' bits run backwards.
        values = 0.0 - merits(block, self.column, self._like)
        bits = values.view(np.int64)
        return bits ^ ((bits >> 63) & np.iinfo(np.int64).max), lengths
