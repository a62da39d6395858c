"""Choose the leading items that are counted before their cut, and make waves of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.pieces import runs_within
from tallytree.ptree.bundle_keeping import BundleKeeper
from tallytree.ptree.forest import Forest
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.pair_table import PairTable, counted_sides, triangle
from tallytree.ptree.partition_store import PartitionStore
from tallytree.ptree.partitions import Partition
from tallytree.ptree.passes import piece_bytes
from tallytree.ptree.streaming import Stream, count_triples, cut_pairs
from tallytree.ptree.windows import MOST_ITEMS, fixed_bytes
from tallytree.resources import progress
from tallytree.resources.sizes import StreamBytes
from tallytree.resources.workers import release_workspace
from tallytree.units import MIB

FORCED: bool | None = None  # tests force and forbid counting first
SAMPLED_ITEMS = 24
DENSE = 1 / 6  # of the items, in the mean row
ENTRY_BYTES = 14
# Rough nanoseconds: to pass a byte of a segment; to clear, visit and scan a counter; and what an
# occurrence of a frequent pair costs more when it is cut, stored and decoded than when it streams.
SCANNING, COUNTER, CUTTING = 1.0, 1.5, 3.0


class CountedWave(NamedTuple):
    """Its partitions hold the trees of frequent pairs."""

    table: PairTable
    stream: Stream


class CountedPartitions(NamedTuple):
    tables: list[PairTable]
    cells: list[Array]
    bundles: BundleKeeper

    def partition(self, number: int) -> Partition:
        return Partition(0, self.cells[number], self.bundles.refs(number), None)

    @property
    def nbytes(self) -> int:
        own = (2 * table.nbytes for table in self.tables)  # with the cells and flags of its entries
        return sum(own) + self.bundles.nbytes


def may_count_first(forest: Forest, limits: MiningLimits) -> bool:
    """Whether the forest is large and sparse enough, and the workers can share counters."""
    large = sum(ref.size for ref in forest.trees.refs) > 16 * forest.trees.width**2 + MIB // 4
    sparse = forest.supports.sum() < DENSE * forest.weight * forest.trees.width
    shares = not (limits.shared and limits.executor)
    return (
        forest.trees.width <= MOST_ITEMS
        and shares
        and (large and bool(sparse) if FORCED is None else FORCED)
    )


def plan_counted_waves(
    forest: Forest, pairs: Array, pending: Array, min_count: int, limits: MiningLimits
) -> Iterator[CountedWave]:
    """None unless that is cheaper than the usual cut. Items that are left out stay pending."""
    pairs, trees = pairs[: forest.leading_count], forest.trees
    partners = np.count_nonzero(pairs, axis=1) * pending
    fixed = fixed_bytes(trees.width) + piece_bytes(trees) + 2 * int(triangle(partners.max()))
    sizes = StreamBytes.of(limits.workspace, limits.workers, fixed)
    costs = 4 * triangle(counted_sides(np.arange(len(pairs)), partners)) + 2 * ENTRY_BYTES * (
        partners + 1
    )
    fits = (costs <= sizes.counters) & (4 * ENTRY_BYTES * partners < sizes.triples)
    stop = int(np.argmin(np.append(fits, False)))
    passes = -(-int(costs[:stop].sum()) // max(sizes.counters, 1))
    if not passes or not (FORCED or _pays(forest, pairs[:stop], pending[:stop], passes, min_count)):
        return
    stream, tables = Stream(trees, sizes, limits.workers), list[PairTable]()
    even = min(sizes.counters, costs[:stop].sum() // passes + costs[:stop].max())
    entries = ENTRY_BYTES * (partners[:stop] + 1) * even // max(sizes.triples // 2, 1)
    runs = [range(*run) for run in runs_within(np.maximum(costs[:stop], entries), even)][::-1]
    while runs:
        items, room = runs.pop(), sizes.triples - sum(table.nbytes for table in tables)
        release_workspace()
        with progress.timed("triples"):
            table = PairTable.of_pairs(items, pairs, forest.supports, pending)
            counted = count_triples(stream, table, min_count, room)
        if counted is None and tables:
            runs.append(items)
        elif counted is None and len(items) > 1:
            runs += [items[len(items) // 2 :], items[: len(items) // 2]]
        elif counted is not None:
            tables.append(counted)
            if runs and 2 * counted.nbytes < room:
                continue
        if tables:
            table, counted, tables = PairTable.join(tables), None, []
            yield CountedWave(table, stream)


def _pays(forest: Forest, pairs: Array, pending: Array, passes: int, min_count: int) -> bool:
    occurrences = pairs.sum(axis=1, dtype=np.int64) * pending
    counters = (triangle(np.count_nonzero(pairs, axis=1)) * pending).sum()
    stored = sum(ref.size for ref in forest.trees.refs)
    if SCANNING * passes * stored + COUNTER * counters >= CUTTING * min(
        occurrences.sum(), 4 * stored
    ):
        return False
    # On dense rows, most triples are frequent, and the trees of the pairs outweigh the items'.
    ends = np.cumsum(occurrences)
    items = np.searchsorted(ends, (np.arange(SAMPLED_ITEMS) + 0.5) * ends[-1] / SAMPLED_ITEMS)
    growth = [
        _expected_triples(pairs[at], forest.supports[at], min_count) / occurrences[at]
        for at in items
    ]
    return bool(np.mean(growth) < 2)


def _expected_triples(line: Array, support: int, min_count: int) -> float:
    """The occurrences of an item's frequent triples, were its partners independent."""
    counts = np.sort(line[line > 0]).astype(float)
    above = np.append(np.cumsum(counts[::-1])[::-1], 0)
    return (
        float(counts @ above[np.searchsorted(counts, min_count * support / counts)]) / support / 2
    )


def cut_counted_wave(
    wave: CountedWave, store: PartitionStore, limits: MiningLimits
) -> CountedPartitions:
    """Raises TooLarge if the partitions pass the wave's part of the disk."""
    table, stream = wave
    if limits.items_per_partition:
        step, count = limits.items_per_partition, len(table.items)
        tables = [table.section(at, min(at + step, count)) for at in range(0, count, step)]
    else:
        tables = stream.groups(table)
    bundles = BundleKeeper(
        store, len(tables), stream.sizes.block, stream.sizes.bundles, limits.wave_bytes
    )
    release_workspace()
    return CountedPartitions(tables, cut_pairs(stream, tables, bundles.add), bundles)
