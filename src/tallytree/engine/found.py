"""What a search is for, and the itemsets that it gives."""

from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple, NoReturn

from tallytree.blocks.files import Array
from tallytree.blocks.keep import tally_blocks
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.engine.ranking import RankedTrees
from tallytree.errors import InputError
from tallytree.options import ItemsetQuery
from tallytree.ttree.blocks import TTreeBlocks, TTreeItemsets
from tallytree.ttree.growth import ForestSearch
from tallytree.ttree.query import Query


class Use(Enum):
    LISTING = auto()
    COUNTING = auto()
    CHOOSING = auto()  # the itemsets are only candidates for the results


def candidate_limit(question: ItemsetQuery) -> int:
    """A low --max-results limits the results, and not the steps towards them."""
    return max(question.max_results, ItemsetQuery.max_results)


def query_for(question: ItemsetQuery, min_count: int, use: Use) -> Query:
    return Query(
        min_count,
        question.kind,
        question.min_len,
        question.max_len,
        count_only=use is Use.COUNTING,
        max_results=candidate_limit(question) if use is Use.CHOOSING else question.max_results,
        limits_nodes=use is not Use.LISTING,
    )


class Found(NamedTuple):
    listing: Listing[Itemsets]
    ptrees: RankedTrees
    complete: bool  # whether every subset of two items or more is listed too
    nodes: int = 0
    ttree: tuple[TTreeBlocks, Array] | None = None  # with its prefix, if it holds all the results

    @classmethod
    def of(cls, search: ForestSearch, ptrees: RankedTrees, question: ItemsetQuery) -> Found:
        query, found = search.query, search.found
        blocks = only_counted if query.count_only else TTreeItemsets(found, query)
        sizes = {length: count for length, count in sorted(found.sizes.items()) if count}
        listing = Listing(Itemsets, blocks, sizes, ptrees.items.labels, ptrees.forest.weight)
        complete = question.kind == "all" and not question.with_ and question.min_len <= 2
        answers = query.kind == "all" and not query.top and len(found.refs) > 0
        return cls(
            listing, ptrees, complete, found.nodes, (found, search.prefix.path) if answers else None
        )

    def with_listing(self, listing: Listing[Itemsets]) -> Found:
        """For results that were chosen among these."""
        return self._replace(listing=listing, ttree=None)


def counted(rules: Iterator[Rules], like: Listing[Rules], max_results: int) -> Listing[Rules]:
    return replace(like, blocks=only_counted, sizes=tally_blocks(rules, Rules, max_results))


def only_counted(size: int) -> NoReturn:
    raise InputError("These results were only counted. Leave out --count to list them.")
