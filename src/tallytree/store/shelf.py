"""Where a wave's partitions wait to be mined: LMDB, or plain files that a cluster can share."""

from __future__ import annotations

import itertools
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from tallytree.blocks.files import Array, BlockFile, FileRef, Ref, cannot_write
from tallytree.errors import LimitError
from tallytree.resources.scratch import folder_bytes
from tallytree.resources.site import Site
from tallytree.store.environment import Environment
from tallytree.units import format_bytes


class Shelf(Protocol):
    """A block's place is three integers, so that a large wave's index stays small."""

    def put(self, blocks: Sequence[Sequence[Array]]) -> list[tuple[int, int, int]]: ...

    def ref(self, volume: int, position: int, size: int) -> Ref: ...

    def size(self) -> int:
        """The bytes that it takes on disk."""

    def close(self) -> None: ...


@contextmanager
def open_shelf(size: int, site: Site) -> Iterator[Shelf]:
    """A shelf for about `size` bytes, deleted afterwards."""
    if size > max(site.disk_bytes, 0):
        raise LimitError(
            f"One partition needs {format_bytes(size)} of scratch space, and "
            f"{format_bytes(max(site.disk_bytes, 0))} is left. Pass a larger --max-scratch, "
            "or --scratch DIR on a larger disk, or raise the threshold."
        )
    folder = site.folder / f"wave-{os.urandom(8).hex()}"
    try:
        folder.mkdir()
    except OSError as error:
        raise cannot_write(folder, error.strerror) from None
    try:
        with closing(FileShelf(folder) if site.shared else LmdbShelf(folder)) as shelf:
            yield shelf
    finally:
        shutil.rmtree(folder, ignore_errors=True)


class LmdbRef(NamedTuple):
    environment: Environment
    key: bytes
    size: int

    def read(self) -> list[Array]:
        return self.environment.get(self.key, self.size)


class LmdbShelf:
    """An environment of its own, because deleting keys gives no disk space back."""

    def __init__(self, folder: Path) -> None:
        self._environment = Environment(folder / "partitions.mdb")
        self._serials = itertools.count()

    def put(self, blocks: Sequence[Sequence[Array]]) -> list[tuple[int, int, int]]:
        serials = [next(self._serials) for _ in blocks]
        keys = (serial.to_bytes(8) for serial in serials)
        sizes = self._environment.put(dict(zip(keys, blocks, strict=True)))
        return [(0, serial, size) for serial, size in zip(serials, sizes, strict=True)]

    def ref(self, volume: int, position: int, size: int) -> Ref:
        return LmdbRef(self._environment, position.to_bytes(8), size)

    def size(self) -> int:
        return self._environment.path.stat().st_size

    def close(self) -> None:
        self._environment.close()


class FileShelf(NamedTuple):
    """Files that never change once written. LMDB must not live on a network file system."""

    folder: Path

    def put(self, blocks: Sequence[Sequence[Array]]) -> list[tuple[int, int, int]]:
        with BlockFile(self.folder) as file:
            return [(file.number, *file.put(block)[1:]) for block in blocks]

    def ref(self, volume: int, position: int, size: int) -> Ref:
        return FileRef(BlockFile.path_of(self.folder, volume), position, size)

    def size(self) -> int:
        return folder_bytes(self.folder)

    def close(self) -> None:
        pass
