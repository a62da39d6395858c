"""Each way to closed and maximal sets that does without the usual cut."""

import random
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mining import forced, mined, partition_options
from oracle import baskets, brute_force
from repeats import examples

from tallytree.ttree import rowsets

WAYS = [{"bitmaps": "items"}, {"bitmaps": "rows"}, {"among_all": True}]
KINDS = st.sampled_from(["closed", "maximal"])
QUESTIONS = st.sampled_from(
    [{"top": 5}, {"max_len": 3}, {"min_len": 3, "max_len": 4}, {"with_": "a"}, {"without": "b"}]
)


@pytest.mark.parametrize("way", WAYS)
@examples(100)
@given(baskets("abcdefghij"), st.integers(0, 9), st.integers(1, 4), KINDS, partition_options())
def test_equals_brute_force(way, rows, copies, min_count, kind, options):
    rows = rows + rows[::2] * copies
    with forced(**way):
        assert mined(rows, min_count, kind=kind, **options) == brute_force(rows, min_count, kind)


@pytest.mark.parametrize("way", [*WAYS, {"strategy": "masks"}])
@given(baskets("abcdefghij"), KINDS, QUESTIONS)
def test_any_question_has_the_same_answer(way, rows, kind, question):
    rows = [*rows, ["a", "b"]]
    with forced("occurrences"):
        expected = mined(rows, 1, kind=kind, **question)
    with forced(**way):
        assert mined(rows, 1, kind=kind, **question) == expected


@given(baskets("abcdefghij"), KINDS, st.integers(300, 1500))
def test_a_branch_that_does_not_fit_is_left_to_the_cut(rows, kind, arena_bytes):
    with forced(bitmaps="items", arena_bytes=arena_bytes):
        assert mined(rows, 1, kind=kind) == brute_force(rows, 1, kind)


@pytest.mark.parametrize("kind", ["closed", "maximal"])
@pytest.mark.parametrize(("items", "min_count"), [(22, 150), (80, 350)])
def test_long_bitmaps_hand_over_to_masks(kind, items, min_count):
    draw = random.Random(items)
    odds = [0.9 * 0.95**item for item in range(items)]
    rows = [[item for item in range(items) if draw.random() < odds[item]] for _ in range(2500)]
    rows = [row + [-1] * (3 in row and 5 in row) for row in rows + rows[:300] * 3]
    with forced("occurrences"):
        expected = mined(rows, min_count, kind=kind)
    with forced(bitmaps="items"):
        assert mined(rows, min_count, kind=kind) == expected


@pytest.mark.parametrize("kind", ["closed", "maximal"])
@pytest.mark.parametrize(("rows", "share"), [(12, 0.5), (150, 0.02)])
def test_few_rows_of_many_items_are_searched_by_rows(kind, rows, share):
    draw = random.Random(rows)
    rows = [[item for item in range(1500) if draw.random() < share] for _ in range(rows)]
    with forced():
        expected = mined(rows, 2, kind=kind)
    search = mock.patch("tallytree.ttree.bitmap_waves.RowSets", side_effect=rowsets.RowSets)
    with search as by_rows:
        assert mined(rows, 2, kind=kind, layout="baskets") == expected
    assert by_rows.called
