"""Apriori (Agrawal and Srikant, 1994): a pass over the rows for each list of candidates.

As in the survey's estimate, a row's subsets of size k are looked up in the list. Our choice: the
list is a dictionary, and items that are in no candidate are dropped from the row first.
"""

from itertools import combinations

from bench.survey.levels import Itemset, Mined, Rows, item_counts, level_wise


def mine(rows: Rows, min_count: int) -> Mined:
    singles = item_counts(rows)
    sizes = [2 * len(singles)]

    def count(candidates: list[Itemset]) -> dict[Itemset, int]:
        counts, k = dict.fromkeys(candidates, 0), len(candidates[0])
        useful = {item for candidate in candidates for item in candidate}
        sizes.append(len(candidates) * (k + 1))
        for row in rows:
            for subset in combinations([item for item in row if item in useful], k):
                if subset in counts:
                    counts[subset] += 1
        return counts

    return Mined(level_wise(singles, count, min_count), max(sizes))
