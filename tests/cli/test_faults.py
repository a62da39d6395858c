"""Each fault gives one message and the right status, and leaves nothing behind."""

import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import psutil
import pytest
from command import call, files_in, start, succeed, wait_until
from mining import mined
from systems import WINDOWS, WINE, budget_of, posix_only, with_files_up_to

import tallytree
from tallytree.scale.measure import measure_tallytree
from tallytree.ttree import growth
from tallytree.units import parse_bytes

pytestmark = pytest.mark.process
SLOW = "--min-count", 1, "--kind", "closed", "--scratch", "scratch", "-o", "out.txt"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out.txt").write_text("earlier")
    (tmp_path / "scratch").mkdir()
    return tmp_path


def assert_untouched(folder):
    assert not os.listdir(folder / "scratch")
    assert files_in(folder) == ["out.txt"] and (folder / "out.txt").read_text() == "earlier"


def start_mining(source, folder, **settings):
    process = start("mine", source, *SLOW, "--quiet", **settings)
    assert wait_until(lambda: list(folder.glob("scratch/*/ttrees*/*")), process)
    return process


@pytest.mark.parametrize(
    ("words", "text", "cause"),
    [
        ("absent.csv --min-count 1", "", "No such file"),
        ("- --min-count 1", "\n\n", "empty"),
        ("- --min-count 1", "a\0b", "binary"),
        ("- --min-support 1.5", "a b", "at most 1.0"),
        ("- --min-count 1 --memory 20M", "a b", "Pass --memory" if WINDOWS else "48M"),
        ("- --min-count 1 -o nowhere/out.txt", "a b", "no folder"),
        ("- --min-count 1 --max-scratch 10", "a b", "--max-scratch"),
        ("- --min-count 2", (" ".join(map(str, range(80))) + "\n") * 3, "--max-len"),
        (f"- --min-count 1 --memory {budget_of(48)}", "a" * 20_000_000, "Pass --memory"),
    ],
    ids=lambda value: value[:40],
)
def test_unusable_input(folder, words, text, cause):
    output = [] if " -o " in words else ["-o", "out.txt"]
    done = call("mine", *output, "--scratch", "scratch", "--quiet", *words.split(), input=text)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and cause in done.stderr
    assert_untouched(folder)


@pytest.mark.parametrize("name", ["CTRL_BREAK_EVENT"] if WINDOWS else ["SIGINT", "SIGTERM"])
@pytest.mark.skipif(WINE, reason="Wine delivers no Ctrl-Break")
def test_a_signal_is_answered_promptly(folder, quest_file, name):
    own_group = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    process = start_mining(quest_file, folder, creationflags=own_group)
    process.send_signal(getattr(signal, name))
    assert process.communicate(timeout=5)[1] == "tallytree: Interrupted.\n"
    assert process.returncode == 130
    assert_untouched(folder)


@pytest.mark.parametrize("most", [100_000, 2_000_000, 20_000_000])
@posix_only
def test_a_full_disk(folder, quest_file, most):
    done = call(
        "mine", quest_file, "--min-count", 4, *SLOW[4:], "--quiet", **with_files_up_to(most)
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "Cannot write" in done.stderr
    assert_untouched(folder)


def test_a_closed_pipe(folder, quest_file):
    process = start("mine", quest_file, "--min-count", 50, "--scratch", "scratch", "--quiet")
    process.stdout.readline()
    process.stdout.close()
    with process:
        assert (process.stderr.read().count("\n"), process.wait()) == (1, 141)
    assert_untouched(folder)


def test_the_next_run_sweeps_up_after_a_kill_but_spares_a_live_run(folder, quest_file):
    process = start_mining(quest_file, folder)
    psutil.Process(process.pid).suspend()
    other = "mine", "-", "--min-count", 1, "--scratch", "scratch"
    succeed(*other, input="a b")
    assert len(os.listdir("scratch")) == 1
    process.kill()
    process.communicate()
    succeed(*other, input="a b")
    assert_untouched(folder)


def test_errors_of_a_source_and_of_a_worker_reach_the_caller(folder, quest_file):
    def source():
        yield from [["a", "b"]] * 300_000
        raise KeyError("halfway")

    with pytest.raises(KeyError, match="halfway"):
        tallytree.mine(source(), min_count=1, scratch="scratch")
    with (
        mock.patch.object(growth, "_grow_loaded", side_effect=KeyError("worker")),
        pytest.raises(KeyError, match="worker"),
    ):
        tallytree.mine(quest_file, min_count=50, scratch="scratch")
    assert_untouched(folder)


def test_calls_from_threads_do_not_disturb_each_other(quest_file):
    def find(count):
        return mined(quest_file, count, scratch="scratch", memory="64M")

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(find, (600, 700, 800))) == list(map(find, (600, 700, 800)))


def test_the_budget_holds_and_changes_no_result(folder, quest_file):
    outputs = []
    for memory in (budget_of(48), "1G"):
        words = "--min-count", 100, "--sort", "items", "--workers", 16, "--stats", "stats.json"
        outputs.append(succeed("mine", quest_file, *words, "--memory", memory))
        stats = json.loads((folder / "stats.json").read_text())
        assert 0 < stats["peak_rss_bytes"] <= stats["memory_bytes"]
    assert outputs[0] == outputs[1] != ""


def test_paths_and_labels_beyond_ascii_whatever_the_locale(folder, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp437")
    (home := folder / "données 数据").mkdir()
    for name in ("à.txt", "é.txt"):
        (home / name).write_bytes(f"茶 café\n茶 {name}\n".encode())
    scratch = "--scratch", home / "临时"
    succeed("load", home / "*.txt", "--store", home / "库", "--layout", "baskets", *scratch)
    question = home / "库", "--min-count", 2, "--sort", "count", *scratch
    done = call("mine", *question)
    assert done.stdout.startswith("茶 (4)\n") and "库" in done.stderr
    succeed("rules", *question, "--min-confidence", 1, "-o", home / "règles.csv")
    assert succeed("recommend", home / "règles.csv", "café").startswith("茶\tcafé => 茶")


def test_a_pattern_of_items_is_never_taken_for_files(folder):
    words = "mine", "-", "--min-count", 1, "--without-matching", "out*"
    assert succeed(*words, input="outlet\ntea\ntea\n") == "tea (2)\n"


@pytest.mark.parametrize(
    ("name", "row", "options"),
    [
        ("a.csv", lambda items: f"{len(items)},{'|'.join(items)}", ["--item-sep", "|"]),
        ("a.csv", lambda items: f"{len(items)},[{' '.join(items)}]", []),
        ("a.jsonl", lambda items: f'{{"items": [{",".join(items)}]}}', []),
    ],
    ids=["item-sep", "list", "json"],
)
@pytest.mark.parametrize("size", [60_000, 400_000])
def test_a_first_cell_of_many_items_keeps_the_budget(folder, name, row, options, size):
    rows = [row(list(map(str, range(length)))) for length in (size, *range(3, 12))]
    (folder / name).write_text("\n".join(["id,items"] * (name == "a.csv") + rows))
    words = "mine", name, "--item", "items", *options, "--min-count", 9, "--count", "--workers", 1
    run = measure_tallytree(*words, "--memory", budget_of(48))
    assert run.peak_rss_bytes <= parse_bytes(budget_of(48))
    assert run.status == "ok" or "Pass --memory" in run.problem
