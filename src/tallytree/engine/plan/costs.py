"""What a run would take under a budget: the real planner, on the sample's sizes scaled up."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array, Ref
from tallytree.engine.plan.sample import Sample, Trial
from tallytree.engine.searching import BYTES_PER_NODE, mining_limits
from tallytree.options import ItemsetQuery
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.partition_store import Places
from tallytree.ptree.partitions import cut_partitions
from tallytree.ptree.planning import Cut, choose_cut, partition_bytes, plan_waves, wave_of
from tallytree.resources.sizes import (
    BYTES_PER_PAIR,
    LEAST_SCRATCH_BYTES,
    Shape,
    Sizes,
    TaskBytes,
    scratch_allowance,
)
from tallytree.units import MIB

REGROWTH = 2  # of a heavy item's trees, when they are cut again
# Rough costs on one core, for the parts of the work that the sample does not scale.
START_SECONDS = 0.12
NODE_SECONDS = 1e-7
WRITING_SECONDS = 1e-7
RESCAN_SHARE = 0.15  # of the sorting time, for each wave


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

    def close(self) -> None:
        pass


class CostModel:
    def __init__(self, sample: Sample, query: ItemsetQuery, trial: Trial) -> None:
        self._sample, self._trial, self._query = sample, trial, query
        self._cuts: dict[bool, tuple[Cut, Array]] = {}
        self._forest = trial.found.ptrees.forest
        self._scale = 1 / sample.fraction

    def _cut(self, spare: int) -> tuple[Cut, Array]:
        """The planner's bounds, and the bytes that each item's trees really take, at full size.

        The budget decides only whether the pairs can be counted first.
        """
        if (fits := BYTES_PER_PAIR * self._forest.trees.width**2 <= spare) not in self._cuts:
            cut, sizes = self._cut_sample(fits)
            bounds = (cut.sizes * self._scale).astype(np.int64)
            self._cuts[fits] = Cut(bounds, cut.keeps_rarer_items, None), sizes * self._scale
        return self._cuts[fits]

    def _cut_sample(self, pairs_fit: bool) -> tuple[Cut, Array]:
        forest, query, sample = self._forest, self._query, self._sample
        keeps_rarer_items = query.kind in ("closed", "maximal")
        if not forest.leading_count:
            return Cut(np.zeros(1), keeps_rarer_items, None), np.zeros(1)
        with mining_limits(forest, sample.resources, sample.budget) as limits:
            limits = limits._replace(
                pair_matrix_bytes=limits.pair_matrix_bytes * pairs_fit
            ).inside_task()
            pairs_suffice = not keeps_rarer_items and (query.max_len or 3) <= 2
            least = self._trial.found.ptrees.items.min_count
            cut = choose_cut(forest, least, keeps_rarer_items, pairs_suffice, limits)
            everything = np.ones(forest.leading_count, bool)
            wave = wave_of(cut, np.array([0, forest.leading_count]), everything, forest.trees.width)
            cells = cut_partitions(forest.trees, wave, NoStore(), limits, lambda part: None, 0)(
                0
            ).cells
        return cut, 2 * cells

    def at(self, memory: int) -> Cost | None:
        """None if that is too little."""
        sample, trial, forest, scale = self._sample, self._trial, self._forest, self._scale
        resources, labels = sample.resources, trial.found.ptrees.items.labels
        shape = Shape(labels.size, len(labels.text), block=sample.dataset.largest_block)
        sizes = Sizes.of_command(memory, sample.budget.workers)
        if sizes.least_free(shape) > sizes.free:
            return None
        text = int(sample.dataset.text_bytes * scale)
        segments = int(sum(ref.size for ref in forest.trees.refs) * scale)
        task = TaskBytes.of(
            forest.trees.width, min(segments, sizes.text_block(0) * segments // max(text, 1))
        )
        sizes = sizes._replace(free=sizes.free - shape.label_bytes)
        workers, each = sizes.divide(*sizes.mining(task, remote=False))
        room = min(resources.max_scratch or 1 << 62, sample.budget.scratch.room()) - segments
        wave_bytes = min(max(scratch_allowance(text) - segments, LEAST_SCRATCH_BYTES), room // 2)
        limits = MiningLimits(
            *task.divide(each),
            Path(),
            Path(),
            max(wave_bytes, MIB),
            False,
            resources.items_per_partition,
            workers=workers,
        )
        cut, actual = self._cut(limits.pair_matrix_bytes)
        waves = list(plan_waves(cut, np.ones(len(cut.sizes), bool), limits))
        heavy = actual[actual > partition_bytes(limits)]
        partitions = sum(len(edges) - 1 for edges in waves)
        partitions += int(np.sum(REGROWTH * heavy // partition_bytes(limits)))
        largest_wave = max(actual[edges[0] : edges[-1]].sum() for edges in waves)
        scratch = segments + max(
            sample.spool_bytes * scale, largest_wave + BYTES_PER_NODE * trial.nodes
        )
        by_node = min(NODE_SECONDS * trial.nodes, trial.mining_seconds)
        again = 1 + heavy.sum() / max(actual.sum(), 1)
        work = (
            sample.reading_seconds
            + trial.sorting_seconds * scale * (1 + RESCAN_SHARE * (len(waves) - 1))
            + (trial.mining_seconds - by_node) * scale * again
            + by_node
            + WRITING_SECONDS * min(trial.found.listing.total, 10**18)
        )
        return Cost(
            memory,
            workers,
            partitions,
            len(waves),
            int(scratch),
            round(START_SECONDS + work / workers, 2),
        )
