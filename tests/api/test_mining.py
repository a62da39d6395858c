from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mining import KINDS, mined, partition_options
from oracle import baskets, brute_force
from refusals import refused
from repeats import examples

import tallytree
from tallytree.engine import top as top_search

ITEM_SETS = st.sets(st.sampled_from("abcdefgh"), max_size=2)
TWINS = [[f"i{n:02}" for n in range(80)]] * 3


@given(baskets(), st.integers(1, 5), st.sampled_from(KINDS), partition_options())
def test_partitioning_never_changes_the_result(rows, min_count, kind, options):
    assert mined(rows, min_count, kind=kind, **options) == brute_force(rows, min_count, kind)


@st.composite
def narrowed(draw):
    rows = draw(baskets())
    present = {item for row in rows for item in row}
    min_len = draw(st.integers(1, 3))
    with_ = draw(ITEM_SETS) & present
    return rows, {
        "kind": draw(st.sampled_from(KINDS)),
        "min_len": min_len,
        "max_len": draw(st.none() | st.integers(max(min_len, len(with_)), 5)),
        "with_": with_,
        "without": draw(ITEM_SETS) & present - with_,
    }


def expected(rows, min_count, kind, min_len, max_len, with_, without):
    found = brute_force([set(row) - without for row in rows], min_count, kind)
    return {s: n for s, n in found.items() if min_len <= len(s) <= (max_len or 9) and with_ <= s}


@examples(200)
@given(narrowed(), st.integers(1, 4), partition_options())
def test_constraints_equal_filtering(case, min_count, options):
    rows, query = case
    wanted = expected(rows, min_count, **query)
    assert mined(rows, min_count, **query, **options) == wanted
    with tallytree.mine(rows, min_count=min_count, count=True, **query, **options) as counted:
        assert counted.sizes == Counter(map(len, wanted))


@examples(200)
@given(narrowed(), st.none() | st.integers(1, 3), st.integers(1, 30), partition_options())
def test_top_takes_the_most_frequent_then_the_shortest(case, min_count, top, options):
    rows, query = case
    wanted = expected(rows, min_count or 1, **query)
    best = sorted(wanted, key=lambda s: (-wanted[s], len(s), sorted(s)))[:top]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(top_search, "FIRST_LABELS", 2)
        assert mined(rows, min_count, top=top, **query, **options) == {s: wanted[s] for s in best}


@given(baskets(), st.integers(1, 6), st.sets(st.sampled_from("abcdz"), max_size=3))
def test_count_is_exact_for_any_set(rows, min_count, items):
    with tallytree.mine(rows, min_count=min_count) as found:
        assert found.count(items) == sum(items <= set(row) for row in rows)


def test_twin_rows_are_refused_or_answered_at_once():
    with refused(tallytree.LimitError, match="--max-len"):
        tallytree.mine(TWINS, min_count=2)
    assert tallytree.mine(TWINS, min_count=2, count=True).total == 2**80 - 1
    assert len(tallytree.mine(TWINS, min_count=2, max_len=3)) == 80 + 3160 + 82160
    for kind in ("closed", "maximal"):
        assert mined(TWINS, 2, kind=kind) == {frozenset(TWINS[0]): 3}
    first = list(combinations(TWINS[0], 40).__next__())
    assert mined(TWINS, top=1, min_len=40) == {frozenset(first): 3}


def test_a_hopeless_count_stops():
    rows = [[item for item in range(60) if item != left_out] for left_out in range(60)]
    with refused(tallytree.LimitError, match="visits more nodes"):
        tallytree.mine(rows, min_count=1, count=True, max_results=10_000)


def test_an_unknown_item_gets_near_matches():
    with refused(tallytree.InputError, match="Did you mean 'butter'"):
        tallytree.mine([["butter", "jam"]], min_count=1, with_="buter")


def test_a_threshold_is_needed():
    with refused(tallytree.InputError, match="--min-support"):
        tallytree.mine([["a"]])


def test_more_items_than_sixteen_bits_hold():
    rows = [[n, n + 1, n + 2] for n in range(70_000)]
    with tallytree.mine(rows, min_count=2, workers=2) as found:
        assert found.sizes == {1: 70_000, 2: 69_999}
        assert found.count([69_000, 69_001]) == 2
