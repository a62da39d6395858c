import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import baskets, brute_force
from rule_inputs import block_of, listing_of, segments_of

from tallytree.rules import join, supports
from tallytree.rules.bitmaps import BitmapCounter, QueryTrie
from tallytree.rules.supports import CountedSupports, IndexedSupports, Request, count_each

batches = st.lists(st.lists(st.frozensets(st.integers(0, 9), min_size=1, max_size=5)), max_size=6)


def replies(source, asked):
    requests = (
        Request(block_of((s, 0) for s in sets), [np.array([n])]) for n, sets in enumerate(asked)
    )
    found = list(source.look_up(requests))
    assert [carried[0][0] for _, carried in found] == list(range(len(asked)))
    return [counts.tolist() for counts, _ in found]


@given(baskets(range(8)), batches, st.sampled_from([1, 2**33 + 1]), st.sampled_from([4000, 10**7]))
def test_an_index_gives_the_listed_counts_and_0_for_the_rest(budget, rows, asked, weight, free):
    counts = {s: n * weight for s, n in brute_force(rows, 2).items()}
    with budget.reserve(budget.free - free, "the test"):
        found = replies(IndexedSupports(listing_of(counts, len(rows)), budget), asked)
        assert budget.free == free
    assert found == [[counts.get(s, 0) for s in sets] for sets in asked]
    assert budget.scratch.used() == 0


@given(baskets(range(8)), batches, st.sampled_from([1, 2**33 + 1]), st.sampled_from([9000, 10**7]))
def test_counting_gives_the_true_counts(budget, rows, asked, weight, free):
    counts = brute_force(rows, 1)
    with budget.reserve(budget.free - free, "the test"):
        found = replies(CountedSupports(segments_of(rows, weight=weight), budget), asked)
    assert found == [[weight * counts.get(s, 0) for s in sets] for sets in asked]


def test_a_join_divides_again_and_works_in_windows(budget, monkeypatch):
    monkeypatch.setattr(join, "MOST_PARTS", 3)
    monkeypatch.setattr(supports, "LEAST_WINDOW_BYTES", 1)
    draw = random.Random(1)
    sets = list({frozenset(draw.sample(range(40), draw.randint(1, 6))) for _ in range(4000)})
    counts = {s: n + 1 for n, s in enumerate(sets[:2000])}
    asked = [draw.sample(sets, 300) for _ in range(20)]
    with budget.reserve(budget.free - 20_000, "the test"):
        found = replies(IndexedSupports(listing_of(counts, 9999), budget), asked)
    assert found == [[counts.get(s, 0) for s in batch] for batch in asked]
    assert budget.scratch.peak > 0


@pytest.mark.parametrize("size", [100, 3000, 10**6])
def test_tiles_hold_whatever_the_rows_are_like(size):
    draw = random.Random(2)
    rows = [set(draw.sample(range(300), draw.choice([0, 3, 3, 20, 290]))) for _ in range(700)]
    weights = [draw.choice([1, 1, 1, 5]) for _ in rows]
    sets = [set(draw.sample(range(310), draw.randint(0, 4))) for _ in range(300)]
    trie = QueryTrie(2000, block_of((row, 1) for row in rows[:5]).items)
    nodes = trie.add(block_of((s, 0) for s in sets))
    places = trie.seal()
    counter = BitmapCounter(trie, size, 3)
    counter.count(block_of(zip(rows, weights, strict=True)))
    assert counter.totals[places[nodes]].tolist() == [
        sum(weight for row, weight in zip(rows, weights, strict=True) if s <= row) for s in sets
    ]


def test_no_rows_give_counts_of_0(budget):
    assert count_each(CountedSupports(segments_of([]), budget), block_of([({1}, 0)])).tolist() == [
        0
    ]
