import random
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mining import KINDS, forced, mined
from oracle import baskets, brute_force
from repeats import examples

import tallytree
from tallytree.ttree import writer
from tallytree.ttree.search import STRATEGIES

CUTS = [{"sieve": False}, {"sieve": True, "merge": False}, {"sieve": True, "merge": True}]


@pytest.mark.parametrize("strategy", STRATEGIES)
@given(baskets("abcdefghij"), st.integers(1, 4), st.sampled_from(KINDS), st.sampled_from(CUTS))
def test_each_strategy_equals_brute_force(strategy, rows, min_count, kind, cut):
    with forced(strategy, **cut):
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


@examples(25)
@given(st.randoms(use_true_random=True), st.sampled_from(KINDS), st.sampled_from([3, 8, 20]))
def test_bitmaps_whose_rows_come_to_fit_one_word(draw, kind, min_count):
    """Each item is in several words of rows, and a few items together in under 64 rows."""
    rows = [draw.sample(range(14), draw.randint(1, 7)) for _ in range(draw.randint(60, 500))]
    rows += rows[:30] * draw.randint(0, 5)
    with forced("bitmaps"):
        assert mined(rows, min_count, kind=kind) == brute_force(rows, min_count, kind)


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("loaded_bytes", [None, 600])
def test_each_cut_where_some_items_have_many_partners(cut, kind, loaded_bytes):
    rows = wide_rows(5, 70, 10)
    with forced(**cut, loaded_bytes=loaded_bytes):
        assert mined(rows, 2, kind=kind) == brute_force(rows, 2, kind)


@pytest.mark.parametrize("cut", CUTS)
def test_each_cut_on_rows_too_long_for_a_short_header(cut):
    rows = [range(90), range(10, 100), range(0, 100, 2)] * 9
    closed = [range(10, 90), range(0, 90, 2), range(10, 100, 2)]
    expected = {frozenset(row): 9 for row in rows} | {frozenset(row): 18 for row in closed}
    with forced(**cut):
        assert mined(rows, 2, kind="closed") == expected | {frozenset(range(10, 90, 2)): 27}


def test_a_merging_table_that_fills_up_loses_nothing():
    draw = random.Random(1)
    rows = [draw.sample(range(30), 9) for _ in range(30_000)]
    with forced(sieve=False):
        expected = mined(rows, 200)
    with forced(sieve=True, merge=True):
        assert mined(rows, 200, memory="16M") == expected


@examples(40)
@given(
    baskets(),
    st.integers(1, 3),
    st.sampled_from(KINDS),
    st.sampled_from([{"loaded_bytes": 1}, {"loaded_bytes": 40}, {"arena_bytes": 700}]),
    st.sampled_from(CUTS),
    st.integers(1, 2),
    st.sampled_from([0, 64, 4096]),
)
def test_items_that_do_not_fit_are_partitioned_again(
    rows, min_count, kind, size, cut, workers, held
):
    with forced(**cut, **size, held=held):
        assert mined(rows, min_count, kind=kind, workers=workers) == brute_force(
            rows, min_count, kind
        )


@given(baskets("abcdefghij"), st.integers(1, 3), st.sampled_from(KINDS), st.integers(1, 5))
def test_a_path_goes_on_in_the_next_block(rows, min_count, kind, runs):
    rows = [[*row, "y", "z"] if "a" in row else row for row in rows]
    expected = brute_force(rows, min_count, kind)
    with mock.patch.object(writer, "BLOCK_RUNS", runs):
        assert mined(rows, min_count, kind=kind) == expected
        with tallytree.mine(rows, min_count=min_count, kind=kind) as found:
            assert all(found.count(items) == expected[items] for items in list(expected)[::17])


@pytest.mark.parametrize("kind", KINDS)
def test_perfect_extensions_in_long_bitmaps(kind):
    draw = random.Random(0)
    rows = [[*range(draw.randint(1, 5)), *draw.sample(range(5, 17), 4)] for _ in range(1500)]
    with forced("bitmaps"):
        assert mined(rows, 9, kind=kind) == brute_force(rows, 9, kind)
