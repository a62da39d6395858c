"""Text that is expanded from the T-tree equals the text of the same itemsets one by one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import baskets

import tallytree

LABELS = ["a", "b b", "c" * 40, "d", "é", 'f"', "g", "h" * 17, "i", "j", "k", "l"]


@pytest.mark.parametrize("suffix", ["txt", "csv", "jsonl", "spmf"])
@given(baskets(LABELS, 6), st.sampled_from([{}, {"min_len": 3}, {"max_len": 4}]), st.booleans())
def test_the_lines_are_those_of_a_sorted_file(tmp_path, suffix, rows, lengths, whole):
    rows += [LABELS] * whole
    with tallytree.mine(rows, min_count=1, **lengths) as found:
        found.write(plain := tmp_path / f"plain.{suffix}")
        found.write(ordered := tmp_path / f"sorted.{suffix}", sort="count")
    assert sorted(plain.read_bytes().splitlines()) == sorted(ordered.read_bytes().splitlines())
