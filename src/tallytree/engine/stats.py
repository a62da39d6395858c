"""What a run reports about itself."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.results import Settings
from tallytree.engine.dataset import Dataset
from tallytree.engine.ranking import RankedItems
from tallytree.engine.run import Run
from tallytree.engine.source import Source
from tallytree.options import OptionGroup
from tallytree.output.settings import settings_of, source_of
from tallytree.resources.budget import Budget
from tallytree.resources.system import peak_resident_bytes


class Origin(NamedTuple):
    """Where results come from."""

    findings: dict[str, Any]
    inputs: list[Path]  # never written over
    item_counts: Array  # parallel to the labels

    def settings(self, *groups: OptionGroup) -> Settings:
        """Of mined results."""
        given = dict(settings_of(*groups))
        least = {"min-count": str(self.findings["min_count"])}
        source = source_of(self.findings["read_as"], self.inputs)
        return tuple(({"source": source} | least | given).items())

    @classmethod
    def unmined(cls, inputs: Sequence[Path], **findings: Any) -> Origin:
        findings |= dict.fromkeys(["frequent_items", "min_count", "partitions"], 0)
        return cls(findings, list(inputs), np.zeros(0, np.int64))

    @classmethod
    def of_dataset(cls, dataset: Dataset, others: Sequence[Path] = ()) -> Origin:
        """For results that were counted in it."""
        inputs = [*dataset.inputs, *others]
        return cls.unmined(inputs, read_as=dataset.description, transactions=dataset.transactions)

    @classmethod
    def of(cls, items: RankedItems, source: Source, budget: Budget) -> Origin:
        dataset = source.read(budget)
        findings = {
            "read_as": dataset.description,
            "transactions": dataset.transactions,
            "frequent_items": items.ranking.size,
            "min_count": items.min_count,
            "largest_count": items.largest,
            "partitions": source.partitions,
            "resumed_partitions": source.checkpoint.resumed if source.checkpoint else 0,
            "workers": source.workers,
        }
        return cls(findings, dataset.inputs, items.counts)


def spending(run: Run) -> dict[str, Any]:
    return {
        "memory_bytes": run.budget.limit,
        "peak_rss_bytes": peak_resident_bytes(),
        "peak_scratch_bytes": run.budget.scratch.peak,
        "seconds": run.progress.totals(),
    }
