"""Run tasks on a Dask cluster. Dask places them, and runs them again if a worker is lost."""

import logging
import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import distributed

from tallytree.errors import InputError, RunError
from tallytree.resources import progress
from tallytree.resources.sizes import within
from tallytree.resources.system import keep_freed, trim_heap
from tallytree.resources.workers import check_stop, in_flight, stop_when, workspace_from
from tallytree.units import MIB
from tallytree.version import __version__

CONNECTING_SECONDS = 5
DESERTED_SECONDS = 60
STOPPING_SECONDS = 0.7
QUEUED = 2  # jobs for each thread, so that none waits for the round trip
# Dask spends milliseconds on a job, so short calls travel together.
JOB_SECONDS, MOST_CALLS = 0.2, 16
KEPT_BYTES = 16 * MIB  # Dask has its workers return freed memory at once, and fresh pages are slow
LOST = "the cluster has lost all its workers"
PAUSED = "Dask has paused all its workers for lack of memory. Give them more, or lower --memory"

_workspaces: list[Any] = []  # on a worker


class Cluster:
    remote = True

    def __init__(self, client: Any, address: str | None, folder: Path) -> None:
        self._folder, self._owned, self._threads = folder, client is None, 0
        self._client = _connect(address) if client is None else client
        try:
            self._threads = self._check_workers()
        except BaseException:
            self.close()
            raise

    def _check_workers(self) -> int:
        def probe(folder: str) -> tuple[str, bool]:  # nested, so that it travels by value
            try:
                version = import_module("tallytree").__version__
            except ImportError:
                version = "missing"
            return version, os.access(folder, os.R_OK | os.W_OK)

        with suppress(TimeoutError):  # also if they are paused, which may pass
            self._client.wait_for_workers(1, timeout=CONNECTING_SECONDS)
        if not self._client.nthreads():
            raise InputError("The scheduler has no workers. Start some with `dask worker`.")
        for worker, (version, sees) in self._client.run(probe, str(self._folder)).items():
            if version != __version__:
                raise InputError(
                    f"The version of tallytree is {version} on the worker {worker}, and "
                    f"{__version__} here. Install the same one everywhere."
                )
            if not sees:
                raise InputError(
                    f"The worker {worker} cannot see the scratch folder {self._folder.parent}. "
                    "Pass --scratch DIR on a file system that all workers share, at the same path, "
                    "and run them as the same user."
                )
        return sum(self._client.nthreads().values())

    def slots(self, local_workers: int) -> int:
        return self._threads

    def map[Result](
        self,
        task: Callable[..., Result],
        calls: Iterable[tuple[Any, ...]],
        workers: int,
        *,
        ordered: bool = True,
    ) -> Generator[Result]:
        wanted = self._folder / f"wanted-{os.urandom(8).hex()}"
        wanted.touch()
        running: list[Any] = []
        news: SimpleQueue[None] = SimpleQueue()
        size, waiting = 1, iter(calls)

        def submit(batch: tuple[Any, ...]) -> Any:
            key = f"{task.__name__}-{os.urandom(16).hex()}"
            future = self._client.submit(Job(task, list(batch), str(wanted)), key=key)
            future.add_done_callback(lambda future: news.put(None))
            return future

        batches = iter(lambda: tuple(islice(waiting, size)), ())
        first_done = partial(self._first_done, news)
        try:
            with _losses_named():
                for done in in_flight(
                    submit, first_done, batches, running, QUEUED * workers, ordered
                ):
                    results, seconds = done.result()
                    size = within(1, JOB_SECONDS * len(results) / (seconds + 1e-6), MOST_CALLS)
                    yield from results
        finally:
            wanted.unlink(missing_ok=True)
            if running:  # they must stop writing before the scratch folder is deleted
                with suppress(Exception):
                    distributed.wait(list(running), STOPPING_SECONDS)

    def _first_done(self, news: SimpleQueue[None], futures: Sequence[Any]) -> Any:
        idle = 0
        while not (done := [future for future in futures if future.done()]):
            try:
                news.get(timeout=1)
            except Empty:
                workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
                idle = 0 if any(worker["status"] == "running" for worker in workers) else idle + 1
                if idle == CONNECTING_SECONDS:
                    progress.say(f"Waiting: {PAUSED if workers else LOST}.")
                if idle > DESERTED_SECONDS:
                    raise RunError(
                        f"The run cannot go on: {PAUSED if workers else LOST}."
                    ) from None
        return done[0]

    def close(self) -> None:
        if self._threads:
            self._threads = 0
            with suppress(Exception):  # the cluster may be gone
                self._client.run(give_back_memory, callback_timeout=CONNECTING_SECONDS)
        if self._owned:
            self._client.close(CONNECTING_SECONDS)


def give_back_memory() -> None:
    _workspaces.clear()
    keep_freed()
    trim_heap()


class Job:
    """Some calls, wrapped so that Dask does not look for keys in their arguments."""

    def __init__(self, task: Callable[..., Any], calls: list[tuple[Any, ...]], wanted: str) -> None:
        self._task, self._calls, self._wanted = task, calls, wanted
        self._looked = 0.0

    def __call__(self) -> tuple[list[Any], float]:
        """The results, and the seconds that they took."""
        start = time.monotonic()
        keep_freed(KEPT_BYTES)
        stop_when(self._unwanted)
        try:
            with workspace_from(_workspaces):
                check_stop()
                return [self._task(*call) for call in self._calls], time.monotonic() - start
        finally:
            stop_when(None)

    def _unwanted(self) -> bool:
        if time.monotonic() < self._looked + STOPPING_SECONDS / 4:
            return False
        self._looked = time.monotonic()
        return not os.path.exists(self._wanted)


def _connect(address: str | None) -> Any:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        return distributed.Client(
            address, timeout=CONNECTING_SECONDS, set_as_default=False, direct_to_workers=False
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the scheduler at {address}: {error}.") from None


@contextmanager
def _losses_named() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker:
        raise RunError(
            "A task lost its worker several times. Give each worker more memory than --memory "
            "for each of its threads."
        ) from None
    except CancelledError, distributed.comm.CommClosedError:
        raise RunError("The connection to the scheduler was lost.") from None
