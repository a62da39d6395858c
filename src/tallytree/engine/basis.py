"""What results were chosen from: it knows their items, and the counts that rules need."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.engine.found import Found
from tallytree.engine.source import Source
from tallytree.errors import InputError
from tallytree.labels.index import LabelIndex
from tallytree.labels.naming import index_of, label_keys
from tallytree.options import ItemsetQuery, RuleQuery
from tallytree.resources.budget import Budget

if TYPE_CHECKING:
    from tallytree.engine.supports import SupportFinder


class Basis:
    """Results without their transactions."""

    def __init__(self, listing: Listing[Any], budget: Budget) -> None:
        self.listing, self.budget = listing, budget

    @cached_property
    def _index(self) -> LabelIndex:
        return index_of(self.listing.labels, bool(self.listing.labels.objects))

    def ids(self, items: Sequence[Hashable]) -> Array:
        """The items' different ids, ascending, with -1 for any that is unknown."""
        if not items:
            return np.zeros(0, np.int64)
        return self._index.positions(label_keys(items, bool(self.listing.labels.objects)))

    def lists(self, listing: Listing[Itemsets], items: Sequence[Hashable]) -> bool:
        return self._listed_count(listing, items) is not None

    def _listed_count(self, listing: Listing[Itemsets], items: Sequence[Hashable]) -> int | None:
        from tallytree.engine.supports import count_in

        return count_in(listing, self.ids(items).tolist())

    def count(self, items: Sequence[Hashable]) -> int:
        self._refuse_groups()
        if (count := self._listed_count(self.listing, items)) is None:
            raise InputError(
                f"{list(items)!r} is not among these itemsets, so its count is unknown."
            )
        return count

    def rules(
        self, itemsets: Listing[Itemsets], query: ItemsetQuery, rules: RuleQuery
    ) -> Listing[Rules]:
        from tallytree.engine.saved_rules import rules_of_saved

        self._refuse_groups()
        return rules_of_saved(self.listing, itemsets, self.ids, query, rules, self.budget)

    def _refuse_groups(self) -> None:
        if self.listing.groups:
            raise InputError("These itemsets have a count for each group. Iterate over them.")


class Mined(Basis):
    """Itemsets whose transactions are still there."""

    def __init__(self, found: Found, source: Source, query: ItemsetQuery, budget: Budget) -> None:
        super().__init__(found.listing, budget)
        self._found, self._source, self._query = found, source, query

    @cached_property
    def _supports(self) -> SupportFinder:
        from tallytree.engine.supports import SupportFinder

        return SupportFinder(self._found, self._source.read(self.budget), self.budget)

    def ids(self, items: Sequence[Hashable]) -> Array:
        return self._found.ptrees.items.ids(items)

    def lists(self, listing: Listing[Itemsets], items: Sequence[Hashable]) -> bool:
        if listing is self.listing:
            return self._supports.is_listed(items)
        return super().lists(listing, items)

    def count(self, items: Sequence[Hashable]) -> int:
        return self._supports.count(items)

    def rules(
        self, itemsets: Listing[Itemsets], query: ItemsetQuery, rules: RuleQuery
    ) -> Listing[Rules]:
        from tallytree.engine.rule_checks import check_rule_query
        from tallytree.engine.rulemaking import rules_of

        check_rule_query(query, rules, self._source.valued, self._query)
        return rules_of(
            self._found, self._source, query, rules, None, self.budget, itemsets=itemsets
        )
