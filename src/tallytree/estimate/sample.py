"""A bounded sample of a source, and trial searches of it."""

from __future__ import annotations

import time
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

from tallytree.api.dataset import Dataset, Spooled
from tallytree.api.miner import Found, Miner
from tallytree.errors import LimitError
from tallytree.options import ItemsetQuery, Reading
from tallytree.resources.run import Run
from tallytree.sources.read import source_files, spool_source
from tallytree.sources.spooler import Spooler
from tallytree.store.manifest import is_store
from tallytree.store.stored import Stored
from tallytree.units import MIB

LEAST_SAMPLE, MOST_SAMPLE = 4 * MIB, 32 * MIB
SAMPLE_SHARE = 64
# Below this count in the sample, chance makes far more sets frequent than the source has.
LEAST_TELLING_COUNT = 4
PLAINLY_TELLING_COUNT = 100


class Trial(NamedTuple):
    found: Found
    nodes: int
    sorting_seconds: float  # these are of one core
    mining_seconds: float


class Sample:
    """`fraction` is the part of the source's rows that it holds."""

    def __init__(self, source: Any, reading: Reading, run: Run) -> None:
        self.run, start = run, time.process_time()
        self.dataset: Dataset
        self.spool_bytes = 0
        if folder := is_store(source):
            store = Stored(folder, reading, run)
            self.dataset = store.part(_quota(store.text_bytes) / max(store.text_bytes, 1))
            self.fraction = self.dataset.transactions / store.transactions
            self.read_as = "a store"
        else:
            files = source_files(source)
            with Spooler(run, _quota(sum(path.stat().st_size for path in files))) as spooler:
                self.dataset = Spooled(spool_source(source, reading, spooler), files, run)
            self.fraction, self.spool_bytes = spooler.fraction, run.scratch.used()
            self.read_as = "; ".join([spooler.how, *spooler.notes])
        # Order lines are all read, to sample whole orders.
        whole = not folder and spooler.how.count("order lines")
        self.reading_seconds = (time.process_time() - start) / (1 if whole else self.fraction)
        self.transactions = round(self.dataset.transactions / self.fraction)

    def count_for(self, min_count: int) -> int | None:
        """The same threshold in the sample, unless the sample is too small to tell."""
        scaled = round(min_count * self.fraction + 0.499)
        return scaled if self.fraction == 1 or scaled >= LEAST_TELLING_COUNT else None

    def thinned(self, min_count: int) -> Sample:
        """A part that is enough to tell about so high a threshold. A small source stays whole."""
        share = PLAINLY_TELLING_COUNT / (min_count * self.fraction)
        if share >= 1 or self.dataset.text_bytes < MIB:
            return self
        part = copy(self)
        part.dataset = self.dataset.part(share)
        part.fraction = self.fraction * part.dataset.transactions / self.dataset.transactions
        return part

    def search(self, query: ItemsetQuery, count: int, most_nodes: int) -> Trial | None:
        """None if it takes more nodes than that."""
        run, start = self.run, time.process_time()
        miner = Miner(self.dataset, run, keep=True)
        before = dict(run.progress.seconds)
        query = replace(query, min_support=None, min_count=count, top=None, max_results=most_nodes)
        try:
            found = miner.find(query, count_only=True)
        except LimitError:
            return None
        sorting, mining = (
            run.progress.seconds[stage] - before.get(stage, 0) for stage in ("sort", "mine")
        )
        scale = (time.process_time() - start) / max(sorting + mining, 1e-9)
        return Trial(found, miner.harvest.nodes, sorting * scale, mining * scale)


def _quota(source_bytes: int) -> int:
    return min(MOST_SAMPLE, max(LEAST_SAMPLE, source_bytes // SAMPLE_SHARE))
