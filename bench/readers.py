"""Time every reader, and group order lines beside DuckDB: python -m bench.readers"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import click

from bench.layouts import QUERIES, connect, written
from bench.measure import (
    Failed,
    Measurement,
    describe_machine,
    measure,
    measure_tallytree,
    median_run,
    print_table,
    scaled,
    succeeded,
)
from tallytree.resources.system import usable_cores
from tallytree.units import MIB, format_bytes

LAYOUTS = ("baskets.dat", "commas.csv", "quoted.csv", "long.csv", "onehot.csv", "table.csv")
CONTAINERS = (
    *("onehot.arff", "sparse.arff", "arrays.jsonl", "long.jsonl"),
    *(f"baskets.dat.{suffix}" for suffix in ("gz", "zst", "bz2", "xz")),
    *("lists.parquet", "long.parquet", "onehot.parquet", "long.xlsx"),
)
FRAMES = [
    (library, layout)
    for library in ("df", "pl", "to_arrow_table")
    for layout in ("lists", "long", "onehot")
]
FRAME_NAMES = {"df": "pandas", "pl": "Polars", "to_arrow_table": "Arrow"}
MOST_SHEET_ROWS = 20_000
LEAST_SHARE = 1 / 3
REPEATS = 3
DUCKDB = """
import sys, time, duckdb
database = duckdb.connect(config={"threads": sys.argv[2]})
database.sql("set enable_progress_bar = false")
start = time.perf_counter()
source = f"read_csv({sys.argv[1]!r})"
database.sql(f"create table t as select list(item) from {source} group by order_id")
print(time.perf_counter() - start, database.sql("select count(*) from t").fetchall()[0][0])
"""


def reading(name: str, rows: int, memory: str = "256M") -> Measurement:
    """The time is that of the stages that read and group. Nothing is frequent."""
    layout = ("--layout", "table") * name.startswith("table")
    done = succeeded(
        measure_tallytree(
            "mine",
            written(name, rows),
            *layout,
            "--min-support",
            "100%",
            "--count",
            "--memory",
            memory,
        )
    )
    if done.stats["transactions"] != rows:
        raise Failed(f"{name} gave {done.stats['transactions']:,} transactions")
    return replace(done, seconds=reading_seconds(done.stats))


def reading_seconds(stats: dict) -> float:
    return stats["seconds"]["read"] + stats["seconds"].get("group", 0)


def file_rows(rows: int) -> Iterator[list[object]]:
    baskets = None
    for name in LAYOUTS + CONTAINERS:
        own = min(rows, MOST_SHEET_ROWS) if name.endswith("xlsx") else rows
        done = median_run([reading(name, own) for _ in range(REPEATS)])
        size = written(name, own).stat().st_size
        baskets = baskets or size / done.seconds
        share = size / done.seconds / baskets
        verdict = ("met" if share >= LEAST_SHARE else "MISSED") * (name in LAYOUTS)
        yield [
            name,
            f"{own:,}",
            format_bytes(size),
            f"{done.seconds:.3f}",
            f"{size / done.seconds / MIB:,.0f}",
            f"{share:.2f} {verdict}",
            format_bytes(done.peak_rss_bytes),
        ]


def frame_rows(rows: int) -> Iterator[list[object]]:
    import tallytree

    for convert, layout in FRAMES:
        frame = getattr(connect(rows).sql(QUERIES[layout]), convert)()
        with tallytree.mine(frame, 1.0, count=True, memory="256M") as found:
            yield [
                FRAME_NAMES[convert],
                layout,
                f"{found.transactions:,}",
                f"{reading_seconds(found.stats):.3f}",
            ]


def grouping_rows(scale: float) -> Iterator[list[object]]:
    rows = scaled(2_000_000, scale)
    ours, theirs = [], []
    for _ in range(REPEATS):
        ours.append(reading("long.csv", rows, "128M"))
        done = succeeded(
            measure([sys.executable, "-c", DUCKDB, written("long.csv", rows), usable_cores()])
        )
        seconds, groups = done.stdout.split()
        if int(groups) != rows:
            raise Failed(f"DuckDB made {groups} groups")
        theirs.append(replace(done, seconds=float(seconds)))
    large = 5 * rows
    question = "--min-support", "0.1%", "--count", "--memory", "128M"
    mined, plain = (
        succeeded(measure_tallytree("mine", written(name, large), *question))
        for name in ("long.csv", "baskets.dat")
    )
    if mined.stdout != plain.stdout:
        raise Failed("order lines and baskets gave different counts")
    for work, orders, done in [
        ("tallytree reads and groups", rows, median_run(ours)),
        ("DuckDB's list()", rows, median_run(theirs)),
        ("tallytree mines at 0.1%", large, mined),
    ]:
        yield [work, f"{orders:,}", f"{done.seconds:.2f}", format_bytes(done.peak_rss_bytes)]


@click.command(help=__doc__)
@click.option("--scale", default=1.0, help="Multiplies the large sizes.")
@click.option("--only", type=click.Choice(["files", "frames", "grouping"]))
def main(scale: float, only: str | None) -> None:
    print(describe_machine(), end="\n\n")
    for rows in (20_000, scaled(1_000_000, scale)):
        if only in (None, "files"):
            print_table(
                ["file", "rows", "size", "seconds", "M/s", "against baskets", "peak"],
                file_rows(rows),
            )
        if only in (None, "frames"):
            print_table(["frame", "layout", "rows", "seconds"], frame_rows(rows))
    if only in (None, "grouping"):
        print_table(
            ["shuffled lines, ten to an order", "orders", "seconds", "peak"], grouping_rows(scale)
        )


if __name__ == "__main__":
    main()
