"""Kill `load` and `mine --checkpoint` at 100 seeded random moments."""

import itertools
import os
import random
import re
import shutil
import time
from contextlib import suppress
from unittest import mock

import pytest
from command import start, succeed, wait_until
from hypothesis import given
from hypothesis import strategies as st
from mining import KINDS, forced, mined
from oracle import baskets
from repeats import seeds
from systems import KILLED, WINDOWS, budget_of

import tallytree
from tallytree import InputError
from tallytree.engine.checkpoint import Journal

ROUNDS, KILLS = 5, 10


def timed(words, scratch, kill_after=None):
    """The seconds from when the run has started up until its end, and whether it was killed."""
    shutil.rmtree(scratch, ignore_errors=True)
    process = start(*words, "--scratch", scratch)
    wait_until(lambda: os.listdir(scratch), process)
    began = time.monotonic()
    if kill_after is not None:
        time.sleep(kill_after)
        process.kill()
    errors = process.communicate()[1]
    assert process.returncode in (0, *KILLED), errors
    return time.monotonic() - began, process.returncode != 0


@pytest.mark.process
@pytest.mark.parametrize("seed", seeds(ROUNDS, quick=1))
def test_a_killed_load_leaves_the_old_rows_or_the_new(seed, quest_file, tmp_path):
    store, chance = tmp_path / "store", random.Random(seed)
    words = "load", quest_file, "--store", store, "--again", "--memory", budget_of(64)
    seconds, _ = timed(words, tmp_path / "scratch")
    once, loads, kills = mined(quest_file, 1500), 1, 0
    while kills < KILLS:
        killed = timed(words, tmp_path / "scratch", chance.uniform(0, seconds))[1]
        now = len(tallytree.inspect(store, verify=True)["loads"])
        assert now == loads + 1 or (killed and now == loads)
        assert mined(store, 1500 * now) == {items: count * now for items, count in once.items()}
        loads, kills = now, kills + killed
    succeed(*words)
    # On Windows an empty draft stays for a minute, since a live run may be about to lock it.
    assert sum(not WINDOWS or path.stat().st_size > 0 for path in store.iterdir()) == loads + 2


@pytest.mark.process
@pytest.mark.parametrize("seed", seeds(ROUNDS, quick=1))
def test_a_killed_run_resumes_without_loss_or_repeats(seed, quest_file, tmp_path):
    output, checkpoint, chance = tmp_path / "out.txt", tmp_path / "kept", random.Random(seed)
    question = "mine", quest_file, "--min-count", 30, "--kind", KINDS[seed % 3]
    words = *question, "-o", output, "--checkpoint", checkpoint
    seconds, _ = timed(words, tmp_path / "scratch")
    expected, kills = sorted(succeed(*question).splitlines()), 0
    while kills < KILLS:
        output.unlink(missing_ok=True)
        options = "--items-per-partition", chance.randint(1, 9)
        killed = timed((*words, *options), tmp_path / "scratch", chance.uniform(0, seconds))[1]
        kills += killed
        if output.exists() or not killed:
            assert sorted(output.read_text().splitlines()) == expected
    succeed(*words)
    assert sorted(output.read_text().splitlines()) == expected and not checkpoint.exists()


def interrupted_after(partitions):
    real, calls = Journal.finished, itertools.count(1)

    def finished(self, *found):
        real(self, *found)
        if next(calls) == partitions:
            raise KeyboardInterrupt

    return mock.patch.object(Journal, "finished", finished)


@given(
    baskets().filter(bool),
    st.sampled_from(KINDS),
    st.none() | st.integers(1, 9),
    st.integers(1, 4),
    st.booleans(),
)
def test_any_question_resumes(tmp_path, rows, kind, top, partitions, counted):
    question = {"kind": kind, "top": top, "items_per_partition": 1}
    with suppress(KeyboardInterrupt), interrupted_after(partitions), forced(counted=counted):
        mined(rows, 1, checkpoint=tmp_path / "kept", **question)
    assert mined(rows, 1, checkpoint=tmp_path / "kept", **question) == mined(rows, 1, **question)


def test_finished_partitions_are_skipped_unless_damaged_and_changes_are_refused(tmp_path):
    rows = [list("abcd"), list("bcde"), list("ace"), list("bd")]
    options = {"checkpoint": tmp_path / "kept", "items_per_partition": 1}
    with pytest.raises(KeyboardInterrupt), interrupted_after(3):
        mined(rows, 1, **options)
    with pytest.raises(InputError, match="another question"):
        mined(rows, 2, **options)
    with pytest.raises(InputError, match="another data set"):
        mined([list("abce"), list("bcd"), list("acde"), list("bd")], 1, **options)
    (journal,) = tmp_path.glob("kept/*/journal")
    journal.with_name(re.search(r"\w+\.blocks", journal.read_text())[0]).write_bytes(b"")
    with tallytree.mine(rows, min_count=1, **options) as found:
        assert found.stats["resumed_partitions"] == 2
        assert {frozenset(items): count for items, count in found} == mined(rows, 1)
