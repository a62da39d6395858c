"""A few rows as cells of text, for a terminal or a notebook."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from tallytree.blocks.keep import tally_blocks
from tallytree.blocks.results import Listing
from tallytree.output.columns import column_names, noun, ranking_column, sides
from tallytree.output.sort_order import Order
from tallytree.output.tuples import plain_names, python_columns
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.resources.progress import printable
from tallytree.units import KIB, plural

BLOCK_BYTES = 256 * KIB
MOST_ITEMS, MOST_CHARACTERS = 40, 200  # of a side, and of a label
BREAK = "\n"  # a space between two items, where a line may end


class Preview(NamedTuple):
    title: str
    names: list[str]
    rows: list[list[str]]
    text_columns: int  # the rest hold numbers
    left_out: int
    sorted_by: str | None = None


def best_only(
    blocks: Iterable[Any], like: Listing[Any], sort: str | None, rows: int, max_results: int | None
) -> Listing[Any]:
    """All are counted, and only the best are kept: unless all fit, one rule of each itemset."""
    column = ranking_column(like, sort)
    order, best, seen = Order(column, like), like.block_type.join([]), 0

    def take(block: Any) -> None:
        nonlocal best, seen
        seen += block.size
        if best.size == rows < seen - block.size:
            block = block.take(order.may_precede(block, order.key(best, rows - 1)))
        block = order.sort(like.block_type.join([best, block]))
        itemsets: dict[object, int] = {}
        for row in range(block.size):
            own = (side.items[slice(*side.offsets[row : row + 2])] for side in sides(block))
            itemsets.setdefault(
                row if like.groups or like.steps or seen <= rows else frozenset(chain(*own)), row
            )
            if len(itemsets) == rows:
                break
        best = block.take(np.array(list(itemsets.values()), np.intp))

    sizes = tally_blocks(blocks, like.block_type, max_results, take)
    kept = [best] * (best.size > 0)
    return replace(like, blocks=lambda size: iter(kept), sizes=sizes, sorted_by=column)


def preview(listing: Listing[Any], budget: Budget, sort: str | None, rows: int) -> Preview:
    """The best rows: itemsets by count and rules by lift, unless `sort` names a column."""
    if listing.leading and listing.total and not sort:
        return first_rows(listing, rows)
    column = ranking_column(listing, sort)
    with (
        budget.reserve(8 * BLOCK_BYTES, "choosing the best results"),
        progress.stage("choose", listing.total) as advance,
    ):

        def blocks() -> Iterator[Any]:
            for block in listing.blocks(BLOCK_BYTES):
                advance(block.size)
                yield block

        top = best_only(blocks(), listing, column, rows, None)
    if column != "length" and column not in column_names(listing):
        listing = replace(listing, measures=(*listing.measures, column))
    return _cells(listing, listing.block_type.join(list(top.blocks(BLOCK_BYTES))), column)


def first_rows(listing: Listing[Any], rows: int) -> Preview:
    """Rows as they are stored, where looking at them all would take long."""
    return _cells(listing, next(listing.blocks(BLOCK_BYTES)).take(slice(rows)), None)


def _cells(listing: Listing[Any], block: Any, column: str | None) -> Preview:
    order = f"by {column}" if column else "as stored"
    title = plural(listing.total, noun(listing))
    title += (
        f" in {plural(listing.transactions, 'sequence' if listing.steps else 'transaction')}"
        * bool(listing.transactions)
    )
    if left_out := listing.total - block.size:
        title += f"; the first {block.size} {order}"
        title += ", one for each itemset" * (
            bool(column) and len(sides(block)) > 1 and not (listing.groups or listing.steps)
        )
    elif block.size > 1:
        title += f", {order}"
    elif not block.size and listing.why_empty:
        title += f". {listing.why_empty}"
    cells = [list(map(_cell, row)) for row in zip(*python_columns(block, listing), strict=True)]
    return Preview(
        title,
        list(column_names(listing)),
        cells,
        len(listing.leading) + len(sides(block)),
        left_out,
        column,
    )


def _cell(value: Any) -> str:
    if isinstance(value, tuple):
        names = list(plain_names(value))
        names[MOST_ITEMS:] = [f"and {len(names) - MOST_ITEMS:,} more"] * (len(names) > MOST_ITEMS)
        return BREAK.join(map(_cell, names))
    if value is None or isinstance(value, str):
        text = printable((value or "")[:MOST_CHARACTERS])
        return text + "..." * (len(value or "") > MOST_CHARACTERS)
    if isinstance(value, int):
        return f"{value:,}"
    if value == 0 or 0.001 <= abs(value) < 1000:
        return f"{value:.4f}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.2e}"
