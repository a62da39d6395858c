"""Matrix quadrants (Fajriya Hakim, 2013): a matrix whose cells list the rows that hold two items.

Quadrant q takes the pairs from a row's q-th item on, and four quadrants make a layer; only the
first has the diagonal. The survey gives the structure and suggests Apriori for the search. Our
choice: cells are stored only where used, and a candidate's count is the match of the lists of its
neighbouring pairs. Pair j of a candidate starts at least j items into its row, so it is in
quadrant j, whose list is shorter than the first quadrant's.
"""

from collections import defaultdict
from itertools import combinations, pairwise

from bench.survey.levels import Itemset, Mined, Rows, level_wise


def mine(rows: Rows, min_count: int) -> Mined:
    cells: dict[tuple[int, int, int], list[int]] = defaultdict(list)
    for number, row in enumerate(rows):
        for quadrant, item in enumerate(row):
            cells[0, item, item].append(number)
            for first, second in combinations(row[quadrant:], 2):
                cells[quadrant, first, second].append(number)

    def support(candidate: Itemset) -> int:
        lists = [cells.get((j, *pair), ()) for j, pair in enumerate(pairwise(candidate))]
        return len(set(lists[0]).intersection(*lists[1:]))

    singles = {(a,): len(numbers) for (_, a, b), numbers in cells.items() if a == b}
    supports = level_wise(singles, lambda level: {c: support(c) for c in level}, min_count)
    return Mined(supports, sum(map(len, cells.values())))
