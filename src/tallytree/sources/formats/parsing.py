"""Parse texts in parallel: files by byte range, anywhere, and streams block by block, here.

A range starts at a line start, in the hope that this is not inside quotes. The range before it
tells: if that ends in the middle of a row, so does the hope, and parsing restarts from that row.
"""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol, cast, runtime_checkable

from tallytree.errors import InputError
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import PARSING_FACTOR
from tallytree.resources.workers import THREADS, check_stop
from tallytree.sources.formats.long_sequences import is_divisible, read_sequence
from tallytree.sources.layouts.baskets import BasketParser
from tallytree.sources.layouts.cleaning import Cleaner
from tallytree.sources.spooler import ParsedChunks, Spooler
from tallytree.sources.text.compression import GROWING, MOST_DECODER_BYTES, DecoderTooLarge
from tallytree.sources.text.cutter import block_of_long_cells, long_row, next_block, rest_of_line
from tallytree.sources.text.dialect import Syntax
from tallytree.sources.text.endings import without_end_marks
from tallytree.sources.text.problems import Problem, count_lines, refusal
from tallytree.sources.text.streams import Stream, name_of

MOST_BLOCKS_IN_RANGE = 16
PURPOSE = "reading text"


class Parser(Protocol):
    """One layout in one dialect. It can travel."""

    @property
    def syntax(self) -> Syntax: ...

    @property
    def cleaner(self) -> Cleaner: ...

    @property
    def groups(self) -> bool:
        """Whether it makes order lines, which wait in this process, and not chunks."""

    def parse(self, block: bytes, made: ParsedChunks) -> None:
        """Raises a Problem, also where a cell that is used is not UTF-8."""


@runtime_checkable
class Footed(Protocol):
    """A parser of rows that a footer could be taken for."""

    def check_end(self, block: bytes) -> None:
        """Raises a Problem if the last block of a text ends in one."""


@dataclass(eq=False, repr=False)
class Text:
    """A text whose head has been looked at. `offset` and `line` are those of the next row."""

    path: Path
    encoding: str | None
    parser: Parser
    offset: int
    line: int
    size: int | None = None
    plain: bool = False
    decoder_bytes: int = 0

    def refusal(self, lines: int, message: str) -> InputError:
        return refusal(name_of(self.path), self.line + lines, message)

    def open(self) -> Stream:
        return Stream.open(self.path, self.encoding, self.decoder_bytes)


def decoder_allowance(stream: Stream, budget: Budget, streams: int = 1) -> int:
    """A later member may need more than the first, and nothing says so beforehand."""
    spare = min(budget.sizes.decoder(streams), MOST_DECODER_BYTES)
    return max(stream.decoder_bytes, spare * (stream.compression in GROWING))


class ParsedRange(NamedTuple):
    made: ParsedChunks
    lines: int  # before the problem, if there is one
    end: int
    complete: bool = True
    problem: str | None = None


def parse_block(block: bytes, text: Text, made: ParsedChunks, last: bool) -> tuple[int, str | None]:
    try:
        if last:
            block = without_end_marks(block)
            if isinstance(text.parser, Footed):
                text.parser.check_end(block)
        text.parser.parse(block, made)
    except Problem as problem:
        return count_lines(block[: problem.offset]), problem.message
    return count_lines(block), None


def parse_range(
    path: Path, start: int, stop: int | None, text: Text, folder: Path, size: int
) -> ParsedRange:
    """Parse the lines that start in a range of bytes; with no `stop`, up to the end."""
    lines, end = 0, start
    with (
        ParsedChunks(folder) as made,
        suppress(DecoderTooLarge),
        replace(text, path=path).open() as stream,
    ):
        if stop is not None:
            stop = _line_start(stream, stop, size)
        stream.skip_to(start if start == text.offset else _line_start(stream, start, size))
        while (end := stream.offset) != stop and (stop is None or end < stop):
            check_stop()
            most = size
            if isinstance(text.parser, BasketParser) and text.parser.is_plain:
                most = block_of_long_cells(stream, text.parser.syntax, size)
            # A little over, so that the last row of a range makes no block of its own.
            if stop is not None and stop - end <= most + size // 16:
                wanted = stop - end + (stop == text.size)
                block = next_block(stream, text.parser.syntax, wanted, at_line_end=True)
            else:
                block = next_block(stream, text.parser.syntax, most)
            if block is None:
                return ParsedRange(made, lines, end, complete=False)
            if not block:
                break
            more, problem = parse_block(block, text, made, not stream.peek(1))
            lines += more
            if problem:
                return ParsedRange(made, lines, stream.offset, problem=problem)
        return ParsedRange(made, lines, stream.offset)
    return ParsedRange(made, lines, end, complete=False)


def _line_start(stream: Stream, offset: int, most: int) -> int:
    stream.skip_to(offset - 1)
    rest_of_line(stream, most)
    return stream.offset


def parse_files(texts: Sequence[Text], spooler: Spooler) -> None:
    """For regular files: plain ones by range, and the others each as a whole."""
    if len(texts) == 1 and not texts[0].plain:  # its blocks can still be parsed side by side
        _parse_rest(texts[0], spooler)
        return
    budget, waiting = spooler.budget, deque(texts)
    executor = THREADS if texts[0].parser.groups else budget.executor
    budget.measure()
    while waiting:
        size = spooler.block_bytes()
        each = size * PARSING_FACTOR + max(text.decoder_bytes for text in waiting)
        with budget.share(each, each, PURPOSE, recycling=True) as share:
            ranges = deque[tuple[Text, int, int | None]]()
            calls = _calls(list(waiting), ranges, spooler.folder, size)
            with closing(share.map(parse_range, calls, executor)) as results:
                for parsed in results:
                    text, start, stop = ranges.popleft()
                    _accept(parsed, text, spooler)
                    if not parsed.complete:
                        break
                    spooler.advance((text.size or 0) if stop is None else stop - start)
                    if stop is None or stop == text.size:
                        waiting.popleft()
                        spooler.end_file()
        if waiting:
            _parse_rest(waiting[0] if waiting[0].plain else waiting.popleft(), spooler)


def _parse_rest(text: Text, spooler: Spooler) -> None:
    """What the tasks could not: one long row of a plain file, or the rest of any other."""
    with Stream.open(text.path, text.encoding, spooler.budget.free) as stream:
        stream.skip_to(text.offset)
        if text.plain:
            _parse_long_row(stream, text, spooler)
        else:
            parse_stream(stream, text, spooler)


def _calls(
    texts: list[Text], ranges: deque[tuple[Text, int, int | None]], folder: Path, size: int
) -> Iterator[tuple[object, ...]]:
    for text in texts:
        first, end = replace(text), text.size or 0
        blocks = 1 if text.parser.groups else min(MOST_BLOCKS_IN_RANGE, 1 + end // (16 * size))
        starts = range(first.offset, end, size * blocks) if text.plain else range(0)
        for start in starts or [first.offset]:
            stop = min(end, start + size * blocks) if text.plain else None
            ranges.append((text, start, stop))
            yield Path(os.path.abspath(text.path)), start, stop, first, folder, size


def _accept(parsed: ParsedRange, text: Text, spooler: Spooler) -> None:
    if parsed.problem:
        raise text.refusal(parsed.lines, parsed.problem)
    spooler.take(parsed.made)
    text.offset, text.line = parsed.end, text.line + parsed.lines


def parse_one(block: bytes, end: int, last: bool, text: Text, folder: Path) -> ParsedRange:
    with ParsedChunks(folder) as made:
        lines, problem = parse_block(block, text, made, last)
    return ParsedRange(made, lines, end, problem=problem)


def parse_stream(stream: Stream, text: Text, spooler: Spooler, stop: float = float("inf")) -> None:
    """Parse what is left of a stream, or about as far as the offset `stop`."""
    budget = spooler.budget

    def calls(size: int) -> Iterator[tuple[object, ...]]:
        position = stream.position()
        while stream.offset < stop and (block := next_block(stream, text.parser.syntax, size)):
            spooler.advance(stream.position() - position)
            position = stream.position()
            yield block, stream.offset, not stream.peek(1), text, spooler.folder

    stream.decoder_limit = decoder_allowance(stream, budget)
    with budget.reserve(stream.decoder_limit, f"decompressing {stream.name}"):
        while stream.offset < stop and stream.peek(1):
            size = int(min(spooler.block_bytes(), max(stop - stream.offset, 1024)))
            each = size * PARSING_FACTOR
            with (
                budget.reserve(3 * size, PURPOSE),  # for the block that is being cut
                budget.share(each, each, PURPOSE, recycling=True) as share,
                closing(share.map(parse_one, calls(size))) as results,
            ):
                for parsed in results:
                    _accept(parsed, text, spooler)
            if stream.offset < stop and stream.peek(1):
                _parse_long_row(stream, text, spooler)
    spooler.end_file()


def _parse_long_row(stream: Stream, text: Text, spooler: Spooler) -> None:
    """One row that no task could take, with all of the budget."""
    budget, purpose = spooler.budget, f"line {text.line:,} of {stream.name}"
    try:
        if is_divisible(text.parser, stream):
            with ParsedChunks(spooler.folder) as made, budget.reserve(0, purpose):
                read_sequence(stream, cast(BasketParser, text.parser), made, budget, purpose)
            _accept(ParsedRange(made, 1, stream.offset), text, spooler)
            return
        row, working = long_row(stream, text.parser.syntax, text.parser.cleaner.item_marks, budget)
    except Problem as problem:
        raise text.refusal(0, problem.message) from None
    with budget.reserve(working, purpose):
        last = not stream.peek(1)
        _accept(parse_one(row, stream.offset, last, text, spooler.folder), text, spooler)
        del row
