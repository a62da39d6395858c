import gc
import subprocess
import sys
import threading
import time
import weakref
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallytree.resources.crew import in_step
from tallytree.resources.workers import THREADS, check_stop


def own_threads():
    return [thread for thread in threading.enumerate() if thread.name == "tallytree"]


@given(st.integers(0, 30), st.integers(1, 4), st.booleans())
def test_every_call_is_answered_and_few_are_drawn_ahead(count, workers, ordered):
    drawn, results, before = [], [], own_threads()
    calls = (drawn.append(number) or (number,) for number in range(count))
    for result in THREADS.map(lambda number: -number, calls, workers, ordered=ordered):
        assert len(drawn) - len(results) <= workers + 1 + (not ordered)
        results.append(-result)
    assert (results if ordered else sorted(results)) == list(range(count))
    assert own_threads() == before


def test_closing_stops_the_running_tasks_and_waits_for_them():
    started, ended = threading.Event(), []

    def task(number):
        try:
            while number:
                started.set()
                check_stop()
                time.sleep(0.001)
        finally:
            ended.append(number)

    with closing(THREADS.map(task, [(0,), (1,)], 2)) as results:
        next(results)
        started.wait()
    assert ended == [0, 1]


def test_a_failure_reaches_the_caller_and_keeps_nothing_alive():
    class Memory:
        pass

    def task():
        kept.append(weakref.ref(own := Memory()))
        raise KeyError(type(own))

    kept = []
    gc.disable()
    try:
        try:
            list(THREADS.map(task, [()], 1))
        except KeyError:
            kept.append("raised")
        assert kept[0]() is None and kept[1] == "raised"
    finally:
        gc.enable()


@pytest.mark.process
def test_python_ends_quietly_while_results_are_still_wanted():
    script = (
        "from tallytree.resources.workers import THREADS\n"
        "print(next(results := THREADS.map(abs, zip(range(-9, 0)), 2)))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, b"9", b"")


def test_a_crew_ends_when_it_is_interrupted_before_all_have_started(monkeypatch):
    def start_only_one(thread):
        if own_threads() != before:
            raise KeyboardInterrupt
        start(thread)

    start, before, began = threading.Thread.start, own_threads(), time.monotonic()
    monkeypatch.setattr(threading.Thread, "start", start_only_one)
    with pytest.raises(KeyboardInterrupt):
        in_step(lambda number, barrier: barrier.wait(20), 2)
    assert time.monotonic() - began < 10 and own_threads() == before
