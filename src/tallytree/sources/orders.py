"""The long layout: order lines, in any order, become (id, item) pairs and then transactions."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.sources.cleaning import Cleaner, as_labels, clean_spans, distinct, items_of
from tallytree.sources.dictionary import hash_spans
from tallytree.sources.pairs import PairSpill, pack_pairs
from tallytree.sources.regroup import group_by, pack_records
from tallytree.sources.spans import Spans
from tallytree.sources.spooler import WORKING_FACTOR, Harvest, Spooler

SAMPLE_SEED, SAMPLE_CHOICES = 1000, 1 << 30


class OrderLines(NamedTuple):
    """Makes pairs for a spill with so many `buckets`, of about this `fraction` of the ids."""

    cleaner: Cleaner
    buckets: int
    fraction: float = 1.0

    @classmethod
    def into(cls, spooler: Spooler, cleaner: Cleaner) -> OrderLines:
        if spooler.quota is not None and spooler.expected_bytes:
            spooler.fraction = min(1.0, spooler.quota / spooler.expected_bytes)
        return cls(cleaner, spooler.order_lines().buckets, spooler.fraction)

    def add(
        self,
        harvest: Harvest,
        ids: Sequence[Spans],
        cells: Spans,
        sold: NDArray[np.bool_] | None = None,
        offsets: NDArray[np.int64] | None = None,
    ) -> None:
        """Row r has the cells from offsets[r] up to offsets[r + 1], or else just cell r."""
        keys, named = self._keys(ids)
        items, parts = self.cleaner.split(cells)
        codes = items.recode[items.codes]
        if parts is not None:
            offsets = parts if offsets is None else parts[offsets]
        wanted = filled = codes >= 0
        if offsets is not None:
            rows = np.repeat(np.arange(keys.size, dtype=np.int32), np.diff(offsets))
            filled = np.bincount(rows[wanted], minlength=keys.size) > 0
        keep = np.ones(keys.size, np.bool_)
        for reason, passes in (
            ("with no id", named),
            ("with no item", filled),
            ("with no quantity above 0", sold),
        ):
            if passes is not None:
                harvest.left_out[reason] += int(np.count_nonzero(keep & ~passes))
                keep &= passes
        if self.fraction < 1:
            keep &= hash_spans(keys, SAMPLE_SEED, SAMPLE_CHOICES) < self.fraction * SAMPLE_CHOICES
        if offsets is not None:
            wanted &= keep[rows]
            keys, codes = keys.take(rows[wanted]), codes[wanted]
        elif not keep.all():
            keys, codes = keys.take(keep), codes[keep]
        labels = Spans.of(items.labels)
        values = Spans(labels.text, labels.starts.take(codes), labels.ends.take(codes))
        harvest.pairs.append(pack_pairs(keys, values, self.buckets))

    def _keys(self, ids: Sequence[Spans]) -> tuple[Spans, NDArray[np.bool_]]:
        """Each row's key, and whether it has any id at all."""
        parts = [Spans.of(clean_spans(column, self.cleaner.kinds)) for column in ids]
        named = np.logical_or.reduce([part.ends != part.starts for part in parts])
        if len(parts) == 1:
            return parts[0], named
        joined, _, starts = pack_records(parts, np.zeros(len(named), np.int32), 1)
        return Spans.between(np.append(starts, len(joined)), joined), named


def group_order_lines(lines: PairSpill, spooler: Spooler) -> None:
    each, task = spooler.block_bytes() * WORKING_FACTOR, partial(_transactions, spooler.folder)
    with (
        spooler.run.progress.stage("group", lines.records) as advance,
        closing(lines.process(task, _distinct_pairs, each, "the lines of one id")) as groups,
    ):
        for harvest, count in groups:
            spooler.take(harvest)
            advance(count)


def _transactions(folder: Path, ids: Spans, items: Spans) -> tuple[Harvest, int]:
    orders, order = distinct(ids)
    count = orders.size
    del orders
    labels, codes = distinct(items)
    codes, row_ends = group_by(order, codes, count)
    del order
    with Harvest(folder) as harvest:
        harvest.add(items_of(as_labels(labels), codes).chunk(row_ends, keep_empty=True))
    return harvest, ids.size


def _distinct_pairs(ids: Spans, items: Spans) -> tuple[Spans, Spans]:
    pairs = distinct(ids)[1].astype(np.int64) << 32 | distinct(items)[1]
    first = np.unique(pairs, return_index=True)[1]
    return ids.take(first), items.take(first)
