"""Results as Python objects."""

from collections.abc import Hashable
from itertools import pairwise
from typing import Any

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.results import Itemsets, Listing
from tallytree.output.columns import measure_names, measure_values, sides


def label_tuples(itemsets: Itemsets, labels: Labels) -> list[tuple[Hashable, ...]]:
    """Each itemset as a tuple of labels. The cost follows the block, however many labels exist."""
    items: Array = itemsets.items
    if labels.size > len(items) // 4:
        used, items = np.unique(items, return_inverse=True)
        labels = labels.take(used)
    flat = tuple(np.fromiter(labels.values(), object, labels.size)[items].tolist())
    return [flat[start:end] for start, end in pairwise(itemsets.offsets.tolist())]


def python_columns(block: Any, listing: Listing[Any]) -> list[list[Any]]:
    """The block's columns as lists, in the order of `column_names`."""
    numbers = [block.counts, *measure_values(block, measure_names(listing), listing.transactions)]
    lists = [label_tuples(side, listing.labels) for side in sides(block)]
    return [*lists, *(column.tolist() for column in numbers)]
