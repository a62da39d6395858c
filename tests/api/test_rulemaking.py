"""Rules through the public API, against brute force."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import baskets, brute_force, brute_force_rules, subsets
from refusals import refused
from repeats import examples

import tallytree
from tallytree.engine import rulemaking, sides
from tallytree.engine.searching import search_forest
from tallytree.rules.supports import IndexedSupports

ITEMS = "abcdefg"
KINDS = st.sampled_from(["all", "closed", "maximal", "generators"])
sizes = st.none() | st.integers(1, 4)
partitioning = st.fixed_dictionaries(
    {
        "items_per_partition": sizes,
        "segment_rows": st.none() | st.integers(3, 12),
        "workers": st.integers(1, 3),
    }
)
RANKS = {
    "support": lambda both, left, right: both,
    "confidence": lambda both, left, right: Fraction(both, left),
    "lift": lambda both, left, right: Fraction(both, left * right),
    "imbalance_ratio": lambda both, left, right: -Fraction(abs(left - right), left + right - both),
}


@st.composite
def questions(draw):
    """Rows, the keywords of `mine`, and those of `rules`."""
    rows = draw(baskets(ITEMS, 20))
    present = st.sampled_from(sorted({item for row in rows for item in row}))
    named = st.just(()) | st.just(()) | st.lists(present, max_size=2).map(tuple)

    def some(**options):
        return {name: draw(values) for name, values in options.items() if draw(st.booleans())}

    mining = {"min_count": draw(st.integers(1, 3)), "kind": draw(KINDS)}
    mining |= some(min_len=st.integers(1, 3), max_len=st.integers(3, 5), with_=named, without=named)
    asking = {"min_confidence": draw(st.sampled_from(["0", "0.3", "0.5", "0.8", "1"]))}
    asking |= some(
        min_lift=st.sampled_from(["0.9", "1", "1.25"]),
        antecedent=named,
        consequent=named,
        max_antecedent=sizes,
        max_consequent=sizes,
        non_redundant=st.booleans(),
        top=st.integers(1, 30),
    )
    if "top" in asking:
        asking |= some(by=st.sampled_from(list(RANKS)))
    if mining["kind"] != "all":
        asking.pop("non_redundant", None)
    return rows, mining, asking


def expected(rows, min_count=1, kind="all", min_confidence=0, top=None, by="support", **asked):
    rows = [set(row) - set(asked.get("without", ())) for row in rows]
    n = brute_force(rows, 1)

    def wanted(left, right):
        both = left | right
        general = (s for s in subsets(left) if s != left and asked.get("non_redundant"))
        return (
            asked.get("min_len", 1) <= len(both) <= asked.get("max_len", 99)
            and both >= set(asked.get("with_", ()))
            and left >= set(asked.get("antecedent", ()))
            and right >= set(asked.get("consequent", ()))
            and len(left) <= (asked.get("max_antecedent") or 99)
            and len(right) <= (asked.get("max_consequent") or 99)
            and n[both] * len(rows) >= Fraction(asked.get("min_lift", 0)) * n[left] * n[right]
            and all(n[s | right] * n[left] < n[both] * n[s] for s in general)
        )

    def rank(rule):
        left, right = rule
        score = RANKS[by](n[left | right], n[left], n[right])
        return -score, len(left | right), sorted(left), len(right), sorted(right)

    rules = brute_force_rules(rows, min_count, min_confidence, kind)
    return sorted(
        (sorted(a), sorted(c), n[a | c], n[a | c] / n[a], n[a | c] * len(rows) / (n[a] * n[c]))
        for a, c in sorted((rule for rule in rules if wanted(*rule)), key=rank)[:top]
    )


def answer(ask):
    """A question may be refused only if it has no answer."""
    try:
        return listed(ask())
    except tallytree.InputError:
        return []


def listed(rules):
    with rules:
        return sorted(
            (
                sorted(rule.antecedent),
                sorted(rule.consequent),
                rule.count,
                rule.confidence,
                rule.lift,
            )
            for rule in rules
        )


@examples(200)
@given(questions(), partitioning)
def test_rules_of_found_itemsets_equal_brute_force(question, resources):
    rows, mining, asking = question
    found = answer(lambda: tallytree.mine(rows, **mining, **resources).rules(**asking))
    assert found == expected(rows, **mining, **asking)


@examples(200)
@given(questions(), partitioning, st.sampled_from([1, 10**9]))
def test_rules_in_one_step_equal_brute_force(monkeypatch, question, resources, worth_mining):
    monkeypatch.setattr(sides, "LOOK_UPS_WORTH_MINING", worth_mining)
    monkeypatch.setattr(rulemaking, "CHEAP_ITEMSETS", 0)
    rows, mining, asking = question
    found = answer(lambda: tallytree.mine_rules(rows, **mining, **asking, **resources))
    assert found == expected(rows, **mining, **asking)


@given(questions(), partitioning, st.integers(1, 8))
def test_the_best_rules_by_support_need_no_threshold(monkeypatch, question, resources, top):
    monkeypatch.setattr(rulemaking, "CHEAP_ITEMSETS", 0)
    rows, mining, asking = question
    del mining["min_count"]
    asking |= {"top": top, "by": "support"}
    found = answer(lambda: tallytree.mine_rules(rows, **mining, **asking, **resources))
    assert found == expected(rows, **mining, **asking)


@given(baskets(ITEMS, 20), KINDS, st.integers(1, 25), st.integers(1, 3))
def test_rules_of_the_best_itemsets_get_true_counts(rows, kind, top, min_len):
    with tallytree.mine(rows, min_count=1, kind=kind, top=top, min_len=min_len) as found:
        best = {frozenset(items) for items, _ in found}
        wanted = [rule for rule in expected(rows) if frozenset(rule[0] + rule[1]) in best]
        assert listed(found.rules(0)) == wanted


@given(baskets(ITEMS, 20), st.integers(1, 3), st.integers(3, 4))
def test_found_itemsets_can_be_narrowed_for_their_rules(rows, min_len, max_len):
    narrower = {"min_len": min_len, "max_len": max_len, "with_": rows[0][:1]}
    with tallytree.mine(rows, min_count=1) as found:
        assert listed(found.rules(0, **narrower)) == expected(rows, **narrower)


def test_few_sides_are_counted_and_many_are_mined(monkeypatch):
    rows, searches = [list(row) for row in ("abcd", "abc", "abd", "acd", "bcd", "ab")], []
    monkeypatch.setattr(
        sides, "search_forest", lambda *call: searches.append(1) or search_forest(*call)
    )
    with tallytree.mine(rows, min_count=1, kind="closed") as found:
        used = found.budget.scratch.used()
        assert (listed(found.rules(0)), searches) == (expected(rows, kind="closed"), [])
        monkeypatch.setattr(sides, "LOOK_UPS_WORTH_MINING", 1)
        assert (listed(found.rules(0)), searches) == (expected(rows, kind="closed"), [1])
        assert found.budget.scratch.used() == used


@pytest.mark.parametrize(("kind", "length"), [("closed", 80), ("maximal", 80), ("all", 22)])
def test_hopeless_rules_are_refused_before_any_index_is_built(monkeypatch, kind, length):
    monkeypatch.setattr(IndexedSupports, "opened", None)
    with refused(tallytree.LimitError, match="--max-consequent 1"):
        tallytree.mine_rules([range(length)] * 3, None, 1, min_count=2, kind=kind)


@pytest.mark.parametrize("top", [None, 100])
def test_max_results_counts_the_rules_that_would_be_written(top):
    asked = {"min_count": 1, "min_confidence": 1, "max_consequent": 1, "top": top}
    assert len(tallytree.mine_rules([list("abcd")], max_results=28, **asked)) == 28
    with refused(tallytree.LimitError, match="more than 27 rules"):
        tallytree.mine_rules([list("abcd")], max_results=27, **asked)


@pytest.mark.parametrize("side", ["antecedent", "consequent"])
def test_an_unknown_item_gets_near_matches(side):
    rows, asked = [["bread", "butter"]], {"min_confidence": 0.5, side: "buter"}
    with refused(tallytree.InputError, match="butter"):
        tallytree.mine_rules(rows, min_count=1, **asked)
    with refused(tallytree.InputError, match="butter"):
        tallytree.mine(rows, min_count=1).rules(**asked)
