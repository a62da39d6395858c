import gc
import pickle
from dataclasses import replace

import pytest
from listings import itemset_listing, rows_of, rule_listing

from tallytree.api.association import AssociationRules
from tallytree.api.results import Results
from tallytree.errors import InputError

SHOP = [["bread", "milk", "tea", "jam"], ["bread", "milk"], ["bread"], ["<b>\x1b"]]


@pytest.mark.parametrize("rows", [SHOP, [[1, 2], [2]], [["alone"]]])
def test_frames_and_iteration_agree(run, rows):
    rules = AssociationRules(rule_listing(rows), run)
    expected = [rule._asdict() for rule in rules]
    assert rules.to_pandas().to_dict("records") == expected
    lists = [{k: list(v) if type(v) is tuple else v for k, v in row.items()} for row in expected]
    assert rules.to_arrow().to_pylist() == rules.to_polars().to_dicts() == lists
    assert [tuple(row.values())[:3] for row in lists] == rows_of(rules.listing)
    assert len(rules) == len(expected)


def test_a_rule_is_a_named_tuple_that_pickles(run):
    [rule] = AssociationRules(rule_listing([["a", "b"], ["b"]], min_confidence=1), run)
    rule = pickle.loads(pickle.dumps(rule))
    assert rule == (("a",), ("b",), 1, 0.5, 1.0, 1.0, 0.0)
    assert (rule.antecedent, rule.count, rule.lift) == (("a",), 1, 1.0)


def test_frames_can_be_sorted(run):
    frame = Results(itemset_listing(SHOP, 2), run).to_pandas(sort="count")
    assert frame["items"].tolist() == [("bread",), ("milk",), ("bread", "milk")]
    assert frame.dtypes.astype(str).tolist() == ["object", "int64", "float64"]


def test_labels_that_are_tuples_come_back_whole(run):
    found = Results(itemset_listing([[("a", 1)], [("b", 2)]]), run)
    assert found.to_pandas()["items"].tolist() == [(("a", 1),), (("b", 2),)]
    assert found.to_arrow()["items"].to_pylist() == [["('a', 1)"], ["('b', 2)"]]


def test_scratch_goes_with_the_last_holder_of_the_run(run):
    found = Results(itemset_listing(SHOP), run)
    rules = AssociationRules(rule_listing(SHOP), run)
    found.close()
    found.close()
    rows, total = iter(rules), len(rules)
    del rules
    gc.collect()
    assert run.budget.scratch.folder.exists()
    assert len(list(rows)) == total
    assert not run.budget.scratch.folder.exists()


def test_iterators_are_independent_and_end_with_the_results(run):
    with Results(itemset_listing(SHOP), run) as found:
        abandoned = iter(found)
        next(abandoned)
        assert all(a == b for a, b in zip(found, found, strict=True))
    for use in (lambda: list(abandoned), lambda: list(found), found.to_pandas):
        with pytest.raises(InputError, match="closed"):
            use()
    assert (len(found), repr(found)) == (16, "<Results, closed>")


def test_a_huge_total_points_away_from_len_and_still_shows(run):
    found = Results(replace(itemset_listing(SHOP), sizes={1: 2**80}), run)
    with pytest.raises(OverflowError, match=r"\.total"):
        len(found)
    assert found and "as stored" in repr(found)


def test_an_input_is_never_written_over(run, tmp_path):
    found = Results(itemset_listing(SHOP), run)
    found.write(path := tmp_path / "a.txt", sort="count")
    found.inputs = [path]
    with pytest.raises(InputError, match="inputs"):
        found.write(path)
    assert path.read_text().startswith("bread (3)\n")


def test_previews_keep_labels_as_text(run):
    found = Results(itemset_listing(SHOP), run)
    assert "&lt;b&gt;\\x1b" in found._repr_html_() and "6 more" in found._repr_html_()
    assert "<b>\\x1b" in repr(found)
