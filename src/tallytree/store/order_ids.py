"""The ids of a load's orders, kept so that a later load of the same orders is noticed.

A load keeps a digest of each id, ascending, in blocks of a page or two. It also keeps the range of
the numbers in each column of its key, which spares looking at it at all where ids count up.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from tallytree.blocks.environment import Environment
from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.refs import largest_bytes
from tallytree.blocks.spans import Spans
from tallytree.blocks.spill import Buckets
from tallytree.errors import InputError
from tallytree.labels.dictionary import digest_spans
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.sources.spooler import Spooler
from tallytree.store.layout import ID_INDEX_KEY, LoadFiles, id_key
from tallytree.store.manifest import Load
from tallytree.store.readings import ORDER_LINES
from tallytree.units import plural

BLOCK_IDS = 1016  # which with their header fill two pages
BLOCKS_AT_ONCE = 32
PURPOSE = "the ids of the orders"


class OrderIds:
    def __init__(self, spooler: Spooler, budget: Budget) -> None:
        self._texts, self._budget = spooler.total.ids, budget
        self.ranges = [list(own) for own in spooler.total.id_ranges]
        orders = sum(chunk.rows for chunk in spooler.total.chunks)
        self._count = -(-8 * orders // budget.sizes.sorted_ids)
        self._bytes = 6 * 8 * orders // self._count + 4 * largest_bytes(self._texts)
        self._buckets = Buckets(budget.scratch)

    def __enter__(self) -> Self:
        edges = np.array([(at << 64) // self._count for at in range(self._count)], np.uint64)
        with self._budget.reserve(self._bytes, PURPOSE):
            for _, digests in self._digests():
                digests.sort()
                bounds = pairwise([*np.searchsorted(digests, edges).tolist(), len(digests)])
                for bucket, (start, stop) in enumerate(bounds):
                    if start < stop:
                        self._buckets.add(bucket, [digests[start:stop]])
        return self

    def __exit__(self, *exception: object) -> None:
        self._buckets.close()

    def refuse_shared(self, files: LoadFiles, loads: Sequence[Load]) -> None:
        for number, load in enumerate(loads if self._texts else (), 1):
            ranges = zip(self.ranges, load.id_ranges, strict=False)
            if not load.id_index_bytes or any(a[1] < b[0] or b[1] < a[0] for a, b in ranges):
                continue
            count = example = 0
            with self._budget.reserve(self._bytes + 2 * load.id_index_bytes, PURPOSE):
                for shared in self._shared_with(files, load):
                    count, example = count + len(shared), int(shared[0])
            if count:
                raise InputError(
                    f"Load {number} of the store has {plural(count, 'id')} of these orders too, "
                    f"such as {self._spelt(example)}. An order whose lines span two loads would "
                    "count as two: load whole orders, or all their files at once. If the ids were "
                    "used again, as when a till restarts its numbers, pass --new-orders."
                )
        if self._texts and any(
            not old.id_index_bytes and ORDER_LINES.search(old.read_as) for old in loads
        ):
            progress.say(
                "Loads of format version 1 kept no ids, so an order begun in one is not noticed."
            )

    def write(self, environment: Environment) -> int:
        """Returns the size of their index, which has each block's first digest and its size."""
        firsts: list[Array] = []
        sizes: list[Array] = []
        written = 0
        with self._budget.reserve(self._bytes, PURPOSE):
            for digests in self._ascending():
                firsts.append(digests[::BLOCK_IDS].copy())
                blocks = np.split(digests, range(BLOCK_IDS, len(digests), BLOCK_IDS))
                for start in range(0, len(blocks), BLOCKS_AT_ONCE):
                    some = enumerate(blocks[start : start + BLOCKS_AT_ONCE], written + start)
                    sizes.append(
                        np.array(
                            environment.put({id_key(at): [block] for at, block in some}), np.uint16
                        )
                    )
                written += len(blocks)
        if not written:
            return 0
        return environment.put({ID_INDEX_KEY: [np.concatenate(firsts), np.concatenate(sizes)]})[0]

    def _digests(self) -> Iterator[tuple[Labels, Array]]:
        for ref in self._texts:
            texts = Labels.of_block(ref.read())
            yield texts, digest_spans(Spans.of(texts))

    def _ascending(self) -> Iterator[Array]:
        for bucket in self._buckets.numbers():
            yield np.sort(np.concatenate([digests for (digests,) in self._buckets.read(bucket)]))

    def _shared_with(self, files: LoadFiles, load: Load) -> Iterator[Array]:
        """Reads only the blocks in which a new id would lie."""
        firsts, sizes = files.ref(load, ID_INDEX_KEY, load.id_index_bytes).read()
        for digests in self._ascending():
            blocks = np.searchsorted(firsts, digests, "right") - 1
            wanted, starts = np.unique(blocks, return_index=True)
            for block, (start, stop) in zip(
                wanted.tolist(), pairwise([*starts.tolist(), len(digests)]), strict=True
            ):
                if block >= 0:
                    (old,), new = (
                        files.ref(load, id_key(block), int(sizes[block])).read(),
                        digests[start:stop],
                    )
                    if len(shared := new[old[np.searchsorted(old, new, "right") - 1] == new]):
                        yield shared

    def _spelt(self, digest: int) -> str:
        texts, digests = next(found for found in self._digests() if digest in found[1])
        key = texts.take(np.flatnonzero(digests == digest)).text.tobytes()
        parts = [key] if len(self.ranges) == 1 else []
        while len(parts) < len(self.ranges) and key:  # each part of a key follows its length
            parts.append(key[1 : 1 + key[0]])
            key = key[1 + key[0] :]
        return ", ".join(repr(part.decode(errors="replace")[:60]) for part in parts)
