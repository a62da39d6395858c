"""Rules from supports that are floats, with no counts behind them.

mlxtend compares a float with its threshold, so the order of the divisions decides whether a rule at
the threshold passes. The metrics here round as its do, where those of `rules.measures` would not.
"""

from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.pieces import regroup
from tallytree.blocks.results import Itemsets
from tallytree.rules.index import ItemsetIndex
from tallytree.rules.measures import Floats, divide
from tallytree.rules.splitting import OPEN_ROLE, children, sides
from tallytree.units import MIB


class Shares(NamedTuple):
    """The supports of rules and of their sides. `rows` only changes how a quotient rounds."""

    both: Floats
    left: Floats
    right: Floats
    rows: int

    def given(self, side: Floats) -> Floats:
        return self.both * self.rows / (side * self.rows)

    @property
    def confidence(self) -> Floats:
        return self.given(self.left)

    @property
    def leverage(self) -> Floats:
        return self.both - self.left * self.right

    @property
    def most_leverage(self) -> Floats:
        above: Floats = self.both * (1 - self.left)
        below: Floats = self.left * (self.right - self.both)
        return np.maximum(above, below)


METRICS: dict[str, Callable[[Shares], Floats]] = {
    "antecedent support": lambda s: s.left,
    "consequent support": lambda s: s.right,
    "support": lambda s: s.both,
    "confidence": lambda s: s.confidence,
    "lift": lambda s: s.confidence / s.right,
    "representativity": lambda s: np.ones_like(s.both),
    "leverage": lambda s: s.leverage,
    "conviction": lambda s: divide(1 - s.right, np.maximum(1 - s.confidence, 0), np.inf),
    "zhangs_metric": lambda s: divide(s.leverage, s.most_leverage, 0.0),
    "jaccard": lambda s: s.both / (s.left + s.right - s.both),
    "certainty": lambda s: divide(s.confidence - s.right, 1 - s.right, 0.0),
    "kulczynski": lambda s: (s.confidence + s.given(s.right)) / 2,
}


def rules_of_frame(
    supports: dict[frozenset[Hashable], float],
    metric: str,
    threshold: float,
    rows: int,
    support_only: bool,
) -> tuple[Array, Array, Shares]:
    """The two sides, as arrays of frozensets, and the shares of each rule that passes."""
    codes: dict[Hashable, int] = {}
    coded = [sorted(codes.setdefault(item, len(codes)) for item in items) for items in supports]
    # In place of a count, each set carries its number; 0, which no set has, stands for absent.
    numbered = Itemsets(
        np.cumsum([0, *map(len, coded)], dtype=np.int64),
        np.array([code for items in coded for code in items], np.uint32),
        np.arange(1, len(coded) + 1),
    )
    index = ItemsetIndex(numbered.size, len(numbered.items))
    index.add(numbered)
    support = np.array([np.nan, *supports.values()], float)
    sets, labels = np.array([None, *supports], object), list(codes)

    def named(side: Itemsets, numbers: Array, rows: Array) -> Array:
        names = sets[numbers[rows]]
        for place in np.flatnonzero(numbers[rows] == 0):
            start, stop = side.offsets[rows[place] : rows[place] + 2]
            names[place] = frozenset(labels[code] for code in side.items[start:stop])
        return names

    def level(families: list[Itemsets], upcoming: list[Itemsets]) -> Iterator[list[Array]]:
        for block in regroup(families, MIB):
            left, right = sides(block, False), sides(block, True)
            lefts, rights = index.find(left), index.find(right)
            for side, numbers in () if support_only else ((left, lefts), (right, rights)):
                if not numbers.all():
                    raise KeyError(
                        f"The frame lacks {named(side, numbers, numbers.argmin()[None])[0]}, "
                        "a side of a rule. Pass all frequent itemsets, or support_only=True."
                    )
            shares = Shares(support[left.counts], support[lefts], support[rights], rows)
            passed = METRICS[metric](shares) >= threshold
            # These never rise as the consequent grows, so a rule that fails has no heirs.
            falls = metric in ("support", "confidence", "consequent support")
            spares = np.where(passed | (not falls), 0, -1)
            upcoming.append(children(block, spares, np.zeros_like(spares), len(labels)))
            kept = np.flatnonzero(passed)
            yield [left.counts[kept], named(left, lefts, kept), named(right, rights, kept)] + [
                share[kept] for share in shares[:3]
            ]

    longer = numbered.take(numbered.lengths() > 1)
    families = [longer._replace(items=longer.items | np.uint32(OPEN_ROLE))]
    found = [[np.zeros(0, dtype) for dtype in (int, object, object, float, float, float)]]
    while families:
        found += level(families, families := [])
    owners, *columns = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(owners, kind="stable")
    lefts, rights, both, left, right = (column[order] for column in columns)
    return lefts, rights, Shares(both, left, right, rows)
