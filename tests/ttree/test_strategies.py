import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mining import KINDS, forced, mined
from oracle import baskets, brute_force

import tallytree
from tallytree.ttree.search import STRATEGIES


@pytest.mark.parametrize("strategy", STRATEGIES)
@given(baskets("abcdefghij"), st.integers(1, 4), st.sampled_from(KINDS), st.booleans())
def test_each_strategy_equals_brute_force(strategy, rows, min_count, kind, sieve):
    with forced(strategy, sieve):
        assert mined(rows, min_count, kind=kind) == brute_force(rows, min_count, kind)


def wide_rows(seed, items, length):
    """Too many items for one table, and rows that repeat, so that weights pass 1."""
    draw = random.Random(seed)
    patterns = [draw.sample(range(items), draw.randint(1, length)) for _ in range(150)]
    return [draw.choice(patterns) for _ in range(400)] + patterns[:2] * 40


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("items", [18, 40, 90])
def test_each_strategy_on_wide_rows(strategy, kind, items):
    rows = [[*row, -1] if at % 7 else row for at, row in enumerate(wide_rows(items, items, 8))]
    expected = brute_force(rows, 3, kind)
    with forced(strategy):
        assert mined(rows, 3, kind=kind) == expected
        with tallytree.mine(
            rows, min_count=3, kind=kind, min_len=2, max_len=5, count=True
        ) as found:
            assert found.total == sum(2 <= len(itemset) <= 5 for itemset in expected)


@settings(max_examples=40)
@given(
    baskets(),
    st.integers(1, 3),
    st.sampled_from(KINDS),
    st.sampled_from([{"loaded_bytes": 1}, {"loaded_bytes": 40}, {"arena_bytes": 700}]),
    st.booleans(),
    st.integers(1, 2),
)
def test_items_that_do_not_fit_are_partitioned_again(rows, min_count, kind, size, sieve, workers):
    with forced(sieve=sieve, **size):
        assert mined(rows, min_count, kind=kind, workers=workers) == brute_force(
            rows, min_count, kind
        )
