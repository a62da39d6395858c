"""Look-ups in more itemsets than fit in memory: both sides are divided by the same hash."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from tallytree.blocks.pieces import Counts, in_batches, regroup
from tallytree.blocks.results import Itemsets
from tallytree.blocks.spill import Buckets, NarrowBuckets
from tallytree.resources.scratch import Scratch
from tallytree.rules.index import ItemsetIndex, index_bytes, spread

# More parts at one level would cut each batch into pieces too small to be worth a write.
MOST_PARTS = 24
ROUTES = -1  # the bucket that says to which part each query went


class Room(NamedTuple):
    """The bytes for one part's index, and for one batch, of which some eight are alive."""

    part: int
    batch: int
    scratch: Scratch


class Part(NamedTuple):
    """Itemsets on disk that fit in one index."""

    buckets: Buckets
    number: int
    sets: int
    cells: int

    def answer(self, batches: Iterable[Itemsets]) -> Iterator[Counts]:
        index = ItemsetIndex(self.sets, self.cells)
        for block in _read(self.buckets, self.number):
            index.add(block)
        return map(index.find, batches)


class DividedIndex:
    """Itemsets in parts, each of which fits in one index or is divided again."""

    def __init__(
        self, blocks: Iterable[Itemsets], size: int, room: Room, files: ExitStack, seed: int = 1
    ) -> None:
        self._room, self._seed = room, seed
        needed = max(2.0, 1.1 * size / room.part)
        self._width = math.ceil(needed ** (1 / math.ceil(math.log(needed, MOST_PARTS))))
        held = np.zeros((self._width, 2), np.int64)
        self._parts: list[Part | DividedIndex] = []
        with NarrowBuckets(room.scratch) as scattered:
            for block in regroup(blocks, room.batch):
                scattered.scatter(block, routes := spread(block, seed, self._width))
                held[:, 0] += np.bincount(routes, minlength=self._width)
                held[:, 1] += np.bincount(routes, block.lengths(), self._width).astype(np.int64)
            joined = files.enter_context(NarrowBuckets(room.scratch))  # quicker to read again
            for number, (sets, cells) in enumerate(held.tolist()):
                own = _read(scattered, number)
                if sets > 1 and (size := index_bytes(sets, cells)) > room.part:
                    self._parts.append(DividedIndex(own, size, room, files, seed + 1))
                    continue
                for block in regroup(own, room.batch):
                    joined.add(number, block.arrays())
                self._parts.append(Part(joined, number, sets, cells))

    def answer(self, batches: Iterable[Itemsets]) -> Iterator[Counts]:
        """Read every batch, then every part once, then put the counts back in order."""
        with Buckets(self._room.scratch) as asked, Buckets(self._room.scratch) as found:
            for batch in batches:
                routes = spread(batch, self._seed, self._width)
                found.add(ROUTES, [routes])
                asked.scatter(batch, routes)
            for number in asked.numbers():
                answer = self._parts[number].answer
                for counts in in_batches(answer, _read(asked, number), self._room.batch):
                    found.add(number, [counts])
            replies = [found.read(number) for number in range(self._width)]
            for (routes,) in found.read(ROUTES):
                counts = np.empty(len(routes), np.int64)
                counts[np.argsort(routes, kind="stable")] = np.concatenate(
                    [next(replies[number])[0] for number in np.flatnonzero(np.bincount(routes))]
                )
                yield counts


def _read(buckets: Buckets, number: int) -> Iterator[Itemsets]:
    return map(Itemsets.from_arrays, buckets.read(number))
