"""The method: cut a forest into partitions, a wave at a time, and grow each one's T-tree branches.

A leading item whose trees do not fit in memory is itself a set of transactions, and goes through
the same steps again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.ptree.forest import Forest, Trees
from tallytree.ptree.nodes import PADDING
from tallytree.ptree.partitions import Partition, cut_partitions, load_trees
from tallytree.ptree.planning import (
    ITEM_BYTES,
    add_up,
    choose_cut,
    partition_bytes,
    plan_waves,
    wave_of,
)
from tallytree.ptree.survey import item_supports
from tallytree.resources.heap import trim_heap
from tallytree.resources.site import BYTES_PER_PAIR, Site, block_bytes, workspace
from tallytree.store.shelf import open_shelf
from tallytree.ttree.branches import FILLED_ARENA, grow_branches
from tallytree.ttree.harvest import Goal, Harvest, Keeper
from tallytree.ttree.search import ArenaFull, Search

FEW_INFREQUENT = 0.1  # of all occurrences
CUTTING_SHARE = 0.4  # of a wave's time, for the progress bar


class Watcher:
    """Follows the top-level forest: for the progress bar, the scratch space and checkpoints."""

    def resume(self, forest: Forest, harvest: Harvest) -> Array:
        """Add what an earlier run has found, and say which leading items are still to be mined."""
        return np.ones(forest.open, bool)

    def advance(self, part: float) -> None:
        pass

    def wave_is_cut(self) -> None:
        pass

    def finished(self, items: range, harvest: Harvest) -> None:
        pass


class Stem(NamedTuple):
    """The itemset that all of a forest's transactions hold, and the items that can follow it."""

    path: Array  # as Search.path gives it
    names: Array
    supports: Array


def grow_forest(
    forest: Forest, path: Array, goal: Goal, site: Site, watcher: Watcher | None = None
) -> Harvest:
    """All results that consist of `path` and items of the forest."""
    watcher = watcher or Watcher()
    harvest, forest, path = settle_root(forest, path, goal)
    if not forest.open:
        return harvest
    stem = Stem(path, forest.names, forest.supports)
    required = int(np.count_nonzero(path % 2 == 0))
    pairs_suffice = not goal.tails and goal.max_len is not None and goal.max_len - required <= 2
    cut = choose_cut(forest, goal.min_count, goal.tails, pairs_suffice, site)
    if cut.pairs is not None:
        site = site._replace(spare=site.spare - BYTES_PER_PAIR * cut.pairs.size // site.workers)
    pending = watcher.resume(forest, harvest)
    work = (cut.sizes + ITEM_BYTES) * pending / max((cut.sizes + ITEM_BYTES) @ pending, 1)

    for edges in plan_waves(cut, pending, site):
        pending &= forest.supports[: forest.open] >= harvest.remaining(goal).min_count
        wave = wave_of(cut, edges, pending, forest.trees.width)
        cutting = CUTTING_SHARE * work[edges[0] : edges[-1]].sum()
        with open_shelf(int(cut.sizes @ wave.wanted[: forest.open]), site) as shelf:
            partition = cut_partitions(forest.trees, wave, shelf, site, watcher.advance, cutting)
            watcher.wave_is_cut()
            size, below = shelf.size(), 0
            inner = site.beside(size)
            for items, found in grow_wave(
                partition, edges, work, pending, stem, goal, harvest, inner
            ):
                watcher.finished(items, found)
                watcher.advance((1 - CUTTING_SHARE) * work[items.start : items.stop].sum())
                below = max(below, found.wave_bytes)
                harvest.add(found)
            harvest.wave_bytes = max(harvest.wave_bytes, size + below * site.workers)
    harvest.remaining(goal)
    return harvest


def settle_root(forest: Forest, path: Array, goal: Goal) -> tuple[Harvest, Forest, Array]:
    """Report the path itself. Returns that, the items that can still follow, and the new path."""
    frequent = np.flatnonzero(forest.supports >= goal.min_count)
    root = forest.keep(frequent)
    longest = len(path) + len(frequent)
    with closing(Keeper(goal, longest)) as keeper:
        search = Search(goal, keeper, np.empty(8 * longest + 64, np.uint8), longest)
        search.start_at(path)
        kept = search.settle_root(root.weight, root.names, root.supports, root.open)
        harvest = keeper.finish(*search.totals())
    # Infrequent items do no harm, and a few of them cost less than renaming all the others.
    few = root.supports.sum() > (1 - FEW_INFREQUENT) * forest.supports.sum()
    present = forest.keep_present()
    if few and 0 < len(kept) == len(frequent) >= present.trees.width * 3 // 4:
        return harvest, present, search.path()
    return harvest, root.keep(kept), search.path()


def grow_wave(
    partition: Callable[[int], Partition],
    edges: Array,
    work: Array,
    pending: Array,
    stem: Stem,
    goal: Goal,
    harvest: Harvest,
    site: Site,
) -> Iterator[tuple[range, Harvest]]:
    """Each partition's leading items and results. `harvest` has all that has been found so far."""
    shares = np.add.reduceat(work[: edges[-1]], edges[:-1])
    # The largest first, so that none is left for last; but the best results lie with the first.
    order = np.arange(len(shares)) if goal.top else np.argsort(-shares, kind="stable")
    # One that would keep a worker busy long after the others is partitioned again by them all.
    dominant = (
        (np.diff(edges) == 1) & (shares * site.workers > shares.sum() / 2) & (site.workers > 1)
    )

    def calls(numbers: Array, where: Site) -> Iterator[tuple[Partition, Array, Stem, Goal, Site]]:
        for number in numbers.tolist():
            own = pending[edges[number] : edges[number + 1]]
            if own.any():
                yield partition(number), own.copy(), stem, harvest.remaining(goal), where

    light = []
    for number in order[dominant[order]]:
        for call in calls(np.array([number]), site):
            if 2 * call[0].cells.sum() > partition_bytes(site):
                yield grow_partition(*call)
            else:
                light.append(number)
    numbers = np.concatenate([np.array(light, np.int64), order[~dominant[order]]])
    yield from site.map(grow_partition, calls(numbers, site.inside_task()))


def grow_partition(
    partition: Partition, pending: Array, stem: Stem, goal: Goal, site: Site
) -> tuple[range, Harvest]:
    """The T-tree branches of a partition's pending items. Needs no other partition."""
    harvest = Harvest(partitions=1)
    flags = pending.astype(np.uint8)
    ends = np.concatenate([[0], np.cumsum(2 * partition.cells)])
    start = 0
    while start < len(flags):
        stop = int(np.searchsorted(ends, ends[start] + partition_bytes(site), "right")) - 1
        if stop > start:
            grow_loaded(
                partition.section(start, stop), flags[start:stop], stem, goal, site, harvest
            )
        start = max(stop, start + 1)
    for at in np.flatnonzero(flags).tolist():
        harvest.add(grow_heavy(partition.section(at, at + 1), stem, harvest.remaining(goal), site))
    return range(partition.first, partition.first + len(flags)), harvest


def grow_loaded(
    partition: Partition, flags: Array, stem: Stem, goal: Goal, site: Site, harvest: Harvest
) -> None:
    """Load the trees and mine them in memory. The items that do not fit keep their flags."""
    space = workspace(site.workspace)
    loaded = -(-2 * (int(partition.cells.sum()) + PADDING) // 64) * 64
    trees = space[:loaded].view(np.uint16)
    offsets = load_trees(partition, trees)
    longest = len(stem.path) + len(stem.names)
    attempts = [flags.copy()]
    flags[:] = 0
    while attempts:
        tried = attempts.pop()
        left, remaining = tried.copy(), harvest.remaining(goal)
        with closing(Keeper(remaining, longest)) as keeper:
            search = Search(remaining, keeper, space[loaded:], longest)
            search.start_at(stem.path)
            try:
                grow_branches(search, stem.names, stem.supports, partition, trees, offsets, left)
            except ArenaFull:  # its results are mixed with those before it, so they all go
                full = int(np.flatnonzero(left == FILLED_ARENA)[0])
                flags[full] = 1
                places = np.arange(len(tried))
                attempts += [tried * (places > full), tried * (places < full)]
                continue
            harvest.add(keeper.finish(*search.totals()))
            flags |= left


def grow_heavy(partition: Partition, stem: Stem, goal: Goal, site: Site) -> Harvest:
    """Treat the trees of one leading item as a forest of their own."""
    item = partition.first
    if stem.supports[item] < goal.min_count:
        return Harvest()
    size = 2 * int(partition.cells[0])
    with ExitStack() as files:
        trees = Trees(partition.refs, len(stem.names), item)
        if size < site.wave_bytes // 2 and not site.shared:  # small bundles are slow to reread
            trees = files.enter_context(trees.gathered(site.folder, block_bytes(site.workspace)))
            site = site.beside(size)
        if partition.pairs is None:
            supports = add_up(site, item_supports, trees, site.workspace)
        else:
            supports = partition.pairs[0].astype(np.int64)
        supports = np.where(np.arange(len(supports)) == item, 0, supports)
        forest = Forest(trees, stem.names, supports, item, int(stem.supports[item]))
        forest = forest.keep(np.delete(np.arange(len(supports)), item)) if goal.tails else forest
        harvest = grow_forest(forest, np.append(stem.path, 2 * stem.names[item]), goal, site)
    trim_heap()
    harvest.wave_bytes += size * (trees.leading is None)
    return harvest
