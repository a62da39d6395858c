"""Choose among results that exist, as the same options would have chosen while mining."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.keep import KEPT_BLOCK_BYTES, keep_blocks
from tallytree.blocks.pieces import hits, holding
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.engine.basis import Basis
from tallytree.engine.rule_checks import UNTESTABLE
from tallytree.errors import InputError
from tallytree.labels.naming import matching
from tallytree.options import Condition, ItemsetQuery, RuleQuery, flag_name
from tallytree.output.columns import (
    measure_values,
    noun,
    refuse_steps,
    require_column,
    sides,
    sort_column,
)
from tallytree.output.settings import CHOSEN_FROM, settings_of
from tallytree.output.sorting import best_listing
from tallytree.resources.budget import Budget
from tallytree.rules.derive import Hurdles, lifted
from tallytree.rules.measures import MEASURES, chosen_measures
from tallytree.rules.redundancy import drop_redundant_among
from tallytree.sources.layouts.facts import COMPARISONS
from tallytree.sources.text.measures import number_of
from tallytree.units import plural

Test = tuple[str, Callable[[Any], Array]]  # an option, and which rows of a block pass it


def filtered(
    listing: Listing[Any],
    basis: Basis,
    query: ItemsetQuery,
    rules: RuleQuery,
    where: Sequence[str],
    budget: Budget,
) -> Listing[Any]:
    given = [own.name for own in fields(rules) if getattr(rules, own.name) != own.default]
    if given and listing.block_type is Itemsets:
        raise InputError(f"{flag_name(given[0])} is for rules. Pass it to .rules().")
    if query.with_ or query.without or rules.antecedent or rules.consequent or rules.non_redundant:
        refuse_steps(listing, "Choosing by items")
    if query.by is not None and not query.top:
        raise InputError("--by ranks the results for --top K.")
    tests = [*_of_itemsets(listing, basis, query), *_of_rules(listing, basis, rules)]
    if conditions := [_meeting(own, where, listing) for own in map(Condition.parse, where)]:
        tests.append(("where", lambda block: np.all([met(block) for met in conditions], axis=0)))
    by = _known(query.by or "count", listing)
    chosen = *settings_of(query, rules), *(("where", text) for text in where)
    like = replace(listing, settings=listing.settings + chosen)
    if listing.block_type is Rules:
        further = chosen_measures(rules, by)[len(chosen_measures(RuleQuery())) :]
        further = tuple(_known(name, listing) for name in further if name not in listing.figures)
        like = replace(like, measures=tuple(dict.fromkeys(listing.measures + further)))
    hurdles, blocks = Hurdles(), listing.blocks(KEPT_BLOCK_BYTES)
    with ExitStack() as held:
        held.enter_context(budget.reserve(6 * KEPT_BLOCK_BYTES, "choosing among the results"))
        for option, passes in tests:
            blocks = hurdles.counting(option, map(partial(_taken, passes), blocks))
        if rules.non_redundant:
            general = held.enter_context(
                closing(drop_redundant_among(blocks, basis.listing, budget))
            )
            blocks = hurdles.counting("non_redundant", general)
        if query.top:
            kept = best_listing(blocks, like, query, by, budget)
        else:
            kept = keep_blocks(blocks, like, budget.scratch, query.max_results)
    if query.top and (passed := min(hurdles.values(), default=listing.total)) > kept.total:
        kept = replace(kept, settings=(*kept.settings, (CHOSEN_FROM, plural(passed, noun(kept)))))
    if kept.total or not listing.total:
        return kept
    emptied = next(option for option, count in hurdles.items() if not count)
    return replace(kept, why_empty=f"None passes {emptied}.")


def _taken(passes: Callable[[Any], Array], block: Any) -> Any:
    return block.take(passes(block))


def _known(name: str, listing: Listing[Any]) -> str:
    require_column(column := sort_column(name, listing.block_type, listing.figures), listing)
    return column


def _values(name: str, listing: Listing[Any]) -> Callable[[Any], Array]:
    """A float is the nearest to its exact quotient, so it meets a threshold when that does."""
    column = _known(name, listing)
    if column in ("count", "length"):
        return lambda block: block.counts if column == "count" else block.lengths()
    if column not in (*MEASURES, *listing.figures):
        raise InputError("--where compares figures. For items, pass --with or --without.")
    return lambda block: measure_values(block, [column], listing)[0]


def _compared(
    name: str, operator: str, bound: Any, listing: Listing[Any]
) -> Callable[[Any], Array]:
    values = _values(name, listing)
    return lambda block: COMPARISONS[operator](values(block), float(bound))


def _meeting(own: Condition, where: Sequence[str], listing: Listing[Any]) -> Callable[[Any], Array]:
    """Several = on one column mean any of them."""
    values, column = _values(own.column, listing), _known(own.column, listing)
    texts = [other.value for other in map(Condition.parse, where) if other[:2] == own[:2]]
    if column == "group":
        names = np.array(listing.groups, object)
        compare = COMPARISONS.get(own.operator)
        passing = (
            compare(names, own.value) if compare else np.isin(names, texts) == (own.operator == "=")
        )
        return lambda block: passing[values(block).astype(np.intp)]
    numbers = [
        number_of(text.removesuffix("%")) / (100 if text[-1:] == "%" else 1) for text in texts
    ]
    if np.isnan(numbers).any():
        raise InputError(f"--where: {column} is a number, and {own.value!r} is none.")
    if own.operator in COMPARISONS:
        return _compared(column, own.operator, numbers[texts.index(own.value)], listing)
    return lambda block: np.isin(values(block), numbers) == (own.operator == "=")


def _of_itemsets(listing: Listing[Any], basis: Basis, query: ItemsetQuery) -> Iterator[Test]:
    def flagged(ids: Array) -> Callable[[Any], Array]:
        return lambda block: np.add.reduce(
            [hits(own, np.isin(own.items, ids)) for own in sides(block)]
        )

    bounds = {
        "min_support": "support",
        "min_count": "count",
        "min_len": "length",
        "max_len": "length",
    }
    for option, column in bounds.items():
        if (bound := getattr(query, option)) not in (None, getattr(ItemsetQuery, option)):
            yield option, _compared(column, "<=" if option == "max_len" else ">=", bound, listing)
    if len(required := basis.ids(query.with_)):
        yield "with_", lambda block: flagged(required)(block) == len(required)
    if query.without:
        unwanted = flagged(basis.ids(query.without))
        yield "without", lambda block: unwanted(block) == 0
    if query.without_matching:
        matched = flagged(np.flatnonzero(matching(listing.labels, query.without_matching)))
        yield "without_matching", lambda block: matched(block) == 0


def _of_rules(listing: Listing[Any], basis: Basis, rules: RuleQuery) -> Iterator[Test]:
    def of_side(name: str) -> Iterator[Test]:
        if len(required := basis.ids(getattr(rules, name))):
            yield name, lambda block: holding(getattr(block, name), required)
        if patterns := getattr(rules, f"{name}_from"):
            others = ~matching(listing.labels, patterns)
            yield (
                f"{name}_from",
                lambda block: hits(own := getattr(block, name), others[own.items]) == 0,
            )
        if most := getattr(rules, f"max_{name}"):
            yield f"max_{name}", lambda block: getattr(block, name).lengths() <= most

    yield from of_side("antecedent")
    yield from of_side("consequent")
    if rules.min_confidence:
        yield "min_confidence", _compared("confidence", ">=", rules.min_confidence, listing)
    if (least := rules.min_lift) and _known("lift", listing) not in listing.figures:
        yield "min_lift", lambda block: lifted(block, least, listing.transactions)
    elif least:
        yield "min_lift", _compared("lift", ">=", least, listing)
    if rules.significance:
        if "p_adjusted" not in listing.figures:
            raise InputError(UNTESTABLE)
        yield "significance", _compared("p_adjusted", "<=", rules.significance, listing)
