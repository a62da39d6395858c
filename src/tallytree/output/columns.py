"""The columns that every file and frame has: the sides, `count`, then the measures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.errors import InputError


def side_names(block_type: type) -> tuple[str, ...]:
    return ("items",) if block_type is Itemsets else ("antecedent", "consequent")


def sides(block: Itemsets | Rules) -> tuple[Itemsets, ...]:
    return (block,) if isinstance(block, Itemsets) else (block.antecedent, block.consequent)


def measure_names(listing: Listing[Any]) -> tuple[str, ...]:
    return ("support",) if listing.block_type is Itemsets else listing.measures


def column_names(listing: Listing[Any]) -> tuple[str, ...]:
    return (*side_names(listing.block_type), "count", *measure_names(listing))


def noun(listing: Listing[Any]) -> str:
    return "itemset" if listing.block_type is Itemsets else "rule"


def measure_values(
    block: Itemsets | Rules, names: Sequence[str], transactions: int
) -> list[NDArray[np.float64]]:
    if isinstance(block, Itemsets):
        return [block.counts / transactions for _ in names]
    from tallytree.rules.measures import RuleCounts, find_measure

    counts = RuleCounts.of(block, transactions)
    return [find_measure(name).formula(counts) for name in names]


def sort_column(name: str, block_type: type) -> str:
    """The usual spelling of a column that results can be sorted by. Any measure will do."""
    known = [*side_names(block_type), "length", "count"]
    if block_type is Itemsets:
        known.append("support")
    else:
        from tallytree.rules.measures import MEASURES

        known += MEASURES
    column = str(name).strip().lower().replace("-", "_").replace(" ", "_")
    if column not in known:
        raise InputError(f"--sort: there is no column {name!r}. Choose from {', '.join(known)}.")
    return column
