"""A few rows as cells of text, for a terminal or a notebook."""

from dataclasses import replace
from typing import Any, NamedTuple

from tallytree.blocks.results import Itemsets, Listing
from tallytree.output.columns import column_names, noun, sides, sort_column
from tallytree.output.sorting import top_listing
from tallytree.output.tuples import python_columns
from tallytree.resources.budget import Budget
from tallytree.resources.progress import printable
from tallytree.units import KIB, plural

BLOCK_BYTES = 256 * KIB
MOST_CELL_CHARACTERS = 400


class Preview(NamedTuple):
    title: str
    names: list[str]
    rows: list[list[str]]
    text_columns: int  # the rest hold numbers
    left_out: int
    sorted_by: str | None = None


def preview(listing: Listing[Any], budget: Budget, sort: str | None, rows: int) -> Preview:
    """The best rows: itemsets by count and rules by lift, unless `sort` names a column."""
    usual = "count" if listing.block_type is Itemsets else "lift"
    column = sort_column(sort or usual, listing.block_type)
    top = top_listing(listing.blocks(BLOCK_BYTES), listing, rows, column, budget)
    if column != "length" and column not in column_names(listing):
        listing = replace(listing, measures=(*listing.measures, column))
    return _cells(listing, listing.block_type.join(list(top.blocks(BLOCK_BYTES))), column)


def first_rows(listing: Listing[Any], rows: int) -> Preview:
    """Rows as they are stored, where looking at them all would take long."""
    return _cells(listing, next(listing.blocks(BLOCK_BYTES)).take(slice(rows)), None)


def _cells(listing: Listing[Any], block: Any, column: str | None) -> Preview:
    order = f"by {column}" if column else "as stored"
    title = plural(listing.total, noun(listing))
    title += f" in {plural(listing.transactions, 'transaction')}"
    if left_out := listing.total - block.size:
        title += f"; the first {block.size} {order}"
    elif block.size > 1:
        title += f", {order}"
    cells = [list(map(_cell, row)) for row in zip(*python_columns(block, listing), strict=True)]
    return Preview(title, list(column_names(listing)), cells, len(sides(block)), left_out, column)


def _cell(value: Any) -> str:
    if isinstance(value, tuple):
        text = ", ".join(map(_label, value[:MOST_CELL_CHARACTERS]))
        return printable(text[:MOST_CELL_CHARACTERS]) + "..." * (len(text) > MOST_CELL_CHARACTERS)
    if isinstance(value, int):
        return f"{value:,}"
    if value == 0 or 0.001 <= abs(value) < 1000:
        return f"{value:.4f}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.2e}"


def _label(label: object) -> str:
    text = str(label)[: MOST_CELL_CHARACTERS + 1]
    return '"' + text.replace('"', '\\"') + '"' if "," in text or text[:1] in '"' else text
