"""The entry points. The command line calls `itemsets_in` and `rules_in` with a run of its own."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from tallytree.api.dataset import open_dataset
from tallytree.api.itemsets import FrequentItemsets
from tallytree.api.miner import Miner
from tallytree.api.stats import describe
from tallytree.errors import InputError
from tallytree.options import ItemsetQuery, Reading, Resources, RuleQuery, refuse_unknown
from tallytree.resources.run import Run

if TYPE_CHECKING:
    from tallytree.api.association import AssociationRules


def mine(
    source: Any,
    min_support: Any = None,
    *,
    count: bool = False,
    progress: bool = False,
    client: Any = None,
    **options: Any,
) -> FrequentItemsets:
    """Find the frequent itemsets of a path, a store, an iterable of baskets, a frame or a matrix.

    Keywords are the options of `tallytree mine`, with `with_` for --with. `memory` bounds the
    growth of the process. With `count`, the results have only their `total` and `sizes`.
    `client` is a Dask client to run on.
    """
    options["min_support"] = min_support
    reading, query = Reading.take(options), ItemsetQuery.take(options)
    check_query(query)
    with closed_on_failure(options, progress, client) as run:
        return itemsets_in(source, reading, query, run, count_only=count, keep=True)


def mine_rules(
    source: Any,
    min_support: Any = None,
    min_confidence: Any = None,
    *,
    progress: bool = False,
    client: Any = None,
    **options: Any,
) -> AssociationRules:
    """Find rules in one step, as `tallytree rules` does, mining only the itemsets needed."""
    options |= {"min_support": min_support, "min_confidence": min_confidence}
    reading, query, rules = rule_question(options)
    with closed_on_failure(options, progress, client) as run:
        return rules_in(source, reading, query, rules, run)


def rule_question(options: dict[str, Any]) -> tuple[Reading, ItemsetQuery, RuleQuery]:
    from tallytree.api.rulemaking import check_rule_query

    question = Reading.take(options), ItemsetQuery.take(options), RuleQuery.take(options)
    check_rule_query(*question[1:])
    return question


def check_query(query: ItemsetQuery) -> None:
    if not query.has_threshold and not query.top:
        raise InputError("Pass a threshold, --min-support 1% or --min-count 50, or else --top K.")


def open_run(options: dict[str, Any], progress: bool = False, client: Any = None) -> Run:
    """A run from the last of the options."""
    resources = Resources.take(options)
    refuse_unknown(options)
    return Run(resources, progress=progress, client=client)


@contextmanager
def closed_on_failure(options: dict[str, Any], progress: bool, client: Any) -> Iterator[Run]:
    """If all goes well, the run's results will close it."""
    with ExitStack() as failure:
        yield failure.enter_context(open_run(options, progress, client))
        failure.pop_all()


def itemsets_in(
    source: Any,
    reading: Reading,
    query: ItemsetQuery,
    run: Run,
    *,
    count_only: bool = False,
    keep: bool = False,
) -> FrequentItemsets:
    miner = _open(source, reading, (query, count_only), run, keep)
    return FrequentItemsets(miner.find(query, count_only=count_only), miner, query, count_only)


def rules_in(
    source: Any, reading: Reading, query: ItemsetQuery, rules: RuleQuery, run: Run
) -> AssociationRules:
    from tallytree.api.association import AssociationRules
    from tallytree.api.rulemaking import find_rules

    miner = _open(source, reading, (query, rules), run, keep=False)
    listing, found = find_rules(miner, query, rules)
    results = AssociationRules(listing, run, {})
    describe(results, found, miner)
    return results


def _open(source: Any, reading: Reading, question: Any, run: Run, keep: bool) -> Miner:
    if run.checkpoint:
        run.checkpoint.ask(*question)
    dataset = open_dataset(source, reading, run)
    if run.checkpoint:
        run.checkpoint.confirm(dataset.fingerprint())
    return Miner(dataset, run, keep=keep)
