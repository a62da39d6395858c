"""Merge the chunks' dictionaries into the counts of the frequent labels."""

import math
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.files import Array, Ref
from tallytree.blocks.labels import Labels
from tallytree.blocks.ragged import join_ragged
from tallytree.blocks.refs import largest_bytes, total_bytes
from tallytree.blocks.spans import Spans, working_bytes
from tallytree.blocks.spill import Buckets, NarrowBuckets
from tallytree.blocks.spool import narrowed
from tallytree.labels.dictionary import Dictionary
from tallytree.labels.index import LabelIndex, as_labels, distinct
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import Shape
from tallytree.units import MIB, plural

Counts = NDArray[np.int64]
SECTION_BYTES = MIB // 4
MOST_LEFT = 0.8  # after a table, of the dictionaries' labels, for another one to pay
PURPOSE = "counting the labels"


class LabelCounts(NamedTuple):
    labels: Labels  # those with at least `min_count`, from `count_labels` in byte order
    counts: Counts
    min_count: int
    distinct: int  # all labels, frequent or not
    largest: int  # the largest count of any label


def count_labels(
    dictionaries: Sequence[Ref],
    min_count: int,
    budget: Budget,
    most: int | None = None,
    shape: Shape | None = None,
    *,
    ties: bool = True,
) -> LabelCounts:
    """With `most`, `min_count` rises to the count of the most-th most common label.

    Any number of labels may tie with that one. Without `ties`, only `most` of them are kept.
    """
    labels_at: Counter[int] = Counter()  # by count, as is their text
    text_at: Counter[int] = Counter()
    seen = largest = 0
    with Buckets(budget.scratch) as passed:
        with closing(label_totals(dictionaries, budget)) as totals:
            for labels, counts in totals:
                seen, largest = seen + labels.size, max(largest, int(counts.max(initial=0)))
                keep = np.flatnonzero(counts >= min_count)
                if most is not None and not ties:
                    full = sum(n for count, n in labels_at.items() if count >= min_count) >= most
                    keep = keep[counts[keep] > min_count] if full else keep
                    keep = keep[np.argsort(-counts[keep], kind="stable")[:most]]
                labels, counts = labels.take(keep), counts[keep]
                levels, level, sizes = np.unique(counts, return_inverse=True, return_counts=True)
                text = np.bincount(level, np.diff(labels.offsets)).astype(np.int64)
                labels_at.update(dict(zip(levels.tolist(), sizes.tolist(), strict=True)))
                text_at.update(dict(zip(levels.tolist(), text.tolist(), strict=True)))
                passed.add(0, [labels.offsets, labels.text, counts])
                if most is not None and labels_at.total() > most:
                    min_count = _nth_largest(labels_at, most)
        frequent = sum(n for count, n in labels_at.items() if count >= min_count)
        text_bytes = sum(n for count, n in text_at.items() if count >= min_count)
        shape = (shape or Shape())._replace(labels=frequent, label_text=text_bytes)
        budget.expect(shape)
        with budget.reserve(shape.gathering_bytes, frequent_labels(frequent)):
            labels, counts = _gather(passed, min_count)
            order = byte_order(labels)
            return LabelCounts(labels.take(order), counts[order], min_count, seen, largest)


def frequent_labels(count: int) -> str:
    return f"{plural(count, 'frequent label')} (a higher threshold has fewer)"


def counts_of(wanted: Labels, dictionaries: Sequence[Ref]) -> tuple[Counts, int]:
    """The totals of some labels, and the largest of those."""
    index, totals = LabelIndex(wanted), np.zeros(wanted.size + 1, np.int64)
    for labels, counts in sections(dictionaries):
        np.add.at(totals, index.find(labels), counts)
    return totals[:-1], int(totals[:-1].max(initial=0))


def most_common(dictionaries: Sequence[Ref], most: int, budget: Budget) -> LabelCounts:
    """At most so many labels, the most common first."""
    counted = count_labels(dictionaries, 1, budget, most, ties=False)
    order = np.argsort(-counted.counts, kind="stable")[:most]
    return counted._replace(labels=counted.labels.take(order), counts=counted.counts[order])


def _nth_largest(labels_at: Counter[int], n: int) -> int:
    levels = sorted(labels_at, reverse=True)
    return levels[int(np.searchsorted(np.cumsum([labels_at[count] for count in levels]), n))]


def _gather(passed: Buckets, min_count: int) -> tuple[Labels, Counts]:
    parts, totals = [Labels.of([])[:2]], [np.empty(0, np.int64)]
    for offsets, text, counts in passed.read(0):
        keep = np.flatnonzero(counts >= min_count)
        parts.append(Labels(offsets, text).take(keep)[:2])
        totals.append(counts[keep])
    return Labels(*join_ragged(parts)), np.concatenate(totals)


def sections(dictionaries: Sequence[Ref]) -> Iterator[tuple[Labels, Counts]]:
    return _sections(ref.read() for ref in dictionaries)


def _sections(blocks: Iterable[list[Array]]) -> Iterator[tuple[Labels, Counts]]:
    for offsets, text, counts in blocks:
        for labels, narrow in _cut(Labels(offsets, text), counts):
            yield labels, narrow.astype(np.int64, copy=False)


def _cut(labels: Labels, counts: Counts) -> Iterator[tuple[Labels, Counts]]:
    start, most = 0, SECTION_BYTES // 16
    while start < labels.size:
        offsets = labels.offsets[start : start + most + 1]
        stop = start + max(1, int(offsets.searchsorted(offsets[0] + SECTION_BYTES // 2)) - 1)
        yield labels.section(start, stop), counts[start:stop]
        start = stop


def label_totals(dictionaries: Sequence[Ref], budget: Budget) -> Generator[tuple[Labels, Counts]]:
    """Each label once, with its total, in parts.

    A table takes the labels that come first, and the others wait on disk for the next round.
    """
    budget.measure()
    waiting, size = sections(dictionaries), total_bytes(dictionaries)
    largest = largest_bytes(dictionaries)
    with ExitStack() as files, progress.stage("count") as advance:
        while size:
            with ExitStack() as held:
                # The last block is still alive while the next is read.
                held.enter_context(budget.reserve(2 * largest, PURPOSE))
                budget.require(min(2 * MIB, 8 * size), PURPOSE)
                room = held.enter_context(budget.reserve(budget.sizes.label_table, PURPOSE))
                held.enter_context(files.pop_all())
                others = files.enter_context(NarrowBuckets(budget.scratch))
                left = yield from _fill_table(waiting, room, others, advance)
            waiting, size = _sections(others.read(0)), math.ceil(size * left)
            largest = min(largest, SECTION_BYTES)
            if left > MOST_LEFT:
                yield from _scattered_totals(waiting, size, budget, files.close)
                return


def _fill_table(
    waiting: Iterable[tuple[Labels, Counts]],
    room: int,
    others: Buckets,
    advance: Callable[[float], None],
) -> Generator[tuple[Labels, Counts], None, float]:
    """Returns the share of the waiting labels that is left to the `others`."""
    table, totals, full = Dictionary(), np.zeros(0, np.int64), False
    seen = left = 0
    for labels, counts in waiting:
        growth = table.growth(labels.size, len(labels.text)) + 10 * (table.size + labels.size)
        full = full or bool(seen) and table.nbytes + totals.nbytes + growth > room * 7 // 8
        codes = (table.find if full else table.add)(Spans.of(labels))
        if table.size >= len(totals):  # the last is for those that are not in the table
            totals = np.pad(totals, (0, table.size * 5 // 4 + 1 - len(totals)))
        np.add.at(totals, codes, counts)
        if full and len(missed := np.flatnonzero(codes < 0)):
            others.add(0, [*labels.take(missed)[:2], counts[missed]])
            left += len(missed)
        seen += labels.size
        advance(labels.size)
    yield from _cut(as_labels(table.spans()), totals[: table.size])
    return left / max(seen, 1)


def _scattered_totals(
    waiting: Iterable[tuple[Labels, Counts]], size: int, budget: Budget, release: Callable[[], None]
) -> Iterator[tuple[Labels, Counts]]:
    """For more labels than a few tables hold. As dictionaries they would take `size` bytes."""
    from tallytree.labels.pairs import PairSpill, bucket_count, pack_pairs

    room = budget.sizes.label_table
    each = budget.sizes.label_group(room)
    buckets = bucket_count(working_bytes(size, size // 20), each)
    with PairSpill(budget, buckets, room // 4) as spill:
        with budget.reserve(room, PURPOSE):
            for labels, counts in waiting:
                spill.add(pack_pairs(Spans.of(labels), _shortest(counts), buckets))
            spill.flush()
        release()
        with budget.reserve(each, PURPOSE):  # for the part that the caller is looking at
            yield from spill.process(_sum_pairs, _condense, each, PURPOSE)


def _shortest(counts: Counts) -> Spans:
    """Each count's bytes, without the high ones that are 0 in all."""
    return Spans.of_numbers(narrowed(counts))


def _sum_pairs(keys: Spans, values: Spans) -> tuple[Labels, Counts]:
    labels, codes = distinct(keys)
    anywhere = np.ndarray(len(values.text), np.int64, np.pad(values.text, (0, 7)), strides=(1,))
    unused = (64 - 8 * values.lengths()).astype(np.uint8)
    totals = np.zeros(labels.size, np.int64)
    np.add.at(
        totals, codes, (anywhere[values.starts].view(np.uint64) << unused >> unused).view(np.int64)
    )
    return as_labels(labels), totals


def _condense(keys: Spans, values: Spans) -> tuple[Spans, Spans]:
    labels, totals = _sum_pairs(keys, values)
    return Spans.of(labels), Spans.of_numbers(totals)


def byte_order(labels: Labels) -> NDArray[np.intp]:
    """Sort different labels by their bytes: seven at a time, and only those that still tie."""
    text = np.pad(labels.text, (0, 8))
    words = np.ndarray(len(text) - 7, ">u8", text, strides=(1,))
    order = np.arange(labels.size)
    tied, group, depth = order.copy(), np.zeros(labels.size, np.int32), 0
    while len(tied):
        starts = labels.offsets[order[tied]] + depth
        left = np.minimum(labels.offsets[order[tied] + 1] - starts, 8).astype(np.uint8)
        unused = 8 * (8 - np.minimum(left, 7))
        key = words[starts] >> unused << unused | left
        by_key = np.lexsort((key, group)) if depth else np.argsort(key)
        order[tied], key = order[tied][by_key], key[by_key]
        same = (key[1:] == key[:-1]) & (group[1:] == group[:-1])
        still = np.append(same, False) | np.append(False, same)
        tied, group = tied[still], np.cumsum(np.append(True, ~same), dtype=np.int32)[still]
        depth += 7
    return order
