"""AprioriTID (Agrawal and Srikant, 1994): each row is replaced by the candidates that it holds.

A row holds a candidate if it held the two sets that the candidate was joined from, so the rows
themselves are read once. A row left with no candidate is dropped.
"""

from collections import Counter, defaultdict
from itertools import combinations

from bench.survey.levels import Itemset, Mined, Rows, item_counts, level_wise


def mine(rows: Rows, min_count: int) -> Mined:
    entries = [[(item,) for item in row] for row in rows]
    sizes = [len(entries) + sum(map(len, entries))]

    def count(candidates: list[Itemset]) -> Counter[Itemset]:
        wanted = {candidate: candidate for candidate in candidates}
        entries[:] = filter(None, (joined(held, wanted) for held in entries))
        sizes.append(len(entries) + sum(map(len, entries)))
        return Counter(candidate for held in entries for candidate in held)

    return Mined(level_wise(item_counts(rows), count, min_count), max(sizes))


def joined(held: list[Itemset], wanted: dict[Itemset, Itemset]) -> list[Itemset]:
    endings = defaultdict(list)
    for itemset in held:
        endings[itemset[:-1]].append(itemset[-1])
    unions = (prefix + pair for prefix in endings for pair in combinations(endings[prefix], 2))
    return [wanted[union] for union in unions if union in wanted]
