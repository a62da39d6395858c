"""What the level-wise algorithms share. They differ in how they count a level's candidates."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

Itemset = tuple[int, ...]
Rows = Sequence[Itemset]


class Mined(NamedTuple):
    supports: dict[Itemset, int]
    cells: int  # the numbers in the algorithm's own data structure, at its largest


def item_counts(rows: Rows) -> Counter[Itemset]:
    return Counter((item,) for row in rows for item in row)


def item_range(rows: Rows) -> int:
    return 1 + max((item for row in rows for item in row), default=0)


def candidates_after(level: Mapping[Itemset, int]) -> list[Itemset]:
    """Join sets that differ in their last item, and keep those whose subsets are all frequent."""
    endings = defaultdict(list)
    for itemset in sorted(level):
        endings[itemset[:-1]].append(itemset[-1])
    joined = (prefix + pair for prefix in endings for pair in combinations(endings[prefix], 2))
    return [c for c in joined if all(part in level for part in combinations(c, len(c) - 1))]


def level_wise(
    singles: Mapping[Itemset, int],
    count: Callable[[list[Itemset]], Mapping[Itemset, int]],
    min_count: int,
) -> dict[Itemset, int]:
    supports: dict[Itemset, int] = {}
    counted = singles
    while level := {itemset: int(n) for itemset, n in counted.items() if n >= min_count}:
        supports |= level
        candidates = candidates_after(level)
        counted = count(candidates) if candidates else {}
    return supports
