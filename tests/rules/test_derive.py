from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import baskets, brute_force, brute_force_rules, subsets
from refusals import refused
from repeats import examples
from rule_inputs import listing_of, pairs_in, segments_of

from tallytree.blocks.keep import keep_blocks
from tallytree.blocks.results import Rules
from tallytree.engine.run import Run
from tallytree.errors import LimitError
from tallytree.options import Resources, RuleQuery
from tallytree.rules import guard
from tallytree.rules.derive import derive_rules
from tallytree.rules.generators import only_generators
from tallytree.rules.supports import CountedSupports, IndexedSupports

sizes = st.none() | st.integers(1, 4)
some_items = st.just(frozenset()) | st.frozensets(st.integers(0, 6), max_size=2)
queries = st.builds(
    RuleQuery,
    min_confidence=st.sampled_from([None, "0.3", "0.5", 2 / 3, "0.8", "1"]),
    min_lift=st.sampled_from([None, None, "1", "1.25", "1.00000000000000000000001"]),
    max_antecedent=sizes,
    max_consequent=sizes,
    non_redundant=st.booleans(),
)


def item_counts(rows, weight=1):
    return np.bincount([item for row in rows for item in set(row)]) * weight


def rules_in(blocks):
    found = [
        ((left, right), (both, left_count, right_count))
        for block in blocks
        for (left, left_count), (right, right_count), both in zip(
            pairs_in(block.antecedent), pairs_in(block.consequent), block.counts, strict=True
        )
    ]
    assert len(dict(found)) == len(found)
    return dict(found)


def expected_rules(rows, kind, query, left, right, weight=1):
    n = brute_force(rows, 1)

    def redundant(a, c):
        return any(n[s | c] * n[a] >= n[a | c] * n[s] for s in subsets(a) if s != a)

    return {
        (a, c): (both * weight, n[a] * weight, n[c] * weight)
        for (a, c), both in brute_force_rules(rows, 1, query.min_confidence or 0, kind).items()
        if left <= a
        and right <= c
        and len(a) <= (query.max_antecedent or 99)
        and len(c) <= (query.max_consequent or 99)
        and Fraction(both * len(rows), n[a] * n[c]) >= (query.min_lift or 0)
        and not (query.non_redundant and redundant(a, c))
    }


def derived(
    budget, rows, kind, query, left=(), right=(), weight=1, counted=True, max_results=10**9
):
    def listing(kind, within=frozenset()):
        found = brute_force(rows, 1, kind).items()
        return listing_of({s: n * weight for s, n in found if within <= s}, len(rows) * weight)

    if counted:
        supports = CountedSupports(segments_of(rows, weight=weight), budget)
    else:
        supports = IndexedSupports(listing("all"), budget)
    itemsets, counts = listing(kind, {*left, *right}), item_counts(rows, weight)
    return derive_rules(
        itemsets, supports, counts, query, list(left), list(right), max_results, budget
    )


@examples(250)
@given(
    baskets(range(7)),
    st.sampled_from(["all", "closed", "maximal"]),
    queries,
    st.tuples(some_items, some_items),
    st.sampled_from([1, 2**33 + 1]),
    st.booleans(),
)
def test_rules_equal_brute_force(budget, rows, kind, query, required, weight, counted):
    free = budget.free
    found = rules_in(derived(budget, rows, kind, query, *required, weight, counted))
    assert found == expected_rules(rows, kind, query, *required, weight)
    assert (budget.free, budget.scratch.used()) == (free, 0)


@examples(15)
@given(baskets(range(6)), queries, st.sampled_from([(False, 16_000), (True, 60_000)]))
def test_little_memory_changes_nothing(budget, rows, query, way):
    with budget.reserve(budget.free - way[1], "the test"):
        found = rules_in(derived(budget, rows, "all", query, counted=way[0]))
    assert found == expected_rules(rows, "all", query, set(), set())


def test_a_distant_subset_makes_a_rule_redundant(budget):
    rows = [[0, 1, 2, 3]] * 3 + [[0, 1, 2], [0, 1], [0, 2], [1, 2]] + [[0, 3]] * 20
    query = RuleQuery(non_redundant=True)
    found = rules_in(derived(budget, rows, "all", query))
    assert found == expected_rules(rows, "all", query, set(), set())
    assert (frozenset({0, 1, 2}), frozenset({3})) not in found


@given(baskets(range(7)), queries, some_items, some_items)
def test_the_guard_never_refuses_what_fits(budget, monkeypatch, rows, query, left, right):
    monkeypatch.setattr(guard, "HARMLESS_RULES", 0)
    expected = expected_rules(rows, "all", query, left, right)
    found = derived(budget, rows, "all", query, left, right, max_results=len(expected) or 1)
    assert rules_in(found) == expected


def of_one_long_set(budget, length, others=(), all_kept=True, **options):
    rows = [range(length)] * 3 + list(others)
    itemsets = listing_of({frozenset(range(length)): 3}, len(rows))
    supports, query = (
        CountedSupports(segments_of(rows), budget),
        RuleQuery(min_confidence=1, **options),
    )
    return derive_rules(
        itemsets, supports, item_counts(rows), query, [], [], 10**9, budget, all_kept=all_kept
    )


@pytest.mark.parametrize("options", [{}, {"all_kept": False}, {"non_redundant": True}])
@pytest.mark.parametrize("others", [[], [range(0, 80, 2)], [range(1, 80)]])
def test_2_to_the_80_rules_are_refused_before_the_first(budget, others, options):
    with refused(LimitError, match="more than 1,000,000,000 rules.*--max-consequent 1"):
        next(of_one_long_set(budget, 80, others, **options))


@pytest.mark.parametrize(
    ("options", "rules"),
    [
        ({"max_consequent": 1}, 80),
        ({"max_consequent": 2}, 80 + 3160),
        ({"max_antecedent": 1}, 80),
        ({"max_consequent": 1, "non_redundant": True}, 0),
        ({"min_lift": 1.1}, 0),
    ],
)
def test_a_long_set_just_works_within_limits(budget, options, rules):
    assert sum(block.size for block in of_one_long_set(budget, 80, **options)) == rules


def test_rules_that_cannot_fit_on_disk_are_refused_before_the_first(tmp_path):
    with (
        Run(Resources(scratch=tmp_path, max_scratch="100M")) as run,
        refused(LimitError, match="scratch space.*--max-consequent"),
    ):
        next(of_one_long_set(run.budget, 25))


def rule_listing_like():
    return replace(listing_of({}, 3), block_type=Rules, measures=("lift",))


def test_kept_rules_can_be_read_again_and_go_with_their_listing(budget):
    like = rule_listing_like()
    kept = keep_blocks(of_one_long_set(budget, 9), like, budget.scratch, 510)
    assert (kept.sizes, kept.transactions, kept.measures) == ({9: 510}, 3, ("lift",))
    assert max(block.nbytes for block in kept.blocks(2000)) <= 2100
    assert rules_in(kept.blocks(2000)) == rules_in(of_one_long_set(budget, 9))
    del kept
    assert budget.scratch.used() == 0


@pytest.mark.parametrize(
    ("max_results", "max_scratch", "message"),
    [(5000, None, "more than 5,000 rules"), (None, "600K", "--max-scratch")],
)
def test_keeping_stops_at_a_limit_and_leaves_nothing(tmp_path, max_results, max_scratch, message):
    with Run(Resources(scratch=tmp_path, max_scratch=max_scratch)) as run:
        budget, free = run.budget, run.budget.free
        with refused(LimitError, match=message) as _held:
            keep_blocks(
                of_one_long_set(budget, 14), rule_listing_like(), budget.scratch, max_results
            )
        assert (budget.free, budget.scratch.used()) == (free, 0)


@given(baskets(range(8)), st.integers(1, 3), st.booleans())
def test_generators_equal_brute_force(budget, rows, min_count, counted):
    candidates = listing_of(brute_force(rows, min_count), len(rows))
    supports = (
        CountedSupports(segments_of(rows), budget)
        if counted
        else IndexedSupports(candidates, budget)
    )
    found = only_generators(candidates, supports, item_counts(rows), budget)
    pairs = [pair for block in found for pair in pairs_in(block)]
    assert dict(pairs) == brute_force(rows, min_count, "generators")
