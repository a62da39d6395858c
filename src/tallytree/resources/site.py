"""Where a forest is partitioned and mined: by all the workers, or inside one task."""

from __future__ import annotations

import mmap
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.resources.budget import arena
from tallytree.resources.workers import Executor, Result
from tallytree.units import KIB, MIB

BYTES_PER_PAIR = 5  # its support, and whether it is frequent
BLOCKS_IN_FLIGHT = 8  # copies on the way to and from LMDB, and the pages that it maps
_thread = threading.local()


class Inline:
    """Runs tasks inside a task."""

    remote = False

    def slots(self, local_workers: int) -> int:
        return 1

    def map(
        self,
        task: Callable[..., Result],
        calls: Iterable[tuple[Any, ...]],
        workers: int,
        *,
        ordered: bool = True,
    ) -> Generator[Result]:
        return (task(*call) for call in calls)

    def close(self) -> None:
        pass


class Site(NamedTuple):
    """What the work may spend. Sizes in memory are for each worker."""

    workspace: int  # bytes for the kernels
    spare: int  # bytes for pair counts
    folder: Path  # for the waves
    wave_bytes: int  # on disk, if the leading items allow it
    disk_bytes: int  # that there are
    shared: bool = False  # whether the folder is shared between machines
    items_per_partition: int | None = None
    executor: Executor = Inline()
    workers: int = 1

    def map(
        self, task: Callable[..., Result], calls: Iterable[tuple[Any, ...]]
    ) -> Generator[Result]:
        return self.executor.map(task, calls, self.workers, ordered=False)

    def beside(self, wave_bytes: int) -> Site:
        """What is left for the waves below one that takes this much of the disk."""
        return self._replace(
            wave_bytes=max(self.wave_bytes - wave_bytes, self.wave_bytes // 8),
            disk_bytes=self.disk_bytes - wave_bytes,
        )

    def inside_task(self) -> Site:
        """One worker's part."""
        return self._replace(
            wave_bytes=self.wave_bytes // self.workers,
            disk_bytes=self.disk_bytes // self.workers,
            executor=Inline(),
            workers=1,
        )


class TaskBytes(NamedTuple):
    """The memory of a mining task."""

    buffers: int  # outside the workspace: the blocks being read and written, and arrays by item
    least: int
    good: int  # below this, one more worker does not pay
    most: int
    pairs: int  # for all of its pair counts

    def divide(self, each: int) -> tuple[int, int]:
        """The workspace, and the spare bytes for pair counts."""
        spare = min((each - self.least) // 5, self.pairs)
        rest = each - self.buffers - spare
        return (rest - BLOCKS_IN_FLIGHT * block_bytes(rest)) // 64 * 64, spare


def block_bytes(workspace: int) -> int:
    """Where a bundle, a write transaction and a read of a partition end."""
    return min(256 * KIB, workspace // 32)


def task_bytes(width: int, largest_block: int) -> TaskBytes:
    buffers = 3 * MIB // 2 + 3 * largest_block + 48 * width
    least = buffers + 3 * MIB // 2 + 96 * width
    return TaskBytes(
        buffers, least, least + 3 * MIB, least + 320 * MIB, 2 * BYTES_PER_PAIR * width**2
    )


def workspace(size: int) -> NDArray[np.uint8]:
    """This thread's working memory, kept from task to task because fresh pages are slow."""
    if len(getattr(_thread, "space", ())) != size:
        _thread.space = None
        _thread.space = arena(size)
        with suppress(AttributeError, OSError):  # only Linux has huge pages
            if size > 2 * MIB:
                _thread.space.base.obj.madvise(mmap.MADV_HUGEPAGE, MIB)
    return _thread.space


@contextmanager
def workspace_from(pool: list[Any]) -> Iterator[None]:
    """For a thread that is not ours, and that must not keep its workspace when we have gone."""
    with suppress(IndexError):
        _thread.space = pool.pop()
    try:
        yield
    finally:
        pool.append(getattr(_thread, "space", ()))
        _thread.space = ()
