"""The itemsets that `mine` returns."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from tallytree.api.dataset import item_keys
from tallytree.api.miner import Found, Miner
from tallytree.api.results import Results
from tallytree.api.stats import describe
from tallytree.blocks.results import Itemsets
from tallytree.labels.census import byte_order
from tallytree.labels.index import LabelIndex
from tallytree.options import ItemsetQuery, RuleQuery, refuse_unknown, several
from tallytree.ptree.segments import Ranking, select_rows
from tallytree.units import KIB

if TYPE_CHECKING:
    from tallytree.api.association import AssociationRules

RULE_FILTERS = ("min_len", "max_len", "top", "with_", "max_results")


class FrequentItemsets(Results[Itemsets]):
    """Iterating gives (items, count), where items is a tuple of labels."""

    def __init__(self, found: Found, miner: Miner, query: ItemsetQuery, count_only: bool) -> None:
        super().__init__(found.listing, miner.run, {})
        describe(self, found, miner)
        self._found, self._miner, self._query, self.listed = found, miner, query, not count_only

    def __iter__(self) -> Iterator[tuple[tuple[Hashable, ...], int]]:
        return (row[:2] for row in super().__iter__())

    def __contains__(self, items: object) -> bool:
        """Whether these items, in any order, are one of the results; or this row is."""
        match items:
            case (tuple() as row, int() as count) if row in self:
                return self.count(row) == count
        keys = item_keys(several(items), self._miner.dataset)
        codes = np.unique(self._found.planted.codes(keys))
        if len(codes) not in self.sizes or codes[0] < 0:
            return False
        for block in self.listing.blocks(256 * KIB):
            starts = block.offsets[:-1][block.lengths() == len(codes)]
            if (block.items[starts[:, None] + np.arange(len(codes))] == codes).all(axis=1).any():
                return True
        return False

    def count(self, items: Iterable[Hashable]) -> int:
        """The transactions that hold all the items, frequent or not. Each call reads the trees."""
        run, dataset, planted = self.run, self._miner.dataset, self._found.planted
        keys = item_keys(several(items), dataset)
        if not keys.size:
            return self.transactions
        codes = np.unique(planted.codes(keys))
        ranks = np.flatnonzero(np.isin(planted.forest.names, codes))
        if len(ranks) == len(codes):
            return select_rows(planted.forest.trees, ranks, None)[1]
        keys = keys.take(np.unique(keys.texts(), return_index=True)[1])
        keys = keys.take(byte_order(keys))
        order = dataset.order(keys, np.zeros(keys.size, np.int64))
        trees = dataset.ptrees(Ranking.of(LabelIndex(keys), keys.size, order))
        try:
            return select_rows(trees, np.arange(keys.size), None)[1]
        finally:
            trees.delete(run.scratch)

    def rules(self, min_confidence: Any = None, **options: Any) -> AssociationRules:
        """The rules of these itemsets. Keywords are the rule options of the command line."""
        from tallytree.api.association import AssociationRules
        from tallytree.api.rulemaking import check_rule_query, rules_of

        run = self.run
        rules = RuleQuery.take(options | {"min_confidence": min_confidence})
        query = ItemsetQuery(
            **{name: options.pop(name) for name in RULE_FILTERS if name in options}
        )
        RuleQuery.take(options)
        refuse_unknown(options)
        check_rule_query(query, rules, self._query)
        result = AssociationRules(rules_of(self._found, self._miner, query, rules), run, {})
        describe(result, self._found, self._miner)
        return result
