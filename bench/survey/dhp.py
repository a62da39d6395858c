"""Direct Hashing and Pruning (Park, Chen and Yu, 1995).

While it counts sets of size k, it hashes each row's sets of size k + 1 into buckets; a candidate
in a light bucket cannot be frequent. It also trims from each row the items in fewer than k of the
row's candidates. Our choice: a fixed table with Python's hash, not the survey's collision-free
numbering, which would need a bucket for every possible set.
"""

from collections import Counter
from itertools import combinations

from bench.survey.levels import Itemset, Mined, Rows, item_counts, level_wise

BUCKETS = 1 << 16


def mine(rows: Rows, min_count: int) -> Mined:
    buckets, remaining, sizes = bucket_counts(rows, 2), rows, [0]

    def count(candidates: list[Itemset]) -> dict[Itemset, int]:
        nonlocal buckets, remaining
        k, trimmed = len(candidates[0]), []
        counts = {c: 0 for c in candidates if buckets[hash(c) % BUCKETS] >= min_count}
        sizes.append(len(counts) * (k + 1))
        for row in remaining:
            held = [subset for subset in combinations(row, k) if subset in counts]
            for subset in held:
                counts[subset] += 1
            uses = Counter(item for subset in held for item in subset)
            if len(kept := tuple(item for item in row if uses[item] >= k)) > k:
                trimmed.append(kept)
        buckets, remaining = bucket_counts(trimmed, k + 1), trimmed
        return counts

    return Mined(level_wise(item_counts(rows), count, min_count), BUCKETS + max(sizes))


def bucket_counts(rows: Rows, size: int) -> Counter[int]:
    return Counter(hash(subset) % BUCKETS for row in rows for subset in combinations(row, size))
