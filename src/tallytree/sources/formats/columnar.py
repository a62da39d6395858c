"""Delimited rows that keep to columns."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.sources.detect.precedent import Detected
from tallytree.sources.detect.rows import MANY, cells_of
from tallytree.sources.detect.shape import Shape
from tallytree.sources.detect.totals import TOTALS_ROW, ends_in_totals
from tallytree.sources.layouts.cleaning import Cleaner
from tallytree.sources.layouts.grids import Grid, Layout, constants_of, layout_of, with_sides
from tallytree.sources.spooler import ParsedChunks, Spooler
from tallytree.sources.text.dialect import Dialect
from tallytree.sources.text.endings import refuse_footer
from tallytree.sources.text.head import last_rows
from tallytree.sources.text.problems import Problem, first_fault
from tallytree.sources.text.tokenizer import GridFiller


class GridParser(NamedTuple):
    syntax: Dialect
    layout: Layout
    shape: Shape
    least: int  # cells that a row must have
    header: bytes
    counts_bare: bool  # whether a row of bare separators is an all-false row
    keyed: bool  # then such a row keeps its place

    @classmethod
    def of(
        cls, found: Detected, dialect: Dialect, header: bytes, cleaner: Cleaner, spooler: Spooler
    ) -> GridParser:
        sample, shape, reading = found
        rows = sample.rows[0 if shape.header is None else shape.header + 1 :]
        own = [at for at in shape.items if at < shape.width]
        sparse = shape.layout == "onehot" and (
            len(cells_of(rows)) <= 1
            or any(at >= len(row) or not row[at] for row in rows for at in own)
        )
        least = (
            max(own, default=-1) + 1 if shape.layout in ("onehot", "table") and not sparse else 0
        )
        layout = with_sides(layout_of(shape, reading, cleaner, spooler), found, cleaner, spooler)
        bare = sparse and not (shape.ids or shape.sides)
        return cls(dialect, layout, shape, least, header, bare, reading.keyed)

    @property
    def cleaner(self) -> Cleaner:
        return self.layout.cleaner

    @property
    def groups(self) -> bool:
        return self.shape.layout == "long"

    def parse(self, block: bytes, made: ParsedChunks) -> None:
        fields = self.syntax.split(block)
        spaced, keeps_bare = self.syntax.sep == " ", self.counts_bare and self.keyed
        filler = GridFiller(fields, self.syntax.kinds, self.header, spaced, keeps_bare)
        # Grids take some twenty bytes for a cell, which may be one byte of the text.
        rows = min(len(fields.row_ends), len(block) // 4 // len(self.shape.columns) + 1)
        grids = self._grids(filler, fields.text, rows)
        self.layout.add(map(Grid.checked, grids) if first_fault(block) else grids, made)
        if self.counts_bare:
            made.bare_rows += filler.bare
            made.trailing_bare_rows += filler.trailing_bare

    def check_end(self, block: bytes) -> None:
        if not self.groups:  # among order lines, a footer lacks an id or an item
            refuse_footer(block, self.syntax)
        if self.shape.layout == "onehot":
            rows, start = last_rows(block, self.syntax, 2 * MANY)
            if ends_in_totals(rows):
                raise Problem(start, TOTALS_ROW)

    def _grids(self, filler: GridFiller, text: Array, rows: int) -> Iterator[Grid]:
        shape, constants = self.shape, constants_of(self.shape)
        places = np.full(len(shape.names), -1, np.int32)
        places[list(shape.columns)] = np.arange(len(shape.columns))
        places = places[: shape.width]
        starts, ends = np.empty((2, rows, len(shape.columns)), np.uint32)
        while (count := filler.fill(places, self.least, starts, ends)) and filler.misfit < 0:
            yield Grid(text, starts[:count], ends[:count]).with_constants(constants)
        if filler.misfit >= 0:
            raise Problem(filler.misfit, self._misfit())

    def _misfit(self) -> str:
        shape = self.shape
        message = (
            f"this row does not have the {shape.width:,} columns of the first. Put quotes round a "
            "label that holds the separator."
        )
        if shape.layout == "long" and shape.columns == (0, 1) and shape.width == 2:
            header = "--no-header" if shape.header is None else "--header"
            message += (
                " If each row is an id and then all its items, pass only --layout baskets --id 1 "
                f"{header}."
            )
        return message
