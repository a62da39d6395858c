"""From itemsets to a listing of their rules."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.keep import keep_blocks
from tallytree.blocks.pieces import holding
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.engine import targets
from tallytree.engine.dataset import Dataset
from tallytree.engine.emptiness import why_no_rule
from tallytree.engine.evaluation import with_values
from tallytree.engine.found import Found, Use, candidate_limit
from tallytree.engine.itemsets import find_itemsets
from tallytree.engine.ranking import require_items
from tallytree.engine.rule_checks import ranked_by, rule_figures
from tallytree.engine.side_patterns import mine_for_sides
from tallytree.engine.sides import counted_supports, side_supports
from tallytree.engine.source import Source
from tallytree.errors import LimitError
from tallytree.labels.counting import label_totals
from tallytree.labels.naming import require_matched
from tallytree.options import ItemsetQuery, RuleQuery, flag_name
from tallytree.output.settings import CHOSEN_FROM
from tallytree.output.sorting import best_listing
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.rules.derive import Hurdles, derive_rules
from tallytree.rules.measures import chosen_measures
from tallytree.rules.supports import IndexedSupports
from tallytree.units import KIB, plural

WIDENING = 8
# Finding this many of the best itemsets costs little more than finding a few.
CHEAP_ITEMSETS = 4096


Keep = Callable[[Iterator[Rules], Listing[Rules], int], Listing[Rules]]  # with --max-results


def find_rules(
    source: Source, query: ItemsetQuery, rules: RuleQuery, keep: Keep | None, budget: Budget
) -> tuple[Listing[Rules], Found]:
    """Mine the itemsets that the rules need, and no others. Without `keep`, all rules are kept."""
    _require_patterns(rules, source, budget)
    required = query.with_ + rules.antecedent + rules.consequent
    longest = query.max_len
    if rules.max_antecedent and rules.max_consequent:
        longest = min(filter(None, [longest, rules.max_antecedent + rules.max_consequent]))
    shortest = max(query.min_len, 2)
    by_support = query.top and ranked_by(query) == "count" and query.kind != "maximal"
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
        found, consequents = _itemsets_for(source, wanted, query, rules, budget)
        return rules_of(found, source, query, rules, keep, budget, consequents), found
    # The best rules come from the best itemsets; take more of those until they settle it.
    from tallytree.engine.top import TopSearch

    search, most = TopSearch(source, budget), 2 * (query.top or 0)
    while True:
        found = search.find(replace(wanted, top=most))
        listing = rules_of(found, source, query, rules, None, budget)
        if found.listing.total < most:
            return listing, found
        if listing.total == query.top and _last(listing) < _last(found.listing):
            return listing, found
        most = max(WIDENING * most, CHEAP_ITEMSETS)


def _require_patterns(rules: RuleQuery, source: Source, budget: Budget) -> None:
    dataset = source.read(budget)
    for name in ("antecedent_from", "consequent_from"):
        require_matched(
            flag_name(name), getattr(rules, name), dataset.dictionaries, dataset.restore
        )


def _itemsets_for(
    source: Source, wanted: ItemsetQuery, query: ItemsetQuery, rules: RuleQuery, budget: Budget
) -> tuple[Found, Itemsets | None]:
    """The itemsets; or where they are very many, perhaps the antecedents and the consequents."""
    targeted = targets.has_few_consequents(query, rules)
    source.lasting |= targeted or bool(rules.significance)
    if targeted:
        wanted = replace(wanted, max_results=targets.MOST_ITEMSETS)
    try:
        if wanted.kind == "all" and (rules.antecedent_from or rules.consequent_from):
            return mine_for_sides(source, wanted, rules, budget), None
        return find_itemsets(source, wanted, Use.LISTING, budget), None
    except LimitError:
        if not targeted:
            raise
    return targets.general_antecedents(source, query, rules, budget)


def rules_of(
    found: Found,
    source: Source,
    query: ItemsetQuery,
    rules: RuleQuery,
    keep: Keep | None,
    budget: Budget,
    consequents: Itemsets | None = None,
    itemsets: Listing[Itemsets] | None = None,
) -> Listing[Rules]:
    """Of `query`, only the lengths, --with, --top, --by and --max-results count here.

    `itemsets` are those of the found ones whose rules are wanted, if not all.
    """
    (items, forest), dataset = found.ptrees, source.read(budget)
    itemsets = itemsets or found.listing
    named = query.with_ + rules.antecedent + rules.consequent
    if source.lasting:
        require_items(named, dataset)
        _require_patterns(rules, source, budget)
    if consequents is None:
        itemsets = itemsets_of_rules(itemsets, query, items.ids(named), budget)
    by, hurdles = ranked_by(query), Hurdles()
    listing = like = no_rules(itemsets, query, rules)
    if consequents.size if consequents else max(itemsets.sizes, default=0) > 1:
        different = _different_items(dataset, budget) if rules.significance else 0
        budget.measure()
        with ExitStack() as held:
            if consequents:
                supports = counted_supports(forest, budget)
            elif found.complete:
                supports = IndexedSupports(found.listing, budget, complete=True)
            else:
                supports = held.enter_context(
                    side_supports(itemsets, rules, forest, source, budget)
                )
            left, right = items.ids(rules.antecedent), items.ids(rules.consequent)
            whole = by == "value" or not query.top and (source.valued or not keep)
            stream = derive_rules(
                *(itemsets, supports, items.counts, rules, left, right, query.max_results, budget),
                all_kept=whole and not query.top,
                probing=counted_supports(forest, budget),
                consequents=consequents,
                min_count=items.min_count,
                different_items=different,
                hurdles=hurdles,
            )
            held.enter_context(progress.timed("rules"))
            if whole:
                most = candidate_limit(query) if query.top else query.max_results
                listing = keep_blocks(stream, like, budget.scratch, most)
            elif query.top:
                listing = best_listing(stream, like, query, by, budget)
            elif keep:
                listing = keep(stream, like, query.max_results)
    if source.valued:
        listing = with_values(listing, dataset, budget)
    if by == "value":
        listing = best_listing(listing.blocks(256 * KIB), listing, query, by, budget)
    passed = min(hurdles.values(), default=0)
    if by != "count" and query.top and passed > listing.total:  # by count, only some were made
        listing = replace(listing, settings=((CHOSEN_FROM, plural(passed, "rule")),))
    if listing.total:
        return listing
    return replace(listing, why_empty=why_no_rule(query, rules, items, itemsets, hurdles))


def no_rules(itemsets: Listing[Itemsets], query: ItemsetQuery, rules: RuleQuery) -> Listing[Rules]:
    """With the columns that the rules of these itemsets will have."""
    columns = chosen_measures(rules, ranked_by(query)), rule_figures(rules, False)
    return Listing(
        Rules, lambda size: iter(()), {}, itemsets.labels, itemsets.transactions, *columns
    )


def itemsets_of_rules(
    itemsets: Listing[Itemsets], query: ItemsetQuery, required: Array, budget: Budget
) -> Listing[Itemsets]:
    itemsets = _without_figures(itemsets) if itemsets.figures else itemsets
    itemsets = _of_lengths(itemsets, query.min_len, query.max_len)
    return _holding(itemsets, required, budget) if len(required) else itemsets


def _different_items(dataset: Dataset, budget: Budget) -> int:
    return sum(labels.size for labels, _ in label_totals(dataset.dictionaries, budget))


def _without_figures(listing: Listing[Itemsets]) -> Listing[Itemsets]:
    def blocks(size: int) -> Iterator[Itemsets]:
        return (block._replace(figures=None) for block in listing.blocks(size))

    return replace(listing, blocks=blocks, figures=())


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
    holds_all = partial(holding, required=required)
    return keep_blocks(_filtered(listing, holds_all)(256 * KIB), listing, budget.scratch)
