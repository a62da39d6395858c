"""A file or standard input as UTF-8 bytes, whatever its compression and stated encoding."""

from __future__ import annotations

import codecs
import io
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from tallytree.errors import InputError
from tallytree.units import KIB, MIB

STDIN = Path("-")
MAGIC = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
COMPRESSED_SUFFIXES = {".gz", ".bz2", ".xz", ".zst"}
PIECE_BYTES = 64 * KIB


class Pieces(io.RawIOBase):
    """A readable file made of pieces of bytes."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces, self._rest = iter(pieces), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._rest:
            if (piece := next(self._pieces, None)) is None:
                return 0
            self._rest = memoryview(piece)
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


class Stream:
    """Bytes that can be put back. `offset` counts those handed out."""

    def __init__(self, name: str, file: Any) -> None:
        self.name, self.offset = name, 0
        self.size: int | None = None  # on disk, if this is a regular file
        self.compression: str | None = None
        self.plain = False  # whether `offset` is a position in a file that can be read again
        self.decoder_bytes = 0
        self._file = self._raw = file
        self._ahead = b""
        self._open = ExitStack()
        self._damage: tuple[type[Exception], ...] = (OSError,)

    @classmethod
    def open(cls, path: Path, encoding: str = "utf-8") -> Stream:
        stream = cls(name_of(path), None)
        try:
            stream._start(path, codec_name(encoding))
        except BaseException:
            stream.close()
            raise
        return stream

    def _start(self, path: Path, encoding: str) -> None:
        try:
            raw = sys.stdin.buffer if path == STDIN else self._open.enter_context(open(path, "rb"))  # noqa: SIM115
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        self._file = self._raw = raw
        if path != STDIN and stat.S_ISREG((status := os.fstat(raw.fileno())).st_mode):
            self.size = status.st_size
        start = self.peek(KIB)
        self.compression = next((kind for kind in MAGIC if re.match(MAGIC[kind], start)), None)
        if self.compression:
            self._file = self._open.enter_context(self._decompress(self._remainder(), start))
        if encoding != "utf-8":
            self._file = io.BufferedReader(Pieces(_transcode(self._remainder(), encoding)))
        self.plain = self.size is not None and self._file is raw

    def _remainder(self) -> io.BufferedReader:
        """Hand what has not been read to a decoder."""
        ahead, file, self._ahead = self._ahead, self._file, b""

        def pieces() -> Iterator[bytes]:
            yield ahead
            while piece := file.read(PIECE_BYTES):
                yield piece

        return io.BufferedReader(Pieces(pieces()), PIECE_BYTES)

    def _decompress(self, file: Any, start: bytes) -> Any:
        if self.compression == "gzip":
            import gzip
            import zlib

            self._damage += (EOFError, zlib.error)
            return gzip.open(file)
        if self.compression == "bzip2":
            import bz2

            self._damage, self.decoder_bytes = (OSError, EOFError), 4 * MIB
            return bz2.open(file)
        if self.compression == "xz":
            import lzma

            self._damage += (EOFError, lzma.LZMAError)
            for limit in (size * MIB for size in (2, 3, 5, 9, 17, 33, 65, 129, 257, 513, 1537)):
                with suppress(lzma.LZMAError):
                    lzma.LZMADecompressor(memlimit=limit).decompress(start, 1)
                    self.decoder_bytes = limit
                    break
            return lzma.open(file)
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        self._damage += (EOFError, zstd.ZstdError)
        window = zstd.DecompressionParameter.window_log_max
        for bits in range(21, 32):
            with suppress(zstd.ZstdError):
                zstd.ZstdDecompressor(options={window: bits}).decompress(start[:18], 1)
                self.decoder_bytes = (1 << bits) + MIB
                break
        return zstd.open(file, options={window: max(bits, 23)})

    def read(self, size: int) -> bytes:
        """Fewer than `size` bytes only at the end."""
        data, self._ahead = self._ahead[:size], self._ahead[size:]
        try:
            if len(data) < size:
                data += self._file.read(size - len(data))
        except self._damage as error:
            if not self.compression or getattr(error, "errno", None):
                raise InputError(f"Cannot read {self.name}: {error}.") from None
            raise InputError(
                f"{self.name} is a damaged or truncated {self.compression} file ({error}). "
                "Copy or make it again."
            ) from None
        self.offset += len(data)
        return data

    def unread(self, data: bytes) -> None:
        self._ahead = data + self._ahead
        self.offset -= len(data)

    def peek(self, size: int) -> bytes:
        self.unread(data := self.read(size))
        return data

    def skip_to(self, offset: int) -> None:
        if self.plain:
            self._ahead, self.offset = b"", self._file.seek(offset)
        while self.offset < offset and self.read(min(PIECE_BYTES, offset - self.offset)):
            pass

    def position(self) -> int:
        """How far into `size` the reading has come."""
        return self.offset if self.plain or self.size is None else self._raw.tell()

    def close(self) -> None:
        self._open.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def suffix_of(path: Path) -> str:
    """The suffix before that of any compression, in lower case."""
    inner = Path(path.stem) if path.suffix.lower() in COMPRESSED_SUFFIXES else path
    return inner.suffix.lower()


def codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)
        "a".encode(encoding)
    except (LookupError, UnicodeError):
        raise InputError(
            f"--encoding: {encoding!r} is not a known encoding. Try cp1252, latin-1 or utf-16."
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def _transcode(file: Any, encoding: str) -> Iterator[bytes]:
    """An undecodable byte becomes invalid UTF-8, which the reader then refuses with its line."""
    decoder = codecs.getincrementaldecoder(encoding)()
    while True:
        piece, state = file.read(PIECE_BYTES), decoder.getstate()
        try:
            yield decoder.decode(piece, not piece).encode()
        except UnicodeError as error:
            decoder.setstate(state)
            with suppress(UnicodeError):
                yield decoder.decode(piece[: max(0, getattr(error, "start", 0) - 4)]).encode()
            yield b"\xff\n"
            return
        if not piece:
            return
