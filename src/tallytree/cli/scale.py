"""tallytree scale"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from tallytree.cli.options import GroupedCommand, GroupedOption, options_of
from tallytree.engine.run import Run
from tallytree.errors import InputError, RunError
from tallytree.options import NOT_FOR_BASKETS, Reading, Resources, flag_name
from tallytree.resources.budget import import_extra
from tallytree.resources.progress import printable
from tallytree.scale.design import choose_data, design_points, parse_lists
from tallytree.scale.journal import Record, open_journal
from tallytree.scale.points import AXES, Point, swept
from tallytree.scale.sweep import Sweep, curve, growth_exponent, series_along
from tallytree.units import format_bytes, plural

FIGURES = ("seconds", "peak memory", "scratch", "partitions", "results")
WIDTH = 11


def list_options(function: Any) -> Any:
    for name, axis in reversed(AXES.items()):
        settings: dict[str, Any] = {"cls": GroupedOption, "heading": "Lists to sweep"}
        add = click.option(
            flag_name(name), metavar="A,B", help=f"Such as {axis.example}.", **settings
        )
        function = add(function)
    return function


@click.command("scale", cls=GroupedCommand)
@click.argument("sources", nargs=-1, metavar="[NAME | FILE...]")
@list_options
@click.option("-o", "--output", default="tallytree-scale", metavar="DIR", show_default=True)
@click.option("--repeats", type=click.IntRange(1), default=3, metavar="N", show_default=True)
@click.option(
    "--timeout",
    type=click.IntRange(1, 10**7),
    default=600,
    metavar="SECONDS",
    help="For each run.",
    show_default=True,
)
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="For data and samples."
)
@click.option("--count", is_flag=True, help="Count the itemsets instead of writing them.")
@click.option("--cache", metavar="DIR", help="For data files; `data` under -o unless given.")
@click.option("--scratch", metavar="DIR", help="Where temporary files go.")
@click.option("--fresh", is_flag=True, help="Discard the folder's earlier results.")
@options_of(Reading, leave_out=NOT_FOR_BASKETS)
def command(sources: tuple[str, ...], **options: Any) -> None:
    """Measure how time and memory grow.

    Mines generated data (T10.I5.N500 at 0.1% unless given), or random samples of your file, at
    every combination of the listed values. Each run is a fresh process, measured from outside.
    With no list, it sweeps rows up to 10M, the name's D or the whole file, at 64M and at 1G.

    DIR gets results.csv, machine.txt and a plot for each list. A point that fails is recorded,
    and the sweep goes on. The same command continues an interrupted sweep.

    \b
    Examples:
      tallytree scale
      tallytree scale T10.I5.N500 --min-support 0.01% --rows 100k,1M,10M --memory 64M,1G -o out
      tallytree scale --density T10.I5,T14.I7,T18.I9,T22.I11 --min-support 1%,0.5% -o density
      tallytree scale C10.T2.5.S4.I1.25 --min-support 0.25% --rows 100k,1M -o sequences
      tallytree scale orders.csv --id order --item product --min-support 1% -o orders
    """
    given = parse_lists({name: options[name] for name in AXES})
    folder = Path(options["output"]).expanduser()
    cache = Path(options["cache"] or folder / "data").expanduser().absolute()
    with Run(Resources(scratch=options["scratch"])) as run:
        data = choose_data(
            sources, given, Reading.take(options), options["seed"], cache, run.budget
        )
        title, points = data.title, design_points(data, given)
        with open_journal(folder, options["fresh"]) as journal:
            settings = options["repeats"], options["timeout"], options["count"]
            sweep, varied = Sweep(data, *settings, run.budget.scratch.folder), swept(points)
            fixed = points[0].label(name for name in AXES if name not in varied)
            click.echo(printable(f"{title}: {fixed}. {plural(len(points), 'point')}."))
            records = _print_table(varied, sweep.records(points, journal))
            if all(record["status"] != "ok" for record in records.values()):
                raise RunError(f"No point finished. {journal.path} has the reasons.")
            _print_exponents(varied, records)
            plots = _plot(varied, records, printable(title), folder)
    click.echo(
        "\n" + printable(f"{folder} has {', '.join(['results.csv', 'machine.txt', *plots])}.")
    )


def _print_table(
    varied: list[str], measured: Iterable[tuple[Point, Record, bool]]
) -> dict[Point, Record]:
    header = [*(AXES[name].title for name in varied), *FIGURES]

    def line(cells: list[str]) -> str:
        return " ".join(c.rjust(max(WIDTH, len(h))) for c, h in zip(cells, header, strict=False))

    click.echo(line(header))
    records = {}
    for point, record, earlier in measured:
        records[point] = record
        cells = [AXES[name].show(getattr(point, name)) for name in varied]
        if record["status"] == "ok":
            sizes = (format_bytes(float(record[f"peak_{of}_bytes"])) for of in ("rss", "scratch"))
            counts = (f"{float(record[of]):,.0f}" for of in ("partitions", "results"))
            text = line([*cells, f"{float(record['seconds']):.2f}", *sizes, *counts])
        else:
            text = f"{line([*cells, record['status']])}: {record['problem']}"
        click.echo(printable(text) + "  (measured earlier)" * earlier)
    return records


def _print_exponents(varied: list[str], records: dict[Point, Record]) -> None:
    for name in varied[:1]:
        click.echo(f"\nFitted growth exponents against {AXES[name].title} (1 is linear):")
        for label, series in series_along(name, records).items():
            time, peak = (
                growth_exponent(*curve(name, series, of)) for of in ("seconds", "peak_rss_bytes")
            )
            fit = "too few points" if time is None else f"time {time:z.2f}, peak memory {peak:z.2f}"
            click.echo(f"  {label}: {fit}" if label else f"  {fit}")


def _plot(varied: list[str], records: dict[Point, Record], title: str, folder: Path) -> list[str]:
    try:
        plots = import_extra("tallytree.scale.plots", "plot")
    except InputError as error:
        click.echo(
            f"No plots. {error.message}\nThe same command then draws them at once.", err=True
        )
        return []
    for name in varied:
        plots.plot_axis(name, records, title, folder / f"{name}.png")
    return [f"{name}.png" for name in varied]
