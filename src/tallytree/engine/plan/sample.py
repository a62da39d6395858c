"""A bounded sample of a source, and trial searches of it."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

from tallytree.blocks.refs import total_bytes
from tallytree.engine.dataset import Dataset, Spooled, respooled
from tallytree.engine.found import Found, Use, counted
from tallytree.engine.itemsets import find_itemsets
from tallytree.engine.source import Source
from tallytree.errors import BudgetError, LimitError
from tallytree.options import ItemsetQuery, Reading, Resources, RuleQuery
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.sources.paths import source_files
from tallytree.sources.read import spool_source
from tallytree.sources.spooler import Spooler
from tallytree.store.manifest import is_store
from tallytree.store.stored import Stored
from tallytree.units import MIB

LEAST_SAMPLE, MOST_SAMPLE = 4 * MIB, 32 * MIB
SAMPLE_SHARE = 64
# Below this count in the sample, chance makes far more sets frequent than the source has.
LEAST_TELLING_COUNT = 8
GOOD_COUNT, AMPLE_COUNT = 32, 100
LEAST_PART = MIB
MOST_RULES = 50_000_000
DEVIATIONS = 2
TRUSTED_FACTOR, USEFUL_FACTOR = 3, 10


class Estimate(NamedTuple):
    """Each is None where the sample cannot tell it. `itemsets` is within a factor of 3."""

    itemsets: int | None
    itemsets_least: int | None
    itemsets_most: int | None


UNKNOWN = Estimate(None, None, None)


class Trial(NamedTuple):
    found: Found
    nodes: int
    sorting_seconds: float  # these are of one core
    growing_seconds: float


class Sample:
    """`fraction` is the part of the source's rows that it holds."""

    @classmethod
    def growing(
        cls,
        query: ItemsetQuery,
        source: Any,
        reading: Reading,
        resources: Resources,
        budget: Budget,
    ) -> Iterator[Sample]:
        """A small one, unless the threshold comes to few of its rows, and then the largest."""
        files = [] if is_store(source) else source_files(source)
        if is_store(source) or (files and all(path.is_file() for path in files)):
            sample = cls(source, reading, resources, budget, None)
            count = query.least_count(sample.transactions) * sample.fraction
            if sample.fraction < 1 and query.has_threshold and count < GOOD_COUNT:
                sample.dataset.release()
                sample = cls(
                    source,
                    reading,
                    resources,
                    budget,
                    min(MOST_SAMPLE, int(sample.quota * GOOD_COUNT / count)),
                )
            yield sample
            if sample.fraction == 1 or sample.quota >= MOST_SAMPLE:
                return
            sample.dataset.release()
        yield cls(source, reading, resources, budget, MOST_SAMPLE)

    def __init__(
        self, source: Any, reading: Reading, resources: Resources, budget: Budget, quota: int | None
    ) -> None:
        self.resources, self.budget, start = resources, budget, time.process_time()
        self.dataset: Dataset
        self.spool_bytes = 0
        if folder := is_store(source):
            store = Stored(folder, reading, budget)
            self.quota = quota or _quota(store.text_bytes)
            self.dataset = store.part(self.quota / max(store.text_bytes, 1))
            self.fraction = self.dataset.transactions / store.transactions
            self.read_as = "a store"
            if reading.labels or reading.categories:
                self.dataset = respooled(self.dataset, reading, budget)
        else:
            files = source_files(source)
            self.quota = quota or _quota(sum(path.stat().st_size for path in files))
            with Spooler(budget, self.quota) as spooler:
                spool = spool_source(source, reading, spooler)
            self.dataset = Spooled(spool, files, budget)
            self.fraction, chunks = spooler.fraction, spool.chunks
            self.spool_bytes = total_bytes(chunks.bodies) + total_bytes(chunks.dictionaries)
            self.read_as = "; ".join([spooler.how, *spooler.notes])
        # Order lines are all read, to sample whole orders.
        whole = not folder and spooler.how.count("order lines")
        seconds = (time.process_time() - start) / (1 if whole else self.fraction)
        self.reading_seconds = (not folder and spooler.reading_seconds) or seconds
        self.transactions = round(self.dataset.transactions / self.fraction)

    def enough_for(self, min_count: int) -> Sample:
        """A part of a large sample tells a high threshold as well."""
        share = max(
            AMPLE_COUNT / (min_count * self.fraction), LEAST_PART / (self.dataset.text_bytes + 1)
        )
        if self.fraction == 1 or share > 1 / 2:
            return self
        part = copy(self)
        part.dataset = self.dataset.part(share)
        part.fraction *= part.dataset.transactions / self.dataset.transactions
        return part

    def count_for(self, min_count: int) -> int | None:
        """The same threshold in the sample, unless the sample is too small to tell."""
        scaled = round(min_count * self.fraction + 0.499)
        return scaled if self.fraction == 1 or scaled >= LEAST_TELLING_COUNT else None

    def estimate(self, query: ItemsetQuery, trial: Trial, count: int, most_nodes: int) -> Estimate:
        """From the trial at `count`, and two more as far from it as chance may move a count."""
        found = trial.found.listing.total
        if self.fraction == 1:
            return Estimate(found, found, found)
        variance = count * (1 - self.fraction) * max(0, 1 - count / self.dataset.transactions)
        margin = math.ceil(DEVIATIONS * math.sqrt(variance)) or 1
        totals = []
        for other in (count + margin, max(1, count - margin)):
            with self.budget.scope(), suppress(BudgetError):
                totals.append(
                    (near := self.search(query, other, 4 * most_nodes)) and near.found.listing.total
                )
        known = [found, *(total for total in totals if total is not None)]
        least, most = min(known), max(known) if len(known) == 3 else None
        # Where the number rises so steeply, chance overlaps of large rows swell even the least.
        if found > USEFUL_FACTOR * max(least, 1):
            return UNKNOWN
        trusted = (
            most is not None and max(found / max(least, 1), most / max(found, 1)) <= TRUSTED_FACTOR
        )
        return Estimate(
            found if trusted else None, least if found <= TRUSTED_FACTOR * least else 0, most
        )

    def rules(self, query: ItemsetQuery, rules: RuleQuery, count: int) -> tuple[int | None, float]:
        """How many pass, before any test of significance, and the seconds of making them."""
        from tallytree.engine.rulemaking import find_rules

        source = Source(lambda budget: self.dataset, self.resources, lasting=True)
        query = replace(
            query, min_support=None, min_count=count, max_results=MOST_RULES, top=None, by=None
        )
        before, total = progress.current().totals().get("rules", 0), None
        with self.budget.scope(), suppress(LimitError):
            total = find_rules(
                source, query, replace(rules, significance=None), counted, self.budget
            )[0].total
        return total, progress.current().totals().get("rules", 0) - before

    def search(self, query: ItemsetQuery, count: int, most_nodes: int) -> Trial | None:
        """None if it takes more nodes than that."""
        budget, start = self.budget, time.process_time()
        source = Source(lambda budget: self.dataset, self.resources, lasting=True)
        before = progress.current().totals()
        query = replace(
            query, min_support=None, min_count=count, top=None, by=None, max_results=most_nodes
        )
        try:
            found = find_itemsets(source, query, Use.COUNTING, budget)
        except LimitError:
            return None
        after = progress.current().totals()
        spent = {stage: seconds - before.get(stage, 0) for stage, seconds in after.items()}
        cores = (time.process_time() - start) / max(sum(spent.values()), 1e-9)
        return Trial(found, found.nodes, cores * spent.get("sort", 0), cores * spent.get("grow", 0))


def _quota(source_bytes: int) -> int:
    return min(MOST_SAMPLE, max(LEAST_SAMPLE, source_bytes // SAMPLE_SHARE))
