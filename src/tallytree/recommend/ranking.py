"""The order of rules, as keys for the search."""

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.results import Listing, Rules
from tallytree.errors import InputError
from tallytree.rules.index import hash_sets
from tallytree.rules.measures import Measure, RuleCounts, confidence, lift


class Ranking:
    """By a measure, then confidence, lift and count. Among equals the shorter rule stands behind
    an item, and then a hash decides, so the order of the rules in a file never matters.
    """

    def __init__(self, measure: Measure, listing: Listing[Rules], used: Array) -> None:
        self.measure, self._transactions = measure, listing.transactions
        # Codes among the labels in use are the same for rules in memory and read back.
        self._ranks = np.cumsum(used, dtype=np.uint32)
        if listing.total and not self._transactions and measure.name != "confidence":
            raise InputError(
                f"--by {measure.name}: these rules have only a count and a confidence. "
                "Save them as .csv, .jsonl or .parquet."
            )

    def keys(self, rules: Rules) -> Array:
        counts = RuleCounts.of(rules, self._transactions)
        lifts = lift(counts) if self._transactions else np.zeros(rules.size)
        left, right = (side._replace(items=self._ranks[side.items]) for side in rules[:2])
        lengths = np.minimum(left.lengths(), 1023) << 10 | np.minimum(right.lengths(), 1023)
        mixed = (hash_sets(left, 0) ^ hash_sets(right, 1)) >> np.uint64(32)
        score = self.measure.merit(counts)
        ties = -(lengths << 32 | mixed.astype(np.int64))
        return np.column_stack([score, confidence(counts), lifts, counts.both, ties])

    def columns(self, rules: Rules) -> list[list[float] | list[None]]:
        """The count, confidence, lift and score of each."""
        counts = RuleCounts.of(rules, self._transactions)
        lifts = lift(counts).tolist() if self._transactions else [None] * rules.size
        scores = self.measure.formula(counts).tolist()
        return [rules.counts.tolist(), confidence(counts).tolist(), lifts, scores]
