"""A source once it has been read."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tallytree.blocks.files import Array, Ref
from tallytree.blocks.labels import Labels
from tallytree.blocks.refs import RefList
from tallytree.blocks.spans import Spans
from tallytree.blocks.spill import Buckets
from tallytree.blocks.spool import ChunkList, Spool, spread
from tallytree.labels.index import LabelIndex, as_labels, distinct
from tallytree.labels.naming import label_keys
from tallytree.options import RELABELLING, Reading
from tallytree.ptree.forest import Trees
from tallytree.ptree.segments import Ranking, build_ptrees
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.resources.scratch import Scratch
from tallytree.store.manifest import is_store


class Dataset(Protocol):
    """Transactions on disk in segments, each with a dictionary of its own: a spool or a store."""

    transactions: int
    text_bytes: int  # as plain basket text
    description: str
    inputs: list[Path]
    dictionaries: Sequence[Ref]
    restore: Callable[[Labels], Labels] | None
    names: Mapping[str, str]  # that stand for codes
    shown: Set[str]  # those names
    filtered: bool  # by --where

    def order(self, labels: Labels, counts: Array) -> Array:
        """The order in which the trees will have these labels, which are sorted by their bytes."""

    def ptrees(self, ranking: Ranking) -> Trees: ...

    @property
    def largest_block(self) -> int:
        """Of its dictionaries and trees, if that does not follow from this run's budget."""

    def counts_with(self, chunk: int, required: Array) -> Array:
        """The counts of a dictionary's labels, in the rows that hold those at these places."""

    def fingerprint(self) -> str:
        """The same for the same rows."""

    def part(self, share: float) -> Dataset:
        """About this share of the segments, from all over."""

    def release(self) -> None:
        """No more trees will be asked for."""


class Spooled:
    def __init__(
        self, spool: Spool, inputs: list[Path], budget: Budget, segment_rows: int | None = None
    ) -> None:
        self.transactions, self.text_bytes = spool.transactions, spool.text_bytes
        self.description, self.restore, self.inputs = spool.description, spool.restore, inputs
        self.dictionaries: Sequence[Ref] = spool.chunks.dictionaries
        self.spool, self.names, self._budget = spool, spool.names, budget
        self.shown: Set[str] = set(spool.names.values())
        self._segment_rows, self.largest_block, self.filtered = segment_rows, 0, False

    def order(self, labels: Labels, counts: Array) -> Array:
        return np.argsort(-counts, kind="stable")

    def ptrees(self, ranking: Ranking) -> Trees:
        return build_ptrees(self.spool.chunks, ranking, self._segment_rows, self._budget)

    def counts_with(self, chunk: int, required: Array) -> Array:
        own = self.spool.chunks[chunk].read()
        rows = np.repeat(np.arange(len(own.lengths), dtype=np.int32), own.lengths)
        held = np.bincount(rows[np.isin(own.codes, required)], minlength=len(own.lengths))
        weights = (held == len(required)) * (1 if own.weights is None else own.weights)
        return np.bincount(own.codes, weights[rows]).astype(np.int64)

    def fingerprint(self) -> str:
        from tallytree.store.fingerprints import rows_fingerprint

        return rows_fingerprint(self.spool.chunks, self._budget)

    def part(self, share: float) -> Spooled:
        spool = self.spool
        chunks = ChunkList(spool.chunks[at] for at in spread(len(spool.chunks), share))
        spool = replace(spool, chunks=chunks, text_bytes=int(spool.text_bytes * share))
        return Spooled(spool, self.inputs, self._budget, self._segment_rows)

    def release(self) -> None:
        self._budget.scratch.discard(self.spool.folder)


def open_dataset(
    source: Any, reading: Reading, segment_rows: int | None, budget: Budget
) -> Dataset:
    dataset: Dataset
    if folder := is_store(source):
        from tallytree.store.stored import Stored

        dataset = store = Stored(folder, reading, budget)
        if any(getattr(reading, name) for name in RELABELLING):
            dataset = respooled(store, reading, budget)
    else:
        from tallytree.sources.paths import source_files
        from tallytree.sources.read import read_source

        dataset = Spooled(
            read_source(source, reading, budget), source_files(source), budget, segment_rows
        )
    dataset.filtered = bool(reading.where)
    progress.say(dataset.description)
    return dataset


def respooled(dataset: Dataset, reading: Reading, budget: Budget) -> Spooled:
    """A store's rows as chunks again, under the labels that the options give."""
    if isinstance(dataset, Spooled):
        return dataset
    from tallytree.sources.relabel.rewrite import relabelled
    from tallytree.store.stored import Stored

    assert isinstance(dataset, Stored)
    spool = relabelled(dataset.as_spool(), reading, {}, [], budget)
    return Spooled(spool, dataset.inputs, budget)


def item_keys(dataset: Dataset, items: Sequence[Hashable]) -> Labels:
    """Items as the dataset has them. One that is shown by its name may be given by its code."""
    keys = label_keys(items, dataset.restore is not None)
    if not dataset.names:
        return keys
    spellings = zip(items, keys.texts(), strict=True)
    shown, names = dataset.shown, dataset.names
    return Labels.of(
        key if key in shown else names.get(key, names.get(str(item), key))
        for item, key in spellings
    )


@contextmanager
def dictionaries_with(dataset: Dataset, keys: Labels, scratch: Scratch) -> Iterator[Sequence[Ref]]:
    """The dictionaries of the rows that hold all these labels."""
    wanted = as_labels(distinct(Spans.of(keys))[0])
    index = LabelIndex(wanted)
    with Buckets(scratch) as kept:
        for number, ref in enumerate(dataset.dictionaries):
            labels = Labels.of_block(ref.read())
            required = np.flatnonzero(index.find(labels) >= 0)
            if len(required) == wanted.size:
                counts = dataset.counts_with(number, required)
                held = np.flatnonzero(counts)
                kept.add(0, [*labels.take(held)[:2], counts[held]])
        yield RefList(kept.refs(0))
