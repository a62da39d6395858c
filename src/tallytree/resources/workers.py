"""Where tasks run. A task is a module-level function of plain, picklable arguments."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tallytree.resources.system import arena

LISTENING_SECONDS = 0.2  # not every system lets Ctrl-C end a wait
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
        stop = threading.Event()
        with ThreadPoolExecutor(workers, "tallytree", stop_when, (stop.is_set,)) as pool:
            try:
                # Where order does not matter, a call waits in the queue for the next worker.
                most = workers + (not ordered)
                futures = in_flight(
                    lambda call: pool.submit(task, *call), _first_done, calls, [], most, ordered
                )
                yield from map(Future.result, futures)
            finally:
                stop.set()

    def close(self) -> None:
        pass


def _first_done[Result](futures: Sequence[Future[Result]]) -> Future[Result]:
    while not (done := wait(futures, LISTENING_SECONDS, FIRST_COMPLETED).done):
        pass
    return done.pop()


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
