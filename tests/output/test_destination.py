import csv
import gzip
import json
import math
import os
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from listings import awkward_baskets, itemset_listing, listing_of, rows_of, rule_listing
from refusals import refused
from systems import budget_of

from tallytree.blocks.labels import Labels
from tallytree.blocks.results import Itemsets, Rules
from tallytree.errors import InputError, LimitError
from tallytree.output.destination import FORMATS, Destination

SHOP = [["bread", "whole milk"], ["bread", "whole milk"], ["bread"], ["tea"]]


def written(listing, budget, path, **options):
    Destination(path, **options).write(listing, budget)
    return path.read_bytes().decode()


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("suffix", "itemset", "rule"),
    [
        ("txt", 'bread "whole milk" (2)', '"whole milk" => bread (2, 1.0)'),
        ("spmf", 'bread "whole milk" #SUP: 2', '"whole milk" ==> bread #SUP: 2 #CONF: 1.0'),
        (
            "csv",
            '"[""bread"", ""whole milk""]",2,0.5',
            '"[""whole milk""]","[""bread""]",2,0.5,1.0,1.3333333333333333,0.125',
        ),
        (
            "jsonl",
            '{"items": ["bread", "whole milk"], "count": 2, "support": 0.5}',
            '{"antecedent": ["whole milk"], "consequent": ["bread"], "count": 2, "support": 0.5, '
            '"confidence": 1.0, "lift": 1.3333333333333333, "leverage": 0.125}',
        ),
    ],
)
def test_the_lines_are_as_documented(budget, tmp_path, suffix, itemset, rule):
    assert itemset in written(itemset_listing(SHOP), budget, tmp_path / f"a.{suffix}").splitlines()
    assert rule in written(rule_listing(SHOP), budget, tmp_path / f"a.{suffix}").splitlines()


@given(awkward_baskets())
def test_other_tools_read_back_any_label(budget, tmp_path, rows):
    listing = itemset_listing(rows)
    expected = [(items, count, count / len(rows)) for items, count in rows_of(listing)]
    texts = {name: written(listing, budget, tmp_path / f"a.{name}") for name in FORMATS[:3]}
    for text in texts.values():
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u2028-\u202e]", text)
    assert [tuple(strict_json(line).values()) for line in texts["jsonl"].splitlines()] == expected

    header, *cells = csv.reader(texts["csv"].splitlines())
    assert header == ["items", "count", "support"]
    assert [tuple(map(json.loads, row)) for row in cells] == expected
    assert not any(cell[0] in "=+-@" for row in cells for cell in row)

    tokens = [re.findall(r'"(?:[^"\\]|\\.)*"|\S+', line) for line in texts["txt"].splitlines()]
    assert [[json.loads(t) if t[0] == '"' else t for t in line] for line in tokens] == [
        [*items, f"({count})"] for items, count, _ in expected
    ]

    Destination(tmp_path / "a.parquet").write(listing, budget)
    assert [
        tuple(r.values()) for r in pq.read_table(tmp_path / "a.parquet").to_pylist()
    ] == expected


def test_infinite_measures_leave_json_valid(budget, tmp_path):
    listing = rule_listing(SHOP, ("confidence", "conviction"), min_confidence=1)
    assert strict_json(written(listing, budget, tmp_path / "a.jsonl"))["conviction"] is None
    assert float(written(listing, budget, tmp_path / "a.csv").split(",")[-1]) == math.inf


@pytest.mark.parametrize("labels", [[7, 10], [0.5, 2.0], [False, True]])
def test_typed_labels_keep_their_type(budget, tmp_path, labels):
    listing = itemset_listing([labels])
    line = written(listing, budget, tmp_path / "a.jsonl").splitlines()[-1]
    Destination(tmp_path / "a.parquet").write(listing, budget)
    for items in (json.loads(line)["items"], pq.read_table(tmp_path / "a.parquet")[0][-1].as_py()):
        assert repr(sorted(items)) == repr(labels)


def test_a_number_and_its_text_stay_apart(budget, tmp_path):
    listing = itemset_listing([[7], ["7"]])
    assert set(written(listing, budget, tmp_path / "a.txt").splitlines()) == {"7 (1)", '"7" (1)'}
    Destination(tmp_path / "a.parquet").write(listing, budget)
    assert sorted(pq.read_table(tmp_path / "a.parquet")[0].to_pylist()) == [["'7'"], ["7"]]


def test_many_pieces_long_labels_and_large_counts(budget, tmp_path):
    names = ["a" * 1_500_000, *(f"b{'x' * (i % 40)}{i}" for i in range(100_000))]
    size = len(names)
    counts = (2**62 >> np.arange(size) % 63).astype(np.int64)
    block = Itemsets(np.arange(size + 1), np.arange(size, dtype=np.uint32), counts)
    listing = listing_of(block, Labels.of(names), 2**62, step=30_000)
    expected = [f"{name} ({count})" for name, count in zip(names, counts, strict=True)]
    assert written(listing, budget, tmp_path / "a.txt").splitlines() == expected
    last = [
        line.split(",")[-1] for line in written(listing, budget, tmp_path / "a.csv").splitlines()
    ]
    assert list(map(float, last[1:])) == (counts / 2**62).tolist()


def test_no_results_make_a_valid_empty_file(budget, tmp_path):
    listing = rule_listing([["a"]])
    assert written(listing, budget, tmp_path / "a.jsonl", sort="lift") == ""
    assert written(listing, budget, tmp_path / "a.csv").count("\n") == 1
    Destination(tmp_path / "a.parquet").write(listing, budget)
    assert pq.read_table(tmp_path / "a.parquet").shape == (0, 7)


def test_the_name_or_the_option_picks_the_format(budget, tmp_path, capfd):
    listing = itemset_listing([["a"]])
    Destination(tmp_path / "A.CSV.GZ").write(listing, budget)
    assert gzip.decompress((tmp_path / "A.CSV.GZ").read_bytes()).startswith(b"items,")
    assert written(listing, budget, tmp_path / "a.out", format="SPMF") == "a #SUP: 1\n"
    Destination(None).write(listing, budget)
    assert capfd.readouterr().out == "a (1)\n"


def test_bad_options_are_refused_before_any_work(budget, tmp_path):
    for name in ("a.docx", "a", "csv", "a.gz"):
        with refused(InputError, match="--format"):
            Destination(tmp_path / name)
    with refused(InputError, match="not one of"):
        Destination(None, "xml")
    with refused(InputError, match="items, length, count, support"):
        Destination(None, sort="lift").prepare(budget, Itemsets, ())
    Destination(None, sort=" Lift").prepare(budget, Rules, ())


@pytest.mark.parametrize("name", ["a.txt", "a.csv.gz", "a.parquet"])
def test_output_that_cannot_fit_the_disk_is_refused_first(budget, tmp_path, name):
    listing = replace(itemset_listing(SHOP), sizes={40: 2**70}, blocks=None)
    with refused(LimitError, match="--max-len"):
        Destination(tmp_path / name).write(listing, budget)


def test_a_failure_halfway_keeps_the_earlier_file(budget, tmp_path):
    listing = itemset_listing(SHOP)

    def failing(size):
        yield from listing.blocks(size)
        raise KeyboardInterrupt

    (folder := tmp_path / "out").mkdir()
    for name in FORMATS:
        (path := folder / f"a.{name}").write_text("old")
        with pytest.raises(KeyboardInterrupt):
            Destination(path).write(replace(listing, blocks=failing), budget)
        assert path.read_text() == "old"
    assert len(os.listdir(folder)) == len(FORMATS)


def test_plain_text_loads_no_optional_library():
    script = "import sys, tallytree.api.results; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"orjson", "pyarrow", "pandas", "gzip", "tallytree.output.sorting"} & set(loaded)


def test_parquet_is_refused_before_its_import_with_a_budget_that_does(tmp_path):
    script = """
import re, sys
from tallytree.blocks.results import Itemsets
from tallytree.errors import BudgetError
from tallytree.options import Resources
from tallytree.output.destination import Destination
from tallytree.engine.run import Run

def prepare(memory):
    with Run(Resources(memory=memory), whole_process=True) as run:
        Destination("a.parquet").prepare(run.budget, Itemsets)
try:
    prepare(sys.argv[1])
except BudgetError as error:
    print("pyarrow" in sys.modules)
    prepare(re.search(r"(\\d+M) or more", error.message)[1])
"""
    command = sys.executable, "-c", script, budget_of(64)
    assert subprocess.check_output(command, cwd=tmp_path).strip() == b"False"
