"""The start of a delimited text: what stands before its rows, its dialect, and a sample."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import NamedTuple

from tallytree.errors import InputError
from tallytree.options import Reading
from tallytree.sources import evidence
from tallytree.sources.cleaning import clean_spans
from tallytree.sources.cutter import LINE_END, rest_of_line
from tallytree.sources.detection import MOST_TITLE_ROWS, SAMPLE_ROWS, named_columns
from tallytree.sources.dialect import SEPARATOR_NAMES, Dialect, Problem, count_lines, require_text
from tallytree.sources.names import matches
from tallytree.sources.streams import Stream
from tallytree.units import KIB, MIB

USUAL_BYTES = 16 * KIB
LEAST_LINES = 16
SEPARATORS = "\t;,|"
SPMF_COMMENTS = b"#%@"
QUOTED = re.compile(rb'(?:^|(?<=[\t;,| \r]))"(?:[^"]|"")*"', re.MULTILINE)
CLEARLY_LESS = 0.75


class Head:
    """Takes lines off the start of a stream, and knows the number of the next one."""

    def __init__(self, stream: Stream, encoding: str, most: int) -> None:
        self.stream, self.line = stream, 1
        self._encoding, self._most = encoding, most
        if stream.peek(3) == codecs.BOM_UTF8:
            stream.read(3)
        while blank := re.match(rb"\s*(\n|\r(?=[^\n]))", stream.peek(USUAL_BYTES)):
            self.take(blank.end())

    def refusal(self, message: str, lines: int = 0) -> InputError:
        return InputError(f"{self.stream.name}, line {self.line + lines:,}: {message}")

    def take(self, size: int) -> None:
        if size:
            self.line += count_lines(self.stream.read(size))

    def lines(self) -> Iterator[str]:
        """A line is taken once the next is asked for. Breaking off leaves it in the stream."""
        while line := rest_of_line(self.stream, MIB):
            self.stream.unread(self._checked(line))
            yield line.decode(errors="ignore").strip()
            self.take(len(line))

    def peek(self) -> bytes:
        """The next lines, or the start of a very long one. They end with a line end."""
        size = USUAL_BYTES
        while (
            len(data := self.stream.peek(size)) == size < self._most
            and count_lines(data) < LEAST_LINES
        ):
            size *= 2
        ends = [match.end() for match in islice(LINE_END.finditer(data), SAMPLE_ROWS)]
        if ends and (len(data) == size or len(ends) == SAMPLE_ROWS):
            return self._checked(data[: ends[-1]])
        return self._checked(data).decode(errors="ignore").encode() + b"\n"

    def _checked(self, data: bytes) -> bytes:
        try:
            require_text(data, self._encoding, whole=False)
        except Problem as problem:
            raise self.refusal(problem.message, count_lines(data[: problem.offset])) from None
        return data


class SampleRows(NamedTuple):
    """The rows that are not blank, and where each lies in the text."""

    rows: list[list[str]]
    places: list[slice]


def sample_rows(data: bytes, dialect: Dialect) -> SampleRows:
    """As far as the text can be split. Its faults are reported when it is parsed."""
    data = data[: dialect.whole_rows(data, at_line_end=True)]
    try:
        fields = dialect.split(data)
    except Problem as problem:
        return sample_rows(data[: problem.offset], dialect)
    cells = clean_spans(fields.spans(), dialect.kinds).texts()
    bounds = pairwise([0, *fields.row_ends.tolist()])
    places = map(slice, fields.row_starts().tolist(), fields.cuts[fields.row_ends].tolist())
    sample = SampleRows([], [])
    for (first, last), place in zip(bounds, places, strict=True):
        if any(row := cells[first:last]) and data[place.start] not in dialect.comments:
            sample.rows.append(evidence.filled(row) if dialect.sep == " " else row)
            sample.places.append(place)
    return sample


def take_preamble(head: Head) -> tuple[str | None, dict[str, str]]:
    """Take Excel's `sep=` line and SPMF's item names. Returns that separator and those names."""
    names: dict[str, str] = {}
    if stated := re.match(
        rb'(?i)"?sep=([^\w"\r\n\x80-\xff])"?[,;\t ]*(\r\n?|\n)', head.stream.peek(KIB)
    ):
        head.take(stated.end())
        return stated[1].decode(), names
    if not re.search(rb"(^|[\r\n])@(ITEM=|CONVERTED_FROM)", head.peek()):
        return None, names
    for line in head.lines():
        if line and line[0] not in SPMF_COMMENTS.decode():
            break
        if named := re.fullmatch("@ITEM=([^=]+)=(.*)", line):
            names[named[1].strip()] = named[2]
    return " ", names


def comments_in(data: bytes) -> bytes:
    """SPMF's marks among numbers. Among words only `# `, and only if no label starts with #."""
    if re.fullmatch(rb"[\d\s]*\d[\d\s]*", re.sub(rb"(?<![^\r\n])[#%@][^\r\n]*", b"", data)[:KIB]):
        labelled = re.search(rb"(?<![^\r\n])[#%@]\w+( +[#%@]?\d+| +[#%@]\w+)+ *[\r\n]", data)
        return b"" if labelled else SPMF_COMMENTS
    rest, remarks = re.subn(rb"(?<![^\r\n])#+ [^\r\n]*", b"", data) if b"# " in data else (data, 0)
    return b"#" if remarks and b"#" not in rest and rest.strip() else b""


def separators_in(data: bytes, comments: bytes) -> list[str]:
    plain = QUOTED.sub(b"q", data) if b'"' in data else data
    lines = (line.strip() for line in plain.splitlines())
    plain = b"\n".join(line for line in lines if line and line[0] not in comments)
    return [sep for sep in SEPARATORS + " " if sep.encode() in plain]


def choose_separator(data: bytes, comments: bytes, reading: Reading, usual: str) -> str:
    """`usual` is what the file's name or its fellows suggest."""
    present = separators_in(data, comments)
    marks = [sep for sep in present if sep != " "]

    def rows(sep: str) -> list[list[str]]:
        return sample_rows(data, Dialect(sep, comments=comments)).rows

    if " " in present and marks in ([], ["\t"]):
        numbers = all(map(str.isdigit, evidence.cells_of(rows(" ")[1:] or rows(" "))))
        if numbers and not (marks and evidence.usual_width(rows("\t")) > 1):
            return " "
        if not marks and usual != " " and b'"' not in data:
            raise _unclear([usual, " "])
    if not marks:
        return usual
    if len(marks) > 1:
        marks = _likeliest({sep: rows(sep) for sep in marks}, data, reading)
    if len(marks) > 1:
        raise _unclear(marks)
    if " " in present and usual == " " and 2 * data.count(marks[0].encode()) < count_lines(data):
        with suppress(ZeroDivisionError):
            if _vocabulary(rows(" ")) / _vocabulary(rows(marks[0])) < CLEARLY_LESS:
                raise _unclear([marks[0], " "])
    return marks[0]


def _likeliest(splits: dict[str, list[list[str]]], data: bytes, reading: Reading) -> list[str]:
    """Each test in turn narrows the separators down, unless none passes it."""
    named = named_columns(reading)
    least = min(map(_vocabulary, splits.values()))
    tops = {sep: evidence.title_rows(rows) for sep, rows in splits.items()}
    tests = (
        lambda sep, rows: any(
            matches(name, row) for name in named for row in rows[:MOST_TITLE_ROWS] if len(row) > 1
        ),
        lambda sep, rows: (
            len(rows) > 1
            and min(map(len, rows[tops[sep] :])) == max(map(len, rows[tops[sep] :])) > 1
        ),
        lambda sep, rows: sep != "," or re.search(rb"\D,|,\D", data),  # not just decimal commas
        lambda sep, rows: CLEARLY_LESS * _vocabulary(rows) <= least,
        lambda sep, rows: sep == "\t",  # which is hardly ever part of a label
    )
    for test in tests:
        splits = {sep: rows for sep, rows in splits.items() if test(sep, rows)} or splits
    return list(splits)


def _vocabulary(rows: list[list[str]]) -> int:
    """The true separator leaves the same few labels over and over."""
    return sum(len(cell) + 1 for cell in evidence.cells_of(rows))


def _unclear(separators: list[str]) -> Problem:
    names = [SEPARATOR_NAMES.get(sep, repr(sep)) for sep in separators]
    options = [
        f"--sep {name if sep.isspace() else repr(sep)}"
        for sep, name in zip(separators, names, strict=True)
    ]
    return Problem(0, f"the separator could be {' or '.join(names)}. Pass {' or '.join(options)}.")
