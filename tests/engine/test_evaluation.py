import math
from datetime import date

import pandas
import pytest
from command import succeed
from hypothesis import assume, given
from hypothesis import strategies as st
from refusals import refused
from sales import CONTAINERS, LINES, baskets_of, contained, order_lines, value_of
from scipy.stats import fisher_exact

import tallytree
from tallytree.errors import InputError
from tallytree.rules.fisher import two_sided_p

PERIODS = {
    "year": lambda day: f"{day.year}",
    "quarter": lambda day: f"{day.year}-Q{(day.month + 2) // 3}",
    "month": lambda day: day.isoformat()[:7],
    "week": lambda day: "{}-W{:02}".format(*day.isocalendar()),
    "weekday": lambda day: day.strftime("%A"),
}
PATTERNS = [list("abcz"), list("abd"), list("cef"), list("a")]


def count(items, lines):
    return sum(set(items) <= basket for basket in baskets_of(lines))


def p_of(hits, trials, other_hits, others):
    table = [[hits, trials - hits], [other_hits, others - other_hits]]
    return pytest.approx(fisher_exact(table).pvalue) if trials and others else None


@given(order_lines(), st.sampled_from(CONTAINERS), st.sampled_from([None, *PERIODS]))
def test_every_pattern_is_recounted_in_every_group(
    tmp_path, small_blocks, lines, container, period
):
    def group_of(line):
        return PERIODS[period](date.fromisoformat(line.day)) if period else line.country

    source, groups = contained(lines, container, tmp_path), set(map(group_of, lines))
    options = LINES | {"group": "day" if period else "country", "period": period}
    found = tallytree.mine(PATTERNS, min_count=1, max_len=3)
    with small_blocks(200):
        itemsets = list(found.evaluate(source, value="price", **options))
        rules = list((mined := found.rules(1)).evaluate(source, **options))
    assert len({row[::4] for row in itemsets}) == len(itemsets) == len(found) * len(groups)
    assert len({(*row[:2], row.group) for row in rules}) == len(rules) == len(mined) * len(groups)
    parts = {
        group: [[x for x in lines if (group_of(x) == group) == inside] for inside in (True, False)]
        for group in groups
    }
    for items, both, support, value, group, p in itemsets[::3]:
        own, rest = parts[group]
        assert (both, support) == (count(items, own), count(items, own) / count((), own))
        assert value == value_of(items, own)
        assert p == p_of(both, count((), own), count(items, rest), count((), rest))
    for rule in rules[::3]:
        (own, rest), items = parts[rule.group], rule.antecedent + rule.consequent
        left, right = count(rule.antecedent, own), count(rule.consequent, own)
        assert rule.count == count(items, own)
        assert rule.confidence == (rule.count / left if left else None)
        lift = rule.count * count((), own) / left / right if left and right else None
        assert rule.lift == (lift and pytest.approx(lift))
        assert rule.p_difference == p_of(
            rule.count, left, count(items, rest), count(rule.antecedent, rest)
        )


@given(st.lists(st.integers(0, 30) | st.integers(0, 200_000), min_size=4, max_size=4))
def test_the_two_sided_p_equals_scipy(cells):
    a, b, c, d = cells
    assume(sum(cells))
    (p,) = two_sided_p([a], [a + b], [a + c], sum(cells))
    assert math.isclose(p, fisher_exact([[a, b], [c, d]]).pvalue, rel_tol=1e-6, abs_tol=1e-290)


def test_a_store_and_weights_give_the_same_counts(tmp_path, save):
    found = tallytree.mine(PATTERNS, min_count=1)
    rows = [["a", "b"]] * 3 + [["c"]]
    tallytree.load(rows, tmp_path / "store")
    expected = list(found.evaluate(rows))
    assert list(found.evaluate(tmp_path / "store")) == expected
    assert list(found.evaluate(save("3,a,b\n1,c\n"), layout="baskets", weight=1)) == expected


def test_what_cannot_be_evaluated_is_refused(save):
    found = tallytree.mine(PATTERNS, min_count=1)
    with refused(InputError, match="transaction 'o7' disagree on its --group: 'UK' and 'Eire'"):
        found.evaluate(save("order,item,c\no7,a,UK\no7,b,Eire\n"), group="c", **LINES)
    with refused(InputError, match="None of the patterns' items"):
        found.evaluate([["x"]])


@pytest.mark.process
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx", "txt"])
def test_the_command_writes_rows_that_read_back(tmp_path, save, suffix):
    tallytree.mine_rules(PATTERNS, 0.5, 0.6).write(rules := tmp_path / f"rules.{suffix}")
    lines = save("order,item,c\n1,a,UK\n1,b,UK\n2,a,UK\n3,c,New Zealand\n")
    succeed("evaluate", rules, lines, "--group", "c", "-o", out := tmp_path / f"out.{suffix}")
    frame = tallytree.read_rules(out).to_pandas().set_index(["antecedent", "group"])
    assert frame.loc[(("a",), "UK"), ["count", "confidence"]].tolist() == [1, 0.5]
    assert pandas.isna(frame.loc[(("a",), "New Zealand"), "confidence"]) and len(frame) == 4
