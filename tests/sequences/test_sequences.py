import csv
import json
import random
from collections import Counter
from contextlib import contextmanager
from fractions import Fraction
from unittest import mock

import pandas
import pytest
from command import call, succeed
from hypothesis import given
from hypothesis import strategies as st
from mining import partition_options
from oracle import subsets
from refusals import refused
from repeats import examples

import tallytree
from tallytree.errors import InputError, LimitError
from tallytree.resources.sizes import SequenceBytes
from tallytree.sequences import partitions, search, segments
from tallytree.synthetic.quest import baskets

ITEMS = "abcdr"
paths = st.lists(
    st.lists(st.sampled_from(ITEMS).map(lambda x: [x]), min_size=1, max_size=7),
    min_size=1,
    max_size=14,
)
customers = st.lists(
    st.lists(st.lists(st.sampled_from(ITEMS), min_size=1, max_size=3), min_size=1, max_size=4),
    min_size=1,
    max_size=12,
)
gaps = st.sampled_from([None, None, 1, 2])


def brute_force(rows, least, gap=None, longest=99):
    counts = Counter()
    for row in rows:
        ending = []  # at each step, the patterns with a match that ends there
        for at, step in enumerate(row):
            earlier = {()}.union(*ending[max(0, at - gap) if gap else 0 :])
            grown = ((*pattern, tuple(sorted(own))) for pattern in earlier for own in subsets(step))
            ending.append({pattern for pattern in grown if sum(map(len, pattern)) <= longest})
        counts.update(set().union(*ending))
    return {pattern: count for pattern, count in counts.items() if count >= least}


def mined(rows, least, **options):
    with tallytree.mine_sequences(rows, min_count=least, **options) as found:
        assert len(listed := dict(found)) == len(found)
        return listed


@contextmanager
def squeezed(sieve, loaded, space, block, wide):
    """Few cells are loaded, the search runs out of room, rows stream past in parts."""

    def sizes(*arguments):
        usual = real(*arguments)
        if space:
            return usual._replace(
                space=space, loaded=min(loaded, 100), block=5, streaming=space - 40
            )
        return usual._replace(block=block, loaded=loaded, streaming=usual.space - 40)

    real = SequenceBytes.of
    with (
        mock.patch.object(SequenceBytes, "of", sizes),
        mock.patch.object(partitions, "LEAST_PIECE_CELLS", 7),
        mock.patch.object(partitions, "SIEVE_ABOVE", 0 if sieve else 1e9),
        mock.patch.object(search, "LEAST_COPIED_ROWS", 1),
        mock.patch.object(segments, "NARROW_WIDTH", 0 if wide else 99),
    ):
        yield


@examples(150)
@given(
    paths | customers,
    st.integers(1, 4),
    gaps,
    partition_options(),
    st.tuples(
        st.booleans(),
        st.sampled_from([8, 999]),
        st.sampled_from([0, 230]),
        st.sampled_from([5, 999]),
        st.booleans(),
    ),
)
def test_patterns_equal_brute_force_however_they_are_partitioned(
    rows, least, gap, options, squeeze
):
    longest = 4 if squeeze[1] < 10 else 6
    options |= {"segment_rows": options["segment_rows"] or 12}
    with squeezed(*squeeze):
        found = mined(rows, least, max_gap=gap, max_len=longest, **options)
    assert found == brute_force(rows, least, gap, longest)


def test_a_search_that_runs_out_of_room_goes_on_from_disk():
    rows = [[["a"], ["a", "b"]] * 4] * 3
    drain = partitions.Cut.drain
    with (
        squeezed(False, 999, 170, 999, False),
        mock.patch.object(partitions.Cut, "drain", autospec=True, side_effect=drain) as drained,
    ):
        found = mined(rows, 3, items_per_partition=1, segment_rows=12, max_len=7)
    assert found == brute_force(rows, 3, None, 7)
    assert any(own.args[1] == -1 for own in drained.call_args_list)


@given(
    paths | customers, gaps, st.integers(1, 3), st.integers(1, 9), st.sampled_from(["30M", "1G"])
)
def test_lengths_top_without_and_count(rows, gap, shortest, top, memory):
    rows = [*rows, [["r"], ["a"]]]
    without = [[step for own in row if (step := set(own) - {"r"})] for row in rows]
    expected = {
        p: n for p, n in brute_force(without, 1, gap, 5).items() if sum(map(len, p)) >= shortest
    }
    options = {"max_gap": gap, "min_len": shortest, "max_len": 5, "without": "r", "memory": memory}
    assert mined(rows, 1, **options) == expected
    assert tallytree.mine_sequences(rows, min_count=1, count=True, **options).total == len(expected)
    best = mined(rows, None, top=top, **options)

    def merits(found):
        return sorted((-count, sum(map(len, pattern))) for pattern, count in found.items())

    assert best.items() <= expected.items() and merits(best) == merits(expected)[:top]


@given(paths | customers, gaps, st.integers(1, 3))
def test_all_steps_but_the_last_lead_to_the_last(rows, gap, least):
    counts = brute_force(rows, least, gap, 4)
    expected = {
        (pattern[:-1], pattern[-1:]): (
            n,
            n / counts[pattern[:-1]],
            pytest.approx(n * len(rows) / counts[pattern[:-1]] / counts[pattern[-1:]]),
        )
        for pattern, n in counts.items()
        if pattern[1:] and Fraction(n, counts[pattern[:-1]]) >= Fraction(1, 2)
    }
    rules = tallytree.mine_sequences(rows, None, 0.5, min_count=least, max_gap=gap, max_len=4)
    assert {rule[:2]: (rule.count, rule.confidence, rule.lift) for rule in rules} == expected
    options = {"min_count": least, "max_gap": gap, "max_len": 4}
    tally = tallytree.mine_sequences(rows, None, 0.5, count=True, **options)
    assert (tally.sizes, tally.listed) == (rules.sizes, False)


TIMES = {
    "number": (lambda at: f"{at * 4.5 - 5}", None),
    "nanoseconds": (lambda at: str(1_700_000_000_000_000_000 + at), None),
    "iso": (lambda at: f"2026-0{at + 1}-15T10:00:00", None),
    "zoned": (lambda at: f"2026-01-01T12:00:00+0{9 - at}:00", None),
    "format": (lambda at: f"{20 - at}/0{at + 1}/2026", "%d/%m/%Y"),
}


@given(customers, st.sampled_from(list(TIMES)), st.sampled_from(["sorted", "files", "frame"]), gaps)
def test_order_lines_in_any_order_and_any_files(save, small_blocks, rows, times, source, gap):
    spell, time_format = TIMES[times]
    lines = [
        (f"c{n}", spell(at), x, x.upper())
        for n, row in enumerate(rows)
        for at, step in enumerate(row)
        for x in step
    ]
    lines += [("c0", "never", "r", "skip")]
    if source != "sorted":
        random.Random(0).shuffle(lines)
    names = ("customer", "when", "code", "name")
    parts = [lines] if source == "sorted" else [lines[::2], lines[1::2]]
    files = [
        save("".join(",".join(line) + "\n" for line in [names, *part]), f"{n}.csv")
        for n, part in enumerate(parts)
    ]
    options = {
        "id": "customer",
        "time": "when",
        "item": "code",
        "label": "name",
        "where": "name!=skip",
    }
    with small_blocks(200):
        data = pandas.DataFrame(lines, columns=names) if source == "frame" else files
        found = mined(data, 2, time_format=time_format, max_gap=gap, max_len=4, **options)
    assert found == brute_force(
        [[[x.upper() for x in step] for step in row] for row in rows], 2, gap, 4
    )


@given(paths, customers, st.sampled_from([" ", ",", " > "]), st.sampled_from([12, 1 << 16]))
def test_paths_and_spmf_files(save, small_blocks, rows, marked, sep, block):
    text = "".join(sep.join(x for (x,) in row) + "\r\n" for row in rows)
    numbered = [[[str(ITEMS.index(x)) for x in step] for step in row] for row in marked]
    spmf = "".join("".join(" ".join([*step, "-1 "]) for step in row) + "-2\n" for row in numbered)
    with small_blocks(block), mock.patch("tallytree.sources.formats.long_sequences.LEAST_BLOCK", 9):
        assert mined(save(text), 2, sep=sep, layout="baskets", header=False) == brute_force(rows, 2)
        assert mined(save(spmf, "spmf.txt"), 2, max_len=4) == brute_force(numbered, 2, None, 4)


def test_typed_times_and_labels_and_categories():
    days = pandas.to_datetime(["2026-02-01", "2026-01-01", "2026-01-01"])
    frame = pandas.DataFrame({"customer": 7, "day": days, "product": [3, 1, 2]})
    options = {"id": "customer", "time": "day", "item": "product"}
    found = tallytree.mine_sequences(frame, 1.0, min_len=3, **options)
    assert found.to_pandas()["steps"].tolist() == [((1, 2), (3,))]
    assert found.to_arrow()["steps"].to_pylist() == [[[1, 2], [3]]]
    assert mined(frame, 1, categories=dict.fromkeys([1, 2, 3], "x"), **options) == {
        (("x",),): 1,
        (("x",), ("x",)): 1,
    }


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            "1,2026-01-01,a\n1,03/04/2026,b\n",
            {"time": "day"},
            "line 3: '03/04/2026'.*never guessed",
        ),
        ("1,5,a\n1,2026-01-01,b\n", {"time": "day"}, "line 3: '2026-01-01'.* no number"),
        ("1,5,a\n1,,b\n", {"time": "day"}, "line 3: .* no time"),
        ("1,5,a\n", {}, "--time COL"),
    ],
)
def test_a_time_that_cannot_be_read_is_named(save, text, options, message):
    with refused(InputError, match=message):
        mined(save("customer,day,item\n" + text), 1, id="customer", item="item", **options)


def test_an_explosion_is_refused_and_top_still_answers():
    rows = [list(range(60))] * 2
    with refused(LimitError, match="--max-len"):
        mined(rows, 2)
    assert len(mined(rows, None, top=70)) == 70
    with refused(LimitError, match="more than 5 patterns"):
        mined(rows, 2, max_len=1, max_results=5)


def test_generated_customers_have_the_stated_shape():
    rows = list(baskets("C10.T2.5.S4.I1.25.N300.L50.D3k"))
    steps, cells = (
        sum(map(test, (x for row in rows for x in row))) for test in ((-1).__eq__, (-1).__lt__)
    )
    assert len(rows) == 3000 and 9 < steps / 3000 < 11 and 2.2 < cells / steps < 2.9
    assert rows[:100] == list(baskets("C10.T2.5.S4.I1.25.N300.L50.D100"))


@pytest.mark.process
def test_the_command_writes_each_format(save, tmp_path):
    path = save("tea -1 honey lemons -1 -2\ntea -1 -> -1 lemons honey -1 -2\n", "rows.txt")
    command = "sequences", path, "--min-count", 2, "--min-len", 3
    assert succeed(*command) == "tea -> honey lemons (2)\n"
    assert succeed(*command, "--format", "spmf") == "tea -1 honey lemons -1 #SUP: 2\n"
    steps = [["tea"], ["honey", "lemons"]]
    assert json.loads(succeed(*command, "--format", "jsonl")) == {
        "steps": steps,
        "count": 2,
        "support": 1,
    }
    (row,) = csv.DictReader(succeed(*command, "--format", "csv").splitlines())
    assert json.loads(row["steps"]) == steps
    assert succeed(*command, "--min-confidence", 1) == "tea => honey lemons (2, 1.0)\n"
    assert 'tea -> "->" (1)\n' in succeed("sequences", path, "--min-count", 1)
    succeed(*command, "-o", book := tmp_path / "a.xlsx")
    assert pandas.read_excel(book)["steps"][0] == "tea -> honey, lemons"
    assert "tallytree sequences" in call("mine", path, "--min-count", 1).stderr
