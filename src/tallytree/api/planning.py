"""Estimate what a run would find and need."""

from typing import Any, Unpack

from tallytree.engine.plan.estimates import make_plan
from tallytree.engine.run import Run
from tallytree.keywords import MineOptions, Share
from tallytree.options import ItemsetQuery, Reading, Resources
from tallytree.signatures import takes


@takes(MineOptions)
def plan(
    source: object, min_support: Share | None = None, **options: Unpack[MineOptions]
) -> dict[str, Any]:
    """What `tallytree plan --json` prints. A threshold is optional."""
    given: dict[str, Any] = {**options, "min_support": min_support}
    reading, query = Reading.take(given), ItemsetQuery.take(given)
    with Run(Resources.take(given)) as run:
        return make_plan(source, reading, query, run.resources, run.budget)
