"""JSON: arrays of items, or objects whose keys are columns; line by line, or in one array."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.spans import Spans
from tallytree.errors import InputError
from tallytree.labels.index import LabelIndex, distinct
from tallytree.options import Reading
from tallytree.sources.detect.names import BASKET, asks_for_columns, called
from tallytree.sources.detect.precedent import Detected, check_baskets, detect
from tallytree.sources.detect.shape import Sample, Shape
from tallytree.sources.formats.parsing import Parser
from tallytree.sources.layouts.cleaning import Cleaner
from tallytree.sources.layouts.grids import Grid, Layout, constants_of, layout_of, with_sides
from tallytree.sources.spooler import NO_BASKET, ParsedChunks, Spooler
from tallytree.sources.text.compression import PIECE_BYTES
from tallytree.sources.text.dialect import LINES, Syntax
from tallytree.sources.text.head import SAMPLE_CELLS, SAMPLE_ROWS, USUAL_BYTES, Head, first_baskets
from tallytree.sources.text.jsonsplit import split_members, whole_values
from tallytree.sources.text.problems import Problem, first_fault, legible, require_text
from tallytree.sources.text.spelling import JSON
from tallytree.sources.text.tokenizer import count_byte

DOCUMENT = re.compile(rb"\s*\[(?=\s*(null\s*,\s*)*[\[{])")
OBJECT = re.compile(rb"\s*(null[\s,]*)*\{")


class Values(NamedTuple):
    """The syntax of rows that are JSON values: one to a line, or else anywhere."""

    by_line: bool

    def whole_rows(self, data: bytes, *, at_line_end: bool = False) -> int:
        if self.by_line:
            return LINES.whole_rows(data, at_line_end=at_line_end)
        return whole_values(data)

    def count_cuts(self, block: bytes) -> tuple[int, int]:
        rows = sum(count_byte(block, byte) for byte in b"[{")
        return rows + count_byte(block, ord(",")), rows


class Members(NamedTuple):
    keys: Spans
    values: Spans
    row_ends: Array
    nulls: int

    @classmethod
    def of(cls, block: bytes, opener: str) -> Members:
        room = Values(True).count_cuts(block)[0] + 1
        keys, values, row_ends, nulls, faulty = split_members(block, ord(opener), room)
        if faulty >= 0:
            noun = "array" if opener == "[" else "object"
            raise Problem(faulty, f"this is not a whole JSON {noun}, as each row here must be.")
        text = np.frombuffer(block, np.uint8)
        return cls(Spans(text, *keys), Spans(text, *values), row_ends, nulls)


def open_json(
    head: Head, reading: Reading, spooler: Spooler, constants: Mapping[str, str]
) -> Parser:
    stream, container = head.stream, "JSON"
    if document := DOCUMENT.match(stream.peek(USUAL_BYTES)):
        head.take(document.end())
        stream.filter(partial(_without_closing_bracket, stream.name))
    data = _first_rows(head, spooler, by_line=not document)
    first_line = data.lstrip().partition(b"\n")[0] + b"\n"
    if by_line := not document and whole_values(first_line) >= len(first_line.rstrip(b", \t\r\n")):
        container = "JSON Lines"
    else:
        stream.size, stream.plain = None, False  # to be read here and now, from its start
    try:
        if stray := re.match(rb"\s*(```|//|/\*|#)", data):
            raise Problem(0, f"JSON has no comments or fences ({stray[1].decode()}). Delete them.")
        if OBJECT.match(data):
            return _open_objects(
                data, Values(by_line), container, head, reading, spooler, constants
            )
        if asks_for_columns(reading):
            raise Problem(0, "JSON arrays are read as baskets. For columns, write objects.")
        members = Members.of(data, "[")
        check_baskets(first_baskets(members.values, members.row_ends, JSON), reading)
    except Problem as problem:
        raise head.refusal(problem) from None
    found = Detected(Sample([]), Shape("baskets", [], None), reading)
    spooler.note_part(stream.name, container, found)
    return ArrayParser(Values(by_line), Cleaner.of(reading, JSON))


def _without_closing_bracket(name: str, file: Any) -> Iterator[bytes]:
    tail = b""
    while piece := file.read(PIECE_BYTES):
        if last := len(piece.rstrip()):
            yield tail + piece[: last - 1]
            tail = piece[last - 1 :]
    if not tail.startswith(b"]"):
        raise InputError(f"{name} is a JSON array that does not end in ]. Is it cut short?")


def _first_rows(head: Head, spooler: Spooler, *, by_line: bool) -> bytes:
    """At least one, if the text has any."""
    size = USUAL_BYTES
    while len(data := head.stream.peek(size)) == size:
        if end := whole_values(data):
            return legible(data[:end]) + b"\n"
        size *= 2
        if by_line and 8 * size > spooler.budget.free:  # so that the advice is for all of it
            pieces = takewhile(
                lambda piece: b"\n" not in piece, head.stream.pieces_ahead(size // 2)
            )
            size = max(size, 1 << (sum(map(len, pieces)) + PIECE_BYTES).bit_length())
        spooler.budget.require(8 * size, f"the first JSON value of {head.stream.name}")
    return legible(data) + b"\n"


def _open_objects(
    data: bytes,
    syntax: Values,
    container: str,
    head: Head,
    reading: Reading,
    spooler: Spooler,
    constants: Mapping[str, str],
) -> Parser:
    """The columns are the keys of the first records."""
    members = Members.of(data, "{")
    keys, values = (JSON.labels(cells).texts() for cells in members[:2])
    bounds = pairwise([0, *members.row_ends.tolist()])
    records = [dict(zip(keys[start:end], values[start:end], strict=True)) for start, end in bounds]
    nested = all(value[:1] in ("[", "{") for value in values) and not called(keys, BASKET)
    if len(records) == 1 < len(values) and nested:
        raise Problem(
            0,
            "this is one JSON object of lists or objects. Save it as an array of baskets or of "
            'records, as to_json(orient="records") does.',
        )
    names = list(dict.fromkeys(keys))
    most = max(3, min(SAMPLE_ROWS, SAMPLE_CELLS // max(len(names), 1)))
    rows = [[_as_sampled(record.get(name, "")) for name in names] for record in records[:most]]
    if not names:
        raise Problem(0, "the first JSON objects have no keys.")
    sample = Sample([names, *rows], declared=True, constants=constants)
    found = detect(lambda options: sample, reading, spooler.precedent)
    spooler.note_part(head.stream.name, container, found)
    shape, reading = found.shape, found.reading
    # Only where every column counts does a key that comes later change the result.
    complete = not reading.columns and (shape.layout in ("onehot", "table") or not shape.items)
    if shape.layout == "baskets" and not shape.items:
        shape = shape._replace(items=tuple(at for at in range(shape.width) if at not in shape.ids))
    cleaner, found = (
        Cleaner.of(reading, JSON),
        found._replace(shape=shape),
    )
    layout = with_sides(layout_of(shape, reading, cleaner, spooler), found, cleaner, spooler)
    return ObjectParser(syntax, layout, shape, LabelIndex(Labels.of(names)), complete)


def _as_sampled(value: str) -> str:
    """Braces are an object here, and no list."""
    return f"object {value}" if re.match(r'\{\s*"(?:[^"\\]|\\.)*"\s*:', value) else value


class ArrayParser(NamedTuple):
    syntax: Syntax
    cleaner: Cleaner
    groups: bool = False

    def parse(self, block: bytes, made: ParsedChunks) -> None:
        require_text(block)
        members = Members.of(block, "[")
        made.left_out[NO_BASKET] += members.nulls
        made.add(self.cleaner.baskets(members.values, members.row_ends, keep_empty=True))


class ObjectParser(NamedTuple):
    syntax: Syntax
    layout: Layout
    shape: Shape
    keys: LabelIndex
    complete: bool  # whether every key must be among those

    @property
    def cleaner(self) -> Cleaner:
        return self.layout.cleaner

    @property
    def groups(self) -> bool:
        return self.shape.layout == "long"

    def parse(self, block: bytes, made: ParsedChunks) -> None:
        members = Members.of(block, "{")
        made.left_out[NO_BASKET] += members.nulls
        grids = self._grids(members, len(block))
        self.layout.add(map(Grid.checked, grids) if first_fault(block) else grids, made)

    def _grids(self, members: Members, size: int) -> Iterator[Grid]:
        shape, values = self.shape, members.values
        raw, codes = distinct(members.keys)
        names = JSON.labels(raw._replace(text=np.frombuffer(legible(raw.text.tobytes()), np.uint8)))
        columns = self.keys.find(names)
        if self.complete and columns.min(initial=0) < 0:
            raise Problem.in_cell(
                members.keys,
                int(np.argmax(codes == columns.argmin())),
                f"the key {names.texts()[columns.argmin()]!r} is in none of the first records. "
                "Give every record all keys, or pass --columns.",
            )
        places = np.full(len(shape.names) + 1, -1, np.int32)
        places[list(shape.columns)] = np.arange(len(shape.columns))
        offsets = np.append(np.int64(0), members.row_ends)
        grids = Grid.scattered(
            values, places[columns][codes], offsets, len(shape.columns), size // 4
        )
        return (grid.with_constants(constants_of(shape)) for grid in grids)
