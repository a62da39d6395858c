"""What a run may spend: memory, scratch space and workers. Every stage asks before it takes."""

import importlib
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, count, cycle, takewhile
from types import ModuleType
from typing import Any, NamedTuple

from tallytree.errors import BudgetError, InputError
from tallytree.options import Resources
from tallytree.resources.scratch import Scratch
from tallytree.resources.sizes import (
    CODE_BYTES,
    LEAST_PROCESS_BYTES,
    LEAST_WORKING_BYTES,
    THREAD_BYTES,
    Shape,
    Sizes,
    usable,
)
from tallytree.resources.system import (
    available_memory,
    keep_freed,
    release_code,
    resident_bytes,
    trim_heap,
    usable_cores,
    use_one_heap,
)
from tallytree.resources.workers import THREADS, Executor
from tallytree.units import MIB, format_bytes

ADVICE_MARGIN = 2 * MIB  # the resident size varies from run to run, and more with many labels
AMPLE_BYTES = 128 * MIB  # with so much left, releasing code costs more time than its room saves


class Share(NamedTuple):
    """How many tasks run at once in this process, and the bytes that each may use."""

    workers: int
    each: int

    def map[Result](
        self,
        task: Callable[..., Result],
        calls: Iterable[tuple[Any, ...]],
        executor: Executor = THREADS,
        *,
        ordered: bool = True,
    ) -> Generator[Result]:
        return executor.map(task, calls, executor.slots(self.workers), ordered=ordered)

    def map_shared[Result](
        self, task: Callable[..., Result], parts: Iterable[Iterator[tuple[Any, ...]]]
    ) -> Generator[Result]:
        """Like `map` on threads and in no order, but the workers draw the calls themselves.

        They take the parts in turn, so that each can be drawn from at the same time.
        """
        locks, ended = {calls: threading.Lock() for calls in parts}, set()

        def draw_and_run(calls: Iterator[tuple[Any, ...]]) -> list[Result]:
            with locks[calls]:
                call = next(calls, None)
            if call is None:
                ended.add(calls)
            return [] if call is None else [task(*call)]

        rounds = takewhile(lambda _: len(ended) < len(locks), cycle(locks))
        turns = ((calls,) for calls in rounds if calls not in ended)
        with closing(THREADS.map(draw_and_run, turns, self.workers)) as done:
            yield from chain.from_iterable(done)


class Budget:
    """Hands out what is left of `limit`.

    With `whole_process` that includes the interpreter, and whatever is found resident beyond the
    plans is charged before each stage. Otherwise it bounds the growth, which cannot be measured
    apart from the caller's. `executor` may be a cluster, and takes only tasks that read and write
    block files.
    """

    def __init__(
        self,
        limit: int,
        workers: int,
        scratch: Scratch,
        *,
        whole_process: bool = False,
    ) -> None:
        self.limit, self.workers, self.scratch = limit, workers, scratch
        self.executor: Executor = THREADS
        self.whole_process, self._tight = whole_process, False
        self._held = self._unplanned = self._with_code = self._released = 0
        self._base = self._resident_after_import() if whole_process else 0
        self._shape, self._held_before_shape = Shape(), 0
        self.require(LEAST_WORKING_BYTES, "this run")
        if whole_process:
            use_one_heap()
            keep_freed()

    @property
    def free(self) -> int:
        return self._free_within(self.limit, self._held)

    @property
    def sizes(self) -> Sizes:
        return Sizes(self.limit, self.free, self.workers)

    def _free_within(self, limit: int, held: int) -> int:
        return usable(limit, whole_process=self.whole_process) - self._base - self._unplanned - held

    def expect(self, shape: Shape) -> None:
        """From here on, advice covers every later stage too."""
        self._shape, self._held_before_shape = shape, self._held

    def require(self, size: int, purpose: str) -> None:
        """Refuse, naming a budget that will do, unless `size` more bytes fit."""
        if size > self.free or (self.whole_process and self.limit < LEAST_PROCESS_BYTES):
            raise self.shortage(size, purpose)

    def shortage(self, size: int, purpose: str) -> BudgetError:
        def will_do(limit: int) -> bool:
            """So must any larger one, and an ample one keeps the code that this one released."""
            return fits(limit) and fits(max(limit, self._with_code + AMPLE_BYTES) - self._released)

        def fits(limit: int) -> bool:
            if self._held or self._shape.labels or size > LEAST_WORKING_BYTES:
                limit -= ADVICE_MARGIN + self._shape.label_bytes // 5
            free = self._free_within(limit, self._held_before_shape)
            return size <= self._free_within(limit, self._held) and (
                Sizes(limit, free, self.workers).least_free(self._shape) <= free
            )

        least = max(self.limit + 1, size, LEAST_PROCESS_BYTES * self.whole_process)
        enough = next(filter(will_do, count(-(-least // MIB) * MIB, MIB * (1 + (least >> 30)))))
        return BudgetError(
            f"--memory {format_bytes(self.limit)} is too small for {purpose}. "
            f"Pass --memory {enough // MIB}M or more."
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

    def measure(self) -> None:
        """Between stages: charge what is resident beyond the plans, such as code paged in."""
        if self.whole_process:
            trim_heap()
            self._unplanned = max(0, self._resident() - self._base - self._held - 2 * MIB)

    def _resident(self, needed: int = 0) -> int:
        """Where the budget is tight, only the code that a stage uses is left to count."""
        size = resident_bytes()
        left = self.limit - (size - self._held) - needed
        self._tight |= self.whole_process and left < AMPLE_BYTES
        return resident_bytes() + CODE_BYTES if self._tight and release_code() else size

    def _resident_after_import(self, needed: int = 0) -> int:
        """Advice must know what a larger budget would be charged for the same code."""
        size, left = resident_bytes(), self._resident(needed)
        self._with_code = size + self._released - self._held
        self._released += max(0, size - resident_bytes())
        return left

    @contextmanager
    def share(
        self, least: int, most: int, purpose: str, *, recycling: bool = False
    ) -> Iterator[Share]:
        """Divide the free memory among the workers that fit.

        `recycling` is for tasks that take and free like arrays over and over: fresh pages are slow.
        """
        share = Share(*self.sizes.divide(least, most))
        with self.reserve(share.workers * (share.each + THREAD_BYTES), purpose) as size:
            if not (recycling and self.whole_process):
                yield share
                return
            keep_freed(size)
            try:
                yield share
            finally:
                keep_freed()

    def load(self, module: str, extra: str, usual_bytes: int = 0, needed: int = 0) -> ModuleType:
        """Import an optional library, and charge the memory that it takes.

        The import alone can pass a small budget, so one of `usual_bytes` is refused first.
        Its unused code stays mapped only if there is ample room beside the bytes `needed` next.
        """
        if module in sys.modules:
            return sys.modules[module]
        self.require(usual_bytes + LEAST_WORKING_BYTES, f"loading {module}")
        before = self._resident()
        loaded = import_extra(module, extra)
        self.hold(max(0, self._resident_after_import(needed) - before), f"loading {module}")
        return loaded


def default_memory(whole_process: bool) -> int:
    """Half of what is free. In a small container that may be less than a command needs."""
    free = available_memory()
    if not whole_process:
        return free // 2
    return min(resident_bytes() + free, max(free // 2, LEAST_PROCESS_BYTES))


def open_budget(resources: Resources, *, whole_process: bool = False) -> Budget:
    """With a scratch folder of its own, which its owner closes."""
    limit = resources.memory or default_memory(whole_process)
    scratch = Scratch(resources.scratch, resources.max_scratch)
    try:
        return Budget(
            limit, resources.workers or usable_cores(), scratch, whole_process=whole_process
        )
    except BaseException:
        scratch.close()
        raise


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, from the `{extra}` extra. "
            f'In the tallytree folder, run: pip install ".[{extra}]"'
        ) from None
