import gzip
import json
from unittest import mock

import pytest
from command import call, succeed
from mining import mined
from shop import ROWS

import tallytree
from tallytree.estimate import sample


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
    with mock.patch.object(sample, "LEAST_SAMPLE", 1 << 20):
        plan = tallytree.plan({"text": quest_file, "rows": rows}.get(form, source), "0.5%")
    assert plan["sample_fraction"] < 0.3
    assert plan["transactions"] == pytest.approx(200_000, rel=0.15)
    assert plan["itemsets"] == pytest.approx(len(mined(quest_file, 1000)), rel=0.5)


@pytest.mark.process
def test_the_least_budget_works_and_estimates_are_labelled(quest_file):
    question = quest_file, "--min-support", "0.1%"
    plan = json.loads(succeed("plan", *question, "--json"))
    assert (
        call("mine", *question, "--count", "--memory", plan["least_memory_bytes"]).returncode == 0
    )
    assert "estimates, from a sample" in succeed("plan", *question)
