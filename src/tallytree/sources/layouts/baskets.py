"""The basket layout: every cell of a row is an item."""

from typing import NamedTuple

import numpy as np

from tallytree.sources.layouts.cleaning import Cleaner
from tallytree.sources.spooler import ParsedChunks
from tallytree.sources.text.dialect import Dialect, Fields
from tallytree.sources.text.endings import refuse_footer
from tallytree.sources.text.problems import Problem, first_fault, require_text_in
from tallytree.sources.text.tokenizer import holds_any


class BasketParser(NamedTuple):
    dialect: Dialect
    cleaner: Cleaner
    skipped: tuple[int, ...] = ()  # columns that hold no items
    header: bytes = b""  # passed over where files were joined with their headers
    unexpected: bytes = b""  # separators that would show the guess from the head to be wrong
    groups: bool = False

    @property
    def syntax(self) -> Dialect:
        return self.dialect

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
        if (unwanted := self._unwanted(block, fields)) is not None:
            cells = cells._replace(ends=np.where(unwanted, cells.starts + 1, cells.ends))
        if fault:
            require_text_in(cells.text, cells.starts + np.uint32(1), cells.ends)
        made.add(self.cleaner.baskets(cells, row_ends, keep_empty=False))

    def check_end(self, block: bytes) -> None:
        refuse_footer(block, self.dialect)

    def _unwanted(self, block: bytes, fields: Fields) -> np.ndarray | None:
        commented = holds_any(block, self.dialect.comments)
        if not (self.skipped or commented or (self.header and self.header in block)):
            return None
        starts, lengths = fields.row_starts(), np.diff(fields.row_ends, prepend=0)
        rows = np.isin(fields.text[starts], list(self.dialect.comments))
        if self.header:
            same = np.flatnonzero(fields.cuts[fields.row_ends] - starts == len(self.header))
            for at, byte in enumerate(self.header):
                if len(same := same[fields.text[starts[same] + at] == byte]) == 0:
                    break
            rows[same] = True
        unwanted = np.repeat(rows, lengths)
        cell = np.arange(len(unwanted), dtype=np.uint32)
        if self.dialect.sep == " " and self.skipped:  # runs of spaces leave empty fields
            cell = np.flatnonzero(fields.spans().lengths()).astype(np.uint32)
        firsts = np.searchsorted(cell, fields.row_ends - lengths)
        lasts = np.searchsorted(cell, fields.row_ends)
        for column in self.skipped:
            unwanted[cell[(firsts + column)[firsts + column < lasts]]] = True
        return unwanted
