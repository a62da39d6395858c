"""One task: partition on some first items, mine each partition, and partition again if need be.

Rows that do not fit stream past twice. The first time counts what follows each extension, so that
the second need only copy the items that are frequent there.
"""

from array import array
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import batched, groupby
from typing import Any, NamedTuple

import numpy as np

from tallytree.blocks.files import Array, Ref
from tallytree.blocks.pieces import runs_within
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.partition_store import PartitionStore, open_partition_store
from tallytree.resources.sizes import LEAST_PIECE_CELLS, PIECE_CELLS, SequenceBytes
from tallytree.resources.workers import workspace
from tallytree.sequences.search import LENGTH_BITS, Search
from tallytree.sequences.segments import Segments, pieces, stored
from tallytree.sequences.writer import Patterns, PatternWriter, Query
from tallytree.units import KIB

# Counting first pays where the partitions would come to this share of the rows that stream past.
SIEVE_ABOVE = 0.25
PUT_BYTES = 128 * KIB
Level = Generator[Any]  # which yields each level below it, to be worked off before it goes on


class Prefix(NamedTuple):
    """A pattern, and the rows that have its last key for a head."""

    path: Array
    count: int  # type: ignore[assignment]
    before: int
    refs: Callable[[], Iterable[Ref]]
    cells: int


class Wave(NamedTuple):
    """Extensions of a prefix."""

    keys: Array
    counts: Array
    cells: Array  # about as many as each one's rows will have
    keep: Array | None = None  # for each, a bit for each item that is frequent after it

    def take(self, rows: Array | slice) -> Wave:
        return Wave._make(None if own is None else own[rows] for own in self)


class Cut:
    """A buffer for each partition of a wave, and where its pieces are in the store."""

    def __init__(
        self, wave: Wave, runs: Sequence[int], store: PartitionStore, cells: Array, width: int
    ) -> None:
        self._store, self._width = store, width
        self.groups = np.repeat(np.arange(len(runs), dtype=np.int32), runs)
        self.keep = None if wave.keep is None else np.unpackbits(wave.keep, axis=1)
        size = min(len(cells) // len(runs), PIECE_CELLS)
        starts = np.arange(len(runs)) * size
        self.bounds = np.column_stack([np.arange(len(runs)), starts, starts, starts + size])
        self.cells, self._waiting, self._waiting_bytes = cells, list[tuple[int, Array]](), 0
        self.places, self.sizes = [array("q") for _ in runs], [0] * len(runs)

    def drain(self, group: int, start: int, stop: int, cells: Array | None = None) -> None:
        """Group -1 is the last. Small pieces wait for each other, since each visit costs."""
        if stop > start:
            piece = stored((self.cells if cells is None else cells)[start:stop], self._width)
            self._waiting.append((group % len(self.sizes), piece))
            self.sizes[group] += stop - start
            self._waiting_bytes += piece.nbytes
            if self._waiting_bytes > PUT_BYTES:
                self._put()

    def _put(self) -> None:
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        places = self._store.put([[piece] for _, piece in waiting]) if waiting else []
        for (group, _), place in zip(waiting, places, strict=True):
            self.places[group].extend(place)

    def finish(self) -> None:
        for group, start, stop, _ in self.bounds.tolist():
            self.drain(group, start, stop)
        del self.keep

    def refs(self, group: int) -> Iterator[Ref]:
        """In order, since a row may go on in the next piece."""
        self._put()
        places = map(list, batched(self.places[group], 3, strict=True))
        for some in batched(places, 16, strict=False):
            for _, alike in groupby(some, lambda place: place[0]):
                yield from self._store.refs(list(alike), 2 * PUT_BYTES)


def mine_first_items(
    segments: Segments,
    keys: Array,
    counts: Array,
    query: Query,
    limits: MiningLimits,
    advance: Callable[[float], None] | None = None,
) -> Patterns:
    """All patterns that start with one of these items."""
    with closing(task := _Task(segments, query, limits, advance)):
        root = Prefix(np.zeros(0, np.uint32), 0, 0, lambda: segments.refs, segments.cells)
        levels = [task.extend(root, keys, counts, segments.rows)]
        try:
            while levels:
                if below := next(levels[-1], None):
                    levels.append(below)
                else:
                    levels.pop()
        finally:
            for level in reversed(levels):
                level.close()
        task.search.flush()
        return task.writer.found._replace(partitions=task.partitions)


class _Task:
    def __init__(
        self,
        segments: Segments,
        query: Query,
        limits: MiningLimits,
        advance: Callable[[float], None] | None,
    ) -> None:
        self._query, self._limits, self._width = query, limits, segments.width
        self._longest = segments.longest  # which may be in every partition
        self._sizes = sizes = SequenceBytes.of(
            limits.workspace, segments.width, segments.longest, not query.max_gap
        )
        memory = workspace(4 * (sizes.space + sizes.held))
        self._space = memory[: 4 * sizes.space].view(np.uint32)
        self._spare, self._held = self._space[sizes.streaming :], memory[4 * sizes.space :]
        self.search = Search(self._space, segments.width, segments.several, query)
        self.writer = PatternWriter(self.search, query, segments.label_ids, limits.ttree_folder)
        self.search.write, self.partitions, self._advance = self.writer.write, 0, advance

    def close(self) -> None:
        self.writer.close()
        self.search.write = self.search.defer = self.search.drain = None  # these refer back

    @property
    def _least(self) -> int:
        return self.search.floor >> LENGTH_BITS

    def _blocks(self, prefix: Prefix) -> Iterator[tuple[int, int, int]]:
        """Load whole rows. Yields where they end, their head, and where the free cells start."""
        space, filled, self.search.capacity = self._space, 1, self._sizes.streaming
        head = int(prefix.path[-1]) if len(prefix.path) else 0
        for piece in pieces(prefix.refs(), self._width):
            space[filled : (filled := filled + len(piece))] = piece
            if filled > self._sizes.block and (stop := self.search.last_head(filled - 1)) > 1:
                yield stop, head, filled
                rest = space[stop:filled]
                space[1 : (filled := 1 + len(rest))] = rest
        yield filled, head, filled + 1
        self.search.capacity = len(space)

    def _descend(self, prefix: Prefix) -> Level:
        counts = np.zeros(self.search.keys, np.uint32)
        for block in self._blocks(prefix):
            self.search.add_counts(*block, counts)
        counts[:: self._width] = 0
        keys = np.flatnonzero(counts >= self._least)
        counts = counts[keys]
        yield from self.extend(prefix, keys, counts.astype(np.int64), prefix.count)

    def extend(self, prefix: Prefix, keys: Array, counts: Array, rows: int) -> Level:
        """Report these extensions of the prefix, and all that extends them."""
        length, order = len(prefix.path) + 1, np.argsort(-counts, kind="stable")
        rest = Wave(keys, counts, counts * (prefix.cells / max(rows, 1) / 2 + 1)).take(order)
        for start in range(0, len(keys), step := PIECE_CELLS // length):
            own = rest.take(slice(start, start + step))
            paths = np.column_stack([np.tile(prefix.path, (len(own.keys), 1)), own.keys])
            figures = np.full(len(own.keys), length), paths.ravel(), own.counts
            self.writer.write(*figures, self._befores(prefix, own.keys))
        step = len(self._spare) // self.search.keys
        while length < self._query.longest and len(
            (rest := rest.take(rest.counts >= self._least)).keys
        ):
            if self._query.max_gap or rest.cells[:step].sum() < SIEVE_ABOVE * prefix.cells:
                wave, rest = rest, rest.take(slice(0))
            else:
                wave, rest = (
                    self._sieved(prefix, rest.take(slice(step))),
                    rest.take(slice(step, None)),
                )
            yield from self._in_waves(prefix, wave)

    def _befores(self, prefix: Prefix, keys: Array) -> Array:
        return np.where(keys < self._width, prefix.count, prefix.before)

    def _rows_of(self, keys: Array) -> Array:
        rows = np.full(self.search.keys, -1, np.int32)
        rows[keys] = np.arange(len(keys))
        return rows

    def _sieved(self, prefix: Prefix, wave: Wave) -> Wave:
        """Without the extensions that nothing follows often."""
        totals = self._spare[: len(wave.keys) * self.search.keys].reshape(len(wave.keys), -1)
        totals[:], rows = 0, self._rows_of(wave.keys)
        for block in self._blocks(prefix):
            self.search.extend(*block, rows, totals)
        totals[:, :: self._width] = 0
        cells, keep = [], []
        for part in np.array_split(totals, min(len(totals), totals.size // PIECE_CELLS + 1)):
            frequent = part >= self._least
            cells.append(part.sum(axis=1, where=frequent, dtype=np.int64))
            keep.append(
                np.packbits(frequent.reshape(len(part), -1, self._width).any(axis=1), axis=1)
            )
        sizes = np.concatenate(cells)
        return Wave(*wave[:2], sizes + np.minimum(sizes, wave.counts), np.vstack(keep)).take(
            sizes > 0
        )

    def _in_waves(self, prefix: Prefix, wave: Wave) -> Level:
        """As many partitions at a time as have room for a buffer, and on the disk."""
        wave = wave._replace(cells=wave.cells + self._longest // (1 if wave.keep is None else 4))
        if each := self._limits.items_per_partition:
            runs = list(runs_within(np.ones(len(wave.keys), np.int64), each))
        else:
            runs = list(runs_within(wave.cells, self._sizes.loaded // 2))
        cells = np.array([wave.cells[slice(*run)].sum() for run in runs])
        disk = min(self._limits.wave_bytes // 4, self._sizes.most_cut)
        costs = np.maximum(cells, disk * LEAST_PIECE_CELLS / len(self._spare))
        for first, last in runs_within(costs, disk):
            own = wave.take(slice(runs[first][0], runs[last - 1][1]))
            yield from self._wave(prefix, own, [stop - start for start, stop in runs[first:last]])

    def _wave(self, prefix: Prefix, wave: Wave, runs: Sequence[int]) -> Level:
        at_root, search = not len(prefix.path), self.search
        with open_partition_store(self._limits, self._held if at_root else None) as store:
            cut, rows = (
                Cut(wave, runs, store, self._spare, self._width),
                self._rows_of(wave.keys),
            )
            search.drain = cut.drain
            for block in self._blocks(prefix):
                search.extend(*block, rows, cut=cut)
            cut.finish()
            del rows
            figures = np.column_stack([*wave[:2], self._befores(prefix, wave.keys)]).astype(
                np.int64
            )
            for group, own in enumerate(np.split(figures, np.cumsum(runs)[:-1])):
                self.partitions += 1
                for larger in self._mine(prefix.path, own, cut, group):
                    store.release_memory()
                    yield self._descend(larger)
                if at_root and self._advance:
                    self._advance(int(own[:, 1].sum()))

    def _mine(self, path: Array, figures: Array, cut: Cut, group: int) -> list[Prefix]:
        """Returns what is left to partition again."""
        if cut.sizes[group] > self._sizes.loaded:
            rows = partial(cut.refs, group), cut.sizes[group]
            return [
                Prefix(np.append(path, np.uint32(key)), count, before, *rows)
                for key, count, before in figures.tolist()
            ]
        filled, deferred = 1, list[tuple[Array, int, int, int]]()
        for piece in pieces(cut.refs(group), self._width):
            self._space[filled : (filled := filled + len(piece))] = piece

        def defer(path: Array, count: int, before: int) -> None:
            deferred.append((path, count, before, len(cut.sizes)))
            cut.places.append(array("q"))
            cut.sizes.append(0)

        self.search.defer, self.search.drain = defer, partial(cut.drain, cells=self.search.spare)
        self.search.grow(filled, path, figures)
        return [Prefix(*own[:3], partial(cut.refs, own[3]), cut.sizes[own[3]]) for own in deferred]
