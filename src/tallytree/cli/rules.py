"""tallytree rules"""

from typing import Any

import click

from tallytree.api.mining import rule_question, rules_in
from tallytree.blocks.results import Rules
from tallytree.cli.options import GroupedCommand, options_of, sources, writing_options
from tallytree.cli.writing import Writing, start_run
from tallytree.options import ItemsetQuery, Reading, Resources, RuleQuery
from tallytree.rules.measures import chosen_measures


@click.command("rules", cls=GroupedCommand)
@sources
@options_of(RuleQuery, ItemsetQuery, Reading, Resources)
@writing_options
def command(sources: tuple[str, ...], **options: Any) -> None:
    """Find association rules.

    SOURCE is one or more files, a folder, a store, or - for standard input. Without -o, a
    terminal gets a table of the top rows, and a pipe gets every rule.

    \b
    Examples:
      tallytree rules baskets.csv --min-support 1% --min-confidence 0.6
      tallytree rules big.dat --min-count 500 --min-confidence 80% --memory 64M -o rules.csv
      tallytree rules baskets.csv --min-support 0.1% --min-confidence 0.3 --top 20 --by lift
      tallytree rules baskets.csv --min-count 20 --min-confidence 0.3 --consequent butter
    """
    reading, query, rules = rule_question(options)
    writing = Writing(sources, options)
    with start_run(options) as run:
        writing.destination.prepare(run.budget, Rules, chosen_measures(rules))
        with rules_in(sources, reading, query, rules, run, count=writing.count_only) as found:
            writing.deliver(found)
        writing.closing.finish(found, run)
