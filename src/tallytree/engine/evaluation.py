"""Count given itemsets or rules in a dataset: in each of its groups, and with their values."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.keep import keep_blocks
from tallytree.blocks.labels import Labels
from tallytree.blocks.ragged import take_ragged
from tallytree.blocks.results import Itemsets, Listing, Rules, with_figures
from tallytree.blocks.spill import NarrowBuckets
from tallytree.blocks.spool import Chunk, Spool, SpooledChunk
from tallytree.engine.dataset import Dataset, open_dataset, respooled
from tallytree.errors import InputError
from tallytree.labels.naming import index_of
from tallytree.options import Reading, RuleQuery, comma_list
from tallytree.output.columns import refuse_steps, sides
from tallytree.output.settings import settings_of, source_of
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.resources.workers import THREADS
from tallytree.rules.fisher import two_sided_p
from tallytree.rules.measures import MEASURES, RuleCounts, chosen_measures, find_measure
from tallytree.rules.splitting import both_sides
from tallytree.rules.tallies import GroupRows, Tallier, Tally
from tallytree.sources.text.measures import WEEKDAYS

PURPOSE = "counting the patterns"
NO_SHARED_ITEM = (
    "None of the patterns' items is in the source. Read it with the options that they were mined "
    "with, such as --item, --labels or --bins."
)
# The others say nothing about a rule whose antecedent is in no row.
ALWAYS_DEFINED = ("leverage", "antecedent_support", "consequent_support", "representativity")


class PatternItems:
    """Finds the labels of some patterns in the chunks of a spool."""

    def __init__(self, labels: Labels, spool: Spool) -> None:
        # Types are told apart only where both sides have them: a file has 7 where a frame has "7".
        typed = bool(spool.restore and labels.objects)
        self._restore = None if typed else spool.restore
        self._index = index_of(labels, typed)
        self.nbytes = self._index.nbytes

    @staticmethod
    def working_bytes(chunk: SpooledChunk) -> int:
        return chunk.nbytes + 48 * chunk.cells + 8 * chunk.dictionary.size

    def rows(self, chunk: Chunk) -> tuple[Itemsets, Array]:
        """With only those items, and weights for counts; and which of the cells they are."""
        labels = self._restore(chunk.labels) if self._restore else chunk.labels
        items = self._index.find(labels).take(chunk.codes)
        weights = np.ones(len(chunk.lengths), np.int64) if chunk.weights is None else chunk.weights
        asked = np.cumulative_sum(wanted := items >= 0, dtype=np.int64, include_initial=True)
        offsets = asked[np.cumulative_sum(chunk.lengths, dtype=np.int64, include_initial=True)]
        return Itemsets(offsets, items[wanted].view(np.uint32), weights), wanted


class PatternRows:
    """A spool's transactions by group, with only the items of some patterns."""

    def __init__(
        self, spool: Spool, labels: Labels, by_group: NarrowBuckets, budget: Budget
    ) -> None:
        self.names = sorted(
            spool.groups, key=WEEKDAYS.index if set(spool.groups) <= set(WEEKDAYS) else str
        )
        places = {name: at for at, name in enumerate(self.names)}
        self._group_of = np.array([places[name] for name in spool.groups] or [0])
        self.transactions = np.zeros(len(self._group_of), np.int64)
        self._items, self._by_group, self._budget = PatternItems(labels, spool), by_group, budget
        self.cells, each = 0, max(map(self._items.working_bytes, spool.chunks))
        with budget.share(each, each, PURPOSE, recycling=True) as share:
            for weights, cells in share.map(self._scatter, zip(spool.chunks)):
                self.transactions += weights
                self.cells += cells

    def _scatter(self, spooled: SpooledChunk) -> tuple[Array, int]:
        rows, wanted = self._items.rows(chunk := spooled.read())
        offsets, weights, values = rows.offsets, rows.counts, chunk.values
        groups = (
            np.zeros(spooled.rows, np.intp)
            if chunk.groups is None
            else self._group_of[chunk.groups]
        )
        if values is not None:
            values = values[wanted] * np.repeat(weights, rows.lengths())
        order = np.argsort(groups, kind="stable")
        order = order[rows.lengths()[order] > 0]
        for own in (
            np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else ()
        ):
            more = [] if values is None else [take_ragged(offsets, values, own)[1]]
            group = groups.item(own[0])
            self._by_group.add(group, [*rows.take(own).arrays(), *more])
        totals = np.bincount(groups, weights, len(self.transactions))
        return totals.astype(np.int64), len(rows.items)

    def __call__(self) -> Iterator[GroupRows]:
        size = self._budget.sizes.counted_rows
        with self._budget.reserve(3 * size, PURPOSE):
            for group in self._by_group.numbers():
                waiting, room = [], size // 2
                for arrays in self._by_group.read(group):
                    waiting.append(arrays)
                    if (room := room - sum(own.nbytes + 128 for own in arrays)) <= 0:
                        yield _joined(waiting, group)
                        waiting, room = [], size // 2
                if waiting:
                    yield _joined(waiting, group)


def _joined(parts: Sequence[Sequence[Array]], group: int) -> GroupRows:
    rows = Itemsets.join([Itemsets(*own[:3]) for own in parts])
    return GroupRows(
        rows, group, np.concatenate([own[3] for own in parts]) if parts[0][3:] else None
    )


@contextmanager
def _rows_for(patterns: Listing[Any], dataset: Dataset, budget: Budget) -> Iterator[PatternRows]:
    spool, labels = respooled(dataset, Reading(), budget).spool, patterns.labels
    budget.measure()
    with (
        budget.reserve(2 * labels.nbytes + 32 * labels.size, PURPOSE),
        NarrowBuckets(budget.scratch) as by_group,
        progress.timed("evaluate"),
    ):
        yield PatternRows(spool, labels, by_group, budget)


def _whole(block: Itemsets | Rules) -> Itemsets:
    return both_sides(block) if isinstance(block, Rules) else block


def with_values(listing: Listing[Any], dataset: Dataset, budget: Budget) -> Listing[Any]:
    like, size = replace(listing, figures=(*listing.figures, "value")), budget.sizes.counted_batch
    with _rows_for(listing, dataset, budget) as rows:
        tallies = Tallier(rows, budget, 1, True).tallies(map(_whole, listing.blocks(size)))
        pairs = zip(listing.blocks(size), tallies, strict=True)
        blocks = (with_figures(block, tally.values) for block, tally in pairs)  # type: ignore[arg-type]
        return keep_blocks(blocks, like, budget.scratch)


def evaluation_measures(patterns: Listing[Any], further: Any) -> tuple[str, ...]:
    """Those that the patterns have, and the usual ones."""
    refuse_steps(patterns, "evaluate")
    if patterns.groups:
        raise InputError("These patterns have a row for each group. Evaluate the mined ones.")
    if patterns.block_type is Rules:
        own = (name for name in (*patterns.measures, *patterns.figures) if name in MEASURES)
        return chosen_measures(RuleQuery(measures=(*own, *comma_list(further or ()))))
    if further:
        raise InputError("--measures is for rules, and these are itemsets.")
    return ("support",)


def evaluation_figures(usual: tuple[str, ...], reading: Reading) -> tuple[str, ...]:
    return (
        usual
        + ("value",) * bool(reading.value)
        + ("group", "p_difference") * (reading.group is not None)
    )


def evaluate(
    patterns: Listing[Any], source: Any, reading: Reading, figures: tuple[str, ...], budget: Budget
) -> tuple[Listing[Any], Dataset]:
    """Each group has a total of its own, so the measures are figures here."""
    dataset = open_dataset(source, reading, None, budget)
    counted = ("counted in", source_of(dataset.description, dataset.inputs)), *settings_of(reading)
    with _rows_for(patterns, dataset, budget) as rows:
        if patterns.total and not rows.cells:
            raise InputError(NO_SHARED_ITEM)
        groups = len(rows.transactions)
        size = max(budget.sizes.counted_batch // groups, 64)

        def asked(block: Any) -> Itemsets:
            own = sides(block) if isinstance(block, Rules) else ()
            return Itemsets.join([side._replace(figures=None) for side in (_whole(block), *own)])

        tallies = Tallier(rows, budget, groups, "value" in figures).tallies(
            map(asked, patterns.blocks(size))
        )
        pairs = zip(patterns.blocks(size), tallies, strict=True)
        calls = ((*pair, rows.transactions, figures) for pair in pairs)
        like = replace(patterns, measures=(), figures=figures, groups=rows.names, why_empty="")
        like = replace(like, transactions=dataset.transactions, sorted_by=None, leading={})
        like = replace(like, settings=(*patterns.settings, *counted))
        with budget.reserve(32 * size * groups, PURPOSE):
            blocks = THREADS.map(_evaluated, calls, min(budget.workers, 2))
            listing = keep_blocks(blocks, like, budget.scratch)
    dataset.release()
    return listing, dataset


def _evaluated(block: Any, tally: Tally, transactions: Array, figures: Sequence[str]) -> Any:
    groups, size = len(transactions), block.size
    block = block._replace(figures=None).take(np.repeat(np.arange(size), groups))
    both, *others = (own.ravel() for own in np.split(tally.counts, len(tally.counts) // size))
    totals = np.tile(transactions, size)
    block, trials = block._replace(counts=both), totals
    if isinstance(block, Rules):
        left, right = (
            side._replace(counts=own) for side, own in zip(sides(block), others, strict=True)
        )
        block, trials = Rules(left, right, both), left.counts

    def column(name: str) -> Array:
        if name == "group":
            return np.tile(np.arange(groups), size)
        if name == "value" and tally.values is not None:
            return tally.values[:size].ravel()
        if name == "p_difference":
            hits, tries = (
                np.repeat(own.reshape(size, -1).sum(1), groups) for own in (both, trials)
            )
            return np.where(
                (trials > 0) & (trials < tries), two_sided_p(both, trials, hits, tries), np.nan
            )
        if name == "support":
            return both / totals
        counts = RuleCounts.of(block, 0)._replace(total=totals.astype(float))
        values = find_measure(name).formula(counts)
        return values if name in ALWAYS_DEFINED else np.where(trials > 0, values, np.nan)

    with np.errstate(divide="ignore", invalid="ignore"):
        return with_figures(block, *map(column, figures))
