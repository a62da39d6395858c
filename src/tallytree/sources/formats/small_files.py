"""Small files that look like one already examined are parsed as that was, many in one block.

Examining a file's first rows takes as long as parsing some ten thousand rows.
"""

import re
from bisect import bisect_right
from collections.abc import Hashable, Mapping
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from tallytree.resources.sizes import PARSING_FACTOR
from tallytree.sources.formats.parsing import PURPOSE, Footed, Parser, Text
from tallytree.sources.layouts.baskets import BasketParser
from tallytree.sources.spooler import Spooler
from tallytree.sources.text.dialect import Dialect
from tallytree.sources.text.endings import ROW_COUNT
from tallytree.sources.text.problems import Problem, count_lines, refusal
from tallytree.units import KIB

SMALL_BYTES = 64 * KIB
MOST_LOOKS, MOST_WORDS = 16, 8192
WORD = re.compile(rb"[A-Za-z\x80-\xff]+")
ALPHANUMERIC = bytes(byte for byte in range(128) if chr(byte).isalnum())
HIGH_AS_ONE = bytes(min(byte, 128) for byte in range(256))


class Look(NamedTuple):
    """What files must share to be read alike."""

    where: Hashable  # the suffix, and the columns that the folders hold
    head: bytes  # all that comes before the rows
    marks: frozenset[int]  # the bytes of the rows, other than ASCII's letters and digits
    has_letters: bool
    has_one_width: bool

    @classmethod
    def of(cls, where: Hashable, data: bytes, start: int) -> Look:
        marks = (rows := data[start:]).translate(None, ALPHANUMERIC)
        lines = marks.splitlines()
        others = frozenset(marks.translate(HIGH_AS_ONE))
        return cls(where, data[:start], others, bool(WORD.search(rows)), len(set(lines)) == 1)


class SmallFiles:
    def __init__(self, spooler: Spooler) -> None:
        self._spooler = spooler
        self._examined: dict[Look, Text] = {}
        self._words: set[bytes] = set()  # of the examined rows
        self._waiting: list[tuple[Path, bytes]] = []
        self._like: Text | None = None
        self._room = 0

    def note(self, text: Text, constants: Mapping[str, str]) -> None:
        """This file has been examined."""
        small = text.plain and (text.size or 0) <= SMALL_BYTES
        if small and len(self._examined) < MOST_LOOKS and _may_be_joined(text):
            data = text.path.read_bytes()
            self._examined.setdefault(
                Look.of(_where(text.path, constants), data, text.offset), text
            )
            if len(self._words) < MOST_WORDS:
                self._words.update(WORD.findall(data, text.offset))

    def take(self, path: Path, size: int, constants: Mapping[str, str]) -> bool:
        """False if the file must be examined."""
        if not self._examined or not 0 < size <= SMALL_BYTES:
            return False
        with suppress(OSError, Problem):  # which the usual way reports
            with open(path, "rb", 0) as file:
                data, where = file.readall(), _where(path, constants)
            for head in {look.head for look in self._examined if data.startswith(look.head)}:
                look, rows = Look.of(where, data, len(head)), data[len(head) :].rstrip() + b"\n"
                if (like := self._examined.get(look)) and self._is_plain(rows, look, like.parser):
                    self._add(path, data[len(head) :], like)
                    self._spooler.advance(size)
                    return True
        return False

    def _is_plain(self, rows: bytes, look: Look, parser: Parser) -> bool:
        """Whether it has no header, title or footer of its own, and no quote stays open."""
        if ROW_COUNT.search(rows, max(0, len(rows) - 64)):
            return False
        if look.has_letters:
            first = set(WORD.findall(rows, 0, rows.find(b"\n")))
            if 2 * len(self._words.intersection(first)) < len(first) and not look.head:
                return False
            if isinstance(parser, Footed):
                parser.check_end(rows)
        return rows.count(b'"') % 2 == 0

    def _add(self, path: Path, rows: bytes, like: Text) -> None:
        if len(rows) > self._room or not _read_alike(like, self._like):
            self.finish()
        self._waiting.append((path, rows if rows.endswith((b"\n", b"\r")) else rows + b"\n"))
        self._like, self._room = like, self._room - len(rows) - 256

    def finish(self) -> None:
        spooler, waiting, self._waiting = self._spooler, self._waiting, []
        self._room = size = spooler.block_bytes()
        if not waiting or self._like is None:
            return
        try:
            with (
                spooler.budget.reserve(size * PARSING_FACTOR, PURPOSE),
                spooler.collecting() as made,
            ):
                self._like.parser.parse(b"".join(rows for _, rows in waiting), made)
        except Problem as problem:
            starts = list(accumulate((len(rows) for _, rows in waiting), initial=0))
            path, rows = waiting[at := bisect_right(starts, problem.offset, hi=len(waiting)) - 1]
            line = self._like.line + count_lines(rows[: problem.offset - starts[at]])
            raise refusal(str(path), line, problem.message) from None


def _may_be_joined(text: Text) -> bool:
    """Not where the end of a file means something, or only detection sees that ids are missing."""
    if isinstance(parser := text.parser, BasketParser):
        return bool(parser.header) or not parser.skipped
    return parser.groups and isinstance(parser.syntax, Dialect)


def _read_alike(text: Text, other: Text | None) -> bool:
    return other is not None and (text.parser, text.line) == (other.parser, other.line)


def _where(path: Path, constants: Mapping[str, str]) -> Hashable:
    return path.suffix, tuple(constants.items())
