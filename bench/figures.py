"""Put plots, CSV files and tables into docs. For a sweep of rows: python -m bench.figures DIR"""

import csv
import shutil
from pathlib import Path
from typing import NamedTuple

import click
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from PIL import Image

from bench.measure import PROJECT, markdown_table, update_page
from tallytree.scale.plots import MARKERS, plain_log_scale
from tallytree.scale.sweep import growth_exponent
from tallytree.units import format_bytes

DOCS = PROJECT / "docs"
docs_option = click.option(
    "--docs", default=DOCS, type=Path, help="Gets img/, results/ and the pages' tables."
)


class Panel(NamedTuple):
    """Each line has a value for each x; NaN leaves a gap."""

    x_title: str
    y_title: str
    xs: list[float]
    ticks: list[str]
    lines: dict[str, list[float]]


def plot_panels(grid: list[list[Panel]], path: Path) -> None:
    figure = Figure((3.1 * len(grid[0]) + 0.4, 2.6 * len(grid) + 0.5), layout="constrained")
    drawn = figure.subplots(len(grid), len(grid[0]), squeeze=False).flat
    names, handles = list(grid[0][0].lines), {}
    for axes, panel in zip(drawn, (panel for row in grid for panel in row), strict=True):
        for name, ys in panel.lines.items():
            number = names.index(name)
            style = {"color": f"C{number}", "marker": MARKERS[number % len(MARKERS)], "ms": 4}
            (handles[name],) = axes.plot(panel.xs, ys, **style)
        axes.set(xscale="log", xlabel=panel.x_title, ylabel=panel.y_title)
        axes.set_xticks(panel.xs, panel.ticks, fontsize=8)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.grid(alpha=0.25)
        plain_log_scale(axes)
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=6, fontsize=9)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)
    Image.open(path).convert("RGB").quantize(255, Image.Quantize.MAXCOVERAGE).save(path)


def write_csv(records: list[dict], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        columns = dict.fromkeys(column for record in records for column in record)
        table = csv.DictWriter(file, columns, lineterminator="\n")
        table.writeheader()
        for record in records:
            table.writerow(
                {k: round(v, 4) if isinstance(v, float) else v for k, v in record.items()}
            )


def publish(docs: Path, name: str, text: str, page_name: str = "studies.md") -> None:
    print(text, end="\n\n", flush=True)
    if (page := docs / page_name).exists():
        update_page(page, name, text)


@click.command(help="Publish the folder of a `tallytree scale` that swept only rows.")
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@docs_option
def main(folder: Path, docs: Path) -> None:
    records = list(csv.DictReader((folder / "results.csv").read_text().splitlines()))
    records.sort(key=lambda record: int(record["rows"]))
    rows = [int(record["rows"]) for record in records]
    if len(set(rows)) < max(2, len(rows)) or any(r["status"] != "ok" for r in records):
        raise click.ClickException("The sweep must have one finished point for each size.")
    columns = {
        "rows": ("rows", lambda n: f"{n:,.0f}"),
        "seconds": ("seconds", lambda n: f"{n:.2f}"),
        "peak_rss_bytes": ("peak memory", format_bytes),
        "peak_scratch_bytes": ("scratch", format_bytes),
        "partitions": ("partitions", lambda n: f"{n:,.0f}"),
        "results": ("itemsets", lambda n: f"{n:,.0f}"),
    }
    table = markdown_table(
        [title for title, _ in columns.values()],
        ([show(float(r[name])) for name, (_, show) in columns.items()] for r in records),
    )
    time, peak = (
        growth_exponent(rows, [float(r[name]) for r in records])
        for name in ("seconds", "peak_rss_bytes")
    )
    fit = f"The fitted exponents are {time:.2f} for time and {peak:z.2f} for peak memory."
    write_csv(records, docs / "results" / "rows.csv")
    (docs / "img").mkdir(exist_ok=True)
    shutil.copy(folder / "rows.png", docs / "img" / "scaling.png")
    plot = "![Time and peak memory against rows](img/scaling.png)"
    machine = (folder / "machine.txt").read_text().strip()
    publish(docs, "rows", f"{plot}\n\n{table}\n\n{fit}\n{machine}.", "scaling.md")


if __name__ == "__main__":
    main()
