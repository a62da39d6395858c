"""The counts of itemsets, asked for in batches: from a listing, or from the transactions."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from itertools import chain, count
from typing import NamedTuple, Protocol

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.pieces import Answer, Counts, in_batches
from tallytree.blocks.results import Itemsets, Listing
from tallytree.blocks.spill import NarrowBuckets
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import within
from tallytree.resources.workers import THREADS
from tallytree.rules.index import ItemsetIndex, index_bytes
from tallytree.rules.join import DividedIndex, Room
from tallytree.rules.members import GOOD_SLOTS, LEAST_SLOTS, MemberIndex, slot_bytes
from tallytree.rules.tallies import GroupRows, Tallier
from tallytree.units import KIB, MIB

# Look-ups are about half of the work of their callers, so more threads would only hold blocks.
LOOK_UP_THREADS = 2
LEAST_WINDOW_BYTES = 2 * MIB
PURPOSE = "looking up supports"


class Request(NamedTuple):
    """Itemsets to count (their own `counts` are ignored), and arrays to get back with the reply."""

    wanted: Itemsets
    carried: list[Array]


Index = ItemsetIndex | MemberIndex
Reply = tuple[Counts, list[Array]]
LookUp = Callable[[Iterable[Request]], Iterator[Reply]]


class Supports(Protocol):
    def look_up(self, requests: Iterable[Request]) -> Iterator[Reply]:
        """Reply to each request in order. Requests that are read ahead wait on disk.

        The requests may themselves come from the replies of another call.
        """

    def opened(self) -> AbstractContextManager[object]:
        """Keep what has been built from one `look_up` to the next."""


def count_each(supports: Supports, wanted: Itemsets) -> Counts:
    """The counts of one block of itemsets."""
    ((counts, _),) = supports.look_up([Request(wanted, [])])
    return counts


def look_up_longer(
    supports: Supports, item_counts: Counts, requests: Iterable[Request]
) -> Iterator[Reply]:
    """Like `supports.look_up`, but single items are answered from `item_counts`."""

    def longer() -> Iterator[Request]:
        for (offsets, items, ignored, _), carried in requests:
            single = np.diff(offsets) == 1
            places = offsets[:-1][single]
            known = item_counts[items[places]]
            if len(places):
                kept = np.flatnonzero(np.append(~single, True))
                offsets = offsets[kept] - (kept - np.arange(len(kept)))
                items, ignored = np.delete(items, places), ignored[len(places) :]
            yield Request(Itemsets(offsets, items, ignored), [single, known, *carried])

    for found, (single, known, *carried) in supports.look_up(longer()):
        counts = np.empty(len(single), np.int64)
        counts[single], counts[~single] = known, found
        yield counts, carried


class IndexedSupports:
    """From a listing of itemsets, in two fifths of the free budget. An absent itemset gives 0.

    With `complete`, none that is asked for is absent.
    """

    def __init__(
        self, listing: Listing[Itemsets], budget: Budget, *, complete: bool = False
    ) -> None:
        self._listing, self._budget, self._complete = listing, budget, complete
        self._cells = sum(length * sets for length, sets in listing.sizes.items())
        self._size = index_bytes(listing.total, self._cells)
        self._index: Index | DividedIndex | None = None
        self._batch = self._users = 0
        self._held = ExitStack()

    @contextmanager
    def opened(self) -> Iterator[Index | DividedIndex]:
        self._users += 1
        try:
            self._index = self._index or self._build(self._budget.sizes.support_index)
            yield self._index
        finally:
            self._users -= 1
            if not self._users:
                self._index = None
                self._held.close()

    def look_up(self, requests: Iterable[Request]) -> Iterator[Reply]:
        with self.opened() as index:
            if not isinstance(index, DividedIndex):
                calls = ((index, request) for request in requests)
                workers = min(self._budget.workers, LOOK_UP_THREADS)
                yield from THREADS.map(_find, calls, workers)
            else:
                # Each window reads the whole index, so it grows with that.
                yield from _by_window(
                    index.answer, requests, self._size // 8, self._batch, self._budget
                )

    def _build(self, room: int) -> Index | DividedIndex:
        budget, scratch = self._budget, self._budget.scratch
        self._batch = budget.sizes.index_batch(room)
        listing, batch = self._listing, min(self._batch, self._size)
        stride = slot_bytes(listing.total, listing.transactions)
        slots = min(GOOD_SLOTS * listing.total, (room * 3 // 2 - 3 * batch) // stride)
        if self._complete and slots >= LEAST_SLOTS * listing.total:
            self._held.enter_context(budget.reserve(slots * stride + 3 * batch, PURPOSE))
            indexes = (MemberIndex(slots, stride, listing.transactions, seed) for seed in count())
            return next(own for own in indexes if all(map(own.add, listing.blocks(self._batch))))
        blocks = listing.blocks(self._batch)
        if (size := self._size + 3 * batch) <= room:
            self._held.enter_context(budget.reserve(size, PURPOSE))
            index = ItemsetIndex(self._listing.total, self._cells)
            for block in blocks:
                index.add(block)
            return index
        room = min(room, 128 * MIB)
        self._held.enter_context(budget.reserve(room, PURPOSE))
        divided = Room(max(room - 8 * self._batch, room // 2, KIB), self._batch, scratch)
        return DividedIndex(blocks, self._size, divided, self._held)


def _find(index: Index, request: Request) -> Reply:
    return index.find(request.wanted), request.carried


class CountedSupports:
    """From the transactions, which `rows()` yields a segment at a time, with weights as counts."""

    def __init__(self, rows: Callable[[], Iterator[Itemsets]], budget: Budget) -> None:
        self._tallier, self._budget = Tallier(lambda: map(GroupRows, rows()), budget), budget

    def opened(self) -> AbstractContextManager[object]:
        return nullcontext()

    def look_up(self, requests: Iterable[Request]) -> Iterator[Reply]:
        batch = self._budget.sizes.counted_batch
        return _by_window(self._answer, requests, 32 * MIB, batch, self._budget)

    def _answer(self, batches: Iterable[Itemsets]) -> Iterator[Counts]:
        return (tally.counts[:, 0] for tally in self._tallier.tallies(batches))


def _by_window(
    answer: Answer, requests: Iterable[Request], window: int, batch: int, budget: Budget
) -> Iterator[Reply]:
    """Put at least `window` bytes of requests on disk, answer them all, and only then reply.

    So the memory that `answer` works in is never in use while another stage runs.
    """
    wanted, carried, found = range(3)
    requests = iter(requests)
    for first in requests:
        # Calls nest four deep, and a join makes a second copy of what is wanted.
        room = within(LEAST_WINDOW_BYTES, budget.scratch.spare() // 2, 8 * window)
        room = min(max(room, window), budget.scratch.room() // 4, 2048 * batch)
        with NarrowBuckets(budget.scratch) as waiting:
            for request in chain([first], requests):
                waiting.add(wanted, request.wanted.arrays())
                waiting.add(carried, request.carried)
                room -= request.wanted.nbytes + sum(array.nbytes for array in request.carried)
                if room <= 0:
                    break
            blocks = map(Itemsets.from_arrays, waiting.read(wanted))
            for counts in in_batches(answer, blocks, batch):
                waiting.add(found, [counts])
            for (counts,), arrays in zip(waiting.read(found), waiting.read(carried), strict=True):
                yield counts, arrays
