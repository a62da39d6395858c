from io import StringIO
from unittest import mock

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mining import mined
from refusals import refused
from scipy import sparse
from shop import FLAGS, ITEMS, LINES, ROWS, counted, read

from tallytree import InputError
from tallytree.labels.keys import number_key
from tallytree.sources.formats.pyitems import number_keys
from tallytree.sources.spooler import Spooler

LONG = pd.DataFrame(LINES, columns=["order", "item"])
ONE_HOT = pd.DataFrame(FLAGS, columns=ITEMS)
NUMBERED = [[ITEMS.index(item) for item in row] for row in ROWS]
ODD = {"matrix": np.eye(2), "scalar": np.array(1), "half": "\udce9", "huge": 10**5000}
NAMED = {
    "long": lambda: LONG,
    "an index of orders": lambda: LONG.set_index("order"),
    "an index of lines": lambda: LONG.assign(qty=1).groupby(["order", "item"]).sum(),
    "indexed chunks": lambda: (
        LONG.set_index("order")[at : at + 9] for at in range(0, len(LONG), 9)
    ),
    "a cross table": lambda: pd.crosstab(LONG["order"], LONG["item"]),
    "an index that is no item": lambda: NAMED["padded"]().assign(day=7).set_index("day"),
    "odd columns": lambda: LONG.assign(
        **{name: pd.Series([cell] * len(LONG), dtype=object) for name, cell in ODD.items()}
    ),
    "objects": lambda: LONG.astype(object),
    "categorical": lambda: LONG.astype("category"),
    "booleans": lambda: ONE_HOT,
    "nullable": lambda: ONE_HOT.astype("Int8").replace(0, None),
    "sparse": lambda: ONE_HOT.astype(pd.SparseDtype(bool, False)),
    "with ids": lambda: ONE_HOT.astype(int).reset_index(),
    "padded": lambda: pd.DataFrame(dict(enumerate(row)) for row in ROWS),
    "lists": lambda: pd.DataFrame({"id": range(len(ROWS)), "basket": ROWS}),
    "series": lambda: pd.Series(ROWS),
    "polars": lambda: pl.from_pandas(LONG),
    "polars categorical": lambda: pl.from_pandas(LONG).cast(pl.Categorical),
    "polars series": lambda: pl.Series(ROWS),
    "arrow lists": lambda: pa.table({"basket": ROWS}),
    "arrow booleans": lambda: pa.table(ONE_HOT),
    "chunks": lambda: pd.read_csv(StringIO(LONG.to_csv()), chunksize=7, dtype=str, na_filter=False),
    "frames in a list": lambda: [LONG[:500], pl.from_pandas(LONG[500:])[:, ::-1]],
    "one-hot chunks": lambda: (ONE_HOT[at : at + 50] for at in range(0, len(ROWS), 50)),
    "arrow batches": lambda: iter(pa.table(LONG).to_batches(100)),
    "lazy": lambda: pl.from_pandas(LONG).lazy().filter(pl.col("item") != ""),
    "polars with odd columns": lambda: pl.from_pandas(LONG).with_columns(
        big=pl.lit(1, pl.Int128), thing=pl.Series([object()] * len(LINES), dtype=pl.Object)
    ),
    "lists as text": lambda: pd.DataFrame({"basket": map(repr, ROWS)}),
    "bytes for ids": lambda: LONG.assign(order=[b"\t" * int(o[2:]) + b" " for o in LONG["order"]]),
    "duckdb": lambda: duckdb.from_arrow(pa.table(LONG)),
}
TYPED = {
    "matrix": lambda: np.array(FLAGS),
    "ones": lambda: np.array(FLAGS, float),
    "masked": lambda: np.ma.masked_array(np.ones(np.shape(FLAGS)), ~np.array(FLAGS)),
    "masked baskets": lambda: [np.ma.masked_equal([*row, -1.0], -1) for row in NUMBERED],
    "masked and padded": lambda: np.ma.masked_equal([[*r, -1, -1, -1][:4] for r in NUMBERED], -1),
    "csr": lambda: sparse.csr_array(np.array(FLAGS) * 3),
    "coo": lambda: sparse.coo_matrix(np.array(FLAGS)),
    "long": lambda: LONG.assign(item=LONG["item"].map(ITEMS.index)),
    "floats": lambda: pd.DataFrame(dict(enumerate(row)) for row in NUMBERED),
    "polars lists": lambda: pl.DataFrame({"basket": NUMBERED}),
}


@pytest.fixture(autouse=True)
def small_batches():
    with mock.patch.object(Spooler, "block_bytes", lambda self: 1024):
        yield


@pytest.mark.parametrize("name", NAMED)
def test_frames_give_the_same_rows(name):
    assert read(NAMED[name]()) == counted(ROWS)


@pytest.mark.parametrize("name", TYPED)
def test_numbers_come_back_as_numbers(name):
    assert read(TYPED[name]()) == counted(NUMBERED)


def test_a_table_must_be_asked_for():
    frame = pd.DataFrame({"age": [30, 30, None, 41], "town": ["Ely", "Ayr", "Ely", None]})
    with refused(InputError, match="--layout table"):
        read(frame)
    rows = [["age=30", "town=Ely"], ["age=30", "town=Ayr"], ["town=Ely"], ["age=41"]]
    assert (
        read(frame, layout="table") == read(pl.from_pandas(frame), layout="table") == counted(rows)
    )
    assert (
        read(frame, layout="table", columns="AGE")[1] == counted([["age=30"]] * 2 + [["age=41"]])[1]
    )


BASKET_CONTAINERS = {
    "list": lambda rows: rows,
    "generator": iter,
    "series": pd.Series,
    "pandas": lambda rows: pd.DataFrame({"basket": rows}),
    "polars": lambda rows: pl.DataFrame({"basket": rows}),
}


@pytest.mark.parametrize("name", BASKET_CONTAINERS)
def test_every_container_treats_missing_baskets_and_padding_alike(name):
    contain = BASKET_CONTAINERS[name]
    assert read(contain([["a"], None, [], ["a", None]])) == counted([["a"], [], ["a"]])
    padded = [[*row, "nan", "nan", "nan"][:4] for row in ROWS]
    with refused(InputError, match="padded with nan"):
        read(contain(padded))
    assert read(contain(padded), missing="nan") == counted(ROWS)
    assert frozenset(["nan"]) in read(contain(padded), missing="")[1]


def test_chunks_whose_types_drift_are_refused():
    text = StringIO("order,item\n1,7\n1,8\n2,7\n2,x\n")
    with refused(InputError, match="numbers in one frame and text in another"):
        read(pd.read_csv(text, chunksize=2))


def test_polars_without_arrow_streams_is_not_mined_by_column():
    old = type("DataFrame", (), {"__module__": "polars", "columns": [], "__iter__": list})
    with refused(InputError, match="needs Polars"):
        read(old())


def test_options_name_the_index_and_count_only_the_columns():
    frame = LONG.set_axis(["slip", "ware"], axis=1).set_index("slip")
    with refused(InputError, match="--id slip --item ware"):
        read(frame)
    assert read(frame, id="slip", item=1) == counted(ROWS)
    assert list(frame.columns) == ["ware"]


@pytest.mark.parametrize("name", ODD)
def test_an_odd_column_is_refused_where_it_is_used(name):
    with refused(InputError, match="a cell"):
        read(NAMED["odd columns"](), id="order", item=name)


def test_the_margins_of_a_cross_table_are_refused():
    table = pd.crosstab(LONG["order"], LONG["item"], margins=True)
    with refused(InputError, match="'All' seems to hold totals"):
        read(table, layout="onehot")
    for frame in (table, table.reset_index()):
        with refused(InputError, match="last row holds totals"):
            read(frame.drop(columns="All"))
    assert read(table[:-1], layout="onehot", id="All") == counted(ROWS)


def test_lists_under_a_list_of_names_are_refused():
    with refused(InputError, match="name columns"):
        read([("order", "item"), *LINES])
    assert read([("order", "item"), *LINES], header=False, missing="")[0] == len(LINES) + 1


@given(st.lists(st.integers(-(10**9), 10**9) | st.sampled_from([0, 9, 10, 10**8 - 1, 10**8])))
def test_numbers_have_the_same_keys_in_arrays_as_alone(numbers):
    keys = number_keys(np.array(numbers, np.int64)).labels().texts()
    assert keys == list(map(number_key, numbers))


@given(st.data(), st.sampled_from(["int8", "uint16", "int32", "int64", "uint64"]), st.booleans())
def test_whole_numbers_of_any_width_and_spread_are_order_lines(data, kind, in_order):
    least, most = np.iinfo(kind).min, np.iinfo(kind).max
    start = data.draw(st.sampled_from([least, 0, most - 5]))
    near = st.integers(start, start + 5)
    numbers = data.draw(st.sampled_from([near, near | st.integers(least, most)]))
    lines = data.draw(st.lists(st.tuples(near, numbers), min_size=1, max_size=40))
    frame = pd.DataFrame(np.array(sorted(lines) if in_order else lines, kind), columns=["o", "i"])
    rows = [[item for own, item in lines if own == order] for order in dict(lines)]
    found = mined(frame, 1, id="o", item="i", max_len=2)
    assert found == mined(rows, 1, max_len=2, layout="baskets")
