"""Bundles stay in memory while there is room, and go to a store in large blocks when not."""

import threading
from array import array
from collections.abc import Sequence

import numpy as np

from tallytree.blocks.files import Array, Ref
from tallytree.ptree.partition_store import HeldRef, PartitionStore

ARRAY_BYTES = 128


class TooLarge(Exception):
    """The partitions have passed the size that was allowed for them."""


class BundleKeeper:
    """Threads may share it. `room` is for memory, and `most` for the store."""

    def __init__(
        self, store: PartitionStore, partitions: int, block: int, room: int, most: int
    ) -> None:
        self._store, self._block, self._room, self._left = store, block, room, most
        self._held: list[list[Array]] = [[] for _ in range(partitions)]
        self._sizes = np.zeros(partitions, np.int64)
        self._places = [array("q") for _ in range(partitions)]
        self._lock = threading.Lock()

    @property
    def nbytes(self) -> int:
        return int(self._sizes.sum()) + sum(8 * len(places) for places in self._places)

    @property
    def has_stored(self) -> bool:
        return any(self._places)

    def add(self, number: int, bundle: Array) -> None:
        with self._lock:
            self._held[number].append(bundle)
            self._sizes[number] += bundle.nbytes + ARRAY_BYTES
        self._store_surplus()

    def store_all(self) -> Sequence[Sequence[int]]:
        """The places of each partition's blocks, for another keeper to adopt."""
        self._room = 0
        self._store_surplus()
        return self._places

    def adopt(self, places: Sequence[Sequence[int]]) -> None:
        for own, more in zip(self._places, places, strict=True):
            own.extend(more)

    def _store_surplus(self) -> None:
        while leaving := self._block_to_store():
            number, block = leaving
            (place,) = self._store.put([[block]])
            with self._lock:
                self._places[number].extend(place)

    def _block_to_store(self) -> tuple[int, Array] | None:
        with self._lock:
            if self._sizes.sum() <= self._room:
                return None
            held, size = self._held[number := int(self._sizes.argmax())], 0
            parts: list[Array] = []
            while held and (not parts or size + held[-1].nbytes <= self._block):
                parts.append(held.pop())
                size += parts[-1].nbytes
            self._sizes[number] -= size + ARRAY_BYTES * len(parts)
            self._left -= size
            if self._left < 0:
                raise TooLarge
        return number, np.concatenate(parts)

    def refs(self, number: int) -> list[Ref]:
        places = np.array(self._places[number], np.int64).reshape(-1, 3).tolist()
        return [*self._store.refs(places, self._block), *map(HeldRef, self._held[number])]
