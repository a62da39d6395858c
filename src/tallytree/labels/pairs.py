"""Bring together the (key, value) pairs that share a key, however many there are."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.files import FileRef
from tallytree.blocks.pieces import runs_within
from tallytree.blocks.spans import Spans, working_bytes
from tallytree.blocks.spill import Buckets
from tallytree.labels.dictionary import hash_spans
from tallytree.labels.records import pack_records, unpack_pairs
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import ESTIMATE_MARGIN, HEAP_GAPS
from tallytree.resources.system import trim_heap
from tallytree.resources.workers import check_stop
from tallytree.units import KIB, MIB

Condense = Callable[[Spans, Spans], tuple[Spans, Spans]]
MOST_BUCKETS = 1024
BLOCK_BYTES = 128 * KIB


class Packed(NamedTuple):
    """Pairs as bytes. Bucket b has records[b] of them, in data[bounds[b]:bounds[b + 1]]."""

    data: NDArray[np.uint8]
    bounds: NDArray[np.int64]
    records: NDArray[np.int64]


def pack_pairs(keys: Spans, values: Spans, buckets: int = 1, level: int = 0) -> Packed:
    chosen = hash_spans(keys, level, buckets)
    data, bounds, _ = pack_records([keys, values], chosen, buckets)
    return Packed(data, bounds, np.bincount(chosen, minlength=buckets))


def _group_bytes(size: Any, records: Any) -> Any:
    """To make rows of so many pairs, whose figures are copied once more than their text."""
    return working_bytes(size, records) + size


def bucket_count(working: float, each: int) -> int:
    """Enough buckets for pairs that take `working` bytes to work on, with some to spare."""
    return int(min(MOST_BUCKETS, max(8, 2 * working / each)))


class PairSpill:
    """Pairs wait in memory until they come to `staging` bytes, so that blocks on disk are large."""

    def __init__(self, budget: Budget, buckets: int, staging: int, level: int = 0) -> None:
        self.buckets = buckets
        self._budget, self._staging, self._level = budget, staging, level
        self._staged: list[Packed] = []
        self._staged_bytes = 0
        self._disk = Buckets(budget.scratch)
        self._records = np.zeros(buckets, np.int64)
        self._bytes = np.zeros(buckets, np.int64)

    @property
    def records(self) -> int:
        return int(self._records.sum())

    def add(self, packed: Packed) -> None:
        self._staged.append(packed)
        self._staged_bytes += packed.data.nbytes + 5 * packed.bounds.nbytes
        self._records += packed.records
        self._bytes += np.diff(packed.bounds)
        if self._staged_bytes > self._staging:
            self.flush()

    def flush(self) -> None:
        staged, self._staged, self._staged_bytes = self._staged, [], 0
        if not staged:
            return
        records = np.array([packed.records for packed in staged]).T
        sizes = np.diff([packed.bounds for packed in staged]).T
        for b in np.flatnonzero(records.any(axis=1)).tolist():
            # One key may have nearly all the pairs, and a block is unpacked whole.
            small = sizes[b].sum() <= BLOCK_BYTES
            for start, stop in [(0, len(staged))] if small else runs_within(sizes[b], BLOCK_BYTES):
                parts = [data[bounds[b] : bounds[b + 1]] for data, bounds, _ in staged[start:stop]]
                self._disk.add(
                    b, [np.concatenate(parts), records[b, start:stop].sum(keepdims=True)]
                )

    def process[Result](
        self, task: Callable[[Spans, Spans], Result], condense: Condense, each: int, purpose: str
    ) -> Generator[Result]:
        """Run `task` on groups that take `each` bytes, and hold every pair of their keys.

        `condense` gives fewer pairs with the same meaning, for a key with too many for one group.
        """
        self.flush()
        budget = self._budget
        with Buckets(budget.scratch) as heavy:
            with budget.share(each, each, purpose, recycling=True) as share:
                calls = ((group, task, each, heavy, (group[0],)) for group in self._groups(each))
                with closing(share.map(self._work, calls)) as done:
                    yield from chain.from_iterable(done)
            for number in heavy.numbers():
                yield task(*self._fold(heavy.refs(number), condense, purpose))

    def _groups(self, each: int) -> Iterator[list[int]]:
        filled = np.flatnonzero(self._records)
        sizes = _group_bytes(self._bytes[filled], self._records[filled])
        return (filled[start:stop].tolist() for start, stop in runs_within(np.asarray(sizes), each))

    def _work[Result](
        self,
        group: list[int],
        task: Callable[[Spans, Spans], Result],
        each: int,
        heavy: Buckets,
        path: tuple[int, ...],
    ) -> list[Result]:
        check_stop()
        size, records = int(self._bytes[group].sum()), int(self._records[group].sum())
        blocks = chain.from_iterable(map(self._disk.read, group))
        if _group_bytes(size, records) <= each:
            data, at = np.empty(size, np.uint8), 0
            for piece, _ in blocks:
                data[at : at + len(piece)] = piece
                at += len(piece)
            return [task(*unpack_pairs(data, records))]
        if self._level and records > 0.9 * self.records:  # hashing again would not split it
            for block in blocks:
                heavy.add(int.from_bytes(np.array([1, *path], ">u2").tobytes()), block)
            return []
        buckets = bucket_count(_group_bytes(size, records), each)
        with PairSpill(self._budget, buckets, each // 8, self._level + 1) as inner:
            for keys, values in _sections(blocks, each // 256):
                inner.add(pack_pairs(keys, values, buckets, inner._level))
            inner.flush()
            parts = inner._groups(each)
            return [r for p in parts for r in inner._work(p, task, each, heavy, (*path, p[0]))]

    def _fold(
        self, refs: Iterable[FileRef], condense: Condense, purpose: str
    ) -> tuple[Spans, Spans]:
        """Condense a group whenever it has grown by a quarter, with the whole budget."""
        pieces: list[NDArray[np.uint8]] = []
        size = records = 0
        limit = MIB // 4
        blocks = list(refs)
        self._budget.measure()
        for number, ref in enumerate(blocks, 1):
            data, (count,) = ref.read()
            pieces.append(data)
            size, records = size + len(data), records + int(count)
            if size > limit or number == len(blocks):
                trim_heap()
                if (need := _group_bytes(size, records) * HEAP_GAPS) > self._budget.free:
                    growth = len(blocks) / number  # if the rest holds as many different pairs
                    self._budget.require(int(need * growth * ESTIMATE_MARGIN), purpose)
                pairs = unpack_pairs(np.concatenate(pieces), records)
                pieces.clear()
                packed = pack_pairs(*condense(*pairs))
                pieces, size, records = [packed.data], len(packed.data), int(packed.records[0])
                limit = max(limit, size * 5 // 4)
                del pairs, packed
        return unpack_pairs(pieces[0], records)

    def close(self) -> None:
        self._staged.clear()
        self._disk.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _sections(
    blocks: Iterable[list[NDArray[np.uint8]]], records: int
) -> Iterator[tuple[Spans, Spans]]:
    for data, (count,) in blocks:
        check_stop()
        keys, values = unpack_pairs(data, count)
        for start in range(0, count, records):
            part = slice(start, start + records)
            yield keys.take(part), values.take(part)
