import random
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mining import forced, mined, partition_options
from oracle import baskets, brute_force
from repeats import examples

from tallytree.ttree import growth, levels


@examples(150)
@given(
    baskets("abcdefghij"),
    st.integers(1, 40),
    st.integers(1, 3),
    st.sampled_from(["all", "generators"]),
    st.sampled_from([1, 5, levels.MOST_BATCH]),
    partition_options(),
)
def test_equals_brute_force(rows, copies, min_count, kind, batch, options):
    rows += rows[::2] * copies
    with forced(tiled=True), mock.patch.object(levels, "MOST_BATCH", batch):
        assert mined(rows, min_count, kind=kind, **options) == brute_force(rows, min_count, kind)


@given(
    baskets("abcdefghij"),
    st.sampled_from(
        [{"top": 9}, {"max_len": 3}, {"min_len": 3, "max_len": 4}, {"with_": "a"}, {"without": "b"}]
    ),
)
def test_any_question_has_the_same_answer(rows, question):
    rows = [*rows, ["a", "b"]]
    with forced():
        expected = mined(rows, 1, **question)
    with forced(tiled=True):
        assert mined(rows, 1, **question) == expected


@pytest.mark.parametrize(
    ("min_count", "is_tiled"), [(20_000, True), pytest.param(600, False, marks=pytest.mark.slow)]
)
def test_tiles_are_chosen_while_the_results_are_few(min_count, is_tiled):
    draw = random.Random(1)
    rows = [draw.sample(range(36), 18) for _ in range(130_000)]
    question = {"min_count": min_count, "max_len": 5, "memory": "256M"}
    with forced():
        expected = mined(rows, **question)
    with mock.patch.object(growth, "cut_tiles", side_effect=growth.cut_tiles) as tiled:
        assert mined(rows, **question) == expected
    assert tiled.called == is_tiled
