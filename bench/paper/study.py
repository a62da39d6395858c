"""Tree partitioning against its alternatives: python -m bench.paper.study"""

import json
import math
import os
import sys
from functools import cache
from pathlib import Path

import click

from bench.figures import Panel, docs_option, plot_panels, publish, write_csv
from bench.measure import Failed, describe_machine, generated, markdown_table, measure, scaled
from bench.paper.methods import METHODS
from bench.paper.trial import PRODUCT
from tallytree.scale.points import AXES, Point
from tallytree.units import MIB

BASE = Point(200_000, "T10.I5", 500, "0.1%", items_per_partition=10)
SEGMENT_ROWS = 50_000
# Bounds the reader of every method, and all of the product.
RESOURCES = {"memory": "32M", "workers": 1}
SWEEPS = {
    "rows": [50_000, 100_000, 200_000, 400_000, 800_000],
    "min_support": ["1%", "0.3%", "0.1%", "0.03%", "0.01%"],
    "density": ["T10.I5", "T14.I7", "T18.I9", "T22.I11"],
    "items_per_partition": [1, 10, 50, 500],
}
# At the base support, the densest data takes a level-wise method minutes.
BASES = {"density": BASE._replace(min_support="0.4%")}
PARTITIONED = ("tree partitioning", PRODUCT)
# column: title, unit, format
FIGURES = {
    "seconds": ("seconds", 1, ".2f"),
    "peak_rss_bytes": ("peak memory, MiB", MIB, ",.0f"),
    "passes": ("passes", 1, ".0f"),
    "bytes_read": ("MiB read", MIB, ",.0f"),
}
Line = list[dict]


@cache
def trial(method: str, point: Point, segment_rows: int, timeout: float) -> dict:
    source = generated(f"{point.density}.N{point.items}.D{point.rows}")
    options = RESOURCES | {
        "min_support": point.min_support,
        "items_per_partition": point.items_per_partition,
        "segment_rows": None if method == PRODUCT else segment_rows,
    }
    command = [sys.executable, "-m", "bench.paper.trial", method, source, json.dumps(options)]
    done = measure(command, timeout)
    click.echo(
        f"{method}, {point.label(SWEEPS)}: {done.problem or f'{done.seconds:.2f} s'}", err=True
    )
    if done.timed_out:
        return {"status": f"over {timeout:g} s"}
    if done.problem.startswith("over"):
        return {"status": done.problem}
    if done.problem:
        raise Failed(done.stderr or done.problem)
    costs = {name: getattr(done, name) for name in ("seconds", "cpu_seconds", "peak_rss_bytes")}
    return {"status": "ok", **costs, **json.loads(done.stdout)}


def measure_line(method: str, axis: str, points: list[Point], *settings: float) -> Line:
    by_width, line = axis == "items_per_partition", []
    for point in points:
        if method == PRODUCT and not by_width:
            point = point._replace(items_per_partition=None)  # its planner chooses
        hopeless = line and line[-1]["status"] != "ok" and not by_width
        line.append({"status": "not tried"} if hopeless else trial(method, point, *settings))
    return line


def itemsets_at(lines: dict[str, Line], place: int) -> str:
    counts = {method: line[place].get("itemsets") for method, line in lines.items()}
    if len(agreed := set(counts.values()) - {None}) > 1:
        raise Failed(f"the methods disagree: {counts}")
    return f"{agreed.pop():,}" if agreed else ""


def table(axis: str, values: list, lines: dict[str, Line]) -> str:
    def cell(record: dict) -> str:
        if record["status"] != "ok":
            return record["status"]
        return " / ".join(
            f"{record[name] / unit:{form}}" for name, (_, unit, form) in FIGURES.items()
        )

    return markdown_table(
        [AXES[axis].title, "itemsets", *lines],
        (
            [AXES[axis].show(value), itemsets_at(lines, at), *(cell(n[at]) for n in lines.values())]
            for at, value in enumerate(values)
        ),
    )


def panels(axis: str, values: list, lines: dict[str, Line]) -> list[Panel]:
    xs, ticks = [*map(AXES[axis].position, values)], [*map(AXES[axis].show, values)]
    return [
        Panel(
            AXES[axis].title,
            title,
            xs,
            ticks,
            {method: [r.get(name, math.nan) / unit for r in lines[method]] for method in lines},
        )
        for name, (title, unit, _) in FIGURES.items()
    ]


@click.command(help=__doc__)
@click.option("--scale", default=1.0, help="Multiplies the rows, and those of a segment.")
@click.option("--timeout", default=20.0, help="Seconds for each run.")
@docs_option
def main(scale: float, timeout: float, docs: Path) -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command line does
    segment_rows, grid, records = scaled(SEGMENT_ROWS, scale), [], []
    for axis, values in SWEEPS.items():
        points = [BASES.get(axis, BASE)._replace(**{axis: value}) for value in values]
        points = [point._replace(rows=scaled(point.rows, scale)) for point in points]
        values = [getattr(point, axis) for point in points]
        methods = PARTITIONED if axis == "items_per_partition" else (*METHODS, PRODUCT)
        lines = {name: measure_line(name, axis, points, segment_rows, timeout) for name in methods}
        fixed = points[0].label(name for name in AXES if name != axis)
        publish(docs, f"paper {axis}", f"With {fixed}:\n\n{table(axis, values, lines)}")
        grid.append(panels(axis, values, lines))
        records += [
            {"sweep": axis, "value": value, "method": method, **record}
            for method, line in lines.items()
            for value, record in zip(values, line, strict=True)
        ]
    write_csv(records, docs / "results" / "paper.csv")
    plot_panels(grid, docs / "img" / "paper.png")
    plot = "![Time, memory, passes and bytes read of each method](img/paper.png)"
    publish(docs, "paper", f"{plot}\n\nSegments have {segment_rows:,} rows. {describe_machine()}.")


if __name__ == "__main__":
    main()
