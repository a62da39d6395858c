"""Sides by pattern, significance, and the reason for an empty result."""

import math
from fnmatch import fnmatchcase
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from mining import partition_options
from oracle import baskets, brute_force, brute_force_rules, subsets
from scipy.stats import hypergeom

import tallytree
from tallytree.engine import targets

ITEMS = ["x=1", "x=2", "y=1", "y=2", "z=1", "w"]
patterns = st.lists(st.sampled_from(["x=*", "y=*", "*=1", "w", "[xz]=?"]), max_size=2)


def listed(rules):
    return {(frozenset(rule[0]), frozenset(rule[1])): rule.count for rule in rules}


def match(side, patterns):
    return all(any(fnmatchcase(item, own) for own in patterns or "*") for item in side)


@given(
    baskets(ITEMS),
    patterns,
    patterns,
    st.sampled_from([None, 1, 2]),
    st.sampled_from(["all", "closed"]),
    partition_options(),
)
def test_sides_by_pattern_equal_filtering_afterwards(rows, left, right, most, kind, options):
    rows = [*rows, ITEMS]
    expected = {
        rule: count
        for rule, count in brute_force_rules(rows, 2, 0.4, kind).items()
        if match(rule[0], left) and match(rule[1], right) and len(rule[1]) <= (most or 9)
    }
    sides = {"antecedent_from": left, "consequent_from": right, "max_consequent": most}
    found = tallytree.mine_rules(rows, None, 0.4, min_count=2, kind=kind, **sides, **options)
    assert listed(found) == expected
    assert listed(tallytree.mine(rows, min_count=2, kind=kind).rules(0.4, **sides)) == expected


@given(
    baskets(ITEMS),
    st.integers(1, 4),
    st.sampled_from([{"consequent": "w"}, {"consequent_from": "y=*"}]),
)
def test_rules_to_few_consequents_need_only_generators(rows, least, target):
    rows = [*rows, ITEMS]
    counts = brute_force(rows, 1)

    def confidence(left, right):
        return Fraction(counts[left | right], counts[left])

    expected = {
        (left, right): count
        for (left, right), count in brute_force_rules(rows, least, 0.5).items()
        if len(right) == 1
        and match(right, list(target.values()))
        and all(
            confidence(own, right) < confidence(left, right) for own in subsets(left) if own != left
        )
    }
    with mock.patch.object(targets, "MOST_ITEMSETS", 1):
        options = {"min_count": least, "max_consequent": 1, "non_redundant": True}
        assert listed(tallytree.mine_rules(rows, None, 0.5, **options, **target)) == expected


@given(baskets("abcd", max_rows=8), st.integers(5, 60))
def test_significance_tests_each_item_and_counts_the_search_space(rows, copies):
    rows, expected = rows * copies, {}
    counts, items = brute_force(rows, 1) | {frozenset(): len(rows)}, len(set().union(*rows))
    for (left, right), both in brute_force_rules(rows, 1, 0).items():
        fewer, length = [left - {item} for item in left], len(left | right)
        p = max(
            hypergeom.sf(both - 1, counts[own], counts[own | right], counts[left]) for own in fewer
        )
        adjusted = p * math.comb(items, length) * (2**length - 2) * 2 ** (length - 1)
        assume(abs(adjusted - 0.05) > 1e-6)
        expected |= {(left, right): pytest.approx(adjusted, 1e-6)} if adjusted <= 0.05 else {}
    found = tallytree.mine_rules(rows, None, 0, min_count=1, significance=0.05)
    assert {(frozenset(rule[0]), frozenset(rule[1])): rule.p_adjusted for rule in found} == expected


def independent(seed, rows=2000, items=20):
    chance = np.random.default_rng(seed)
    return chance.random((rows, items)) < chance.uniform(0.05, 0.5, items)


@pytest.mark.slow
def test_independent_items_rarely_give_a_rule():
    options = {"min_count": 10, "significance": 0.05, "max_len": 4}
    assert (
        sum(
            bool(tallytree.mine_rules(independent(seed), None, 0, **options)) for seed in range(100)
        )
        <= 10
    )


def test_planted_rules_are_found_without_padded_copies():
    table = independent(0, 20_000)
    table[:, 2] |= table[:, 0] & table[:, 1]
    table[:, 5] |= table[:, 4]
    options = {"min_count": 20, "significance": 0.05, "max_consequent": 1, "max_len": 5}
    found = tallytree.mine_rules(table, None, 0.95, **options)
    assert {rule[:2] for rule in found} == {((0, 1), (2,)), ((4,), (5,))}
    assert len(tallytree.mine_rules(table, None, 0.95, **options | {"significance": None})) > 100


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"min_count": 9}, "largest count of any item is 4"),
        ({"consequent": ["x=1", "x=2"]}, "for any, repeat --consequent-from"),
        ({"min_count": 2, "consequent_from": "r*"}, "No item that matches --consequent-from"),
        ({"min_lift": 9}, "--min-lift"),
        ({"significance": 0.01}, "--significance left none of 6 rules"),
        ({"min_confidence": 1, "consequent_from": "x=2"}, "--min-confidence 1"),
    ],
)
def test_an_empty_result_names_its_cause(options, reason):
    rows = [["a", "x=1"], ["a", "x=2"], ["a", "x=1"], ["a", "rare"]]
    found = tallytree.mine_rules(rows, **{"min_count": 1, "min_confidence": 0} | options)
    assert not found and reason in found.why_empty


def test_plan_counts_the_rules_of_a_small_source():
    rows = [np.flatnonzero(row).tolist() for row in independent(1)]
    options = {"min_count": 20, "min_confidence": 0.4, "max_consequent": 1}
    assert tallytree.plan(rows, **options)["rules"] == len(tallytree.mine_rules(rows, **options))
