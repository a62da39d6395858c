from dataclasses import replace

import numpy as np
import pytest
from oracle import brute_force
from repeats import seeds

from bench.measure import Failed
from bench.rowfiles import parse_rows, spell_rows
from bench.stress.audit import recount
from bench.stress.budgets import try_seed
from bench.stress.shapes import SHAPES
from tallytree.units import MIB

SPILLING = ("--segment-rows", 2000, "--items-per-partition", 30)
SMALL = {
    "heavy-item": {"size": 20_000},
    "rare-labels": {"size": 150_000, "megabytes": 48},
    "frequent-items": {"size": 20_000},
    "long-rows": {"size": 3000, "threshold": "10%"},
    "giant-row": {"size": 20_000, "threshold": "0.5%"},
    "many-itemsets": {"size": 3},
    "many-rules": {"size": 2},
    "many-workers": {"size": 30_000, "threshold": "0.2%"},
    "generator": {"size": 30_000, "threshold": "0.2%"},
    "giant-first-row": {"size": 3000},
    "large-pages": {"size": 30_000, "threshold": 30},
    "wide-footer": {"size": 100, "threshold": 3},
    "row-heights": {"size": 1000},
    "growing-xz": {"size": 3000, "threshold": "1%"},
    "robot-lines": {"size": 2000, "threshold": "2%"},
    "small-files": {"size": 8000},
    "rule-look-ups": {"size": 10_000, "threshold": 4},
}


@pytest.mark.parametrize("name", SMALL)
def test_a_small_version_is_exact_and_within_its_budget(name, tmp_path):
    shape = replace(SHAPES[name], options=SHAPES[name].options + SPILLING, **SMALL[name])
    outcome = shape.run(tmp_path)
    assert outcome.peak_bytes <= outcome.megabytes * MIB


@pytest.mark.process
@pytest.mark.parametrize("name", ["one-worker", "small-growth"])
def test_a_run_that_fills_its_budget_stays_within_it(name, tmp_path):
    outcome = SHAPES[name].run(tmp_path)
    assert outcome.peak_bytes <= outcome.megabytes * MIB


@pytest.mark.process
@pytest.mark.parametrize("seed", seeds(10, quick=3))
def test_a_random_run_keeps_its_budget(seed, tmp_path):
    assert "results" in try_seed(seed, tmp_path, scale=0.3)


ROWS = [[1, 2, 30], [1, 2], [1, 2, 30], [2, 30], [0, 400]]


@pytest.mark.parametrize("fault", [None, "1 2 (4)", "", "1 2 (3)\n2 1 (3)", "1 2 (3)\n0 400 (2)"])
def test_the_audit_notices_a_wrong_missing_or_extra_set(fault, tmp_path):
    source, output = tmp_path / "rows", tmp_path / "found"
    source.write_text("".join(" ".join(map(str, row)) + "\n" for row in ROWS))
    lines = [f"{' '.join(map(str, sorted(s)))} ({n})" for s, n in brute_force(ROWS, 2).items()]
    output.write_text("\n".join(lines).replace("1 2 (3)", "1 2 (3)" if fault is None else fault))
    if fault is None:
        assert "7 sets" in recount(source, output, 2)
    else:
        with pytest.raises(Failed):
            recount(source, output, 2)


def test_rows_are_spelled_and_read_back():
    text = spell_rows(np.array([[0, -1, 105], [-1, 10, 7]]))
    assert text == b"0 105\n10 7\n"
    assert parse_rows(text + b"\r\n3 ").lists() == [[0, 105], [10, 7], [3]]
