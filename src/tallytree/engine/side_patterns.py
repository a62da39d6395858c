"""Mine only the itemsets that can be split as --antecedent-from and --consequent-from ask."""

import numpy as np

from tallytree.engine.found import Found, Use, query_for
from tallytree.engine.ranking import build_segments, rank_items
from tallytree.engine.searching import open_search
from tallytree.engine.source import Source
from tallytree.labels.naming import matching
from tallytree.options import ItemsetQuery, RuleQuery
from tallytree.resources.budget import Budget

RARE = 1 / 2  # of the transactions, for all items that may be on the right together


def mine_for_sides(
    source: Source, question: ItemsetQuery, rules: RuleQuery, budget: Budget
) -> Found:
    """Items that match neither side go. If those on the right are rare, they alone lead."""
    dataset = source.read(budget)
    items = rank_items(dataset, question, budget)
    left, right = (
        matching(items.labels, patterns or ["*"])
        for patterns in (rules.antecedent_from, rules.consequent_from)
    )
    order = items.ranking.label_ids[(left | right)[items.ranking.label_ids]]
    leaders = right if items.counts[order] @ right[order] < RARE * dataset.transactions else None
    if leaders is not None:
        order = order[np.argsort(leaders[order], kind="stable")]
    ptrees = build_segments(dataset, items.in_order(order), last=not source.lasting)
    query, required = query_for(question, items.min_count, Use.LISTING), items.ids(question.with_)
    with open_search(ptrees.forest, required, query, source, budget, leaders) as search:
        search.run()
    found = Found.of(search, ptrees, question)
    return found._replace(complete=found.complete and leaders is None)
