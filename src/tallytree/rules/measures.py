"""Every measure of a rule, as a formula of four counts, in the one table that all else reads.

No measure is ever NaN. Conviction and the odds ratio can be infinite.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.results import Rules
from tallytree.errors import InputError
from tallytree.options import RuleQuery

Floats = NDArray[np.float64]


class RuleCounts(NamedTuple):
    """The rows that hold both sides, and each side, out of `total`.

    They are floats, which hold counts exactly and whose products cannot overflow.
    """

    both: Floats
    antecedent: Floats
    consequent: Floats
    total: float | Floats

    @classmethod
    def of(cls, rules: Rules, transactions: int) -> RuleCounts:
        return cls(
            rules.counts.astype(np.float64),
            rules.antecedent.counts.astype(np.float64),
            rules.consequent.counts.astype(np.float64),
            float(transactions),
        )

    @property
    def excess(self) -> Floats:
        """both * total - antecedent * consequent, which is 0 where the sides are independent."""
        rough = self.both * self.total - self.antecedent * self.consequent
        if np.max(self.total) ** 2 < 2**53:
            return rough
        # Rounded products lose a small difference; products that wrap around keep it.
        both, left, right = (np.asarray(side).astype(np.int64) for side in self[:3])
        return np.where(
            np.abs(rough) < 2**62,
            both * np.asarray(self.total).astype(np.int64) - left * right,
            rough,
        )


class Measure(NamedTuple):
    name: str
    formula: Callable[[RuleCounts], Floats]
    description: str
    higher_is_better: bool = True
    ranking: Callable[[RuleCounts], Floats] | None = None  # in the same order, with no underflow

    def merit(self, n: RuleCounts) -> Floats:
        """What rules are ranked by, the highest first."""
        values = (self.ranking or self.formula)(n)
        return values if self.higher_is_better else -values


def divide(above: Floats, below: Floats, otherwise: float | Floats) -> Floats:
    return np.divide(above, below, out=np.full(np.shape(above), otherwise), where=below != 0)


def support(n: RuleCounts) -> Floats:
    """Share of rows that hold both sides"""
    return n.both / n.total


def confidence(n: RuleCounts) -> Floats:
    """Share of the antecedent's rows that hold the consequent"""
    return n.both / n.antecedent


def lift(n: RuleCounts) -> Floats:
    """Support over what independent sides would give"""
    return n.both * n.total / (n.antecedent * n.consequent)


def leverage(n: RuleCounts) -> Floats:
    """Support less what independent sides would give"""
    return n.excess / n.total**2


def antecedent_support(n: RuleCounts) -> Floats:
    """Share of rows that hold the antecedent"""
    return n.antecedent / n.total


def consequent_support(n: RuleCounts) -> Floats:
    """Share of rows that hold the consequent"""
    return n.consequent / n.total


def representativity(n: RuleCounts) -> Floats:
    """Share of rows in which every item is known to be present or absent"""
    return np.ones_like(n.both)


def conviction(n: RuleCounts) -> Floats:
    """Misses expected of independent sides, over the misses seen"""
    expected = (n.total - n.consequent) * n.antecedent
    return divide(expected, (n.antecedent - n.both) * n.total, np.inf)


def zhangs_metric(n: RuleCounts) -> Floats:
    """From -1 for sides that avoid each other to 1 for a consequent that needs its antecedent"""
    scale = np.maximum(n.both * (n.total - n.antecedent), n.antecedent * (n.consequent - n.both))
    return divide(n.excess, scale, 0.0)


def jaccard(n: RuleCounts) -> Floats:
    """Rows with both sides, over rows with either"""
    return n.both / (n.antecedent + n.consequent - n.both)


def certainty(n: RuleCounts) -> Floats:
    """Added value, as a share of the most that it could be"""
    return divide(n.excess, n.antecedent * (n.total - n.consequent), 0.0)


def kulczynski(n: RuleCounts) -> Floats:
    """Mean of the confidences in the two directions"""
    return n.both * (n.antecedent + n.consequent) / (2 * n.antecedent * n.consequent)


def cosine(n: RuleCounts) -> Floats:
    """Geometric mean of the confidences in the two directions"""
    return np.sqrt(n.both**2 / (n.antecedent * n.consequent))


def odds_ratio(n: RuleCounts) -> Floats:
    """Odds of the consequent with the antecedent, over its odds without"""
    agreeing = n.both * (n.total - n.antecedent - n.consequent + n.both)
    differing = (n.antecedent - n.both) * (n.consequent - n.both)
    return divide(agreeing, differing, np.where(agreeing > 0, np.inf, 1.0))


def phi(n: RuleCounts) -> Floats:
    """Correlation between the two sides"""
    return np.sign(n.excess) * np.sqrt(_phi_squared(n))


def imbalance_ratio(n: RuleCounts) -> Floats:
    """Difference between the sides' counts, over rows with either"""
    return np.abs(n.antecedent - n.consequent) / (n.antecedent + n.consequent - n.both)


def added_value(n: RuleCounts) -> Floats:
    """Confidence less the consequent's support"""
    return n.excess / (n.antecedent * n.total)


def chi_squared(n: RuleCounts) -> Floats:
    """Pearson's statistic against independence, with no continuity correction"""
    return n.total * _phi_squared(n)


def fisher_p(n: RuleCounts) -> Floats:
    """Chance that independent sides meet this often or more (Fisher's exact test, one-sided)"""
    return np.exp(log_fisher_p(n))


def log_fisher_p(n: RuleCounts) -> Floats:
    from tallytree.rules.fisher import log_upper_tails

    return log_upper_tails(n.both, n.antecedent, n.consequent, n.total)


def _phi_squared(n: RuleCounts) -> Floats:
    spread = (n.antecedent * (n.total - n.antecedent)) * (n.consequent * (n.total - n.consequent))
    return np.minimum(divide(n.excess**2, spread, 0.0), 1.0)


MEASURES: dict[str, Measure] = {
    formula.__name__: Measure(
        formula.__name__,
        formula,
        formula.__doc__ or "",
        formula not in (imbalance_ratio, fisher_p),
        log_fisher_p if formula is fisher_p else None,
    )
    for formula in (
        support,
        confidence,
        lift,
        leverage,
        antecedent_support,
        consequent_support,
        representativity,
        conviction,
        zhangs_metric,
        jaccard,
        certainty,
        kulczynski,
        cosine,
        odds_ratio,
        phi,
        imbalance_ratio,
        added_value,
        chi_squared,
        fisher_p,
    )
}
DEFAULT_MEASURES = ("support", "confidence", "lift", "leverage")
_OTHER_NAMES = {"count": "support", "chi2": "chi_squared", "fisher": "fisher_p"}


def find_measure(name: str) -> Measure:
    """The measure of this name, in any letter case, with -, _ or a space between words."""
    key = re.sub(r"[-\s]+", "_", str(name).strip().lower())
    if (measure := MEASURES.get(_OTHER_NAMES.get(key, key))) is None:
        raise InputError(f"{name!r} is not a measure. Choose from: {', '.join(MEASURES)}.")
    return measure


def chosen_measures(query: RuleQuery, by: str | None = None) -> tuple[str, ...]:
    """The columns of a rule: the defaults, then --measures, then --by."""
    names = list(DEFAULT_MEASURES)
    for name in filter(None, query.measures or ()):
        names += MEASURES if str(name).lower() == "all" else [find_measure(name).name]
    if by in MEASURES:
        names.append(by)
    return tuple(dict.fromkeys(names))
