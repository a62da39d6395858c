"""The basket layout: every cell of a row is an item."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.spans import Spans
from tallytree.sources.detect.shape import Shape
from tallytree.sources.layouts.cleaning import Cleaner
from tallytree.sources.spooler import Facts, ParsedChunks
from tallytree.sources.text.dialect import Dialect, Fields
from tallytree.sources.text.endings import refuse_footer
from tallytree.sources.text.problems import Problem, first_fault, require_text_in
from tallytree.sources.text.tokenizer import holds_any

if TYPE_CHECKING:
    from tallytree.sources.layouts.facts import SideColumns


class BasketParser(NamedTuple):
    dialect: Dialect
    cleaner: Cleaner
    skipped: tuple[int, ...] = ()  # columns that hold no items
    header: bytes = b""  # passed over where files were joined with their headers
    unexpected: bytes = b""  # separators that would show the guess from the head to be wrong
    sides: tuple[SideColumns, Shape] | None = None
    groups: bool = False

    @property
    def syntax(self) -> Dialect:
        return self.dialect

    @property
    def is_plain(self) -> bool:
        """Whether each cell is one item."""
        return not (self.sides or self.cleaner.item_sep or self.cleaner.lists)

    def parse(self, block: bytes, made: ParsedChunks) -> None:
        for byte in self.unexpected:
            if (at := block.find(byte)) >= 0:
                raise Problem(
                    at,
                    f"the first lines have no separator, and this one has {chr(byte)!r}. "
                    "Name the separator with --sep.",
                )
        if self.dialect.comments and holds_any(block, b"@") and (at := block.find(b"@ITEM=")) >= 0:
            raise Problem(at, "@ITEM lines must come before the first transaction.")
        fault = first_fault(block)
        if fault and not (self.skipped or self.dialect.comments):
            raise fault
        fields = self.dialect.split(block)
        cells, row_ends = fields.spans(), fields.row_ends
        commented = holds_any(block, self.dialect.comments)
        facts = None
        if self.skipped or self.sides or commented or (self.header and self.header in block):
            others = self._other_rows(fields)
            unwanted = np.repeat(others, np.diff(row_ends, prepend=0))
            for column in self.skipped:
                unwanted[self._places(fields, column)[1]] = True
            cells = cells._replace(ends=np.where(unwanted, cells.starts + 1, cells.ends))
            facts = self._facts(fields, others)
        if fault:
            require_text_in(cells.text, cells.starts + np.uint32(1), cells.ends)
        chunk = self.cleaner.baskets(cells, row_ends, keep_empty=facts is not None)
        with made.knowing(facts and facts._replace(passing=facts.passing & (chunk.lengths > 0))):
            made.add(chunk)

    def check_end(self, block: bytes) -> None:
        refuse_footer(block, self.dialect)

    def _other_rows(self, fields: Fields) -> Array:
        """Comments, and repeats of the header."""
        starts = fields.row_starts()
        rows = np.isin(fields.text[starts], list(self.dialect.comments))
        if self.header:
            same = np.flatnonzero(fields.cuts[fields.row_ends] - starts == len(self.header))
            for at, byte in enumerate(self.header):
                if len(same := same[fields.text[starts[same] + at] == byte]) == 0:
                    break
            rows[same] = True
        return rows

    def _places(self, fields: Fields, column: int) -> tuple[Array, Array]:
        """Whether each row has this column, and the fields of those that do."""
        cell = np.arange(len(fields.cuts) - 1, dtype=np.uint32)
        if self.dialect.sep == " ":  # runs of spaces leave empty fields
            cell = np.flatnonzero(fields.spans().lengths()).astype(np.uint32)
        lasts = np.searchsorted(cell, fields.row_ends)
        places = np.append(0, lasts)[:-1] + column
        return places < lasts, cell[places[places < lasts]]

    def _facts(self, fields: Fields, others: Array) -> Facts | None:
        if self.sides is None:
            return None
        (sides, shape), starts, spans = self.sides, fields.row_starts(), fields.spans()

        def column(place: int) -> Spans:
            if (at := shape.columns[place]) in shape.constants:
                return Spans.of(Labels.of([shape.constants[at]])).take(np.zeros(len(starts), int))
            there, cells = self._places(fields, at)
            own = Spans(fields.text, starts.copy(), starts.copy())
            own.starts[there], own.ends[there] = spans.starts[cells] + 1, spans.ends[cells]
            return own

        widths = fields.cuts[fields.row_ends] - starts + 1
        return sides.facts(column, ~others & (widths > np.diff(fields.row_ends, prepend=0)))
