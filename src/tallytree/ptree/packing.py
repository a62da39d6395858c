"""From cuts in memory to bundles on a store."""

from array import array
from collections.abc import Iterator

import numpy as np

from tallytree.blocks.files import Array
from tallytree.ptree.cutting import HEAD_CELLS
from tallytree.ptree.partition_store import PartitionStore
from tallytree.resources.workers import check_stop
from tallytree.units import KIB

PIECE_CELLS = 112  # what the packer takes to list one piece of a cut


class Packer:
    """Takes the cuts of segments, and stores them in bundles that each belong to one partition."""

    def __init__(self, edges: Array, store: PartitionStore, block_bytes: int) -> None:
        self.waiting = 0
        self._edges, self._store, self._block_bytes = edges, store, block_bytes
        self._pieces: list[Array] = []  # partition, start and stop in the space
        self._cells = np.zeros(edges[-1] - edges[0], np.int64)
        self._places = array("q")

    def add(self, first: int, offsets: Array) -> None:
        """The tree of item first + i lies between offsets i and i + 1."""
        sizes = np.diff(offsets)
        self._cells[first - self._edges[0] :][: len(sizes)] += np.maximum(sizes - HEAD_CELLS, 0)
        full = np.searchsorted(offsets, np.arange(offsets[0], offsets[-1], self._block_bytes // 4))
        breaks = np.sort(np.append(np.clip(self._edges - first, 0, len(sizes)), full))
        numbers = np.searchsorted(self._edges, first + breaks[:-1], "right") - 1
        cuts: Array = offsets[breaks]
        starts, stops = cuts[:-1], cuts[1:]
        filled = starts < stops
        self._pieces.append(np.column_stack([numbers, starts, stops])[filled])
        self.waiting += len(self._pieces[-1])

    def flush(self, space: Array) -> None:
        bundles: list[tuple[int, list[Array]]] = []
        held = 0
        for number, parts in self._bundles(space) if self.waiting else ():
            bundles.append((number, parts))
            held += 2 * sum(map(len, parts)) + 4 * KIB  # LMDB rounds up to whole pages
            if held >= self._block_bytes:
                self._store_bundles(bundles)
                held = 0
        self._store_bundles(bundles)
        self._pieces, self.waiting = [], 0

    def result(self) -> tuple[Array, Array]:
        """The cells of each item, and for each bundle its partition and its place."""
        return self._cells, np.array(self._places, np.int64).reshape(-1, 4)

    def _bundles(self, space: Array) -> Iterator[tuple[int, list[Array]]]:
        pieces = np.concatenate(self._pieces)
        parts: list[Array] = []
        current = cells = 0
        order = np.argsort(pieces[:, 0], kind="stable")
        for number, start, stop in pieces[order].tolist():
            if parts and (number != current or 2 * (cells + stop - start) > self._block_bytes):
                yield current, parts
                parts, cells = [], 0
            parts.append(space[start:stop])
            current, cells = number, cells + stop - start
        yield current, parts

    def _store_bundles(self, bundles: list[tuple[int, list[Array]]]) -> None:
        if bundles:
            check_stop()
            places = self._store.put([parts for _, parts in bundles])
            for (number, _), place in zip(bundles, places, strict=True):
                self._places.extend((number, *place))
            bundles.clear()
