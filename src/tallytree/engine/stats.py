"""What a run reports about itself."""

from pathlib import Path
from typing import Any, NamedTuple

from tallytree.blocks.files import Array
from tallytree.engine.found import Found
from tallytree.engine.run import Run
from tallytree.engine.source import Source
from tallytree.resources.budget import Budget
from tallytree.resources.system import peak_resident_bytes


class Origin(NamedTuple):
    """Where results come from."""

    findings: dict[str, Any]
    inputs: list[Path]  # never written over
    item_counts: Array  # parallel to the labels

    @classmethod
    def of(cls, found: Found, source: Source, budget: Budget) -> Origin:
        dataset, (items, forest) = source.read(budget), found.ptrees
        findings = {
            "read_as": dataset.description,
            "transactions": dataset.transactions,
            "frequent_items": len(forest.label_ids),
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
