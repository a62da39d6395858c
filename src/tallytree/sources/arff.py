"""Weka's ARFF: declared attributes, and then dense rows or sparse ones."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.ragged import join_ragged
from tallytree.options import Reading
from tallytree.sources.cleaning import Cleaner, as_labels, clean_text, distinct
from tallytree.sources.delimited import Reader
from tallytree.sources.detection import Shape
from tallytree.sources.dialect import Dialect, Problem
from tallytree.sources.flags import truth_of
from tallytree.sources.grids import Categories, GridParser, layout_of
from tallytree.sources.head import Head, sample_rows
from tallytree.sources.names import find_column
from tallytree.sources.parsing import Parser
from tallytree.sources.spans import Spans
from tallytree.sources.spooler import Harvest, Spooler

DENSE = Dialect(",", quotes=b"\"'", comments=b"%", escapes=b"\\")
SPARSE = DENSE._replace(sep=", \t{}")
ATTRIBUTE = re.compile(
    r"""@attribute\s+('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\s{]+)\s*(?:\{(.*)\}|(\w+))""",
    re.IGNORECASE,
)
TRUE_OR_FALSE = ({"t", "f", "?"}, {"0", "1"}, {"true", "false"}, {"yes", "no"})


def open_arff(head: Head, reading: Reading, spooler: Spooler) -> Reader:
    names, domains = _declarations(head)
    try:
        shape = _shape(names, reading)
    except Problem as problem:
        raise head.refusal(problem.message) from None
    cleaner = Cleaner.of([*reading.missing, "?"], reading.item_sep, DENSE.kinds)
    layout, columns = layout_of(shape, cleaner, spooler)
    flags = np.array([_is_true_or_false(domains[at]) for at in columns])
    if not reading.layout and shape.layout == "table":
        layout = Categories(cleaner, [names[at] for at in columns], flags)
    parser: Parser = GridParser(DENSE, layout, columns, len(names), len(names))
    rows = sample_rows(head.peek(), DENSE).rows
    if sparse := bool(rows) and rows[0][0].startswith("{"):
        if shape.layout == "long":
            raise head.refusal("sparse ARFF cannot be read as order lines.")
        if reading.layout:
            flags[:] = reading.layout == "onehot"
        # An omitted value is the first one declared; but `{t}` alone can only be meant as absent.
        omitted = [
            "?" if flag and len(domains[at]) == 1 else (domains[at] or ["0"])[0]
            for at, flag in zip(columns, flags, strict=True)
        ]
        places = np.full(len(names), -1)
        places[list(columns)] = np.arange(len(columns))
        parser = SparseParser(
            Categories(cleaner, [names[at] for at in columns], flags), places, omitted
        )
    return Reader(parser, shape, f"{'sparse ' * sparse}ARFF {shape.describe()}")


def _declarations(head: Head) -> tuple[list[str], list[list[str]]]:
    """Each attribute's name, and its values if it declares them."""
    names, domains, ended = [], [], False
    for line in head.lines():
        if ended:
            break
        if declared := ATTRIBUTE.match(line):
            name = declared[1]
            names.append(
                clean_text(re.sub(r"\\(.)", r"\1", name[1:-1]) if name[0] in "'\"" else name)
            )
            values = sample_rows(f" {declared[2] or ''}\n".encode(), DENSE).rows
            domains.append(values[0] if values else [])
        elif not (ended := line.lower().startswith("@data")) and not re.match(
            "(?i)$|%|@relation", line
        ):
            raise head.refusal("this is no @relation, @attribute or @data line.")
    if not names or not ended:
        raise head.refusal("an ARFF file needs @attribute lines, and then @data.")
    return names, domains


def _is_true_or_false(values: list[str]) -> bool:
    lower = {value.lower() for value in values}
    return any(map(truth_of, lower)) and any(lower <= pair for pair in TRUE_OR_FALSE)


def _shape(names: list[str], reading: Reading) -> Shape:
    ids = tuple(find_column(column, names, "--id") for column in reading.id)
    if reading.item is not None and ids:
        item = find_column(reading.item, names, "--item")
        quantity = (
            None if reading.quantity is None else find_column(reading.quantity, names, "--quantity")
        )
        return Shape("long", names, 0, ids, (item,), quantity)
    if reading.layout in ("long", "baskets") or reading.item or reading.quantity:
        raise Problem(0, "ARFF is read as attributes, or with --id and --item as order lines.")
    chosen = [find_column(column, names, "--columns") for column in reading.columns or ()]
    items = tuple(at for at in dict.fromkeys(chosen) or range(len(names)) if at not in ids)
    if not items:
        raise Problem(0, "no attribute is left to hold items.")
    return Shape(reading.layout or "table", names, 0, ids, items)


class SparseParser(NamedTuple):
    """Rows such as `{0 1, 3 red}`. Attribute a is column places[a] of the layout, or -1."""

    layout: Categories
    places: Array
    omitted: list[str]
    dialect: Dialect = SPARSE
    groups: bool = False

    def parse(self, block: bytes, harvest: Harvest) -> None:
        fields = self.dialect.split(block)
        cells, starts = fields.spans(), fields.row_starts()
        remarks = fields.text[starts] == ord("%")
        braces = np.flatnonzero(fields.text == ord("}"))
        closed = np.diff(np.searchsorted(braces, np.append(starts, len(block)))) > 0
        present = (cells.lengths() > 0) & ~np.repeat(remarks, np.diff(fields.row_ends, prepend=0))
        words = np.diff(np.cumsum(present, dtype=np.int32)[fields.row_ends - 1], prepend=0)
        if (broken := (words % 2 == 1) | ((words > 0) & ~closed)).any():
            raise Problem(int(starts[broken.argmax()]), "a sparse row looks like {0 1, 3 red}.")
        cells = cells.take(present)
        columns = self._columns(cells.take(slice(0, None, 2)))
        raw, codes = distinct(cells.take(slice(1, None, 2)))
        offsets = np.append(0, np.cumsum(words[closed & ~remarks] // 2))
        values = Spans.of(Labels(*join_ragged([as_labels(raw)[:2], Labels.of(self.omitted)[:2]])))
        implied = np.flatnonzero(
            [
                not flag or bool(truth_of(value))
                for flag, value in zip(self.layout.flags, self.omitted, strict=True)
            ]
        )
        step = max(1, len(block) // 16 // len(implied)) if len(implied) else len(offsets)
        for first in range(0, len(offsets) - 1, step):
            own = offsets[first : first + step + 1]
            rows = np.repeat(np.arange(len(own) - 1), np.diff(own))
            kept = np.flatnonzero(columns[own[0] : own[-1]] >= 0)
            rows, column, code = rows[kept], columns[own[0] + kept], codes[own[0] + kept]
            if len(implied):
                unsaid = np.ones((len(own) - 1, len(implied)), bool)
                said = np.isin(column, implied)
                unsaid[rows[said], np.searchsorted(implied, column[said])] = False
                more, which = np.nonzero(unsaid)
                order = np.argsort(rows := np.append(rows, more), kind="stable")
                column = np.append(column, implied[which])[order]
                code = np.append(code, raw.size + implied[which])[order].astype(np.int32)
            row_ends = np.cumsum(np.bincount(rows, minlength=len(own) - 1), dtype=np.uint32)
            harvest.add(self.layout.items(column, values, code).chunk(row_ends, keep_empty=True))

    def _columns(self, numbers: Spans) -> Array:
        raw, codes = distinct(numbers)
        texts = as_labels(raw).texts()
        for code, text in enumerate(texts):
            if not re.fullmatch("[0-9]{1,9}", text) or int(text) >= len(self.places):
                offset = int(numbers.starts[np.argmax(codes == code)]) + 1
                raise Problem(offset, f"{text[:60]!r} is not the number of an attribute.")
        return self.places[list(map(int, texts))][codes]
