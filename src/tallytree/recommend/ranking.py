"""The order of rules, as keys for the search."""

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.results import Listing, Rules
from tallytree.errors import InputError
from tallytree.output.columns import (
    measure_names,
    measure_values,
    merits,
    refuse_steps,
    require_column,
    sort_column,
)
from tallytree.rules.index import hash_sets
from tallytree.rules.measures import find_measure
from tallytree.units import KIB


class Ranking:
    """By a measure, then confidence, lift and count. Among equals the shorter rule stands behind
    an item, and then a hash decides, so the order of the rules in a file never matters.
    """

    def __init__(self, by: str, listing: Listing[Rules]) -> None:
        refuse_steps(listing, "Recommending")
        if listing.leading:
            raise InputError("These are recommendations already. Pass the rules.")
        self.by = by if by in listing.figures else find_measure(by).name
        require_column(sort_column(self.by, Rules, listing.figures), listing)
        self.computed = [self.by] * (self.by not in listing.figures)
        self._listing, self._has_lift = listing, "lift" in measure_names(listing)
        left, right = np.zeros((2, listing.labels.size), bool)
        for rules in listing.blocks(512 * KIB):
            left[rules.antecedent.items] = right[rules.consequent.items] = True
        self.used, self.most_picks = left | right, max(1, int(right.sum()))
        # Codes among the labels in use are the same for rules in memory and read back.
        self._ranks = np.cumsum(self.used, dtype=np.uint32)

    def keys(self, rules: Rules) -> Array:
        left, right = (side._replace(items=self._ranks[side.items]) for side in rules[:2])
        lengths = np.minimum(left.lengths(), 1023) << 10 | np.minimum(right.lengths(), 1023)
        mixed = (hash_sets(left, 0) ^ hash_sets(right, 1)) >> np.uint64(32)
        ties = -(lengths << 32 | mixed.astype(np.int64))
        names = self.by, "confidence", "lift" if self._has_lift else "confidence"
        scores = (merits(rules, name, self._listing) for name in names)
        return np.column_stack([*scores, rules.counts, ties])

    def columns(self, rules: Rules) -> list[list[float] | list[None]]:
        """The count, confidence, lift and score of each."""

        def values(name: str) -> list[float]:
            return measure_values(rules, [name], self._listing)[0].tolist()

        lifts = values("lift") if self._has_lift else [None] * rules.size
        return [rules.counts.tolist(), values("confidence"), lifts, values(self.by)]
