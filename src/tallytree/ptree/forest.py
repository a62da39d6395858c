"""A set of transactions as P-trees on disk: the segments of a source, or one leading item's."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.files import Array, FileRef, Ref, expect
from tallytree.blocks.refs import total_bytes
from tallytree.ptree.bundles import trees_of
from tallytree.ptree.nodes import DROPPED, PADDING, item_span, recode
from tallytree.resources.scratch import Scratch
from tallytree.resources.workers import check_stop

MOST_BLOCKS_PER_TASK = 64


class Trees(NamedTuple):
    """How to read the trees: all that a task needs. A block is one padded tree, or bundles."""

    refs: Sequence[Ref]
    width: int  # of the trees as they are read
    leading: int | None = None  # whose trees to take, if the blocks are bundles
    codes: NDArray[np.int32] | None = None  # renames the stored items

    @property
    def stored_width(self) -> int:
        return self.width if self.codes is None else len(self.codes)

    @property
    def nbytes(self) -> int:
        return total_bytes(self.refs)

    def read(self) -> Iterator[Array]:
        for at, ref in enumerate(self.refs):
            check_stop()
            expect(self.refs, at + 1)
            block = ref.read()
            tree = block[0] if self.leading is None else trees_of(self.leading, block, PADDING)
            del block
            yield tree if self.codes is None else recode(tree, self.codes, self.width)[0]

    def joined(self, space: Array) -> Iterator[Array]:
        """The trees end to end, as many at once as fit the space. Each step overwrites the last."""
        used = 0
        for tree in self.read():
            if used and used + len(tree) > len(space):
                yield space[: used + PADDING]
                used = 0
            if len(tree) > len(space):
                yield tree
            else:
                space[used : used + len(tree)] = tree
                used += len(tree) - PADDING
        if used:
            yield space[: used + PADDING]

    def delete(self, scratch: Scratch) -> None:
        """For trees that have a scratch folder to themselves."""
        for folder in {Path(ref.path).parent for ref in self.refs if isinstance(ref, FileRef)}:
            scratch.discard(folder)

    def split(self, workers: int) -> list[Trees]:
        """Enough parts to keep the workers busy to the end."""
        least = 3 * workers if workers > 1 else 1
        return self.in_parts(max(least, len(self.refs) // MOST_BLOCKS_PER_TASK))

    def in_parts(self, parts: int) -> list[Trees]:
        step = max(1, -(-len(self.refs) // parts))
        starts = range(0, len(self.refs), step)
        return [self._replace(refs=self.refs[start : start + step]) for start in starts]


class Forest(NamedTuple):
    """Trees with their items, in rank order. Only the first `leading_count` can lead an itemset."""

    trees: Trees
    label_ids: NDArray[np.uint32]  # each item's position in the labels
    supports: NDArray[np.int64]
    leading_count: int
    weight: int  # the transactions, those left empty included

    def keep_present(self) -> Forest:
        """Without the last items, as far as no tree has them, where that takes no renaming."""
        width = len(np.trim_zeros(self.supports, "b"))
        if self.trees.codes is not None or item_span(width) != item_span(self.trees.width):
            return self
        trees = self.trees._replace(width=width)
        return Forest(
            trees,
            self.label_ids[:width],
            self.supports[:width],
            min(self.leading_count, width),
            self.weight,
        )

    def keep(self, items: Array) -> Forest:
        """The same trees, read without all other items. `items` ascend."""
        if len(items) == self.trees.width:
            return self
        codes = np.full(self.trees.width + 1, DROPPED, np.int32)  # the last is for the dropped
        codes[items] = np.arange(len(items))
        codes = codes[:-1] if self.trees.codes is None else codes[self.trees.codes]
        return Forest(
            self.trees._replace(width=len(items), codes=codes),
            self.label_ids[items],
            self.supports[items],
            int(np.searchsorted(items, self.leading_count)),
            self.weight,
        )
