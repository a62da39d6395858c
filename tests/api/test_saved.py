"""Results as objects: read back, filtered, and handed on."""

import matplotlib
import openpyxl
import pandas
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from oracle import baskets
from refusals import refused

import tallytree
from tallytree.errors import InputError, LimitError
from tallytree.output import workbook

matplotlib.use("agg")
SHOP = [["bread", "whole milk"], ["bread"], ["it's, green", "bread", "=1+1"], ["007", "bread"]] * 3
items = st.lists(st.sampled_from("abcde"), max_size=1)
lengths = st.sampled_from([None, 1, 2])
choices = st.fixed_dictionaries(
    {},
    optional={
        "min_count": st.integers(1, 5),
        "min_lift": st.sampled_from([1, 1.25]),
        "min_len": st.integers(1, 3),
        "max_len": st.integers(3, 4),
        "with_": items,
        "without": items,
        "antecedent": items,
        "consequent": items,
        "antecedent_from": st.just("[a-c]"),
        "consequent_from": st.just(["a", "[cd]"]),
        "max_antecedent": lengths,
        "max_consequent": lengths,
        "non_redundant": st.booleans(),
        "measures": st.just("phi"),
        "top": st.integers(1, 6),
    },
)


@given(baskets("abcde"), choices, st.sampled_from([0.5, 0.6, 0.75]), st.booleans())
def test_a_filter_equals_mining_with_its_options(tmp_path, rows, options, confidence, saved):
    rows = [*rows, list("abcde")]
    options |= {"min_confidence": confidence}
    try:
        expected = tallytree.mine_rules(rows, **{"min_count": 1} | options)
    except InputError:
        assume(False)
    rules = tallytree.mine_rules(rows, None, 0.3, min_count=1)
    if saved:
        rules.write(tmp_path / "rules.csv")
        rules = tallytree.read_rules(tmp_path / "rules.csv")
    assert sorted(rules.filter(**options)) == sorted(expected)
    last = {name: options.pop(name) for name in ("non_redundant", "top") if name in options}
    assert sorted(rules.filter(**options).filter(**last)) == sorted(expected)


@given(baskets("abcde"), st.sampled_from(["", "csv", "parquet", "xlsx", "txt"]), st.integers(1, 4))
def test_saved_or_filtered_itemsets_give_their_rules(tmp_path, rows, suffix, least):
    found = tallytree.mine(rows, min_count=1)
    if suffix:
        found.write(path := tmp_path / f"itemsets.{suffix}")
        found = tallytree.read_itemsets(path, len(rows) if suffix == "txt" else None)
    chosen = found.filter(min_count=least, min_len=2)
    assert sorted(chosen.rules(0.5)) == sorted(
        tallytree.mine_rules(rows, None, 0.5, min_count=least)
    )
    both = sum({"a", "b"} <= set(row) for row in rows)
    assert (["b", "a"] in chosen, ["a"] in chosen) == (both >= least, False)
    assert not both or chosen.count(["a", "b"]) == both


def test_itemsets_that_lack_their_parts_give_no_rules(tmp_path):
    for options in ({"kind": "closed"}, {"min_len": 2}):
        frame = tallytree.mine(SHOP, min_count=1, **options).to_pandas()
        with refused(InputError, match="lack some"):
            tallytree.read_itemsets(frame).rules(0.1)


def through_csv(frame, path, **options):
    frame.to_csv(path.with_suffix(".csv"), **options)
    return path.with_suffix(".csv")


def through_parquet(frame, path):
    frame.to_parquet(path)
    return pandas.read_parquet(path)


@pytest.mark.parametrize(
    "handled",
    [
        lambda frame, path: frame,
        through_csv,
        through_parquet,
        lambda frame, path: through_csv(frame, path, sep=";", decimal=",", index=False),
        lambda frame, path: pandas.read_csv(through_csv(frame, path)),
        lambda frame, path: through_csv(through_parquet(frame, path), path),
        lambda frame, path: frame.assign(antecedent=frame["antecedent"].map(frozenset)),
        lambda frame, path: frame.rename(columns=str.title),
    ],
)
def test_a_frame_that_pandas_has_handled_gives_the_same_rules(tmp_path, handled):
    rules = tallytree.mine_rules(SHOP, 0.1, 0.1)
    frame = rules.to_pandas().query("confidence > 0.5")
    back = tallytree.read_rules(handled(frame, tmp_path / "frame.parquet"))
    assert sorted(back) == sorted(rule for rule in rules if rule.confidence > 0.5)
    assert back.transactions == len(SHOP)


def test_other_frames_and_the_settings_come_back(tmp_path):
    rules = tallytree.mine_rules(SHOP, 0.1, 0.1, max_consequent=1)
    for suffix in ("parquet", "xlsx"):
        rules.write(tmp_path / f"rules.{suffix}")
    for source in (rules.to_arrow(), tmp_path / "rules.parquet", tmp_path / "rules.xlsx"):
        back = tallytree.read_rules(source)
        assert sorted(back) == sorted(rules) and back.settings[:-1] == rules.settings
    assert sorted(tallytree.read_rules(rules.to_polars())) == sorted(rules)
    assert sorted(
        tallytree.read_rules(
            pandas.read_excel(tmp_path / "rules.xlsx", dtype={"antecedent": str, "consequent": str})
        )
    ) == sorted(rules)


def test_a_workbook_is_ready_to_read(tmp_path, monkeypatch):
    rules = tallytree.mine_rules(SHOP, 0.1, 0.1)
    rules.write(path := tmp_path / "rules.xlsx")
    sheet, settings = openpyxl.load_workbook(path)
    header, *rows = sheet.rows
    assert [cell.value for cell in header[:5]] == [
        "antecedent",
        "consequent",
        "count",
        "support",
        "confidence",
    ]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", f"A1:G{len(rules) + 1}")
    assert {cell.data_type for row in rows for cell in row[:2]} == {"s"}
    assert {"007", "=1+1, bread", 'bread, "it\'s, green"'} <= {row[0].value for row in rows}
    assert rows[0][4].number_format == "0.0%" and rows[0][5].value == max(
        rule.lift for rule in rules
    )
    assert dict(settings.values)["min-confidence"] == "10%"
    monkeypatch.setattr(workbook, "MOST_ROWS", 3)
    with refused(LimitError, match="--top"):
        rules.write(path)


def test_head_where_and_plot():
    found = tallytree.mine(SHOP, 0.1)
    rules = found.rules(0.1)
    best = rules.head(4, by="jaccard")
    assert [rule.jaccard for rule in best] == [1, 1, 1, 1] and list(best.head(2)) == list(best)[:2]
    assert list(found.head(1)) == [(("bread",), 12)]
    chosen = rules.filter(where=["leverage>0.1", "confidence = 100%"])
    assert (
        sorted(chosen) == sorted(r for r in rules if r.leverage > 0.1 and r.confidence == 1) != []
    )
    assert "consequent" in repr(rules.filter(min_lift=1, consequent="tea"))
    points = rules.plot().collections[0].get_offsets().tolist()
    assert sorted(map(tuple, points)) == sorted({(rule.support, rule.confidence) for rule in rules})
    assert found.plot().get_yticklabels()[0].get_text() == "bread"
    with refused(InputError, match="is for rules"):
        found.filter(min_lift=2)


def test_a_text_file_has_no_lift_to_filter_by(tmp_path):
    tallytree.mine_rules(SHOP, 0.1, 0.1).write(tmp_path / "rules.txt")
    rules = tallytree.read_rules(tmp_path / "rules.txt")
    assert {rule.confidence for rule in rules.filter(min_confidence=1).head(3)} == {1}
    with refused(InputError, match="have no lift"):
        rules.filter(min_lift=2)
