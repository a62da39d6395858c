"""Results as Python objects."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.results import Itemsets, Listing
from tallytree.output.columns import leading_columns, measure_names, measure_values, sides

THEN = "->"
NEEDS_QUOTES = re.compile(r'[,\r\n]|->|^([ "\[({<]|frozenset\(|$)| $')


def label_tuples(itemsets: Itemsets, labels: Labels) -> list[tuple[Hashable, ...]]:
    """Each itemset as a tuple of labels. The cost follows the block, however many labels exist."""
    items: Array = itemsets.items
    if labels.size > len(items) // 4:
        used, items = np.unique(items, return_inverse=True)
        labels = labels.take(used)
    flat = tuple(np.fromiter(labels.values(), object, labels.size)[items].tolist())
    return [flat[start:end] for start, end in pairwise(itemsets.offsets.tolist())]


class Steps(tuple[tuple[Hashable, ...], ...]):
    __slots__ = ()


def side_tuples(side: Itemsets, listing: Listing[Any]) -> Sequence[tuple[Hashable, ...]]:
    if not listing.steps:
        return label_tuples(side, listing.labels)
    offsets, firsts = step_offsets(side)
    steps = label_tuples(side._replace(offsets=offsets), listing.labels)
    return [Steps(steps[start:end]) for start, end in pairwise(firsts.tolist())]


def step_offsets(side: Itemsets) -> tuple[Array, Array]:
    """Those of the steps among the items, and those of the rows among the steps."""
    offsets = np.union1d(side.offsets, np.flatnonzero(side.items & 1) + 1)
    return offsets, offsets.searchsorted(side.offsets)


def python_columns(block: Any, listing: Listing[Any]) -> list[Sequence[Any]]:
    """The block's columns as lists, in the order of `column_names`."""
    names = measure_names(listing)
    columns: list[Sequence[Any]] = list(map(as_list, leading_columns(block, listing)))
    columns += [side_tuples(side, listing) for side in sides(block)]
    columns.append(block.counts.tolist())
    for name, values in zip(names, measure_values(block, names, listing), strict=True):
        if name == "group":
            values = group_names(values, listing)
        elif name in listing.figures and np.isnan(values).any():
            values = np.where(np.isnan(values), None, values)  # type: ignore[call-overload]
        columns.append(values.tolist())
    return columns


def plain_names(labels: Sequence[Any]) -> Iterator[str]:
    """To be joined by spaces. Only one that could be taken for more, or for a list, has quotes."""
    for number, step in enumerate(labels if isinstance(labels, Steps) else [labels]):
        for at, text in enumerate(map(str, step), 1):
            text = '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text
            yield f"{THEN} " * (number > 0 and at == 1) + text + "," * (at < len(step))


def as_list(column: Labels | Array) -> list[Any]:
    return list(column.values()) if isinstance(column, Labels) else column.tolist()


def group_names(numbers: Array, listing: Listing[Any]) -> Array:
    return np.array(listing.groups, object)[numbers.astype(np.intp)]
