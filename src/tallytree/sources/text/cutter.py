"""Cut a stream into blocks of whole rows."""

import re
from collections.abc import Callable

from tallytree.blocks.spans import working_bytes
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import MOST_BLOCK, PARSING_FACTOR
from tallytree.sources.text.dialect import UNCLOSED, Syntax
from tallytree.sources.text.problems import Problem
from tallytree.sources.text.streams import Stream
from tallytree.units import GIB, KIB, MIB, format_bytes

LONGEST_ROW = GIB
LONGEST_QUOTED_LINES = 4 * MIB  # a row that runs over several lines
LINE_END = re.compile(rb"\r\n?|\n")


def next_block(
    stream: Stream, syntax: Syntax, size: int, *, at_line_end: bool = False
) -> bytes | None:
    """The whole rows within `size` bytes: b"" at the end, None if the next row is longer."""
    data = stream.read(size)
    if len(data) < size:
        return data if not data or data.endswith((b"\n", b"\r")) else data + b"\n"
    end = syntax.whole_rows(data, at_line_end=at_line_end)
    stream.unread(data[end:])
    return data[:end] or None


def block_of_long_cells(stream: Stream, syntax: Syntax, size: int) -> int:
    """The next bytes that take no more memory than `size` bytes of short cells: twice, at most."""

    def fitting(data: bytes) -> int:
        cells = syntax.count_cuts(data)[0]
        return len(data) * size * PARSING_FACTOR // max(working_bytes(len(data), cells), 1)

    if size >= MOST_BLOCK:
        return size
    wanted = min(fitting(stream.peek(16 * KIB)) * 31 // 32, 2 * size, MOST_BLOCK)
    while wanted > size and (fits := fitting(stream.peek(wanted))) < wanted:
        wanted = fits * 31 // 32
    return max(wanted, size)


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


def long_row(
    stream: Stream, syntax: Syntax, item_marks: bytes, budget: Budget
) -> tuple[bytes, int]:
    """The next row, however long, with perhaps a few more, and the bytes that parsing takes."""

    def count(data: bytes) -> int:
        return max([syntax.count_cuts(data)[0], *map(data.count, item_marks)])

    row, cells, first_line = b"", 0, 0
    while not (end := syntax.whole_rows(row)):
        if first_line and len(row) > first_line + LONGEST_QUOTED_LINES:
            raise Problem(0, UNCLOSED)
        if working_bytes(len(row), cells) > budget.free:
            _refuse(stream, count, budget, len(row), cells)
        if not (more := stream.read(max(KIB, len(row) // 8))):
            row += b"\n"
            end = len(row)
            break
        if not first_line and (found := LINE_END.search(more)):
            first_line = len(row) + found.end()
        row, cells = row + more, cells + count(more)
        _require_length(first_line or len(row))
    end = syntax.whole_rows(row[:first_line], at_line_end=True) or end
    stream.unread(row[end:])
    row = row[:end]
    return row, working_bytes(len(row), count(row))


def _refuse(
    stream: Stream, count: Callable[[bytes], int], budget: Budget, size: int, cells: int
) -> None:
    """Measure the rest of the line, to name a budget that would do."""
    while piece := rest_of_line(stream, 256 * KIB):
        size, cells = size + len(piece), cells + count(piece)
        _require_length(size)
        if piece.endswith((b"\n", b"\r")):
            break
    budget.require(
        working_bytes(size, cells) * 9 // 8, f"a line of {format_bytes(size)} in {stream.name}"
    )


def _require_length(size: int) -> None:
    if size > LONGEST_ROW:
        raise Problem(0, f"this line is longer than the limit of {format_bytes(LONGEST_ROW)}.")
