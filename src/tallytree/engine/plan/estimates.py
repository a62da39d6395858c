"""The plan: the data, a ladder of supports, and the costs under several budgets."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import count
from typing import Any

from tallytree.engine.plan.costs import Cost, CostModel
from tallytree.engine.plan.sample import MOST_RULES, UNKNOWN, Sample
from tallytree.engine.rule_checks import check_rule_query
from tallytree.errors import BudgetError
from tallytree.labels.counting import most_common
from tallytree.options import ItemsetQuery, Reading, Resources, RuleQuery
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import LEAST_PROCESS_BYTES
from tallytree.units import GIB, MIB

COMMON_ITEMS = 10
LADDER_NODES, ASKED_NODES = 500_000, 50_000_000
LADDER_BYTES = 12 * MIB
BUDGETS = (64 * MIB, 128 * MIB, 256 * MIB, 512 * MIB, GIB, 4 * GIB)
RULE_BYTES, RULE_WRITING_SECONDS = 30, 2e-7
NO_BETTER = 1.03
USUAL_RESULTS = 100_000


def make_plan(
    source: Any,
    reading: Reading,
    query: ItemsetQuery,
    rules: RuleQuery,
    resources: Resources,
    budget: Budget,
) -> dict[str, Any]:
    if rules != RuleQuery():
        check_rule_query(query, rules, bool(reading.value), query)
    for sample in Sample.growing(query, source, reading, resources, budget):
        asked = query.least_count(sample.transactions)
        costs = _costs(sample, query, asked) if query.has_threshold else {}
        if not costs or costs["itemsets"] is not None:
            break
    dataset = sample.dataset
    common = most_common(dataset.dictionaries, COMMON_ITEMS, budget)
    names = (dataset.restore(common.labels) if dataset.restore else common.labels).texts()
    supports = (common.counts / dataset.transactions).tolist()
    ladder = list(_ladder(sample, query, supports[0] if supports else 1))
    if query.has_threshold:
        min_count = query.least_count(sample.transactions)
    else:
        modest = [
            rung
            for rung in ladder
            if rung["itemsets"] is not None and rung["itemsets"] <= USUAL_RESULTS
        ]
        min_count = modest[-1]["min_count"] if modest else sample.transactions
    costs = costs or _costs(sample, query, min_count)
    for rung in ladder:
        if rung["min_count"] == min_count:  # the search for it may have gone further
            rung |= {name: costs[name] for name in UNKNOWN._fields}
    if rules != RuleQuery():
        costs = _with_rules(costs, sample, query, rules, min_count)
    return {
        "read_as": sample.read_as,
        "sample_fraction": sample.fraction,
        "sample_transactions": dataset.transactions,
        "transactions": sample.transactions,
        "items_in_sample": common.distinct,
        "common_items": dict(zip(names, supports, strict=True)),
        "supports": ladder,
        "min_count": min_count,
        **costs,
    }


def _with_rules(
    costs: dict[str, Any], sample: Sample, query: ItemsetQuery, rules: RuleQuery, min_count: int
) -> dict[str, Any]:
    """`rules` is None where they are too many to count, or the sample cannot tell."""
    scaled = sample.count_for(min_count)
    if scaled is None or (costs["itemsets"] or 0) > MOST_RULES:
        return costs | {"rules": None, "rules_least": None}
    total, seconds = sample.rules(query, rules, scaled)
    made = MOST_RULES if total is None else total
    kept = min(made, query.top or made)
    for cost in costs["budgets"]:
        cost["seconds"] = round(cost["seconds"] + seconds + RULE_WRITING_SECONDS * kept, 2)
        cost["scratch_bytes"] += RULE_BYTES * kept
    return costs | {"rules": total, "rules_least": MOST_RULES if total is None else None}


def _rungs() -> Iterator[Fraction]:
    yield from (Fraction(tenths, 10) for tenths in (9, 8, 7, 6, 5, 4, 3, 2))
    yield from (Fraction(step, 10**power) for power in count(2) for step in (10, 5, 2))


def _ladder(whole: Sample, query: ItemsetQuery, highest: float) -> Iterator[dict[str, Any]]:
    """Down to where the sample no longer tells, or the search gets long.

    Near a threshold that was asked for, it goes on only while that costs next to nothing.
    """
    previous = 0
    asked = query.least_count(whole.transactions) if query.has_threshold else 0
    for support in _rungs():
        rung = replace(query, min_count=None, min_support=support)
        sample = whole.enough_for(min_count := rung.least_count(whole.transactions))
        if sample.dataset.text_bytes > LADDER_BYTES and previous:
            return
        if (scaled := sample.count_for(min_count)) is None or previous == 1:
            return
        if support > highest and min_count > 1 or min_count == previous:
            continue
        with sample.budget.scope():
            trial = None
            with suppress(BudgetError):
                trial = sample.search(query, scaled, LADDER_NODES)
            estimate = sample.estimate(query, trial, scaled, LADDER_NODES) if trial else UNKNOWN
        yield {"support": float(support), "min_count": min_count, **estimate._asdict()}
        if trial is None or (trial.nodes > LADDER_NODES / 10 and min_count <= 2.5 * asked):
            return
        previous = min_count


def _costs(sample: Sample, query: ItemsetQuery, min_count: int) -> dict[str, Any]:
    """Where the threshold is out of the sample's reach, they are those of a higher one."""
    asked = sample.count_for(min_count)
    scaled = asked or next(filter(None, map(sample.count_for, (min_count << n for n in count()))))
    while True:
        with sample.budget.scope():
            if trial := sample.search(query, scaled, ASKED_NODES):
                model = CostModel(sample, query, trial)
                least = _least(model)
                budgets = {*BUDGETS, sample.resources.memory or 0}
                costs = [
                    least,
                    *filter(
                        None,
                        (model.at(size) for size in sorted(budgets) if size > least.memory_bytes),
                    ),
                ]
                estimate = (
                    sample.estimate(query, trial, scaled, trial.nodes + LADDER_NODES)
                    if scaled == asked
                    else UNKNOWN
                )
                break
        scaled += scaled // 2 + 1
    quickest = min(cost.seconds for cost in costs)
    return {
        **estimate._asdict(),
        "costs_min_count": min_count if scaled == asked else round(scaled / sample.fraction),
        "budgets": [cost._asdict() for cost in costs],
        "least_memory_bytes": least.memory_bytes,
        "enough_memory_bytes": next(
            cost.memory_bytes for cost in costs if cost.seconds <= NO_BETTER * quickest
        ),
    }


def _least(model: CostModel) -> Cost:
    memory = LEAST_PROCESS_BYTES
    while (cost := model.at(memory)) is None:
        memory += memory // (16 * MIB) * MIB
    return cost
