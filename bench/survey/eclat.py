"""Eclat (Zaki, 2000): depth first, intersecting the row numbers of two sets with one prefix.

The survey does not cover it; it is here as the transposed table's depth-first counterpart. Our
choice: sets of row numbers, rarest item first. Cells are those on the deepest path of the search.
"""

from bench.survey.levels import Itemset, Mined, Rows
from bench.survey.transposed import transpose


def mine(rows: Rows, min_count: int) -> Mined:
    supports: dict[Itemset, int] = {}

    def extend(prefix: Itemset, members: list[tuple[int, set[int]]]) -> int:
        members = [(item, tids) for item, tids in members if len(tids) >= min_count]
        below = 0
        for place, (item, tids) in enumerate(members):
            supports[itemset := tuple(sorted((*prefix, item)))] = len(tids)
            later = [(other, tids & others) for other, others in members[place + 1 :]]
            below = max(below, extend(itemset, later))
        return below + sum(len(tids) for _, tids in members)

    return Mined(supports, extend((), sorted(transpose(rows).items(), key=lambda m: len(m[1]))))
