import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats

from tallytree.errors import InputError
from tallytree.options import RuleQuery
from tallytree.rules.measures import (
    DEFAULT_MEASURES,
    MEASURES,
    RuleCounts,
    chosen_measures,
    find_measure,
)


def measured(both, left_only, right_only, neither):
    sides = (np.array([float(n)]) for n in (both, both + left_only, both + right_only))
    counts = RuleCounts(*sides, float(both + left_only + right_only + neither))
    return {name: measure.formula(counts)[0] for name, measure in MEASURES.items()}


def tables(least, most):
    return st.tuples(st.integers(1, most), *[st.integers(least, most)] * 3)


@given(tables(1, 40) | tables(1, 5 * 10**9))
@example((2_500_000_001, 2_500_000_000, 2_500_000_000, 2_499_999_999))
def test_measures_equal_their_textbook_forms(table):
    total = sum(table)
    p, left_only, right_only, neither = (Fraction(n, total) for n in table)
    a, c = p + left_only, p + right_only
    phi = (p - a * c) / math.sqrt(a * c * (1 - a) * (1 - c))
    expected = {
        "support": p,
        "confidence": p / a,
        "lift": p / a / c,
        "leverage": p - a * c,
        "antecedent_support": a,
        "consequent_support": c,
        "representativity": 1,
        "conviction": (1 - c) / (1 - p / a),
        "zhangs_metric": (p / a - right_only / (1 - a)) / max(p / a, right_only / (1 - a)),
        "jaccard": p / (1 - neither),
        "certainty": (p / a - c) / (1 - c),
        "kulczynski": (p / a + p / c) / 2,
        "cosine": p / math.sqrt(a * c),
        "odds_ratio": (p / left_only) / (right_only / neither),
        "phi": phi,
        "imbalance_ratio": abs(a - c) / (1 - neither),
        "added_value": p / a - c,
        "chi_squared": total * phi**2,
    }
    found = measured(*table)
    del found["fisher_p"]
    assert found == pytest.approx({k: float(v) for k, v in expected.items()}, rel=1e-12, abs=0)


@pytest.mark.filterwarnings("error")
@given(tables(0, 2))
def test_no_measure_is_undefined_at_the_edges(table):
    for name, value in measured(*table).items():
        assert math.isfinite(value) or (value > 0 and name in ("conviction", "odds_ratio"))


@given(tables(0, 20) | tables(0, 400))
def test_fisher_equals_the_exact_sum(table):
    both, left, right, total = table[0], table[0] + table[1], table[0] + table[2], sum(table)
    ways = sum(
        math.comb(left, k) * math.comb(total - left, right - k)
        for k in range(both, min(left, right) + 1)
    )
    expected = float(Fraction(ways, math.comb(total, right)))
    assert measured(*table)["fisher_p"] == pytest.approx(expected, rel=1e-11, abs=1e-300)


@pytest.mark.parametrize("total", [10**5, 10**7, 10**10])
@pytest.mark.parametrize("deviations", [-3, -0.1, 0.1, 2, 12])
def test_fisher_equals_scipy_on_large_tables(total, deviations):
    left, right = total // 50, total // 100
    mean = left * right / total
    both = round(mean + deviations * math.sqrt(mean))
    found = measured(both, left - both, right - both, total - left - right + both)["fisher_p"]
    expected = stats.hypergeom.sf(both - 1, total, left, right)
    assert found == pytest.approx(expected, rel=max(1e-9, total * 1e-14), abs=0)


def test_names_are_forgiving_and_a_wrong_one_gets_the_list():
    assert find_measure(" Odds-Ratio") is find_measure("odds ratio") is MEASURES["odds_ratio"]
    with pytest.raises(InputError, match="'lyft' is not a measure.*kulczynski"):
        find_measure("lyft")


def test_columns_are_the_defaults_then_those_asked_for():
    query = RuleQuery(measures="Phi, lift,cosine,")
    assert chosen_measures(query, "jaccard") == (*DEFAULT_MEASURES, "phi", "cosine", "jaccard")
    assert chosen_measures(RuleQuery(measures="ALL")) == tuple(MEASURES)


def test_the_docs_list_every_measure_with_its_edge_values():
    page = (Path(__file__).parents[2] / "docs" / "rules.md").read_text(encoding="utf-8")
    rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in page.splitlines()]
    rows = [row for row in rows if len(row) == 5][2:]
    assert [row[0] for row in rows] == list(MEASURES)
    for name, _, better, certain, everywhere in rows:
        assert (better == "higher") == MEASURES[name].higher_is_better
        for stated, table in (certain, (3, 0, 2, 4)), (everywhere, (3, 0, 2, 0)):
            assert not stated or measured(*table)[name] == float(stated), name
