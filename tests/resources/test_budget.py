import mmap
import re
import subprocess
import sys

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from systems import linux_only

from tallytree import BudgetError
from tallytree.resources import budget as account
from tallytree.resources import system
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import (
    LEAST_PROCESS_BYTES,
    PARSING_FACTOR,
    THREAD_BYTES,
    Shape,
    Sizes,
    TaskBytes,
)
from tallytree.units import GIB, MIB

limits, workers = st.integers(LEAST_PROCESS_BYTES, 64 * GIB), st.integers(1, 64)


def test_reservations_end_with_their_stage_and_holdings_with_their_scope(budget):
    free = budget.free
    with pytest.raises(KeyError), budget.reserve(5 * MIB, "a stage"):
        assert budget.free == free - 5 * MIB
        raise KeyError
    with budget.scope():
        budget.hold(MIB, "labels")
        assert budget.free == free - MIB
    assert budget.free == free


@given(st.integers(1, 40 * MIB), st.integers(0, 100 * MIB), workers)
def test_the_shares_fit_together(budget, least, more, count):
    budget.workers, free = count, budget.free
    with budget.share(least, least + more, "tasks") as share:
        assert least <= share.each <= least + more and 1 <= share.workers <= count
        assert 0 <= budget.free <= free - share.workers * share.each


@given(st.integers(0, 20 * MIB), st.integers(10**5, 10**7), st.booleans())
def test_advice_covers_the_refused_stage_and_the_later_ones(budget, held, labels, typed):
    shape = Shape(labels, 9 * labels, typed)

    def stages(limit):
        own = Budget(limit, 2, budget.scratch)
        own.hold(held, "the source")
        own.expect(shape)
        own.require(shape.gathering_bytes, "gathering")
        own.hold(shape.label_bytes, "labels")
        own.require(TaskBytes.of(labels, 0).least + THREAD_BYTES, "mining")

    with pytest.raises(BudgetError) as refusal:
        stages(36 * MIB)
    stages(advised := int(re.search(r"Pass --memory (\d+)M", refusal.value.message)[1]) * MIB)
    with pytest.raises(BudgetError):
        stages(advised * 3 // 4)


@given(limits, workers)
def test_a_block_of_text_can_be_parsed_and_grows_with_the_budget(limit, count):
    sizes = Sizes.of_command(limit, count)
    assert sizes.text_block(0) * PARSING_FACTOR + THREAD_BYTES <= sizes.free
    assert sizes.text_block(0) <= Sizes.of_command(2 * limit, count).text_block(0)


@given(limits, workers, st.integers(1, 5000))
def test_a_mining_task_divides_no_more_than_it_has(limit, count, width):
    sizes, task = Sizes.of_command(limit, count), TaskBytes.of(width, 100_000)
    running, each = sizes.divide(*sizes.mining(task, remote=False))
    workspace, pairs = task.divide(each)
    assert workspace > MIB // 2 and pairs >= 0
    assert running * (workspace + pairs + task.buffers) <= sizes.free


@pytest.mark.parametrize(
    ("group", "files"),
    [
        (
            "0::/box",
            {
                "box/memory.max": 900,
                "box/memory.current": 700,
                "box/memory.stat": "inactive_file 100",
                "cpu.max": "100 100",
            },
        ),
        (
            "2:memory:/\n1:cpu:/",
            {
                "memory/memory.limit_in_bytes": 900,
                "memory/memory.usage_in_bytes": 700,
                "memory/memory.stat": "total_inactive_file 100",
                "cpu/cpu.cfs_quota_us": 50,
                "cpu/cpu.cfs_period_us": 100,
            },
        ),
    ],
)
@linux_only
def test_a_container_limits_the_defaults(save, tmp_path, monkeypatch, group, files):
    for name, text in files.items():
        save(str(text), name)
    monkeypatch.setattr(system, "CGROUPS", save(group, "own"))
    monkeypatch.setattr(system, "CGROUP_ROOT", tmp_path)
    assert (system.available_memory(), system.usable_cores()) == (300, 1)


@given(limits, workers, st.integers(0, MIB))
def test_a_little_less_free_memory_leaves_the_block_as_it_is(limit, count, taken):
    sizes = Sizes.of_command(limit, count)
    assert sizes.text_block(taken) == sizes.text_block(0)


@linux_only
def test_a_fault_maps_little_of_a_library_that_was_just_written(tmp_path):
    (path := tmp_path / "fresh.so").write_bytes(b"x" * 16 * MIB)
    with (
        open(path, "rb") as file,
        mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ) as pages,
    ):
        assert system.release_code()
        assert pages[MIB :: 2 * MIB] == b"x" * 8
        regions = psutil.Process().memory_maps()
        assert 0 < sum(own.rss for own in regions if own.path == str(path)) <= 2 * MIB


@linux_only
@pytest.mark.process
def test_a_worker_gives_back_its_heap():
    script = """
import numpy as np
from tallytree.resources.system import resident_bytes
from tallytree.resources.workers import THREADS
np.empty(30 << 20, np.uint8)  # after which glibc keeps up to 60M of each heap
before = resident_bytes()
list(THREADS.map(lambda: np.ones(24 << 20, np.uint8).sum(), [()], 1))
print(resident_bytes() - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 8 * MIB


@pytest.mark.parametrize("code", [20 * MIB, 60 * MIB])
@pytest.mark.parametrize(("known", "later"), [(220 * MIB, 0), (0, 120 * MIB)])
def test_advice_holds_for_every_larger_budget_however_much_code_is_mapped(
    budget, monkeypatch, code, known, later
):
    process = {}

    def imported(module, extra):
        process.update(own=process["own"] + 20 * MIB, code=process["code"] + code)

    def start(limit):
        process.update(own=25 * MIB, code=20 * MIB)
        own = Budget(limit, 1, budget.scratch, whole_process=True)
        own.require(30 * MIB + known, "a footer")
        own.load("a_library", "extra", needed=known)
        own.require(known + later, "pages")

    monkeypatch.setattr(account, "import_extra", imported)
    monkeypatch.setattr(account, "resident_bytes", lambda: sum(process.values()))
    monkeypatch.setattr(account, "release_code", lambda: process.update(code=0) or True)
    for name in ("use_one_heap", "keep_freed"):
        monkeypatch.setattr(account, name, lambda: None)
    with pytest.raises(BudgetError) as refusal:
        start(160 * MIB)
    advised = int(re.search(r"Pass --memory (\d+)M", refusal.value.message)[1])
    for megabytes in range(advised, advised + 300):
        start(megabytes * MIB)
