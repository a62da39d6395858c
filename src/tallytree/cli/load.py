"""tallytree load"""

from pathlib import Path
from typing import Any

import click

from tallytree.cli.options import GroupedCommand, options_of, quiet, sources, stats
from tallytree.cli.writing import Closing, input_files, start_run
from tallytree.engine.stats import spending
from tallytree.options import NOT_FOR_LOADS, Reading, Resources
from tallytree.store.loading import append
from tallytree.units import format_bytes, plural


@click.command("load", cls=GroupedCommand)
@sources
@click.option("--store", required=True, metavar="DIR", help="A new folder, or a store.")
@click.option("--again", is_flag=True, help="Add data that the store already holds.")
@click.option("--new-orders", is_flag=True, help="Ids that the store holds name other orders here.")
@options_of(Reading, Resources, leave_out=(*NOT_FOR_LOADS, "checkpoint", "items_per_partition"))
@quiet
@stats
def command(
    sources: tuple[str, ...], store: str, again: bool, new_orders: bool, **options: Any
) -> None:
    """Make a store, or append to it.

    A store holds the P-trees of its transactions. Every command takes it as its SOURCE, at any
    threshold, with no parsing.

    \b
    Examples:
      tallytree load january.csv --store sales
      tallytree load february.csv --store sales
      tallytree mine sales --min-support 1%
    """
    reading = Reading.take(options)
    closing = Closing(options["stats"], None, input_files(sources))
    with start_run(options) as run:
        loads = append(
            sources,
            Path(store).expanduser(),
            reading,
            run.budget,
            again=again,
            new_orders=new_orders,
            segment_rows=run.resources.segment_rows,
        )
        closing.write_stats({"transactions": loads[-1].transactions} | spending(run))
        run.progress.say(
            f"{store} now holds {plural(sum(load.transactions for load in loads), 'transaction')} "
            f"from {plural(len(loads), 'load')}, in "
            f"{format_bytes(sum(load.bytes for load in loads))}."
        )
