"""Weka's ARFF: declared attributes, and then rows that are dense or sparse."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.spans import Spans
from tallytree.labels.index import distinct
from tallytree.options import Reading
from tallytree.sources.detect.precedent import detect
from tallytree.sources.detect.shape import Sample, Shape
from tallytree.sources.formats.parsing import Parser
from tallytree.sources.layouts.cleaning import Cleaner
from tallytree.sources.layouts.grids import Categories, Grid, Layout, layout_of, with_sides
from tallytree.sources.spooler import ParsedChunks, Spooler
from tallytree.sources.text.arffsplit import split_values
from tallytree.sources.text.dialect import LINES
from tallytree.sources.text.flags import is_number, truth_of
from tallytree.sources.text.head import Head
from tallytree.sources.text.problems import (
    ILLEGIBLE,
    Problem,
    first_fault,
    legible,
    require_text_in,
)
from tallytree.sources.text.spelling import ESCAPED

TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,%{}]+""")
NUMERIC = ("numeric", "real", "integer")
TRUE_OR_FALSE = ({"t", "f", "?"}, {"0", "1"}, {"true", "false"}, {"yes", "no"})
MISSING = "?"


class Attribute(NamedTuple):
    name: str
    kind: str  # nominal, or the word that declares it
    values: Sequence[str] = ()

    @property
    def is_flag(self) -> bool:
        lower = {value.lower() for value in self.values}
        return any(map(truth_of, lower)) and any(lower <= pair for pair in TRUE_OR_FALSE)

    @property
    def omitted(self) -> str:
        """In a sparse row: the first value declared. But `{t}` alone can only mean absent."""
        if self.kind == "nominal":
            return MISSING if self.is_flag and len(self.values) == 1 else self.values[0]
        return "0" if self.kind in NUMERIC else MISSING


class Rows(NamedTuple):
    """The syntax: a row to a line."""

    def whole_rows(self, data: bytes, *, at_line_end: bool = False) -> int:
        return LINES.whole_rows(data, at_line_end=at_line_end)

    def count_cuts(self, block: bytes) -> tuple[int, int]:
        return int(np.count_nonzero(np.frombuffer(block, np.uint8) <= ord(","))), LINES.count_cuts(
            block
        )[1]


MOST_SAMPLED = 500  # attributes whose first values are looked at


def open_arff(head: Head, reading: Reading, spooler: Spooler) -> Parser:
    attributes = _declarations(head)
    as_declared = not reading.layout and reading.item is None
    try:
        if reading.layout == "baskets":
            raise Problem(0, "ARFF is read as attributes, or with --id and --item as order lines.")
        data = legible(head.peek())
        grids = ArffParser.grids(
            data[: LINES.whole_rows(data, at_line_end=True)], attributes, range(len(attributes))
        )
        rows: list[list[str]] = []
        if reading.item is not None or reading.layout == "long" or len(attributes) < MOST_SAMPLED:
            rows = [_texts(grid, row) for grid in grids for row in range(len(grid.starts))]
        sample = Sample([[attribute.name for attribute in attributes], *rows], declared=True)
        options = replace(reading, layout="table") if as_declared else reading
        found = detect(lambda options: sample, options, spooler.precedent)
        if found.shape.layout == "baskets" and not found.shape.items:
            raise Problem(0, "ARFF is read as attributes, or with --id and --item as order lines.")
    except Problem as problem:
        raise head.refusal(problem) from None
    shape = found.shape
    if any(
        ILLEGIBLE in "".join([attributes[at].name, *attributes[at].values]) for at in shape.items
    ):
        raise head.refusal("the attributes above are not UTF-8. Name the encoding with --encoding.")
    spooler.note_part(head.stream.name, "ARFF", found._replace(reading=reading))
    cleaner = Cleaner.of(found.reading, ESCAPED, [*reading.missing, MISSING])
    layout = layout_of(shape, found.reading, cleaner, spooler)
    if shape.layout in ("onehot", "table"):
        used = [attributes[at] for at in shape.items]
        flags = [
            attribute.is_flag if as_declared else shape.layout == "onehot" for attribute in used
        ]
        layout = Categories(cleaner, [attribute.name for attribute in used], np.array(flags))
    found = found._replace(reading=replace(found.reading, missing=(*reading.missing, MISSING)))
    return ArffParser(with_sides(layout, found, cleaner, spooler), shape, attributes)


def _texts(grid: Grid, row: int) -> list[str]:
    return ESCAPED.labels(Spans(grid.text, grid.starts[row], grid.ends[row])).texts()


def _declarations(head: Head) -> list[Attribute]:
    attributes: list[Attribute] = []
    ended = False
    for line in head.lines():
        if ended:
            break
        tokens = [token for token in TOKEN.findall(legible(line).decode()) if token[0] != "%"]
        keyword = tokens[0].lower() if tokens else ""
        if keyword == "@attribute" and len(tokens) > 2:
            name, *values = ESCAPED.labels(Spans.of(Labels.of([tokens[1], *tokens[3:-1]]))).texts()
            if tokens[2] == "{" and tokens[-1] == "}" and values:
                attributes.append(Attribute(name, "nominal", values))
            elif tokens[2].lower() in (*NUMERIC, "string", "date"):
                attributes.append(Attribute(name, tokens[2].lower()))
            else:
                raise head.refusal(
                    "an attribute is numeric, string, date, or a list of values in braces. Put "
                    "quotes round a name that holds a space."
                )
        elif keyword in ("", "@relation") or (keyword == "@data" and len(tokens) == 1):
            ended = keyword == "@data"
        else:
            raise head.refusal("this is no @relation, @attribute or @data line.")
    if not attributes or not ended:
        raise head.refusal("an ARFF file needs @attribute lines, and then @data.")
    return attributes


class Values(NamedTuple):
    """Those of the used attributes. The text ends in each one's omitted value."""

    cells: Spans
    columns: Array
    offsets: Array  # of the rows
    sparse: Array  # by row
    omitted: Spans

    @classmethod
    def of(cls, block: bytes, attributes: Sequence[Attribute], used: Sequence[int]) -> Values:
        places = np.full(len(attributes), -1, np.int32)
        places[list(used)] = np.arange(len(used))
        room = Rows().count_cuts(block)[0]
        columns, spans, row_ends, sparse, fault, line = split_values(block, places, room)
        if fault:
            raise Problem(line, fault)
        text = np.frombuffer(block, np.uint8)
        if first_fault(block):
            require_text_in(text, *spans)
        omitted = Spans.of(
            Labels.of([_quoted(attributes[at].omitted) for at in used] if sparse.any() else [])
        )
        text, size = np.append(text, omitted.text), np.uint32(len(block))
        omitted = Spans(text, omitted.starts + size, omitted.ends + size)
        return cls(Spans(text, *spans), columns, np.append(np.int64(0), row_ends), sparse, omitted)

    def completed(self, implied: Array, most_cells: int) -> Iterator[tuple[Spans, Array, Array]]:
        """Cells, their columns and the rows' offsets, with these columns in every sparse row."""
        if not len(implied) or not self.sparse.any():
            yield self.cells, self.columns, self.offsets
            return
        step = most_cells // len(implied) + 1
        for first in range(0, len(self.sparse), step):
            own = self.offsets[first : first + step + 1]
            given = slice(own[0], own[-1])
            rows, columns = np.repeat(np.arange(len(own) - 1), np.diff(own)), self.columns[given]
            unsaid = np.ones((len(own) - 1, len(implied)), bool)
            said = np.isin(columns, implied)
            unsaid[rows[said], np.searchsorted(implied, columns[said])] = False
            more, which = np.nonzero(unsaid)
            order = np.argsort(rows := np.append(rows, more), kind="stable")
            stated, added = self.cells.take(given), self.omitted.take(implied[which])
            starts, ends = (
                np.append(stated.starts, added.starts),
                np.append(stated.ends, added.ends),
            )
            yield (
                Spans(stated.text, starts[order], ends[order]),
                np.append(columns, implied[which]).astype(np.int32)[order],
                np.append(0, np.cumsum(np.bincount(rows, minlength=len(own) - 1))),
            )


def _quoted(value: str) -> str:
    return value if value == MISSING else "'" + re.sub(r"(['\\])", r"\\\1", value) + "'"


class ArffParser(NamedTuple):
    layout: Layout
    shape: Shape
    attributes: Sequence[Attribute]
    syntax: Rows = Rows()

    @property
    def cleaner(self) -> Cleaner:
        return self.layout.cleaner

    @property
    def groups(self) -> bool:
        return self.shape.layout == "long"

    @staticmethod
    def grids(block: bytes, attributes: Sequence[Attribute], used: Sequence[int]) -> Iterator[Grid]:
        values = Values.of(block, attributes, used)
        for cells, columns, offsets in values.completed(np.arange(len(used)), len(block) // 16):
            for grid in Grid.scattered(cells, columns, offsets, len(used), len(block)):
                starts = grid.starts
                bare = (grid.ends - starts == 1) & (grid.text[starts] == ord(MISSING))
                yield grid._replace(ends=np.where(bare, starts, grid.ends))

    def parse(self, block: bytes, made: ParsedChunks) -> None:
        layout, used = self.layout, [self.attributes[at] for at in self.shape.columns]
        if not isinstance(layout, Categories):
            checking = Categories(Cleaner(ESCAPED), [""] * len(used), np.zeros(len(used), bool))
            for grid in self.grids(block, self.attributes, self.shape.columns):
                _checked(
                    checking, used, grid.cells(), np.tile(np.arange(len(used)), len(grid.starts))
                )
                layout.add([grid], made)
            return
        values = Values.of(block, self.attributes, self.shape.columns)
        implied = [
            attribute.omitted != MISSING and (not flag or truth_of(attribute.omitted) is not False)
            for flag, attribute in zip(
                layout.flags, used if values.sparse.any() else (), strict=False
            )
        ]
        for cells, columns, offsets in values.completed(np.flatnonzero(implied), len(block) // 16):
            items = layout.named(*_checked(layout, used, cells, columns))
            made.add(items.chunk(offsets[1:].astype(np.uint32), keep_empty=True))


def _checked(
    layout: Categories, attributes: Sequence[Attribute], cells: Spans, columns: Array
) -> tuple[Spans, Array, Array, Array]:
    """What `Categories.named` takes, once every value is known to fit its attribute."""
    raw, codes = distinct(cells)
    column, value, pairs = layout.pairs(columns, raw, codes)
    texts = ESCAPED.labels(raw).texts()
    declared: dict[int, set[str]] = {}
    for pair in np.flatnonzero(np.bincount(pairs)).tolist():
        at, text = int(column[pair]), texts[value[pair]]
        attribute, fault = attributes[at], ""
        if text in (MISSING, ""):
            continue
        if attribute.kind == "nominal" and at not in declared:
            declared[at] = set(attribute.values)
        if attribute.kind == "nominal" and text not in declared[at]:
            fault = "not among the values declared for"
        elif (
            attribute.kind in NUMERIC
            and not is_number(text)
            and text not in ("NaN", "Infinity", "-Infinity")
        ):
            fault = "no number, as is declared for"
        elif layout.flags[at] and truth_of(text) is None:
            fault = "neither true, false nor a quantity, as --layout onehot needs of"
        if fault:
            message = f"{text[:60]!r} is {fault} the attribute {attribute.name!r}."
            raise Problem.in_cell(cells, int(np.argmax(pairs == pair)), message)
    return raw, column, value, pairs
