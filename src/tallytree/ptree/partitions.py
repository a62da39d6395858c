"""Cut a forest into partitions on a shelf. A partition holds a P-tree for each leading item."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array, Ref, damaged
from tallytree.ptree.bundles import unbundle
from tallytree.ptree.cutting import HEAD_CELLS, SPARE_CELLS, Cutter
from tallytree.ptree.forest import Trees
from tallytree.resources.site import Site, workspace
from tallytree.resources.workers import check_stop
from tallytree.store.shelf import Shelf
from tallytree.units import KIB, MIB

BLOCK_BYTES = 256 * KIB  # a bundle, a write transaction and a read end after this many
MOST_CUTTING_BYTES = 24 * MIB
PIECE_CELLS = 112  # what the packer takes to list one piece, which counts against the space


class Wave(NamedTuple):
    """Partition p has the leading items edges[p] <= item < edges[p + 1]."""

    edges: Array
    wanted: Array  # for every item of the forest: whether this wave cuts a tree for it
    tails: bool
    pairs: Array | None  # the supports of the frequent pairs, if the cut is sieved by them


class Partition(NamedTuple):
    first: int
    cells: Array  # the size of each leading item's trees
    refs: Sequence[Ref]
    pairs: Array | None  # its leading items' lines of the wave's pairs

    def section(self, start: int, stop: int) -> Partition:
        pairs = None if self.pairs is None else self.pairs[start:stop]
        return Partition(self.first + start, self.cells[start:stop], self.refs, pairs)


def cut_partitions(
    trees: Trees,
    wave: Wave,
    shelf: Shelf,
    site: Site,
    advance: Callable[[float], None],
    work: float,
) -> Callable[[int], Partition]:
    """Cut the whole wave. Returns a function that gives a partition by its number."""
    parts = trees.split(site.workers) if wave.wanted.any() else []
    cells = np.zeros(wave.edges[-1] - wave.edges[0], np.int64)
    places = [np.zeros((0, 4), np.int64)]
    partners = None if wave.pairs is None else (wave.pairs > 0).view(np.uint8)
    calls = ((part, wave._replace(pairs=partners), shelf, site.workspace) for part in parts)
    for part_cells, part_places in site.map(cut_trees, calls):
        cells += part_cells
        places.append(part_places)
        advance(work / len(parts))
    index = np.concatenate(places)
    places.clear()
    index = index[np.argsort(index[:, 0], kind="stable")]

    def partition(number: int) -> Partition:
        first, last = wave.edges[number : number + 2].tolist()
        own = index[slice(*np.searchsorted(index[:, 0], [number, number + 1])), 1:]
        return Partition(
            first,
            cells[first - wave.edges[0] : last - wave.edges[0]],
            shelf.refs(own.tolist(), BLOCK_BYTES),
            None if wave.pairs is None else wave.pairs[first:last],
        )

    return partition


def cut_trees(trees: Trees, wave: Wave, shelf: Shelf, size: int) -> tuple[Array, Array]:
    """Gather the cuts of several segments in memory, so that blocks on the shelf are large."""
    space = workspace(size)[:MOST_CUTTING_BYTES].view(np.uint16)
    cutter, packer = Cutter(trees.width, wave.tails, wave.pairs), Packer(wave.edges, shelf)
    first, last = int(wave.edges[0]), int(wave.edges[-1])
    used = 0
    for tree in trees.read():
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
    return packer.result()


class Packer:
    """Takes the cuts of segments, and shelves them in bundles that each belong to one partition."""

    def __init__(self, edges: Array, shelf: Shelf) -> None:
        self.waiting = 0
        self._edges, self._shelf = edges, shelf
        self._pieces: list[Array] = []  # partition, start and stop in the space
        self._cells = np.zeros(edges[-1] - edges[0], np.int64)
        self._places = array("q")

    def add(self, first: int, offsets: Array) -> None:
        """The tree of item first + i lies between offsets i and i + 1."""
        sizes = np.diff(offsets)
        self._cells[first - self._edges[0] :][: len(sizes)] += np.maximum(sizes - HEAD_CELLS, 0)
        full = np.searchsorted(offsets, np.arange(offsets[0], offsets[-1], BLOCK_BYTES // 4))
        breaks = np.sort(np.append(np.clip(self._edges - first, 0, len(sizes)), full))
        numbers = np.searchsorted(self._edges, first + breaks[:-1], "right") - 1
        pieces = np.column_stack([numbers, offsets[breaks[:-1]], offsets[breaks[1:]]])
        self._pieces.append(pieces[pieces[:, 1] < pieces[:, 2]])
        self.waiting += len(self._pieces[-1])

    def flush(self, space: Array) -> None:
        bundles: list[tuple[int, Array]] = []
        held = 0
        for number, bundle in self._bundles(space.data) if self.waiting else ():
            bundles.append((number, bundle))
            held += bundle.nbytes + 4 * KIB  # LMDB rounds up to whole pages
            if held >= BLOCK_BYTES:
                self._shelve(bundles)
                held = 0
        self._shelve(bundles)
        self._pieces, self.waiting = [], 0

    def result(self) -> tuple[Array, Array]:
        """The cells of each item, and for each bundle its partition and its place."""
        return self._cells, np.array(self._places, np.int64).reshape(-1, 4)

    def _bundles(self, space: memoryview) -> Iterator[tuple[int, Array]]:
        pieces = np.concatenate(self._pieces)
        parts: list[memoryview] = []
        current = cells = 0
        for number, start, stop in pieces[np.argsort(pieces[:, 0], kind="stable")].tolist():
            if parts and (number != current or 2 * (cells + stop - start) > BLOCK_BYTES):
                yield current, np.frombuffer(b"".join(parts), np.uint16)
                parts, cells = [], 0
            parts.append(space[start:stop])
            current, cells = number, cells + stop - start
        yield current, np.frombuffer(b"".join(parts), np.uint16)

    def _shelve(self, bundles: list[tuple[int, Array]]) -> None:
        if bundles:
            check_stop()
            places = self._shelf.put([[bundle] for _, bundle in bundles])
            for (number, _), place in zip(bundles, places, strict=True):
                self._places.extend((number, *place))
            bundles.clear()


def load_trees(partition: Partition, space: Array) -> Array:
    """Lay the trees of each leading item end to end. Returns the items' offsets."""
    offsets = np.concatenate([[0], np.cumsum(partition.cells)])
    filled, ends = offsets[:-1].copy(), offsets[1:]
    for ref in partition.refs if offsets[-1] else ():
        for bundle in ref.read():
            unbundle(bundle, partition.first, filled, ends, space)
    if not np.array_equal(filled, ends):
        raise damaged("A partition")
    return offsets
