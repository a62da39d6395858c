"""The itemsets that `mine` returns."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from tallytree.api.results import Results
from tallytree.blocks.results import Itemsets
from tallytree.engine.found import Found, Use
from tallytree.engine.run import Run
from tallytree.engine.source import Source
from tallytree.engine.stats import Origin
from tallytree.keywords import RuleOptions, Share
from tallytree.options import ItemsetQuery, RuleQuery, several
from tallytree.signatures import takes

if TYPE_CHECKING:
    from tallytree.api.association import AssociationRules
    from tallytree.engine.supports import SupportFinder


class FrequentItemsets(Results[Itemsets]):
    """Iterating gives (items, count), where items is a tuple of labels."""

    def __init__(self, found: Found, source: Source, query: ItemsetQuery, run: Run) -> None:
        super().__init__(found.listing, run, Origin.of(found, source, run.budget))
        self._found, self._source, self._query = found, source, query

    def __iter__(self) -> Iterator[tuple[tuple[Hashable, ...], int]]:
        return (row[:2] for row in super().__iter__())

    def __contains__(self, items: object) -> bool:
        """Whether these items, in any order, are one of the results; or this row is."""
        match items:
            case (tuple() as row, int() as count) if row in self:
                return self.count(row) == count
        self._opened()
        return self._supports.is_listed(several(items))

    def count(self, items: Iterable[Hashable]) -> int:
        """The transactions that hold all the items. A set that is no result costs a pass."""
        self._opened()
        return self._supports.count(several(items))

    @takes(RuleOptions)
    def rules(
        self, min_confidence: Share | None = None, **options: Unpack[RuleOptions]
    ) -> AssociationRules:
        """The rules of these itemsets."""
        from tallytree.api.association import AssociationRules
        from tallytree.engine.rule_checks import check_rule_query
        from tallytree.engine.rulemaking import rules_of

        budget, found, source = self.budget, self._found, self._source
        given: dict[str, Any] = {**options, "min_confidence": min_confidence}
        rules, query = RuleQuery.take(given), ItemsetQuery.take(given)
        check_rule_query(query, rules, self._query)
        with self._run.watched():
            listing = rules_of(found, source, query, rules, Use.LISTING, budget)
        return AssociationRules(listing, self._run, Origin.of(found, source, budget))

    @cached_property
    def _supports(self) -> SupportFinder:
        from tallytree.engine.supports import SupportFinder

        return SupportFinder(self._found, self._source.read(self.budget), self.budget)
