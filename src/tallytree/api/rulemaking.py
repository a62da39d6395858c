"""From itemsets to a listing of their rules."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from tallytree.api.dataset import item_keys
from tallytree.api.miner import Found, Miner, as_candidates
from tallytree.api.sides import side_supports
from tallytree.blocks.files import Array
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.errors import InputError
from tallytree.labels.census import require_known
from tallytree.options import ItemsetQuery, RuleQuery, refuse_shared
from tallytree.resources.run import Run
from tallytree.rules.derive import derive_rules
from tallytree.rules.keep import FEWER_RULES, keep_blocks, tally_blocks, too_many
from tallytree.rules.measures import chosen_measures, find_measure
from tallytree.rules.supports import IndexedSupports
from tallytree.units import KIB

WIDENING = 8
# Finding this many of the best itemsets costs little more than finding a few.
CHEAP_ITEMSETS = 4096


def check_rule_query(
    query: ItemsetQuery, rules: RuleQuery, mined: ItemsetQuery | None = None
) -> None:
    """Refuse what cannot work, before any long work. `mined` found the itemsets, if they exist."""
    _refuse_losses(query, rules, mined or query)
    chosen_measures(rules)
    if rules.min_confidence is None:
        raise InputError("Pass --min-confidence, such as 0.6 or 60%; 0 keeps every rule.")
    if rules.by is not None and not query.top:
        raise InputError("--by ranks the rules for --top K. To order all of them, pass --sort.")
    if not (mined or query.has_threshold or (query.top and _ranking(rules) == "count")):
        raise InputError(
            "Pass --min-support or --min-count. Only --top K by support needs no threshold."
        )


def _refuse_losses(query: ItemsetQuery, rules: RuleQuery, mined: ItemsetQuery) -> None:
    """Combinations that would give fewer rules than were asked for, and not say so."""
    sides = ("--antecedent", rules.antecedent), ("--consequent", rules.consequent)
    refuse_shared(*sides, ("--without", mined.without))
    refuse_shared(("--with", query.with_), ("--without", mined.without))
    if rules.non_redundant and mined.kind != "all":
        raise InputError(
            f"--non-redundant keeps the most general rules, and --kind {mined.kind} leaves out "
            "itemsets that hold them. Pass one of the two."
        )
    if mined.kind == "generators" and rules.min_confidence == 1:
        raise InputError("No rule within a generator has confidence 1. Leave out --kind.")
    for (name, items), most in zip(
        sides, (rules.max_antecedent, rules.max_consequent), strict=True
    ):
        if len(set(items)) > (most or math.inf):
            raise InputError(
                f"Each {name} must be in the rule, and --max-{name[2:]} {most} allows fewer."
            )
    named = len({*query.with_, *rules.antecedent, *rules.consequent})
    needed = max(len(set(rules.antecedent)), 1) + max(len(set(rules.consequent)), 1)
    shortest = max(needed, named, query.min_len)
    if shortest > min(query.max_len or math.inf, mined.max_len or math.inf):
        raise InputError(f"These rules have at least {shortest} items, and --max-len allows fewer.")
    if max(shortest, mined.min_len) > (rules.max_antecedent or math.inf) + (
        rules.max_consequent or math.inf
    ):
        raise InputError(
            "--max-antecedent and --max-consequent allow fewer items than the rules must have."
        )
    if (query.max_len or 0) > (mined.max_len or math.inf) or 1 < query.min_len < mined.min_len > 2:
        raise InputError(
            "The itemsets were mined with narrower lengths than these. Mine them again."
        )


def find_rules(
    miner: Miner, query: ItemsetQuery, rules: RuleQuery, *, count_only: bool = False
) -> tuple[Listing[Rules], Found]:
    """Mine the itemsets that the rules need, and no others."""
    required = query.with_ + rules.antecedent + rules.consequent
    longest = query.max_len
    if rules.max_antecedent and rules.max_consequent:
        longest = min(filter(None, [longest, rules.max_antecedent + rules.max_consequent]))
    shortest = max(query.min_len, 2)
    by_support = query.top and _ranking(rules) == "count" and query.kind != "maximal"
    if query.kind in ("all", "generators") and not required and not by_support:
        shortest = 2  # the shorter ones hold the supports of the sides
    shortest = min(shortest, longest or shortest)
    wanted = replace(
        as_candidates(query), with_=required, min_len=shortest, max_len=longest, top=None
    )
    if not by_support:
        found = miner.find(wanted)
        return rules_of(found, miner, query, rules, count_only=count_only), found
    # The best rules come from the best itemsets; take more of those until they settle it.
    assert query.top
    most = 2 * query.top
    while True:
        found = miner.find(replace(wanted, top=most))
        listing = rules_of(found, miner, query, rules)
        if found.listing.total < most:
            return listing, found
        if listing.total == query.top and _last(listing) < _last(found.listing):
            return listing, found
        most = max(WIDENING * most, CHEAP_ITEMSETS)


def rules_of(
    found: Found, miner: Miner, query: ItemsetQuery, rules: RuleQuery, *, count_only: bool = False
) -> Listing[Rules]:
    """Of `query`, only the lengths, --with, --top and --max-results count here.

    With `count_only`, the listing may have nothing but its sizes.
    """
    run, planted, dataset = miner.run, found.planted, miner.dataset
    named = query.with_ + rules.antecedent + rules.consequent
    if miner.keeps_dataset:
        require_known(item_keys(named, dataset), dataset.dictionaries)
    itemsets = _of_lengths(found.listing, query.min_len, query.max_len)
    if named:
        itemsets = _holding(itemsets, miner.codes(named, planted), run)
    measures = chosen_measures(rules)
    like = Listing(Rules, lambda size: iter(()), {}, planted.labels, dataset.transactions, measures)
    if max(itemsets.sizes, default=0) < 2:
        return like
    with ExitStack() as held:
        supports = (
            IndexedSupports(found.listing, run)
            if found.complete
            else held.enter_context(side_supports(itemsets, rules, planted, miner))
        )
        left, right = (miner.codes(side, planted) for side in (rules.antecedent, rules.consequent))
        stream = derive_rules(
            *(itemsets, supports, planted.counts, rules, left, right, query.max_results, run),
            all_kept=not (query.top or count_only),
            probing=miner.counted_supports(planted),
        )
        held.enter_context(run.progress.timed("rules"))
        if query.top:
            return _best(stream, like, query, rules, run)
        if count_only:
            return replace(like, sizes=tally_blocks(stream, Rules, query.max_results))
        return keep_blocks(stream, like, Rules, measures, run, query.max_results)


def _best(
    stream: Iterator[Rules], like: Listing[Rules], query: ItemsetQuery, rules: RuleQuery, run: Run
) -> Listing[Rules]:
    from tallytree.output.sorting import top_listing

    assert query.top
    best = top_listing(stream, like, min(query.top, query.max_results + 1), _ranking(rules), run)
    if best.total > query.max_results:
        raise too_many("rules", query.max_results, FEWER_RULES)
    return best


def _ranking(rules: RuleQuery) -> str:
    name = find_measure(rules.by or "support").name
    return "count" if name == "support" else name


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


def _holding(listing: Listing[Itemsets], required: Array, run: Run) -> Listing[Itemsets]:
    def holds_all(block: Itemsets) -> Array:
        hits = np.add.reduceat(np.isin(block.items, required), block.offsets[:-1], dtype=np.int64)
        return hits == len(required)

    return keep_blocks(_filtered(listing, holds_all)(256 * KIB), listing, Itemsets, (), run, None)
