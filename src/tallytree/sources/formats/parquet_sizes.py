"""What reading a Parquet file will take. pyarrow does not tell the sizes of pages."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from tallytree.units import KIB, MIB

FOOTER_FACTOR = 10  # parsed, over its size in the file
HEADER_BYTES = 64 * KIB
SMALL_CHUNK = MIB  # charged whole, and not searched for its pages
DICTIONARY_PAGE = 2
# The types of Thrift's compact protocol that a page's header has.
BYTE, NUMBERS, BINARY, STRUCT = 3, (4, 5, 6), 8, 12


def footer_bytes(path: Path) -> int:
    with open(path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 8, 0))
        stated = int.from_bytes(file.read(4), "little")
    return FOOTER_FACTOR * stated if stated < size else 0


def usual_page_bytes(path: Path) -> int:
    """For advice before the library is loaded."""
    return min(8 * path.stat().st_size, 8 * MIB)


def page_bytes(file: BinaryIO, chunk: Any) -> int:
    """For one column of a row group: its dictionary, decoded too, and its largest page."""
    whole = chunk.total_uncompressed_size + chunk.total_compressed_size
    if whole > SMALL_CHUNK:
        with suppress(IndexError, KeyError, OSError, RecursionError):  # left to the reader to name
            return _largest_pages(file, chunk) + HEADER_BYTES
    return 2 * whole + 16 * KIB


def _largest_pages(file: BinaryIO, chunk: Any) -> int:
    at = min(filter(None, (chunk.dictionary_page_offset, chunk.data_page_offset)))
    end, dictionary, buffers, peak = at + chunk.total_compressed_size, 0, 0, 0
    while at < end:
        file.seek(at)
        header, length = _struct(file.read(HEADER_BYTES), 0)
        if header[1] == DICTIONARY_PAGE:
            dictionary = header[2] + 20 * header[7][1]
        if (size := header[2] + header[3]) > buffers:  # they are copied as they grow
            buffers, peak = size, buffers + size
        at += length + max(header[3], 0)
    return dictionary + peak


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 128:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def _struct(data: bytes, at: int) -> tuple[dict[int, Any], int]:
    """Its numbers and inner structs by field id, and where it ends."""
    fields: dict[int, Any] = {}
    field = 0
    while mark := data[at]:
        field, kind, at = field + (mark >> 4), mark & 15, at + 1
        if kind == STRUCT:
            fields[field], at = _struct(data, at)
        elif kind in (*NUMBERS, BINARY):
            number, at = _varint(data, at)
            fields[field] = number >> 1 ^ -(number & 1)
            at += number * (kind == BINARY)
        else:
            at += kind == BYTE
    return fields, at + 1
