"""The long layout: order lines, in any order, become (id, item) pairs and then transactions."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.ragged import join_ragged, take_ragged
from tallytree.blocks.spans import EVERY, Cells, Coded, Spans, differs_from_last
from tallytree.labels.dictionary import digits_of, hash_spans
from tallytree.labels.index import Codes, LabelIndex, distinct
from tallytree.options import Reading
from tallytree.sources.layouts.cleaning import Cleaner
from tallytree.sources.layouts.grouping import Grouping
from tallytree.sources.layouts.ids import joined_keys, plain_ids
from tallytree.sources.layouts.line_figures import LineFigures
from tallytree.sources.layouts.regroup import number_runs, run_starts
from tallytree.sources.spooler import ParsedChunks, Spooler
from tallytree.sources.text.flags import NULLS
from tallytree.sources.text.problems import Problem

NO_QUANTITY = "no quantity. Name the right column with --quantity, or pass --no-quantity."
NO_ITEM = (
    "often written for a missing item. Name it with --missing to leave such lines out, or pass "
    "--missing '' if it is an item."
)
DITTOS = '"', "''", "〃"
BLANK_IDS = *NULLS, *DITTOS, ".", "-", "?"
LONGEST_BLANK_ID = max(len(text.encode()) for text in BLANK_IDS)
NULL_IDS, NULL_ITEMS = LabelIndex(Labels.of(BLANK_IDS)), LabelIndex(Labels.of(NULLS))
NO_LABELS = LabelIndex(Labels.of(["NULL", "\\N", "#N/A", "<NA>"]))
SAMPLE_SEED, SAMPLE_CHOICES = 1000, 1 << 30


class OrderLines(NamedTuple):
    """Checks the lines, and hands on those of about this `fraction` of the ids."""

    cleaner: Cleaner
    key: Sequence[str]  # the names of the id columns
    blank_ids: str | None
    guessed: bool  # whether a quantity was found by its name, and so drops only what it states
    grouping: Grouping
    fraction: float
    keeps_ids: bool
    keeps_nulls: bool  # whether a text such as NULL is known to be an item

    @classmethod
    def into(
        cls, spooler: Spooler, cleaner: Cleaner, key: Sequence[str], reading: Reading
    ) -> OrderLines:
        if spooler.quota is not None and spooler.expected_bytes:
            spooler.fraction = min(1.0, spooler.quota / spooler.expected_bytes)
        return cls(
            cleaner,
            key,
            reading.blank_ids,
            reading.quantity is None,
            Grouping.into(spooler, reading),
            spooler.fraction,
            spooler.keeps_ids,
            "" in reading.missing,
        )

    def add(
        self,
        made: ParsedChunks,
        ids: Sequence[Cells],
        cells: Cells,
        quantities: Spans | None = None,
        offsets: NDArray[np.int64] | None = None,
    ) -> None:
        """Row r has the cells from offsets[r] up to offsets[r + 1], or else just cell r."""
        # The lines of an order mostly follow each other, and its id is then cleaned only once.
        firsts, run = number_runs(reduce(np.logical_or, map(_changes, ids)))
        key_parts = [plain_ids(self.cleaner.spelling.labels(own.subset(firsts))) for own in ids]
        lengths = [np.diff(part.offsets) for part in key_parts]
        empty = [own == 0 for own in lengths]
        keys = joined_keys(key_parts)
        items, parts, _ = self.cleaner.split(cells)
        codes = items.recode.take(items.codes)
        if parts is not None:
            offsets = parts if offsets is None else parts[offsets]
        wanted = filled = codes >= 0
        if offsets is not None:
            rows = np.repeat(np.arange(len(run), dtype=np.int32), np.diff(offsets))
            filled = np.bincount(rows[wanted], minlength=len(run)) > 0
        facts = made.facts
        keep = facts.passing.copy() if facts else np.ones(len(run), np.bool_)

        def leave_out(reason: str, passes: NDArray[np.bool_]) -> None:
            made.left_out[reason] += int(np.count_nonzero(keep & ~passes))
            np.logical_and(keep, passes, out=keep)

        if (nameless := np.logical_and.reduce(empty)).any():
            leave_out("with no id", ~nameless[run])
        leave_out("with no item", filled)
        if quantities is not None:
            sold = np.take(*self.cleaner.truths(quantities, blank=self.guessed))
            if (wrong := keep & (sold < 0)).any():
                raise self.cleaner.misfit(quantities, wrong, NO_QUANTITY)
            hint = ", which --no-quantity would count" * self.guessed
            leave_out(f"with no quantity above 0{hint}", sold > 0)
        blank = np.logical_or.reduce([*empty, *map(_are_null, key_parts, lengths, strict=True)])
        if self.blank_ids != "keep" and blank.any():
            if not self.blank_ids and (wrong := keep & blank[run]).any():
                raise self._blank_id(ids, key_parts, row := int(wrong.argmax()), int(run[row]))
            leave_out("with a blank in the id", ~blank[run])
        if not self.keeps_nulls and parts is None and offsets is None:
            self._refuse_nulls(cells, items.labels, codes, keep)
        if self.keeps_ids and keep.any():
            numbers = (digits_of(Spans.of(part))[run[keep]] for part in key_parts)
            made.widen([(int(own.min()), int(own.max())) for own in numbers])
        if self.fraction < 1:
            keep &= (
                hash_spans(keys, SAMPLE_SEED, SAMPLE_CHOICES)[run] < self.fraction * SAMPLE_CHOICES
            )
        if facts and facts.names:
            made.names.append(made.file.put(_name_counts(items.labels, codes, facts.names, keep)))
        figures = LineFigures(*((facts.weights, facts.groups, facts.values) if facts else ()))
        if offsets is not None:
            wanted &= keep[rows]
            run, codes, figures = run[rows[wanted]], codes[wanted], figures.take(rows[wanted])
        elif not keep.all():
            run, codes, figures = run[keep], codes[keep], figures.take(keep)
        self.grouping.add(made, keys, run, Spans.of(items.labels), codes, figures)

    def _refuse_nulls(
        self, given: Cells, labels: Labels, codes: Codes, keep: NDArray[np.bool_]
    ) -> None:
        """NA may be a label, unless it alone lacks quotes, as R writes a missing text."""
        if not (nulls := NULL_ITEMS.find(labels) >= 0).any():
            return
        cells, null = given.take(EVERY), keep & nulls[codes]
        wrong = null & (NO_LABELS.find(labels) >= 0)[codes]
        quoted = cells.lengths() > np.diff(labels.offsets)[codes] + 1
        if (others := quoted[keep & ~null]).any() and others.all():
            wrong |= null & ~quoted
        if wrong.any():
            raise self.cleaner.misfit(cells, wrong, NO_ITEM)

    def _blank_id(
        self, ids: Sequence[Cells], parts: Sequence[Labels], row: int, run: int
    ) -> Problem:
        texts = [part.section(run, run + 1).texts()[0] for part in parts]
        at = next(at for at, text in enumerate(texts) if not text or text in BLANK_IDS)
        cells = ids[at].take(EVERY)
        if texts[at] in DITTOS:
            return Problem.in_cell(
                cells, row, f"column {self.key[at]!r} holds a ditto mark. Fill the ids down."
            )
        blank = f"{texts[at]!r}, which often means missing" if texts[at] else "empty"
        return Problem.in_cell(
            cells,
            row,
            f"the id's column {self.key[at]!r} is {blank}. "
            "Pass --blank-ids drop to leave such lines out, as for guests who have no number, or "
            "--blank-ids keep if that is a value like any other, which puts all such lines that "
            "agree in the rest of the id into one transaction.",
        )


def _are_null(ids: Labels, lengths: Array) -> Array:
    null = lengths <= LONGEST_BLANK_ID
    short = np.flatnonzero(null)
    null[short] = NULL_IDS.find(ids.take(short)) >= 0
    return null


def _changes(cells: Cells) -> Array:
    """Whether each cell may differ from the one before."""
    return differs_from_last(cells.codes) if isinstance(cells, Coded) else run_starts(cells)


def _name_counts(
    labels: Labels, codes: Codes, names: tuple[Labels, Array], keep: Array
) -> list[Array]:
    """A dictionary of each name, NUL and the code that has it, with the number of such lines."""
    texts, which = names
    pairs, pair = distinct(
        Spans.of_numbers((which.astype(np.int64) << 32 | codes)[keep & (which >= 0)])
    )
    name, code = np.divmod(pairs.text.view(np.int64), 1 << 32)
    parts = np.column_stack([name + 1, np.zeros_like(name), code + 1 + texts.size]).ravel()
    offsets, text = take_ragged(*join_ragged([Labels.of(["\0"])[:2], texts[:2], labels[:2]]), parts)
    return [offsets[::3].copy(), text, np.bincount(pair, minlength=pairs.size)]
