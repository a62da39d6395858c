"""Where a wave's partitions wait to be mined: memory, LMDB, or files that a cluster shares."""

import itertools
import os
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from tallytree.blocks.environment import VISIT_BYTES, Environment, LmdbRef
from tallytree.blocks.files import Array, BlockFile, FileRef, Ref
from tallytree.blocks.pieces import runs_within
from tallytree.errors import cannot_write
from tallytree.ptree.limits import MiningLimits
from tallytree.resources.scratch import folder_bytes
from tallytree.resources.sizes import MAPPED_BLOCKS, partition_block

Places = Sequence[list[int]]
HELD = -1


class PartitionStore(Protocol):
    """A block's place is three integers, so that a large wave's index stays small."""

    def put(self, blocks: Sequence[Sequence[Array]]) -> list[tuple[int, int, int]]:
        """The parts of a block are 16-bit cells, and may come back joined."""

    def refs(self, places: Places, most: int) -> list[Ref]:
        """One reference may stand for several blocks, up to `most` bytes, and give all arrays."""

    def size(self) -> int:
        """The bytes that it takes on disk."""

    def release_memory(self) -> None:
        """Until it is next used."""

    def close(self) -> None: ...


@contextmanager
def open_partition_store(limits: MiningLimits, memory: Array | None) -> Iterator[PartitionStore]:
    """It fills the `memory` before it goes to the disk, and is deleted afterwards."""
    folder = limits.folder / f"wave-{os.urandom(8).hex()}"
    try:
        folder.mkdir()
    except OSError as error:
        raise cannot_write(folder, error.strerror) from None
    mapped = MAPPED_BLOCKS * partition_block(limits.workspace)
    try:
        with closing(
            FilePartitions(folder)
            if limits.shared
            else LmdbPartitions(folder, limits.workers, mapped)
        ) as store:
            yield store if memory is None else HeldPartitions(memory, store)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


class HeldRef(NamedTuple):
    bundle: Array

    @property
    def size(self) -> int:
        return self.bundle.nbytes

    def read(self) -> list[Array]:
        return [self.bundle]


class HeldPartitions:
    """Bundles in memory as long as there is room, and after that on another store."""

    def __init__(self, memory: Array, others: PartitionStore) -> None:
        self._cells, self._others = memory.view(np.uint16), others
        self._used, self._lock = 0, threading.Lock()

    def put(self, blocks: Sequence[Sequence[Array]]) -> list[tuple[int, int, int]]:
        sizes = [sum(map(len, block)) for block in blocks]
        with self._lock:
            fits, start = self._used + sum(sizes) <= len(self._cells), self._used
            self._used += sum(sizes) * fits
        if not fits:
            return self._others.put(blocks)
        arrays = [array for block in blocks for array in block]
        np.concatenate(arrays, out=self._cells[start : start + sum(sizes)])
        starts = itertools.accumulate(sizes, initial=start)
        return [(HELD, start, size) for start, size in zip(starts, sizes, strict=False)]

    def refs(self, places: Places, most: int) -> list[Ref]:
        held = [HeldRef(self._cells[at:][:size]) for where, at, size in places if where == HELD]
        return [*held, *self._others.refs([own for own in places if own[0] != HELD], most)]

    def size(self) -> int:
        return self._others.size()

    def release_memory(self) -> None:
        self._others.release_memory()

    def close(self) -> None:
        pass


class LmdbPartitions:
    """Environments of its own, because deleting keys gives no disk space back.

    An environment has one writer at a time, so there is one volume for each worker.
    """

    def __init__(self, folder: Path, workers: int, most_mapped: int = 0) -> None:
        self._folder, self._workers, self._most_mapped = folder, workers, most_mapped
        self._volumes: dict[int, Environment] = {}
        self._turns = itertools.count()
        self._thread, self._lock = threading.local(), threading.Lock()

    def put(self, blocks: Sequence[Sequence[Array]]) -> list[tuple[int, int, int]]:
        with self._lock:
            if not hasattr(self._thread, "volume"):
                self._thread.volume = next(self._turns) % self._workers
            if (volume := self._thread.volume) not in self._volumes:
                path = self._folder / f"partitions-{volume}.mdb"
                self._volumes[volume] = Environment(path, most_mapped=self._most_mapped)
        joined = [[np.frombuffer(b"".join(parts), np.uint16)] for parts in blocks]
        return [(volume, *place) for place in self._volumes[volume].append(joined)]

    def refs(self, places: Places, most: int) -> list[Ref]:
        refs: list[Ref] = []
        by_volume = sorted(places, key=itemgetter(0))
        for volume, own in itertools.groupby(by_volume, itemgetter(0)):
            _, keys, sizes = zip(*own, strict=True)
            for run in runs_within(np.maximum(sizes, VISIT_BYTES // 4), most):
                refs.append(LmdbRef(self._volumes[volume], keys[slice(*run)], sizes[slice(*run)]))
        return refs

    def size(self) -> int:
        return folder_bytes(self._folder)

    def release_memory(self) -> None:
        for environment in self._volumes.values():
            environment.release_memory()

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

    def release_memory(self) -> None:
        pass

    def close(self) -> None:
        pass
