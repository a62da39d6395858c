"""Turn the numbers of a table into intervals. Quantiles are exact, so no budget changes them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from tallytree.blocks.files import Array, Ref
from tallytree.blocks.labels import Labels
from tallytree.blocks.spans import Spans
from tallytree.blocks.spill import Buckets
from tallytree.labels.counting import sections
from tallytree.resources.budget import Budget
from tallytree.sources.detect.names import listed
from tallytree.sources.text.measures import numbers_of
from tallytree.sources.text.spelling import replaced

ColumnBins = Mapping[str, int | tuple[float, ...]]
Blocks = Callable[[], Iterator[list[Array]]]  # of ascending keys, and the rows before each
SIGN = np.uint64(1 << 63)
PROBE_BITS = 4


class Intervals:
    """A column keeps its numbers if it has no more of them than it would have intervals."""

    def __init__(self, bins: ColumnBins, dictionaries: Sequence[Ref], budget: Budget) -> None:
        self._edges = {
            name: np.array([-np.inf, *cuts, np.inf])
            for name, cuts in bins.items()
            if isinstance(cuts, tuple)
        }
        counts = {name: count for name, count in bins.items() if isinstance(count, int)}
        with Buckets(budget.scratch) as numbers:
            for labels, rows in sections(dictionaries) if counts else ():
                for bucket, name in enumerate(counts):
                    places, values = _numbers_in(labels, name)
                    order = np.argsort(keys := _keys(values))
                    before = np.cumulative_sum(rows[places][order], include_initial=True)
                    numbers.add(bucket, [keys[order], before])
            for bucket, (name, count) in enumerate(counts.items()):
                if _has_more(blocks := partial(numbers.read, bucket), count):
                    self._edges[name] = _quantiles(blocks, count)
        self.note = f"binned {listed(list(self._edges))}" if self._edges else "found nothing to bin"

    def __call__(self, labels: Labels) -> Labels:
        for name, edges in self._edges.items():
            places, values = _numbers_in(labels, name)
            which = np.searchsorted(edges[1:-1], values, "right")
            labels = replaced(labels, places, Labels.of(_names(name, edges)), which)
        return labels


def _names(column: str, edges: Array) -> Iterator[str]:
    texts = [repr(edge).removesuffix(".0") for edge in edges.tolist()]
    for at, (low, high) in enumerate(pairwise(texts), 2):
        closed = at == len(texts) and high != "inf"
        yield f"{column}={'(' if low == '-inf' else '['}{low},{high}{']' if closed else ')'}"


def _numbers_in(labels: Labels, column: str) -> tuple[Array, Array]:
    """The places of the column's labels, and their numbers."""
    stem, spans = f"{column}=".encode(), Spans.of(labels)
    places = np.flatnonzero(spans.lengths() > len(stem))
    for at, byte in enumerate(stem):
        places = places[labels.text[labels.offsets[places] + at] == byte]
    values = numbers_of(spans.take(places)._replace(skip=len(stem)).labels(), True)
    return places[~np.isnan(values)], values[~np.isnan(values)]


def _keys(values: Array) -> Array:
    """Integers in the order of the floats."""
    bits = (values + 0.0).view(np.uint64)
    return np.where(bits & SIGN, ~bits, bits | SIGN)


def _has_more(blocks: Blocks, count: int) -> bool:
    seen = np.zeros(0, np.uint64)
    return any(len(seen := np.union1d(seen, keys)) > count for keys, _ in blocks())


def _rows_below(blocks: Blocks, probes: Array) -> Array:
    return sum(
        (own[np.searchsorted(keys, probes)] for keys, own in blocks()), np.zeros(1, np.int64)
    )


def _select(blocks: Blocks, ranks: Array) -> Array:
    """The key at each rank, found a few bits in each pass."""
    found = np.zeros(len(ranks), np.uint64)
    for shift in range(64 - PROBE_BITS, -1, -PROBE_BITS):
        probes = found[:, None] + (np.arange(1 << PROBE_BITS, dtype=np.uint64) << np.uint64(shift))
        fitting = np.count_nonzero(_rows_below(blocks, probes) <= ranks[:, None], axis=1)
        found = probes[np.arange(len(ranks)), fitting - 1]
    return found


def _quantiles(blocks: Blocks, count: int) -> Array:
    """The least number, the cuts and the greatest. One that fills a bin has that to itself."""
    total = sum(int(before[-1]) for _, before in blocks())
    keys = _select(blocks, np.array([*(total * at // count for at in range(count)), total - 1]))
    starts, greatest = keys[:-1], keys[-1:]
    repeated = np.unique(starts[1:][(starts[1:] == starts[:-1]) & (starts[1:] < greatest)])
    if len(repeated):
        starts = np.append(starts, _select(blocks, _rows_below(blocks, repeated + np.uint64(1))))
    keys = np.append(np.unique(starts), greatest)
    return np.where(keys & SIGN, keys ^ SIGN, ~keys).view(np.float64)
