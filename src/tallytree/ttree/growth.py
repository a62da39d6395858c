"""Cut a forest into partitions, a wave at a time, and grow each one's T-tree branches.

A leading item whose trees do not fit in memory is itself a set of transactions, and goes through
the same steps again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.pieces import runs_within
from tallytree.ptree.forest import Forest, Trees
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.nodes import PADDING
from tallytree.ptree.partition_store import open_partition_store
from tallytree.ptree.partitions import Partition, Wave, cut_partitions, load_trees
from tallytree.ptree.passes import item_supports
from tallytree.ptree.planning import (
    ITEM_BYTES,
    add_up,
    choose_cut,
    partition_bytes,
    plan_waves,
    wave_of,
)
from tallytree.resources.sizes import BYTES_PER_PAIR, partition_block
from tallytree.resources.system import trim_heap
from tallytree.resources.workers import workspace
from tallytree.ttree.blocks import TTreeBlocks
from tallytree.ttree.branches import FILLED_ARENA, grow_branches
from tallytree.ttree.query import Query, Standing
from tallytree.ttree.search import ArenaFull, Search
from tallytree.ttree.writer import TTreeWriter

FEW_INFREQUENT = 0.1  # of all occurrences
CUTTING_SHARE = 0.4  # of a wave's time, for the progress bar


class SearchObserver:
    """Follows the top-level forest: for the progress bar and checkpoints."""

    def resume(self, forest: Forest, found: TTreeBlocks) -> Array:
        """Add what an earlier run has found, and say which leading items are still to be mined."""
        return np.ones(forest.leading_count, bool)

    def advance(self, part: float) -> None:
        pass

    def finished(self, items: range, found: TTreeBlocks) -> None:
        pass


class Prefix(NamedTuple):
    """The itemset that all of a forest's transactions hold, and the items that can follow it."""

    path: Array  # as Search.path gives it
    label_ids: Array
    supports: Array


class CutWave(NamedTuple):
    edges: Array
    partition: Callable[[int], Partition]
    limits: MiningLimits  # that are left beside it


class ForestSearch:
    """For all results that consist of `path` and items of the forest."""

    def __init__(
        self,
        forest: Forest,
        path: Array,
        query: Query,
        limits: MiningLimits,
        observer: SearchObserver | None = None,
        before: Standing | None = None,
    ) -> None:
        self.query, self._limits, self._observer = query, limits, observer or SearchObserver()
        self._before = before or Standing(query.min_count)
        self.found, self._forest, path = _absorb_at_root(forest, path, query, self._before, limits)
        self.prefix = Prefix(path, self._forest.label_ids, self._forest.supports)

    def run(self) -> TTreeBlocks:
        for wave in self.plan_waves():
            with self.cut_partitions(wave) as partitions:
                self.grow_ttrees(partitions)
        return self.found

    def _standing(self) -> Standing:
        return self.found.standing(self.query, self._before)

    def plan_waves(self) -> Iterator[Wave]:
        forest, query, limits = self._forest, self.query, self._limits
        if not forest.leading_count:
            return
        room = (query.max_len or forest.trees.width + len(self.prefix.path) + 3) - np.count_nonzero(
            self.prefix.path % 2 == 0
        )
        pairs_suffice = not query.keeps_rarer_items and room <= 2
        self._cut = cut = choose_cut(
            forest, self._before.min_count, query.keeps_rarer_items, bool(pairs_suffice), limits
        )
        if cut.pairs is not None:
            left = limits.pair_matrix_bytes - BYTES_PER_PAIR * cut.pairs.size // limits.workers
            self._limits = limits._replace(pair_matrix_bytes=left)
        self._pending = pending = self._observer.resume(forest, self.found)
        self._work = (cut.sizes + ITEM_BYTES) * pending / max((cut.sizes + ITEM_BYTES) @ pending, 1)
        for edges in plan_waves(cut, pending, self._limits):
            pending &= forest.supports[: forest.leading_count] >= self._standing().min_count
            yield wave_of(cut, edges, pending, forest.trees.width)
        self._standing()

    @contextmanager
    def cut_partitions(self, wave: Wave) -> Iterator[CutWave]:
        limits, cutting = (
            self._limits,
            CUTTING_SHARE * self._work[wave.edges[0] : wave.edges[-1]].sum(),
        )
        with open_partition_store(limits) as store:
            partition = cut_partitions(
                self._forest.trees, wave, store, limits, self._observer.advance, cutting
            )
            trim_heap()  # or the gaps that each wave leaves in the heap would add up
            yield CutWave(wave.edges, partition, limits.beside(store.size()))

    def grow_ttrees(self, wave: CutWave) -> None:
        for items, found in self._grown(*wave):
            self._observer.finished(items, found)
            self._observer.advance((1 - CUTTING_SHARE) * self._work[items.start : items.stop].sum())
            self.found.add(found)

    def _grown(
        self, edges: Array, partition: Callable[[int], Partition], limits: MiningLimits
    ) -> Iterator[tuple[range, TTreeBlocks]]:
        shares = np.add.reduceat(self._work[: edges[-1]], edges[:-1])
        # The largest first, so that none is left for last; but the best results lie with the first.
        order = np.arange(len(shares)) if self.query.top else np.argsort(-shares, kind="stable")
        # One that would keep a worker busy long after the others is partitioned again by them all.
        dominant = (
            (np.diff(edges) == 1)
            & (shares * limits.workers > shares.sum() / 2)
            & (limits.workers > 1)
        )

        def calls(numbers: Array, own: MiningLimits) -> Iterator[tuple[Partition, Array, Task]]:
            for number in numbers.tolist():
                if (pending := self._pending[edges[number] : edges[number + 1]]).any():
                    yield (
                        partition(number),
                        pending.copy(),
                        Task(self.prefix, self.query, self._standing(), own),
                    )

        light = []
        for number in order[dominant[order]]:
            for call in calls(np.array([number]), limits):
                if 2 * call[0].cells.sum() > partition_bytes(limits):
                    yield grow_partition(*call)
                else:
                    light.append(number)
        numbers = np.concatenate([np.array(light, np.int64), order[~dominant[order]]])
        yield from limits.map(grow_partition, calls(numbers, limits.inside_task()))


def _absorb_at_root(
    forest: Forest, path: Array, query: Query, standing: Standing, limits: MiningLimits
) -> tuple[TTreeBlocks, Forest, Array]:
    """Report the path itself. Returns that, the items that can still follow, and the new path."""
    frequent = np.flatnonzero(forest.supports >= standing.min_count)
    root = forest.keep(frequent)
    longest = len(path) + len(frequent)
    with closing(TTreeWriter(query, standing, limits.ttree_folder, longest)) as writer:
        search = Search(writer, np.empty(8 * longest + 64, np.uint8), longest)
        search.start_at(path)
        kept = search.absorb_at_root(root.weight, root.label_ids, root.supports, root.leading_count)
        found = writer.finish(*search.totals())
    # Infrequent items do no harm, and a few of them cost less than renaming all the others.
    few = root.supports.sum() > (1 - FEW_INFREQUENT) * forest.supports.sum()
    present = forest.keep_present()
    if few and 0 < len(kept) == len(frequent) >= present.trees.width * 3 // 4:
        return found, present, search.path()
    return found, root.keep(kept), search.path()


class Task(NamedTuple):
    """All that mining a partition needs, beside the partition."""

    prefix: Prefix
    query: Query
    standing: Standing
    limits: MiningLimits

    def after(self, found: TTreeBlocks) -> Task:
        return self._replace(standing=found.standing(self.query, self.standing))


def grow_partition(partition: Partition, pending: Array, task: Task) -> tuple[range, TTreeBlocks]:
    """The T-tree branches of a partition's pending items. Needs no other partition."""
    found, flags = TTreeBlocks(partitions=1), pending.astype(np.uint8)
    most = partition_bytes(task.limits)
    for start, stop in runs_within(2 * partition.cells, most):
        if 2 * partition.cells[start] <= most:
            found.add(
                _grow_loaded(partition.section(start, stop), flags[start:stop], task.after(found))
            )
    for at in np.flatnonzero(flags).tolist():
        found.add(_grow_heavy(partition.section(at, at + 1), task.after(found)))
    return range(partition.first, partition.first + len(flags)), found


def _grow_loaded(partition: Partition, flags: Array, task: Task) -> TTreeBlocks:
    """Load the trees and mine them in memory. The items that do not fit keep their flags."""
    prefix, space = task.prefix, workspace(task.limits.workspace)
    loaded = -(-2 * (int(partition.cells.sum()) + PADDING) // 64) * 64
    trees = space[:loaded].view(np.uint16)
    offsets = load_trees(partition, trees)
    longest = len(prefix.path) + len(prefix.label_ids)
    found, attempts = TTreeBlocks(), [flags.copy()]
    flags[:] = 0
    while attempts:
        left = (tried := attempts.pop()).copy()
        standing = task.after(found).standing
        with closing(
            TTreeWriter(task.query, standing, task.limits.ttree_folder, longest)
        ) as writer:
            search = Search(writer, space[loaded:], longest)
            search.start_at(prefix.path)
            try:
                grow_branches(
                    search, prefix.label_ids, prefix.supports, partition, trees, offsets, left
                )
            except ArenaFull:  # its results are mixed with those before it, so they all go
                full = int(np.flatnonzero(left == FILLED_ARENA)[0])
                flags[full] = 1
                places = np.arange(len(tried))
                attempts += [tried * (places > full), tried * (places < full)]
                continue
            found.add(writer.finish(*search.totals()))
            flags |= left
    return found


def _grow_heavy(partition: Partition, task: Task) -> TTreeBlocks:
    """Treat the trees of one leading item as a forest of their own."""
    prefix, query, standing, limits = task
    item = partition.first
    if prefix.supports[item] < standing.min_count:
        return TTreeBlocks()
    size = 2 * int(partition.cells[0])
    with ExitStack() as files:
        trees = Trees(partition.refs, len(prefix.label_ids), item)
        if size < limits.wave_bytes // 2 and not limits.shared:  # small bundles are slow to reread
            trees = files.enter_context(
                trees.gathered(limits.folder, partition_block(limits.workspace))
            )
            limits = limits.beside(size)
        partition.release_memory()  # or each level of partitioning would add its own
        trim_heap()
        if partition.pairs is None:
            supports = add_up(limits, item_supports, trees, limits.workspace)
        else:
            supports = partition.pairs[0].astype(np.int64)
        supports = np.where(np.arange(len(supports)) == item, 0, supports)
        forest = Forest(trees, prefix.label_ids, supports, item, int(prefix.supports[item]))
        if query.keeps_rarer_items:
            forest = forest.keep(np.delete(np.arange(len(supports)), item))
        path = np.append(prefix.path, 2 * prefix.label_ids[item])
        found = ForestSearch(forest, path, query, limits, None, standing).run()
    trim_heap()
    return found
