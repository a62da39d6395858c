"""Hand families to the look-ups in pieces that fit: one of n items asks for n sets of n."""

from collections.abc import Iterable, Iterator

import numpy as np

from tallytree.blocks.pieces import between, runs_within
from tallytree.blocks.results import Itemsets
from tallytree.resources.budget import Budget
from tallytree.rules.splitting import OPEN_ROLE, sides, with_role
from tallytree.rules.supports import Request

BLOCKS_ALIVE = 12  # in the steps around one look-up


def try_moves(families: Iterable[Itemsets], piece: int, budget: Budget) -> Iterator[Request]:
    """Ask for the antecedent of each OPEN item's rule, carrying the families."""
    for block in families:
        costs = np.maximum(with_role(block, OPEN_ROLE), 1) * (4 * block.lengths() + 40)
        if (largest := int(costs.max(initial=0))) > piece:
            purpose = f"the subsets of an itemset of {block.lengths().max():,} items"
            budget.require(BLOCKS_ALIVE * (largest - piece), purpose)
        for start, stop in runs_within(costs, piece):
            part = between(block, start, stop)
            yield Request(sides(part, False), part.arrays())
