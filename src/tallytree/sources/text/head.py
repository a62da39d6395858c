"""The start of a text: the lines before its rows, and a sample of those."""

import codecs
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.spans import Spans
from tallytree.errors import InputError
from tallytree.labels.index import distinct
from tallytree.sources.text.cutter import rest_of_line
from tallytree.sources.text.dialect import Dialect
from tallytree.sources.text.endings import without_end_marks
from tallytree.sources.text.problems import Problem, count_lines, first_fault, legible, refusal
from tallytree.sources.text.spelling import Spelling
from tallytree.sources.text.streams import Stream
from tallytree.units import KIB, MIB

SAMPLE_ROWS, SAMPLE_CELLS = 200, 20_000
USUAL_BYTES = 16 * KIB
LEAST_LINES = 16


class Head:
    """Takes lines off the start of a stream, and knows the number of the next one."""

    def __init__(self, stream: Stream, most: int) -> None:
        self.stream, self.line, self.most = stream, 1, most
        if stream.peek(3) == codecs.BOM_UTF8:
            stream.read(3)
        if b"\0" in (start := stream.peek(64).partition(b"\n")[0]):
            raise self.refusal(first_fault(start) or Problem(0, ""))
        while blank := re.match(rb"\s*(\n|\r(?=[^\n]))", stream.peek(USUAL_BYTES)):
            self.take(blank.end())

    def refusal(self, problem: Problem | str) -> InputError:
        """For a problem at an offset from here."""
        problem = Problem(0, problem) if isinstance(problem, str) else problem
        line = self.line + count_lines(self.stream.peek(problem.offset))
        return refusal(self.stream.name, line, problem.message)

    def take(self, size: int) -> None:
        if size:
            self.line += count_lines(self.stream.read(size))

    def lines(self) -> Iterator[bytes]:
        """A line is taken once the next is asked for. Breaking off leaves it in the stream."""
        while line := rest_of_line(self.stream, max(MIB, self.most)):
            self.stream.unread(line)
            yield line.strip()
            self.take(len(line))

    def starts_with_count(self) -> bool:
        """Whether the next line is one number or two, and the first counts the lines below."""
        stated = re.match(rb"(\d{1,12})([ \t,;]+\d+)?[ \t,;\r]*\n", self.stream.peek(KIB))
        if not stated:
            return False
        below = ends = 0
        for piece in self.stream.pieces_ahead(self.most):
            if text := piece.rstrip():
                below = ends + text.count(b"\n")
            if below > int(stated[1]):
                break
            ends += piece.count(b"\n")
        return below == int(stated[1]) > 1

    def peek(self) -> bytes:
        """The next lines, or the start of a very long one. They end with a line end."""
        size = USUAL_BYTES
        while (
            len(data := self.stream.peek(size)) == size < self.most
            and count_lines(data) < LEAST_LINES
        ):
            size = min(2 * size, self.most)
        whole = data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1]
        lines = whole.splitlines(keepends=True)[:SAMPLE_ROWS]
        if lines and (len(data) == size or len(lines) == SAMPLE_ROWS):
            return without_end_marks(b"".join(lines))
        if len(data) == size:  # which may be in the middle of a character
            data = data.rstrip(bytes(range(128, 256)))
            return data + b"\n"
        return without_end_marks(data + b"\n")


def first_baskets(
    cells: Spans, row_ends: NDArray[np.uint32], spelling: Spelling
) -> list[list[str]]:
    """A sample of rows that are already cut into cells."""
    ends = row_ends[:SAMPLE_ROWS][row_ends[:SAMPLE_ROWS] <= SAMPLE_CELLS].tolist()
    first = cells.take(slice(ends[-1] if ends else 0))
    texts = spelling.labels(first).texts() if first.lengths().sum() < MIB else []
    return [texts[start:end] for start, end in pairwise([0, *ends])]


class SampleRows(NamedTuple):
    """The rows that are not blank, and where each lies in the text."""

    rows: list[list[str]]
    places: list[slice]


class Sampler(dict[Dialect, SampleRows]):
    """The rows of a text in each dialect that is asked for."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    def __missing__(self, dialect: Dialect) -> SampleRows:
        return self.setdefault(dialect, sample_rows(self.data, dialect))


def sample_rows(data: bytes, dialect: Dialect) -> SampleRows:
    """As far as the text can be split. Its faults are reported when it is parsed."""
    data = legible(data)[: dialect.whole_rows(data, at_line_end=True)]
    try:
        fields = dialect.split(data)
    except Problem as problem:
        return sample_rows(data[: problem.offset], dialect)
    raw, codes = distinct(fields.spans())
    cells = list(map(dialect.spelling.labels(raw).texts().__getitem__, codes.tolist()))
    bounds = pairwise([0, *fields.row_ends.tolist()])
    places = map(
        slice, fields.row_starts().tolist(), fields.cuts[fields.row_ends].tolist(), strict=True
    )
    sample = SampleRows([], [])
    for (first, last), place in zip(bounds, places, strict=True):
        if any(row := cells[first:last]) and data[place.start] not in dialect.comments:
            sample.rows.append(list(filter(None, row)) if dialect.sep == " " else row)
            sample.places.append(place)
    return sample


def last_rows(block: bytes, dialect: Dialect, lines: int) -> tuple[list[list[str]], int]:
    """Those in so many lines at the end, or fewer if they are long; and where the last starts."""
    start = len(block)
    for _ in range(lines + 1):
        if start > 0 and len(block) - start < 4 * USUAL_BYTES:
            start = block.rfind(b"\n" if b"\n" in block else b"\r", 0, start)
    rows, places = sample_rows(block[start + 1 :], dialect)
    return rows, start + 1 + (places[-1].start if places else 0)
