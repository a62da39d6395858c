"""tallytree recommend"""

import json
import math
import os
import shutil
import sys
import warnings
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from tallytree.api.results import Results
from tallytree.blocks.results import Rules
from tallytree.cli.options import GroupedCommand, options_of, quiet, stats
from tallytree.cli.writing import Writing, start_run
from tallytree.engine.stats import Origin
from tallytree.errors import InputError
from tallytree.options import (
    MINING_ONLY,
    NOT_FOR_BASKETS,
    ItemsetQuery,
    KeyedReading,
    Reading,
    Resources,
    flag_name,
)
from tallytree.output.columns import measure_name
from tallytree.output.preview import BREAK, Preview
from tallytree.output.reading_back import read_results
from tallytree.output.terminal import ARROW, text_table
from tallytree.recommend.recommender import DEFAULT_TOP, Recommendation, Recommender
from tallytree.recommend.vocabulary import UnknownItemWarning
from tallytree.resources.progress import Progress, printable
from tallytree.units import plural

FOR_BASKETS = ("output", "format", "stats", *(spec.name for spec in fields(Reading)))


@click.command("recommend", cls=GroupedCommand)
@click.argument("rules_file", metavar="RULES")
@click.argument("items", nargs=-1, metavar="[ITEM]...")
@options_of(Reading, Resources, leave_out=(*NOT_FOR_BASKETS, *MINING_ONLY, "scheduler"))
@click.option(
    "--baskets", metavar="SOURCE", multiple=True, help="For each basket there; may repeat."
)
@click.option("--top", metavar="K", help=f"At most K items; {DEFAULT_TOP} unless given.")
@click.option("--by", default="confidence", metavar="MEASURE", help="Confidence unless given.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object for each item.")
@click.option("-o", "--output", metavar="OUT", help="For --baskets. Its suffix picks the format.")
@click.option("--format", metavar="NAME", help="txt, jsonl, csv, parquet or xlsx.")
@stats
@quiet
def command(rules_file: str, items: tuple[str, ...], top: Any, by: str, **options: Any) -> None:
    """Suggest items for a basket, or for many, from saved rules.

    Each item comes with the best rule that leads to it. Items rank by --by, then by confidence,
    lift, count and label. A terminal gets a table. For ITEMs, a pipe gets a line for each pick,
    with tabs between the item, the rule, its count, its confidence and its lift. For --baskets,
    each row has the basket's id, the rank, the item and the rule.

    \b
    Examples:
      tallytree rules baskets.csv --min-support 0.5% --min-confidence 0.3 -o rules.csv
      tallytree recommend rules.csv bread "whole milk"
      tallytree recommend rules.csv bread --top 3 --by lift --json
      tallytree recommend rules.csv --baskets carts.csv --id cart --item product -o picks.csv
    """
    top, by = ItemsetQuery(top=top).top or DEFAULT_TOP, measure_name(by)
    if bool(items) == bool(options["baskets"]):
        raise InputError("Name the ITEMs of one basket, or else pass --baskets SOURCE.")
    if items:
        _for_items(rules_file, items, top, by, options)
    else:
        _for_baskets(Path(rules_file).expanduser(), top, by, options)


def _for_baskets(path: Path, top: int, by: str, options: dict[str, Any]) -> None:
    from tallytree.engine.picks import recommend_for

    if options["as_json"] and (options["format"] or options["output"]):
        raise InputError("Pass --json, or -o and --format. A name that ends in .jsonl gives JSON.")
    options |= {"sort": None, "format": "jsonl" if options["as_json"] else options["format"]}
    writing, reading = Writing(options["baskets"], options, path), KeyedReading.take(options)
    with start_run(options) as run:
        writing.destination.prepare(run.budget, Rules)
        rules = read_results(path, run.budget, Rules)
        picks, dataset = recommend_for(rules, options["baskets"], reading, top, by, run.budget)
        with Results(picks, run, Origin.of_dataset(dataset)) as results:
            writing.deliver(results)
        writing.closing.finish(results, run)


def _for_items(path: str, items: Sequence[str], top: int, by: str, options: dict[str, Any]) -> None:
    for name in FOR_BASKETS:
        if options.get(name) not in (None, ()) and (options[name] or name == "header"):
            raise InputError(f"{flag_name(name)} goes with --baskets SOURCE.")
    with (
        start_run(options) as run,
        warnings.catch_warnings(record=True, category=UnknownItemWarning, action="always") as notes,
    ):
        recommender = Recommender(path, by, budget=run.budget)
        for item in filter(recommender.lacks, items):
            if os.path.isfile(item) or item == "-" or os.sep in item and os.path.exists(item):
                raise InputError(f"{item} is a file, and no item. Pass --baskets {item}.")
        found = recommender.recommend(items, top)
    say = Progress(visible=True).say
    for note in notes or ():
        say(str(note.message))
    if not found:
        say("No rule leads from this basket to another item. Try rules with lower thresholds.")
    elif options["as_json"]:
        click.echo("\n".join(map(_json_line, found)))
    else:
        _print_rows(found, by)


def _json_line(found: Recommendation) -> str:
    score = found.score if math.isfinite(found.score) else None
    return json.dumps(found._asdict() | {"score": score}, default=str)


def _print_rows(found: list[Recommendation], by: str) -> None:
    shown = {"confidence": "confidence", "lift": "lift"}
    if found[0].lift is None:
        del shown["lift"]
    shown.setdefault(by, "score")
    comma, arrow = (f",{BREAK}", BREAK + ARROW) if sys.stdout.isatty() else (", ", " => ")
    rows = [
        [
            printable(str(pick.item)),
            arrow.join(comma.join(printable(str(own)) for own in side) for side in pick[1:3]),
            str(pick.count),
            *(f"{getattr(pick, field):.4g}" for field in shown.values()),
        ]
        for pick in found
    ]
    if sys.stdout.isatty():
        title = f"{plural(len(rows), 'item')}, by {by}"
        table = Preview(title, ["item", "rule", "count", *shown], rows, 2, 0)
        click.echo(
            text_table(table, "Pass --json for every column.", shutil.get_terminal_size().columns)
        )
    else:
        click.echo("\n".join(map("\t".join, rows)))
