"""Rules from sequential patterns: all steps but the last lead to the last."""

from collections.abc import Iterator

import numpy as np

from tallytree.blocks.keep import keep_blocks
from tallytree.blocks.pieces import regroup
from tallytree.blocks.ragged import take_ragged
from tallytree.blocks.refs import RefList
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.engine.found import counted
from tallytree.engine.rule_checks import ranked_by
from tallytree.options import ItemsetQuery, RuleQuery
from tallytree.output.sorting import best_listing
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.rules.derive import lifted
from tallytree.rules.supports import IndexedSupports, Request
from tallytree.sequences.writer import read_patterns

MEASURES = ("support", "confidence", "lift")
BLOCKS_ALIVE = 16


def next_step_rules(
    refs: RefList,
    patterns: Listing[Itemsets],
    question: ItemsetQuery,
    rules: RuleQuery,
    count_only: bool,
    budget: Budget,
) -> Listing[Rules]:
    """The patterns are those that are confident, and those of one step, which give the lift."""
    piece = budget.sizes.rule_piece(BLOCKS_ALIVE)

    def blocks() -> Iterator[tuple[Itemsets, np.ndarray]]:
        return (read_patterns(ref.read()) for ref in refs)

    def derived() -> Iterator[Rules]:
        unknown = regroup(
            (_split(own.take(before > 0), before[before > 0]) for own, before in blocks()), piece
        )
        for counts, carried in supports.look_up(
            Request(own.consequent, own.arrays()) for own in unknown
        ):
            left, right, both, _ = Rules.from_arrays(carried)
            own = Rules(left, right._replace(counts=counts), both)
            yield (
                own.take(lifted(own, rules.min_lift, patterns.transactions))
                if rules.min_lift
                else own
            )

    like = Listing(
        Rules,
        lambda size: iter(()),
        {},
        patterns.labels,
        patterns.transactions,
        MEASURES,
        steps=True,
    )
    with progress.timed("rules"):
        steps = keep_blocks(
            (own.take(before == 0) for own, before in blocks()), patterns, budget.scratch
        )
        supports = IndexedSupports(steps, budget)
        with supports.opened(), budget.reserve(piece * BLOCKS_ALIVE, "making rules"):
            if question.top:
                return best_listing(derived(), like, question, ranked_by(question), budget)
            if count_only:
                return counted(derived(), like, question.max_results)
            return keep_blocks(derived(), like, budget.scratch, question.max_results)


def _split(patterns: Itemsets, before: np.ndarray) -> Rules:
    ends = np.flatnonzero(patterns.items & 1)  # of steps that another follows
    last = ends[ends.searchsorted(patterns.offsets[1:]) - 1]
    codes = patterns.items.copy()
    codes[last] -= 1
    cuts = np.sort(np.concatenate([patterns.offsets, last + 1]))
    left, right = (take_ragged(cuts, codes, np.arange(side, len(cuts) - 1, 2)) for side in (0, 1))
    return Rules(Itemsets(*left, before), Itemsets(*right, before), patterns.counts)
