"""The studies' plots, CSV files, and tables in docs/scaling.md."""

import csv
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from PIL import Image

from bench.measure import PROJECT, update_page
from tallytree.scale.plots import MARKERS, plain_log_scale

DOCS = PROJECT / "docs"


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


def publish(docs: Path, name: str, text: str) -> None:
    print(text, end="\n\n", flush=True)
    if (page := docs / "scaling.md").exists():
        update_page(page, name, text)
