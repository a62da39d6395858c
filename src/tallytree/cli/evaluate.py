"""tallytree evaluate"""

from pathlib import Path
from typing import Any

import click

from tallytree.api.results import Results
from tallytree.cli.options import GroupedCommand, options_of, sources, writing_options
from tallytree.cli.writing import Writing, start_run
from tallytree.engine.evaluation import evaluate, evaluation_figures, evaluation_measures
from tallytree.engine.stats import Origin
from tallytree.options import MINING_ONLY, Reading, Resources
from tallytree.output.reading_back import read_results


@click.command("evaluate", cls=GroupedCommand)
@click.argument("patterns", metavar="PATTERNS")
@sources
@options_of(Reading, Resources, leave_out=MINING_ONLY)
@click.option("--measures", metavar="A,B", help="Further measures of rules, or `all`.")
@writing_options
def command(patterns: str, sources: tuple[str, ...], **options: Any) -> None:
    """Count saved itemsets or rules in another source.

    Every pattern gets a row, or with --group one for each group. Then p_difference says whether
    its support, or a rule's confidence, differs there from that in all other groups.

    \b
    Examples:
      tallytree evaluate rules.csv later.csv -o checked.csv
      tallytree evaluate rules.csv orders.csv --group date --period month -o monthly.csv
      tallytree evaluate itemsets.csv orders.csv --group country --sort p_difference
    """
    writing = Writing(sources, options, path := Path(patterns).expanduser())
    reading = Reading.take(options)
    with start_run(options) as run:
        budget = run.budget
        saved = read_results(path, budget)
        figures = evaluation_figures(evaluation_measures(saved, options["measures"]), reading)
        writing.destination.prepare(budget, saved.block_type, figures)
        listing, dataset = evaluate(saved, sources, reading, figures, budget)
        with Results(listing, run, Origin.of_dataset(dataset)) as results:
            writing.deliver(results)
        writing.closing.finish(results, run)
