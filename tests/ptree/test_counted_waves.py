"""Counting before the cut, forced on small data and through each of its ways to run short."""

import random
from collections import Counter
from contextlib import ExitStack
from itertools import combinations
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mining import forced, mined, partition_options
from oracle import baskets, brute_force
from repeats import examples

from tallytree.ptree import bundle_keeping, pair_cutting, triple_pass
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.partition_store import LmdbPartitions
from tallytree.resources.sizes import StreamBytes

SHORT = {
    "nothing": {},
    "counters": {"counters": 700},
    "triples": {"triples": 700},
    "tables": {"tables": 0},
    "bundles": {"bundles": 0, "block": 64},
    "window": {"window": 1024},
}


def short_of(names, thirds=pair_cutting.MOST_THIRDS, disk=None, **more):
    real, start = StreamBytes.of, bundle_keeping.BundleKeeper.__init__
    sizes = {key: size for name in names for key, size in SHORT[name].items()}
    stack = ExitStack()
    for patch in (
        forced(counted=True, **more),
        mock.patch.object(StreamBytes, "of", lambda *given: real(*given)._replace(**sizes)),
        mock.patch.object(pair_cutting, "MOST_THIRDS", thirds),
        mock.patch.object(
            bundle_keeping.BundleKeeper,
            "__init__",
            lambda self, *given: start(self, *given[:-1], given[-1] if disk is None else disk),
        ),
    ):
        stack.enter_context(patch)
    return stack


@examples(250)
@given(
    baskets("abcdefghij"),
    st.integers(1, 3),
    st.sampled_from(["all", "generators"]),
    st.sets(st.sampled_from(list(SHORT))),
    st.fixed_dictionaries(
        {},
        optional={
            "thirds": st.just(2),
            "disk": st.sampled_from([0, 150]),
            "loaded_bytes": st.sampled_from([1, 40]),
            "arena_bytes": st.just(700),
        },
    ),
    partition_options(),
)
def test_equals_brute_force(rows, min_count, kind, short, limits, options):
    with short_of(short, **limits):
        assert mined(rows, min_count, kind=kind, **options) == brute_force(rows, min_count, kind)


@given(
    baskets("abcdefghij"),
    st.sampled_from(
        [{"top": 9}, {"max_len": 3}, {"min_len": 3, "max_len": 4}, {"with_": "a"}, {"without": "b"}]
    ),
)
def test_any_question_has_the_same_answer(rows, question):
    rows = [*rows, ["a", "b"]]
    with forced(counted=False):
        expected = mined(rows, 1, **question)
    with forced(counted=True):
        assert mined(rows, 1, **question) == expected


@pytest.mark.parametrize("short", [[], ["tables", "bundles", "window"]])
@pytest.mark.parametrize(
    ("items", "length", "min_count"),
    [(70, 34, 600), pytest.param(300, 14, 2, marks=pytest.mark.slow), (80, 30, 330)],
)
def test_long_rows_and_pairs_with_many_thirds(items, length, min_count, short):
    draw = random.Random(items)
    rows = [draw.sample(range(items), draw.randint(1, length)) for _ in range(3000)] * 2
    rows += [range(length - 4)] * 3 * (min_count > 2)
    question = {"max_len": 4, "min_count": min_count // 3 + 2}
    with forced(counted=False):
        expected = mined(rows, **question)
    with short_of(short):
        assert mined(rows, **question) == expected


@pytest.mark.parametrize("different", [12, 12_000])
def test_triples_that_pass_sixteen_bits(different):
    draw = random.Random(different)
    rows = [[0, 1, 2, 3, *draw.sample(range(4, 24), 4)] for _ in range(different)]
    rows *= 144_000 // different
    with forced(counted=False):
        expected = mined(rows, 9_000)
    with forced(counted=True):
        assert mined(rows, 9_000) == expected
    assert expected[frozenset([0, 1, 2])] == 144_000


@pytest.mark.parametrize("unsieved_from", [0, 2])
@pytest.mark.parametrize("parts", [1, 3])
def test_only_the_lines_of_large_pairs_carry(tmp_path, unsieved_from, parts):
    draw = random.Random(parts)
    rows = [draw.sample(range(14), draw.randint(3, 7)) for _ in range(60)]
    weights = [draw.choice([1, 900, 40_000]) for _ in rows]
    (path := tmp_path / "weighted.csv").write_text(
        "weight,items\n"
        + "".join(f"{n},{' '.join(map(str, row))}\n" for n, row in zip(weights, rows, strict=True))
    )
    expected = Counter()
    for weight, row in zip(weights, rows, strict=True):
        for size in (1, 2, 3, 4):
            expected.update(
                dict.fromkeys(map(frozenset, combinations(map(str, row), size)), weight)
            )
    reading = {"weight": "weight", "item": "items", "item_sep": "space", "segment_rows": 7}
    on_cluster = mock.patch.object(MiningLimits, "on_cluster", parts > 1)
    sieving = mock.patch.object(triple_pass, "UNSIEVED_FROM", unsieved_from)
    with forced(counted=True), sieving, on_cluster:
        found = mined(path, 900, max_len=4, workers=parts, **reading)
    assert found == {items: count for items, count in expected.items() if count >= 900}
    assert any(len(items) == 3 and count >> 16 for items, count in found.items())


@pytest.mark.parametrize("short", [[], ["bundles"]])
def test_partitions_go_to_lmdb_only_if_they_do_not_fit(quest_file, short):
    with forced(counted=False):
        expected = mined(quest_file, 400)
    put = mock.patch.object(LmdbPartitions, "put", autospec=True, side_effect=LmdbPartitions.put)
    with short_of(short), put as stored:
        assert mined(quest_file, 400, memory="256M") == expected
    assert stored.called == bool(short)
