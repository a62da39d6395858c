"""Where the counts of the rules' sides come from, when the itemsets leave subsets out."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from tallytree.blocks.refs import largest_bytes
from tallytree.blocks.results import Itemsets, Listing
from tallytree.engine.searching import NO_ITEMS, search_forest
from tallytree.engine.source import Source
from tallytree.errors import LimitError
from tallytree.options import RuleQuery
from tallytree.ptree.forest import Forest, Trees
from tallytree.ptree.segments import select_rows, weighted_rows
from tallytree.resources.budget import Budget
from tallytree.rules.supports import CountedSupports, IndexedSupports, Supports
from tallytree.ttree.blocks import TTreeItemsets
from tallytree.ttree.query import Query
from tallytree.units import KIB

# Counting this many sets in the rows takes about as long as mining those rows.
LOOK_UPS_WORTH_MINING = 1 << 20


def counted_supports(forest: Forest, budget: Budget) -> Supports:
    def rows() -> Iterator[Itemsets]:
        size = budget.sizes.counted_rows
        largest = largest_bytes(forest.trees.refs)
        with budget.reserve(size + largest, "counting supports"):
            yield from weighted_rows(forest, size)

    return CountedSupports(rows, budget)


@contextmanager
def side_supports(
    itemsets: Listing[Itemsets], rules: RuleQuery, whole: Forest, source: Source, budget: Budget
) -> Iterator[Supports]:
    """Few sides are counted in the rows. Many are mined, unless that finds far more than them."""
    forest, least = _narrowed(whole, itemsets)
    antecedents = sum(length * sets for length, sets in itemsets.sizes.items())
    longest = max(itemsets.sizes)
    levels = min(rules.max_consequent or longest, longest - 1) + 2 * rules.non_redundant
    with ExitStack() as files:
        supports: Supports | None = None
        if antecedents * levels >= LOOK_UPS_WORTH_MINING:
            query = Query(least, min_len=2, max_len=max(2, longest - 1), max_results=antecedents)
            with suppress(LimitError):
                found = search_forest(forest, NO_ITEMS, query, source, budget).found
                if found.refs and not source.checkpoint:
                    files.callback(budget.scratch.discard, Path(found.refs.folder))
                sides = replace(
                    itemsets, blocks=TTreeItemsets(found, query), sizes=dict(+found.sizes)
                )
                supports = IndexedSupports(sides, budget)
        if supports is None:
            if 2 * forest.trees.width <= whole.trees.width:  # shorter for every pass
                files.callback(budget.scratch.discard, folder := budget.scratch.subfolder("sides"))
                refs, _ = select_rows(forest.trees, NO_ITEMS, folder)
                whole = forest._replace(trees=Trees(refs, forest.trees.width))
            supports = counted_supports(whole, budget)
        yield supports


def _narrowed(forest: Forest, itemsets: Listing[Itemsets]) -> tuple[Forest, int]:
    """The forest of the items that are in some itemset, and the least count of any itemset."""
    used, least = np.zeros(itemsets.labels.size, bool), itemsets.transactions
    for block in itemsets.blocks(256 * KIB):
        used[block.items] = True
        least = int(block.counts.min(initial=least))
    return forest.keep(np.flatnonzero(used[forest.label_ids])), least
