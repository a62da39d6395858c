"""Brute force, short enough to trust at a glance, and the random inputs to compare it on."""

from collections import Counter
from fractions import Fraction
from itertools import combinations

from hypothesis import strategies as st


def baskets(items="abcdefgh", max_rows=30):
    return st.lists(st.lists(st.sampled_from(items), min_size=1), min_size=1, max_size=max_rows)


def subsets(items):
    items = sorted(set(items))
    return (frozenset(c) for k in range(1, len(items) + 1) for c in combinations(items, k))


def brute_force(rows, min_count, kind="all"):
    counts = Counter(subset for row in rows for subset in subsets(row))
    found = {itemset: n for itemset, n in counts.items() if n >= min_count}
    items = {item for row in rows for item in row}
    counts[frozenset()] = len(rows)
    keep = {
        "all": lambda s, n: True,
        "closed": lambda s, n: all(counts[s | {x}] < n for x in items - s),
        "maximal": lambda s, n: all(s | {x} not in found for x in items - s),
        "generators": lambda s, n: all(counts[s - {x}] > n for x in s),
    }[kind]
    return {itemset: n for itemset, n in found.items() if keep(itemset, n)}


def brute_force_rules(rows, min_count, min_confidence, kind="all"):
    counts = brute_force(rows, min_count)
    return {
        (left, both - left): n
        for both, n in brute_force(rows, min_count, kind).items()
        for left in subsets(both)
        if left != both and Fraction(n, counts[left]) >= Fraction(str(min_confidence))
    }
