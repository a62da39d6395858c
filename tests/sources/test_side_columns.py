import operator
import re
from collections import Counter
from fnmatch import fnmatchcase
from itertools import groupby

import numpy as np
import pandas
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from mining import mined
from oracle import baskets, brute_force
from refusals import refused
from sales import CONTAINERS, LINES, baskets_of, contained, order_lines, orders_of, value_of

import tallytree
from tallytree.blocks.labels import Labels
from tallytree.blocks.spans import Spans
from tallytree.errors import BudgetError, InputError
from tallytree.sources.layouts.regroup import number_runs, run_starts
from tallytree.sources.text.measures import number_of, numbers_of

containers = st.sampled_from(CONTAINERS)
block_sizes = st.sampled_from([150, 1 << 16])
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@given(
    order_lines(),
    containers,
    block_sizes,
    st.sets(st.sampled_from(["UK", "France", "Eire"])),
    st.sampled_from(list(ORDERINGS)),
    st.sampled_from(list(ORDERINGS)),
)
def test_where_equals_filtering_first(
    tmp_path, small_blocks, lines, container, size, countries, by_day, by_price
):
    where = [f"country={own}" for own in countries]
    where += [f"day {by_day} 2026-01-01", f"price{by_price}2.5", "name!=jam"]
    kept = [
        line
        for line in lines
        if line.country in (countries or [line.country])
        and ORDERINGS[by_day](line.day, "2026-01-01")
        and ORDERINGS[by_price](line.price, 2.5)
        and line.name != "jam"
    ]
    assume(kept)
    with small_blocks(size):
        found = mined(contained(lines, container, tmp_path), 1, where=where, **LINES)
    assert found == brute_force(baskets_of(kept), 1)


@given(
    order_lines(), containers, block_sizes, st.integers(1, 9), st.sampled_from(["all", "closed"])
)
def test_a_weight_equals_repeating_the_order(
    tmp_path, small_blocks, lines, container, size, least, kind
):
    rows = [{line.item for line in own} for own in orders_of(lines) for _ in range(own[0].times)]
    with small_blocks(size):
        found = mined(
            contained(lines, container, tmp_path), least, weight="times", kind=kind, **LINES
        )
    assert found == brute_force(rows, least, kind)


@given(baskets("abcde"), st.data(), st.sampled_from(["baskets", "onehot", "table"]))
def test_weights_work_in_every_layout_and_in_a_store(tmp_path_factory, rows, data, layout):
    weights = [data.draw(st.sampled_from([0, 1, 2, 70_000, 10**9])) for _ in rows]
    assume(any(weights))
    spell = {
        "baskets": lambda row: ",".join(row),
        "onehot": lambda row: ",".join(str(int(item in row)) for item in "abcde"),
        "table": lambda row: ",".join("y" * (item in row) for item in "abcde"),
    }[layout]
    path = tmp_path_factory.mktemp("weights") / "rows.csv"
    head = "n,items\n" if layout == "baskets" else "n,a,b,c,d,e\n"
    path.write_text(
        head + "".join(f"{n},{spell(row)}\n" for n, row in zip(weights, rows, strict=True))
    )
    expected = Counter()
    for weight, row in zip(weights, rows, strict=True):
        labels = [item + "=y" * (layout == "table") for item in row]
        expected += dict.fromkeys(brute_force([labels], 1), weight)
    options = {"layout": layout, "header": True, "weight": "n"}
    assert mined(path, 1, **options) == expected
    tallytree.load(path, path.with_name("store"), **options)
    assert mined(path.with_name("store"), 1) == expected


@given(order_lines(), containers, block_sizes, st.booleans())
def test_values_are_the_exact_sums_over_the_lines(
    tmp_path, small_blocks, lines, container, size, weighted
):
    source = contained(lines, container, tmp_path)
    options = LINES | {"value": "price", "weight": "times" if weighted else None}
    with small_blocks(size), tallytree.mine(source, min_count=1, **options) as found:
        values = {items: value for items, _, value in found}
        assert values == {items: value_of(items, lines, weighted) for items in values}
        assert set(map(frozenset, values)) == set(brute_force(baskets_of(lines), 1))
        assert all(
            rule.value == values[tuple(sorted(rule[0] + rule[1]))] for rule in found.rules(0.5)
        )
    with tallytree.mine(source, min_count=1, top=3, by="value", **options) as best:
        assert [row[2] for row in best] == sorted(values.values(), reverse=True)[:3]


@given(order_lines(), containers, block_sizes)
def test_a_code_is_shown_by_its_commonest_name(tmp_path, small_blocks, lines, container, size):
    uses = Counter((line.item, line.name) for line in lines)
    names = dict(sorted(uses, key=lambda pair: (-uses[pair], pair[1]), reverse=True))
    shared = Counter(names.values())
    shown = {code: f"{name} [{code}]" if shared[name] > 1 else name for code, name in names.items()}
    expected = brute_force(baskets_of(lines, lambda line: shown[line.item]), 2)
    source = contained(lines, container, tmp_path)
    with small_blocks(size):
        assert mined(source, 2, label="name", **LINES) == expected
        assert mined(source, 2, labels=names, **LINES) == expected


@given(baskets(), st.dictionaries(st.sampled_from("abcdefgh"), st.sampled_from(["x", "y z", "a"])))
def test_categories_replace_items_before_counting(tmp_path_factory, rows, table):
    assume(any(item in table for row in rows for item in row))
    folder = tmp_path_factory.mktemp("categories")
    (path := folder / "c.csv").write_text(
        "item;category\n" + "".join(f"{k};{v}\n" for k, v in table.items())
    )
    expected = brute_force([[table.get(item, item) for item in row] for row in rows], 2)
    assert mined(rows, 2, categories=path) == expected
    tallytree.load(rows, folder / "store")
    assert mined(folder / "store", 2, categories=table) == expected


@given(
    baskets(["POST", "POSTAGE", "a[1]", "tea", "post"]), st.sampled_from(["POST*", "*a*", "a[1]"])
)
def test_without_matching_takes_those_items_out(rows, pattern):
    kept = [[x for x in row if x != pattern and not fnmatchcase(x, pattern)] for row in rows]
    assume(kept != rows)
    assert mined(rows, 1, without_matching=pattern) == brute_force(kept, 1)


def test_an_item_that_where_has_left_out_may_still_be_taken_out(save):
    path = save("order,item,country\n1,tea,UK\n2,postage,France\n")
    options = {"id": "order", "item": "item", "without_matching": "post*", "without": "postage"}
    assert mined(path, 1, where="country=UK", **options) == {frozenset(["tea"]): 1}


@given(
    st.lists(st.integers(-40, 40).map(lambda n: n / 4), min_size=12, max_size=80), st.integers(2, 5)
)
def test_bins_divide_the_numbers_at_their_quantiles_in_any_chunks(
    save, small_blocks, numbers, count
):
    assume(len(set(numbers)) > count)
    path = save("x,kind\n" + "".join(f"{number},k\n" for number in numbers))
    options = {"layout": "table", "header": True, "bins": count, "drop_columns": "kind"}
    found = mined(path, 1, **options)
    with small_blocks(64):
        assert mined(path, 1, **options) == found
    assert sum(found.values()) == len(numbers)
    starts = set()
    for (label,), rows in found.items():
        low, high = map(float, re.fullmatch(r"x=\[(.+),(.+)[])]", label).groups())
        assert rows == sum(low <= x < high or x == high and label[-1] == "]" for x in numbers)
        starts.add(low)
    assert starts >= {sorted(numbers)[len(numbers) * at // count] for at in range(count)}


def test_bins_at_cuts_and_a_note_without_them():
    frame = pandas.DataFrame({"age": [*range(10, 80), np.nan], "sex": "f"})
    found = mined(frame, 1, layout="table", bins="age=18,30,65", max_len=1)
    assert {label: count for (label,), count in found.items()} == {
        "age=(-inf,18)": 8,
        "age=[18,30)": 12,
        "age=[30,65)": 35,
        "age=[65,inf)": 15,
        "sex=f": 71,
    }
    assert "each number in 'age'" in tallytree.mine(frame, top=1, layout="table").stats["read_as"]


def test_times_follow_the_format_and_an_empty_cell_passes_only_unequal(save):
    path = save("order,item,day\n1,a,03/04/2026 10:00\n2,b,04/03/2026 10:00\n3,c,\n")

    def items(*where, **options):
        return {x for (x,) in mined(path, 1, id="order", item="item", where=where, **options)}

    assert items("day<2026-04-01", time_format="%d/%m/%Y %H:%M") == {"b"}
    assert items("day<=2026-04-03", time_format="%d/%m/%Y %H:%M") == {"a", "b"}
    assert items("day!=x") == {"a", "b", "c"}
    assert items("day=2026-04", time_format="%d/%m/%Y %H:%M") == {"a"}
    with refused(InputError, match="line 2: '03/04/2026 10:00' in column 'day'.*--time-format"):
        items("day<2026-04-01")


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        (["day=2026-08"], "abc"),
        (["day!=2026-08"], "def"),
        (["day=2026-08-31"], "bc"),
        (["day=2026-08-01", "day=2026-09", "day=soon"], "ade"),
        (["day=2026-08-31 23:59"], "c"),
    ],
)
def test_a_day_or_a_month_equals_every_time_in_it(save, where, kept):
    days = "2026-08-01", "2026-08-31", "2026-08-31T23:59:00", "2026-09-01 00:00", "soon", ""
    lines = [f"{n},{'abcdef'[n]},{day}\n" for n, day in enumerate(days)]
    found = mined(
        save("order,item,day\n" + "".join(lines)), 1, id="order", item="item", where=where
    )
    assert {item for (item,) in found} == set(kept)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": "n"}, "input.csv, line 3: '-2' in column 'n' is no whole number"),
        ({"value": "price"}, "input.csv, line 4: 'free' in column 'price' is no number"),
        ({"where": "price>1"}, "input.csv, line 4: 'free' in column 'price' is no number"),
        ({"where": "cost>1"}, "input.csv, line 1: .*'cost'"),
        ({"where": "price"}, "COL OP VALUE"),
        ({"where": "price>cheap"}, "numbers or times"),
        ({"weight": "n", "where": "n>0"}, "transaction '1' disagree on its --weight"),
        ({"bins": 3}, "--bins goes with --layout table"),
    ],
)
def test_a_bad_cell_or_option_is_named(save, options, message):
    path = save("order,item,n,price\n1,a,1,2.5\n2,b,-2,1\n1,c,3,free\n")
    with refused(InputError, match=message):
        mined(path, 1, id="order", item="item", **options)


@pytest.mark.parametrize(
    ("text", "number"),
    [("£1,234.50", 1234.5), ("1.234,5", 1234.5), ("2,5", 2.5), ("-$3", -3), ("1e3", 1000)],
)
def test_numbers_as_people_write_them(text, number):
    assert number_of(text) == number


def test_the_budget_that_is_named_for_many_names_is_enough():
    names = {f"c{code}": f"product {code}" for code in range(60_000)}
    with pytest.raises(BudgetError, match="names") as refusal:
        mined([["c7"]], 1, labels=names, memory="16M")
    (enough,) = re.findall(r"Pass --memory (\w+)", refusal.value.message)
    assert mined([["c7"]], 1, labels=names, memory=enough) == {frozenset(["product 7"]): 1}


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20), st.integers(1, 3))))
def test_runs_of_equal_cells_are_numbered(shapes):
    texts = [("x" * at + "y").ljust(size, "x")[:size] for size, at, n in shapes for _ in range(n)]
    firsts, runs = number_runs(run_starts(Spans.of(Labels.of(texts))))
    assert [texts[firsts[run]] for run in runs] == texts
    assert [texts[at] for at in firsts if texts[at]] == [text for text, _ in groupby(texts) if text]


@given(st.lists(st.from_regex(r"-?[0-9]{0,10}\.?[0-9]{0,8}[-.e]?", fullmatch=True), min_size=20))
def test_a_column_of_numbers_is_read_as_each_alone_would_be(texts):
    assert repr(numbers_of(Labels.of(texts)).tolist()) == repr(list(map(number_of, texts)))
