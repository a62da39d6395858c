"""What results answer, and the questions that are refused because they would lose rules."""

import numpy as np
import pytest
from command import call
from hypothesis import given
from hypothesis import strategies as st
from mining import KINDS
from oracle import baskets, brute_force, subsets

import tallytree
from tallytree import InputError

ROWS = [["whole milk", "tea"], ["whole milk"], ["whole milk", "tea", "jam"]]


@given(baskets("abcd"), st.integers(1, 3), st.sampled_from(KINDS))
def test_an_itemset_is_in_the_results_exactly_if_it_is_listed(rows, min_count, kind):
    expected = brute_force(rows, min_count, kind)
    with tallytree.mine(rows, min_count=min_count, kind=kind) as found:
        assert {items for items in subsets("abcde") if list(items) in found} == set(expected)
        assert all(row in found and (row[0], row[1] + 1) not in found for row in found)


def test_one_item_is_in_the_results_however_it_is_spelt():
    found = tallytree.mine(ROWS, min_count=2)
    assert ("whole milk",) in found and "whole milk" in found and {"tea", "whole milk"} in found
    assert "jam" not in found and () not in found


def test_counted_results_can_be_printed():
    found = tallytree.mine(ROWS, min_count=2, count=True)
    assert "3 of sizes {1: 2, 2: 1}" in repr(found) and found._repr_html_() is None


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    with tallytree.mine(ROWS, min_count=1, scratch="~/x", checkpoint="~/y") as found:
        found.rules(0).write("~/rules.csv")
        assert tallytree.Recommender("~/rules.csv", scratch="~/x").recommend(["tea"])
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "closed", "non_redundant": True},
        {"kind": "generators", "min_confidence": 1},
        {"with_": "tea", "without": "tea"},
        {"consequent": "tea", "without": "tea"},
        {"consequent": "tea", "antecedent": "tea"},
        {"consequent": ["tea", "jam"], "max_consequent": 1},
        {"antecedent": ["tea", "jam"], "max_len": 2},
        {"max_len": 1},
        {"min_len": 3, "max_antecedent": 1, "max_consequent": 1},
    ],
    ids=str,
)
def test_questions_that_lose_rules_are_refused(options):
    options = {"min_confidence": 0.5} | options
    with pytest.raises(InputError):
        tallytree.mine_rules(ROWS, min_count=1, **options)
    first = {name: options.pop(name) for name in ("kind", "without", "max_len") if name in options}
    with pytest.raises(InputError):
        tallytree.mine(ROWS, min_count=1, **first).rules(**options)


def test_fisher_ranks_where_p_underflows():
    rows = [
        row for name, n in (("a", 2000), ("b", 4000), ("c", 3000)) for row in [[name, name * 2]] * n
    ]
    rules = tallytree.mine_rules(rows, min_count=1, min_confidence=1, top=6, by="fisher_p")
    frame = rules.to_pandas(sort="fisher_p")
    assert not frame["fisher_p"].any()
    assert np.array_equal(frame["count"], np.repeat([4000, 3000, 2000], 2))
    assert [pick.item for pick in rules.recommend(["a", "b", "c"], by="fisher_p")] == [
        "bb",
        "cc",
        "aa",
    ]


@pytest.mark.process
@pytest.mark.parametrize(
    "words",
    [
        "mine - --top 1 --item a --item=b",
        "mine - --top 1 --header --no-header",
        "rules - --top 1 --min-confidence 0 -o a.csv --output b.csv",
        "generate T2.I1.D5 --seed 1 --seed 2",
    ],
)
def test_an_option_that_takes_one_value_is_not_given_twice(words, tmp_path):
    done = call(*words.split(), input="a b\n", cwd=tmp_path)
    assert done.returncode == 2 and "given 2 times" in done.stderr


def test_a_frequent_set_is_counted_without_a_pass(quest_file, monkeypatch):
    with tallytree.mine(quest_file, "0.5%") as found:
        monkeypatch.setattr("tallytree.engine.supports.select_rows", None)
        assert len(found.sizes) > 2
        assert all(found.count(items[::-1]) == count for items, count in found)


def test_counted_rules_are_not_stored():
    rows = [range(12), *([item for item in range(12) if item != lacking] for lacking in range(12))]
    with (
        tallytree.mine_rules(rows, min_count=1, min_confidence=0, max_consequent=3) as listed,
        tallytree.mine_rules(
            rows, min_count=1, min_confidence=0, max_consequent=3, count=True
        ) as counted,
    ):
        assert counted.sizes == listed.sizes
        assert counted.budget.scratch.used() < listed.budget.scratch.used() / 4
