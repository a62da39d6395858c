from importlib import import_module

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mining import mined
from oracle import baskets

from bench.survey import k_apriori
from bench.survey.study import ALGORITHMS, INEXACT


def product(rows, min_count):
    return {tuple(sorted(items)): count for items, count in mined(rows, min_count).items()}


def ascending(rows):
    return [tuple(sorted(set(row))) for row in rows]


@given(baskets(range(9)).map(ascending), st.integers(1, 5))
def test_every_exact_algorithm_equals_the_product(rows, min_count):
    expected = product(rows, min_count)
    for name in ALGORITHMS.keys() - {INEXACT}:
        assert import_module(f"bench.survey.{name}").mine(rows, min_count).supports == expected, (
            name
        )


@given(baskets(range(9)).map(ascending), st.integers(1, 5))
def test_k_apriori_reports_only_frequent_sets(rows, min_count):
    exact, found = product(rows, min_count), k_apriori.mine(rows, min_count).supports
    assert all(min_count <= count <= exact[itemset] for itemset, count in found.items())
    assert min_count > 1 or found == exact


@pytest.mark.parametrize(("name", "cells"), [("matrix", 9), ("transposed", 6), ("fp_growth", 12)])
def test_structure_sizes(name, cells):
    assert import_module(f"bench.survey.{name}").mine([(0, 1, 2), (0, 1), (0,)], 1).cells == cells
