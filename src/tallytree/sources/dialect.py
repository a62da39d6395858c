"""How a text marks its fields, and a block of it cut into them."""

from __future__ import annotations

import codecs
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.sources.spans import Spans
from tallytree.sources.tokenizer import byte_kinds, count_byte, split_plain, split_quoted
from tallytree.units import KIB

SEPARATOR_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", " ": "space", "|": "bar"}
UNCLOSED = 'a quote opens here and never closes. Close it, or write it as "" in a quoted cell.'


class Problem(Exception):
    """A fault at `offset` in a block. Whoever knows the block's place names the line."""

    def __init__(self, offset: int, message: str) -> None:
        super().__init__(offset, message)
        self.offset, self.message = offset, message


class Fields(NamedTuple):
    """Field f is text[cuts[f] + 1:cuts[f + 1]], and row r ends before field row_ends[r]."""

    text: NDArray[np.uint8]
    cuts: NDArray[np.uint32]  # the first is 2**32 - 1, which wraps round to 0
    row_ends: NDArray[np.uint32]

    def spans(self) -> Spans:
        return Spans(self.text, self.cuts[:-1], self.cuts[1:], 1)

    def row_starts(self) -> NDArray[np.uint32]:
        """The offset of each row in the text."""
        return self.cuts[np.append(0, self.row_ends)[:-1]] + np.uint32(1)


class Dialect(NamedTuple):
    """A space as `sep` stands for any run of spaces and tabs."""

    sep: str
    quotes: bytes = b'"'
    comments: bytes = b""  # a line that starts with one of these is no row
    escapes: bytes = b""

    @property
    def separators(self) -> bytes:
        return b" \t" if self.sep == " " else self.sep.encode()

    @property
    def kinds(self) -> bytes:
        return byte_kinds(self.separators, self.quotes, self.comments, self.escapes)

    def describe(self) -> str:
        return f"{SEPARATOR_NAMES.get(self.sep, repr(self.sep))}-separated"

    def is_plain(self, block: bytes) -> bool:
        return not any(byte in block for byte in self.quotes + self.comments)

    def count_cuts(self, block: bytes) -> tuple[int, int]:
        """Upper bounds for the fields and the rows."""
        rows = sum(count_byte(block, byte) for byte in b"\r\n" if byte in block)
        return rows + sum(count_byte(block, b) for b in self.separators if b in block), rows

    def whole_rows(self, data: bytes, *, at_line_end: bool = False) -> int:
        """How many bytes of `data` are whole rows. A last CR may be half of a CRLF."""
        end = data.rfind(b"\n") + 1
        end = max(end, data.rfind(b"\r", end, len(data) - (not at_line_end)) + 1)
        if not any(quote in data for quote in self.quotes):
            return end
        nowhere = np.empty(1, np.uint32)
        return split_quoted(memoryview(data)[:end], self.kinds, nowhere, nowhere, 0)[2]

    def split(self, block: bytes) -> Fields:
        """For a block that ends with a line end."""
        fields, rows = self.count_cuts(block)
        cuts, row_ends = np.empty(fields + 2, np.uint32), np.empty(rows + 1, np.uint32)
        cuts[0] = 2**32 - 1
        if self.is_plain(block):
            fields, rows = split_plain(block, self.kinds, cuts, row_ends)
        else:
            fields, rows, _, unclosed, stray = split_quoted(block, self.kinds, cuts, row_ends, 1)
            if stray >= 0:
                raise Problem(
                    stray,
                    "a quote opens here and closes in the middle of a cell. "
                    'Close it before a separator, and write a quote inside a quoted cell as "".',
                )
            if unclosed >= 0:
                raise Problem(unclosed, UNCLOSED)
        return Fields(np.frombuffer(block, np.uint8), cuts[: fields + 1], row_ends[:rows])


def count_lines(block: bytes) -> int:
    lines = count_byte(block, 10)
    if b"\r" in block:
        text = np.frombuffer(block, np.uint8)
        lines += int(np.count_nonzero((text[:-1] == 13) & (text[1:] != 10))) + (block[-1] == 13)
    return lines


def require_text(block: bytes, encoding: str, *, whole: bool = True) -> None:
    if (nul := block.find(b"\0")) >= 0:
        raise Problem(
            nul,
            "this is binary data, not text. If the file was saved as UTF-16 "
            '("Unicode text"), pass --encoding utf-16.',
        )
    at = len(block) if block.isascii() else 0
    while at < len(block):
        piece = block[at : at + 64 * KIB]
        last = at + len(piece) == len(block)
        try:
            at += codecs.utf_8_decode(piece, "strict", last and whole)[1]
        except UnicodeDecodeError as error:
            raise Problem(
                at + error.start,
                f"this is binary data, or text that is not in {encoding}. Name its encoding, "
                "as in --encoding cp1252 for a file from Excel on Windows.",
            ) from None
        if last:
            return
