"""JSON Lines: an array of items on each line, or an object whose keys are columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

import orjson

from tallytree.options import Reading
from tallytree.sources.cells import Column, python_column, text_of
from tallytree.sources.cleaning import Cleaner
from tallytree.sources.cutter import long_row, next_block
from tallytree.sources.detection import SAMPLE_ROWS
from tallytree.sources.dialect import Dialect, Problem, require_text
from tallytree.sources.head import Head
from tallytree.sources.pyitems import BasketCopier
from tallytree.sources.spooler import Harvest, Spooler
from tallytree.sources.tables import Table
from tallytree.units import KIB

LINES = Dialect(",", quotes=b"")
BLOCK_BYTES = 32 * KIB  # which become Python objects at once


def values_in(block: bytes, kind: type) -> Iterator[Any]:
    start = 0
    while start < len(block):
        end = block.find(b"\n", start + BLOCK_BYTES) + 1 or len(block)
        try:
            values = list(map(orjson.loads, block[start:end].splitlines()))
        except orjson.JSONDecodeError:
            values = []
        if set(map(type, values)) != {kind}:  # a blank line, or a fault to be located
            values = list(_line_by_line(block[start:end], kind, start))
        yield from values
        start = end


def _line_by_line(block: bytes, kind: type, offset: int) -> Iterator[Any]:
    for line in block.splitlines(keepends=True):
        if not line.isspace():
            try:
                value = orjson.loads(line)
            except orjson.JSONDecodeError as error:
                raise Problem(
                    offset, f"this is not one JSON value on one line ({error.msg})."
                ) from None
            if type(value) is not kind:
                raise Problem(
                    offset,
                    f"this is not a JSON {'array' if kind is list else 'object'}, as the first "
                    "line is.",
                )
            yield value
        offset += len(line)


def _label(value: Any) -> str:
    if isinstance(value, list | dict) or (isinstance(value, str) and "\0" in value):
        raise Problem(
            0, f"from here on, a basket holds {str(value)[:60]!r}. Items are texts or numbers."
        )
    return text_of(value)


class ArrayParser(NamedTuple):
    cleaner: Cleaner
    dialect: Dialect = LINES
    groups: bool = False

    def parse(self, block: bytes, harvest: Harvest) -> None:
        copier = BasketCopier(
            values_in(block, list), _label, None, lambda *sizes: None, numbers_as_text=True
        )
        while len((copied := copier.block(len(block), len(block) // 3 + 1))[1]):
            harvest.add(self.cleaner.baskets(*copied, keep_empty=True))


class Records(Table):
    """The columns are the keys of the first records."""

    typed = False

    def __init__(self, head: Head, reading: Reading, spooler: Spooler) -> None:
        self.name, self._head, self._spooler = head.stream.name, head, spooler
        self._encoding = reading.encoding
        self._open_ended = reading.item is None and not reading.columns
        self._rest = self._blocks()
        self._first: list[dict[str, Any]] = []
        while len(self._first) < SAMPLE_ROWS and (block := next(self._rest, None)) is not None:
            self._first += block
        self.columns = list(dict.fromkeys(chain.from_iterable(self._first)))

    def _blocks(self) -> Iterator[list[dict[str, Any]]]:
        head, stream = self._head, self._head.stream
        while stream.peek(1):
            position, block = stream.position(), b""
            try:
                block = (
                    next_block(stream, LINES, self._spooler.block_bytes() // 4)
                    or long_row(stream, LINES, self._spooler.run.budget)[0]
                )
                require_text(block, self._encoding)
                yield list(values_in(block, dict))
            except Problem as problem:
                raise head.refusal(problem.message, block.count(b"\n", 0, problem.offset)) from None
            head.line += block.count(b"\n")
            self._spooler.advance(stream.position() - position)

    def head(self, rows: int) -> list[Column]:
        return self._columns(self._first[:rows], range(len(self.columns)))

    def batches(self, wanted: Sequence[int], cells: int) -> Iterator[tuple[int, list[Column]]]:
        known = set(self.columns)
        for batch in filter(None, chain([self._first], self._rest)):
            if self._open_ended and len(wanted) > 2 and (new := set().union(*batch) - known):
                raise Problem(
                    0,
                    f"the key {min(new)!r} is in none of the first records. Give every record all "
                    "keys, or pass --columns.",
                )
            yield len(batch), self._columns(batch, wanted)

    def _columns(self, records: list[dict[str, Any]], wanted: Sequence[int]) -> list[Column]:
        keys = [str(self.columns[at]) for at in wanted]
        return [python_column(list(map(dict.get, records, repeat(key)))) for key in keys]
