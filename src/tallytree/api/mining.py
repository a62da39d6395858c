"""The entry points. The command line calls `itemsets_in` and `rules_in` with a run of its own."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from tallytree.api.itemsets import FrequentItemsets
from tallytree.engine.basis import Mined
from tallytree.engine.dataset import open_dataset
from tallytree.engine.emptiness import why_no_itemset
from tallytree.engine.found import Use, counted
from tallytree.engine.itemsets import check_query, find_itemsets, find_valued_itemsets
from tallytree.engine.run import Run
from tallytree.engine.source import Source
from tallytree.engine.stats import Origin
from tallytree.keywords import MineOptions, MineRulesOptions, Share
from tallytree.options import ItemsetQuery, Reading, Resources, RuleQuery
from tallytree.signatures import takes

if TYPE_CHECKING:
    from tallytree.api.association import AssociationRules
    from tallytree.engine.rulemaking import Keep


@takes(MineOptions)
def mine(
    source: object,
    min_support: Share | None = None,
    *,
    count: bool = False,
    progress: bool = False,
    client: object = None,
    **options: Unpack[MineOptions],
) -> FrequentItemsets:
    """Find the frequent itemsets of a path, a store, an iterable of baskets, a frame or a matrix.

    `memory` bounds the growth of the process. With `count`, the results have only their `total`
    and `sizes`. `client` is a Dask client to run on.
    """
    given: dict[str, Any] = {**options, "min_support": min_support}
    reading, query = Reading.take(given), ItemsetQuery.take(given)
    check_query(query, bool(reading.value))
    with Run(Resources.take(given), progress=progress, client=client).until_failure() as run:
        return itemsets_in(source, reading, query, run, count=count, lasting=True)


@takes(MineRulesOptions)
def mine_rules(
    source: object,
    min_support: Share | None = None,
    min_confidence: Share | None = None,
    *,
    count: bool = False,
    progress: bool = False,
    client: object = None,
    **options: Unpack[MineRulesOptions],
) -> AssociationRules:
    """Find rules in one step, as `tallytree rules` does, mining only the itemsets needed."""

    given: dict[str, Any] = {
        **options,
        "min_support": min_support,
        "min_confidence": min_confidence,
    }
    reading, query, rules = rule_question(given)
    with Run(Resources.take(given), progress=progress, client=client).until_failure() as run:
        return rules_in(source, reading, query, rules, run, counted if count else None)


def rule_question(options: dict[str, Any]) -> tuple[Reading, ItemsetQuery, RuleQuery]:
    from tallytree.engine.rule_checks import check_rule_query

    question = Reading.take(options), ItemsetQuery.take(options), RuleQuery.take(options)
    check_rule_query(*question[1:], bool(question[0].value))
    return question


def itemsets_in(
    data: object,
    reading: Reading,
    query: ItemsetQuery,
    run: Run,
    *,
    count: bool = False,
    lasting: bool = False,
) -> FrequentItemsets:
    source = _source(data, reading, (query, count), run, lasting)
    if source.valued:
        found = find_valued_itemsets(source, query, run.budget)
    else:
        found = find_itemsets(source, query, Use.COUNTING if count else Use.LISTING, run.budget)
    why = "" if found.listing.total else why_no_itemset(query, found.ptrees.items)
    origin = Origin.of(found.ptrees.items, source, run.budget)
    listing = replace(found.listing, why_empty=why, settings=origin.settings(query, reading))
    basis = Mined(found._replace(listing=listing), source, query, run.budget)
    return FrequentItemsets(listing, run, origin, basis)


def rules_in(
    data: object,
    reading: Reading,
    query: ItemsetQuery,
    rules: RuleQuery,
    run: Run,
    keep: Keep | None = None,
) -> AssociationRules:
    from tallytree.api.association import AssociationRules
    from tallytree.engine.rulemaking import find_rules

    source = _source(data, reading, (query, rules), run, lasting=False)
    listing, found = find_rules(source, query, rules, keep, run.budget)
    origin = Origin.of(found.ptrees.items, source, run.budget)
    settings = origin.settings(query, rules, reading) + listing.settings
    return AssociationRules(replace(listing, settings=settings), run, origin)


def _source(data: object, reading: Reading, question: Any, run: Run, lasting: bool) -> Source:
    if run.checkpoint:
        run.checkpoint.ask(*question)
    opener = partial(open_dataset, data, reading, run.resources.segment_rows)
    return Source(
        opener, run.resources, run.checkpoint, lasting=lasting, valued=bool(reading.value)
    )
