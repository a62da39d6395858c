"""Sequences against effspm and Spark's PrefixSpan, as Markdown: python -m bench.sequences

Ours is the whole command at --memory 256M, to a .txt file. A peer's is the call alone, once, with
its input in memory. Each peer gets its own environment under the work folder. Spark needs Java.
"""

import math
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click
import numpy as np

from bench.contest import environment, in_turn, timed_call
from bench.measure import (
    describe_machine,
    generated,
    measure_tallytree,
    print_table,
    scaled,
    work_file,
)
from bench.speed import judged, name_of
from bench.stress import makers
from tallytree.options import support
from tallytree.units import format_bytes

PEERS = {
    **{f"effspm {name}": "effspm" for name in ("HTMiner", "PrefixProjection", "BTMiner")},
    "Spark PrefixSpan": "pyspark",
}
TARGET = 10


def signed_arrays(path: Path) -> Path:
    """Items from 1, of which the first of each step is negative."""
    copy = work_file(f"{path.name}.signed.npz")
    if not copy.exists():
        text = path.read_bytes()
        cells = np.fromstring(text.replace(b"\n", b" -2 "), np.int32, sep=" ")
        places = np.flatnonzero(cells >= 0)
        opens = (cells[places - 1] < 0) | (b"-1" not in text)
        rows = np.cumsum(cells == -2)[places]
        offsets = np.append(np.flatnonzero(np.diff(rows, prepend=-1)), len(places))
        np.savez(copy, offsets=offsets, items=(cells[places] + 1) * np.where(opens, -1, 1))
    return copy


def table_rows(path: Path, threshold: str, names: list[str], timeout: float) -> Iterator[list]:
    arrays, output = signed_arrays(path), work_file("found.txt")
    with np.load(arrays) as loaded:
        count = math.ceil(support(threshold) * (len(loaded["offsets"]) - 1))
    options = "--min-count", count, "--memory", "256M", "-o", output
    (ours,) = in_turn([partial(measure_tallytree, "sequences", path, *options)], 3)
    work, results = f"{name_of(path)} at {threshold}", ours.stats["results"]
    yield [
        work,
        "tallytree",
        f"{results:,}",
        f"{ours.seconds:.2f}",
        format_bytes(ours.peak_rss_bytes),
        "",
        "",
    ]
    fastest = timeout
    for name in names:
        done = timed_call(name, arrays, count, limit=fastest, python=environment(PEERS[name]))
        if done.problem and not done.timed_out:
            yield [work, name, done.problem[:60], *[""] * 4]
            continue
        found = done.stats.get("results")
        fastest = done.seconds if found == results else fastest
        seconds = f"{'over ' * done.timed_out}{done.seconds:.1f}"
        shown = "" if done.timed_out else f"{found:,}" + " **differs**" * (found != results)
        yield [
            work,
            name,
            shown,
            seconds,
            format_bytes(done.peak_rss_bytes),
            *judged(done.seconds / ours.seconds, TARGET),
        ]


@click.command(help=__doc__)
@click.option("--only", multiple=True, type=click.Choice(list(PEERS)), help="May repeat.")
@click.option("--timeout", default=120.0, help="Seconds for the first peer; 120 unless given.")
@click.option("--scale", default=1.0, help="Multiplies the sequences.")
def main(only: tuple[str, ...], timeout: float, scale: float) -> None:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    customers = generated("C10.T2.5.S4.I1.25.D1M", scale)
    visits = makers.made(makers.visits, scaled(10**6, scale), customers.parent)
    print(f"{describe_machine()}. A peer is stopped once it is slower than one that was right.\n")
    print_table(
        ["work", "miner", "patterns", "seconds", "peak", "times ours", "target"],
        (
            row
            for path, threshold in ((visits, "0.2%"), (customers, "0.5%"))
            for row in table_rows(path, threshold, [*(only or PEERS)], timeout)
        ),
    )


if __name__ == "__main__":
    main()
