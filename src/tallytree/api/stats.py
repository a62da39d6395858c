"""What a run reports about itself."""

from __future__ import annotations

from typing import Any

from tallytree.api.miner import Found, Miner
from tallytree.api.results import Results
from tallytree.resources.budget import peak_resident_bytes
from tallytree.resources.run import Run


def describe(results: Results[Any], found: Found, miner: Miner) -> None:
    planted, dataset = found.planted, miner.dataset
    results.inputs, results.item_counts = dataset.inputs, planted.counts
    results.stats = {
        "read_as": dataset.description,
        "transactions": dataset.transactions,
        "frequent_items": len(planted.forest.names),
        "min_count": planted.min_count,
        "largest_count": planted.largest,
        "results": results.total,
        **spending(miner.run),
    }


def spending(run: Run) -> dict[str, Any]:
    return {
        "partitions": run.partitions,
        "resumed_partitions": run.checkpoint.resumed if run.checkpoint else 0,
        "workers": run.workers_used,
        "memory_bytes": run.budget.limit,
        "peak_rss_bytes": peak_resident_bytes(),
        "peak_scratch_bytes": run.scratch.peak,
        "seconds": {stage: round(time, 4) for stage, time in run.progress.seconds.items()},
    }
