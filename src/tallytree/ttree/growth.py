"""Cut a forest into partitions, a wave at a time, and grow each one's T-tree branches.

A leading item whose trees do not fit in memory is itself a set of transactions, and goes through
the same steps again.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import numpy as np

from tallytree.blocks.files import Array, Ref
from tallytree.blocks.pieces import runs_within
from tallytree.ptree.bundle_keeping import TooLarge
from tallytree.ptree.counting_first import may_count_first
from tallytree.ptree.forest import Forest, Trees
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.nodes import PADDING
from tallytree.ptree.partition_store import PartitionStore, open_partition_store
from tallytree.ptree.partitions import Partition, Wave, cut_partitions, load_trees
from tallytree.ptree.planning import (
    ITEM_BYTES,
    choose_cut,
    divide_for_holding,
    loading_costs,
    partition_bytes,
    plan_waves,
    wave_of,
)
from tallytree.ptree.sections import sections_of
from tallytree.resources import progress
from tallytree.resources.sizes import BYTES_PER_PAIR
from tallytree.resources.system import arena, trim_heap
from tallytree.resources.workers import release_workspace, workspace
from tallytree.ttree.bitmap_waves import BitmapWave, cut_bitmaps, plan_bitmap_wave
from tallytree.ttree.blocks import TTreeBlocks
from tallytree.ttree.branches import FILLED_ARENA
from tallytree.ttree.query import Query, Standing
from tallytree.ttree.roots import LeadingItems, LeadingPairs, Prefix, Roots
from tallytree.ttree.search import ArenaFull, Search
from tallytree.ttree.tiled_waves import TiledItems, TiledWave, cut_tiles, plan_tiled_wave
from tallytree.ttree.writer import TTreeWriter

if TYPE_CHECKING:
    from tallytree.ptree.counted_waves import CountedWave

FEW_INFREQUENT = 0.1  # of all occurrences
HEAVY_READINGS = 4  # of the trees of a root that is partitioned again
CUTTING_SHARE = 0.4  # of a wave's time, for the progress bar
type AnyWave = Wave | CountedWave | TiledWave | BitmapWave


class SearchObserver:
    """Follows the top-level forest: for the progress bar and checkpoints."""

    def resume(self, forest: Forest, found: TTreeBlocks) -> Array:
        """Add what an earlier run has found, and say which leading items are still to be mined."""
        return np.ones(forest.leading_count, bool)

    def advance(self, part: float) -> None:
        pass

    def finished(self, items: range, found: TTreeBlocks) -> None:
        pass


class CutWave(NamedTuple):
    edges: Array  # of the partitions' leading items
    partition: Callable[
        [int], tuple[Partition, Array, Roots]
    ]  # with the flags of its pending roots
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
        leaders: Array | None = None,
    ) -> None:
        self.query, self._limits, self._observer = query, limits, observer or SearchObserver()
        self._before = before or Standing(query.min_count)
        self.found, self._forest, path = _absorb_at_root(forest, path, query, self._before, limits)
        self._leaders = None if leaders is None or leaders[path >> 1].any() else leaders
        self._memory: Array | None = None  # for the partitions of each wave in turn
        self._postponed: list[CountedWave] = []
        self.prefix = Prefix(path, self._forest.label_ids, self._forest.supports)

    def run(self) -> TTreeBlocks:
        for wave in self.plan_waves():
            with self.cut_partitions(wave) as partitions:
                self.grow_ttrees(partitions)
        return self.found

    def _standing(self) -> Standing:
        return self.found.standing(self.query, self._before)

    def plan_waves(self) -> Iterator[AnyWave]:
        forest, query, limits = self._forest, self.query, self._limits
        if not forest.leading_count:
            return
        self._pending = pending = self._observer.resume(forest, self.found)
        if self._leaders is not None:
            pending &= self._leaders[forest.label_ids[: forest.leading_count]]
        if query.keeps_rarer_items and (shared := plan_bitmap_wave(forest, limits)):
            self._work = pending / max(pending.sum(), 1)
            yield shared
        if not pending.any():
            self._standing()
            return
        required = np.count_nonzero(self.prefix.path % 2 == 0)
        room = (query.max_len or forest.trees.width + len(self.prefix.path) + 3) - required
        pairs_suffice = not query.keeps_rarer_items and bool(room <= 2)
        counting = not (query.keeps_rarer_items or pairs_suffice) and may_count_first(forest)
        with progress.timed("pairs"):
            cut = choose_cut(
                forest,
                self._before.min_count,
                query.keeps_rarer_items,
                pairs_suffice,
                limits,
                counting=counting,
            )
        if cut.pairs is not None:
            self._limits = limits = limits.beside_pairs(cut.pairs.size)
        self._work = (cut.sizes + ITEM_BYTES) * pending / max((cut.sizes + ITEM_BYTES) @ pending, 1)
        if not (query.keeps_rarer_items or pairs_suffice):
            with progress.timed("cut"):
                least = self._before.min_count
                tiled = plan_tiled_wave(forest, cut, int(room), least, limits, pending)
            if tiled:
                self._hold(min(tiled.tile_bytes, limits.workspace * limits.workers // 2))
                yield tiled
        if counting and cut.pairs is not None and pending.any():
            from tallytree.ptree.counted_waves import plan_counted_waves

            pending &= forest.supports[: forest.leading_count] >= self._before.min_count
            for wave in plan_counted_waves(
                forest, cut.pairs, pending, self._before.min_count, limits
            ):
                yield wave
                while self._postponed:
                    yield self._postponed.pop()
        if pending.any():
            cut = cut._replace(sizes=cut.sizes * pending)
            self._limits, held = divide_for_holding(cut, forest.trees.nbytes, limits)
            self._hold(held)
            for edges in plan_waves(cut, pending, self._limits):
                pending &= forest.supports[: forest.leading_count] >= self._standing().min_count
                yield wave_of(cut, edges, pending, forest.trees.width)
        self._memory = None
        self._standing()

    def _hold(self, size: int) -> None:
        """Keep up to so many bytes of each wave in memory."""
        if size and not self._limits.on_cluster:
            self._limits = self._limits.less(size, self._limits.pair_matrix_bytes)
            self._memory = arena(size // 64 * 64, huge_pages=True)

    @contextmanager
    def cut_partitions(self, wave: AnyWave) -> Iterator[CutWave]:
        with open_partition_store(self._limits, self._memory) as store:
            with progress.timed("cut"):
                match wave:
                    case Wave():
                        cut = self._cut_items(wave, store)
                    case TiledWave():
                        cut = self._cut_tiles(wave, store)
                    case BitmapWave():
                        cut = self._cut_bitmaps(wave)
                    case _:
                        cut = self._cut_pairs(wave, store)
            store.release_memory()
            trim_heap()  # or the gaps that each wave leaves in the heap would add up
            yield cut._replace(limits=cut.limits.beside(store.size()))

    def _cut_items(self, wave: Wave, store: PartitionStore) -> CutWave:
        edges, limits, roots = wave.edges, self._limits, LeadingItems(self.prefix)
        cutting = CUTTING_SHARE * self._work[edges[0] : edges[-1]].sum()
        partition = cut_partitions(
            self._forest.trees, wave, store, limits, self._observer.advance, cutting
        )
        return CutWave(
            edges,
            lambda at: (partition(at), self._pending[edges[at] : edges[at + 1]].copy(), roots),
            limits,
        )

    def _cut_tiles(self, wave: TiledWave, store: PartitionStore) -> CutWave:
        tiles = cut_tiles(self._forest.trees, store, self._limits)
        self._observer.advance(CUTTING_SHARE * self._work.sum())
        return self._sharing(wave.edges, tiles, TiledItems(self.prefix), self._limits)

    def _cut_bitmaps(self, wave: BitmapWave) -> CutWave:
        least, limits = self._before.min_count, self._limits
        edges, roots = cut_bitmaps(self._forest, self.prefix, self._pending, least, limits)
        self._observer.advance(CUTTING_SHARE)
        return self._sharing(edges, [], roots, limits.less(2 * wave.nbytes, 0))

    def _sharing(
        self, edges: Array, refs: list[Ref], roots: Roots, limits: MiningLimits
    ) -> CutWave:
        """Partitions that have no trees of their own."""

        def partition(at: int) -> tuple[Partition, Array, Roots]:
            first, last = edges[at : at + 2].tolist()
            own = Partition(first, np.zeros(last - first, np.int64), refs, None)
            return own, self._pending[first:last].copy(), roots

        return CutWave(edges, partition, limits)

    def _cut_pairs(self, wave: CountedWave, store: PartitionStore) -> CutWave:
        """A wave that proves too large is halved, and a single item is left to the usual cut."""
        from tallytree.ptree.counted_waves import cut_counted_wave

        limits, items = self._limits, wave.table.items
        try:
            cut = cut_counted_wave(wave, store, limits)
        except TooLarge:
            halves = pairwise([0, len(items) // 2, len(items)] if len(items) > 1 else [])
            self._postponed += [wave._replace(table=wave.table.section(*half)) for half in halves]
            return CutWave(np.array([items.start]), _no_partition, limits)
        self._observer.advance(CUTTING_SHARE * self._work[items.start : items.stop].sum())

        def partition(at: int) -> tuple[Partition, Array, Roots]:
            pending = np.ones(len(cut.cells[at]), bool)
            return cut.partition(at), pending, LeadingPairs(self.prefix, cut.tables[at])

        edges = np.array([items.start, *(table.items.stop for table in cut.tables)])
        widest = int(np.diff(wave.table.starts).max(initial=0))
        return CutWave(edges, partition, limits.less(cut.nbytes, 2 * BYTES_PER_PAIR * widest**2))

    def grow_ttrees(self, wave: CutWave) -> None:
        with progress.timed("grow"), suppress(TooLarge):  # the rest stays pending
            for items, found in self._grown(*wave) if len(wave.edges) > 1 else ():
                self._observer.finished(items, found)
                self._observer.advance(
                    (1 - CUTTING_SHARE) * self._work[items.start : items.stop].sum()
                )
                self._pending[items.start : items.stop] = False
                self.found.add(found)

    def _grown(
        self,
        edges: Array,
        partition: Callable[[int], tuple[Partition, Array, Roots]],
        limits: MiningLimits,
    ) -> Iterator[tuple[range, TTreeBlocks]]:
        starts, stop = edges[:-1], int(edges[-1])
        shares = np.add.reduceat(self._work[:stop], starts)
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
                if self._pending[edges[number] : edges[number + 1]].any():
                    trees, pending, roots = partition(number)
                    yield trees, pending, Task(roots, self.query, self._standing(), own)

        light = []
        for number in order[dominant[order]]:
            for call in calls(np.array([number]), limits):
                if 2 * call[0].cells.sum() > partition_bytes(limits):
                    yield grow_partition(*call)
                else:
                    light.append(number)
        numbers = np.concatenate([np.array(light, np.int64), order[~dominant[order]]])
        yield from limits.map(grow_partition, calls(numbers, limits.inside_task()))


def _no_partition(number: int) -> NoReturn:
    raise IndexError(number)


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

    roots: Roots
    query: Query
    standing: Standing
    limits: MiningLimits

    def after(self, found: TTreeBlocks) -> Task:
        return self._replace(standing=found.standing(self.query, self.standing))


def grow_partition(partition: Partition, pending: Array, task: Task) -> tuple[range, TTreeBlocks]:
    """The T-tree branches of a partition's pending items. Needs no other partition."""
    found, flags = TTreeBlocks(partitions=1), pending.astype(np.uint8)
    most, prefix = partition_bytes(task.limits), task.roots.prefix
    costs = loading_costs(2 * partition.cells, most, len(prefix.path) + len(prefix.label_ids))
    runs = list(runs_within(costs, most))
    readings = len(runs) + HEAVY_READINGS * int(np.count_nonzero(2 * partition.cells > most))
    with sections_of(partition, runs, readings, task.limits) as (sections, limits):
        task = task._replace(limits=limits)
        for (start, stop), section in zip(runs, sections, strict=True):
            if 2 * section.cells[0] <= most:
                found.add(_grow_loaded(section, flags[start:stop], task.after(found)))
            for at in np.flatnonzero(flags[start:stop]).tolist():
                found.add(_grow_heavy(section.section(at, at + 1), task.after(found)))
    return task.roots.items(partition), found


def _grow_loaded(partition: Partition, flags: Array, task: Task) -> TTreeBlocks:
    """Load the trees and mine them in memory. The items that do not fit keep their flags."""
    prefix, space = task.roots.prefix, workspace(task.limits.workspace)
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
                task.roots.grow(search, partition, trees, offsets, left)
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
    """Treat the trees of one root as a forest of their own."""
    roots, query, standing, limits = task
    root = partition.first
    if roots.support(root) < standing.min_count:
        return TTreeBlocks()
    limits = limits.one_level_down()
    release_workspace()
    partition.release_memory()  # or each level of partitioning would add its own
    trim_heap()
    trees = Trees(partition.refs, roots.width(root), root)
    forest, path = roots.below(partition, trees, query, limits)
    found = ForestSearch(forest, path, query, limits, None, standing).run()
    trim_heap()
    return found
