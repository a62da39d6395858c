"""Where tasks run. A task is a module-level function of plain, picklable arguments."""

import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tallytree.resources.system import arena, trim_thread_heap

LISTENING_SECONDS = 0.2  # not every system lets Ctrl-C end a wait
IDLE_SECONDS = 0.002  # a thread that has run for less has little to give back
_thread = threading.local()


class Executor(Protocol):
    """Threads here, or a cluster that shares the scratch folder."""

    remote: bool

    def slots(self, local_workers: int) -> int:
        """How many tasks run at once, where this process has room for `local_workers`."""

    def map[Result](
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


def in_flight[Pending](
    submit: Callable[[tuple[Any, ...]], Pending],
    first_done: Callable[[Sequence[Pending]], Pending],
    calls: Iterable[tuple[Any, ...]],
    running: list[Pending],
    most: int,
    ordered: bool,
) -> Iterator[Pending]:
    """Keep `most` calls submitted, and yield each as it is done. Those left stay in `running`."""

    def next_done() -> Pending:
        running.remove(done := first_done(running[:1] if ordered else running))
        return done

    for call in calls:
        finished = [next_done()] if len(running) == most else []
        running.append(submit(call))
        del call
        while finished:
            yield finished.pop()
    while running:
        yield next_done()


class Threads:
    """Tasks never run on the calling thread, which stays free to hear signals."""

    remote = False

    def slots(self, local_workers: int) -> int:
        return local_workers

    def map[Result](
        self,
        task: Callable[..., Result],
        calls: Iterable[tuple[Any, ...]],
        workers: int,
        *,
        ordered: bool = True,
    ) -> Generator[Result]:
        with closing(_Pool(task, workers)) as pool:
            # Where order does not matter, a call waits in the queue for the next worker.
            most = workers + (not ordered)
            yield from map(
                _Job.result, in_flight(pool.submit, pool.first_done, calls, [], most, ordered)
            )

    def close(self) -> None:
        pass


class _Job:
    value: Any = None
    error: BaseException | None = None
    done = False

    def __init__(self, call: tuple[Any, ...]) -> None:
        self._call = call

    def run(self, task: Callable[..., Any]) -> None:
        try:
            self.value = task(*self._call)
        except BaseException as error:
            self.error = error
        self._call, self.done = (), True

    def result(self) -> Any:
        try:
            if self.error:
                raise self.error
            return self.value
        finally:
            self.error = None  # or its traceback would make a cycle, and hold the task's memory


class _Pool:
    """concurrent.futures takes a twentieth of a small run to import."""

    def __init__(self, task: Callable[..., Any], workers: int) -> None:
        self._task, self._workers, self._closed = task, workers, False
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._news: SimpleQueue[None] = SimpleQueue()
        self._threads: list[threading.Thread] = []

    def submit(self, call: tuple[Any, ...]) -> _Job:
        self._jobs.put(job := _Job(call))
        if len(self._threads) < self._workers:
            # A daemon, since a caller that is still suspended at exit never closes the pool.
            self._threads.append(threading.Thread(None, self._work, "tallytree", daemon=True))
            self._threads[-1].start()
        return job

    def _work(self) -> None:
        stop_when(lambda: self._closed)
        while (job := self._jobs.get()) and not self._closed:
            job.run(self._task)
            del job
            self._news.put(None)
        if time.thread_time() > IDLE_SECONDS:
            trim_thread_heap()

    def first_done(self, jobs: Sequence[_Job]) -> _Job:
        while not (done := [job for job in jobs if job.done]):
            with suppress(Empty):
                self._news.get(timeout=LISTENING_SECONDS)
        return done[0]

    def close(self) -> None:
        self._closed = True
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            if thread.is_alive() and not sys.is_finalizing():
                thread.join()


THREADS = Threads()


def workspace(size: int) -> NDArray[np.uint8]:
    """This thread's working memory, kept from task to task because fresh pages are slow."""
    if len(getattr(_thread, "space", ())) != size:
        _thread.space = None
        _thread.space = arena(size, huge_pages=True)
    return _thread.space


def release_workspace() -> None:
    _thread.space = ()


@contextmanager
def workspace_from(pool: list[Any]) -> Iterator[None]:
    """For a thread that must not keep its workspace when its task has ended."""
    with suppress(IndexError):
        _thread.space = pool.pop()
    try:
        yield
    finally:
        pool.append(getattr(_thread, "space", ()))
        _thread.space = ()
