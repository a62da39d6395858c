"""Estimate what a run would find and need."""

from __future__ import annotations

from typing import Any

from tallytree.api.mining import open_run
from tallytree.estimate.estimates import make_plan
from tallytree.options import ItemsetQuery, Reading


def plan(source: Any, min_support: Any = None, **options: Any) -> dict[str, Any]:
    """What `tallytree plan --json` prints. A threshold is optional."""
    options["min_support"] = min_support
    reading, query = Reading.take(options), ItemsetQuery.take(options)
    with open_run(options) as run:
        return make_plan(source, reading, query, run)
