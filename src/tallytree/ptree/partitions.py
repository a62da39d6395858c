"""Cut a forest into partitions on a shelf. A partition holds a P-tree for each leading item."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array, Ref, damaged
from tallytree.blocks.ragged import copy_runs
from tallytree.ptree.counting import Sieve
from tallytree.ptree.cutting import Cutter
from tallytree.ptree.forest import Trees
from tallytree.ptree.nodes import PADDING
from tallytree.ptree.sorting import write_trees
from tallytree.ptree.survey import piece_bytes, pieces_of_rows
from tallytree.resources.site import Site, workspace
from tallytree.resources.workers import check_stop
from tallytree.store.shelf import Shelf
from tallytree.units import KIB, MIB

BLOCK_CELLS = 128 * KIB  # a block, and a write transaction, end after this many
MOST_CUTTING_BYTES = 24 * MIB
MOST_SIEVING_BYTES = 8 * MIB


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
    task = cut_trees if wave.pairs is None else sieve_trees
    partners = None if wave.pairs is None else (wave.pairs > 0).view(np.uint8)
    calls = ((part, wave._replace(pairs=partners), shelf, site.workspace) for part in parts)
    for part_cells, part_places in site.map(task, calls):
        cells += part_cells
        places.append(part_places)
        advance(work / len(parts))
    index = np.concatenate(places)
    index = index[np.argsort(index[:, 0], kind="stable")]

    def partition(number: int) -> Partition:
        first, last = wave.edges[number : number + 2].tolist()
        own = index[slice(*np.searchsorted(index[:, 0], [number, number + 1])), 1:]
        return Partition(
            first,
            cells[first - wave.edges[0] : last - wave.edges[0]],
            [shelf.ref(*place) for place in own.tolist()],
            None if wave.pairs is None else wave.pairs[first:last],
        )

    return partition


def cut_trees(trees: Trees, wave: Wave, shelf: Shelf, size: int) -> tuple[Array, Array]:
    """Gather the cuts of several segments in memory, so that blocks on the shelf are large."""
    space = workspace(size)[:MOST_CUTTING_BYTES].view(np.uint16)
    cutter, packer = Cutter(trees.width, wave.tails), Packer(wave.edges, shelf)
    first, last = int(wave.edges[0]), int(wave.edges[-1])
    used = 0
    for tree in trees.read():
        bounds = np.zeros(trees.width, np.int64)
        cutter.measure(tree, bounds)
        bounds = (bounds * wave.wanted)[first:last]
        ends = np.cumsum(np.concatenate([[0], bounds + PADDING * (bounds > 0)]))
        start = 0
        while ends[start] < ends[-1]:
            check_stop()
            # The packer's list of trees counts against the space too.
            room = len(space) - used - packer.waiting * 32
            stop = int(np.searchsorted(ends, ends[start] + room, "right")) - 1
            if used and (stop <= start or (stop < len(bounds) and room < len(space) // 3)):
                packer.flush(space)
                used = 0
                continue
            if (
                stop <= start
            ):  # one item's tree is larger than the space, but not than the segment's rows
                space = np.empty(ends[start + 1] - ends[start], np.uint16)
                continue
            offsets = ends[start : stop + 1] - ends[start] + used
            cutter.cut(tree, first + start, offsets, space)
            packer.add(np.arange(first + start, first + stop), offsets)
            used, start = int(offsets[-1]), stop
    packer.flush(space)
    return packer.result()


def sieve_trees(trees: Trees, wave: Wave, shelf: Shelf, size: int) -> tuple[Array, Array]:
    space = workspace(size)
    log = space[piece_bytes(trees.width) :][: min(MOST_SIEVING_BYTES, size // 2)]
    sieve = Sieve(wave.pairs, wave.wanted.view(np.uint8), wave.tails, log)
    packer = Packer(wave.edges, shelf)

    def flush() -> None:
        keys, offsets, cells = write_trees(sieve.take(), trees.width, True)
        packer.add(keys, offsets)
        packer.flush(cells)

    for rows in pieces_of_rows(trees, space):
        while not sieve.add(rows):
            flush()
    flush()
    return packer.result()


class Packer:
    """Takes trees in any order, and shelves them in blocks that each belong to one partition."""

    def __init__(self, edges: Array, shelf: Shelf) -> None:
        self.waiting = 0
        self._edges, self._shelf = edges, shelf
        self._trees: list[Array] = []
        self._cells = np.zeros(edges[-1] - edges[0], np.int64)
        self._places: list[Array] = [np.zeros((0, 4), np.int64)]

    def add(self, items: Array, offsets: Array) -> None:
        sizes = np.diff(offsets)
        self._trees.append(np.stack([items, offsets[:-1], sizes])[:, sizes > 0])
        self.waiting += self._trees[-1].shape[1]

    def flush(self, cells: Array) -> None:
        numbers: list[int] = []
        blocks: list[Sequence[Array]] = []
        held = 0
        for number, block in self._blocks(cells) if self.waiting else ():
            numbers.append(number)
            blocks.append(block)
            held += len(block[2]) + 2 * KIB  # LMDB rounds up to whole pages
            if held >= BLOCK_CELLS:
                self._shelve(numbers, blocks)
                held = 0
        self._shelve(numbers, blocks)
        self._trees, self.waiting = [], 0

    def result(self) -> tuple[Array, Array]:
        """The cells of each item, and for each block its partition and its place."""
        return self._cells, np.concatenate(self._places)

    def _blocks(self, source: Array) -> Iterator[tuple[int, Sequence[Array]]]:
        trees = np.concatenate(self._trees, axis=1)
        items, starts, sizes = np.ascontiguousarray(trees[:, np.argsort(trees[0], kind="stable")])
        np.add.at(self._cells, items - self._edges[0], sizes)
        places = np.concatenate([[0], np.cumsum(sizes)])
        numbers = np.searchsorted(self._edges, items, "right") - 1
        within = places[:-1] - places[np.searchsorted(numbers, numbers)]
        breaks = (np.diff(numbers, prepend=-1) != 0) | (
            np.diff(within // BLOCK_CELLS, prepend=0) != 0
        )
        heads = np.flatnonzero(
            breaks | (np.diff(items, prepend=-1) != 0)
        )  # an item's trees join up
        keys: Array = items[heads]
        key_places = np.append(places[heads], places[-1])
        firsts = np.append(np.flatnonzero(breaks), len(items))
        key_firsts = np.searchsorted(heads, firsts).tolist()
        for (a, b), (c, d) in zip(pairwise(firsts.tolist()), pairwise(key_firsts), strict=True):
            cells = np.empty(places[b] - places[a] + PADDING, np.uint16)
            cells[-PADDING:] = 0
            copy_runs(source, starts[a:b], cells, places[a:b] - places[a], sizes[a:b])
            yield int(numbers[a]), (keys[c:d], key_places[c : d + 1] - places[a], cells)

    def _shelve(self, numbers: list[int], blocks: list[Sequence[Array]]) -> None:
        if blocks:
            check_stop()
            self._places.append(np.column_stack([numbers, self._shelf.put(blocks)]))
            numbers.clear()
            blocks.clear()


def load_trees(partition: Partition, space: Array) -> Array:
    """Lay the trees of each leading item end to end. Returns the items' offsets."""
    offsets = np.concatenate([[0], np.cumsum(partition.cells)])
    filled = offsets[:-1].copy()
    for ref in partition.refs if offsets[-1] else ():
        keys, places, cells = ref.read()
        a, b = np.searchsorted(keys, [partition.first, partition.first + len(filled)])
        slots, sizes = keys[a:b] - partition.first, places[a + 1 : b + 1] - places[a:b]
        copy_runs(cells, places[a:b], space, filled[slots], sizes)
        filled[slots] += sizes
    if not np.array_equal(filled, offsets[1:]):
        raise damaged("A partition")
    return offsets
