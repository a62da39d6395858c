"""Cut a stream into blocks of whole rows."""

from __future__ import annotations

import re

from tallytree.resources.budget import Budget
from tallytree.sources.dialect import UNCLOSED, Dialect, Problem
from tallytree.sources.spans import working_bytes
from tallytree.sources.streams import Stream
from tallytree.units import GIB, KIB, MIB, format_bytes

LONGEST_ROW = GIB
LONGEST_QUOTED_LINES = 4 * MIB  # a row that runs over several lines
LINE_END = re.compile(rb"\r\n?|\n")


def next_block(
    stream: Stream, dialect: Dialect, size: int, *, at_line_end: bool = False
) -> bytes | None:
    """The whole rows within `size` bytes: b"" at the end, None if the next row is longer."""
    data = stream.read(size)
    if len(data) < size:
        return data if not data or data.endswith((b"\n", b"\r")) else data + b"\n"
    end = dialect.whole_rows(data, at_line_end=at_line_end)
    stream.unread(data[end:])
    return data[:end] or None


def rest_of_line(stream: Stream, most: int) -> bytes:
    """Up to and with the next line end, or about `most` bytes if that is further."""
    pieces, size, step = [], 0, KIB
    while size < most and (piece := stream.read(step)):
        if piece.endswith(b"\r"):
            piece += stream.read(1)
        if match := LINE_END.search(piece):
            stream.unread(piece[match.end() :])
            pieces.append(piece[: match.end()])
            break
        pieces.append(piece)
        size, step = size + len(piece), min(4 * step, 256 * KIB)
    return b"".join(pieces)


def long_row(stream: Stream, dialect: Dialect, budget: Budget) -> tuple[bytes, int]:
    """The next row, however long, and the bytes that parsing it takes."""
    pieces: list[bytes] = []
    size = cells = 0
    while piece := rest_of_line(stream, 256 * KIB):
        size, cells = size + len(piece), cells + dialect.count_cuts(piece)[0]
        if size > LONGEST_ROW:
            raise Problem(0, f"this line is longer than the limit of {format_bytes(LONGEST_ROW)}.")
        if working_bytes(size, cells) <= budget.free:  # past that, the row is only measured
            pieces.append(piece)
        if piece.endswith((b"\n", b"\r")):
            break
    budget.require(working_bytes(size, cells), f"a line of {format_bytes(size)} in {stream.name}")
    row = b"".join(pieces)
    del pieces
    limit = size + LONGEST_QUOTED_LINES
    while not dialect.whole_rows(row, at_line_end=True) and (
        more := stream.read(max(KIB, len(row) // 4))
    ):
        if len(row) > limit:
            raise Problem(0, UNCLOSED)
        row += more
        if end := dialect.whole_rows(row):
            stream.unread(row[end:])
            row = row[:end]
            break
    if not row.endswith((b"\n", b"\r")):
        row += b"\n"
    return row, working_bytes(len(row), dialect.count_cuts(row)[0])
