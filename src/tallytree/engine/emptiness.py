"""Name the condition that has left no result."""

from collections.abc import Hashable, Mapping, Sequence

from tallytree.blocks.results import Itemsets, Listing
from tallytree.engine.ranking import RankedItems
from tallytree.labels.naming import matching
from tallytree.options import ItemsetQuery, RuleQuery, flag_name
from tallytree.units import plural


def why_no_itemset(query: ItemsetQuery, items: RankedItems, shortest: int = 1) -> str:
    least, named = f"the minimum count of {items.min_count:,}", query.with_
    if items.largest < items.min_count:
        largest = f"the largest count of any item is {items.largest:,}"
        return f"The minimum count is {items.min_count:,}, and {largest}."
    if rare := [item for item in named if items.ids([item])[0] < 0]:
        return f"The item {rare[0]!r} is below {least}."
    if not len(items.ranking.label_ids):
        return "All frequent items were taken out."
    shortest = max(shortest, query.min_len)
    kind = "itemset" if query.kind == "all" else f"itemset of --kind {query.kind}"
    lengths = f" of {shortest} items or more" * (shortest > 1)
    return f"No {kind}{lengths}{_holding(named)} reaches {least}."


def _holding(items: Sequence[Hashable]) -> str:
    return f" that holds {' and '.join(map(repr, items))}" if items else ""


def why_no_rule(
    query: ItemsetQuery,
    rules: RuleQuery,
    items: RankedItems,
    itemsets: Listing[Itemsets],
    passed: Mapping[str, int],
) -> str:
    """`passed` has the number of rules after each option in turn."""
    patterns = [name for name in ("antecedent_from", "consequent_from") if getattr(rules, name)]
    for name in patterns:
        if not matching(items.labels, getattr(rules, name)).any():
            least = f"the minimum count of {items.min_count:,}"
            return f"No item that matches {flag_name(name)} reaches {least}."
    if max(itemsets.sizes, default=0) < 2:
        named = tuple(dict.fromkeys(query.with_ + rules.antecedent + rules.consequent))
        reason = why_no_itemset(
            ItemsetQuery(kind=query.kind, min_len=query.min_len, with_=named), items, 2
        )
        for side in ("antecedent", "consequent"):
            if len(getattr(rules, side)) > 1:
                reason += (
                    f" Repeating --{side} asks for all of them; for any, repeat --{side}-from."
                )
        return reason
    before = 0
    for option, count in passed.items():
        if before and not count:
            return f"{flag_name(option)} left none of {plural(before, 'rule')}."
        before = count
    limits = [
        *patterns,
        *(name for name in ("max_antecedent", "max_consequent") if getattr(rules, name)),
    ]
    within = f" within {' and '.join(map(flag_name, limits))}" * bool(limits)
    asked = f"--min-confidence {float(rules.min_confidence or 0):g}"
    asked += f" and --min-lift {float(rules.min_lift):g}" if rules.min_lift else ""
    return f"No rule of the frequent itemsets{within} reaches {asked}."


def why_no_sequence(query: ItemsetQuery, rules: RuleQuery, items: RankedItems) -> str:
    if not items.ranking.size:
        return why_no_itemset(query, items)
    least = f"the minimum count of {items.min_count:,}"
    if rules.min_confidence is None:
        return f"No pattern of {query.min_len} items or more reaches {least}."
    asked = "--min-confidence" + " and --min-lift" * bool(rules.min_lift)
    return f"No pattern of two steps or more reaches both {least} and {asked}."
