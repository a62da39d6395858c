from hypothesis import given
from hypothesis import strategies as st
from listings import awkward_baskets, itemset_listing, rule_listing

from tallytree.output.terminal import print_table


def test_the_table_shows_the_best_rows_and_counts_the_rest(budget, capsys):
    print_table(itemset_listing([["jam", "tea, green"], ["jam"], ["茶"]]), budget, rows=3)
    assert capsys.readouterr().out.splitlines() == [
        "4 itemsets in 3 transactions; the first 3 by count",
        "",
        "items         count  support",
        "------------  -----  -------",
        "jam               2   0.6667",
        '"tea, green"      1   0.3333',
        "茶                1   0.3333",
        "",
        "1 more left out. Pass -o FILE to save them all, or pipe the output.",
    ]


@given(awkward_baskets(), st.integers(30, 120))
def test_lines_fit_the_width_and_hold_no_control_character(
    budget, capsys, monkeypatch, rows, width
):
    monkeypatch.setenv("COLUMNS", str(width))
    print_table(rule_listing(rows), budget)
    lines = capsys.readouterr().out.split("\n")
    assert all(len(line) <= width and line.isprintable() for line in lines)


def test_a_narrow_table_wraps_its_sides_and_keeps_the_sort_column(budget, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "34")
    print_table(itemset_listing([["frozen vegetables", "whipped cream"]]), budget, "support")
    assert capsys.readouterr().out.splitlines()[7:9] == [
        "frozen vegetables,      1   1.0000",
        "  whipped cream",
    ]
    print_table(rule_listing([["frozen vegetables", "whipped cream"]]), budget, "jaccard")
    assert "jaccard" in capsys.readouterr().out.splitlines()[3]


def test_long_names_stay_whole_and_each_itemset_shows_one_rule(budget, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    names = [
        f"{colour} HANGING HEART T-LIGHT HOLDER" for colour in ("WHITE", "RED", "PINK", "BLUE")
    ]
    print_table(rule_listing([names, ["tea"]]), budget)
    out = capsys.readouterr().out
    assert out.count("=>") == 11 and {out.count(name) for name in names} == {7}
    assert out.splitlines()[2].split() == ["rule", "count", "support", "confidence", "lift"]
