"""Make a store, append to it, and look into it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from tallytree.api.mining import open_run
from tallytree.options import Reading
from tallytree.output.atomic import AnyPath
from tallytree.store.inspection import inspect_store
from tallytree.store.loading import append


def load(
    source: Any,
    store: AnyPath,
    *,
    again: bool = False,
    new_orders: bool = False,
    progress: bool = False,
    client: Any = None,
    **options: Any,
) -> int:
    """Read a source into the store, which is made if need be. Returns the transactions added.

    With `again`, data that the store already holds is added once more. With `new_orders`, an id
    that it already holds stands for another order.
    """
    reading = Reading.take(options)
    with open_run(options, progress, client) as run:
        return append(
            source, Path(store).expanduser(), reading, run, again=again, new_orders=new_orders
        )[-1].transactions


def inspect(store: AnyPath, *, verify: bool = False, **options: Any) -> dict[str, Any]:
    """What `tallytree inspect --json` prints."""
    with open_run(options) as run:
        return inspect_store(Path(store).expanduser(), run, verify=verify)
