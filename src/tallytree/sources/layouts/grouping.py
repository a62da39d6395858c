"""From (id, item) pairs to transactions.

Pairs wait on disk, in buckets by id. But where the ids of a block are in order, all its orders
but the first and the last become rows at once. They stand if no other block has an id in between.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.spans import Spans
from tallytree.labels.index import Codes, as_labels, distinct
from tallytree.labels.pairs import Packed, PairSpill, pack_pairs
from tallytree.resources import progress
from tallytree.resources.sizes import PARSING_FACTOR
from tallytree.sources.layouts.cleaning import items_of
from tallytree.sources.layouts.regroup import extremes, group_by
from tallytree.sources.spooler import IdRange, ParsedChunks, Spooler

LEAST_ORDERS = 3


def add_lines(
    made: ParsedChunks, keys: Spans, run: Array, labels: Labels, codes: Codes, buckets: int
) -> None:
    """Line i has the id keys[run[i]] and the item labels[codes[i]]. `run` never falls."""
    if not len(run):
        return
    ends = np.flatnonzero(run[1:] != run[:-1]) + 1
    ids = keys.take(np.append(run[0], run[ends]))
    least, most, in_order = extremes(ids)
    low, high = ids.bytes_at(least), ids.bytes_at(most)
    span = IdRange((len(low), low), (len(high), high))
    if in_order and ids.size >= LEAST_ORDERS:
        inner, row_ends = slice(ends[0], ends[-1]), (ends[1:] - ends[0]).astype(np.uint32)
        chunk = items_of(labels, codes[inner].copy()).chunk(row_ends, keep_empty=True)
        inner_ids = made.file.put(ids.take(slice(1, -1)).labels()[:2])
        span = span._replace(rows=chunk.save(made.file), ids=inner_ids, text_bytes=chunk.text_bytes)
        run, codes = np.delete(run, inner), np.delete(codes, inner)
    made.id_spans.append(span)
    made.pairs.append(pack_pairs(keys.take(run), Spans.of(labels).take(codes), buckets))


def group_lines(lines: PairSpill, spooler: Spooler) -> None:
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
    task = partial(_transactions, spooler.folder, spooler.keeps_ids)
    with (
        progress.stage("group", lines.records) as advance,
        closing(lines.process(task, _distinct_pairs, each, "the lines of one id")) as groups,
    ):
        for made, count in groups:
            spooler.take(made)
            advance(count)


def _stand_alone(spans: Sequence[IdRange]) -> Iterator[bool]:
    """Whether no other has an id strictly within each. They are sorted."""
    reached = (0, b"")
    for at, span in enumerate(spans, 1):
        yield reached <= span.least and (at == len(spans) or span.most <= spans[at].least)
        reached = max(reached, span.most)


def _as_pairs(span: IdRange, buckets: int) -> Packed:
    assert span.rows and span.ids
    lengths, codes = span.rows.read()
    ids, labels = (Spans.of(Labels.of_block(ref.read())) for ref in (span.ids, span.rows[0]))
    rows = np.repeat(np.arange(len(lengths)), lengths)
    return pack_pairs(ids.take(rows), labels.take(codes.astype(np.intp)), buckets)


def _transactions(
    folder: Path, keeps_ids: bool, ids: Spans, items: Spans
) -> tuple[ParsedChunks, int]:
    with ParsedChunks(folder) as made:
        orders, order = distinct(ids)
        count = orders.size
        if keeps_ids:
            made.ids.append(made.file.put(as_labels(orders)[:2]))
        del orders
        labels, codes = distinct(items)
        codes, row_ends = group_by(order, codes, count)
        del order
        made.add(items_of(as_labels(labels), codes).chunk(row_ends, keep_empty=True))
    return made, ids.size


def _distinct_pairs(ids: Spans, items: Spans) -> tuple[Spans, Spans]:
    pairs = distinct(ids)[1].astype(np.int64) << 32 | distinct(items)[1]
    first = np.unique(pairs, return_index=True)[1]
    return ids.take(first), items.take(first)
