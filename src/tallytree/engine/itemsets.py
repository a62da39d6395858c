"""Choose how an itemset question is answered."""

from dataclasses import replace

from tallytree.blocks.keep import KEPT_BLOCK_BYTES
from tallytree.blocks.results import Itemsets
from tallytree.engine.found import Found, Use, candidate_limit
from tallytree.engine.method import mine_itemsets
from tallytree.engine.source import Source
from tallytree.errors import InputError
from tallytree.options import ItemsetQuery
from tallytree.output.columns import plain_name, sort_column
from tallytree.resources.budget import Budget


def check_query(question: ItemsetQuery, valued: bool = False) -> None:
    if question.by is not None and not question.top:
        raise InputError("--by ranks the itemsets for --top K. To order all of them, pass --sort.")
    by = sort_column(question.by or "count", Itemsets, ["value"] * valued)
    if by not in ("count", "support", "value"):
        raise InputError(f"--by: itemsets are ranked by support or value, and not by {by}.")
    if not question.has_threshold and by == "value":
        raise InputError(
            "Pass --min-support or --min-count. Only --top K by support needs no threshold."
        )
    if not question.has_threshold and not question.top:
        raise InputError("Pass a threshold, --min-support 1% or --min-count 50, or else --top K.")


def find_valued_itemsets(source: Source, question: ItemsetQuery, budget: Budget) -> Found:
    from tallytree.engine.evaluation import with_values
    from tallytree.output.sorting import best_listing

    by_value = plain_name(question.by or "") == "value"
    wanted = (
        replace(question, top=None, max_results=candidate_limit(question)) if by_value else question
    )
    found = find_itemsets(source, wanted, Use.LISTING, budget)
    listing = with_values(found.listing, source.read(budget), budget)
    if by_value:
        listing = best_listing(listing.blocks(KEPT_BLOCK_BYTES), listing, question, "value", budget)
    return found.with_listing(listing)._replace(complete=found.complete and not by_value)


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
