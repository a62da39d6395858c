"""From itemsets to a listing of their rules."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.keep import FEWER_RULES, keep_blocks, tally_blocks, too_many
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.engine.found import Found, Use, candidate_limit, only_counted
from tallytree.engine.itemsets import find_itemsets
from tallytree.engine.ranking import require_items
from tallytree.engine.rule_checks import ranked_by
from tallytree.engine.sides import counted_supports, side_supports
from tallytree.engine.source import Source
from tallytree.options import ItemsetQuery, RuleQuery
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.rules.derive import derive_rules
from tallytree.rules.measures import chosen_measures
from tallytree.rules.supports import IndexedSupports
from tallytree.units import KIB

WIDENING = 8
# Finding this many of the best itemsets costs little more than finding a few.
CHEAP_ITEMSETS = 4096


def find_rules(
    source: Source, query: ItemsetQuery, rules: RuleQuery, use: Use, budget: Budget
) -> tuple[Listing[Rules], Found]:
    """Mine the itemsets that the rules need, and no others."""
    required = query.with_ + rules.antecedent + rules.consequent
    longest = query.max_len
    if rules.max_antecedent and rules.max_consequent:
        longest = min(filter(None, [longest, rules.max_antecedent + rules.max_consequent]))
    shortest = max(query.min_len, 2)
    by_support = query.top and ranked_by(rules) == "count" and query.kind != "maximal"
    if query.kind in ("all", "generators") and not required and not by_support:
        shortest = 2  # the shorter ones hold the supports of the sides
    shortest = min(shortest, longest or shortest)
    wanted = replace(
        query,
        max_results=candidate_limit(query),
        with_=required,
        min_len=shortest,
        max_len=longest,
        top=None,
    )
    if not by_support:
        found = find_itemsets(source, wanted, Use.LISTING, budget)
        return rules_of(found, source, query, rules, use, budget), found
    # The best rules come from the best itemsets; take more of those until they settle it.
    from tallytree.engine.top import TopSearch

    search, most = TopSearch(source, budget), 2 * (query.top or 0)
    while True:
        found = search.find(replace(wanted, top=most))
        listing = rules_of(found, source, query, rules, Use.LISTING, budget)
        if found.listing.total < most:
            return listing, found
        if listing.total == query.top and _last(listing) < _last(found.listing):
            return listing, found
        most = max(WIDENING * most, CHEAP_ITEMSETS)


def rules_of(
    found: Found, source: Source, query: ItemsetQuery, rules: RuleQuery, use: Use, budget: Budget
) -> Listing[Rules]:
    """Of `query`, only the lengths, --with, --top and --max-results count here."""
    items, forest = found.ptrees
    named = query.with_ + rules.antecedent + rules.consequent
    if source.lasting:
        require_items(named, source.read(budget))
    itemsets = _of_lengths(found.listing, query.min_len, query.max_len)
    if named:
        itemsets = _holding(itemsets, items.ids(named), budget)
    measures = chosen_measures(rules)
    like = Listing(Rules, lambda size: iter(()), {}, items.labels, forest.weight, measures)
    if max(itemsets.sizes, default=0) < 2:
        return like
    budget.measure()
    with ExitStack() as held:
        supports = (
            IndexedSupports(found.listing, budget, complete=True)
            if found.complete
            else held.enter_context(side_supports(itemsets, rules, forest, source, budget))
        )
        left, right = items.ids(rules.antecedent), items.ids(rules.consequent)
        stream = derive_rules(
            *(itemsets, supports, items.counts, rules, left, right, query.max_results, budget),
            all_kept=not query.top and use is Use.LISTING,
            probing=counted_supports(forest, budget),
        )
        held.enter_context(progress.timed("rules"))
        if query.top:
            return _best(stream, like, query, rules, budget)
        if use is Use.COUNTING:
            return replace(
                like, blocks=only_counted, sizes=tally_blocks(stream, Rules, query.max_results)
            )
        return keep_blocks(stream, like, budget.scratch, query.max_results)


def _best(
    stream: Iterator[Rules],
    like: Listing[Rules],
    query: ItemsetQuery,
    rules: RuleQuery,
    budget: Budget,
) -> Listing[Rules]:
    from tallytree.output.sorting import top_listing

    assert query.top
    best = top_listing(
        stream, like, min(query.top, query.max_results + 1), ranked_by(rules), budget
    )
    if best.total > query.max_results:
        raise too_many("rules", query.max_results, FEWER_RULES)
    return best


def _last(listing: Listing[Itemsets] | Listing[Rules]) -> tuple[int, int]:
    """The place of a sorted listing's last row in the order of --top, ties by label aside."""
    return max((-int(b.counts[-1]), int(b.lengths()[-1])) for b in listing.blocks(64 * KIB))


def _filtered(
    listing: Listing[Itemsets], keep: Callable[[Itemsets], Array]
) -> Callable[[int], Iterator[Itemsets]]:
    def blocks(size: int) -> Iterator[Itemsets]:
        kept = (block.take(keep(block)) for block in listing.blocks(size))
        return (block for block in kept if block.size)

    return blocks


def _of_lengths(listing: Listing[Itemsets], least: int, most: int | None) -> Listing[Itemsets]:
    lengths = range(max(least, 2), (most or max(listing.sizes, default=0)) + 1)
    sizes = {length: count for length, count in listing.sizes.items() if length in lengths}
    if sizes.keys() >= listing.sizes.keys() - {1}:
        return listing
    blocks = _filtered(listing, lambda block: np.isin(block.lengths(), list(sizes)))
    return replace(listing, blocks=blocks, sizes=sizes)


def _holding(listing: Listing[Itemsets], required: Array, budget: Budget) -> Listing[Itemsets]:
    def holds_all(block: Itemsets) -> Array:
        hits = np.add.reduceat(np.isin(block.items, required), block.offsets[:-1], dtype=np.int64)
        return hits == len(required)

    return keep_blocks(_filtered(listing, holds_all)(256 * KIB), listing, budget.scratch)
