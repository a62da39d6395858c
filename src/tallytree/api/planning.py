"""Estimate what a run would find and need."""

from typing import Any, Unpack

from tallytree.engine.plan.estimates import make_plan
from tallytree.engine.run import Run
from tallytree.keywords import MineRulesOptions, Share
from tallytree.options import ItemsetQuery, Reading, Resources, RuleQuery
from tallytree.signatures import takes


@takes(MineRulesOptions)
def plan(
    source: object,
    min_support: Share | None = None,
    min_confidence: Share | None = None,
    **options: Unpack[MineRulesOptions],
) -> dict[str, Any]:
    """What `tallytree plan --json` prints. A threshold is optional, as are those of rules."""
    given: dict[str, Any] = {
        **options,
        "min_support": min_support,
        "min_confidence": min_confidence,
    }
    question = Reading.take(given), ItemsetQuery.take(given), RuleQuery.take(given)
    with Run(Resources.take(given)) as run, run.watched():
        return make_plan(source, *question, run.resources, run.budget)
