"""Refuse a question about rules that cannot work, before any long work."""

import math

from tallytree.blocks.labels import Labels
from tallytree.blocks.results import Rules
from tallytree.errors import InputError
from tallytree.labels.naming import matching
from tallytree.options import ItemsetQuery, RuleQuery, refuse_shared
from tallytree.output.columns import measure_name, sort_column
from tallytree.rules.measures import chosen_measures

UNTESTABLE = "--significance needs the transactions. Pass it when mining."


def ranked_by(query: ItemsetQuery) -> str:
    name = measure_name(query.by or "support")
    return "count" if name == "support" else name


def rule_figures(rules: RuleQuery, valued: bool) -> tuple[str, ...]:
    return ("p_adjusted",) * bool(rules.significance) + ("value",) * valued


def check_rule_query(
    query: ItemsetQuery, rules: RuleQuery, valued: bool, mined: ItemsetQuery | None = None
) -> None:
    """`mined` found the itemsets, if they exist."""
    _refuse_losses(query, rules, mined or query)
    chosen_measures(rules)
    sort_column(ranked_by(query), Rules, rule_figures(rules, valued))
    if rules.min_confidence is None:
        raise InputError("Pass --min-confidence, such as 0.6 or 60%; 0 keeps every rule.")
    if query.by is not None and not query.top:
        raise InputError("--by ranks the rules for --top K. To order all of them, pass --sort.")
    if not (mined or query.has_threshold or (query.top and ranked_by(query) == "count")):
        raise InputError(
            "Pass --min-support or --min-count. Only --top K by support needs no threshold."
        )


def _refuse_losses(query: ItemsetQuery, rules: RuleQuery, mined: ItemsetQuery) -> None:
    """Combinations that would give fewer rules than were asked for, and not say so."""
    sides = ("--antecedent", rules.antecedent), ("--consequent", rules.consequent)
    refuse_shared(*sides, ("--without", mined.without))
    refuse_shared(("--with", query.with_), ("--without", mined.without))
    if rules.non_redundant and mined.kind != "all":
        raise InputError(
            f"--non-redundant keeps the most general rules, and --kind {mined.kind} leaves out "
            "itemsets that hold them. Pass one of the two."
        )
    for (name, items), patterns in zip(
        sides, (rules.antecedent_from, rules.consequent_from), strict=True
    ):
        if patterns and not matching(Labels.of(map(str, items)), patterns).all():
            raise InputError(f"Each {name} must match {name}-from, so nothing can pass.")
    if mined.kind == "generators" and rules.min_confidence == 1:
        raise InputError("No rule within a generator has confidence 1. Leave out --kind.")
    for (name, items), most in zip(
        sides, (rules.max_antecedent, rules.max_consequent), strict=True
    ):
        if len(set(items)) > (most or math.inf):
            raise InputError(
                f"Each {name} must be in the rule, and --max-{name[2:]} {most} allows fewer."
            )
    named = len({*query.with_, *rules.antecedent, *rules.consequent})
    needed = max(len(set(rules.antecedent)), 1) + max(len(set(rules.consequent)), 1)
    shortest = max(needed, named, query.min_len)
    if shortest > min(query.max_len or math.inf, mined.max_len or math.inf):
        raise InputError(f"These rules have at least {shortest} items, and --max-len allows fewer.")
    if max(shortest, mined.min_len) > (rules.max_antecedent or math.inf) + (
        rules.max_consequent or math.inf
    ):
        raise InputError(
            "--max-antecedent and --max-consequent allow fewer items than the rules must have."
        )
    if (query.max_len or 0) > (mined.max_len or math.inf) or 1 < query.min_len < mined.min_len > 2:
        raise InputError(
            "The itemsets were mined with narrower lengths than these. Mine them again."
        )
