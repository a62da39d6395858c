"""Saved itemsets or rules as a listing again."""

import csv
import sys
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.keep import keep_blocks
from tallytree.blocks.labels import Labels
from tallytree.blocks.ragged import sorted_rows, with_row_numbers
from tallytree.blocks.results import Itemsets, Listing, Rules, with_figures
from tallytree.blocks.spill import Buckets
from tallytree.errors import InputError, TallytreeError
from tallytree.labels.index import clean_text
from tallytree.options import RuleQuery
from tallytree.output.columns import FIGURE_OPTIONS, noun, side_names
from tallytree.output.saved_cells import numbers_in, sides_in
from tallytree.output.saved_columns import Batch, Columns, SavedColumns
from tallytree.output.settings import CHOSEN_FROM
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import LEAST_WORKING_BYTES
from tallytree.rules.measures import MEASURES, chosen_measures
from tallytree.units import plural

SAMPLED_LABELS = 4096
PURPOSE = "the labels of these rules"
LABEL_BYTES = 300  # in the dictionary and while sorting, beside copies of its text
FAULTS = KeyError, ValueError, TypeError, OverflowError, OSError, csv.Error


def holds_rules(path: str, budget: Budget) -> bool:
    """Whether its first row has both sides of a rule."""
    with suppress(*FAULTS), closing((saved := SavedColumns(path, budget)).batches()) as batches:
        first = next(batches, None)
        names = first.columns(first.rows[:1]) if first else saved.names
        return {"antecedent", "consequent"} <= set(names)
    return False


def read_results(
    source: Any, budget: Budget, block_type: type | None = None, transactions: int = 0
) -> Listing[Any]:
    """Read itemsets or rules from a path or a frame into scratch space. Rows keep their order.

    Files do not hold the counts of the sides, but their floats are exact, so those counts and the
    number of transactions follow from count, support, confidence and lift. Every measure of the
    listing then equals the saved one, and `measures` names the saved columns.

    A .txt or .spmf file has only count and confidence: `measures` is ("confidence",), and
    `transactions` and the consequents' counts are 0, for unknown. Its labels are all text.
    """
    saved = SavedColumns(source, budget)
    with (
        Buckets(budget.scratch) as kept,
        progress.stage("read") as advance,
        closing(saved.batches()) as batches,
    ):
        gathered = _Gathered(block_type)
        room = budget.free - LEAST_WORKING_BYTES
        try:
            for batch in batches:
                kept.add(0, _arrays(batch, gathered, saved))
                advance(len(batch.numbers))
                if gathered.codes.nbytes > room:
                    unread = (gathered.labels(own.columns(own.rows)) for own in batches)
                    size = _estimated_bytes(chain(gathered.codes, chain.from_iterable(unread)))
                    raise budget.shortage(max(size, room) + LEAST_WORKING_BYTES, PURPOSE)
            gathered.start(saved.names)
        except TallytreeError:
            raise
        except FAULTS as error:
            problem = f"there is no column {error}" if isinstance(error, KeyError) else str(error)
            command = "mine" if gathered.block_type is Itemsets else "rules"
            raise InputError(
                f"Cannot read {saved.place}: {problem.rstrip('.')}. "
                f"Pass a file that `tallytree {command} -o FILE` wrote."
            ) from None
        stated = dict(saved.settings).get("transactions", "")
        listing = gathered.listing(kept, budget, transactions or stated.isdecimal() and int(stated))
    return _with_settings(listing, saved)


def _arrays(batch: Batch, gathered: _Gathered, saved: SavedColumns) -> list[Array]:
    try:
        return gathered.arrays(batch.columns(batch.rows))
    except FAULTS:
        for at, number in enumerate(batch.numbers):
            saved.number = number
            gathered.arrays(batch.columns(batch.rows[at : at + 1]))
        raise


def _with_settings(listing: Listing[Any], saved: SavedColumns) -> Listing[Any]:
    """Another tool may have left rows out since."""
    settings = tuple(pair for pair in saved.settings if pair[0] not in ("transactions", "results"))
    if (total := dict(saved.settings).get("results", "")).isdecimal() and int(
        total
    ) > listing.total:
        settings += ((CHOSEN_FROM, plural(int(total), noun(listing))),)
    return replace(
        listing, settings=(*settings, ("read from", saved.path.name if saved.path else "a frame"))
    )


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
        if isinstance(label, str) and (clean := clean_text(label)) != label:
            return self[clean]
        self.nbytes += _label_bytes(label)
        self[label] = code = len(self)
        return code


class _Gathered:
    """Turns columns into arrays. Labels get their final order only at the end."""

    def __init__(self, block_type: Any) -> None:
        self.block_type, self.codes = block_type, _Codes()
        self.measures: tuple[str, ...] = ()
        self.figures: tuple[str, ...] = ()
        self.groups = _Codes()
        self.has_total = self.has_zeros = self.started = False
        self.largest = (0.0, 1.0)  # count and support, where rounding by other tools matters least

    def start(self, names: Collection[str]) -> None:
        if self.started:
            return
        self.block_type = self.block_type or (Itemsets if "items" in names else Rules)
        for name in (*side_names(self.block_type), "count") if names else ():
            if name not in names:
                raise KeyError(name)
        is_rules, self.started = self.block_type is Rules, True
        self.has_total = "support" in names and ("lift" in names or not is_rules)
        usual = [name for name in chosen_measures(RuleQuery()) if name in names]
        self.measures = tuple(dict.fromkeys([*usual, *filter(MEASURES.__contains__, names)]))
        self.figures = tuple(filter(FIGURE_OPTIONS.__contains__, names))
        if not self.has_total:
            self.measures = ("confidence",) * is_rules

    def labels(self, columns: Columns) -> Iterator[Hashable]:
        for name in side_names(self.block_type):
            yield from chain.from_iterable(sides_in(columns[name], name))

    def arrays(self, columns: Columns) -> list[Array]:
        """The counts; confidence, lift, support, the measures and the figures; and each side."""
        self.start(columns)
        sides: list[Array] = []
        cells = []
        for name in side_names(self.block_type):
            lists = sides_in(columns[name], name)
            codes = np.fromiter(map(self.codes.__getitem__, chain.from_iterable(lists)), np.uint32)
            lengths = np.fromiter(map(len, lists), np.int64)
            sides += [np.cumulative_sum(lengths, include_initial=True), codes]
            cells.append(with_row_numbers(lengths, codes))
        if not np.diff(np.sort(np.concatenate(cells))).all():
            raise ValueError("an item is there twice")
        counts, is_rules = numbers_in(columns["count"], "count"), self.block_type is Rules
        known = {
            "confidence": is_rules,
            "lift": is_rules and self.has_total,
            "support": self.has_total,
        }
        numbers = [
            numbers_in(columns[name], name) if given else np.ones(len(counts))
            for name, given in known.items()
        ]
        confidence, lift, support = (own[counts != 0] for own in numbers)
        fine = (confidence > 0) & (confidence <= 1) & (lift > 0) & (support > 0) & (support <= 1)
        if not (
            fine.all() and ((counts >= 0) & (counts < 2**53) & (counts == counts.round())).all()
        ):
            raise ValueError("its count, support, confidence or lift is out of range")
        self.largest = max(self.largest, (counts.max(), numbers[2][counts.argmax()]))
        self.has_zeros |= not counts.all()
        for name in self.measures + self.figures:
            if name == "group":
                texts = ("" if own is None or own != own else str(own) for own in columns[name])
                numbers.append(np.fromiter(map(self.groups.__getitem__, texts), float))
            else:
                at = list(known).index(name) if known.get(name) else None
                numbers.append(numbers_in(columns[name], name) if at is None else numbers[at])
        return [counts.astype(np.int64), np.concatenate(numbers), *sides]

    def listing(self, kept: Buckets, budget: Budget, transactions: int) -> Listing[Any]:
        values = sorted(self.codes, key=str)
        ranks = np.empty(len(values), np.int64)
        ranks[[self.codes[value] for value in values]] = np.arange(len(values))
        labels = Labels.of(map(str, values))
        if any(not isinstance(value, str) for value in values):
            labels = labels._replace(objects=values)
        budget.hold(labels.nbytes + ranks.nbytes, PURPOSE)
        if self.block_type is Rules and not self.has_total:
            transactions = 0
        elif self.has_total and not (transactions or self.groups):
            transactions = round(self.largest[0] / self.largest[1])
        if 0 < transactions < self.largest[0]:
            raise InputError(
                f"A count of {self.largest[0]:,.0f} is above transactions={transactions}."
            )
        if self.groups or self.has_zeros:  # the measures do not follow from these counts
            self.figures, self.measures = self.measures + self.figures, ()
        unused = 3 + len(self.measures)

        def side(offsets: Array, codes: Array, counts: Any) -> Itemsets:
            items = sorted_rows(np.diff(offsets), ranks[codes])
            return Itemsets(offsets, items, np.rint(np.nan_to_num(counts)).astype(np.int64))

        def blocks(size: int = 0) -> Iterator[Any]:
            for counts, numbers, *parts in kept.read(0):
                table = numbers.reshape(-1, len(counts))
                (confidence, lift, support), figures = table[:3], list(table[unused:])
                with np.errstate(invalid="ignore"):
                    left = counts / confidence
                    right = confidence / lift * (transactions or counts / support) * self.has_total
                block: Any = side(parts[0], parts[1], left)
                if self.block_type is Rules:
                    block = Rules(
                        block, side(parts[2], parts[3], np.maximum(right, self.has_total)), counts
                    )
                yield with_figures(block, *figures) if figures else block

        like = Listing(
            self.block_type, blocks, {}, labels, transactions, self.measures, self.figures
        )
        return keep_blocks(
            blocks(), replace(like, groups=list(map(str, self.groups))), budget.scratch
        )
