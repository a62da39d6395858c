"""The itemsets that `mine` returns."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from tallytree.api.results import Results
from tallytree.blocks.results import Itemsets
from tallytree.keywords import RuleOptions, Share
from tallytree.options import ItemsetQuery, RuleQuery, several
from tallytree.output.settings import settings_of
from tallytree.signatures import takes

if TYPE_CHECKING:
    from tallytree.api.association import AssociationRules


class FrequentItemsets(Results[Itemsets]):
    """Iterating gives (items, count), where items is a tuple of labels, and then any value.

    Evaluated ones give all their columns.
    """

    def __iter__(self) -> Iterator[Any]:
        whole = "support" in self.listing.figures
        return (row if whole else row[:2] + row[3:] for row in super().__iter__())

    def __contains__(self, items: object) -> bool:
        """Whether these items, in any order, are one of the results; or this row is."""
        match items:
            case (tuple() as row, int() as count) if row in self:
                return self.count(row) == count
        return self._basis.lists(self.listing, several(items))

    def count(self, items: Iterable[Hashable]) -> int:
        """The transactions that hold all the items. A set that is no result costs a pass."""
        self._opened()
        return self._basis.count(several(items))

    @takes(RuleOptions)
    def rules(
        self, min_confidence: Share | None = None, **options: Unpack[RuleOptions]
    ) -> AssociationRules:
        """The rules of these itemsets."""
        from tallytree.api.association import AssociationRules

        given: dict[str, Any] = {**options, "min_confidence": min_confidence}
        rules, query = RuleQuery.take(given), ItemsetQuery.take(given)
        with self._run.watched():
            listing = self._basis.rules(self.listing, query, rules)
        settings = *self.settings, *settings_of(rules, query), *listing.settings
        return AssociationRules(replace(listing, settings=settings), self._run, self._origin)
