"""Recommendations for one basket or many."""

import warnings
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple, Self, Unpack, cast

import numpy as np

from tallytree.blocks.results import Itemsets, Rules
from tallytree.errors import InputError
from tallytree.keywords import LimitOptions
from tallytree.options import ItemsetQuery, Resources
from tallytree.output.reading_back import read_results
from tallytree.output.tuples import label_tuples
from tallytree.recommend.ranking import Ranking
from tallytree.recommend.search import ITEM_COLUMN
from tallytree.recommend.shards import RuleIndex, pick_bytes
from tallytree.recommend.vocabulary import UnknownItemWarning, Vocabulary
from tallytree.resources import progress
from tallytree.resources.budget import Budget, open_budget
from tallytree.signatures import takes

DEFAULT_TOP = 5
PICKS_AS_OBJECTS = 1024


class Recommendation(NamedTuple):
    """An item, and the best rule that leads to it."""

    item: Hashable
    antecedent: tuple[Hashable, ...]
    consequent: tuple[Hashable, ...]
    count: int  # type: ignore[assignment]
    confidence: float
    lift: float | None  # a .txt or .spmf file has none
    score: float  # the measure that ranks


class Recommender:
    """An index over rules: those of `found.rules()`, a file that they were saved to, or a frame.

    Items rank by the measure `by`, then by confidence, lift, count and label. The index is a copy,
    with a budget of its own. The keywords set that, and are otherwise those of the rules' run.
    """

    @takes(LimitOptions)
    def __init__(
        self,
        rules: Any,
        by: str = "confidence",
        *,
        budget: Budget | None = None,
        **limits: Unpack[LimitOptions],
    ) -> None:
        given, mined = cast(dict[str, Any], limits), getattr(rules, "resources", None)
        if isinstance(mined, Resources) and rules.listing.block_type is not Rules:
            raise InputError("These are itemsets. Pass the result of found.rules().")
        resources = replace(mined, **given) if isinstance(mined, Resources) else Resources(**given)
        self._budget = budget = budget or open_budget(resources)
        try:
            listing = (
                rules.listing
                if isinstance(mined, Resources)
                else read_results(rules, budget, Rules)
            )
            with progress.timed("index"):
                self._labels, self._pick_bytes = listing.labels, pick_bytes(1, listing)
                self._ranking = Ranking(by, listing)
                self._vocabulary = Vocabulary(listing.labels, self._ranking.used, budget)
                self._index: RuleIndex | None = RuleIndex(listing, self._ranking.keys, budget)
        except BaseException:
            self._budget.scratch.close()
            raise

    @property
    def steps(self) -> int:
        """How many index nodes and rules all searches so far have looked at."""
        return self._opened().steps

    def recommend(self, basket: Iterable[Hashable], top: int = DEFAULT_TOP) -> list[Recommendation]:
        """The best `top` items that are not in the basket, from the rules whose antecedent is."""
        (found,) = self._recommend([basket], top)
        return found

    def recommend_many(
        self, baskets: Iterable[Iterable[Hashable]], top: int = DEFAULT_TOP
    ) -> Iterator[list[Recommendation]]:
        """The same for each basket in turn, as a stream. It reads baskets a batch ahead."""
        if isinstance(baskets, str | bytes) or hasattr(baskets, "columns"):
            raise InputError("Pass an iterable of baskets, each of them an iterable of items.")
        return self._recommend(baskets, top)

    def lacks(self, item: Hashable) -> bool:
        """Whether the item is in no rule."""
        return self._vocabulary.code(item, {}) is None

    def close(self) -> None:
        self._index = None
        self._budget.scratch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _opened(self) -> RuleIndex:
        if self._index is None:
            raise InputError("This recommender is closed. Use it inside the `with` block.")
        return self._index

    def _recommend(self, baskets: Iterable[Any], top: int) -> Iterator[list[Recommendation]]:
        top = min(ItemsetQuery(top=top).top or DEFAULT_TOP, self._ranking.most_picks)
        each, budget = top * self._pick_bytes, self._budget
        budget.require(self._opened().nbytes + each, f"--top {top}")
        size = budget.sizes.basket_batch(self._opened().nbytes)
        unknown: dict[Hashable, None] = {}
        warned = False
        for batch in self._vocabulary.batches(baskets, size, each, unknown):
            if unknown and not warned:
                warnings.warn(self._vocabulary.note(unknown), UnknownItemWarning, stacklevel=3)
                warned = True
            yield from self._answer(batch, top)

    def _answer(self, baskets: Itemsets, top: int) -> Iterator[list[Recommendation]]:
        picks = self._opened().pick(baskets, top)
        filled = picks[:, :, ITEM_COLUMN] >= 0
        picks = picks[filled]
        rules, places = self._opened().rules_of(picks)

        def objects() -> Iterator[Recommendation]:
            for start in range(0, len(picks), PICKS_AS_OBJECTS):
                part = slice(start, start + PICKS_AS_OBJECTS)
                items = self._vocabulary.values[picks[part, ITEM_COLUMN].astype(np.int64)]
                own = rules.take(places[part])
                sides = (label_tuples(side, self._labels) for side in own[:2])
                yield from map(
                    Recommendation, items, *sides, *self._ranking.columns(own), strict=True
                )

        found = objects()
        for count in filled.sum(1):
            yield list(islice(found, count))
