"""The frequent items of a dataset in their order, and the P-trees over them."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.engine.dataset import Dataset, dictionaries_with, item_keys
from tallytree.errors import BudgetError
from tallytree.labels.counting import LabelCounts, count_labels, counts_of, frequent_labels
from tallytree.labels.index import LabelIndex
from tallytree.labels.naming import matching, require_known, require_matched
from tallytree.options import ItemsetQuery
from tallytree.ptree.forest import Forest, Trees
from tallytree.ptree.segments import Ranking
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import Shape


class RankedItems(NamedTuple):
    """The labels that can be in a result at `min_count`. A label's id is its place here."""

    labels: Labels  # as users see them
    counts: Array
    ranking: Ranking
    label_index: LabelIndex
    keys: Callable[[Sequence[Hashable]], Labels]
    min_count: int
    largest: int  # the count of the most common label, frequent or not

    def ids(self, items: Sequence[Hashable]) -> Array:
        """The items' different ids, ascending, with -1 for any that is not frequent."""
        return self.label_index.positions(self.keys(items))

    def in_order(self, label_ids: Array) -> RankedItems:
        """Only these are mined."""
        return self._replace(ranking=Ranking.of(self.label_index, self.labels.size, label_ids))


class RankedTrees(NamedTuple):
    items: RankedItems
    forest: Forest


def require_items(items: Sequence[Hashable], dataset: Dataset) -> None:
    require_known(item_keys(dataset, items), dataset.dictionaries)


def rank_items(
    dataset: Dataset, question: ItemsetQuery, budget: Budget, most: int | None = None
) -> RankedItems:
    """With `most`, the threshold rises to the count of the most-th most common label."""
    require_items(question.with_, dataset)
    patterns = question.without_matching
    if not dataset.filtered:  # or else they may all be in the rows that were left out
        require_items(question.without, dataset)
        require_matched("--without-matching", patterns, dataset.dictionaries, dataset.restore)
    shape = Shape(typed=dataset.restore is not None, block=dataset.largest_block)
    counted = _count(dataset, question, shape, budget, most)
    keys = counted.labels
    shape = shape._replace(labels=keys.size, label_text=len(keys.text))
    budget.hold(shape.label_bytes, frequent_labels(keys.size))
    index = LabelIndex(keys)
    order = dataset.order(keys, counted.counts)
    if question.without:
        order = order[np.isin(order, index.find(item_keys(dataset, question.without)), invert=True)]
    labels = dataset.restore(keys) if dataset.restore else keys
    if patterns:
        order = order[~matching(labels, patterns)[order]]
    ranking = Ranking.of(index, keys.size, order)
    return RankedItems(
        labels,
        counted.counts,
        ranking,
        index,
        partial(item_keys, dataset),
        counted.min_count,
        counted.largest,
    )


def _count(
    dataset: Dataset, question: ItemsetQuery, shape: Shape, budget: Budget, most: int | None
) -> LabelCounts:
    """Where the labels could be too many, only those that are frequent in the rows `with_`."""
    least = question.least_count(dataset.transactions)
    try:
        if not (question.with_ and most):
            return count_labels(dataset.dictionaries, least, budget, most, shape)
    except BudgetError:
        if not question.with_:
            raise
    with dictionaries_with(dataset, item_keys(dataset, question.with_), budget.scratch) as narrowed:
        counted = count_labels(narrowed, least, budget, most and most + len(question.with_), shape)
    counts, largest = counts_of(counted.labels, dataset.dictionaries)
    return counted._replace(counts=counts, largest=largest)


def build_segments(dataset: Dataset, items: RankedItems, *, last: bool = False) -> RankedTrees:
    """With `last`, the dataset is given up afterwards."""
    order = items.ranking.label_ids
    trees = dataset.ptrees(items.ranking) if len(order) else Trees([], 0)
    if last:
        dataset.release()
    forest = Forest(trees, order, items.counts[order], len(order), dataset.transactions)
    return RankedTrees(items, forest)
