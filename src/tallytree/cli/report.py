"""tallytree report"""

from typing import Any

import click

from tallytree.api.mining import rule_question, rules_in
from tallytree.cli.options import GroupedCommand, options_of, quiet, sources, stats
from tallytree.cli.writing import Closing, input_files, start_run
from tallytree.options import ItemsetQuery, Reading, Resources, RuleQuery
from tallytree.output.report import Report


@click.command("report", cls=GroupedCommand)
@sources
@options_of(RuleQuery, ItemsetQuery, Reading, Resources)
@click.option("-o", "--output", metavar="OUT", required=True, help="The page, ending in .html.")
@stats
@quiet
def command(sources: tuple[str, ...], **options: Any) -> None:
    """Write one HTML page about the rules, which works offline.

    The page holds the rules that rank best by lift, or by --by, and says how many it left out.

    \b
    Examples:
      tallytree report baskets.csv --min-support 1% --min-confidence 0.5 -o report.html
    """
    by = options["by"] if options["top"] else options.pop("by")
    reading, query, rules = rule_question(options)
    inputs = input_files(sources)
    report = Report(options["output"], by or "lift", inputs)
    closing = Closing(options["stats"], options["output"], inputs)
    with start_run(options) as run:
        report.prepare(run.budget)
        with rules_in(sources, reading, query, rules, run) as found:
            report.write(found.listing, run.budget, found.stats, found.item_counts)
        closing.finish(found, run)
