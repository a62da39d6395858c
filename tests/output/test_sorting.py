import gc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from listings import itemset_listing, listing_of, rows_of, rule_listing
from oracle import baskets

from tallytree.blocks.labels import Labels
from tallytree.blocks.results import Itemsets
from tallytree.output.columns import measure_values
from tallytree.output.sorting import sorted_listing, top_listing
from tallytree.resources.sizes import Sizes
from tallytree.rules.measures import MEASURES

ITEMSET_COLUMNS = ["items", "length", "count", "support"]
RULE_COLUMNS = ["antecedent", "consequent", "length", "count", *MEASURES]
pools = st.sampled_from([1500, 6000, 1 << 20])


def length(row):
    return sum(map(len, row[:-1]))


def in_order(listing, column):
    rows = rows_of(listing)
    if column in ("items", "antecedent", "consequent"):
        firsts = [row[column == "consequent"] for row in rows]
    elif column == "length":
        firsts = [0] * len(rows)
    elif column in ("count", "support"):
        firsts = [-row[-1] for row in rows]
    else:
        block = listing.block_type.join(list(listing.blocks(1)))
        [values] = measure_values(block, [column], listing)
        firsts = -values if MEASURES[column].higher_is_better else values
    keys = [(first, length(row), row) for first, row in zip(firsts, rows, strict=True)]
    return [key[-1] for key in sorted(keys)]


def check(listing, column, k, pool, budget, monkeypatch):
    monkeypatch.setattr(Sizes, "sorting_pool", lambda self, best=None: pool)
    expected, free = in_order(listing, column), budget.free
    whole = sorted_listing(listing, column, budget)
    assert (rows_of(whole), whole.sizes) == (expected, listing.sizes)
    top = top_listing(listing.blocks(1), listing, k, column, budget)
    assert (rows_of(top), top.sizes) == (expected[:k], Counter(map(length, expected[:k])))
    assert budget.free == free


@given(baskets(), st.sampled_from(ITEMSET_COLUMNS), st.integers(1, 80), pools)
def test_itemsets_come_in_the_stated_order(budget, monkeypatch, rows, column, k, pool):
    check(itemset_listing(rows), column, k, pool, budget, monkeypatch)


@given(baskets("abcde"), st.sampled_from(RULE_COLUMNS), st.integers(1, 80), pools)
def test_rules_come_in_the_stated_order(budget, monkeypatch, rows, column, k, pool):
    check(rule_listing(rows), column, k, pool, budget, monkeypatch)


def singles(counts):
    size = len(counts)
    block = Itemsets(np.arange(size + 1), np.arange(size, dtype=np.uint32), counts)
    return listing_of(block, Labels.of(f"{i:06}" for i in range(size)), size, step=500)


@pytest.mark.parametrize("shape", ["random", "rising", "falling", "equal"])
def test_several_levels_of_merging(budget, monkeypatch, shape):
    counts = {
        "random": np.random.default_rng(1).integers(1, 50, 20_000),
        "rising": np.arange(1, 20_001),
        "falling": np.arange(20_000, 0, -1),
        "equal": np.ones(20_000, np.int64),
    }[shape]
    check(singles(counts), "count", 3000, 8000, budget, monkeypatch)


def test_disk_for_the_top_depends_on_k_alone(budget, monkeypatch):
    monkeypatch.setattr(Sizes, "sorting_pool", lambda self, best=None: 30_000)
    listing = singles(np.arange(1, 100_001))  # every row beats all before it
    top_listing(listing.blocks(1), listing, 2000, "count", budget)
    assert 0 < budget.scratch.peak < 8 * 2000 * 20


def test_sorted_rows_last_as_long_as_anything_reads_them(budget):
    blocks = sorted_listing(singles(np.arange(1, 1001)), "count", budget).blocks(1000)
    gc.collect()
    assert sum(block.size for block in blocks) == 1000
    del blocks
    assert budget.scratch.used() == 0
