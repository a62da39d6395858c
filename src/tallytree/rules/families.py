"""Hand families to the look-ups in pieces that fit: one of n items asks for n sets of n."""

from collections.abc import Iterable, Iterator

import numpy as np

from tallytree.blocks.pieces import between, runs_within
from tallytree.blocks.results import Itemsets
from tallytree.resources.budget import Budget
from tallytree.rules.bounds import Bounds
from tallytree.rules.splitting import (
    LEFT_ROLE,
    OPEN_ROLE,
    RIGHT_ROLE,
    WAITING_ROLE,
    sides,
    with_role,
)
from tallytree.rules.supports import Request

BLOCKS_ALIVE = 12  # in the steps around one look-up


def first_families(itemsets: Itemsets, bounds: Bounds) -> Itemsets:
    """Where items must be on the right, the first rule moves the last of them, and no other."""
    left, right = bounds.places(itemsets.items)
    starts, lengths = itemsets.offsets[:-1], itemsets.lengths()
    forced = np.cumulative_sum(right & ~left, dtype=np.int64, include_initial=True)
    must_move = np.diff(forced[itemsets.offsets])
    is_last = forced[1:] == np.repeat(forced[itemsets.offsets[1:]], lengths)
    roles = np.select(
        [~right, left & np.repeat(must_move > 0, lengths), left | is_last],
        [LEFT_ROLE, WAITING_ROLE, OPEN_ROLE],
        RIGHT_ROLE,
    )
    usable = (must_move < lengths) & (must_move <= bounds.most_right)
    if itemsets.size:
        usable &= np.logical_and.reduceat(left | right, starts) & np.logical_or.reduceat(
            right, starts
        )
    return itemsets._replace(items=itemsets.items | roles.astype(np.uint32)).take(usable)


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
