import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mining import mined
from oracle import baskets, brute_force
from repeats import examples

from bench.paper.methods import METHODS
from bench.paper.trial import mine


def counted(method, rows, **options):
    found = [
        (frozenset(labels.take(itemset.astype(np.intp)).texts()), total)
        for labels, frequent in mine(method, rows, **options)
        for itemset, total in zip(frequent.sets, frequent.totals.tolist(), strict=True)
    ]
    assert len(dict(found)) == len(found)
    return dict(found)


@examples(30)
@given(baskets(), st.integers(1, 6), st.integers(1, 12), st.integers(1, 9))
def test_every_method_equals_the_product(rows, min_count, segment_rows, width):
    expected = mined(rows, min_count)
    assert expected == brute_force(rows, min_count)
    options = {"min_count": min_count, "segment_rows": segment_rows, "items_per_partition": width}
    for method in METHODS:
        assert counted(method, rows, **options) == expected, method


@pytest.mark.parametrize("method", METHODS)
def test_many_chunks_and_more_items_than_a_word(method, tmp_path):
    random = np.random.default_rng(0)
    patterns = [" ".join(map(str, random.choice(200, 3))) for _ in range(150)]
    source = tmp_path / "rows.dat"
    source.write_text("".join(f"{a} {b}\n" for a, b in random.choice(patterns, (60_000, 2))))
    options = {"segment_rows": 13_000, "items_per_partition": 50, "memory": "24M"}
    assert counted(method, source, min_count=25, **options) == mined(source, 25)


@pytest.mark.process
def test_a_trial_counts_the_passes_of_the_product(quest_file, tmp_path):
    options = json.dumps({"min_support": "1%", "items_per_partition": 10, "segment_rows": None})
    command = [sys.executable, "-m", "bench.paper.trial", "tallytree", quest_file, options]
    figures = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))
    assert figures["passes"] >= 3 and figures["bytes_read"] > quest_file.stat().st_size
