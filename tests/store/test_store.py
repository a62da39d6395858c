import gzip
import json
import os
import random
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from command import call, succeed
from hypothesis import given
from hypothesis import strategies as st
from mining import KINDS, mined, partition_options
from oracle import baskets
from refusals import refused
from systems import posix_only, with_files_up_to

import tallytree
from tallytree import InputError, RunError
from tallytree.blocks.environment import file_identity
from tallytree.store import layout
from tallytree.store.folders import locked_folder
from tallytree.store.manifest import MANIFEST

FROZEN = Path(__file__).with_name("version-1")
FIRST = [["tea", "jam"], ["tea", "milk"], ["tea", "jam", "café"], ["milk"]]
SECOND = [["ham", 7], ["ham", "milk", 7], [], ["ham", "jam"]]


@pytest.fixture
def store(tmp_path):
    return Path(shutil.copytree(FROZEN, tmp_path / "store"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@given(
    st.lists(baskets().filter(bool), min_size=1, max_size=3),
    st.integers(1, 3),
    st.sampled_from(KINDS),
    st.integers(1, 9),
    partition_options(),
)
def test_appending_equals_mining_everything_at_once(loads, min_count, kind, ordered, options):
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(layout, "MOST_ORDERED", ordered),
    ):
        for rows in loads:
            tallytree.load(rows, folder, again=True, segment_rows=options["segment_rows"])
        everything = [row for rows in loads for row in rows]
        assert mined(folder, min_count, kind=kind, **options) == mined(
            everything, min_count, kind=kind
        )


def test_the_first_format_opens_takes_appends_and_knows_its_rows(store):
    assert mined(store, 1) == mined(FIRST + SECOND, 1)
    facts = tallytree.inspect(store, verify=True)
    assert (facts["transactions"], facts["items"], facts["nodes"]) == (8, 6, 7)
    assert facts["tree"][0] == {"depth": 0, "items": ["tea"], "partial_support": 3}
    with refused(InputError, match="as load 1.*--again"):
        tallytree.load(FIRST[::-1], store)
    assert tallytree.load(FIRST, store, again=True) == 4
    assert mined(store, 2, with_="jam") == mined(2 * FIRST + SECOND, 2, with_="jam")


def test_a_file_is_not_loaded_twice(store, tmp_path):
    first, second = tmp_path / "a.txt", tmp_path / "b.txt"
    first.write_text("a b c\nb c\n")
    second.write_text("x y z\nz\n")
    tallytree.load([first, second], store)
    before = contents(store)
    with refused(InputError, match="already in the store, in load 3"):
        tallytree.load(second, store)
    (tmp_path / "both.gz").write_bytes(gzip.compress(first.read_bytes() + second.read_bytes()))
    with refused(InputError, match="as load 3"):
        tallytree.load(tmp_path / "both.gz", store)
    first.write_text("a b c\nb c\nc\n")
    with refused(InputError, match="The start of"):
        tallytree.load(first, store)
    assert contents(store) == before


def test_other_folders_newer_stores_and_second_writers_are_refused(store, tmp_path):
    with refused(InputError, match="is not a store"):
        tallytree.load(FIRST, tmp_path)
    with refused(InputError, match="str or int"):
        tallytree.load([[1.5]], tmp_path / "new")
    assert os.listdir(tmp_path) == ["store"]
    with locked_folder(store, "store"):
        with refused(InputError, match="Another run"):
            tallytree.load([["a"]], store)
        assert mined(store, 3)
    (store / MANIFEST).write_text(json.dumps({"version": 3}))
    with refused(InputError, match="version 3.*Upgrade"):
        mined(store, 1)


@pytest.mark.process
def test_damage_is_reported_and_never_changes_a_count(store):
    whole, chance = contents(store), random.Random(0)
    expected = sorted(succeed("mine", store, "--min-count", 1).splitlines())
    for name, data in whole.items():
        for at in chance.sample([at for at, byte in enumerate(data) if byte not in b"\0 \n"], 8):
            (store / name).write_bytes(data[:at] + bytes([data[at] ^ 0x44]) + data[at + 1 :])
            done = call("mine", store, "--min-count", 1)
            assert sorted(done.stdout.splitlines()) == expected or (
                done.returncode in (1, 2) and "tallytree: " in done.stderr
            )
            with pytest.raises((RunError, InputError)):
                tallytree.inspect(store, verify=True)
        (store / name).write_bytes(data)


@pytest.mark.process
@posix_only
def test_a_full_disk_leaves_the_old_data(store, quest_file):
    before, full = contents(store), with_files_up_to(2_000_000)  # which any scratch file fits
    done = call("load", quest_file, "--store", store, "--memory", "64M", **full)
    assert done.returncode == 1 and f"Cannot write to {store}" in done.stderr
    assert contents(store) == before


@posix_only
def test_a_store_that_is_renamed_while_open_is_not_called_damaged(store, tmp_path):
    with tallytree.mine(store, min_count=1) as found:
        assert mined(store.rename(tmp_path / "moved"), 1) == mined(FIRST + SECOND, 1)
        assert found.count(["tea"]) == 3
    with pytest.raises(RunError, match="moved or deleted"):
        file_identity(store / "load.mdb")
    denied = PermissionError(13, "Permission denied")
    with (
        mock.patch("tallytree.blocks.environment.open", side_effect=denied, create=True),
        refused(InputError, match="Cannot read .*Permission denied"),
    ):
        mined(shutil.copytree(FROZEN, tmp_path / "closed"), 1)


@posix_only
def test_a_new_store_and_the_output_are_flushed_before_they_count(tmp_path):
    flushed = []
    with mock.patch("os.fsync", lambda descriptor: flushed.append(os.fstat(descriptor).st_ino)):
        tallytree.load(FIRST, tmp_path / "new" / "store")
        tallytree.mine(FIRST, min_count=1).write(tmp_path / "out.txt")
    paths = tmp_path, tmp_path / "new", tmp_path / "out.txt"
    assert {path.stat().st_ino for path in paths} <= set(flushed)
