"""Every writer, small and large, as Markdown: python -m bench.writers

Each row is a fresh process that writes made-up results (items named 0 to 499) to a file, so the
time is the writer's alone. The target for .jsonl and .csv is half the bytes per second of .txt.
Compressed formats are rated by the bytes that reach the disk.
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator

import click
import numpy as np

from bench.measure import describe_machine, measure, print_table, scaled, succeeded, work_file
from tallytree.blocks.labels import Labels
from tallytree.blocks.pieces import between, regroup
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.engine.run import Run
from tallytree.options import Resources
from tallytree.output.destination import Destination
from tallytree.rules.measures import DEFAULT_MEASURES
from tallytree.units import MIB, format_bytes

ITEMS, TRANSACTIONS, BLOCK_ROWS = 500, 2_999_999, 20_000
SUFFIXES = ["txt", "jsonl", "csv", "spmf", "txt.gz", "txt.zst", "parquet"]
TARGET = {"jsonl": 0.5, "csv": 0.5}
PARQUET_MEMORY = "128M"  # pyarrow alone passes 64M


def made_up(kind: str, rows: int) -> Listing:
    """One random block over and over, with other counts each time."""
    random = np.random.default_rng(0)

    def side(longest: int, least_count: int) -> Itemsets:
        lengths = random.integers(1, longest + 1, BLOCK_ROWS)
        offsets = np.cumsum([0, *lengths])
        places = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
        band = ITEMS // np.repeat(lengths, lengths)
        items = (places * band + random.integers(band)).astype(np.uint32)
        return Itemsets(offsets, items, random.integers(least_count, 2 * least_count, BLOCK_ROWS))

    block = side(9, 300)
    if kind == "rules":
        block = Rules(side(7, 700), side(2, 5000), block.counts)

    def repeats() -> Iterator[Itemsets | Rules]:
        for start in range(0, rows, BLOCK_ROWS):
            turned = block._replace(counts=np.roll(block.counts, start // BLOCK_ROWS))
            yield between(turned, 0, min(BLOCK_ROWS, rows - start))

    whole, rest = divmod(rows, BLOCK_ROWS)
    sizes = Counter({k: n * whole for k, n in Counter(block.lengths().tolist()).items()})
    sizes += Counter(block.lengths()[:rest].tolist())
    labels = Labels.of(sorted(map(str, range(ITEMS))))
    return Listing(
        type(block),
        lambda size: regroup(repeats(), size),
        dict(sizes),
        labels,
        TRANSACTIONS,
        DEFAULT_MEASURES if kind == "rules" else (),
    )


def write_once(kind: str, rows: int, suffix: str, memory: str, sort: str | None) -> None:
    listing, path = made_up(kind, rows), work_file(f"written.{suffix}")
    with Run(Resources(memory=memory), whole_process=True) as run:
        destination = Destination(path, sort=sort)
        destination.prepare(run.budget, listing.block_type, listing.measures)
        start = time.perf_counter()
        destination.write(listing, run.budget)
        print(json.dumps([time.perf_counter() - start, path.stat().st_size]))
    path.unlink()


def table_rows(kind: str, rows: int, memory: str) -> Iterator[list[object]]:
    plain = None
    for suffix, sort in [*((suffix, None) for suffix in SUFFIXES), ("txt", "count")]:
        budget = PARQUET_MEMORY if suffix == "parquet" else memory
        job = json.dumps([kind, rows, suffix, budget, sort])
        done = succeeded(measure([sys.executable, "-m", "bench.writers", "--job", job]))
        seconds, size = json.loads(done.stdout)
        plain = plain or size / seconds
        ratio, target = size / seconds / plain, TARGET.get(suffix)
        yield [
            f"{rows:,} {kind}",
            f".{suffix}" + f" --sort {sort}" * bool(sort),
            format_bytes(size),
            f"{seconds:.3f}",
            f"{size / seconds / MIB:,.0f}",
            f"{ratio:.2f}",
            "" if target is None else f"{target}: {'met' if ratio >= target else 'MISSED'}",
            f"{format_bytes(done.peak_rss_bytes)} of {budget}",
        ]


@click.command(help=__doc__)
@click.option("--scale", default=1.0, help="Multiplies the large sizes.")
@click.option("--memory", default="64M", show_default=True)
@click.option("--job", hidden=True)
def main(scale: float, memory: str, job: str | None) -> None:
    if job:
        write_once(*json.loads(job))
        return
    print(describe_machine(), end="\n\n")
    header = ["results", "format", "size", "seconds", "M/s", "against .txt", "target", "peak"]
    for kind, large in [("itemsets", 10_000_000), ("rules", 5_000_000)]:
        for rows in (500_000, scaled(large, scale)):
            print_table(header, table_rows(kind, rows, memory))


if __name__ == "__main__":
    main()
