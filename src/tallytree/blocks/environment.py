"""An LMDB environment of checksummed blocks, whose pages do not pile up in memory."""

import itertools
import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import lmdb

from tallytree.blocks.files import Array, pack, unpack
from tallytree.errors import InputError, RunError, cannot_write, damaged
from tallytree.resources.scratch import ledger_of
from tallytree.resources.system import ask_ahead, open_file, surely_cached_bytes
from tallytree.units import KIB, MIB

# Pages reached through the map count as resident, and each visit maps some neighbours too.
VISIT_BYTES = 128 * KIB
MAPPED_BYTES = MIB // 4
SERIAL_BITS = 24
DAMAGE = lmdb.InvalidError, lmdb.CorruptedError, lmdb.VersionMismatchError, lmdb.PageNotFoundError


def file_identity(path: Path) -> tuple[int, int]:
    """The same under any name. Says why a stored file cannot be read, which LMDB does not."""
    try:
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
    except FileNotFoundError:
        if path.parent.is_dir():
            raise damaged(path) from None
        raise RunError(f"{path.parent} was moved or deleted while it was in use.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return status.st_dev, status.st_ino


def _packed(arrays: Sequence[Array]) -> bytes:
    """Blocks are small, and NumPy would spend longer handing the GIL over than copying."""
    return b"".join(pack(arrays))


class Environment:
    """Threads may share it. Each transaction is short, so that the map can be dropped between."""

    def __init__(
        self, path: Path, *, readonly: bool = False, mode: int = 0o600, most_mapped: int = 0
    ) -> None:
        self.path, self._most_mapped = path, max(most_mapped, MAPPED_BYTES)
        self._lock = threading.Lock()
        self._mapped, self._ledger = 0, ledger_of(path)
        self._readonly, self._mode, self._map_size = readonly, mode, MIB
        self._serials = itertools.count()
        self._lmdb = self._open(writing=not readonly)
        self._file = open_file(path, os.O_RDONLY)
        self._close_file = weakref.finalize(self, os.close, self._file)
        info = self._lmdb.info()
        self._map_size = info["map_size"]
        self._page_size: int = self._lmdb.stat()["psize"]
        self._length = (info["last_pgno"] + 1) * self._page_size

    def _open(self, writing: bool) -> Any:
        """A writer's buffers take some megabytes."""
        self._writing = writing
        try:
            return lmdb.open(
                str(self.path),
                subdir=False,
                map_size=self._map_size,
                readonly=not writing,
                lock=False,
                sync=False,
                readahead=self._readonly,
                meminit=False,
                mode=self._mode,
                max_spare_txns=0,
            )
        except lmdb.Error as error:
            if not self._readonly:
                raise cannot_write(self.path, _reason(error)) from None
            if isinstance(error, DAMAGE) or not self.path.stat().st_size:
                raise damaged(self.path) from None
            raise RunError(f"Cannot open {self.path}: {str(error).rpartition(': ')[2]}.") from None

    def put(self, blocks: dict[int, Sequence[Array]]) -> list[int]:
        """Write the blocks in one transaction, which waits in memory until its end. Their sizes."""
        return self._put(list(blocks), list(map(_packed, blocks.values())))

    def append(self, blocks: Sequence[Sequence[Array]]) -> list[tuple[int, int]]:
        """Like `put`, with keys that tell about where each block lies. Their keys and sizes.

        LMDB does not say that, and would fetch a block from the disk one page at a time.
        """
        values, keys, page = list(map(_packed, blocks)), [], self._length // self._page_size
        for value in values:
            keys.append(page << SERIAL_BITS | next(self._serials) % (1 << SERIAL_BITS))
            page += (len(value) // self._page_size + 1) * (2 * len(value) > self._page_size)
        return list(zip(keys, self._put(keys, values), strict=True))

    def expect(self, key: int, size: int) -> None:
        """A block that was appended will soon be read."""
        if self._length > surely_cached_bytes():
            ask_ahead(
                self._file, (key >> SERIAL_BITS) * self._page_size, size + 5 * self._page_size
            )

    def _put(self, keys: Sequence[int], blocks: Sequence[bytes]) -> list[int]:
        values = [(key.to_bytes(8), block) for key, block in zip(keys, blocks, strict=True)]
        sizes = list(map(len, blocks))
        if self._ledger:
            self._ledger.draw(sum(sizes) + self._page_size * (len(sizes) + 2))
        with self._visit(VISIT_BYTES // 2, writing=not self._readonly):
            needed = self._length + sum(sizes) + 2 * self._page_size * len(sizes) + MIB
            try:
                if needed > self._map_size:
                    self._map_size = -(-needed * 5 // 4 // MIB) * MIB
                    self._lmdb.set_mapsize(self._map_size)
                with self._lmdb.begin(write=True) as transaction:
                    transaction.cursor().putmulti(values)
            except lmdb.Error as error:
                raise cannot_write(self.path, _reason(error)) from None
            self._length = (self._lmdb.info()["last_pgno"] + 1) * self._page_size
        return sizes

    def get(self, keys: Sequence[int], size: int) -> list[Array]:
        """The arrays of these blocks, which must come to `size` bytes."""
        blocks, left = [], size
        with self._visit(size + VISIT_BYTES * len(keys)):
            try:
                with self._lmdb.begin(buffers=True) as transaction:
                    for key in keys:
                        value = transaction.get(key.to_bytes(8), b"")
                        if (left := left - len(value)) >= 0:
                            blocks.append(memoryview(bytearray(value)))
            except lmdb.Error:
                raise damaged(self.path) from None
        if left:
            raise damaged(self.path)
        return [array for block in blocks for array in unpack(block, self.path)]

    def release_memory(self) -> None:
        """LMDB keeps its buffers until it is closed. The next visit opens it again."""
        with self._lock:
            self._close_lmdb()

    def _close_lmdb(self) -> None:
        if self._lmdb is not None:
            self._lmdb.close()
        self._lmdb, self._mapped = None, 0

    def close(self) -> None:
        self.release_memory()
        self._close_file()
        with suppress(FileNotFoundError):  # on Windows, a file is as long as its map
            if not self._readonly and self.path.stat().st_size > self._length:
                os.truncate(self.path, self._length)

    @contextmanager
    def _visit(self, size: int, *, writing: bool = False) -> Iterator[None]:
        with self._lock:
            # Reading past the end of a mapped file would kill the process.
            if os.fstat(self._file).st_size < self._length:
                raise damaged(self.path)
            if writing and not self._writing:
                self._close_lmdb()
            if self._lmdb is None:
                self._lmdb = self._open(writing)
            yield
            self._mapped += size
            if self._mapped > self._most_mapped:
                self._lmdb.set_mapsize(self._map_size)  # maps the file afresh
                self._mapped = 0


class LmdbRef(NamedTuple):
    """Some blocks that were appended."""

    environment: Environment
    keys: Sequence[int]
    sizes: Sequence[int]

    @property
    def size(self) -> int:
        return sum(self.sizes)

    def read(self) -> list[Array]:
        for key, size in zip(self.keys, self.sizes, strict=True):
            self.environment.expect(key, size)
        return self.environment.get(self.keys, self.size)


def _reason(error: Any) -> str:
    # LMDB reports a write that was cut short as an I/O error.
    return f"{str(error).rpartition(': ')[2]} (is the disk full?)"
