"""The supports of frequent itemsets, looked up in their branches of the T-tree."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from tallytree.blocks.files import Array, Ref
from tallytree.ttree.descent import Nodes
from tallytree.ttree.walker import depths_of, nodes_of

NODE_BYTES = 48  # in the top, with its copies while that is made
KEPT_BLOCKS = 2
DEEPEST = 64


class TTreeIndex:
    """Keeps as many levels of a tree of all frequent sets as fit in `size` bytes.

    Every block starts at the root, with the items of `prefix`.
    """

    def __init__(self, refs: Sequence[Ref], prefix: Array, size: int) -> None:
        self._block = lru_cache(KEPT_BLOCKS)(lambda number: Nodes(nodes_of(refs[number].read())))
        self._above = set((prefix >> 1).tolist())
        self._required = set((prefix[prefix & 1 == 0] >> 1).tolist())
        levels = np.zeros(DEEPEST + 1, np.int64)
        for ref in refs:
            below = np.clip(depths_of(ref.read()) - len(prefix), 0, DEEPEST)
            levels += np.bincount(below, minlength=DEEPEST + 1)
        fitting = int(np.searchsorted(np.cumsum(levels) * NODE_BYTES, size, "right"))
        last = len(prefix) + max(fitting, 1) - 1 if fitting <= DEEPEST else 2**32 - 1
        parts = [_down_to(last, nodes_of(ref.read()), number) for number, ref in enumerate(refs)]
        depths, items, supports = map(np.concatenate, zip(*parts, strict=True))
        self.nbytes = NODE_BYTES // 2 * len(depths)
        self._top = Nodes([depths, items, supports])
        leads = np.flatnonzero(depths == len(prefix))
        self._leads = leads[np.argsort(items[leads], kind="stable")]
        self._lead_items = items[self._leads]

    def find(self, labels: Sequence[int]) -> int:
        """0 unless the tree holds a node below its prefix for these different labels."""
        if not self._required.issubset(labels):
            return 0
        own = np.array([label for label in labels if label not in self._above], np.uint32)
        bounds = self._lead_items.searchsorted(np.concatenate([2 * own, 2 * own + 2])).tolist()
        further: list[int] = []
        for start, stop in zip(bounds, bounds[len(own) :], strict=False):
            for lead in self._leads[start:stop].tolist():
                if support := self._top.find(own, lead, further):
                    return support
        whole = np.array(labels, np.uint32)
        found = (self._block(number).find(whole, -1, []) for number in dict.fromkeys(further))
        return next(filter(None, found), 0)


def _down_to(last: int, block: Sequence[Array], number: int) -> list[Array]:
    """The block's upper nodes. One that has more below it becomes a pointer to the block."""
    depths, items, supports = block
    kept = depths <= last
    cut = kept & np.append(~kept[1:], False)
    return [depths[kept], items[kept], np.where(cut, -1 - number, supports)[kept]]
