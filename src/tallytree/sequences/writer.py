"""What a search for sequential patterns is asked, and what becomes of those that it finds."""

from collections import Counter
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array, BlockFile
from tallytree.blocks.keep import too_many
from tallytree.blocks.refs import RefList
from tallytree.blocks.results import Itemsets
from tallytree.blocks.spool import narrowed
from tallytree.errors import LimitError
from tallytree.options import ItemsetQuery
from tallytree.resources.workers import check_stop
from tallytree.rules.bounds import product
from tallytree.sequences.search import LENGTH_BITS, LONGEST, Search

FEWER = "Raise the threshold, or pass --max-len, --max-gap or --top"
MOST_TOP = 1 << 15  # that raises the threshold as the search goes


class Query(NamedTuple):
    min_count: int
    min_len: int = 1
    max_len: int | None = None
    max_gap: int | None = None
    top: int | None = None
    min_confidence: Fraction | None = None  # for rules, which also need the patterns of one step
    count_only: bool = False
    max_results: int = ItemsetQuery.max_results

    @property
    def longest(self) -> int:
        """A pattern comes after its prefixes, so a very long one is not among the top."""
        return min(self.max_len or LONGEST + 1, self.min_len + (self.top or LONGEST), LONGEST + 1)


class Patterns(NamedTuple):
    """A block's codes are twice a label, plus 1 where another step follows."""

    refs: RefList
    sizes: Counter[int]
    partitions: int = 0


def read_patterns(arrays: list[Array]) -> tuple[Itemsets, Array]:
    """With the count of each without its last step."""
    lengths, codes, counts, befores = arrays
    offsets = np.cumulative_sum(lengths, dtype=np.int64, include_initial=True)
    return Itemsets(offsets, codes.astype(np.uint32), counts.astype(np.int64)), befores.astype(
        np.int64
    )


class PatternWriter(BlockFile):
    def __init__(self, search: Search, query: Query, label_ids: Array, folder: Path) -> None:
        super().__init__(folder)
        self.found = Patterns(RefList(), Counter())
        self._search, self._query, self._labels = search, query, np.append(np.uint32(0), label_ids)
        self._best, self._visited, self._longest = np.zeros(0, np.int64), 0, 12

    def write(self, lengths: Array, keys: Array, counts: Array, befores: Array) -> None:
        check_stop()
        query, width = self._query, len(self._labels)
        if not len(lengths):
            return
        offsets = np.cumulative_sum(lengths, include_initial=True)
        codes = 2 * self._labels[keys % width]
        codes[:-1] += keys[1:] < width
        codes[offsets[1:] - 1] &= ~np.uint32(1)
        patterns, kept = Itemsets(offsets, codes, counts), lengths >= query.min_len
        self._refuse_explosion(patterns)
        if (least := query.min_confidence) is not None:
            kept &= product(counts, least.denominator) >= product(befores, least.numerator)
            kept |= befores == 0
        if query.top and query.top <= MOST_TOP:
            merits = (counts + 1 << LENGTH_BITS) - 1 - lengths
            self._best = np.sort(np.append(self._best, merits[kept]))[-query.top :]
            if len(self._best) == query.top:
                self._search.floor = max(self._search.floor, int(self._best[0]))
                kept &= merits >= self._best[0]
        tally = np.bincount(lengths[kept])
        self.found.sizes.update({int(at): int(tally[at]) for at in np.flatnonzero(tally)})
        if self.found.sizes.total() > query.max_results:
            raise too_many("patterns", query.max_results, FEWER)
        if kept.any() and not query.count_only:
            patterns = patterns.take(kept)
            arrays = lengths[kept], patterns.items, patterns.counts, befores[kept]
            self.found.refs.append(self.put(list(map(narrowed, arrays))))

    def _refuse_explosion(self, patterns: Itemsets) -> None:
        """Without a gap, every part of a pattern is one too."""
        query, lengths = self._query, patterns.lengths()
        self._visited += patterns.size
        most = max(query.max_results, ItemsetQuery.max_results)
        if (longest := int(lengths.max())) > self._longest:
            self._longest = longest
            items = patterns.take(lengths.argmax(keepdims=True)).items >> 1
            pruned = query.max_gap or query.top and query.top <= MOST_TOP
            if not pruned and _different_parts(items.tolist()) > most:
                raise too_many("patterns", most, FEWER)
        if self._visited > most:
            raise too_many("patterns", most, FEWER)
        if longest > LONGEST:
            raise LimitError(f"Some patterns have more than {LONGEST:,} items. Pass --max-len.")


def _different_parts(items: list[int]) -> int:
    """Its subsequences."""
    total, ending_in = 1, dict[int, int]()
    for item in items:
        total, ending_in[item] = 2 * total - ending_in.get(item, 0), total
    return total - 1
