"""What a rule must meet, in item codes and exact integers."""

import math
import operator
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tallytree.blocks.files import Array
from tallytree.blocks.pieces import Counts
from tallytree.blocks.results import Itemsets, Listing
from tallytree.labels.naming import matching
from tallytree.options import RuleQuery


class Bounds(NamedTuple):
    left: list[int]  # items that must be in the antecedent
    right: list[int]
    most_left: int
    most_right: int
    min_confidence: Fraction | None
    min_lift: Fraction | None
    transactions: int
    may_left: Array | None = None  # for each item, whether it matches that side's patterns
    may_right: Array | None = None
    min_count: int = 1  # where the itemsets do not see to that

    @classmethod
    def of(
        cls, query: RuleQuery, left: ArrayLike, right: ArrayLike, itemsets: Listing[Itemsets]
    ) -> Bounds:
        most, labels = max(itemsets.sizes, default=1) - 1, itemsets.labels
        return cls(
            sorted(set(np.ravel(left).tolist())),
            sorted(set(np.ravel(right).tolist())),
            min(query.max_antecedent or most, most),
            min(query.max_consequent or most, most),
            query.min_confidence,
            query.min_lift,
            itemsets.transactions,
            matching(labels, query.antecedent_from) if query.antecedent_from else None,
            matching(labels, query.consequent_from) if query.consequent_from else None,
        )

    def consequent_sizes(self, length: int) -> range:
        """The sizes that the consequent may have, in a rule of `length` items."""
        if set(self.left) & set(self.right):
            return range(0)
        least = max(1, len(self.right), length - self.most_left)
        return range(least, min(self.most_right, length - max(1, len(self.left))) + 1)

    @property
    def has_patterns(self) -> bool:
        return self.may_left is not None or self.may_right is not None

    def places(self, items: Array) -> tuple[Array, Array]:
        """Whether each item may be on the left, and on the right."""
        left, right = ~np.isin(items, self.right), ~np.isin(items, self.left)
        return (
            left if self.may_left is None else left & self.may_left[items],
            right if self.may_right is None else right & self.may_right[items],
        )

    def rules_of(self, length: int, movable: int) -> int:
        """Of an itemset whose consequents add any of `movable` items to those required."""
        sizes = self.consequent_sizes(length)
        # Summing every term would only make an absurd figure larger, slowly.
        return sum(math.comb(movable, size - len(self.right)) for size in sizes[:64])

    def largest_antecedent(self, counts: Counts) -> Counts:
        """The most rows that an antecedent may be in, for itemsets with these counts."""
        most = self.transactions
        if self.min_lift:  # a rule's lift is at most 1 over its antecedent's support
            most = min(most, math.floor(most / self.min_lift))
        if not (least := self.min_confidence):
            return np.full_like(counts, most)
        largest = product(counts, least.denominator) // least.numerator
        return np.minimum(largest, most).astype(np.int64)


def product(counts: Array, *factors: Array | int) -> Array:
    """Multiply exactly: in Python's integers wherever 64 bits might not be enough."""
    largest = (f if isinstance(f, int) else int(f.max(initial=1)) for f in (counts, *factors))
    if math.prod(largest) >= 2**63:
        counts = counts.astype(object)
    return reduce(operator.mul, factors, counts)
