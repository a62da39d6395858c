"""tallytree report"""

import os
from dataclasses import fields
from typing import Any

import click

from tallytree.api.association import AssociationRules
from tallytree.api.mining import rule_question, rules_in
from tallytree.api.saved import read_into
from tallytree.blocks.results import Rules
from tallytree.cli.options import GroupedCommand, options_of, quiet, sources, stats
from tallytree.cli.writing import Closing, input_files, start_run
from tallytree.engine.run import Run
from tallytree.errors import InputError
from tallytree.keywords import ChoiceOptions
from tallytree.options import FOR_EVALUATE, ItemsetQuery, Reading, Resources, RuleQuery, flag_name
from tallytree.output.reading_back import holds_rules
from tallytree.output.report import Report


@click.command("report", cls=GroupedCommand)
@sources
@options_of(RuleQuery, ItemsetQuery, Reading, Resources, leave_out=FOR_EVALUATE)
@click.option("-o", "--output", metavar="OUT", required=True, help="The page, ending in .html.")
@stats
@quiet
def command(sources: tuple[str, ...], **options: Any) -> None:
    """Write one HTML page about the rules, which works offline.

    SOURCE is the transactions to mine, or a file of saved rules, which the options then filter.
    The page starts in the order of --by, or of lift.

    \b
    Examples:
      tallytree report baskets.csv --min-support 1% --min-confidence 0.5 -o report.html
      tallytree report rules.csv --min-lift 2 -o report.html
    """
    by = options["by"] if options["top"] else options.pop("by")
    inputs = input_files(sources)
    report = Report(options["output"], by, inputs)
    closing = Closing(options["stats"], options["output"], inputs)
    with start_run(options) as run:
        report.prepare(run.budget)
        if (
            len(sources) == 1
            and inputs
            and os.path.isfile(inputs[0])
            and holds_rules(sources[0], run.budget)
        ):
            found = _saved(sources[0], options, run)
        else:
            found = rules_in(sources, *rule_question(options), run)
        with found:
            report.write(found.listing, run.budget, found.item_counts)
        closing.finish(found, run)


def _saved(path: str, options: dict[str, Any], run: Run) -> AssociationRules:
    names = [spec.name for group in (RuleQuery, ItemsetQuery, Reading) for spec in fields(group)]
    given = {name: options[name] for name in names if options.get(name)}
    for name in given.keys() - ChoiceOptions.__optional_keys__:
        raise InputError(f"{path} holds rules, and {flag_name(name)} is for mining transactions.")
    rules = AssociationRules(*read_into(run, path, Rules))
    return rules.filter(**given) if given else rules
