"""From raw cells to a chunk. The rules for labels run on each distinct cell, not on every cell."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.labels import Labels
from tallytree.blocks.ragged import join_ragged, take_ragged
from tallytree.blocks.spool import Chunk
from tallytree.sources.dictionary import Dictionary
from tallytree.sources.regroup import distinct_rows
from tallytree.sources.spans import Spans
from tallytree.sources.tokenizer import byte_kinds, trim_spans

Codes = NDArray[np.int32]
Ends = NDArray[np.uint32]
UNQUOTED = byte_kinds(b"", b"", b"", b"")
# Python's white space, with the zero-width space and the byte-order mark.
WIDE_BLANKS = "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200C))
)
BLANKS = " \t\r\n\v\f\x1c\x1d\x1e\x1f" + WIDE_BLANKS
BATCH_LABELS = 4096  # turned into Python strings at once


def clean_text(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip(BLANKS))


def clean_spans(spans: Spans, kinds: bytes = UNQUOTED) -> Labels:
    """Each span unquoted, trimmed and in NFC."""
    labels = Labels(*trim_spans(spans, kinds))
    if labels.text.max(initial=0) < 128:
        return labels
    parts = []
    for start in range(0, labels.size, BATCH_LABELS):
        part = labels.section(start, start + BATCH_LABELS)
        joined = part.text.tobytes().decode()
        if re.search(f"[{WIDE_BLANKS}]", joined) or not unicodedata.is_normalized("NFC", joined):
            part = Labels.of(map(clean_text, part.texts()))
        parts.append(part[:2])
    return Labels(*join_ragged(parts))


def distinct(spans: Spans) -> tuple[Spans, Codes]:
    """The different spans, and the position of each span among them."""
    dictionary = Dictionary()
    codes = dictionary.add(spans)
    return dictionary.spans(), codes


def as_labels(spans: Spans) -> Labels:
    """For spans that lie end to end."""
    return Labels(np.concatenate([[0], spans.ends], dtype=np.int64), spans.text)


class LabelIndex:
    """Finds labels among `labels`, which are all different. Threads may share it."""

    def __init__(self, labels: Labels) -> None:
        self._dictionary = Dictionary(labels.size, len(labels.text))
        self._dictionary.add(Spans.of(labels))

    def find(self, other: Labels) -> Codes:
        """The position of each of the other labels, or -1."""
        return self._dictionary.find(Spans.of(other))

    @property
    def nbytes(self) -> int:
        return self._dictionary.nbytes

    def __reduce__(self) -> tuple[type[LabelIndex], tuple[Labels]]:
        return LabelIndex, (as_labels(self._dictionary.spans()),)


class Items(NamedTuple):
    """Cell c holds the label recode[codes[c]], or no item where that is -1."""

    labels: Labels
    recode: Codes
    codes: Codes

    def chunk(self, row_ends: Ends, *, keep_empty: bool) -> Chunk:
        """Make rows of the cells, which uses them up."""
        counts, lengths, codes = distinct_rows(self.codes, row_ends, self.recode, self.labels.size)
        labels = self.labels
        if not counts.all():
            used = np.flatnonzero(counts)
            codes = (np.cumsum(counts > 0, dtype=np.int32) - 1)[codes]
            labels, counts = labels.take(used), counts[used]
        if not keep_empty and not lengths.all():
            lengths = lengths[lengths > 0]
        narrow = codes.astype(np.uint16) if labels.size <= 1 << 16 else codes.view(np.uint32)
        return Chunk(labels, counts, lengths, narrow)


def items_of(labels: Labels, codes: Codes) -> Items:
    """For labels that are clean and all different."""
    return Items(labels, np.arange(labels.size, dtype=np.int32), codes)


def merge_labels(labels: Labels, codes: Codes, absent: NDArray[np.bool_]) -> Items:
    """For clean labels of which some may be equal, and some are no item."""
    merged, recode = distinct(Spans.of(labels))
    recode[absent] = -1
    return Items(as_labels(merged), recode, codes)


class Cleaner(NamedTuple):
    """What the cells of one source mean."""

    kinds: bytes = UNQUOTED
    missing: LabelIndex | None = None
    item_sep: str | None = None
    names: tuple[LabelIndex, Labels] | None = None  # the names that a file gives to its numbers

    @classmethod
    def of(cls, missing: Iterable[Hashable], item_sep: str | None, kinds: bytes) -> Cleaner:
        texts = {clean_text(str(text)) for text in missing}
        return cls(kinds, LabelIndex(Labels.of(texts)) if texts else None, item_sep)

    def items(self, cells: Spans) -> Items:
        """One item, or none, for each cell."""
        raw, codes = distinct(cells)
        labels = clean_spans(raw, self.kinds)
        changed = not np.array_equal(labels.text, raw.text)
        del raw
        absent = self.absent(labels)
        if self.names is not None:
            labels, changed = _rename(labels, *self.names), True
            absent |= self.absent(labels)
        if changed:
            return merge_labels(labels, codes, absent)
        items = items_of(labels, codes)
        items.recode[absent] = -1
        return items

    def absent(self, labels: Labels) -> NDArray[np.bool_]:
        empty = labels.offsets[1:] == labels.offsets[:-1]
        return empty if self.missing is None else empty | (self.missing.find(labels) >= 0)

    def split(self, cells: Spans) -> tuple[Items, NDArray[np.int64] | None]:
        """The items, and with --item-sep the offsets of each cell's items among them."""
        if self.item_sep is None:
            return self.items(cells), None
        whole = clean_spans(cells, self.kinds)
        marks = np.flatnonzero(whole.text == ord(self.item_sep)).astype(np.uint32)
        bounds = whole.offsets.astype(np.uint32)
        starts = np.sort(np.concatenate([bounds[:-1], marks + 1]))
        ends = np.sort(np.concatenate([bounds[1:], marks]))
        offsets = np.searchsorted(marks, bounds) + np.arange(len(bounds))
        return self._replace(kinds=UNQUOTED).items(Spans(whole.text, starts, ends)), offsets

    def baskets(self, cells: Spans, row_ends: Ends, *, keep_empty: bool) -> Chunk:
        items, offsets = self.split(cells)
        if offsets is not None:
            row_ends = offsets[row_ends].astype(np.uint32)
        return items.chunk(row_ends, keep_empty=keep_empty)


def _rename(labels: Labels, numbers: LabelIndex, names: Labels) -> Labels:
    found = numbers.find(labels)
    named = np.flatnonzero(found >= 0)
    choice = np.arange(labels.size)
    choice[named] = labels.size + np.arange(len(named))
    return Labels(*take_ragged(*join_ragged([labels[:2], names.take(found[named])[:2]]), choice))
