"""The patterns that synthetic rows are filled from, and tables to draw them by."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.synthetic.shape import Shape

CORRELATION, SEQUENCE_CORRELATION = 0.5, 0.25
ITEMSETS_FOR_EACH = 5  # sequential pattern
CORRUPTION = NormalDist(0.5, math.sqrt(0.1))
# At 1, a pattern would lose every item every time, and a row might never be filled.
MOST_CORRUPTION = 0.99


class Pattern(NamedTuple):
    """Distinct items that tend to occur together."""

    items: Sequence[int]
    weight: float
    corruption: float
    steps: Sequence[int] = ()  # of each item, in a sequence, where an item may repeat


def quest_patterns(shape: Shape, seed: int) -> list[Pattern]:
    # Of Python's random methods, only this one promises the same sequence in every version.
    uniform = random.Random(seed).random
    sizes = np.cumsum(poisson_weights(shape.pattern_length))
    patterns: list[Pattern] = []
    for _ in range(shape.patterns):
        size = min(int(sizes.searchsorted(uniform() * sizes[-1], "right")), shape.items)
        previous = list(patterns[-1].items) if patterns else []
        inherited = min(round(size * _exponential(uniform) * CORRELATION), size, len(previous))
        items = {previous.pop(int(uniform() * len(previous))) for _ in range(inherited)}
        while len(items) < size:
            items.add(int(uniform() * shape.items))
        level = _corruption(uniform)
        patterns.append(Pattern(sorted(items), _exponential(uniform), level))
    return patterns


def sequence_patterns(shape: Shape, seed: int) -> list[Pattern]:
    """Each step is one of a table of itemsets, by weight, or a step of the pattern before."""
    itemsets = quest_patterns(replace(shape, patterns=ITEMSETS_FOR_EACH * shape.patterns), seed)
    uniform = random.Random(seed + 2**64).random
    weights = np.cumsum([itemset.weight for itemset in itemsets])
    sizes = np.cumsum(poisson_weights(shape.pattern_steps or 1))
    patterns, chosen = [], list[int]()
    for _ in range(shape.patterns):
        size = int(sizes.searchsorted(uniform() * sizes[-1], "right"))
        inherited = min(
            round(size * _exponential(uniform) * SEQUENCE_CORRELATION), size, len(chosen)
        )
        chosen = chosen[:inherited]
        while len(chosen) < size:
            itemset = int(weights.searchsorted(uniform() * weights[-1], "right"))
            chosen.insert(int(uniform() * (len(chosen) + 1)), itemset)
        cells = [(item, step) for step, at in enumerate(chosen) for item in itemsets[at].items]
        items, steps = zip(*cells, strict=True)
        patterns.append(Pattern(items, _exponential(uniform), _corruption(uniform), steps))
    return patterns


def _corruption(uniform: Callable[[], float]) -> float:
    return min(max(CORRUPTION.inv_cdf(uniform() or 0.5), 0), MOST_CORRUPTION)


def _exponential(uniform: Callable[[], float]) -> float:
    return -math.log(1 - uniform())


def poisson_weights(mean: float) -> list[float]:
    """Relative odds of each length, out to where they vanish. A length of 0 is never drawn."""
    weights = [0.0, 1.0]
    while len(weights) < mean + 8 * math.sqrt(mean) + 8:
        weights.append(weights[-1] * mean / len(weights))
    return weights


def alias_table(weights: Sequence[float]) -> NDArray[np.uint32]:
    """Walker's table: slot i stands for i with odds [i, 0] / 2**32, and otherwise for [i, 1]."""
    mean = math.fsum(weights) / len(weights)
    mass = [weight / mean for weight in weights]
    table = [(0, slot) for slot in range(len(mass))]
    light = [slot for slot, m in enumerate(mass) if m < 1]
    heavy = [slot for slot, m in enumerate(mass) if m >= 1]
    while light and heavy:
        slot, donor = light.pop(), heavy[-1]
        table[slot] = (int(mass[slot] * 2**32), donor)
        mass[donor] -= 1 - mass[slot]
        if mass[donor] < 1:
            light.append(heavy.pop())
    return np.array(table, np.uint32)
