"""tallytree sequences"""

from typing import Any

import click

from tallytree.api.sequences import Question, sequences_in
from tallytree.blocks.results import Itemsets, Rules
from tallytree.cli.options import GroupedCommand, options_of, sources, writing_options
from tallytree.cli.writing import Writing, start_run
from tallytree.options import (
    NOT_FOR_SEQUENCES,
    ItemsetQuery,
    Resources,
    RuleQuery,
    SequenceQuery,
    SequenceReading,
)

GROUPS = SequenceQuery, ItemsetQuery, RuleQuery, SequenceReading, Resources


@click.command("sequences", cls=GroupedCommand)
@sources
@options_of(*GROUPS, leave_out=NOT_FOR_SEQUENCES)
@writing_options
def command(sources: tuple[str, ...], **options: Any) -> None:
    """Find sequential patterns: what comes next.

    With --id and --time, the order lines of one id are a sequence, and those with equal times a
    step. Otherwise each line is a sequence, with one item to a step, or with SPMF's marks.
    --min-confidence gives rules instead: all steps but the last lead to the last.

    \b
    Examples:
      tallytree sequences paths.txt --min-support 0.2% --max-gap 1
      tallytree sequences orders.csv --id customer --time date --item product --min-support 1%
      tallytree sequences paths.txt --min-count 50 --min-confidence 0.3 -o next.csv
    """
    writing, question = Writing(sources, options), Question.take(options)
    with start_run(options) as run:
        for_rules = question.rules.min_confidence is not None
        writing.destination.prepare(run.budget, Rules if for_rules else Itemsets)
        with sequences_in(sources, question, run, writing.count_only) as found:
            writing.deliver(found)
        writing.closing.finish(found, run)
