"""The support of any one itemset: from its branch of the T-tree, or else from the rows."""

from collections.abc import Hashable, Sequence
from functools import lru_cache

import numpy as np

from tallytree.blocks.results import Itemsets, Listing
from tallytree.engine.dataset import Dataset, item_keys
from tallytree.engine.found import Found
from tallytree.labels.counting import byte_order
from tallytree.labels.index import LabelIndex
from tallytree.ptree.segments import Ranking, select_rows
from tallytree.resources.budget import Budget
from tallytree.ttree.lookup import TTreeIndex
from tallytree.units import KIB

REMEMBERED_LABELS = 4096


def count_in(listing: Listing[Itemsets], ids: Sequence[int]) -> int | None:
    """The count of the listed set that has these ascending ids."""
    for block in listing.blocks(256 * KIB) if len(ids) in listing.sizes and ids[0] >= 0 else ():
        rows = np.flatnonzero(block.lengths() == len(ids))
        same = (block.items[block.offsets[rows, None] + np.arange(len(ids))] == ids).all(axis=1)
        if same.any():
            return int(block.counts[rows[same.argmax()]])
    return None


class SupportFinder:
    def __init__(self, found: Found, dataset: Dataset, budget: Budget) -> None:
        self._found, self._dataset, self._budget = found, dataset, budget
        self._index: TTreeIndex | None = None
        items = found.ptrees.items
        self._id = lru_cache(REMEMBERED_LABELS, typed=True)(lambda item: int(items.ids([item])[0]))
        self._mined = np.zeros(items.labels.size, bool)
        self._mined[found.ptrees.forest.label_ids] = True

    def count(self, items: Sequence[Hashable]) -> int:
        ids = self._ids(items)
        if not ids:
            return self._dataset.transactions
        if ids[0] < 0 or not self._mined[ids].all():
            return self._count_in_dataset(items)
        if len(ids) == 1:
            return int(self._found.ptrees.items.counts[ids[0]])
        forest = self._found.ptrees.forest
        return (
            self._look_up(ids)
            or select_rows(forest.trees, np.flatnonzero(np.isin(forest.label_ids, ids)), None)[1]
        )

    def is_listed(self, items: Sequence[Hashable]) -> bool:
        ids, found = self._ids(items), self._found
        if len(ids) not in found.listing.sizes or ids[0] < 0:
            return False
        if found.ttree and not set(ids) <= set((found.ttree[1] >> 1).tolist()):
            return self._look_up(ids) > 0
        return count_in(found.listing, ids) is not None

    def _ids(self, items: Sequence[Hashable]) -> list[int]:
        return sorted(set(map(self._id, items)))

    def _look_up(self, ids: list[int]) -> int:
        if self._found.ttree is None:
            return 0
        if self._index is None:
            blocks, prefix = self._found.ttree
            self._index = TTreeIndex(blocks.refs, prefix, self._budget.sizes.tree_top)
            self._budget.hold(self._index.nbytes, "looking up supports")
        return self._index.find(ids)

    def _count_in_dataset(self, items: Sequence[Hashable]) -> int:
        dataset = self._dataset
        keys = item_keys(dataset, items)
        keys = keys.take(np.unique(keys.texts(), return_index=True)[1])
        keys = keys.take(byte_order(keys))
        order = dataset.order(keys, np.zeros(keys.size, np.int64))
        trees = dataset.ptrees(Ranking.of(LabelIndex(keys), keys.size, order))
        try:
            return select_rows(trees, np.arange(keys.size), None)[1]
        finally:
            trees.delete(self._budget.scratch)
