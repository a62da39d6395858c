"""How a text marks its rows and fields, and a block of it cut into them."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.spans import Spans
from tallytree.sources.text.problems import Problem
from tallytree.sources.text.spelling import Spelling
from tallytree.sources.text.tokenizer import (
    SPARE_CUTS,
    byte_kinds,
    count_byte,
    holds_any,
    split_plain,
    split_quoted,
)

SEPARATOR_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", " ": "space", "|": "bar"}
UNCLOSED = 'a quote opens here and never closes. Close it, or write it as "" in a quoted cell.'
# Takes the place of a separator of several bytes, after blanks that keep every offset.
STAND_IN = b"\x1f"
# What a program's source has round the lists on its lines: `name = [`, commas, and a last `]`.
WRAPPING = re.compile(
    rb"(?<![^\r\n])[ \t]*(?:(?:\w+ *= *)?\[(?= *[\[({\r\n])|\];?(?= *[\r\n]))"
    rb"|(?<=[\])}])(?: *,? *\];?| *,)(?= *[\r\n])"
)


class Syntax(Protocol):
    """What it takes to cut a stream into blocks."""

    def whole_rows(self, data: bytes, *, at_line_end: bool = False) -> int:
        """How many bytes of `data` are whole rows. A last CR may be half of a CRLF."""

    def count_cuts(self, block: bytes) -> tuple[int, int]:
        """Upper bounds for the fields and the rows."""


class Fields(NamedTuple):
    """Field f is text[cuts[f] + 1:cuts[f + 1]], and row r ends before field row_ends[r]."""

    text: NDArray[np.uint8]
    cuts: NDArray[np.uint32]  # the first is 2**32 - 1, which wraps round to 0
    row_ends: NDArray[np.uint32]

    def spans(self) -> Spans:
        return Spans(self.text, self.cuts[:-1], self.cuts[1:], 1)

    def row_starts(self) -> NDArray[np.uint32]:
        """The offset of each row in the text."""
        return self.cuts[np.append(np.int64(0), self.row_ends)[:-1]] + np.uint32(1)


class Dialect(NamedTuple):
    """A space as `sep` stands for any run of spaces and tabs. With none, a line is one field."""

    sep: str
    quotes: bytes = b'"'
    comments: bytes = b""  # a line that starts with one of these is no row
    wrapped: bool = False  # whether lines that are lists may have WRAPPING

    @property
    def separators(self) -> bytes:
        sep = self.sep.encode()
        return b" \t" if sep == b" " else STAND_IN if len(sep) > 1 else sep

    @property
    def kinds(self) -> bytes:
        return byte_kinds(self.separators, self.quotes, self.comments, b"")

    @property
    def spelling(self) -> Spelling:
        return Spelling(self.kinds)

    def describe(self) -> str:
        return f"{SEPARATOR_NAMES.get(self.sep, repr(self.sep))}-separated" if self.sep else ""

    def simplified(self, block: bytes) -> bytes:
        """The block with one byte for each separator, and blanks for any wrapping."""
        if self.wrapped:
            return WRAPPING.sub(lambda found: b" " * len(found[0]), block)
        if len(sep := self.sep.encode()) <= 1:
            return block
        quoted = rb'((?:^|(?<=[\r\n])|(?<=%s)) *"(?:[^"]|"")*+"?)' % re.escape(sep)
        parts = re.split(quoted, block) if b'"' in block else [block]
        parts[::2] = [part.replace(sep, STAND_IN.rjust(len(sep))) for part in parts[::2]]
        return b"".join(parts)

    def count_cuts(self, block: bytes) -> tuple[int, int]:
        def count(marks: Iterable[int]) -> int:
            return sum(count_byte(block, at) for at in marks if holds_any(block, bytes([at])))

        rows = count(b"\r\n")
        return rows + count({*self.separators, *self.sep.encode()[-1:]}), rows

    def whole_rows(self, data: bytes, *, at_line_end: bool = False) -> int:
        end = data.rfind(b"\n") + 1
        end = max(end, data.rfind(b"\r", end, len(data) - (not at_line_end)) + 1)
        if not holds_any(data, self.quotes):
            return end
        nowhere, lines = np.empty(1, np.uint32), memoryview(self.simplified(data))[:end]
        return split_quoted(lines, self.kinds, nowhere, nowhere, 0)[2]

    def split(self, block: bytes) -> Fields:
        """For a block that ends with a line end."""
        block = self.simplified(block)
        fields, rows = self.count_cuts(block)
        cuts, row_ends = np.empty(fields + 1 + SPARE_CUTS, np.uint32), np.empty(rows + 1, np.uint32)
        cuts[0] = 2**32 - 1
        if not holds_any(block, self.quotes + self.comments):
            fields, rows = split_plain(block, self.separators, cuts, row_ends)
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


LINES = Dialect("", quotes=b"")
