"""A saved rules file as a listing again."""

import csv
import sys
from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.keep import keep_blocks
from tallytree.blocks.labels import Labels
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.blocks.spill import Buckets
from tallytree.errors import InputError, TallytreeError
from tallytree.output.atomic import AnyPath
from tallytree.output.saved_rows import Row, SavedRows
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import LEAST_WORKING_BYTES
from tallytree.rules.measures import MEASURES

BATCH_ITEMS = 32_768
SAMPLED_LABELS = 4096
PURPOSE = "the labels of these rules"
LABEL_BYTES = 300  # in the dictionary and while sorting, beside copies of its text


def read_rules(path: AnyPath, budget: Budget) -> Listing[Rules]:
    """Read a rules file of any format once, into scratch space. Rows keep their order.

    Files do not hold the counts of the sides, but their floats are exact, so those counts and the
    number of transactions follow from count, support, confidence and lift. Every measure of the
    listing then equals the saved one, and `measures` names the saved columns.

    A .txt or .spmf file has only count and confidence: `measures` is ("confidence",), and
    `transactions` and the consequents' counts are 0, for unknown. Its labels are all text.
    """
    rows = SavedRows(Path(path).expanduser(), budget)
    with Buckets(budget.scratch) as batches, progress.stage("read") as advance:
        gathered, room = _Gathered(budget, batches, advance), budget.free - LEAST_WORKING_BYTES
        try:
            for row in (unread := iter(rows)):
                gathered.add(row)
                if gathered.codes.nbytes > room:
                    sides = (own[side] for own in unread for side in ("antecedent", "consequent"))
                    size = _estimated_bytes(chain(gathered.codes, chain.from_iterable(sides)))
                    raise budget.shortage(max(size, room) + LEAST_WORKING_BYTES, PURPOSE)
        except TallytreeError:
            raise
        except (KeyError, ValueError, TypeError, OverflowError, OSError, csv.Error) as error:
            problem = f"there is no {error.args[0]}" if isinstance(error, KeyError) else str(error)
            raise InputError(
                f"Cannot read {rows.place}: {problem.rstrip('.')}. "
                "Pass a file that `tallytree rules -o FILE` wrote."
            ) from None
        return gathered.listing()


def _label_bytes(label: Hashable) -> int:
    return LABEL_BYTES + 3 * sys.getsizeof(label)


def _estimated_bytes(labels: Iterable[Hashable]) -> int:
    """Of the different ones, from those whose hash ends in enough zeros, and a tenth more."""
    sample: set[str] = set()
    one_in = 1
    for text in map(str, labels):
        if hash(text) % one_in == 0:
            sample.add(text)
            if len(sample) > SAMPLED_LABELS:
                one_in *= 2
                sample = {kept for kept in sample if hash(kept) % one_in == 0}
    return sum(map(_label_bytes, sample)) * one_in * 11 // 10


class _Codes(dict[Hashable, int]):
    """Numbers labels in the order in which they come."""

    nbytes = 0

    def __missing__(self, label: Hashable) -> int:
        if label is None:
            raise ValueError("an item is null")
        self.nbytes += _label_bytes(label)
        self[label] = code = len(self)
        return code


class _Gathered:
    """Batches of rules on disk, whose labels get their final order only at the end."""

    def __init__(self, budget: Budget, batches: Buckets, advance: Callable[[float], None]) -> None:
        self.budget, self.batches, self.advance, self.codes = budget, batches, advance, _Codes()
        self.measures: tuple[str, ...] = ()
        self.has_lift = False
        self.largest = (0, 1.0)  # count and support, where rounding by other tools matters least
        self._start_batch()

    def _start_batch(self) -> None:
        self.sides = {name: (array("q", [0]), array("I")) for name in ("antecedent", "consequent")}
        self.counts, self.confidences, self.lifts = array("q"), array("d"), array("d")
        self.items = 0

    def add(self, row: Row) -> None:
        for name, (offsets, items) in self.sides.items():
            if type(labels := row[name]) is not list or not labels:
                raise ValueError(f"the {name} is not a list of items")
            items.extend(map(self.codes.__getitem__, labels))
            offsets.append(len(items))
            self.items += len(labels)
        if not self.measures:
            self.has_lift = "support" in row and "lift" in row
            self.measures = tuple(filter(MEASURES.__contains__, row))
        count, confidence = int(row["count"]), float(row["confidence"])
        support, lift = (float(row["support"]), float(row["lift"])) if self.has_lift else (1, 1)
        if not (count > 0 and 0 < confidence <= 1 and 0 < support <= 1 and lift > 0):
            raise ValueError("its count, support, confidence or lift is out of range")
        if count > self.largest[0]:
            self.largest = count, support
        self.counts.append(count)
        self.confidences.append(confidence)
        self.lifts.append(lift)
        if self.items >= BATCH_ITEMS:
            self._flush()

    def _flush(self) -> None:
        parts = [*self.sides["antecedent"], *self.sides["consequent"]]
        arrays = [np.asarray(part) for part in (*parts, self.counts, self.confidences, self.lifts)]
        self.batches.add(0, arrays)
        self.advance(len(self.counts))
        self._start_batch()

    def listing(self) -> Listing[Rules]:
        self._flush()
        values = sorted(self.codes, key=str)
        ranks = np.empty(len(values), np.int64)
        ranks[[self.codes[value] for value in values]] = np.arange(len(values))
        labels = Labels.of(map(str, values))
        if any(not isinstance(value, str) for value in values):
            labels = labels._replace(objects=values)
        self.budget.hold(labels.nbytes + ranks.nbytes, PURPOSE)
        transactions = round(self.largest[0] / self.largest[1]) if self.has_lift else 0

        def side(offsets: Array, codes: Array, counts: Any) -> Itemsets:
            rows = np.repeat(np.arange(len(counts)) << 32, np.diff(offsets))
            items = np.sort(rows + ranks[codes]).astype(np.uint32)
            return Itemsets(
                offsets, items, np.maximum(np.rint(counts).astype(np.int64), self.has_lift)
            )

        def blocks(size: int = 0) -> Iterator[Rules]:
            for *parts, counts, confidences, lifts in self.batches.read(0):
                antecedent = side(parts[0], parts[1], counts / confidences)
                consequent = side(parts[2], parts[3], confidences * transactions / lifts)
                yield Rules(antecedent, consequent, counts)

        measures = self.measures if self.has_lift else ("confidence",)
        like = Listing(Rules, blocks, {}, labels, transactions, measures)
        return keep_blocks(blocks(), like, self.budget.scratch)
