"""A real scheduler and two worker processes, on the loopback address."""

import os
import socket
from functools import partial
from unittest import mock

import dask.config
import psutil
import pytest
from command import call, start, succeed, wait_until
from distributed import Client, LocalCluster
from distributed.core import Status
from mining import mined
from systems import budget_of

import tallytree
from tallytree import InputError, RunError
from tallytree.resources import cluster

pytestmark = pytest.mark.process


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
    with (
        # Otherwise a worker that takes 15 s to start again is given up.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10m"}),
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as workers,
        Client(workers) as client,
    ):
        yield client


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
def test_itemsets_equal_the_local_ones(client, quest_file, kind):
    assert mined(quest_file, 200, kind=kind, client=client, memory="24M") == mined(
        quest_file, 200, kind=kind
    )


@pytest.mark.parametrize("gap", [None, 2])
def test_sequences_equal_the_local_ones(client, quest_file, gap):
    real, tasks = client.submit, set()
    find = partial(tallytree.mine_sequences, quest_file, min_count=300, max_gap=gap)
    with mock.patch.object(client, "submit", lambda job, key: tasks.add(key) or real(job, key=key)):
        assert sorted(find(client=client, memory="24M")) == sorted(find()) != []
    assert any(key.startswith("mine_first_items") for key in tasks)


def test_every_stage_runs_on_the_workers_and_may_run_twice(client, quest_file, tmp_path):
    real, tasks = client.submit, set()

    def twice(job, key):
        tasks.add(key.partition("-")[0])
        real(job, key=f"{key}-first").result()
        return real(job, key=key)

    with mock.patch.object(client, "submit", twice):
        tallytree.load(quest_file, tmp_path / "store", client=client)
        assert mined(tmp_path / "store", 400, client=client) == mined(quest_file, 400)
    assert tasks >= {"parse_range", "sort_chunk", "cut_and_store", "grow_partition"}


def test_rules_survive_the_loss_of_a_worker(client, quest_file, tmp_path):
    words = "rules", quest_file, "--min-count", 300, "--min-confidence", 0.9, "--sort", "antecedent"
    remote = (
        "--scheduler",
        client.scheduler.address,
        "--scratch",
        tmp_path,
        "--memory",
        budget_of(64),
    )
    workers = client.run(os.getpid)
    process = start(*words, *remote, "--items-per-partition", 2, "-o", tmp_path / "out.txt")
    assert wait_until(lambda: len(list(tmp_path.glob("*/ttrees*/*"))) > 5, process)
    psutil.Process(workers.popitem()[1]).kill()
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0, errors
    assert (
        sorted((tmp_path / "out.txt").read_text().splitlines())
        == sorted(succeed(*words).splitlines())
        != []
    )
    assert os.listdir(tmp_path) == ["out.txt"]
    client.wait_for_workers(2, timeout=120)


def test_a_run_whose_workers_are_all_paused_ends_and_says_so(client, monkeypatch):
    def set_status(dask_worker, name):
        dask_worker.memory_manager.memory_pause_fraction = False
        dask_worker.status = Status[name]

    monkeypatch.setattr(cluster, "DESERTED_SECONDS", 1)
    monkeypatch.setattr(cluster, "CONNECTING_SECONDS", 1)
    client.run(set_status, name="paused")
    try:
        with pytest.raises(RunError, match="paused all its workers"):
            mined([["a", "b"]], 1, client=client)
    finally:
        client.run(set_status, name="running")


def test_an_unfit_cluster_is_refused_at_the_start(client, tmp_path):
    with (
        mock.patch.object(cluster, "__version__", "9"),
        pytest.raises(InputError, match="and 9 here"),
    ):
        mined([["a"]], 1, client=client)
    with pytest.raises(InputError, match="cannot see the scratch folder"):
        cluster.Cluster(client, None, tmp_path / "elsewhere")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        done = call("mine", "-", "--min-count", 1, "--scheduler", address, input="a")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "Cannot reach" in done.stderr
