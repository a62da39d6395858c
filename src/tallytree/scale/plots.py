"""Time and peak memory against each swept value."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, NullLocator

from tallytree.output.atomic import whole_file
from tallytree.scale.journal import Record
from tallytree.scale.points import AXES, Point, swept
from tallytree.scale.sweep import curve, growth_exponent, series_along
from tallytree.units import MIB, format_bytes, plural

MARKERS = "osD^v"
MOST_IN_LEGEND = 12


def plot_axis(name: str, records: Mapping[Point, Record], title: str, path: Path) -> None:
    figure = Figure((9.6, 4), layout="constrained")
    time, memory = figure.subplots(1, 2)
    for number, (label, series) in enumerate(series_along(name, records).items()):
        xs, seconds = curve(name, series, "seconds")
        if not xs:
            continue
        exponent = growth_exponent(xs, seconds)
        fit = "" if exponent is None else f"exponent {exponent:z.2f}"
        style = {"color": f"C{number}", "marker": MARKERS[number % len(MARKERS)], "ms": 5}
        time.plot(xs, seconds, label=": ".join(filter(None, [label, fit])) or "time", **style)
        peaks = curve(name, series, "peak_rss_bytes")[1]
        memory.plot(xs, [peak / MIB for peak in peaks], **style)

    _draw_budgets(memory, name, records)
    fixed = next(iter(records)).label(axis for axis in AXES if axis not in swept(records))
    missing = sum(record["status"] != "ok" for record in records.values())
    note = f" ({plural(missing, 'point')} did not finish)" if missing else ""
    figure.suptitle(f"{title}: {fixed}{note}", fontsize=11, parse_math=False)
    axis = AXES[name]
    ticks = {
        axis.position(value): axis.show(value) for p in records for value in [getattr(p, name)]
    }
    for panel, measured in ((time, "seconds"), (memory, "peak memory, MiB")):
        panel.set(xscale="log", xlabel=axis.title, ylabel=measured)
        panel.set_xticks(list(ticks), list(ticks.values()))
        panel.xaxis.set_minor_locator(NullLocator())
        panel.grid(alpha=0.25)
    plain_log_scale(time)
    if len(time.lines) <= MOST_IN_LEGEND:
        time.legend(fontsize=8)
    with whole_file(path) as file:
        figure.savefig(file, format="png", dpi=100)


def _draw_budgets(panel: Any, name: str, records: Mapping[Point, Record]) -> None:
    budgets = sorted({point.memory for point in records if point.memory})
    style = {"color": "0.3", "linestyle": "--", "linewidth": 1}
    if name == "memory":
        panel.plot(budgets, [budget / MIB for budget in budgets], label="budget", **style)
        panel.legend(fontsize=8)
    else:
        for budget in budgets:
            panel.axhline(budget / MIB, **style)
            place = {"xycoords": panel.get_yaxis_transform(), "va": "bottom", "fontsize": 8}
            panel.annotate(f"budget {format_bytes(budget)}", (0.01, budget / MIB), **place)
    if len(budgets) > 1:
        plain_log_scale(panel)
    else:
        panel.set_ylim(0, 1.15 * panel.get_ylim()[1])


def plain_log_scale(panel: Any) -> None:
    """A logarithmic y axis with ordinary numbers, wide enough that noise looks flat."""
    panel.set_yscale("log")
    low, high = panel.get_ylim()
    margin = max(1.1, (4 * low / high) ** 0.5)
    panel.set_ylim(low / margin, high * margin)
    panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    panel.yaxis.set_major_formatter("{x:,.10g}")
    panel.yaxis.set_minor_formatter(NullFormatter())
