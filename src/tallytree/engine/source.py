"""What one run mines, and what its searches share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from tallytree.engine.dataset import Dataset
from tallytree.options import Resources
from tallytree.resources.budget import Budget

if TYPE_CHECKING:
    from tallytree.engine.checkpoint import Checkpoint


class Source:
    """With `lasting`, the dataset outlives the trees that are built from it."""

    def __init__(
        self,
        opener: Callable[[Budget], Dataset],
        resources: Resources,
        checkpoint: Checkpoint | None = None,
        *,
        lasting: bool,
        valued: bool = False,
    ) -> None:
        self.resources, self.checkpoint, self.lasting = resources, checkpoint, lasting or valued
        self.valued = valued  # whether its lines have values, which its results get too
        self.partitions = self.workers = 0  # of its searches so far
        self._opener = opener
        self._dataset: Dataset | None = None

    def read(self, budget: Budget) -> Dataset:
        """Only the first call reads."""
        if self._dataset is None:
            self._dataset = dataset = self._opener(budget)
            budget.scratch.text_bytes = dataset.text_bytes
            if self.checkpoint:
                self.checkpoint.confirm(dataset.fingerprint())
        return self._dataset
