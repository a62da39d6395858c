"""Try the budget on random runs: python -m bench.stress.budgets

Shapes, containers, questions and budgets are drawn from a seed. Measured from outside, no run may
pass its budget, also if it is refused. The budget that a refusal names must work, and the results
must be those of a run on the plain file with memory to spare.
"""

import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import click

from bench.measure import Failed, measure_tallytree, succeeded, work_file
from bench.stress import containers, makers
from bench.stress.audit import require
from bench.stress.shapes import advised_megabytes
from tallytree.units import MIB


class Data(NamedTuple):
    maker: Callable[[int], Iterator[bytes]]
    rows: int
    thresholds: tuple[str, ...]


DATA = (
    Data(makers.quest, 400_000, ("0.03%", "0.2%")),
    Data(makers.shop, 300_000, ("0.004%", "0.05%")),
    Data(makers.dense_table, 60_000, ("22%", "35%")),
    Data(makers.catalogue, 400_000, ("0.012%", "1%")),
    Data(makers.click_log, 300_000, ("0.01%",)),
    Data(makers.many_frequent, 400_000, ("0.004%",)),
    Data(makers.documents, 8000, ("6%", "15%")),
    Data(makers.twelve_of_forty, 200_000, ("0.6%", "5%")),
    Data(makers.walk_in, 100_000, ("0.05%",)),
)
CONTAINERS = (
    *(None, None, containers.gzipped, containers.growing_xz, containers.json_lines),
    *(containers.order_lines, containers.one_busy_id, containers.parquet, containers.store),
)
QUESTIONS = (
    "mine",
    "mine --kind closed",
    "mine --kind maximal",
    "mine --kind generators",
    "mine --max-len 2",
    "mine --top 5000 --min-len 2",
    "mine --sort count",
    "rules --min-confidence 0.7",
    "rules --min-confidence 0.8 --non-redundant --max-len 4",
    "rules --min-confidence 0.8 --kind closed --max-consequent 1",
    "rules --min-confidence 0.3 --top 1000 --by lift --measures all",
)
OUTPUTS = (".txt", ".csv", ".jsonl.gz", ".txt.zst", ".parquet")
# A window, a page or a label that is too large is met only while reading, one after another.
MOST_REFUSALS = {containers.growing_xz: 2, containers.parquet: 2, containers.one_busy_id: 2}


def try_seed(seed: int, cache: Path, scale: float = 1) -> str:
    """Raises Failed, or says what was run."""
    choose = random.Random(seed).choice
    data, container, question = choose(DATA), choose(CONTAINERS), choose(QUESTIONS).split()
    plain = makers.made(data.maker, int(data.rows * scale), cache)
    source, megabytes = containers.contained(plain, container), choose((48, 48, 52, 64, 96, 160))
    question += ["--min-support", choose(data.thresholds)]
    output, workers = choose(OUTPUTS), choose((1, 2, 4, 16))
    story = f"{' '.join(question)} of {source.name} to {output}, {workers} workers:"
    with tempfile.TemporaryDirectory(dir=cache) as folder:
        saving = "-o", Path(folder, "found" + output), "--workers", workers
        # Parquet output is refused before the source is read.
        for _ in range(1 + MOST_REFUSALS.get(container, 1) + (output == ".parquet")):
            run = measure_tallytree(*question, source, *saving, "--memory", f"{megabytes}M")
            story += f" {run.peak_rss_bytes / MIB:.1f} of {megabytes}M"
            require(run.peak_rss_bytes <= megabytes * MIB, f"{story} passed the budget")
            if not (megabytes := advised_megabytes(run)):
                break
    require(not run.problem, f"{story} {run.problem}")
    roomy = succeeded(measure_tallytree(*question, plain, "-o", "/dev/null", "--format", "txt"))
    require(run.stats["results"] == roomy.stats["results"], f"{story} found other results")
    return f"{story}, {run.stats['results']:,} results in {run.seconds:.1f} s"


@click.command(help=__doc__)
@click.option("--runs", default=300)
@click.option("--seed", default=0, help="That of the first run.")
@click.option("--scale", default=1.0, help="Multiplies the rows.")
def main(runs: int, seed: int, scale: float) -> None:
    (cache := work_file("stress")).mkdir(exist_ok=True)
    failures = 0
    for own in range(seed, seed + runs):
        try:
            print(own, try_seed(own, cache, scale), flush=True)
        except Failed as problem:
            failures += 1
            print(own, "FAILED", problem, flush=True)
    sys.exit(f"{failures} of {runs} runs failed." if failures else 0)


if __name__ == "__main__":
    main()
