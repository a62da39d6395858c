"""The method of Ahmed, Coenen and Leng: partial-support trees, partitioned by leading item."""

from tallytree.engine.found import Found, Use, query_for
from tallytree.engine.ranking import build_segments, rank_items
from tallytree.engine.searching import open_search
from tallytree.engine.source import Source
from tallytree.options import ItemsetQuery
from tallytree.resources.budget import Budget


def mine_itemsets(source: Source, question: ItemsetQuery, use: Use, budget: Budget) -> Found:
    dataset = source.read(budget)
    items = rank_items(dataset, question, budget)
    ptrees = build_segments(dataset, items, last=not source.lasting)
    query = query_for(question, items.min_count, use)
    with open_search(ptrees.forest, items.ids(question.with_), query, source, budget) as search:
        for wave in search.plan_waves():
            with search.cut_partitions(wave) as partitions:
                search.grow_ttrees(partitions)
    return Found.of(search, ptrees, question)
