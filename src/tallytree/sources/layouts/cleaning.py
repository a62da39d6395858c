"""From raw cells to a chunk. The rules for labels run on each distinct cell, not on every cell."""

import re
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.labels import Labels
from tallytree.blocks.spans import EVERY, Cells, Coded, Spans
from tallytree.blocks.spool import Chunk
from tallytree.labels.index import Codes, LabelIndex, as_labels, clean_text, distinct
from tallytree.options import NO_ITEM_SEP, Reading
from tallytree.sources.layouts.regroup import distinct_rows, ordered_rows, summed_values
from tallytree.sources.text.flags import NULLS, truth_of
from tallytree.sources.text.lists import split_lists
from tallytree.sources.text.problems import Problem
from tallytree.sources.text.spelling import LISTED, PLAIN, Spelling, replaced, without_point

Ends = NDArray[np.uint32]
Offsets = NDArray[np.int64]
BLANKS = LabelIndex(Labels.of(["", *NULLS]))


class Items(NamedTuple):
    """Cell c holds the label recode[codes[c]], or no item where that is -1."""

    labels: Labels
    recode: Codes
    codes: Codes
    step_mark: str | None = None  # for sequences: the label that ends a step, or ""

    def chunk(self, row_ends: Ends, *, keep_empty: bool, values: Offsets | None = None) -> Chunk:
        """Make rows of the cells, which uses them up."""
        if values is not None:
            values = summed_values(self.codes, row_ends, self.recode, values)
        labels, starts, rows = (
            self.labels,
            None,
            (self.codes, row_ends, self.recode, self.labels.size),
        )
        if self.step_mark is None:
            counts, lengths, codes = distinct_rows(*rows)
        else:
            marks = np.flatnonzero(LabelIndex(Labels.of([self.step_mark])).find(labels) >= 0)
            mark = marks[0] if len(marks) else -1
            counts, lengths, codes, starts = ordered_rows(*rows, mark)
        if not counts.all():
            used = np.flatnonzero(counts)
            codes = (np.cumsum(counts > 0, dtype=np.int32) - 1)[codes]
            labels, counts = labels.take(used), counts[used]
        if not keep_empty and not lengths.all():
            lengths = lengths[lengths > 0]
        narrow = codes.astype(np.uint16) if labels.size <= 1 << 16 else codes.view(np.uint32)
        return Chunk(labels, counts, lengths, narrow, values=values, starts=starts)


def items_of(labels: Labels, codes: Codes) -> Items:
    """For labels that are clean and all different."""
    return Items(labels, np.arange(labels.size, dtype=np.int32), codes)


def merge_labels(labels: Labels, codes: Codes, absent: NDArray[np.bool_]) -> Items:
    """For clean labels of which some may be equal, and some are no item."""
    merged, recode = distinct(Spans.of(labels))
    recode[absent] = -1
    return Items(as_labels(merged), recode, codes)


class Split(NamedTuple):
    """Cell c has the items from offsets[c] up to offsets[c + 1], or else just item c."""

    items: Items
    offsets: Offsets | None = None
    filled: NDArray[np.bool_] | None = None  # with offsets: whether the cell held anything at all


class Cleaner(NamedTuple):
    """What the cells of one source mean."""

    spelling: Spelling = PLAIN
    missing: LabelIndex | None = None
    item_sep: str | None = None
    lists: bool = False  # whether a cell of items is a list, written as text
    pointed: bool = False  # whether 7.0 stands for 7
    names: tuple[LabelIndex, Labels] | None = None  # the names that a file gives to its numbers
    step_mark: str | None = None  # as for Items

    @classmethod
    def of(
        cls, reading: Reading, spelling: Spelling, missing: Iterable[Hashable] | None = None
    ) -> Cleaner:
        texts = {
            clean_text(str(text)) for text in (reading.missing if missing is None else missing)
        }
        index = LabelIndex(Labels.of(texts)) if texts else None
        item_sep = None if reading.item_sep == NO_ITEM_SEP else reading.item_sep
        return cls(spelling, index, item_sep, step_mark="" if reading.ordered else None)

    @property
    def item_marks(self) -> bytes:
        """Those that may divide a cell further."""
        return (self.item_sep or ", " * self.lists).encode()

    def items(self, cells: Cells) -> Items:
        """One item, or none, for each cell."""
        if isinstance(cells, Coded):
            items = self.items(cells.values)
            return items._replace(recode=items.recode[items.codes], codes=cells.codes)
        raw, codes = distinct(cells)
        if self.spelling.literals:
            _refuse_nested(raw, codes, cells)
        labels = self.spelling.labels(raw)
        if self.pointed:
            labels = Labels.of(map(without_point, labels.texts()))
        changed = not np.array_equal(labels.text, raw.text)
        del raw
        absent = self.absent(labels)
        if self.names is not None:
            found = self.names[0].find(labels)
            named = np.flatnonzero(found >= 0)
            labels, changed = replaced(labels, named, self.names[1], found[named]), True
            absent |= self.absent(labels)
        if changed:
            return merge_labels(labels, codes, absent)._replace(step_mark=self.step_mark)
        items = items_of(labels, codes)
        items.recode[absent] = -1
        return items._replace(step_mark=self.step_mark)

    def absent(self, labels: Labels) -> NDArray[np.bool_]:
        empty = labels.offsets[1:] == labels.offsets[:-1]
        return empty if self.missing is None else empty | (self.missing.find(labels) >= 0)

    def truths(self, cells: Spans, *, blank: bool = False) -> tuple[NDArray[np.int8], Codes]:
        """For each different cell 1 if it is true, 0 if false, else -1; and which each cell is.

        With `blank`, a cell that states nothing is true.
        """
        raw, codes = distinct(cells)
        labels = self.spelling.labels(raw)
        found = np.array(
            [-1 if truth is None else truth for truth in map(truth_of, labels.texts())], np.int8
        )
        absent = self.absent(labels)
        if blank:
            found[(absent & (found < 0)) | (BLANKS.find(labels) >= 0)] = 1
        else:
            found[absent] = 0
        return found, codes

    def misfit(self, cells: Spans, wrong: NDArray[np.bool_], fault: str) -> Problem:
        """For the first of the wrong cells."""
        at = int(wrong.argmax())
        (text,) = self.spelling.labels(cells.take(slice(at, at + 1))).texts()
        return Problem.in_cell(cells, at, f"{text[:60]!r} is {fault}")

    def split(self, cells: Cells) -> Split:
        """The items of cells that may each hold several."""
        if not self.item_marks:
            return Split(self.items(cells))
        cells = cells.take(EVERY)
        whole = self.spelling.labels(cells)
        filled = ~self.absent(whole)
        if self.lists:
            elements, offsets, faulty = split_lists(whole)
            if faulty >= 0:
                (text,) = whole.section(faulty, faulty + 1).texts()
                raise Problem.in_cell(cells, faulty, self._fault_in_list(text))
            further = None if self.item_sep in (",", " ") else self.item_sep  # the list's own
            items, parts, _ = self._replace(spelling=LISTED, lists=False, item_sep=further).split(
                elements
            )
            return Split(items, offsets if parts is None else parts[offsets], filled)
        marks = np.flatnonzero(whole.text == ord(str(self.item_sep))).astype(np.uint32)
        bounds = whole.offsets.astype(np.uint32)
        starts = np.sort(np.concatenate([bounds[:-1], marks + 1]))
        ends = np.sort(np.concatenate([bounds[1:], marks]))
        offsets = np.searchsorted(marks, bounds) + np.arange(len(bounds))
        items = self._replace(spelling=PLAIN).items(Spans(whole.text, starts, ends))
        return Split(items, offsets, filled)

    def _fault_in_list(self, text: str) -> str:
        if re.match(r".\s*[\[{]", text):
            return (
                "this list holds other lists or objects, and items are texts or numbers. Write "
                "one list of those for each basket, or one record for each order line."
            )
        whole = "" if self.spelling.literals else " Pass --item-sep none if the cell is one label."
        return f"this is not a whole list of items: it is cut short, or holds other lists.{whole}"

    def baskets(self, cells: Cells, row_ends: Ends, *, keep_empty: bool) -> Chunk:
        items, offsets, _ = self.split(cells)
        if offsets is not None:
            row_ends = offsets[row_ends].astype(np.uint32)
        return items.chunk(row_ends, keep_empty=keep_empty)


def _refuse_nested(raw: Spans, codes: Codes, cells: Spans) -> None:
    filled = np.flatnonzero(raw.lengths())
    if len(nested := filled[raw.text[raw.starts[filled]] | 32 == ord("{")]):
        raise Problem.in_cell(
            cells,
            int(np.argmax(codes == nested[0])),
            "a list or an object stands where an item should. Items are texts or numbers.",
        )
