"""Generators: the itemsets that are in fewer rows than each of their subsets."""

from collections.abc import Iterator

import numpy as np

from tallytree.blocks.pieces import Counts
from tallytree.blocks.results import Itemsets, Listing
from tallytree.resources.budget import Budget
from tallytree.rules.families import BLOCKS_ALIVE, try_moves
from tallytree.rules.splitting import ITEM_BITS, OPEN_ROLE
from tallytree.rules.supports import Supports, look_up_longer


def only_generators(
    candidates: Listing[Itemsets], supports: Supports, item_counts: Counts, budget: Budget
) -> Iterator[Itemsets]:
    """The candidates whose subsets with one item fewer all have larger counts.

    A subset that `supports` lacks is no generator, and then neither is the set.
    """
    piece = budget.sizes.rule_piece(BLOCKS_ALIVE)

    def families() -> Iterator[Itemsets]:
        for block in candidates.blocks(piece):
            # A single item's one subset is the empty set, whose count needs no look-up.
            longer = np.repeat(block.lengths() > 1, block.lengths())
            yield block._replace(items=block.items | longer * np.uint32(OPEN_ROLE))

    with supports.opened(), budget.reserve(piece * BLOCKS_ALIVE, "finding generators"):
        requests = try_moves(families(), piece, budget)
        for counts, carried in look_up_longer(supports, item_counts, requests):
            block = Itemsets.from_arrays(carried)
            lengths = block.lengths()
            owners = np.repeat(np.arange(block.size), np.where(lengths > 1, lengths, 0))
            kept = block.counts < candidates.transactions
            kept[owners[counts <= block.counts[owners]]] = False
            if kept.any():
                yield block._replace(items=block.items & np.uint32(ITEM_BITS)).take(kept)
