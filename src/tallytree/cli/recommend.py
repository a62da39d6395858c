"""tallytree recommend"""

import json
import math
import shutil
import sys
import warnings
from typing import Any

import click

from tallytree.engine.run import Run
from tallytree.options import ItemsetQuery, Resources
from tallytree.output.preview import Preview
from tallytree.output.terminal import text_table
from tallytree.recommend.recommender import DEFAULT_TOP, Recommendation, Recommender
from tallytree.recommend.vocabulary import UnknownItemWarning
from tallytree.resources.progress import Progress, printable
from tallytree.rules.measures import find_measure
from tallytree.units import plural


@click.command("recommend")
@click.argument("rules_file")
@click.argument("items", nargs=-1, required=True, metavar="ITEM...")
@click.option("--top", metavar="K", help=f"At most K items; {DEFAULT_TOP} unless given.")
@click.option("--by", default="confidence", metavar="MEASURE", help="Confidence unless given.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object for each item.")
@click.option("--memory", metavar="SIZE", help="Peak memory; half of what is free unless given.")
@click.option("--scratch", metavar="DIR", help="Where temporary files go.")
@click.option("--max-scratch", metavar="SIZE", help="The most disk space for them.")
@click.option("--quiet", is_flag=True, help="No progress bar.")
def command(
    rules_file: str,
    items: tuple[str, ...],
    top: Any,
    by: str,
    as_json: bool,
    quiet: bool,
    **resources: Any,
) -> None:
    """Suggest items for a basket, from saved rules.

    Each item comes with the best rule that leads to it from the ITEMs. Items rank by --by, then
    by confidence, lift, count and label. A terminal gets a table. A pipe gets a line for each
    item, with tabs between the item, the rule, its count, its confidence and its lift.

    \b
    Examples:
      tallytree rules baskets.csv --min-support 0.5% --min-confidence 0.3 -o rules.csv
      tallytree recommend rules.csv bread "whole milk"
      tallytree recommend rules.csv bread --top 3 --by lift --json
    """
    top, by = ItemsetQuery(top=top).top or DEFAULT_TOP, find_measure(by).name
    with (
        Run(Resources(**resources), progress=not quiet, whole_process=True) as run,
        warnings.catch_warnings(record=True, category=UnknownItemWarning, action="always") as notes,
    ):
        found = Recommender(rules_file, by, budget=run.budget).recommend(items, top)
    say = Progress(visible=True).say
    for note in notes or ():
        say(str(note.message))
    if not found:
        say("No rule leads from this basket to another item. Try rules with lower thresholds.")
    elif as_json:
        click.echo("\n".join(map(_json_line, found)))
    else:
        _print_rows(found, by)


def _json_line(found: Recommendation) -> str:
    score = found.score if math.isfinite(found.score) else None
    return json.dumps(found._asdict() | {"score": score}, default=str)


def _print_rows(found: list[Recommendation], by: str) -> None:
    fields = {"confidence": "confidence", "lift": "lift"}
    if found[0].lift is None:
        del fields["lift"]
    fields.setdefault(by, "score")
    rows = [
        [
            printable(str(pick.item)),
            printable(" => ".join(", ".join(map(str, side)) for side in pick[1:3])),
            str(pick.count),
            *(f"{getattr(pick, field):.4g}" for field in fields.values()),
        ]
        for pick in found
    ]
    if sys.stdout.isatty():
        title = f"{plural(len(rows), 'item')}, by {by}"
        table = Preview(title, ["item", "rule", "count", *fields], rows, 2, 0)
        click.echo(
            text_table(table, "Pass --json for every column.", shutil.get_terminal_size().columns)
        )
    else:
        click.echo("\n".join(map("\t".join, rows)))
