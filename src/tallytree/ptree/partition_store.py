"""Where a wave's partitions wait to be mined: LMDB, or plain files that a cluster can share."""

from __future__ import annotations

import itertools
import os
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from tallytree.blocks.environment import VISIT_BYTES, Environment, LmdbRef
from tallytree.blocks.files import Array, BlockFile, FileRef, Ref
from tallytree.errors import cannot_write
from tallytree.ptree.limits import MiningLimits
from tallytree.resources.scratch import folder_bytes

Places = Sequence[list[int]]


class PartitionStore(Protocol):
    """A block's place is three integers, so that a large wave's index stays small."""

    def put(self, blocks: Sequence[Sequence[Array]]) -> list[tuple[int, int, int]]: ...

    def refs(self, places: Places, most: int) -> list[Ref]:
        """One reference may stand for several blocks, up to `most` bytes, and give all arrays."""

    def size(self) -> int:
        """The bytes that it takes on disk."""

    def close(self) -> None: ...


@contextmanager
def open_partition_store(limits: MiningLimits) -> Iterator[PartitionStore]:
    """It is deleted afterwards."""
    folder = limits.folder / f"wave-{os.urandom(8).hex()}"
    try:
        folder.mkdir()
    except OSError as error:
        raise cannot_write(folder, error.strerror) from None
    try:
        with closing(
            FilePartitions(folder) if limits.shared else LmdbPartitions(folder, limits.workers)
        ) as store:
            yield store
    finally:
        shutil.rmtree(folder, ignore_errors=True)


class LmdbPartitions:
    """Environments of its own, because deleting keys gives no disk space back.

    An environment has one writer at a time, so there is one volume for each worker.
    """

    def __init__(self, folder: Path, workers: int) -> None:
        self._folder, self._workers = folder, workers
        self._volumes: dict[int, Environment] = {}
        self._serials, self._turns = itertools.count(), itertools.count()
        self._thread, self._lock = threading.local(), threading.Lock()

    def put(self, blocks: Sequence[Sequence[Array]]) -> list[tuple[int, int, int]]:
        with self._lock:
            if not hasattr(self._thread, "volume"):
                self._thread.volume = next(self._turns) % self._workers
            if (volume := self._thread.volume) not in self._volumes:
                self._volumes[volume] = Environment(self._folder / f"partitions-{volume}.mdb")
        serials = [next(self._serials) for _ in blocks]
        sizes = self._volumes[volume].put(dict(zip(serials, blocks, strict=True)))
        return [(volume, serial, size) for serial, size in zip(serials, sizes, strict=True)]

    def refs(self, places: Places, most: int) -> list[Ref]:
        refs: list[Ref] = []
        for volume, own in itertools.groupby(sorted(places), key=lambda place: place[0]):
            keys: list[int] = []
            total = 0
            for _, serial, size in own:
                if keys and (total + size > most or len(keys) * VISIT_BYTES >= 4 * most):
                    refs.append(LmdbRef(self._volumes[volume], keys, total))
                    keys, total = [], 0
                keys.append(serial)
                total += size
            refs.append(LmdbRef(self._volumes[volume], keys, total))
        return refs

    def size(self) -> int:
        return folder_bytes(self._folder)

    def close(self) -> None:
        for environment in self._volumes.values():
            environment.close()


class FilePartitions(NamedTuple):
    """Files that never change once written. LMDB must not live on a network file system."""

    folder: Path

    def put(self, blocks: Sequence[Sequence[Array]]) -> list[tuple[int, int, int]]:
        with BlockFile(self.folder) as file:
            return [(file.number, *file.put(block)[1:]) for block in blocks]

    def refs(self, places: Places, most: int) -> list[Ref]:
        return [FileRef(BlockFile.path_of(self.folder, file), *rest) for file, *rest in places]

    def size(self) -> int:
        return folder_bytes(self.folder)

    def close(self) -> None:
        pass
