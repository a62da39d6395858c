"""SimpleARM (Saraee and AlMejrab, 2004): one pass fills six matrices and arrays.

Items are counted from Items_Occurrences and pairs from the GeneralMatrix. Counts of pairs cannot
settle a triple, so, by our choice, the Before_Matrix only rules candidates out, and the
Transaction Arrays count those that are left, from size three on.
"""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from bench.survey.levels import Itemset, Mined, Rows, item_range, level_wise


def mine(rows: Rows, min_count: int) -> Mined:
    items, longest = item_range(rows), max(map(len, rows), default=0)
    general = np.zeros((items, items), np.int32)
    occurrences = np.zeros((items, longest + 1), np.int32)
    lengths = np.zeros(longest + 1, np.int32)
    positions: dict[int, dict[int, int]] = defaultdict(dict)  # item: row number: place in the row
    for number, row in enumerate(rows):
        general[np.ix_(row, row)] += 1
        occurrences[row, len(row)] += 1
        lengths[len(row)] += 1
        for place, item in enumerate(row):
            positions[item][number] = place
    before, after = np.triu(general, 1), np.tril(general, -1)  # because rows are ascending

    def support(candidate: Itemset) -> int:
        if len(candidate) == 2:
            return general[candidate]
        if any(before[pair] < min_count for pair in pairwise(candidate)):
            return 0
        shared, *others = sorted((positions[item].keys() for item in candidate), key=len)
        for numbers in others:
            shared = numbers & shared
        return len(shared)

    singles = {(item,): n for item, n in enumerate(occurrences.sum(1))}
    supports = level_wise(singles, lambda level: {c: support(c) for c in level}, min_count)
    matrices = sum(array.size for array in (general, before, after, occurrences, lengths))
    return Mined(supports, matrices + 2 * sum(map(len, positions.values())))
