"""A file or standard input as UTF-8 bytes, whatever its compression and stated encoding."""

import codecs
import io
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Self

from tallytree.errors import InputError
from tallytree.sources.text.compression import (
    CODECS,
    PIECE_BYTES,
    DecoderTooLarge,
    compression_of,
    decompressed,
)
from tallytree.sources.text.problems import UNREADABLE

STDIN = Path("-")
COMPRESSED_SUFFIXES = {".gz", ".bz2", ".xz", ".zst"}

codecs.register_error(
    "tallytree-unreadable",
    lambda error: (UNREADABLE.decode(errors="surrogateescape"), error.end),
)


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
        self.decoder_bytes = 0  # the most that a member has needed so far
        self.decoder_limit = 0
        self._file = self._raw = file
        self._ahead = b""
        self._open = ExitStack()

    @classmethod
    def open(cls, path: Path, encoding: str | None, decoder_limit: int) -> Stream:
        """Reading raises DecoderTooLarge at a member that needs more than `decoder_limit`."""
        stream = cls(name_of(path), None)
        stream.decoder_limit = decoder_limit
        try:
            stream._start(path, codec_name(encoding or "utf-8"))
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
        self.plain = self.size is not None
        self.compression = compression_of(self.peek(16))
        if self.compression:
            self.filter(self._decompress)
            self.peek(1)  # to learn what its decoder needs
        if encoding != "utf-8":
            self.filter(partial(self._transcode, encoding))

    def pieces_ahead(self, most: int) -> Iterator[bytes]:
        """The rest, without reading it: all of a plain file, and `most` bytes of any other."""
        if not self.plain:
            yield self.peek(most)
            return
        with open(self._raw.name, "rb") as file:
            file.seek(self.offset)
            yield from iter(partial(file.read, PIECE_BYTES), b"")

    def filter(self, convert: Callable[[Any], Iterable[bytes]]) -> None:
        """From here on, hand out what `convert` makes of the rest, which it gets as a file."""
        ahead, file, self._ahead = self._ahead, self._file, b""

        def pieces() -> Iterator[bytes]:
            yield ahead
            yield from iter(partial(file.read, PIECE_BYTES), b"")

        self._file = io.BufferedReader(Pieces(convert(io.BufferedReader(Pieces(pieces())))))
        self.plain = False

    def _decompress(self, file: Any) -> Iterator[bytes]:
        codec = CODECS[str(self.compression)][1]()
        damage: tuple[type[Exception], ...] = (EOFError, *codec.damage)
        try:
            yield from decompressed(file.read, codec, self._allow)
        except damage as error:
            if getattr(error, "errno", None):
                raise
            raise InputError(
                f"{self.name} is a damaged or truncated {self.compression} file ({error}). "
                "Copy or make it again."
            ) from None

    def _allow(self, size: int) -> None:
        if size > self.decoder_limit:
            raise DecoderTooLarge(self.name, size)
        self.decoder_bytes = max(self.decoder_bytes, size)

    def _transcode(self, encoding: str, file: Any) -> Iterator[bytes]:
        text = io.TextIOWrapper(file, encoding, "tallytree-unreadable", newline="")
        try:
            while piece := text.read(PIECE_BYTES):
                yield piece.encode(errors="surrogateescape")
        except UnicodeError as error:
            raise InputError(
                f"{self.name} is not in {encoding} ({error}). Check --encoding."
            ) from None

    def read(self, size: int) -> bytes:
        """Fewer than `size` bytes only at the end."""
        if self.plain and size > 8 * len(self._ahead) > 0:
            self.skip_to(self.offset)  # reading those again is quicker than joining
        data, self._ahead = self._ahead[:size], self._ahead[size:]
        try:
            if len(data) < size:
                data += self._file.read(size - len(data))
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error}.") from None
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
        self._file = None  # with its decoder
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
    except LookupError, UnicodeError:
        raise InputError(
            f"--encoding: {encoding!r} is not a known encoding. Try cp1252, latin-1 or utf-16."
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")
