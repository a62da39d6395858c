"""The rules of itemsets that have come without their transactions."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.keep import KEPT_BLOCK_BYTES, keep_blocks
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.engine.rule_checks import UNTESTABLE, check_rule_query, ranked_by
from tallytree.engine.rulemaking import itemsets_of_rules, no_rules
from tallytree.errors import InputError
from tallytree.options import ItemsetQuery, RuleQuery
from tallytree.output.sorting import best_listing
from tallytree.resources.budget import Budget
from tallytree.rules.derive import derive_rules
from tallytree.rules.supports import IndexedSupports, Reply, Request

NO_SUBSET = (
    "Rules need the count of every part of an itemset, and these itemsets lack some. Save all "
    "frequent itemsets, with no --kind, --top, --with or --min-len, or mine the rules themselves."
)


def rules_of_saved(
    whole: Listing[Itemsets],
    itemsets: Listing[Itemsets],
    ids: Callable[[Sequence[Hashable]], Array],
    query: ItemsetQuery,
    rules: RuleQuery,
    budget: Budget,
) -> Listing[Rules]:
    """The `itemsets` are some of the `whole`, which has the counts of their parts."""
    check_rule_query(query, rules, False, ItemsetQuery())
    if rules.significance:
        raise InputError(UNTESTABLE)
    if itemsets.total and not itemsets.transactions:
        raise InputError(
            "This file does not say how many transactions there were. Pass transactions=N to "
            "read_itemsets."
        )
    whole, counts = _occurring(whole, budget), np.zeros(itemsets.labels.size, np.int64)
    used = np.zeros(len(counts), bool)
    for block in whole.blocks(KEPT_BLOCK_BYTES):
        single = block.lengths() == 1
        used[block.items] = True
        counts[block.items[block.offsets[:-1][single]]] = block.counts[single]
    if not counts[used].all():
        raise InputError(NO_SUBSET)
    named = query.with_ + rules.antecedent + rules.consequent
    itemsets = itemsets_of_rules(_occurring(itemsets, budget), query, ids(named), budget)
    like = no_rules(itemsets, query, rules)
    stream = derive_rules(
        *(itemsets, _Required(IndexedSupports(whole, budget)), counts, rules),
        *(ids(rules.antecedent), ids(rules.consequent), query.max_results, budget),
        all_kept=not query.top,
    )
    if query.top:
        return best_listing(stream, like, query, ranked_by(query), budget)
    return keep_blocks(stream, like, budget.scratch, query.max_results)


def _occurring(listing: Listing[Itemsets], budget: Budget) -> Listing[Itemsets]:
    if not listing.figures:
        return listing
    blocks = (
        own._replace(figures=None).take(own.counts > 0) for own in listing.blocks(KEPT_BLOCK_BYTES)
    )
    return keep_blocks(blocks, replace(listing, figures=()), budget.scratch)


class _Required:
    """Supports of which none may be absent."""

    def __init__(self, supports: IndexedSupports) -> None:
        self._supports = supports

    def opened(self) -> AbstractContextManager[object]:
        return self._supports.opened()

    def look_up(self, requests: Iterable[Request]) -> Iterator[Reply]:
        for counts, carried in self._supports.look_up(requests):
            if not counts.all():
                raise InputError(NO_SUBSET)
            yield counts, carried
