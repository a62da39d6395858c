"""tallytree rules"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import click

from tallytree.api.mining import rule_question, rules_in
from tallytree.blocks.results import Listing, Rules
from tallytree.cli.options import GroupedCommand, options_of, sources, writing_options
from tallytree.cli.writing import Writing, start_run
from tallytree.engine.found import counted
from tallytree.engine.rule_checks import rule_figures
from tallytree.engine.rulemaking import Keep
from tallytree.options import FOR_EVALUATE, ItemsetQuery, Reading, Resources, RuleQuery


@click.command("rules", cls=GroupedCommand)
@sources
@options_of(RuleQuery, ItemsetQuery, Reading, Resources, leave_out=FOR_EVALUATE)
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
    writing = Writing(sources, options)
    reading, query, rules = rule_question(options)
    with start_run(options) as run:
        writing.destination.prepare(run.budget, Rules, rule_figures(rules, bool(reading.value)))
        keep: Keep | None = counted if writing.count_only else None
        if writing.as_table:
            keep = partial(_shown_only, writing.destination.sort)
        with rules_in(sources, reading, query, rules, run, keep) as found:
            writing.deliver(found)
        writing.closing.finish(found, run)


def _shown_only(
    sort: str | None, rules: Iterator[Rules], like: Listing[Rules], max_results: int
) -> Listing[Rules]:
    from tallytree.output.preview import best_only
    from tallytree.output.terminal import ROWS

    return best_only(rules, like, sort, ROWS, max_results)
