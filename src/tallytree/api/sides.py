"""Where the counts of the rules' sides come from, when the itemsets leave subsets out."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from tallytree.api.dataset import Planted
from tallytree.api.miner import Miner
from tallytree.api.searching import search
from tallytree.blocks.results import Itemsets, Listing
from tallytree.errors import LimitError
from tallytree.options import RuleQuery
from tallytree.ptree.forest import Forest, Trees
from tallytree.ptree.segments import select_rows
from tallytree.rules.supports import IndexedSupports, Supports
from tallytree.ttree.harvest import Goal
from tallytree.units import KIB

# Counting this many sets in the rows takes about as long as mining those rows.
LOOK_UPS_WORTH_MINING = 1 << 20
NO_ITEMS = np.zeros(0, np.int64)


@contextmanager
def side_supports(
    itemsets: Listing[Itemsets], rules: RuleQuery, planted: Planted, miner: Miner
) -> Iterator[Supports]:
    """Few sides are counted in the rows. Many are mined, unless that finds far more than them."""
    scratch = miner.run.scratch
    forest, least = _narrowed(planted, itemsets)
    antecedents = sum(length * sets for length, sets in itemsets.sizes.items())
    longest = max(itemsets.sizes)
    levels = min(rules.max_consequent or longest, longest - 1) + 2 * rules.non_redundant
    with ExitStack() as folders:

        def folder() -> Path:
            folders.callback(scratch.discard, made := scratch.subfolder("sides"))
            return made

        supports: Supports | None = None
        if antecedents * levels >= LOOK_UPS_WORTH_MINING:
            goal = Goal(
                folder(), least, min_len=2, max_len=max(2, longest - 1), max_results=antecedents
            )
            with suppress(LimitError):
                supports = IndexedSupports(_mined(forest, goal, itemsets, miner), miner.run)
        if supports is None:
            if 2 * forest.trees.width <= planted.forest.trees.width:  # shorter for every pass
                refs, _ = select_rows(forest.trees, NO_ITEMS, folder())
                planted = planted._replace(
                    forest=forest._replace(trees=Trees(refs, forest.trees.width))
                )
            supports = miner.counted_supports(planted)
        yield supports


def _narrowed(planted: Planted, itemsets: Listing[Itemsets]) -> tuple[Forest, int]:
    """The forest of the items that are in some itemset, and the least count of any itemset."""
    used, least = np.zeros(len(planted.counts), bool), itemsets.transactions
    for block in itemsets.blocks(256 * KIB):
        used[block.items] = True
        least = int(block.counts.min(initial=least))
    return planted.forest.keep(np.flatnonzero(used[planted.forest.names])), least


def _mined(forest: Forest, goal: Goal, like: Listing[Itemsets], miner: Miner) -> Listing[Itemsets]:
    harvest = search(forest, NO_ITEMS, goal, miner.dataset.text_bytes, miner.run)
    return replace(like, blocks=partial(harvest.itemsets, goal), sizes=dict(+harvest.sizes))
