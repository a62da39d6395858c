"""Count before the cut: stream the segments past the counters of some leading items.

A first pass counts their triples, and a second cuts only what those leave open. So what reaches a
partition depends on the results, and hardly on the number of rows.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.pieces import runs_within
from tallytree.ptree.forest import Trees
from tallytree.ptree.pair_cutting import MOST_THIRDS, SLOT_BYTES, PairCutter
from tallytree.ptree.pair_table import PairTable, triangle
from tallytree.ptree.passes import piece_bytes, pieces_of_rows
from tallytree.ptree.triples import TripleCounter, count_frequent, with_triples
from tallytree.ptree.windows import Window
from tallytree.resources.crew import in_step
from tallytree.resources.sizes import StreamBytes
from tallytree.resources.system import arena
from tallytree.resources.workers import check_stop

GROUPS_PER_WORKER = 16
MOST_GROUP_ENTRIES = 8192
LEAST_SLOTS = 4
Job = Callable[[Any], None]  # is given its thread's scanner


class Stream(NamedTuple):
    trees: Trees
    sizes: StreamBytes
    workers: int

    def past(
        self,
        wanted: Array,
        scanner: Callable[[list[Window]], Any],
        jobs: Sequence[Job],
        last_jobs: Sequence[Job],
    ) -> None:
        """Each thread fills a window, and then they share the jobs, until the rows have ended."""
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

    def groups(self, table: PairTable) -> list[PairTable]:
        """Enough sections for the workers to end together."""
        work = np.diff(np.append(0, np.cumsum(table.supports, dtype=np.int64))[table.firsts])
        share = work / max(work.sum(), 1) * GROUPS_PER_WORKER * self.workers
        costs = np.maximum(share * MOST_GROUP_ENTRIES, np.diff(table.firsts)).astype(np.int64)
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


def _wanted(width: int, table: PairTable, flags: Array) -> Array:
    wanted = np.zeros(width, bool)
    wanted[table.first :][: len(flags)] = flags
    return wanted


def count_triples(stream: Stream, table: PairTable, min_count: int, most: int) -> PairTable | None:
    """One pass. None if the frequent triples take more than `most` bytes."""
    groups, width = stream.groups(table), stream.trees.width
    sides = [group.sides() for group in groups]
    ends = np.cumsum([0, *(triangle(own).sum() for own in sides)])
    counters = arena(4 * ends[-1] + 4, huge_pages=True).view(np.uint32)
    found: dict[int, PairTable] = {}
    room, lock = most - table.nbytes, threading.Lock()

    def count(number: int, counter: TripleCounter) -> None:
        counter.count(groups[number], sides[number], counters[ends[number] :])

    def keep_frequent(number: int, _: TripleCounter) -> None:
        nonlocal room
        own = counters[ends[number] : ends[number + 1]]
        frequent = count_frequent(own, min_count)
        with lock:
            room -= 6 * frequent
        if room >= 0:
            found[number] = with_triples(groups[number], sides[number], own, min_count, frequent)

    stream.past(
        _wanted(width, table, table.sides() > 0),
        lambda windows: TripleCounter(windows, width),
        *([partial(job, n) for n in range(len(groups))] for job in (count, keep_frequent)),
    )
    counters = counters[:0].copy()
    return PairTable.join([found[n] for n in range(len(groups))]) if room >= 0 else None


class Merging(NamedTuple):
    """The hash tables of a group's items, and the sizes of its entries' trees."""

    bounds: Array  # of each item's slots
    free: Array  # how many more keys each item's table takes
    keys: Array
    weights: Array
    widths: Array  # of each entry's tree
    cells: Array


def _sums(values: Array, offsets: Array) -> Array:
    return np.diff(np.append(0, np.cumsum(values, dtype=np.int64))[offsets])


def tree_shapes(table: PairTable) -> tuple[Array, Array]:
    """Of each entry's tree: its width, and the most items that its rows hold before they merge."""
    kept = table.counts < np.repeat(table.supports, np.diff(table.starts))
    widths = _sums(kept, table.starts).astype(np.uint16)
    return widths, _sums(table.counts * kept, table.starts) * (widths > 1)


def cut_pairs(
    stream: Stream, groups: Sequence[PairTable], deliver: Callable[[int, Array], None]
) -> list[Array]:
    """One pass. `deliver` gets a group's number and a bundle. Returns each entry's cells."""
    widths, slots = [], []
    for group in groups:
        own, items = tree_shapes(group)
        different = np.minimum(1 << np.minimum(own, 40).astype(np.int64), items // 8)
        rows = _sums(different * (own <= MOST_THIRDS), group.firsts)
        widths.append(own)
        slots.append((2 * rows + LEAST_SLOTS) * (_sums(items, group.firsts) > 0))
    every = np.concatenate(slots)
    scale = min(1, stream.sizes.tables // SLOT_BYTES / max(every.sum(), 1))
    slots = [np.maximum((own * scale).astype(np.int64), LEAST_SLOTS) * (own > 0) for own in slots]
    total = sum(int(own.sum()) for own in slots) + 1
    keys = arena(8 * total, huge_pages=True).view(np.uint64)
    weights = arena(4 * total, huge_pages=True).view(np.uint32)
    merging, used = [], 0
    for own, own_widths in zip(slots, widths, strict=True):
        bounds, cells = used + np.append(0, np.cumsum(own)), np.zeros(len(own_widths), np.int64)
        merging.append(Merging(bounds, own * 5 // 8, keys, weights, own_widths, cells))
        used = bounds[-1]

    def cut(last: bool, number: int, cutter: PairCutter) -> None:
        cutter.cut(groups[number], merging[number], partial(deliver, number), last)

    if every.any():
        width, most = stream.trees.width, max(np.diff(group.firsts).max() for group in groups)
        stream.past(
            _wanted(width, groups[0], every > 0),
            lambda windows: PairCutter(windows, width, most, stream.sizes.block),
            *([partial(cut, last, n) for n in range(len(groups))] for last in (False, True)),
        )
    return [own.cells for own in merging]
