"""Cut a forest into partitions on a store. A partition holds a P-tree for each leading item."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tallytree.blocks.environment import LmdbRef
from tallytree.blocks.files import Array, Ref
from tallytree.errors import damaged
from tallytree.ptree.bundles import unbundle
from tallytree.ptree.cutting import SPARE_CELLS, Cutter
from tallytree.ptree.forest import Trees
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.merging import MOST_ITEMS, MOST_PARTNERS, Merger
from tallytree.ptree.packing import PIECE_CELLS, Packer
from tallytree.ptree.partition_store import PartitionStore
from tallytree.ptree.passes import piece_bytes, pieces_of_rows
from tallytree.resources.sizes import partition_block
from tallytree.resources.workers import check_stop, workspace
from tallytree.units import MIB

MOST_CUTTING_BYTES = 24 * MIB
MOST_JOINED_CELLS = MIB
MOST_MERGING_BYTES = 3 * MIB
Cutting = Callable[[Trees, "Wave", Packer, Array], None]


class Wave(NamedTuple):
    """Partition p has the leading items edges[p] <= item < edges[p + 1]."""

    edges: Array
    wanted: Array  # for every item of the forest: whether this wave cuts a tree for it
    keeps_rarer_items: bool
    pairs: Array | None  # the supports of the frequent pairs, if the cut is sieved by them


class Partition(NamedTuple):
    first: int
    cells: Array  # the size of each leading item's trees
    refs: Sequence[Ref]
    pairs: Array | None  # its leading items' lines of the wave's pairs

    def release_memory(self) -> None:
        for ref in self.refs:
            if isinstance(ref, LmdbRef):
                ref.environment.release_memory()

    def section(self, start: int, stop: int) -> Partition:
        pairs = None if self.pairs is None else self.pairs[start:stop]
        return Partition(self.first + start, self.cells[start:stop], self.refs, pairs)


def cut_partitions(
    trees: Trees,
    wave: Wave,
    store: PartitionStore,
    limits: MiningLimits,
    advance: Callable[[float], None],
    work: float,
) -> Callable[[int], Partition]:
    """Cut the whole wave. Returns a function that gives a partition by its number."""
    cells = np.zeros(wave.edges[-1] - wave.edges[0], np.int64)
    places = [np.zeros((0, 4), np.int64)]
    parts = trees.split(limits.workers) if wave.wanted.any() else []
    cutting = merge_masks if suits_merging(wave) else walk_trees
    flags = wave if wave.pairs is None else wave._replace(pairs=(wave.pairs > 0).view(np.uint8))
    calls = [(cutting, part, flags, store, limits.workspace) for part in parts]
    for part_cells, part_places in limits.map(cut_and_store, calls):
        cells += part_cells
        places.append(part_places)
        advance(work / len(calls))
    index = np.concatenate(places)
    places.clear()
    index = index[np.argsort(index[:, 0], kind="stable")]

    def partition(number: int) -> Partition:
        first, last = wave.edges[number : number + 2].tolist()
        own = index[slice(*np.searchsorted(index[:, 0], [number, number + 1])), 1:]
        return Partition(
            first,
            cells[first - wave.edges[0] : last - wave.edges[0]],
            store.refs(own.tolist(), partition_block(limits.workspace)),
            None if wave.pairs is None else wave.pairs[first:last],
        )

    return partition


def suits_merging(wave: Wave) -> bool:
    if wave.pairs is None or len(wave.pairs) > MOST_ITEMS:
        return False
    return bool((np.count_nonzero(wave.pairs, axis=1) * wave.wanted).max() <= MOST_PARTNERS)


def cut_and_store(
    cut: Cutting, trees: Trees, wave: Wave, store: PartitionStore, size: int
) -> tuple[Array, Array]:
    packer = Packer(wave.edges, store, partition_block(size))
    cut(trees, wave, packer, workspace(size)[:MOST_CUTTING_BYTES])
    return packer.result()


def merge_masks(trees: Trees, wave: Wave, packer: Packer, space: Array) -> None:
    # Sorting takes a copy of the keys, and the table is quicker where it stays in the cache.
    table = space[piece_bytes(trees) :][: min(len(space) // 128 * 64, MOST_MERGING_BYTES)]
    merger = Merger(wave.pairs, wave.wanted, wave.keeps_rarer_items, table)
    first, last = int(wave.edges[0]), int(wave.edges[-1])

    def drain() -> None:
        for cells, offsets in merger.drain():
            packer.add(first, offsets[first : last + 1])
            packer.flush(cells)

    for rows in pieces_of_rows(trees, space):
        at = 0
        while (at := merger.add(rows, at)) < len(rows):
            drain()
    drain()


def walk_trees(trees: Trees, wave: Wave, packer: Packer, space: Array) -> None:
    """Gather the cuts of several segments in memory, so that blocks on the store are large."""
    joining = min(len(space) // 16, MOST_JOINED_CELLS)
    segments, space = np.split(space.view(np.uint16), [joining])
    cutter = Cutter(trees.width, wave.keeps_rarer_items, wave.pairs)
    first, last = int(wave.edges[0]), int(wave.edges[-1])
    used = 0
    for tree in trees.joined(segments):
        bounds = np.zeros(trees.width, np.int64)
        cutter.measure(tree, bounds)
        bounds = (bounds * wave.wanted)[first:last]
        ends = np.cumsum(np.concatenate([[0], bounds + SPARE_CELLS * (bounds > 0)]))
        start = 0
        while ends[start] < ends[-1]:
            check_stop()
            room = len(space) - used - packer.waiting * PIECE_CELLS
            stop = int(np.searchsorted(ends, ends[start] + room, "right")) - 1
            if used and (stop <= start or (stop < len(bounds) and room < len(space) // 3)):
                packer.flush(space)
                used = 0
            elif stop <= start:  # one item's tree passes the space, but not the segment's rows
                space = np.empty(ends[start + 1] - ends[start], np.uint16)
            else:
                offsets = ends[start : stop + 1] - ends[start] + used
                cutter.cut(tree, first + start, offsets, space)
                packer.add(first + start, offsets)
                used, start = int(offsets[-1]), stop
    packer.flush(space)


def load_trees(partition: Partition, space: Array) -> Array:
    """Lay the trees of each leading item end to end. Returns the items' offsets."""
    offsets = np.concatenate([[0], np.cumsum(partition.cells)])
    filled, ends = offsets[:-1].copy(), offsets[1:]
    for ref in partition.refs if offsets[-1] else ():
        unbundle(ref.read(), partition.first, filled, ends, space)
    if not np.array_equal(filled, ends):
        raise damaged("A partition")
    return offsets
