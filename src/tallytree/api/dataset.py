"""A source once it has been read, and the forest of its frequent items."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from tallytree.blocks.files import Array, Ref
from tallytree.blocks.labels import Labels
from tallytree.blocks.spool import Spool
from tallytree.labels.census import count_labels, label_keys
from tallytree.labels.index import LabelIndex
from tallytree.options import Reading
from tallytree.ptree.forest import Forest, Trees
from tallytree.ptree.segments import Ranking, build_ptrees
from tallytree.resources.run import Run
from tallytree.store.manifest import is_store
from tallytree.units import plural

# A frequent label's count, rank and name, in the census, the forest and the plan.
BYTES_PER_LABEL = 72


class Dataset(Protocol):
    """Transactions on disk in segments, each with a dictionary of its own: a spool or a store."""

    transactions: int
    text_bytes: int  # as plain basket text
    description: str
    inputs: list[Path]
    dictionaries: Sequence[Ref]
    restore: Callable[[Labels], Labels] | None

    def order(self, labels: Labels, counts: Array) -> Array:
        """The order in which the trees will have these labels, which are sorted by their bytes."""

    def ptrees(self, ranking: Ranking) -> Trees: ...

    def fingerprint(self) -> str:
        """The same for the same rows."""

    def release(self) -> None:
        """No more trees will be asked for."""


class Spooled:
    def __init__(self, spool: Spool, inputs: list[Path], run: Run) -> None:
        self.transactions, self.text_bytes = spool.transactions, spool.text_bytes
        self.description, self.restore, self.inputs = spool.description, spool.restore, inputs
        self.dictionaries: Sequence[Ref] = spool.chunks.dictionaries
        self._spool, self._run = spool, run

    def order(self, labels: Labels, counts: Array) -> Array:
        return np.argsort(-counts, kind="stable")

    def ptrees(self, ranking: Ranking) -> Trees:
        return build_ptrees(self._spool.chunks, ranking, self._run)

    def fingerprint(self) -> str:
        from tallytree.store.fingerprints import rows_fingerprint

        return rows_fingerprint(self._spool.chunks, self._run)

    def release(self) -> None:
        self._run.scratch.discard(self._spool.folder)


def open_dataset(source: Any, reading: Reading, run: Run) -> Dataset:
    dataset: Dataset
    if folder := is_store(source):
        from tallytree.store.stored import Stored

        dataset = Stored(folder, reading, run)
    else:
        from tallytree.sources.paths import source_files
        from tallytree.sources.read import read_source

        dataset = Spooled(read_source(source, reading, run), source_files(source), run)
    run.progress.say(dataset.description)
    return dataset


def item_keys(items: Sequence[Hashable], dataset: Dataset) -> Labels:
    return label_keys(items, dataset.restore is not None)


class Planted(NamedTuple):
    """The forest of every item in at least `min_count` rows."""

    forest: Forest
    labels: Labels  # as users see them; the forest's names are positions here
    counts: Array
    positions: LabelIndex
    min_count: int
    largest: int  # the count of the most common label, frequent or not

    def codes(self, keys: Labels) -> Array:
        """The position of each label, or -1 if it is not frequent."""
        return self.positions.find(keys).astype(np.int64)


def plant(
    dataset: Dataset, min_count: int, without: Labels, run: Run, most: int | None = None
) -> Planted:
    """With `most`, `min_count` rises to the count of the most-th most common label."""
    census = count_labels(dataset.dictionaries, min_count, run, most)
    keys = census.labels
    purpose = f"{plural(keys.size, 'frequent label')} (a higher threshold has fewer)"
    index = LabelIndex(keys)
    run.budget.hold(keys.nbytes + index.nbytes + BYTES_PER_LABEL * keys.size, purpose)
    if dataset.restore:
        run.budget.hold(keys.nbytes + 2 * BYTES_PER_LABEL * keys.size, purpose)
    names = dataset.order(keys, census.counts)
    names = names[np.isin(names, index.find(without), invert=True)] if without.size else names
    ranking = Ranking.of(index, keys.size, names)
    trees = dataset.ptrees(ranking) if len(names) else Trees([], 0)
    forest = Forest(trees, ranking.names, census.counts[names], len(names), dataset.transactions)
    labels = dataset.restore(keys) if dataset.restore else keys
    return Planted(forest, labels, census.counts, index, census.min_count, census.largest)
