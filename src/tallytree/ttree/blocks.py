"""The T-tree that a search has written, as blocks on disk."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.refs import RefList
from tallytree.blocks.results import Itemsets
from tallytree.ttree.query import Query, Standing
from tallytree.ttree.search import least_in_class
from tallytree.ttree.walker import Walker


@dataclass(eq=False, repr=False)
class TTreeBlocks:
    """Those of separate branches add up."""

    refs: RefList = field(default_factory=RefList)
    sizes: Counter[int] = field(default_factory=Counter)  # itemsets of each length
    nodes: int = 0
    best: Array | None = None
    partitions: int = 0

    def add(self, other: TTreeBlocks) -> None:
        self.refs.extend(other.refs)
        self.sizes.update(other.sizes)
        self.nodes += other.nodes
        self.partitions += other.partitions
        if other.best is not None:
            self.best = other.best if self.best is None else self.best + other.best

    def standing(self, query: Query, before: Standing | None = None) -> Standing:
        """That of whatever is searched next. Raises if the limit on results has been passed."""
        before = before or Standing(query.min_count)
        spent = before.spent + (self.nodes if query.spends_nodes else self.sizes.total())
        if spent > query.max_results:
            raise query.too_many()
        if self.best is None:
            return before._replace(spent=spent)
        best = self.best if before.best is None else self.best + before.best
        enough = np.flatnonzero(np.cumsum(best[::-1])[::-1] >= query.top)
        floor = least_in_class(enough[-1]) if len(enough) else 0
        return Standing(max(before.min_count, floor), spent, best)


@dataclass(frozen=True, eq=False, repr=False)
class TTreeItemsets:
    """Called with a size, it expands the blocks, as a listing's `blocks` must."""

    found: TTreeBlocks
    query: Query

    def parts(self, count: int) -> list[TTreeItemsets]:
        """For a query without `top`, whose threshold does not depend on what was found."""
        refs = self.found.refs
        return [TTreeItemsets(TTreeBlocks(refs[at::count]), self.query) for at in range(count)]

    def __call__(self, size: int, unexpanded: int | None = None) -> Iterator[Itemsets]:
        """With `top`, only as far as each node could add to the best."""
        query, min_count = self.query, self.found.standing(self.query).min_count
        for ref in self.found.refs:
            lengths = query.min_len, query.max_len
            walker = Walker(ref.read(), *lengths, min_count, query.top, unexpanded)
            while (itemsets := walker.take(size)).size:
                yield itemsets
