"""The transposed table (Gunaseelan and Uma, 2012): for each item, the rows that hold it.

Apriori's candidates are counted by matching their items' lists. Our choice: the lists are sets,
and no intersection is kept for the next level.
"""

from collections import defaultdict

from bench.survey.levels import Itemset, Mined, Rows, level_wise


def transpose(rows: Rows) -> dict[int, set[int]]:
    table = defaultdict(set)
    for number, row in enumerate(rows):
        for item in row:
            table[item].add(number)
    return table


def mine(rows: Rows, min_count: int) -> Mined:
    table = transpose(rows)

    def count(candidates: list[Itemset]) -> dict[Itemset, int]:
        return {c: len(set.intersection(*(table[item] for item in c))) for c in candidates}

    singles = {(item,): len(tids) for item, tids in table.items()}
    return Mined(level_wise(singles, count, min_count), sum(map(len, table.values())))
