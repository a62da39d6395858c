"""Baskets of labels as blocks of item codes."""

import sys
from array import array
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.results import Itemsets
from tallytree.labels.index import clean_text
from tallytree.labels.naming import near_matches
from tallytree.options import several
from tallytree.resources.budget import Budget

ENTRY_BYTES = 250  # of a label in the dictionary, and while near matches are sought
MOST_NAMED = 5


class UnknownItemWarning(UserWarning):
    """A basket holds an item that no rule does, perhaps through a slip in spelling."""


class Vocabulary:
    """The labels that `used` marks. Where all are text, as they are from a file, 7 means "7"."""

    def __init__(self, labels: Labels, used: Array, budget: Budget) -> None:
        codes = np.flatnonzero(used)
        labels = labels.take(codes)
        budget.hold(ENTRY_BYTES * labels.size + 4 * labels.nbytes, "the labels of these rules")
        self._codes = dict(zip(labels.values(), codes.tolist(), strict=True))
        self._all_text = labels.objects is None
        self.values = np.full(len(used), None, object)
        self.values[codes] = np.fromiter(self._codes, object, len(codes))

    def batches(
        self, baskets: Iterable[Any], size: int, each: int, unknown: dict[Hashable, None]
    ) -> Iterator[Itemsets]:
        """Blocks of `size` bytes, a basket costing `each`. The first unknown items are noted."""
        offsets, items = array("q", [0]), array("I")
        for basket in baskets:
            labels = several(basket)
            codes: set[Any] = set(map(self._codes.get, labels))
            if None in codes:
                codes = {self.code(label, unknown) for label in labels}
                codes.discard(None)
            items.extend(sorted(codes))
            offsets.append(len(items))
            if each * len(offsets) + 12 * len(items) > size:
                yield _block(offsets, items)
                offsets, items = array("q", [0]), array("I")
        if len(offsets) > 1:
            yield _block(offsets, items)

    def code(self, label: Hashable, unknown: dict[Hashable, None]) -> int | None:
        if (code := self._codes.get(label)) is not None or _is_missing(label):
            return code
        if self._all_text or isinstance(label, str):
            code = self._codes.get(clean_text(str(label)))
        if code is None and len(unknown) <= MOST_NAMED:
            unknown[label] = None
        return code

    def note(self, unknown: Iterable[Hashable]) -> str:
        """Name the items, each with the labels that are spelled much like it."""
        spelling = {str(label).casefold(): label for label in self._codes}
        named = []
        for label in unknown:
            near = near_matches(str(label).casefold()[:200], spelling)
            hint = " or ".join(repr(spelling[text]) for text in near)
            named.append(f"{label!r} (did you mean {hint}?)" if near else repr(label))
        named[MOST_NAMED:] = ["others"] * (len(named) > MOST_NAMED)
        return f"In no rule, and so left out of the basket: {', '.join(named)}."


def _is_missing(label: Any) -> bool:
    pandas_missing = getattr(sys.modules.get("pandas"), "NA", None)
    return label is None or label is pandas_missing or label != label


def _block(offsets: array[int], items: array[int]) -> Itemsets:
    return Itemsets(np.array(offsets), np.array(items), np.ones(len(offsets) - 1, np.int64))
