"""What a run would take under a budget: the real planner, on the sample's sizes scaled up."""

import math
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array, Ref
from tallytree.engine.plan.sample import Sample, Trial
from tallytree.engine.searching import BYTES_PER_NODE, mining_limits
from tallytree.options import ItemsetQuery
from tallytree.ptree.counted_waves import plan_passes
from tallytree.ptree.counting_first import may_count_first
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.partition_store import Places
from tallytree.ptree.partitions import MOST_CUTTING_BYTES, cut_partitions
from tallytree.ptree.planning import (
    Cut,
    choose_cut,
    divide_for_holding,
    partition_bytes,
    plan_waves,
    wave_of,
)
from tallytree.ptree.streaming import GROUPS_PER_WORKER
from tallytree.resources.sizes import (
    BYTES_PER_PAIR,
    Shape,
    Sizes,
    TaskBytes,
    scratch_allowance,
    wave_allowance,
)
from tallytree.ttree.tiled_waves import TiledWave, plan_tiled_wave
from tallytree.units import MIB

REGROWTH = 2  # of a heavy item's trees, when they are cut again
WAVES_PER_PASS = 0.8  # of counted waves: the triples of two passes may be cut together
START_SECONDS, SEARCH_SECONDS = 0.22, 0.02  # whatever the size
# Rough nanoseconds on one core of a machine that sorts the rows in SORTING for each of their items.
SORTING = 20
NODE, WRITING = 100, 200  # for each node, and each result
PAIR, STREAMED_PAIR, FREQUENT_PAIR = 1, 4, 7  # for each occurrence
PASSING = 1.5  # a byte of a segment
CUTTING, GROWING, STORING = 2, 1.5, 1.5  # a byte of a partition
BLOCK = 60_000  # that goes through LMDB


class Cost(NamedTuple):
    memory_bytes: int
    workers: int
    partitions: int
    waves: int
    scratch_bytes: int
    seconds: float


class NoStore:
    """For a cut of which only the sizes are wanted."""

    def put(self, blocks: Sequence[Sequence[Array]]) -> list[tuple[int, int, int]]:
        return [(0, 0, 0)] * len(blocks)

    def refs(self, places: Places, most: int) -> list[Ref]:
        return []

    def size(self) -> int:
        return 0

    def release_memory(self) -> None:
        pass

    def close(self) -> None:
        pass


class Work(NamedTuple):
    """Of some waves."""

    partitions: int = 0
    waves: int = 0
    scratch_bytes: int = 0
    nanoseconds: float = 0


class CostModel:
    def __init__(self, sample: Sample, query: ItemsetQuery, trial: Trial) -> None:
        self._sample, self._trial, self._query = sample, trial, query
        self._cuts: dict[bool, tuple[Cut, Array]] = {}
        self._scale = scale = 1 / sample.fraction
        self._min_count = round(trial.found.ptrees.items.min_count * scale)
        self._keeps_rarer_items = query.kind in ("closed", "maximal")
        self._pairs_suffice = not self._keeps_rarer_items and (query.max_len or 3) <= 2
        forest = trial.found.ptrees.forest
        refs = list(islice(cycle(list(forest.trees.refs)), round(len(forest.trees.refs) * scale)))
        self._forest = forest._replace(
            trees=forest.trees._replace(refs=refs),
            supports=(forest.supports * scale).astype(np.int64),
            weight=sample.transactions,
        )
        sorting = 1e9 * trial.sorting_seconds / max(int(forest.supports.sum()), 1)
        self._slowness = min(max(sorting / SORTING, 0.6), 2) if scale > 1 else 1
        self._counts_first = not (self._keeps_rarer_items or self._pairs_suffice) and (
            forest.leading_count > 0 and may_count_first(self._forest)
        )

    def _cut(self, spare: int) -> tuple[Cut, Array]:
        """The planner's bounds, and the bytes that each item's trees really take, at full size.

        The budget decides only whether the pairs can be counted first.
        """
        if (fits := BYTES_PER_PAIR * self._forest.trees.width**2 <= spare) not in self._cuts:
            cut, sizes = self._cut_sample(fits)
            bounds, scale = (cut.sizes * self._scale).astype(np.int64), self._scale
            pairs = None if cut.pairs is None else np.minimum(cut.pairs * scale, 2**32 - 1)
            cut = cut._replace(sizes=bounds, pairs=None if pairs is None else pairs.astype("u4"))
            self._cuts[fits] = cut, sizes * scale
        return self._cuts[fits]

    def _cut_sample(self, pairs_fit: bool) -> tuple[Cut, Array]:
        (items, forest), sample = self._trial.found.ptrees, self._sample
        if not forest.leading_count:
            return Cut(np.zeros(1), self._keeps_rarer_items, None), np.zeros(1)
        with mining_limits(forest, sample.resources, sample.budget) as limits:
            spare = limits.pair_matrix_bytes * pairs_fit
            limits = limits._replace(pair_matrix_bytes=spare).inside_task()
            question = items.min_count, self._keeps_rarer_items, self._pairs_suffice
            cut = choose_cut(forest, *question, limits, counting=self._counts_first)
            everything = np.ones(forest.leading_count, bool)
            wave = wave_of(cut, np.array([0, forest.leading_count]), everything, forest.trees.width)
            partition = cut_partitions(forest.trees, wave, NoStore(), limits, lambda part: None, 0)
        return cut, 2 * partition(0).cells

    def at(self, memory: int) -> Cost | None:
        """None if that is too little."""
        sample, trial, scale = self._sample, self._trial, self._scale
        if (limits := self._limits(memory)) is None:
            return None
        work = self._mining(limits) if self._forest.leading_count else [Work()]
        scratch = self._forest.trees.nbytes + max(
            sample.spool_bytes * scale,
            max(own.scratch_bytes for own in work) + BYTES_PER_NODE * trial.nodes,
        )
        nanoseconds = sum(own.nanoseconds for own in work) + NODE * trial.nodes
        nanoseconds += WRITING * min(trial.found.listing.total, 10**18)
        seconds = sample.reading_seconds + trial.sorting_seconds * scale
        seconds += 1e-9 * self._slowness * nanoseconds
        return Cost(
            memory,
            limits.workers,
            sum(own.partitions for own in work),
            sum(own.waves for own in work),
            int(scratch),
            round(START_SECONDS + seconds / limits.workers, 2),
        )

    def _limits(self, memory: int) -> MiningLimits | None:
        sample, trees, labels = self._sample, self._forest.trees, self._trial.found.ptrees.items[0]
        shape = Shape(labels.size, len(labels.text), block=sample.dataset.largest_block)
        sizes = Sizes.of_command(memory, sample.budget.workers)
        if sizes.least_free(shape) > sizes.free:
            return None
        text, segments = int(sample.dataset.text_bytes * self._scale), trees.nbytes
        block = min(segments, sizes.text_block(0) * segments // max(text, 1))
        task = TaskBytes.of(trees.width, block)
        sizes = sizes._replace(free=sizes.free - shape.label_bytes)
        workers, each = sizes.divide(*sizes.mining(task, remote=False))
        room = min(sample.resources.max_scratch or 1 << 62, sample.budget.scratch.room()) - segments
        return MiningLimits(
            *task.divide(each),
            Path(),
            Path(),
            max(wave_allowance(scratch_allowance(text) - segments, room), MIB),
            items_per_partition=sample.resources.items_per_partition,
            workers=workers,
        )

    def _mining(self, limits: MiningLimits) -> list[Work]:
        """The waves that a search would choose."""
        forest, (cut, actual) = self._forest, self._cut(limits.pair_matrix_bytes)
        pending, passing = np.ones(len(cut.sizes), bool), PASSING * forest.trees.nbytes
        occurrences = float(forest.supports.sum()) ** 2 / forest.weight / 2
        work = [Work(nanoseconds=passing + PAIR * occurrences * (cut.pairs is not None))]
        if tiled := self._tiled(cut, limits):
            return [*work, Work(len(tiled.edges) - 1, 1, 0, 2 * passing + tiled.nanoseconds)]
        if cut.pairs is not None:
            limits = limits.beside_pairs(cut.pairs.size)
        if self._counts_first and cut.pairs is not None:
            _, passes = plan_passes(forest, cut.pairs, pending, self._min_count, limits)
            pending[: (stop := passes[-1].stop if passes else 0)] = False
            share = forest.supports[:stop].sum() / forest.supports.sum()
            counting = STREAMED_PAIR * occurrences * share**2 + (3 * len(passes) - 1) * passing
            counting += FREQUENT_PAIR * float(cut.pairs[:stop].sum())
            groups = GROUPS_PER_WORKER * limits.workers if limits.workers > 1 else 1
            waves = math.ceil(WAVES_PER_PASS * len(passes))
            if waves:
                work.append(Work(max(groups, min(waves, 8)) * waves, waves, 0, counting))
        if pending.any():
            work.append(self._cutting(cut._replace(sizes=cut.sizes * pending), actual, limits))
        return work

    def _tiled(self, cut: Cut, limits: MiningLimits) -> TiledWave | None:
        if self._keeps_rarer_items or self._pairs_suffice:
            return None
        return plan_tiled_wave(
            self._forest,
            cut,
            self._query.max_len,
            self._min_count,
            limits,
            np.ones(len(cut.sizes), bool),
        )

    def _cutting(self, cut: Cut, actual: Array, limits: MiningLimits) -> Work:
        trial, stored, everything = self._trial, self._forest.trees.nbytes, max(actual.sum(), 1)
        limits, held = divide_for_holding(cut, stored, limits)
        limits, actual = limits.less(held, limits.pair_matrix_bytes), actual * (cut.sizes > 0)
        waves = list(plan_waves(cut, np.ones(len(cut.sizes), bool), limits))
        spilled = np.maximum([actual[edges[0] : edges[-1]].sum() - held for edges in waves], 0)
        partitions = sum(len(edges) - 1 for edges in waves)
        blocks = spilled.sum() / min(limits.workspace, MOST_CUTTING_BYTES) * partitions / len(waves)
        heavy = actual[actual > partition_bytes(limits)].sum()
        searched = 1e9 * (trial.growing_seconds - SEARCH_SECONDS) / self._slowness
        growing = max((searched - NODE * trial.nodes) * self._scale / everything, GROWING)
        nanoseconds = (CUTTING + growing) * actual.sum() + STORING * spilled.sum() + BLOCK * blocks
        nanoseconds += REGROWTH * heavy * (CUTTING + GROWING + STORING)
        return Work(
            partitions + int(REGROWTH * heavy // partition_bytes(limits)),
            len(waves),
            int(spilled.max()),
            nanoseconds + PASSING * stored * len(waves),
        )
