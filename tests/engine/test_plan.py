import gzip
import json
import random
from unittest import mock

import pytest
from command import call, succeed
from mining import mined
from shop import ROWS
from systems import budget_of

import tallytree
from tallytree.engine.plan import sample


def test_a_small_source_is_counted_exactly_with_no_threshold():
    plan = tallytree.plan(ROWS)
    assert (plan["transactions"], plan["sample_fraction"], plan["items_in_sample"]) == (300, 1, 7)
    assert len(plan["supports"]) > 4
    for rung in plan["supports"]:
        assert rung["itemsets"] == len(mined(ROWS, min_support=rung["support"]))


@pytest.mark.parametrize("form", ["text", "gzip", "store", "lines", "rows"])
def test_a_sample_comes_close(quest_file, tmp_path, form):
    source, rows = tmp_path / "source", list(map(str.split, quest_file.read_text().splitlines()))
    if form == "gzip":
        source.write_bytes(gzip.compress(quest_file.read_bytes(), 1))
    elif form == "store":
        tallytree.load(quest_file, source, memory="24M")
    elif form == "lines":
        source.write_text(
            "order,item\n" + "".join(f"{n},{i}\n" for n, row in enumerate(rows) for i in row)
        )
    size = 3 << 20 if form == "lines" else 1 << 20
    with mock.patch.multiple(sample, LEAST_SAMPLE=size, MOST_SAMPLE=size):
        plan = tallytree.plan({"text": quest_file, "rows": rows}.get(form, source), "0.5%")
    assert plan["sample_fraction"] < 0.3
    assert plan["transactions"] == pytest.approx(200_000, rel=0.15)
    assert plan["itemsets"] == pytest.approx(len(mined(quest_file, 1000)), rel=0.5)


@pytest.mark.process
def test_the_least_budget_works_and_estimates_are_labelled(quest_file):
    question = quest_file, "--min-support", "0.1%"
    plan = json.loads(succeed("plan", *question, "--json"))
    assert (
        call(
            "mine",
            *question,
            "--count",
            "--memory",
            budget_of(-(-plan["least_memory_bytes"] >> 20)),
        ).returncode
        == 0
    )
    assert "estimates, from a sample" in succeed("plan", *question)


def overlapping_orders(seed):
    """Small baskets, and some very large ones that share many items by chance."""
    chance = random.Random(seed)
    weights = [1 / (item + 20) for item in range(900)]
    sizes = [400 if chance.random() < 0.01 else chance.randint(1, 12) for _ in range(6000)]
    return [set(chance.choices(range(900), weights, k=size)) for size in sizes]


@pytest.mark.parametrize("seed", range(3))
def test_an_estimate_is_within_three_times_or_says_that_it_may_not_be(tmp_path, seed):
    rows = overlapping_orders(seed)
    (path := tmp_path / "rows").write_text("".join(" ".join(map(str, r)) + "\n" for r in rows))
    size = path.stat().st_size // 4
    with mock.patch.multiple(sample, LEAST_SAMPLE=size, MOST_SAMPLE=size):
        plan = tallytree.plan(path, min_count=60)
    figures = [plan, *plan["supports"]]
    assert any(own["itemsets"] for own in figures) and not all(own["itemsets"] for own in figures)
    for own in figures:
        if own["itemsets_most"] is not None:
            true = tallytree.mine(rows, min_count=own["min_count"], count=True).total
            assert own["itemsets_least"] <= true + 3 and true <= own["itemsets_most"] + 3
            assert own["itemsets"] is None or true / 3 <= own["itemsets"] + 1 <= 3 * true + 3


def test_a_low_threshold_gets_a_larger_sample_and_one_figure(quest_file):
    with mock.patch.object(sample, "LEAST_SAMPLE", 1 << 18):
        plan = tallytree.plan(quest_file, "0.1%")
    assert plan["sample_transactions"] > 25_000
    same = [rung["itemsets"] for rung in plan["supports"] if rung["min_count"] == plan["min_count"]]
    assert same in ([], [plan["itemsets"]])


def test_every_count_of_a_whole_source_is_exact(quest_file):
    with mock.patch.object(sample, "LEAST_SAMPLE", 1 << 24):
        rungs = tallytree.plan(quest_file, "1%")["supports"]
    for rung in rungs[1:3]:
        assert rung["itemsets"] == len(mined(quest_file, rung["min_count"]))
