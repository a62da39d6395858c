"""Sorting past the budget: sort what fits, spill it as a stretch, and merge the stretches."""

import heapq
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from tallytree.blocks.keep import keep_blocks, names_and_advice, too_many
from tallytree.blocks.pieces import between, regroup
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.blocks.spill import Buckets
from tallytree.options import ItemsetQuery
from tallytree.output.columns import side_names
from tallytree.output.sort_order import Key, Order
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import SORTING_FACTOR
from tallytree.units import KIB

PAGE_BYTES = 32 * KIB


def sorted_listing[Block: (Itemsets, Rules)](
    listing: Listing[Block], column: str, budget: Budget
) -> Listing[Block]:
    """The same results in the order of `Order`."""
    order = Order(column, listing)
    fixed = 16 * len(side_names(listing.block_type)) + 8 * len(listing.figures)
    size = sum(rows * (fixed + 4 * length) for length, rows in listing.sizes.items())
    pool = budget.sizes.sorting_pool()
    # The stretches stay on disk until the sorted copy is whole.
    budget.scratch.require(size * (1 + (size > pool)), "sorting")
    with (
        progress.stage("sort", 2 * listing.total) as advance,
        budget.reserve(pool * (SORTING_FACTOR + 1), "sorting"),
    ):
        return _Sorter(order, listing, pool, budget).sort(listing.blocks(pool // 4), advance)


def top_listing[Block: (Itemsets, Rules)](
    blocks: Iterable[Block], like: Listing[Block], k: int, column: str, budget: Budget
) -> Listing[Block]:
    """The first k of the blocks' rows in the order of `Order`. `like` gives all but the rows."""
    pool = budget.sizes.sorting_pool(k)
    sorter = _Sorter(Order(column, like), like, pool, budget, k)
    with budget.reserve(pool * SORTING_FACTOR, "keeping the best results"):
        return sorter.sort(blocks, lambda rows: None)


def best_listing[Block: (Itemsets, Rules)](
    blocks: Iterable[Block], like: Listing[Block], query: ItemsetQuery, column: str, budget: Budget
) -> Listing[Block]:
    """The query's `top`, unless those are more than its `max_results`."""
    best = top_listing(blocks, like, min(query.top or 0, query.max_results + 1), column, budget)
    if best.total > query.max_results:
        name, advice = names_and_advice(like.block_type)
        raise too_many(name, query.max_results, advice)
    return best


class _Sorter:
    """Holds up to `pool` bytes of rows. A level that has `fan` stretches merges into the next.

    With a limit, each stretch stops there, and its last row bars all that come after it.
    """

    def __init__(
        self, order: Order, like: Listing[Any], pool: int, budget: Budget, limit: int | None = None
    ) -> None:
        self.order, self.budget, self.pool, self.limit = order, budget, pool, limit
        self.like, self.block_type = like, like.block_type
        self.fan = max(8, pool // (2 * PAGE_BYTES))
        self.levels: list[Buckets] = []
        self.levels_open = ExitStack()
        self.held: list[Any] = []
        self.held_bytes = 0
        self.spilled_rows = 0
        self.bar: Key | None = None

    def sort(self, blocks: Iterable[Any], advance: Callable[[float], None]) -> Listing[Any]:
        def in_order() -> Iterator[Any]:
            for block in self._finish():
                yield block
                advance(block.size)

        with self.levels_open:
            try:
                for block in blocks:
                    self._add(block)
                    advance(block.size)
            finally:
                # A traceback would keep the stream alive, with its threads and memory.
                getattr(blocks, "close", lambda: None)()
            like = replace(self.like, sorted_by=self.order.column)
            return keep_blocks(in_order(), like, self.budget.scratch)

    def _add(self, block: Any) -> None:
        for part in regroup([block], self.pool // 4):
            # Taking copies the rows; a mere view would keep its whole block alive.
            part = part.take(self.order.may_precede(part, self.bar) if self.bar else slice(None))
            if part.size:
                self.held.append(part)
                self.held_bytes += part.nbytes + KIB
            if self.held_bytes >= self.pool * 3 // 4:
                self._make_room()

    def _finish(self) -> Iterator[Any]:
        if not self.levels:
            yield self._sort_held()
            return
        self._spill([self._sort_held()], 0)
        for depth in range(len(self.levels) - 1):
            if sum(len(level.numbers()) for level in self.levels) > self.fan:
                self._promote(depth)
        yield from self._merge(self.levels)

    def _sort_held(self) -> Any:
        block = self.block_type.join(self.held)
        self.held, self.held_bytes = [], 0
        return self.order.sort(block, self.limit)

    def _make_room(self) -> None:
        block = self._sort_held()
        if block.size == self.limit:
            self._raise_bar(block)
            if block.nbytes <= self.pool // 2:
                self.held, self.held_bytes = [block], block.nbytes
                return
        self._spill([block], 0)
        self.spilled_rows += block.size
        del block
        # Merging everything now and then raises the bar, and keeps the disk to a few times k.
        crowded = self.limit is not None and self.spilled_rows >= 3 * self.limit
        for depth in range(len(self.levels)):
            if crowded and depth == len(self.levels) - 1:
                self._promote(depth, into=depth)
                self.spilled_rows = self.limit or 0
            elif crowded or len(self.levels[depth].numbers()) >= self.fan:
                self._promote(depth)

    def _raise_bar(self, block: Any) -> None:
        key = self.order.key(block, block.size - 1)
        self.bar = min(self.bar or key, key)

    def _new_level(self) -> Buckets:
        level = Buckets(self.budget.scratch)
        self.levels_open.callback(level.close)
        return level

    def _spill(self, blocks: Iterable[Any], depth: int) -> None:
        if depth == len(self.levels):
            self.levels.append(self._new_level())
        level = self.levels[depth]
        stretch = len(level.numbers())
        for block in blocks:
            for page in regroup([block], self.pool // (2 * self.fan)):
                level.add(stretch, page.arrays())

    def _promote(self, depth: int, into: int | None = None) -> None:
        level, self.levels[depth] = self.levels[depth], self._new_level()
        self._spill(self._merge([level]), depth + 1 if into is None else into)
        level.close()

    def _merge(self, levels: list[Buckets]) -> Iterator[Any]:
        """Read on in the stretch that is furthest behind; rows up to its last one are final."""
        stretches = [level.read(number) for level in levels for number in level.numbers()]
        behind: list[tuple[Any, int]] = [((), number) for number in range(len(stretches))]
        pages: list[Any] = []
        left = self.limit
        while behind and left != 0:
            size = 0
            while behind and (size < self.pool // 2 or behind[0][0] == ()):
                _, number = heapq.heappop(behind)
                if arrays := next(stretches[number], None):
                    pages.append(page := self.block_type.from_arrays(arrays))
                    size += page.nbytes
                    heapq.heappush(behind, (self.order.key(page, page.size - 1), number))
            block, pages = self.block_type.join(pages), []
            block = self.order.sort(block, left)
            final = block.size
            if behind:
                final = bisect_right(range(final), behind[0][0], key=partial(self.order.key, block))
            pages, block = [block.take(slice(final, None))], between(block, 0, final)
            if left is not None and not (left := left - final):
                self._raise_bar(block)
            yield block
