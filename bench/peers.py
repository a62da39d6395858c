"""rusket and Spark's FPGrowth, timed once beside pyfim and tallytree: python -m bench.peers

Each gets its own environment under the work folder. Spark needs Java.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from bench.contest import environment, install_peers, timed_call
from bench.measure import (
    Measurement,
    describe_machine,
    generated,
    measure_tallytree,
    print_table,
    succeeded,
    work_file,
)
from bench.speed import D3M, least_count
from tallytree.units import format_bytes

# Each call, and the package that needs an environment for it.
PEERS = {
    "eclat": None,
    "rusket fpgrowth": "rusket",
    "rusket eclat": "rusket",
    "Spark FPGrowth": "pyspark",
}


def table_rows(rows: Path, threshold: str, names: list[str], timeout: float) -> Iterator[list]:
    count, output = least_count(rows, threshold), work_file("found.txt")
    options = "--min-count", count, "--memory", "256M", "-o", output
    ours = succeeded(measure_tallytree("mine", rows, *options))
    output.unlink()

    def cells(name: str, done: Measurement) -> list:
        if done.problem:
            return [threshold, name, "", done.problem, "", ""]
        results = done.stats["results"]
        found = f"{results:,}" + " **differs**" * (results != ours.stats["results"])
        ratio = f"{done.seconds / ours.seconds:.1f}×"
        peak = format_bytes(done.peak_rss_bytes)
        return [threshold, name, found, f"{done.seconds:.2f}", peak, ratio]

    yield cells("tallytree, whole command", ours)
    for name in names:
        python = environment(PEERS[name]) if PEERS[name] else sys.executable
        yield cells(name, timed_call(name, rows, count, limit=timeout, python=python))


@click.command(help=__doc__)
@click.option("--only", multiple=True, type=click.Choice(list(PEERS)), help="May repeat.")
@click.option("--timeout", default=120.0, help="Seconds for each call; 120 unless given.")
@click.option("--scale", default=1.0, help="Multiplies the rows.")
def main(only: tuple[str, ...], timeout: float, scale: float) -> None:
    install_peers()
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    rows = generated(D3M, scale)
    print(f"{describe_machine()}. {rows.name}, one run each.\n")
    print_table(
        ["support", "miner", "itemsets", "seconds", "peak", "times ours"],
        (
            row
            for s in ("0.1%", "0.01%")
            for row in table_rows(rows, s, [*(only or PEERS)], timeout)
        ),
    )


if __name__ == "__main__":
    main()
