"""Keep the rules in which every item of the antecedent raises the confidence by more than chance.

After Webb, "Discovering significant patterns" (2007): a rule is tested against each rule with one
item fewer, and the largest p is corrected for all rules that could have been found. Those of n
items share the part 2**(1 - n) of the risk, so that no limit on the length is needed.
"""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cache

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.results import Rules, with_figures
from tallytree.rules.bounds import Bounds
from tallytree.rules.fisher import log_upper_tails
from tallytree.rules.redundancy import nearest, with_subsets
from tallytree.rules.supports import LookUp


def keep_significant(
    blocks: Iterable[Rules],
    alpha: Fraction,
    items: int,
    bounds: Bounds,
    look_up: LookUp,
    piece: int,
) -> Iterator[Rules]:
    """`items` is the number of different ones in the data. Each rule gets its adjusted p."""

    @cache
    def log_tests(length: int) -> float:
        free = length - len(bounds.left) - len(bounds.right)
        itemsets = math.comb(items - length + free, free)
        return math.log(itemsets * max(bounds.rules_of(length, free), 1) << length - 1)

    def passing(rules: Rules, log_p: Array) -> Rules:
        lengths, which = np.unique(rules.lengths(), return_inverse=True)
        adjusted = log_p + np.array(list(map(log_tests, lengths.tolist())))[which]
        kept = adjusted <= math.log(alpha)
        return with_figures(rules.take(kept), np.exp(adjusted[kept]))

    for rules, parts in with_subsets(blocks, nearest, look_up, piece):
        log_p, alone = np.full(rules.size, -np.inf), rules.antecedent.lengths() == 1
        met, left, right = (own.counts[alone] for own in (rules, *rules[:2]))
        log_p[alone] = log_upper_tails(met, left, right, bounds.transactions)
        for owners, antecedent, both in parts:
            own = rules.counts[owners], rules.antecedent.counts[owners]
            np.maximum.at(log_p, owners, log_upper_tails(*own, both, antecedent))
        yield passing(rules, log_p)
