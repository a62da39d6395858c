"""tallytree mine"""

from typing import Any

import click

from tallytree.api.mining import itemsets_in
from tallytree.blocks.results import Itemsets
from tallytree.cli.options import GroupedCommand, options_of, sources, writing_options
from tallytree.cli.writing import Writing, start_run
from tallytree.engine.itemsets import check_query
from tallytree.options import FOR_EVALUATE, ItemsetQuery, Reading, Resources


@click.command("mine", cls=GroupedCommand)
@sources
@options_of(ItemsetQuery, Reading, Resources, leave_out=FOR_EVALUATE)
@writing_options
def command(sources: tuple[str, ...], **options: Any) -> None:
    """Find the frequent itemsets.

    SOURCE is one or more files, a folder, a store, or - for standard input. Without -o, a
    terminal gets a table of the top rows, and a pipe gets every itemset.

    \b
    Examples:
      tallytree mine baskets.csv --min-support 1%
      tallytree mine big.dat.gz --min-count 500 --memory 64M -o itemsets.csv
      tallytree mine orders.csv --id order --item product --top 20 --min-len 2
      tallytree mine baskets.csv --min-support 0.1% --kind closed --count
    """
    writing = Writing(sources, options)
    reading, query = Reading.take(options), ItemsetQuery.take(options)
    check_query(query, bool(reading.value))
    with start_run(options) as run:
        writing.destination.prepare(run.budget, Itemsets, ["value"] * bool(reading.value))
        with itemsets_in(sources, reading, query, run, count=writing.count_only) as found:
            writing.deliver(found)
        writing.closing.finish(found, run)
