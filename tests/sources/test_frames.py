from unittest import mock

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from shop import FLAGS, ITEMS, LINES, ROWS, counted, read

from tallytree import InputError
from tallytree.sources.spooler import Spooler

LONG = pd.DataFrame(LINES, columns=["order", "item"])
ONE_HOT = pd.DataFrame(FLAGS, columns=ITEMS)
NUMBERED = [[ITEMS.index(item) for item in row] for row in ROWS]
NAMED = {
    "long": lambda: LONG,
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
    "duckdb": lambda: duckdb.from_arrow(pa.table(LONG)),
}
TYPED = {
    "matrix": lambda: np.array(FLAGS),
    "ones": lambda: np.array(FLAGS, float),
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
    with pytest.raises(InputError, match="--layout table"):
        read(frame)
    rows = [["age=30", "town=Ely"], ["age=30", "town=Ayr"], ["town=Ely"], ["age=41"]]
    assert (
        read(frame, layout="table") == read(pl.from_pandas(frame), layout="table") == counted(rows)
    )
    assert (
        read(frame, layout="table", columns="AGE")[1] == counted([["age=30"]] * 2 + [["age=41"]])[1]
    )
