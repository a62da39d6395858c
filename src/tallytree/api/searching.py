"""One search of a forest: what it may spend, and what it finds."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from tallytree.blocks.files import Array
from tallytree.ptree.forest import Forest
from tallytree.ptree.segments import rows_with
from tallytree.resources.budget import Budget
from tallytree.resources.heap import trim_heap
from tallytree.resources.run import Run
from tallytree.resources.site import Site, task_bytes
from tallytree.ttree.growth import Watcher, grow_forest
from tallytree.ttree.harvest import Goal, Harvest
from tallytree.units import MIB, plural

SCRATCH_FACTOR = 3.8  # times the input, short of four because LMDB rounds blocks up to pages
LEAST_WAVE_BYTES = 8 * MIB


@contextmanager
def share_for_mining(
    width: int, largest_block: int, budget: Budget, remote: bool
) -> Iterator[tuple[int, int, int]]:
    """The workers, and the workspace and spare bytes of each."""
    sizes = task_bytes(width, largest_block)
    purpose = f"mining {plural(width, 'frequent item')} (a higher threshold has fewer)"
    budget.require(sizes.least, purpose)
    # A cluster's task has the whole budget, as does a lone worker that cannot have enough.
    least = min(sizes.most if remote else sizes.good, budget.free - MIB // 2)
    with budget.share(max(least, sizes.least), sizes.most, purpose) as share:
        yield share.workers, *sizes.divide(share.each)


@contextmanager
def open_site(forest: Forest, text_bytes: int, run: Run) -> Iterator[Site]:
    """Divide the free memory among the workers, and the scratch space among the waves."""
    executor, width = run.executor, forest.trees.width
    largest = max((ref.size for ref in forest.trees.refs), default=0)
    with share_for_mining(width, largest, run.budget, executor.remote) as (workers, space, spare):
        room = run.scratch.room()
        allowed = int(SCRATCH_FACTOR * text_bytes) - run.scratch.used()
        yield Site(
            space,
            spare,
            folder=run.scratch.folder,
            wave_bytes=min(max(allowed, LEAST_WAVE_BYTES), room // 2),
            disk_bytes=room,
            shared=executor.remote,
            items_per_partition=run.resources.items_per_partition,
            executor=executor,
            workers=executor.slots(workers),
        )


class Following(Watcher):
    def __init__(self, advance: Callable[[float], None], run: Run) -> None:
        self._advance, self._run = advance, run

    def advance(self, part: float) -> None:
        self._advance(part)

    def wave_is_cut(self) -> None:
        self._run.scratch.used()
        trim_heap()  # or the gaps that each wave leaves in the heap would add up


def search(forest: Forest, required: Array, goal: Goal, text_bytes: int, run: Run) -> Harvest:
    """The results that hold the labels `required`, which costs only the rows that hold those."""
    with run.progress.stage("mine", 1) as advance, open_site(forest, text_bytes, run) as site:
        if len(required):
            forest = rows_with(forest, required, run.scratch.subfolder("selected"), site)
        path = (2 * required).astype(np.uint32)
        goal = goal._replace(disk_bytes=site.disk_bytes)
        before = run.scratch.used()
        if run.checkpoint:
            harvest = run.checkpoint.grow(forest, path, goal, site, Following(advance, run))
        else:
            harvest = grow_forest(forest, path, goal, site, Following(advance, run))
    run.scratch.peak = max(run.scratch.peak, before + harvest.wave_bytes)
    run.scratch.used()
    run.partitions += harvest.partitions
    run.workers_used = max(run.workers_used, site.workers)
    return harvest
