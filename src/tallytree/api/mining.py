"""The entry points. The command line calls `itemsets_in` and `rules_in` with a run of its own."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from tallytree.api.itemsets import FrequentItemsets
from tallytree.engine.dataset import open_dataset
from tallytree.engine.found import Use
from tallytree.engine.itemsets import check_query, find_itemsets
from tallytree.engine.run import Run
from tallytree.engine.source import Source
from tallytree.engine.stats import Origin
from tallytree.keywords import MineOptions, MineRulesOptions, Share
from tallytree.options import ItemsetQuery, Reading, Resources, RuleQuery
from tallytree.signatures import takes

if TYPE_CHECKING:
    from tallytree.api.association import AssociationRules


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
    check_query(query)
    with _closed_on_failure(Run(Resources.take(given), progress=progress, client=client)) as run:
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
    with _closed_on_failure(Run(Resources.take(given), progress=progress, client=client)) as run:
        return rules_in(source, reading, query, rules, run, count=count)


def rule_question(options: dict[str, Any]) -> tuple[Reading, ItemsetQuery, RuleQuery]:
    from tallytree.engine.rule_checks import check_rule_query

    question = Reading.take(options), ItemsetQuery.take(options), RuleQuery.take(options)
    check_rule_query(*question[1:])
    return question


@contextmanager
def _closed_on_failure(run: Run) -> Iterator[Run]:
    """If all goes well, the run's results will close it."""
    try:
        with run.watched():
            yield run
    except BaseException:
        run.failed = True
        run.close()
        raise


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
    found = find_itemsets(source, query, Use.COUNTING if count else Use.LISTING, run.budget)
    return FrequentItemsets(found, source, query, run)


def rules_in(
    data: object,
    reading: Reading,
    query: ItemsetQuery,
    rules: RuleQuery,
    run: Run,
    *,
    count: bool = False,
) -> AssociationRules:
    from tallytree.api.association import AssociationRules
    from tallytree.engine.rulemaking import find_rules

    source = _source(data, reading, (query, rules), run, lasting=False)
    use = Use.COUNTING if count else Use.LISTING
    listing, found = find_rules(source, query, rules, use, run.budget)
    return AssociationRules(listing, run, Origin.of(found, source, run.budget))


def _source(data: object, reading: Reading, question: Any, run: Run, lasting: bool) -> Source:
    if run.checkpoint:
        run.checkpoint.ask(*question)
    opener = partial(open_dataset, data, reading, run.resources.segment_rows)
    return Source(opener, run.resources, run.checkpoint, lasting=lasting)
