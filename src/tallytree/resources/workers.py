"""Where tasks run. A task is a module-level function of plain, picklable arguments."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, Protocol, TypeVar

Result = TypeVar("Result")
_thread = threading.local()


class Executor(Protocol):
    """Threads here, or a cluster that shares the scratch folder."""

    remote: bool

    def slots(self, local_workers: int) -> int:
        """How many tasks run at once, where this process has room for `local_workers`."""

    def map(
        self,
        task: Callable[..., Result],
        calls: Iterable[tuple[Any, ...]],
        workers: int,
        *,
        ordered: bool = True,
    ) -> Generator[Result]:
        """Yield task(*call) for each call, drawing a call only when a worker is free for it.

        At most `workers` calls, plus the one being drawn and the result last yielded, are alive.
        Without `ordered`, one more waits its turn.
        Closing the generator stops the tasks that are still running.
        """

    def close(self) -> None: ...


class Stopped(Exception):
    """Ends a task whose caller has gone."""


def check_stop() -> None:
    """Long tasks call this often, so that Ctrl-C and failures elsewhere end them."""
    unwanted: Callable[[], bool] | None = getattr(_thread, "unwanted", None)
    if unwanted is not None and unwanted():
        raise Stopped


def stop_when(unwanted: Callable[[], bool] | None) -> None:
    """Say what `check_stop` asks on this thread."""
    _thread.unwanted = unwanted


class Threads:
    """Tasks never run on the calling thread, which stays free to hear signals."""

    remote = False

    def slots(self, local_workers: int) -> int:
        return local_workers

    def map(
        self,
        task: Callable[..., Result],
        calls: Iterable[tuple[Any, ...]],
        workers: int,
        *,
        ordered: bool = True,
    ) -> Generator[Result]:
        stop = threading.Event()
        running: deque[Future[Result]] = deque()

        def next_done() -> Future[Result]:
            done = running[0] if ordered else wait(running, None, FIRST_COMPLETED).done.pop()
            running.remove(done)
            return done

        with ThreadPoolExecutor(workers, "tallytree", stop_when, (stop.is_set,)) as pool:
            try:
                for call in calls:
                    # Where order does not matter, a call waits in the queue for the next worker.
                    full = len(running) == workers + (not ordered)
                    finished = [next_done().result()] if full else []
                    running.append(pool.submit(task, *call))
                    del call
                    while finished:
                        yield finished.pop()
                while running:
                    yield next_done().result()
            finally:
                stop.set()

    def close(self) -> None:
        pass


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
