"""Count batches of itemsets in the transactions: as many in each pass as fit in the free memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.results import Itemsets
from tallytree.blocks.spool import VALUE_UNITS
from tallytree.resources.budget import Budget
from tallytree.resources.workers import THREADS
from tallytree.rules.bitmaps import TRIE_NODE_BYTES, BitmapCounter, QueryTrie

MOST_TRIE_NODES = 1 << 21
PURPOSE = "looking up supports"


class GroupRows(NamedTuple):
    rows: Itemsets  # with weights for counts
    group: int = 0
    values: Array | None = None  # of each of their items, times the weight


class Tally(NamedTuple):
    """A row for each itemset, and a column for each group."""

    counts: Array
    values: Array | None


class Tallier(NamedTuple):
    """`rows()` yields the transactions, one group after another."""

    rows: Callable[[], Iterator[GroupRows]]
    budget: Budget
    groups: int = 1
    valued: bool = False

    def tallies(self, batches: Iterable[Itemsets]) -> Iterator[Tally]:
        batches = iter(batches)
        ahead = deque([next(batches, None)])
        while ahead[0] is not None:
            yield from self._pass(ahead, batches)

    def _pass(self, ahead: deque[Itemsets | None], batches: Iterator[Itemsets]) -> Iterator[Tally]:
        """Count `ahead[0]` and as many more batches as fit, and leave the next one there."""
        budget, parts = self.budget, self.rows()
        first = next(parts, None) or GroupRows(Itemsets.join([]))  # now it has reserved its memory
        sample, part_bytes = first.rows, first.rows.nbytes * (1 + 3 * self.valued)
        row_length = len(sample.items) / max(sample.size, 1)
        workers, bitmaps, trie_bytes = budget.sizes.counting(part_bytes)
        node_bytes = TRIE_NODE_BYTES + 8 + 8 * workers * (1 + 2 * self.valued)
        node_bytes += 8 * self.groups * (1 + self.valued)
        batch = ahead[0]
        assert batch is not None
        capacity = max(min(trie_bytes // node_bytes, MOST_TRIE_NODES), len(batch.items) + 1)
        with budget.reserve(
            capacity * node_bytes + workers * bitmaps + (workers - 1) * part_bytes, PURPOSE
        ):
            trie, nodes, asked = QueryTrie(capacity, sample.items), [], 0
            while batch and trie.size + len(batch.items) <= capacity and asked <= 2 * capacity:
                nodes.append(trie.add(batch))
                asked += batch.size
                ahead[0] = batch = next(batches, None)
            with budget.reserve(4 * (2 * workers + 2) * trie.codes, PURPOSE):
                places = trie.seal()
                idle = [
                    BitmapCounter(trie, bitmaps, row_length, self.valued) for _ in range(workers)
                ]
                counts = np.zeros((trie.size, self.groups), np.int64)
                values = np.zeros(counts.shape) if self.valued else None
                parts = chain(iter([first]), parts)
                del first, sample
                for group, own in groupby(parts, lambda part: part.group):
                    deque(
                        THREADS.map(_count, ((idle, part) for part in own), workers, ordered=False),
                        0,
                    )
                    _collect(idle, counts[:, group], None if values is None else values[:, group])
                for batch_nodes in nodes:
                    rows = places[batch_nodes]
                    yield Tally(counts[rows], None if values is None else values[rows])


def _count(idle: list[BitmapCounter], part: GroupRows) -> None:
    counter = idle.pop()
    counter.count(part.rows, part.values)
    idle.append(counter)


def _collect(counters: list[BitmapCounter], counts: Array, values: Array | None) -> None:
    """Take the counters' sums, and clear them."""
    if values is not None:
        high, low = np.add.reduce([counter.value_totals for counter in counters]).T
        values[:] = ((high + (low >> 32)) * 2.0**32 + (low & 0xFFFFFFFF)) / VALUE_UNITS
    for counter in counters:
        counts += counter.totals
        counter.totals[:] = counter.value_totals[:] = 0
