import hashlib
from collections import Counter
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from refusals import refused

from tallytree.errors import InputError
from tallytree.synthetic.patterns import Pattern, alias_table, quest_patterns
from tallytree.synthetic.quest import baskets, text_blocks
from tallytree.synthetic.shape import Shape


def text(name, seed=0):
    return b"".join(text_blocks(name, seed))


def test_a_name_and_seed_give_the_same_bytes_everywhere():
    assert hashlib.sha256(text("T10.I5.N500.D30k", 1)).hexdigest()[:16] == "1a44f18d6883b7c2"
    assert text("T10.I5.D50", 1) != text("T10.I5.D50", 2)


def test_a_file_starts_with_every_shorter_one():
    longer = text("T10.I5.N500.D40k")
    for rows in (1, 13_107, 13_108, 30_000):
        shorter = text(f"T10.I5.N500.D{rows}")
        assert shorter.count(b"\n") == rows
        assert longer.startswith(shorter)


@given(st.integers(1, 30), st.integers(1, 30), st.sampled_from([0, 5, 9_999_970]), st.data())
def test_rows_are_ascending_and_never_empty(row_length, pattern_length, spare_items, data):
    items = max(row_length, pattern_length) + spare_items
    shape = Shape(row_length, pattern_length, 50, items, data.draw(st.integers(1, 20)))
    rows = list(baskets(shape, data.draw(st.integers(0, 2**64 - 1))))
    assert len(rows) == 50
    assert all(row == sorted(set(row)) and 0 <= row[0] <= row[-1] < items for row in rows)


@pytest.mark.parametrize(("name", "mean"), [("T10.I5.N500.D20k", 10), ("T22.I11.N500.D20k", 22)])
def test_the_mean_row_length_is_near_t(name, mean):
    assert fmean(map(len, baskets(name))) == pytest.approx(mean, rel=0.05)


def test_patterns_have_the_stated_means():
    patterns = quest_patterns(Shape(10, 6, 1, 10**6, 5000), 0)
    assert fmean(len(p.items) for p in patterns) == pytest.approx(6, rel=0.03)
    assert fmean(p.corruption for p in patterns) == pytest.approx(0.5, abs=0.02)
    pairs = zip(patterns, patterns[1:], strict=False)
    assert 0.3 < fmean(len({*a.items} & {*b.items}) / len(b.items) for a, b in pairs) < 0.5


def test_rows_follow_weights_and_corruption():
    patterns = [Pattern([0], 1, 0), Pattern([1], 3, 0), Pattern([2], 4, 0.5)]
    spread = [p._replace(items=[p.items[0] + 3 * i]) for p in patterns for i in range(300)]
    counts = Counter(item % 3 for row in baskets("T2.I1.D30k", 0, spread) for item in row)
    assert [counts[i] / counts[0] for i in (1, 2)] == pytest.approx([3, 2], rel=0.05)


@given(st.lists(st.integers(0, 100), min_size=1).filter(any))
def test_an_alias_table_keeps_the_odds(weights):
    odds = [0] * len(weights)
    for slot, (own, other) in enumerate(alias_table(weights).tolist()):
        odds[slot] += own / 2**32
        odds[other] += 1 - own / 2**32
    assert odds == pytest.approx([w / fmean(weights) for w in weights], abs=1e-6)


def test_a_negative_seed_is_refused():
    with refused(InputError, match="--seed"):
        text_blocks("T10.I5.D1", -1)
