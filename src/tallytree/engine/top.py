"""The best k itemsets: the threshold rises as results come, and falls if too few do."""

from collections.abc import Iterator
from dataclasses import replace

from tallytree.engine.condensed import find_condensed
from tallytree.engine.found import Found, Use, query_for
from tallytree.engine.ranking import RankedTrees, build_segments, rank_items
from tallytree.engine.searching import mining_limits, search_forest
from tallytree.engine.source import Source
from tallytree.engine.top_guess import guess_threshold
from tallytree.options import ItemsetQuery
from tallytree.output.sorting import best_listing
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.units import KIB

FIRST_LABELS = 2048
WIDENING = 8


class TopSearch:
    """Keeps its trees, for a later question that differs only in `top`."""

    def __init__(self, source: Source, budget: Budget) -> None:
        self._source, self._budget = source, budget
        self._most = 0
        self._ptrees: RankedTrees | None = None

    def find(self, question: ItemsetQuery) -> Found:
        """Try the most common labels first, and more of them until they prove to be enough."""
        if question.kind == "maximal":  # which depends on the threshold, so that cannot rise
            return self._best(
                find_condensed(self._source, question, Use.CHOOSING, self._budget), question
            )
        least = question.least_count(self._source.read(self._budget).transactions)
        ptrees = self._ptrees or self._widened(question, least)
        while True:
            for threshold in self._thresholds(ptrees, question):
                found = self._above(ptrees, question, threshold)
                if found.listing.total == question.top or threshold == least:
                    return found
            ptrees = self._widened(question, least)

    def _widened(self, question: ItemsetQuery, least: int) -> RankedTrees:
        """Labels that are in one row come last: a giant order may hold millions of them."""
        dataset = self._source.read(self._budget)
        floor = self._ptrees.items.min_count if self._ptrees else None
        if floor != 2 and least == 1:
            question = replace(question, min_support=None, min_count=2)
        while True:
            self._most = WIDENING * self._most or FIRST_LABELS + len(question.without)
            items = rank_items(dataset, question, self._budget, self._most)
            if items.min_count != floor:  # or else the same labels, because so many tie
                self._ptrees = build_segments(dataset, items)
                return self._ptrees

    def _thresholds(self, ptrees: RankedTrees, question: ItemsetQuery) -> Iterator[int]:
        """A guess from a sample of the rows, which spares cutting most items, and then less."""
        guess, least = 0, ptrees.items.min_count
        if not question.with_ and question.kind != "generators":
            query = query_for(question, least, Use.CHOOSING)._replace(top=question.top or 0)
            with (
                progress.timed("mine"),
                mining_limits(ptrees.forest, self._source.resources, self._budget) as limits,
            ):
                guess = guess_threshold(ptrees.forest, query, limits)
        yield from (count for count in (guess, guess // 2) if count > least)
        yield least

    def _above(self, ptrees: RankedTrees, question: ItemsetQuery, threshold: int) -> Found:
        query = query_for(question, threshold, Use.CHOOSING)._replace(top=question.top or 0)
        required = ptrees.items.ids(question.with_)
        if question.kind != "generators":
            search = search_forest(ptrees.forest, required, query, self._source, self._budget)
            return self._best(Found.of(search, ptrees, question), question)
        from tallytree.engine.generators import among

        while True:  # not every candidate is a generator
            query = query._replace(top=2 * query.top, min_len=1)
            search = search_forest(ptrees.forest, required, query, self._source, self._budget)
            found = among(Found.of(search, ptrees, question), question, self._budget)
            reached = search.found.standing(query).min_count
            if found.listing.total >= (question.top or 0) or reached == threshold:
                return self._best(found, question)

    def _best(self, found: Found, question: ItemsetQuery) -> Found:
        blocks = found.listing.blocks(128 * KIB)
        return found.with_listing(
            best_listing(blocks, found.listing, question, "count", self._budget)
        )
