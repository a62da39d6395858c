"""tallytree plan"""

import json
import sys
from collections.abc import Iterator
from typing import Any

import click

from tallytree.cli.options import GroupedCommand, options_of, quiet, sources
from tallytree.cli.writing import start_run
from tallytree.engine.plan.estimates import make_plan
from tallytree.options import FOR_EVALUATE, ItemsetQuery, Reading, Resources, RuleQuery
from tallytree.resources.progress import printable
from tallytree.units import format_bytes, plural


@click.command("plan", cls=GroupedCommand)
@sources
@options_of(
    ItemsetQuery,
    RuleQuery,
    Reading,
    Resources,
    leave_out=(*FOR_EVALUATE, "max_results", "checkpoint", "scheduler"),
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@quiet
def command(sources: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Estimate what a run would find and need.

    From a random sample: how the source is read, the number of itemsets at a ladder of supports,
    and the workers, partitions, scratch space and time at several budgets. With the options of
    `rules`, it estimates their number too.

    \b
    Examples:
      tallytree plan baskets.csv
      tallytree plan big.dat --min-support 0.01% --json
    """
    question = Reading.take(options), ItemsetQuery.take(options), RuleQuery.take(options)
    with start_run(options) as run:
        plan = make_plan(sources, *question, run.resources, run.budget)
    sys.set_int_max_str_digits(0)
    click.echo(json.dumps(plan, indent=2) if as_json else "\n".join(map(printable, _lines(plan))))


def _itemsets(figures: dict[str, Any], unknown: str) -> str:
    least, most = figures["itemsets_least"], figures["itemsets_most"]
    if figures["itemsets"] is not None:
        return f"{figures['itemsets']:,}"
    if most is None:
        return f"at least {least:,}" if least else unknown
    return f"{least:,} to {most:,}" if least else f"at most {most:,}"


def _rules(plan: dict[str, Any]) -> str:
    at = f"At a minimum count of {plan['min_count']:,}"
    if plan["rules"] is not None:
        about = "about " * (plan["sample_fraction"] < 1)
        return f"{at}: {about}{plural(plan['rules'], 'rule')}, before any --significance or --top."
    if plan["rules_least"]:
        return (
            f"{at}: more than {plan['rules_least']:,} rules, which is as far as they are counted."
        )
    return f"{at}, the sample cannot tell how many rules there are."


def _lines(plan: dict[str, Any]) -> Iterator[str]:
    rows, items = (
        plural(plan["transactions"], "transaction"),
        plural(plan["items_in_sample"], "item"),
    )
    yield f"Read as {plan['read_as']}."
    if plan["sample_fraction"] < 1:
        yield f"About {rows} and at least {items}."
        yield f"All figures are estimates, from a sample of {plan['sample_transactions']:,} rows."
        if "from the start" in plan["read_as"]:
            yield "They can be far off, if the first rows are unlike the rest."
    else:
        yield f"{rows} and {items}. The sample is the whole source, so its counts are exact."
    yield from ("", "Most common items")
    yield from (f"  {support:>7.2%}  {label}" for label, support in plan["common_items"].items())
    yield from ("", f"{'support':>10}{'min count':>14}{'itemsets':>28}")
    for rung in plan["supports"]:
        itemsets = _itemsets(
            rung, "too many to try" if plan["sample_fraction"] == 1 else "cannot tell"
        )
        yield f"{100 * rung['support']:>9g}%{rung['min_count']:>14,}{itemsets:>28}"
    yield ""
    if "rules" in plan:
        yield _rules(plan)
    if plan["costs_min_count"] != plan["min_count"]:
        yield f"A minimum count of {plan['min_count']:,} is beyond what the sample can tell."
        yield f"It will take more than these estimates for {plan['costs_min_count']:,}:"
    else:
        itemsets = _itemsets(plan, "the sample cannot tell how many")
        rough = "Rough estimates" if plan["itemsets"] is None else "Estimates"
        yield f"{rough} at a minimum count of {plan['min_count']:,} ({itemsets} itemsets):"
    yield f"{'--memory':>10}{'workers':>9}{'partitions':>12}{'scratch':>9}{'time':>11}"
    for cost in plan["budgets"]:
        memory, scratch = format_bytes(cost["memory_bytes"]), format_bytes(cost["scratch_bytes"])
        counts = f"{cost['workers']:>9}{cost['partitions']:>12,}"
        yield f"{memory:>10}{counts}{scratch:>9}{cost['seconds']:>9,.1f} s"
    yield (
        f"The least budget that works is about {format_bytes(plan['least_memory_bytes'])}. "
        f"More than {format_bytes(plan['enough_memory_bytes'])} buys nothing."
    )
