"""The patterns that synthetic rows are filled from, and tables to draw them by."""

import math
import random
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.synthetic.shape import Shape

CORRELATION = 0.5
CORRUPTION = NormalDist(0.5, math.sqrt(0.1))
# At 1, a pattern would lose every item every time, and a row might never be filled.
MOST_CORRUPTION = 0.99


class Pattern(NamedTuple):
    """Distinct items that tend to occur together."""

    items: Sequence[int]
    weight: float
    corruption: float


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
        level = min(max(CORRUPTION.inv_cdf(uniform() or 0.5), 0), MOST_CORRUPTION)
        patterns.append(Pattern(sorted(items), _exponential(uniform), level))
    return patterns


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
