"""Count before the cut: stream the segments past the counters of some leading items.

A first pass counts their triples, and a second cuts only what those leave open. So what reaches a
partition depends on the results, and hardly on the number of rows.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tallytree.blocks.files import Array, expect
from tallytree.blocks.pieces import runs_within
from tallytree.ptree.forest import Trees
from tallytree.ptree.pair_table import PairTable, sums_between
from tallytree.ptree.passes import piece_bytes, pieces_of_rows
from tallytree.ptree.windows import Window
from tallytree.resources.crew import in_step
from tallytree.resources.sizes import StreamBytes
from tallytree.resources.system import arena, trim_heap
from tallytree.resources.workers import check_stop

GROUPS_PER_WORKER = 16
MOST_GROUP_ENTRIES = 8192
Job = Callable[[Any], None]  # is given its thread's scanner


class Stream(NamedTuple):
    """For the threads of one process, which share the counters."""

    trees: Trees
    sizes: StreamBytes
    workers: int

    def parts(self, count: int) -> list[Stream]:
        """For so many machines, each of which needs all the counters."""
        return [self._replace(trees=trees) for trees in self.trees.in_parts(count)]

    def past(
        self,
        first: int,
        flags: Array,
        scanner: Callable[[list[Window]], Any],
        jobs: Sequence[Job],
        last_jobs: Sequence[Job],
    ) -> None:
        """Each thread fills a window, and then they share the jobs, until the rows have ended.

        Item first + i is listed if it has flags[i].
        """
        trim_heap()  # what planning took, since the counters and windows fill the rest
        wanted = np.zeros(self.trees.width, bool)
        wanted[first:][: len(flags)] = flags
        trees, unread = self.trees, deque(range(len(self.trees.refs)))
        windows = [
            Window(wanted, arena(self.sizes.window, huge_pages=True)) for _ in range(self.workers)
        ]
        waiting: deque[Job] = deque()

        def member(number: int, barrier: threading.Barrier) -> None:
            window, own = windows[number], scanner(windows)
            filling = _fillings(window, trees, unread)
            while True:
                next(filling)
                if number == 0:
                    waiting.extend(jobs)
                barrier.wait()
                if not any(other.occurrences for other in windows):
                    break
                own.look()
                _work(waiting, own)
                barrier.wait()
            _work(last, own)

        last = deque(last_jobs)
        in_step(member, self.workers)

    def groups(self, table: PairTable, shares: Array | float = 0) -> list[PairTable]:
        """Enough sections for the workers to end together. An item fills at least its share."""
        work = sums_between(table.supports, table.firsts)
        wanted = GROUPS_PER_WORKER * self.workers if self.workers > 1 else 1
        shares = np.maximum(work / max(work.sum(), 1) * wanted, shares)
        costs = np.maximum(shares * MOST_GROUP_ENTRIES, np.diff(table.firsts)).astype(np.int64)
        return [table.section(*run) for run in runs_within(costs, MOST_GROUP_ENTRIES)]


def _taken(queue: deque[Any]) -> Iterator[Any]:
    """Threads may share the queue."""
    while True:
        try:
            yield queue.popleft()
        except IndexError:
            return


def _work(jobs: deque[Job], scanner: Any) -> None:
    for job in _taken(jobs):
        check_stop()
        job(scanner)


def _fillings(window: Window, trees: Trees, unread: deque[int]) -> Iterator[None]:
    """Each step fills the window anew, and leaves it empty once no tree is left."""
    space = np.empty(piece_bytes(trees), np.uint8)
    for number in _taken(unread):
        expect(trees.refs, number + 2)
        for rows in pieces_of_rows(trees._replace(refs=[trees.refs[number]]), space):
            at = 0
            while (at := window.add(rows, at)) < len(rows):
                window.index()
                yield
                window.clear()
    while True:
        window.index()
        yield
        window.clear()
