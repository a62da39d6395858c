"""Checksummed blocks of arrays in append-only files. A reference is small and can travel."""

import os
import struct
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import xxhash
from numpy.typing import NDArray

from tallytree.errors import cannot_write, damaged
from tallytree.resources.scratch import ledger_of
from tallytree.resources.system import ask_ahead, open_file, read_at, surely_cached_bytes

Array = NDArray[Any]
# A block is: checksum of the rest, number of arrays, (type, length) of each, then each array,
# padded to 8 bytes. All little-endian.
_START = struct.Struct("<QQ")
_ARRAY = struct.Struct("<8sQ")
JOINED_BYTES = 1 << 17  # below this, a copy costs less than a call to the system for each array


class Ref(Protocol):
    """Where a block is: in a file, or in LMDB."""

    @property
    def size(self) -> int: ...

    def read(self) -> list[Array]: ...


def _pieces(arrays: Sequence[Array]) -> list[Any]:
    """The buffers that follow the checksum in the block of these one-dimensional arrays."""
    headers = (_ARRAY.pack(array.dtype.str.encode(), len(array)) for array in arrays)
    pieces: list[Any] = [b"".join([len(arrays).to_bytes(8, "little"), *headers])]
    for array in arrays:
        pieces += [np.ascontiguousarray(array).view(np.uint8).data, bytes(-array.nbytes % 8)]
    return pieces


def pack(arrays: Sequence[Array]) -> list[Any]:
    """The buffers that, one after another, make the block. They share the arrays' memory."""
    pieces, checksum = _pieces(arrays), xxhash.xxh3_64()
    for piece in filter(len, pieces):
        checksum.update(piece)
    return [checksum.intdigest().to_bytes(8, "little") + pieces[0], *pieces[1:]]


@cache
def _dtype(name: bytes) -> np.dtype:
    return np.dtype(name.rstrip(b"\0").decode())


def unpack(block: memoryview, where: object) -> list[Array]:
    """Views of the arrays in a block, once its checksum holds."""
    checksum, count = _START.unpack_from(block) if len(block) >= _START.size else (None, 0)
    if checksum != xxhash.xxh3_64_intdigest(block[8:]):
        raise damaged(where)
    arrays, position = [], _START.size + count * _ARRAY.size
    for dtype, length in _ARRAY.iter_unpack(block[_START.size : position]):
        arrays.append(np.frombuffer(block, _dtype(dtype), length, position))
        position += -(-arrays[-1].nbytes // 8) * 8
    return arrays


class FileRef(NamedTuple):
    path: str
    offset: int
    size: int

    def read(self) -> list[Array]:
        block = np.empty(self.size, np.uint8)
        try:
            got = read_at(self.path, self.offset, block.data)
        except FileNotFoundError:
            raise damaged(self.path) from None
        return unpack(block.data[:got], self.path)


def expect(refs: Sequence[Ref], at: int) -> None:
    """The block at this place, if there is one, will soon be read."""
    if at < len(refs) and isinstance(ref := refs[at], FileRef):
        if len(refs) * ref.size < surely_cached_bytes():
            return
        with suppress(OSError), open(ref.path, "rb", 0) as file:
            ask_ahead(file.fileno(), ref.offset, ref.size)


class BlockFile:
    """A new file with a name of its own, so a task that runs twice overwrites nothing.

    It is created by the first `put`, and each block can be read as soon as it has been put.
    """

    def __init__(self, folder: Path | str) -> None:
        self.number = int.from_bytes(os.urandom(8)) >> 1
        self.path = self.path_of(folder, self.number)
        self.size = 0
        self._file: int | None = None
        self._ledger = ledger_of(folder)

    @staticmethod
    def path_of(folder: Path | str, number: int) -> str:
        return f"{folder}{os.sep}{number:016x}.blocks"

    def put(self, arrays: Sequence[Array]) -> FileRef:
        start, pieces = self.size, pack(arrays)
        size = sum(map(len, pieces))
        if size < JOINED_BYTES:
            pieces = [memoryview(b"".join(pieces))]
        if self._ledger:
            self._ledger.draw(size)
        try:
            if self._file is None:
                self._file = self._open()
            for piece in pieces:
                while len(piece):
                    written = os.write(self._file, piece)
                    piece, self.size = piece[written:], self.size + written
        except OSError as error:
            raise cannot_write(self.path, error.strerror) from None
        return FileRef(self.path, start, self.size - start)

    def _open(self) -> int:
        file = open_file(self.path, os.O_WRONLY | os.O_CREAT)
        os.lseek(file, self.size, os.SEEK_SET)  # for one that was closed in between
        return file

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
