"""Runs on data larger than the memory, as Markdown: python -m bench.large

All are on T10.I5.N500 rows at 0.01%. `short` needs Linux and the right to make a control group.
`billion` needs 40G of disk, and takes about half an hour with its recount.
"""

import os
import shlex
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click
import numpy as np

from bench.contest import in_turn
from bench.measure import (
    SEED,
    TALLYTREE,
    Measurement,
    describe_machine,
    generated,
    measure_tallytree,
    print_table,
    scaled,
    succeeded,
    work_file,
)
from bench.stress.audit import recount
from bench.stress.cgroup import memory_cgroup
from tallytree.units import MIB, format_bytes

SUPPORT = "0.01%"
SECTOR_BYTES = 512


def name_of(rows: int) -> str:
    return f"T10.I5.N500.D{rows}"


def mine(source: object, memory: str, prefix: tuple = ()) -> Measurement:
    (output := work_file("found.txt")).unlink(missing_ok=True)
    options = "--memory", memory, "--scratch", work_file("scratch"), "-o", output
    return measure_tallytree("mine", source, "--min-support", SUPPORT, *options, prefix=prefix)


def at_most(figure: float, target: float, unit: str = "×") -> list[str]:
    return [
        f"{figure:.2f}{unit}",
        f"{target:g}{unit}, {'met' if figure <= target else '**missed**'}",
    ]


def disk_traffic(path: Path) -> np.ndarray:
    """Of the whole device that holds the path: its reads, and the bytes read and written."""
    device = path.stat().st_dev
    figures = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat").read_text().split()
    return np.array([int(figures[at]) for at in (0, 2, 6)]) * [1, SECTOR_BYTES, SECTOR_BYTES]


def short(scale: float) -> Iterator[list[str]]:
    source = generated(name_of(scaled(50 * 10**6, scale)))
    size, cached = source.stat().st_size, succeeded(mine(source, "256M"))
    os.sync()
    with open(source, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    with memory_cgroup(384 * MIB) as prefix:
        before = disk_traffic(source)
        done = succeeded(mine(source, "256M", tuple(prefix)))
        reads, read, written = disk_traffic(source) - before
    recount(source, work_file("found.txt"), SUPPORT)
    work = f"{format_bytes(size)} at 256M in a control group of 384M"
    yield [work, f"{done.seconds:.1f} s, against {cached.seconds:.1f} s with all cached", ""]
    yield ["bytes written, against the input", *at_most(written / size, 1)]
    yield ["bytes read, against the input", *at_most(read / size, 3)]
    mean = read / max(reads, 1) / 1000
    yield ["mean read", f"{mean:.0f} KB", f"100 KB, {'met' if mean >= 100 else '**missed**'}"]


def billion(scale: float) -> Iterator[list[str]]:
    def generate(rows: int) -> list[str]:
        return [*TALLYTREE, "generate", name_of(rows), "--seed", str(SEED), "--quiet"]

    def piped(rows: int) -> Measurement:
        return mine("-", "256M", ("sh", "-c", f'{shlex.join(generate(rows))} | "$@"', "sh"))

    few, many = scaled(10**7, scale), scaled(10**9, scale)
    small = in_turn([partial(piped, few), partial(mine, generated(name_of(few)), "256M")], 3)
    done = succeeded(piped(many))
    stats = done.stats
    yield [
        f"{many:,} rows from a pipe at 256M",
        f"{done.seconds:.0f} s, peak {format_bytes(stats['peak_rss_bytes'])}, "
        f"{format_bytes(stats['peak_scratch_bytes'])} of scratch, {stats['results']:,} itemsets",
        "",
    ]
    yield ["seconds by stage", ", ".join(f"{k} {s:.0f}" for k, s in stats["seconds"].items()), ""]
    for how, own in zip(("a pipe", "a file"), small, strict=True):
        ratio = done.seconds / many / (own.seconds / few)
        yield [f"time for a row, against {few:,} rows from {how}", *at_most(ratio, 1.25)]
    with subprocess.Popen(generate(many), stdout=subprocess.PIPE) as again:
        yield ["check", recount(again.stdout, work_file("found.txt"), SUPPORT), ""]


STUDIES = {study.__name__: study for study in (short, billion)}


@click.command(help=__doc__)
@click.option("--only", multiple=True, type=click.Choice(list(STUDIES)), help="May repeat.")
@click.option("--scale", default=1.0, help="Multiplies the rows.")
def main(only: tuple[str, ...], scale: float) -> None:
    print(f"{describe_machine()}. Seed {SEED}.\n")
    rows = (row for name in only or STUDIES for row in STUDIES[name](scale))
    print_table(("work", "measured", "target"), rows)


if __name__ == "__main__":
    main()
