"""Make a store, append to it, and look into it."""

from pathlib import Path
from typing import Any, Unpack

from tallytree.engine.run import Run
from tallytree.keywords import LimitOptions, LoadOptions
from tallytree.options import Reading, Resources
from tallytree.output.atomic import AnyPath
from tallytree.signatures import takes
from tallytree.store.inspection import inspect_store
from tallytree.store.loading import append


@takes(LoadOptions)
def load(
    source: object,
    store: AnyPath,
    *,
    again: bool = False,
    new_orders: bool = False,
    progress: bool = False,
    client: object = None,
    **options: Unpack[LoadOptions],
) -> int:
    """Read a source into the store, which is made if need be. Returns the transactions added.

    With `again`, data that the store already holds is added once more. With `new_orders`, an id
    that it already holds stands for another order.
    """
    given: dict[str, Any] = dict(options)
    reading, folder = Reading.take(given), Path(store).expanduser()
    with Run(Resources.take(given), progress=progress, client=client) as run:
        return append(
            source,
            folder,
            reading,
            run.budget,
            again=again,
            new_orders=new_orders,
            segment_rows=run.resources.segment_rows,
        )[-1].transactions


@takes(LimitOptions)
def inspect(
    store: AnyPath, *, verify: bool = False, **options: Unpack[LimitOptions]
) -> dict[str, Any]:
    """What `tallytree inspect --json` prints."""
    with Run(Resources.take(dict(options))) as run:
        return inspect_store(Path(store).expanduser(), run.budget, verify=verify)
