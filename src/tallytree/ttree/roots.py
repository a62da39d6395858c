"""The T-tree nodes that a partition's trees belong to: leading items, or their frequent pairs."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from tallytree.blocks.files import Array
from tallytree.ptree.forest import Forest, Trees
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.pair_table import PairTable
from tallytree.ptree.partitions import Partition
from tallytree.ptree.passes import item_supports
from tallytree.ptree.planning import add_up
from tallytree.ttree.branches import grow_branches, grow_pair_branches
from tallytree.ttree.query import Query
from tallytree.ttree.search import Search


class Prefix(NamedTuple):
    """The itemset that all of a forest's transactions hold, and the items that can follow it."""

    path: Array  # as Search.path gives it
    label_ids: Array
    supports: Array


class Roots(Protocol):
    """A root's number is that of its trees in the bundles."""

    @property
    def prefix(self) -> Prefix: ...

    def items(self, partition: Partition) -> range:
        """The leading items that the partition covers."""

    def support(self, root: int) -> int: ...

    def width(self, root: int) -> int:
        """Of its trees."""

    def grow(
        self, search: Search, partition: Partition, trees: Array, offsets: Array, pending: Array
    ) -> None:
        """As `grow_branches` does."""

    def below(
        self, partition: Partition, trees: Trees, query: Query, limits: MiningLimits
    ) -> tuple[Forest, Array]:
        """The trees of a partition's only root as a forest, and the path to it."""


@dataclass(frozen=True, eq=False, repr=False)
class LeadingItems:
    prefix: Prefix

    def items(self, partition: Partition) -> range:
        return range(partition.first, partition.first + len(partition.cells))

    def support(self, root: int) -> int:
        return int(self.prefix.supports[root])

    def width(self, root: int) -> int:
        return len(self.prefix.label_ids)

    def grow(
        self, search: Search, partition: Partition, trees: Array, offsets: Array, pending: Array
    ) -> None:
        grow_branches(search, *self.prefix[1:], partition, trees, offsets, pending)

    def below(
        self, partition: Partition, trees: Trees, query: Query, limits: MiningLimits
    ) -> tuple[Forest, Array]:
        prefix, item = self.prefix, partition.first
        if partition.pairs is None:
            supports = add_up(limits, item_supports, trees, limits.workspace)
        else:
            supports = partition.pairs[0].astype(np.int64)
        supports = supports * (np.arange(len(supports)) != item)
        forest = Forest(trees, prefix.label_ids, supports, item, self.support(item))
        if query.keeps_rarer_items:
            forest = forest.keep(np.delete(np.arange(len(supports)), item))
        return forest, np.append(prefix.path, 2 * prefix.label_ids[item])


class LeadingPairs(NamedTuple):
    """The roots are the entries of the table."""

    prefix: Prefix
    table: PairTable

    def items(self, partition: Partition) -> range:
        return self.table.items

    def support(self, root: int) -> int:
        return int(self.table.supports[root])

    def width(self, root: int) -> int:
        counts = self.table.counts[slice(*self.table.starts[root : root + 2])]
        return int(np.count_nonzero(counts < self.support(root)))

    def grow(
        self, search: Search, partition: Partition, trees: Array, offsets: Array, pending: Array
    ) -> None:
        grow_pair_branches(
            search, self.prefix.label_ids, self.table, partition.first, trees, offsets, pending
        )

    def below(
        self, partition: Partition, trees: Trees, query: Query, limits: MiningLimits
    ) -> tuple[Forest, Array]:
        table, entry, label_ids = self.table, partition.first, self.prefix.label_ids
        item = int(np.searchsorted(table.firsts, entry, "right")) - 1
        start, stop = table.firsts[item : item + 2]
        partners, own = (
            label_ids[table.partners[start + 1 : stop]],
            slice(*table.starts[entry : entry + 2]),
        )
        thirds, counts = partners[table.thirds[own]], table.counts[own].astype(np.int64)
        kept = counts < self.support(entry)

        def step(label_id: int, perfect: Array) -> list[int]:
            return [2 * label_id, *(2 * perfect + 1).tolist() * (query.kind == "all")]

        path = [
            *self.prefix.path,
            *step(
                label_ids[table.first + item],
                partners[table.supports[start + 1 : stop] == table.supports[start]],
            ),
            *step(partners[entry - start - 1], thirds[~kept]),
        ]
        forest = Forest(trees, thirds[kept], counts[kept], trees.width, self.support(entry))
        return forest, np.array(path, np.uint32)
