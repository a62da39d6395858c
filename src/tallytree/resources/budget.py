"""The one owner of memory. Stages plan from sizes; the resident size is only measured to start."""

from __future__ import annotations

import importlib
import mmap
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np
import psutil
from numpy.typing import NDArray

from tallytree.errors import BudgetError, InputError
from tallytree.resources.heap import keep_freed, trim_heap, use_one_heap
from tallytree.units import MIB, format_bytes

LEAST_PROCESS_BYTES = 48 * MIB
LEAST_WORKING_BYTES = 9 * MIB // 2
# For what no stage plans: Python objects, code paged in, the allocator's free lists.
SLACK_BYTES = 4 * MIB
SLACK_SHARE = 32
THREAD_BYTES = MIB // 2


class Share(NamedTuple):
    """How many tasks run at once, and the bytes that each may use."""

    workers: int
    each: int


class Budget:
    """Hands out what is left of `limit` after the interpreter, the slack and what is held."""

    def __init__(self, limit: int | None, workers: int, *, whole_process: bool = False) -> None:
        self.limit = available_memory() // 2 if limit is None else limit
        self.workers = workers
        # A library must leave the allocator as it is, and the threads' own heaps waste more.
        self._held = resident_bytes() if whole_process else self.limit // SLACK_SHARE
        self._least = LEAST_PROCESS_BYTES if whole_process else 0
        self._owns_heap = whole_process
        self.require(LEAST_WORKING_BYTES, "this run")
        if whole_process:
            use_one_heap()
            keep_freed()

    @property
    def held(self) -> int:
        return self._held

    @property
    def free(self) -> int:
        return self.limit - self.limit // SLACK_SHARE - SLACK_BYTES - self._held

    def require(self, size: int, purpose: str) -> None:
        """Refuse, naming the budget that would do, unless `size` more bytes fit."""
        if size > self.free or self.limit < self._least:
            raise self.shortage(size, purpose)

    def shortage(self, size: int, purpose: str) -> BudgetError:
        shares = 1 if self._owns_heap else 2
        needed = (self._held + size + SLACK_BYTES) * SLACK_SHARE // (SLACK_SHARE - shares) + 1
        # One more, because the resident size at the start varies a little from run to run.
        enough = max(-(-needed // MIB) + 1, self._least // MIB)
        return BudgetError(
            f"--memory {format_bytes(self.limit)} is too small for {purpose}. "
            f"Pass --memory {enough}M or more."
        )

    def hold(self, size: int, purpose: str) -> None:
        """Set bytes aside for the rest of the run, leaving enough to work in."""
        self.require(size + LEAST_WORKING_BYTES, purpose)
        self._held += size

    @contextmanager
    def scope(self) -> Iterator[None]:
        """What is held inside is given back after it."""
        held = self._held
        try:
            yield
        finally:
            self._held = held

    @contextmanager
    def reserve(self, size: int, purpose: str) -> Iterator[int]:
        """Set bytes aside for a stage, and return its freed memory to the system after it."""
        self.require(size, purpose)
        self._held += size
        try:
            yield size
        finally:
            self._held -= size
            trim_heap()

    @contextmanager
    def share(
        self, least: int, most: int, purpose: str, within: int | None = None
    ) -> Iterator[Share]:
        """Divide free memory (or `within` bytes of it) among the workers that fit.

        Each gets between `least` and `most` bytes: a large budget is a ceiling, not a target.
        """
        room = self.free if within is None else min(within, self.free)
        workers = max(1, min(self.workers, room // (least + THREAD_BYTES)))
        each = max(least, min(most, room // workers - THREAD_BYTES))
        with self.reserve(workers * (each + THREAD_BYTES), purpose):
            yield Share(workers, each)

    @contextmanager
    def recycling(self, share: Share) -> Iterator[None]:
        """For tasks that take and free like arrays over and over: fresh pages are slow."""
        if self._owns_heap:
            keep_freed(share.workers * share.each)
        try:
            yield
        finally:
            if self._owns_heap:
                keep_freed()

    def load(self, module: str, extra: str) -> ModuleType:
        """Import an optional library, and charge the memory that it takes."""
        before = resident_bytes()
        loaded = import_extra(module, extra)
        self.hold(max(0, resident_bytes() - before), f"loading {module}")
        return loaded


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, from the `{extra}` extra. "
            f'In the tallytree folder, run: pip install ".[{extra}]"'
        ) from None


def arena(size: int) -> NDArray[np.uint8]:
    """Zeroed bytes that become resident only when touched, and leave as soon as dropped."""
    return np.frombuffer(mmap.mmap(-1, max(size, 1), flags=mmap.MAP_PRIVATE), np.uint8)


def resident_bytes() -> int:
    return psutil.Process().memory_info().rss


def peak_resident_bytes() -> int:
    # getrusage also counts the parent's pages from before exec, so Linux's own mark comes first.
    with suppress(OSError):
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def available_memory() -> int:
    return min([psutil.virtual_memory().available, *container_limits()])


def container_limits(
    groups: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")
) -> Iterator[int]:
    """The memory limit of this process's control group and of each one above it."""
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controller, group = line.split(":", 2)
        if name := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller):
            inner = Path(group.lstrip("/"))
            for folder in (inner, *inner.parents):
                with suppress(OSError, ValueError):  # absent, or "max"
                    yield int((root / controller / folder / name).read_text())
