"""Choose the leading items that are counted before their cut, and make waves of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.pieces import runs_within
from tallytree.ptree import counting_first
from tallytree.ptree.bundle_keeping import BundleKeeper
from tallytree.ptree.forest import Forest
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.pair_pass import cut_pairs, unmerged_bytes
from tallytree.ptree.pair_table import PairTable, triangle
from tallytree.ptree.partition_store import PartitionStore
from tallytree.ptree.partitions import Partition
from tallytree.ptree.passes import piece_bytes
from tallytree.ptree.planning import independent_pairs, partition_bytes
from tallytree.ptree.streaming import Stream
from tallytree.ptree.triple_pass import Triangles, count_triples
from tallytree.ptree.windows import fixed_bytes
from tallytree.resources import progress
from tallytree.resources.sizes import StreamBytes
from tallytree.resources.workers import release_workspace
from tallytree.units import KIB

SAMPLED_ITEMS = 24
ENTRY_BYTES = 14
LEAST_BLOCK = 48 * KIB
# Rough nanoseconds: to pass a byte of a segment; to clear, visit and scan a counter; and what an
# occurrence of a frequent pair costs more when it is cut, stored and decoded than when it streams.
SCANNING, COUNTER, CUTTING = 1.0, 1.5, 3.0
PLANNING = 5e6  # for a wave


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


def plan_passes(
    forest: Forest, pairs: Array, pending: Array, min_count: int, limits: MiningLimits
) -> tuple[Stream, list[range]]:
    """The leading items of each pass. There are none unless that is cheaper than the usual cut."""
    pairs, trees = pairs[: forest.leading_count], forest.trees
    partners = np.count_nonzero(pairs, axis=1) * pending
    fixed = fixed_bytes(trees.width) + piece_bytes(trees) + 2 * int(triangle(partners.max()))
    threads = 1 if limits.on_cluster else limits.workers
    sizes = StreamBytes.of(limits.workspace, limits.pair_matrix_bytes, threads, fixed)
    stream = Stream(trees, sizes, threads)
    costs = _counter_bytes(forest, pairs, pending) + ENTRY_BYTES * (partners + 1)
    fits = (costs <= sizes.counters) & (4 * ENTRY_BYTES * partners < sizes.triples)
    stop = int(np.argmin(np.append(fits, False)))
    passes = -(-int(costs[:stop].sum()) // max(sizes.counters, 1))
    if not passes or not (
        counting_first.FORCED or _pays(forest, pairs[:stop], pending[:stop], passes, min_count)
    ):
        return stream, []
    even = min(sizes.counters, costs[:stop].sum() // passes + costs[:stop].max())
    entries = ENTRY_BYTES * (partners[:stop] + 1) * even // max(sizes.triples // 2, 1)
    return stream, [range(*run) for run in runs_within(np.maximum(costs[:stop], entries), even)]


def plan_counted_waves(
    forest: Forest, pairs: Array, pending: Array, min_count: int, limits: MiningLimits
) -> Iterator[CountedWave]:
    """Items that are left out stay pending."""
    stream, runs = plan_passes(forest, pairs, pending, min_count, limits)
    sizes, runs, tables = stream.sizes, runs[::-1], list[PairTable]()
    while runs:
        items, room = runs.pop(), sizes.triples - sum(table.nbytes for table in tables)
        release_workspace()
        with progress.timed("triples"):
            table = PairTable.of_pairs(items, pairs, forest.supports, pending)
            counted = count_triples(stream, table, min_count, room, limits)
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


def _counter_bytes(forest: Forest, pairs: Array, pending: Array) -> Array:
    sections = (range(at, min(at + 64, len(pairs))) for at in range(0, len(pairs), 64))
    tables = (PairTable.of_pairs(items, pairs, forest.supports, pending) for items in sections)
    return 2 * np.concatenate([np.diff(Triangles.of(table).offsets) for table in tables])


def _pays(forest: Forest, pairs: Array, pending: Array, passes: int, min_count: int) -> bool:
    occurrences = pairs.sum(axis=1, dtype=np.int64) * pending
    counters = (triangle(np.count_nonzero(pairs, axis=1)) * pending).sum()
    stored = forest.trees.nbytes
    counting = PLANNING + SCANNING * passes * stored + COUNTER * counters
    if counting >= CUTTING * min(occurrences.sum(), 4 * stored):
        return False
    # On dense rows, most triples are frequent, and the trees of the pairs outweigh the items'.
    ends = np.cumsum(occurrences)
    items = np.searchsorted(ends, (np.arange(SAMPLED_ITEMS) + 0.5) * ends[-1] / SAMPLED_ITEMS)
    growth = [
        independent_pairs(pairs[at], forest.supports[at], min_count) / occurrences[at]
        for at in items
    ]
    return bool(np.mean(growth) < 2)


def cut_counted_wave(
    wave: CountedWave, store: PartitionStore, limits: MiningLimits
) -> CountedPartitions:
    """Raises TooLarge if the partitions pass the wave's part of the disk."""
    table, stream = wave
    if limits.items_per_partition:
        step, count = limits.items_per_partition, len(table.items)
        tables = [table.section(at, min(at + step, count)) for at in range(0, count, step)]
    else:
        # Small partitions are loaded in one go, but their blocks on the store are small too.
        large = unmerged_bytes(table)
        most = max(partition_bytes(limits), LEAST_BLOCK * large.sum() // (stream.sizes.bundles + 1))
        tables = stream._replace(workers=limits.workers).groups(table, large / most)
    release_workspace()
    return CountedPartitions(tables, *cut_pairs(stream, tables, store, limits))
