"""Rules from given antecedents to a few given consequents."""

from collections.abc import Generator, Iterator

import numpy as np

from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.rules.bounds import Bounds
from tallytree.rules.splitting import both_sides
from tallytree.rules.supports import LookUp, Request


def rules_to(
    consequents: Itemsets,
    antecedents: Listing[Itemsets],
    bounds: Bounds,
    look_up: LookUp,
    piece: int,
) -> Generator[Rules]:
    """The confident ones that have `bounds.min_count`."""

    def requests() -> Iterator[Request]:
        for block in antecedents.blocks(piece // 2):
            for at in range(consequents.size):
                right = consequents.take(np.array([at]))
                fits = ~np.isin(block.items, right.items) & bounds.places(block.items)[0]
                left = block.take(np.logical_and.reduceat(fits, block.offsets[:-1]))
                rules = Rules(left, right.take(np.zeros(left.size, np.intp)), left.counts)
                if rules.size:
                    yield Request(both_sides(rules), rules.arrays())

    for counts, carried in look_up(requests()):
        rules = Rules.from_arrays(carried)._replace(counts=counts)
        confident = rules.antecedent.counts <= bounds.largest_antecedent(counts)
        yield rules.take(confident & (counts >= bounds.min_count))
