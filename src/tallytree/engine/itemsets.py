"""Choose how an itemset question is answered."""

from tallytree.engine.found import Found, Use
from tallytree.engine.method import mine_itemsets
from tallytree.engine.source import Source
from tallytree.errors import InputError
from tallytree.options import ItemsetQuery
from tallytree.resources.budget import Budget


def check_query(question: ItemsetQuery) -> None:
    if not question.has_threshold and not question.top:
        raise InputError("Pass a threshold, --min-support 1% or --min-count 50, or else --top K.")


def find_itemsets(source: Source, question: ItemsetQuery, use: Use, budget: Budget) -> Found:
    if question.top:
        from tallytree.engine.top import TopSearch

        return TopSearch(source, budget).find(question)
    if question.kind == "generators":
        from tallytree.engine.generators import find_generators

        return find_generators(source, question, budget)
    if question.kind != "all":
        from tallytree.engine.condensed import find_condensed

        return find_condensed(source, question, use, budget)
    return mine_itemsets(source, question, use, budget)
