"""The rules that `FrequentItemsets.rules` returns."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Hashable, Iterable, Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Unpack

from tallytree.api.results import Results
from tallytree.blocks.results import Listing, Rules
from tallytree.engine.stats import Origin
from tallytree.keywords import BasketOptions
from tallytree.options import KeyedReading, positive
from tallytree.output.atomic import AnyPath
from tallytree.output.columns import column_names
from tallytree.signatures import takes

if TYPE_CHECKING:
    from tallytree.recommend import Recommendation, Recommender


class AssociationRules(Results[Rules]):
    """Iterating gives named tuples: antecedent, consequent, count, then each measure."""

    @property
    def measures(self) -> tuple[str, ...]:
        return self.listing.measures

    def __iter__(self) -> Iterator[Any]:
        return named_rows(super().__iter__(), self.listing)

    def report(self, path: AnyPath, by: str | None = None) -> None:
        """Write one HTML page that works offline. Its rules start in the order of `by`, or lift."""
        from tallytree.output.report import Report

        with self._run.watched():
            Report(path, by, self.inputs).write(self.listing, self.budget, self.item_counts)

    def recommend(
        self, basket: Iterable[Hashable], top: int = 5, by: str = "confidence"
    ) -> list[Recommendation]:
        """The best items that are not in the basket, each with the rule behind it.

        The index is kept for the next call. For many baskets, see `recommend_for`.
        """
        from tallytree.recommend import Recommender

        if (recommender := self._recommenders.get(by)) is None:
            self._drop_recommender()
            recommender = self._recommenders[by] = Recommender(self, by)
        return recommender.recommend(basket, top)

    @takes(BasketOptions)
    def recommend_for(
        self,
        baskets: object,
        top: int = 5,
        by: str = "confidence",
        **options: Unpack[BasketOptions],
    ) -> AssociationRules:
        """A row for each pick for each basket of any source: id, rank, item, and then the rule."""
        from tallytree.engine.picks import recommend_for

        reading, rules, budget = KeyedReading.take({**options}), self.listing, self.budget
        with self._run.watched(), budget.scope():
            picks, dataset = recommend_for(rules, baskets, reading, positive(top), by, budget)
        return AssociationRules(picks, self._run, Origin.of_dataset(dataset, self.inputs))

    def close(self) -> None:
        self._drop_recommender()
        super().close()

    @cached_property
    def _recommenders(self) -> dict[str, Recommender]:
        """At most one, since each takes memory, under the measure that it ranks by."""
        return {}

    def _drop_recommender(self) -> None:
        while self._recommenders:
            self._recommenders.popitem()[1].close()


def named_rows(rows: Iterator[Any], listing: Listing[Rules]) -> Iterator[Any]:
    return map(_rule_type(column_names(listing))._make, rows)


@cache
def _rule_type(names: tuple[str, ...]) -> Any:
    # Pickle cannot find a class that is made at run time by its name.
    members = {"__slots__": (), "__reduce__": lambda row: (_rule, (names, tuple(row)))}
    return type("Rule", (namedtuple("Rule", names),), members)


def _rule(names: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return _rule_type(names)._make(values)
