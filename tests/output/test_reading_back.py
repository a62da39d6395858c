from dataclasses import replace

import numpy as np
import pyarrow.parquet  # noqa: F401 (the small budget has no room to import it)
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from listings import awkward_baskets, itemset_listing, rows_of, rule_listing
from refusals import refused

from tallytree.blocks.results import Rules
from tallytree.errors import BudgetError, InputError
from tallytree.labels.index import clean_text
from tallytree.output import saved_columns
from tallytree.output.destination import FORMATS, Destination
from tallytree.output.reading_back import read_results
from tallytree.rules.measures import MEASURES

SHOP = [["bread", "whole milk"], ["bread"], ["tea", "bread"], ["tea"]]
# As mining leaves them: no label has blanks at its ends.
saved_baskets = awkward_baskets().map(
    lambda rows: [
        [own if own == clean_text(own) else clean_text(f"a{own}z") for own in row] for row in rows
    ]
)


def read_rules(path, budget):
    return read_results(path, budget, Rules)


def whole(listing):
    return Rules.join(list(listing.blocks(1000)))


@pytest.mark.parametrize("suffix", FORMATS)
@given(rows=saved_baskets, compression=st.sampled_from(["", ".gz", ".zst"]))
def test_rules_come_back_as_they_were(budget, tmp_path, monkeypatch, suffix, rows, compression):
    assume(suffix != "xlsx" or not (compression or "\\x00" in repr(rows)))
    monkeypatch.setattr(saved_columns, "BATCH_CHARACTERS", 500)
    listing, path = rule_listing(rows, MEASURES), tmp_path / f"rules.{suffix}{compression}"
    listing = replace(listing, sorted_by="lift")  # which keeps a workbook in this order
    Destination(path).write(listing, budget)
    back = read_rules(path, budget)
    assert (rows_of(back), back.sizes) == (rows_of(listing), listing.sizes)
    assert np.array_equal(whole(back).antecedent.counts, whole(listing).antecedent.counts)
    if suffix in ("txt", "spmf"):
        assert (back.measures, back.transactions) == (("confidence",), 0)
    elif listing.total:
        assert (back.measures, back.transactions) == (listing.measures, len(rows))
        assert np.array_equal(whole(back).consequent.counts, whole(listing).consequent.counts)


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_numbers_come_back_as_numbers(budget, tmp_path, suffix):
    listing = rule_listing([[7, 10, 200]])
    Destination(tmp_path / f"a.{suffix}").write(listing, budget)
    assert rows_of(read_rules(tmp_path / f"a.{suffix}", budget)) == rows_of(listing)


@pytest.mark.parametrize("suffix", ["txt", "jsonl", "csv"])
def test_a_file_saved_again_on_windows_reads_the_same(budget, tmp_path, suffix):
    listing, path = rule_listing(SHOP), tmp_path / f"a.{suffix}"
    Destination(path).write(listing, budget)
    path.write_text(path.read_text() + "\n\n", "utf-8-sig", newline="\r\n")
    assert rows_of(read_rules(path, budget)) == rows_of(listing)


@pytest.mark.parametrize("suffix", FORMATS)
def test_itemsets_and_missing_files_are_refused(budget, tmp_path, suffix):
    with refused(InputError, match="No such file"):
        read_rules(path := tmp_path / f"a.{suffix}", budget)
    Destination(path).write(itemset_listing(SHOP), budget)
    with refused(InputError, match=r"(line|row) [12]: .*tallytree rules"):
        read_rules(path, budget)


@pytest.mark.parametrize("suffix", ["txt", "jsonl", "csv", "parquet", "txt.gz", "txt.zst"])
def test_a_cut_file_is_refused(budget, tmp_path, suffix):
    Destination(path := tmp_path / f"a.{suffix}").write(rule_listing(SHOP), budget)
    path.write_bytes(path.read_bytes()[: -30 if suffix == "csv" else -5])
    with refused(InputError, match="Cannot read|truncated"):
        read_rules(path, budget)


@pytest.mark.parametrize(
    "line",
    [
        "a => b (-1, 0.5)",
        "a => b (1, 80)",
        "a => b (1, x)",
        "=> b (1, 1)",
        "a => => b (1, 1)",
        'a " a" => b (1, 1)',
        "a => a (1, 1)",
    ],
)
def test_a_bad_line_is_named(budget, tmp_path, line):
    (path := tmp_path / "a.txt").write_text(f"a => b (1, 0.5)\n\n{line}\n")
    with refused(InputError, match="line 3"):
        read_rules(path, budget)


def test_a_line_too_long_for_the_budget_names_one_that_would_do(budget, tmp_path):
    (path := tmp_path / "a.txt").write_text("a " * 3_000_000 + "=> b (1, 0.5)\n")
    with refused(BudgetError, match="line 1. Pass --memory"):
        read_rules(path, budget)


def test_stray_spaces_and_another_order_of_columns_change_nothing(budget, save):
    head, figures = "antecedent,consequent,count,", {"support": 0.5, "confidence": 1, "lift": 2}

    def read(left, right, names, gap=""):
        row = f"{left},{right},2," + ",".join(str(figures[name]) for name in names)
        listing = read_rules(save(f"{head}{','.join(names)}\n{gap}{row}\n".encode()), budget)
        return listing.labels.texts(), listing.measures, listing.transactions

    clean = read('"[""café""]"', "tea", list(figures))
    assert clean == (["café", "tea"], ("support", "confidence", "lift"), 4)
    assert read('" ["" cafe\u0301""] "', "tea ", sorted(figures), "  \n") == clean
