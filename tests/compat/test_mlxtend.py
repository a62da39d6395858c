import inspect

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlxtend import frequent_patterns as theirs
from mlxtend.preprocessing import TransactionEncoder
from oracle import baskets
from repeats import examples

from tallytree.compat import mlxtend as ours
from tallytree.compat.frame_rules import METRICS

pytestmark = [
    pytest.mark.filterwarnings("ignore::RuntimeWarning:mlxtend"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
]


def one_hot(rows):
    encoder = TransactionEncoder().fit(rows)
    return pd.DataFrame(encoder.transform(rows), columns=encoder.columns_)


SHOP = one_hot(["ab", "abc", "ac", "b", "abd", "", "abc"])
frames = baskets("abcde", 20).map(one_hot)


def assert_same(found, expected):
    """Equal to the last bit, in any order of rows."""
    assert list(found.columns) == list(expected.columns)
    assert len(found) == len(expected)
    assert set(found.fillna(-9).itertuples(False)) == set(expected.fillna(-9).itertuples(False))


def assert_agrees(name, *arguments, **keywords):
    assert_same(*(getattr(module, name)(*arguments, **keywords) for module in (ours, theirs)))


@examples(40)
@given(
    frames,
    st.sampled_from(["apriori", "fpgrowth", "fpmax"]),
    st.sampled_from([0.01, 0.25, 0.5, 1.0]),
    st.booleans(),
    st.sampled_from([bool, int, float, "Sparse[bool]", "Sparse[int]"]),
)
def test_itemsets_equal_mlxtends(frame, name, support, named, dtype):
    found = getattr(ours, name)(frame.astype(dtype), support, use_colnames=named)
    assert_same(found, getattr(theirs, name)(frame, support, use_colnames=named))


@pytest.mark.parametrize("name", ["apriori", "fpgrowth", "fpmax"])
def test_max_len(name):
    assert_agrees(name, one_hot(["abc", "abc", "de", "de", "f"]), 0.2, max_len=2)


@pytest.mark.parametrize(("count", "rows"), [(7, 100), (1, 3), (2, 3), (5, 7), (29, 100)])
def test_a_support_at_the_threshold_passes(count, rows):
    frame = pd.DataFrame({name: np.arange(rows) < count - (name == "c") for name in "abc"})
    expected = theirs.apriori(frame, count / rows)
    assert len(expected) == 3
    pd.testing.assert_frame_equal(ours.fpgrowth(frame, count / rows), expected)


def test_any_column_names_come_back():
    assert_agrees("apriori", SHOP.set_axis(["id", " a ", 7, ("x", 1)], axis=1), 0.1, True)


@pytest.mark.parametrize("frame", [SHOP.iloc[:0], SHOP & False, SHOP])
def test_no_itemsets_give_an_empty_frame(frame):
    found = ours.apriori(frame, 1.0, low_memory=True, n_jobs=2)
    assert (len(found), list(found.columns)) == (0, ["support", "itemsets"])


@given(
    frames,
    st.sampled_from(list(METRICS)),
    st.sampled_from([0, 0.2, 0.5, 0.6, 0.75, 1, 1.2]),
    st.booleans(),
)
def test_rules_equal_mlxtends(frame, metric, threshold, rows_given):
    itemsets = theirs.apriori(frame, 0.01, use_colnames=True)
    rows = len(frame) if rows_given else 1
    assert_agrees("association_rules", itemsets, rows, metric=metric, min_threshold=threshold)


def test_rules_of_an_incomplete_frame_need_support_only():
    maximal = theirs.fpmax(SHOP, 0.1, use_colnames=True)
    with pytest.raises(KeyError, match="support_only=True"):
        ours.association_rules(maximal)
    asked = {"support_only": True, "min_threshold": 0.2, "return_metrics": ["lift"]}
    assert_agrees("association_rules", maximal, **asked)


@pytest.mark.parametrize("name", ours.__all__)
def test_the_arguments_are_mlxtends_in_their_order(name):
    expected = list(inspect.signature(getattr(theirs, name)).parameters)
    assert list(inspect.signature(getattr(ours, name)).parameters)[: len(expected)] == expected


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ours.fpgrowth(SHOP, null_values=True), NotImplementedError, "null_values"),
        (lambda: ours.association_rules(SHOP, df_orig=SHOP), NotImplementedError, "df_orig"),
        (lambda: ours.apriori(SHOP, top=3), TypeError, "top"),
        (lambda: ours.apriori(SHOP, 0), ValueError, "min_support"),
        (lambda: ours.apriori(SHOP * 2), ValueError, "'a' holds 2"),
        (lambda: ours.apriori(SHOP.where(SHOP)), ValueError, "'a' holds nan"),
        (lambda: ours.association_rules(SHOP), ValueError, "columns 'support'"),
        (lambda: ours.association_rules(theirs.apriori(SHOP, 1)), ValueError, "empty"),
        (lambda: ours.association_rules(theirs.apriori(SHOP), metric="x"), ValueError, "jaccard"),
    ],
)
def test_what_is_not_supported_raises(call, error, message):
    with pytest.raises(error, match=message):
        call()
