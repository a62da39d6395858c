"""From (id, item) pairs to transactions.

Pairs wait on disk, in buckets by id. But where the ids of a block are in order, all its orders
but the first and the last become rows at once. They stand if no other block has an id in between.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.spans import Spans
from tallytree.blocks.spool import Chunk
from tallytree.errors import InputError
from tallytree.labels.index import Codes, as_labels, distinct
from tallytree.labels.pairs import Packed, PairSpill, pack_pairs
from tallytree.options import Reading
from tallytree.resources import progress
from tallytree.resources.sizes import PARSING_FACTOR
from tallytree.sources.layouts.cleaning import Items, items_of
from tallytree.sources.layouts.ids import spelt_keys
from tallytree.sources.layouts.line_figures import LineFigures, words
from tallytree.sources.layouts.regroup import extremes, group_by
from tallytree.sources.spooler import IdRange, ParsedChunks, Spooler

LEAST_ORDERS = 3


class Grouping(NamedTuple):
    known: Sequence[bool]  # which of the LineFigures
    groups: Mapping[str, int]
    key_parts: int
    ordered: bool  # whether the values are times
    buckets: int = 0

    @classmethod
    def into(cls, spooler: Spooler, reading: Reading) -> Grouping:
        known = (
            reading.weight is not None,
            reading.group is not None,
            bool(reading.value) or reading.ordered,
        )
        grouping = cls(known, spooler.groups, len(reading.id), reading.ordered)
        return grouping._replace(buckets=spooler.order_lines(grouping.finish).buckets)

    def add(
        self,
        made: ParsedChunks,
        keys: Spans,
        run: Array,
        labels: Spans,
        codes: Codes,
        figures: LineFigures,
    ) -> None:
        """Line i has the id keys[run[i]] and the item labels[codes[i]]. `run` never falls."""
        if not len(run):
            return
        ends = np.flatnonzero(run[1:] != run[:-1]) + 1
        scattered = len(ends) + 1 == len(run)  # no id has two lines in a row
        ids = keys.subset(run if scattered else np.append(run[0], run[ends]))
        least, most, in_order = extremes(ids)
        low, high = ids.bytes_at(least), ids.bytes_at(most)
        span = IdRange((len(low), low), (len(high), high))
        if in_order and ids.size >= LEAST_ORDERS:
            inner, row_ends = slice(ends[0], ends[-1]), (ends[1:] - ends[0]).astype(np.uint32)
            ids, items = ids.take(slice(1, -1)), items_of(as_labels(labels), codes[inner].copy())
            chunk = self._rows(ids, items, row_ends, figures.take(inner))
            if chunk.weights is None or chunk.weights.all():
                saved = chunk.save(made.file), made.file.put(ids.labels()[:2])
                span = IdRange(span.least, span.most, *saved, chunk.text_bytes)
                outer = np.r_[: inner.start, inner.stop : len(run)]
                run, codes, figures = run[outer], codes[outer], figures.take(outer)
        made.id_spans.append(span)
        lines = figures.after(labels.take(codes))
        made.pairs.append(
            pack_pairs((keys.subset if scattered else keys.take)(run), lines, self.buckets)
        )

    def finish(self, lines: PairSpill, spooler: Spooler) -> None:
        total, each = spooler.total, spooler.block_bytes() * PARSING_FACTOR
        spans, total.id_spans = sorted(total.id_spans, key=lambda span: span[:2]), []
        overlapped = []
        for span, alone in zip(spans, _stand_alone(spans), strict=True):
            if span.rows and span.ids and alone:
                total.chunks.append(span.rows)
                total.ids.extend([span.ids] * spooler.keeps_ids)
                total.text_bytes += span.text_bytes
            elif span.rows:
                overlapped.append((span, lines.buckets))
        with progress.timed("group"), spooler.budget.share(each, each, "order lines") as share:
            for packed in share.map(_as_pairs, overlapped):
                lines.add(packed)
        spooler.end_staging()
        task = partial(self._transactions, spooler.folder, spooler.keeps_ids)
        with (
            progress.stage("group", lines.records) as advance,
            closing(lines.process(task, self._condensed, each, "the lines of one id")) as groups,
        ):
            for made, count in groups:
                spooler.take(made)
                advance(count)

    def _transactions(
        self, folder: Path, keeps_ids: bool, ids: Spans, lines: Spans
    ) -> tuple[ParsedChunks, int]:
        with ParsedChunks(folder) as made:
            orders, order = distinct(ids)
            if keeps_ids:
                made.ids.append(made.file.put(as_labels(orders)[:2]))
            items, figures = LineFigures.split(lines, self.known)
            labels, codes = distinct(items)
            if any(self.known):
                places = np.arange(ids.size, dtype=np.int32)
                figures = figures.take(group_by(order, places, orders.size)[0])
            codes, row_ends = group_by(order, codes, orders.size)
            del order
            chunk = self._rows(orders, items_of(as_labels(labels), codes), row_ends, figures)
            made.add(chunk if chunk.weights is None else chunk.take(chunk.weights > 0).recounted())
        return made, ids.size

    def _rows(self, ids: Spans, items: Items, row_ends: Array, figures: LineFigures) -> Chunk:
        """The lines of each id follow each other."""
        if self.ordered:
            return _in_time_order(items, row_ends, np.asarray(figures.values))
        chunk = items.chunk(row_ends, keep_empty=True, values=figures.values)
        lengths = np.diff(row_ends, prepend=np.uint32(0))
        for option, lines in (("weight", figures.weights), ("group", figures.groups)):
            if lines is None:
                continue
            firsts = lines[row_ends - lengths]
            if (differs := lines != np.repeat(firsts, lengths)).any():
                row = int(np.searchsorted(row_ends, line := int(differs.argmax()), "right"))
                both = [int(firsts[row]), int(lines[line])]
                shown = [list(self.groups)[at] for at in both] if option == "group" else both
                (key,) = spelt_keys(ids.take(np.array([row])).labels(), self.key_parts).texts()
                raise InputError(
                    f"The lines of the transaction {key!r} disagree on its --{option}: "
                    f"{shown[0]!r} and {shown[1]!r}. Correct them, or add that column to --id."
                )
            chunk = chunk._replace(**{f"{option}s": firsts})
        return chunk if chunk.weights is None or not chunk.weights.all() else chunk.recounted()

    def _condensed(self, ids: Spans, lines: Spans) -> tuple[Spans, Spans]:
        """Lines that differ only in their values are one."""
        summed = self.known[-1] and not self.ordered
        others = lines._replace(ends=lines.ends - np.uint32(8 * summed))
        pairs = distinct(ids)[1].astype(np.int64) << 32 | distinct(others)[1]
        del others
        which = distinct(Spans.of_numbers(pairs))[1]
        del pairs
        one = np.empty(which.max() + 1, np.int32)  # of the lines that are alike
        one[which] = np.arange(len(which), dtype=np.int32)
        if summed:
            sums, values, places = np.zeros(len(one), np.int64), words(lines.text), lines.ends - 8
            np.add.at(sums, which, values[places])
            values[places[one]] = sums
        return ids.take(one), lines.take(one)


def _in_time_order(items: Items, row_ends: Array, times: Array) -> Chunk:
    starts = np.zeros(len(times), bool)
    starts[0] = starts[row_ends[:-1]] = True
    if ((times[1:] < times[:-1]) & ~starts[1:]).any():
        order = np.lexsort((times, np.cumsum(starts)))
        items, times = items._replace(codes=items.codes[order]), times[order]
    starts[1:] |= times[1:] != times[:-1]
    chunk = items._replace(step_mark="").chunk(row_ends, keep_empty=True)
    return chunk._replace(values=times, starts=starts.view(np.uint8))


def _stand_alone(spans: Sequence[IdRange]) -> Iterator[bool]:
    """Whether no other has an id strictly within each. They are sorted."""
    reached = (0, b"")
    for at, span in enumerate(spans, 1):
        yield reached <= span.least and (at == len(spans) or span.most <= spans[at].least)
        reached = max(reached, span.most)


def _as_pairs(span: IdRange, buckets: int) -> Packed:
    assert span.rows and span.ids
    chunk, ids = span.rows.read(), Spans.of(Labels.of_block(span.ids.read()))
    rows = np.repeat(np.arange(len(chunk.lengths)), chunk.lengths)
    figures = LineFigures(chunk.weights, chunk.groups).take(rows)._replace(values=chunk.values)
    items = Spans.of(chunk.labels).take(chunk.codes.astype(np.intp))
    return pack_pairs(ids.take(rows), figures.after(items), buckets)
