"""Decompress every member of a file, in bounded memory."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from tallytree.units import KIB, MIB

PIECE_BYTES = 64 * KIB
MOST_DECODER_BYTES = 2050 * MIB
HEADER_BYTES = KIB  # enough to see what a member needs


class DecoderTooLarge(Exception):
    """A member needs `size` bytes to decompress, which is more than it was allowed."""

    def __init__(self, name: str, size: int) -> None:
        super().__init__(name, size)
        self.name, self.size = name, size


class Codec(NamedTuple):
    """`start(size)` gives the decoder of one member, which fails if it needs more memory."""

    start: Callable[[int], Any]
    damage: tuple[type[Exception], ...]
    sizes: list[int]  # that a decoder may need, ascending

    def needs(self, member: bytes) -> int:
        """The memory for the member that starts so. A damaged one needs the least."""
        for size in self.sizes:
            with suppress(*self.damage):
                self.start(size).decompress(member, 1)
                return size
        return self.sizes[0]


class _Gzip:
    """zlib's decoder, with the interface of the others."""

    def __init__(self, size: int) -> None:
        import zlib

        self._inner = zlib.decompressobj(wbits=31)
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: bytes, most: int) -> bytes:
        inner = self._inner
        piece = inner.decompress(inner.unconsumed_tail + data, most)
        self.eof, self.unused_data = inner.eof, inner.unused_data
        self.needs_input = len(piece) < most
        return piece


def _gzip() -> Codec:
    import zlib

    return Codec(_Gzip, (zlib.error,), [0])


def _bzip2() -> Codec:
    import bz2

    return Codec(lambda size: bz2.BZ2Decompressor(), (OSError,), [4 * MIB])


def _xz() -> Codec:
    import lzma

    sizes = [(step << bits) + MIB for bits in range(19, 30) for step in (2, 3)]
    return Codec(lambda size: lzma.LZMADecompressor(lzma.FORMAT_XZ, size), (lzma.LZMAError,), sizes)


def _zstd() -> Codec:
    from compression import zstd

    window = zstd.DecompressionParameter.window_log_max
    return Codec(
        lambda size: zstd.ZstdDecompressor(options={window: (size - MIB).bit_length() - 1}),
        (zstd.ZstdError,),
        [(1 << bits) + MIB for bits in range(20, 32)],
    )


CODECS = {
    "gzip": (rb"\x1f\x8b", _gzip),
    "bzip2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", _bzip2),
    "xz": (rb"\xfd7zXZ\0", _xz),
    "zstd": (rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", _zstd),
}
GROWING = ("xz", "zstd")  # whose members each state their own need


def compression_of(start: bytes) -> str | None:
    return next((kind for kind, (magic, _) in CODECS.items() if re.match(magic, start)), None)


def decompressed(
    read: Callable[[int], bytes], codec: Codec, allow: Callable[[int], None]
) -> Iterator[bytes]:
    """`allow` is told what each member needs before it starts.

    The libraries' own files stop at a later member that they cannot read, as if it were the end.
    """
    data = b""
    while True:
        data = data.lstrip(b"\0")  # padding between members
        while len(data) < HEADER_BYTES and (more := read(PIECE_BYTES)):
            data = (data + more).lstrip(b"\0")
        if not data:
            return
        allow(size := codec.needs(data[:HEADER_BYTES]) if codec.sizes[1:] else codec.sizes[0])
        decoder = codec.start(size)
        while not decoder.eof:
            if decoder.needs_input and not data and not (data := read(PIECE_BYTES)):
                raise EOFError("it ends in the middle")
            piece, data = decoder.decompress(data, PIECE_BYTES), b""
            yield piece
        data = decoder.unused_data
        del decoder
