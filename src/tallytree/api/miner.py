"""Answer an itemset query from a dataset: threshold, kind, constraints and top-k."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tallytree.api.dataset import Dataset, Planted, item_keys, plant
from tallytree.api.searching import open_site, search
from tallytree.blocks.files import Array
from tallytree.blocks.results import Itemsets, Listing
from tallytree.errors import InputError
from tallytree.labels.census import require_known
from tallytree.options import ItemsetQuery
from tallytree.ptree.segments import weighted_rows
from tallytree.resources.run import Run
from tallytree.ttree.harvest import Goal, Harvest
from tallytree.ttree.pilot import guess_threshold
from tallytree.units import KIB, MIB

if TYPE_CHECKING:
    from tallytree.rules.supports import Supports

# Itemsets that are only a step to the results stop at this many, or at --max-results if higher.
MOST_CANDIDATES = ItemsetQuery.max_results
FIRST_TOP_LABELS = 2048
WIDENING = 8


class Found(NamedTuple):
    listing: Listing[Itemsets]
    planted: Planted
    complete: bool  # whether every subset of two items or more is listed too


class Miner:
    """`keep` is whether the dataset must outlive the trees that are built from it."""

    def __init__(self, dataset: Dataset, run: Run, *, keep: bool) -> None:
        self.dataset, self.run, self.keeps_dataset = dataset, run, keep
        self.harvest = Harvest()  # of the last search
        self._planted: Planted | None = None

    def find(self, query: ItemsetQuery, *, count_only: bool = False) -> Found:
        least = query.least_count(self.dataset.transactions)
        require_known(
            item_keys(query.with_ + query.without, self.dataset), self.dataset.dictionaries
        )
        if query.top and query.kind != "maximal":
            return self._best(query, least)
        planted = self._plant(query, least)
        if not self.keeps_dataset:
            self.dataset.release()
        goal = self._goal(query, least)
        if query.kind == "generators":
            return Found(self._generators(planted, query, goal)[0], planted, False)
        if query.top:  # which sets are maximal depends on the threshold, so it cannot rise
            goal = goal._replace(limit_nodes=True, max_results=candidate_limit(query))
            listing = self._listing(planted, self._search(planted, query, goal), goal)
            return Found(self._first(listing, query), planted, False)
        goal = goal._replace(count_only=count_only, limit_nodes=count_only)
        listing = self._listing(planted, self._search(planted, query, goal), goal)
        return Found(listing, planted, is_complete(query))

    def codes(self, items: Sequence[Hashable], planted: Planted) -> Array:
        """The items' positions in the labels, or -1 for those that are not frequent."""
        return np.array(sorted(set(planted.codes(item_keys(items, self.dataset)))), np.int64)

    def counted_supports(self, planted: Planted) -> Supports:
        from tallytree.rules.supports import CountedSupports

        def rows() -> Iterator[Itemsets]:
            size = min(max(self.run.budget.free // 16, 256 * KIB), 8 * MIB)
            largest = max((ref.size for ref in planted.forest.trees.refs), default=0)
            with self.run.budget.reserve(size + largest, "counting supports"):
                yield from weighted_rows(planted.forest, size)

        return CountedSupports(rows, self.run)

    def _plant(self, query: ItemsetQuery, least: int, most: int | None = None) -> Planted:
        without = item_keys(query.without, self.dataset)
        return plant(self.dataset, least, without, self.run, most)

    def _goal(self, query: ItemsetQuery, min_count: int) -> Goal:
        return Goal(
            self.run.scratch.subfolder("ttrees"),
            min_count,
            query.kind,
            query.min_len,
            query.max_len,
            max_results=query.max_results,
        )

    def _search(self, planted: Planted, query: ItemsetQuery, goal: Goal) -> Harvest:
        required = self.codes(query.with_, planted)
        if not np.isin(required, planted.forest.names).all():  # infrequent, or taken out
            return Harvest()
        self.harvest = search(planted.forest, required, goal, self.dataset.text_bytes, self.run)
        return self.harvest

    def _listing(self, planted: Planted, harvest: Harvest, goal: Goal) -> Listing[Itemsets]:
        blocks = _only_counted if goal.count_only else partial(harvest.itemsets, goal)
        sizes = {length: count for length, count in sorted(harvest.sizes.items()) if count}
        return Listing(Itemsets, blocks, sizes, planted.labels, self.dataset.transactions)

    def _first(self, listing: Listing[Itemsets], query: ItemsetQuery) -> Listing[Itemsets]:
        from tallytree.output.sorting import top_listing
        from tallytree.rules.keep import FEWER_ITEMSETS, too_many

        assert query.top
        most = min(query.top, query.max_results + 1)
        best = top_listing(listing.blocks(128 * KIB), listing, most, "count", self.run)
        if best.total > query.max_results:
            raise too_many("itemsets", query.max_results, FEWER_ITEMSETS)
        return best

    def _generators(
        self, planted: Planted, query: ItemsetQuery, goal: Goal
    ) -> tuple[Listing[Itemsets], int]:
        """The generators, and the count down to which they are all there."""
        from tallytree.rules.generators import only_generators
        from tallytree.rules.keep import keep_blocks
        from tallytree.rules.supports import IndexedSupports

        # The search leaves out what its own branch shows to be no generator; look-ups do the rest.
        goal = goal._replace(min_len=1, limit_nodes=True, max_results=candidate_limit(query))
        harvest = self._search(planted, query, goal)
        goal = goal._replace(min_count=harvest.remaining(goal).min_count)
        candidates = self._listing(planted, harvest, goal)
        if goal.top:
            candidates = keep_blocks(
                candidates.blocks(256 * KIB), candidates, Itemsets, (), self.run, None
            )
        supports = (
            self.counted_supports(planted) if query.with_ else IndexedSupports(candidates, self.run)
        )
        found = only_generators(candidates, supports, planted.counts, self.run)
        blocks = (block.take(block.lengths() >= query.min_len) for block in found)
        limit = None if query.top else query.max_results
        with self.run.progress.timed("mine"):
            return keep_blocks(blocks, candidates, Itemsets, (), self.run, limit), goal.min_count

    def _best(self, query: ItemsetQuery, least: int) -> Found:
        """Try the most common labels first, and more of them until they prove to be enough."""
        assert query.top
        most = FIRST_TOP_LABELS + len(query.without)
        planted = self._planted or self._plant(query, least, most)
        while True:
            self._planted = planted
            for threshold in self._thresholds(planted, query):
                best = self._best_above(planted, query, threshold)
                if best.total == query.top or threshold == least:
                    return Found(best, planted, is_complete(query))
            floor = planted.min_count
            most *= WIDENING
            planted = self._plant(query, least, most)
            while planted.min_count == floor:  # the same labels, because so many tie
                most *= WIDENING
                planted = self._plant(query, least, most)

    def _thresholds(self, planted: Planted, query: ItemsetQuery) -> Iterator[int]:
        """A guess from a sample of the rows, which spares cutting most items, and then less."""
        guess = 0
        if not query.with_ and query.kind != "generators":
            goal = self._top_goal(query, planted.min_count)
            with (
                self.run.progress.timed("mine"),
                open_site(planted.forest, self.dataset.text_bytes, self.run) as site,
            ):
                guess = guess_threshold(planted.forest, goal, site)
        yield from (count for count in (guess, guess // 2) if count > planted.min_count)
        yield planted.min_count

    def _top_goal(self, query: ItemsetQuery, threshold: int) -> Goal:
        return self._goal(query, threshold)._replace(
            top=query.top or 0, limit_nodes=True, max_results=candidate_limit(query)
        )

    def _best_above(
        self, planted: Planted, query: ItemsetQuery, threshold: int
    ) -> Listing[Itemsets]:
        goal = self._top_goal(query, threshold)
        if query.kind != "generators":
            harvest = self._search(planted, query, goal)
            goal = goal._replace(min_count=harvest.remaining(goal).min_count)
            return self._first(self._listing(planted, harvest, goal), query)
        while True:
            goal = goal._replace(top=2 * goal.top)
            generators, reached = self._generators(planted, query, goal)
            if generators.total >= (query.top or 0) or reached == threshold:
                return self._first(generators, query)


def is_complete(query: ItemsetQuery) -> bool:
    return query.kind == "all" and not query.with_ and query.min_len <= 2


def candidate_limit(query: ItemsetQuery) -> int:
    return max(query.max_results, MOST_CANDIDATES)


def as_candidates(query: ItemsetQuery) -> ItemsetQuery:
    return replace(query, max_results=candidate_limit(query))


def _only_counted(size: int) -> Iterator[Itemsets]:
    raise InputError("These itemsets were only counted. Mine without count=True to list them.")
