"""The columns that every file and frame has: the sides, `count`, then the measures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.errors import InputError

Floats = NDArray[np.float64]
FIGURE_OPTIONS = {
    "p_adjusted": "--significance",
    "value": "--value",
    "group": "evaluate --group",
    "p_difference": "evaluate --group",
}
LOWEST_FIRST = ("p_adjusted", "p_difference", "group", "fisher_p", "imbalance_ratio")


def side_names(block_type: type) -> tuple[str, ...]:
    return ("items",) if block_type is Itemsets else ("antecedent", "consequent")


def list_names(listing: Listing[Any]) -> tuple[str, ...]:
    names = side_names(listing.block_type)
    return ("steps",) if listing.steps and len(names) == 1 else names


def sides(block: Itemsets | Rules) -> tuple[Itemsets, ...]:
    return (block,) if isinstance(block, Itemsets) else (block.antecedent, block.consequent)


def measure_names(listing: Listing[Any]) -> tuple[str, ...]:
    """With the figures, of which `group` alone is no number."""
    usual = ("support",) if listing.block_type is Itemsets else listing.measures
    return (*(name for name in usual if name not in listing.figures), *listing.figures)


def column_names(listing: Listing[Any]) -> tuple[str, ...]:
    return (*listing.leading, *list_names(listing), "count", *measure_names(listing))


def leading_columns(block: Any, listing: Listing[Any]) -> list[Labels | Array]:
    """Texts, or whole numbers."""
    table = block.figures if block.size else np.zeros((0, len(listing.leading)))
    numbers = table[:, -len(listing.leading) :].T.astype(np.int64) if listing.leading else ()
    pairs = zip(listing.leading.values(), numbers, strict=True)
    return [own if texts is None else texts(own) for texts, own in pairs]


def noun(listing: Listing[Any]) -> str:
    if listing.leading:
        return "recommendation"
    if listing.steps and listing.block_type is Itemsets:
        return "pattern"
    return "itemset" if listing.block_type is Itemsets else "rule"


def measure_values(block: Any, names: Sequence[str], listing: Listing[Any]) -> list[Floats]:
    return [_column(block, name, listing, merit=False) for name in names]


def merits(block: Any, name: str, listing: Listing[Any]) -> Floats:
    """What results are ranked by, the highest first."""
    return _column(block, name, listing, merit=True)


def _column(block: Any, name: str, listing: Listing[Any], *, merit: bool) -> Floats:
    if name in listing.figures:
        values = block.figures[:, listing.figures.index(name)] if block.size else np.zeros(0)
        signed = -values if name in LOWEST_FIRST else values
        return np.where(np.isnan(signed), -np.inf, signed) if merit else values
    if isinstance(block, Itemsets):
        return block.counts / (listing.transactions or np.nan)
    from tallytree.rules.measures import RuleCounts, find_measure

    measure, counts = find_measure(name), RuleCounts.of(block, listing.transactions)
    return measure.merit(counts) if merit else measure.formula(counts)


def refuse_steps(listing: Listing[Any], purpose: str) -> None:
    if listing.steps:
        raise InputError(f"{purpose} is for itemsets and their rules, and these are sequences.")


def require_column(name: str, listing: Listing[Any]) -> None:
    """Text files have only a count and a confidence."""
    known = (*side_names(listing.block_type), "length", "count", "confidence", *listing.figures)
    if listing.total and not listing.transactions and name not in known:
        raise InputError(
            f"These results do not say how many transactions there were, so they have no {name}. "
            "Save them as .csv, .jsonl, .parquet or .xlsx, with their support and lift."
        )


def ranking_column(listing: Listing[Any], sort: str | None) -> str:
    """Itemsets go by count and rules by lift, unless another order was asked for."""
    usual = "count" if listing.block_type is Itemsets else "lift"
    usual = "confidence" if usual == "lift" and usual not in measure_names(listing) else usual
    return sort_column(sort or listing.sorted_by or usual, listing.block_type, listing.figures)


def measure_name(spelling: str) -> str:
    """Of a measure or a figure."""
    from tallytree.rules.measures import find_measure

    name = plain_name(spelling)
    return name if name in FIGURE_OPTIONS else find_measure(name).name


def plain_name(column: str) -> str:
    return str(column).strip().lower().replace("-", "_").replace(" ", "_")


def sort_column(name: str, block_type: type, figures: Sequence[str] = ()) -> str:
    """The usual spelling of a column that results can be sorted by. Any measure will do."""
    known = [*side_names(block_type), "length", "count"]
    if block_type is Itemsets:
        known.append("support")
    elif "support" not in figures:  # or else each row has a total of its own
        from tallytree.rules.measures import MEASURES

        known += MEASURES
    column = "items" if plain_name(name) == "steps" else plain_name(name)
    if column not in (known := list(dict.fromkeys([*known, *figures]))):
        if option := FIGURE_OPTIONS.get(column):
            raise InputError(f"There is a column {column!r} only with {option}.")
        raise InputError(f"--sort: there is no column {name!r}. Choose from {', '.join(known)}.")
    return column
