"""Cut and join blocks, so that each step works on a size that it chose."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.results import Itemsets, Rules, figures_at

Counts = NDArray[np.int64]
# Yields the counts of each block of itemsets, in order. It may read ahead.
Answer = Callable[[Iterable[Itemsets]], Iterator[Counts]]


def runs_within(costs: Counts, most: int) -> Iterator[tuple[int, int]]:
    """Runs of rows whose costs add up to at most `most`, or single rows that cost more."""
    ends, start = np.cumsum(costs), 0
    while start < len(ends):
        stop = int(ends.searchsorted(ends[start] - costs[start] + most, "right"))
        yield start, (start := max(stop, start + 1))


def between[Block: (Itemsets, Rules)](block: Block, start: int, stop: int) -> Block:
    """A run of rows that shares the block's items."""
    figures = figures_at(block, slice(start, stop))
    if isinstance(block, Rules):
        sides = (between(side, start, stop) for side in block[:2])
        return Rules(next(sides), next(sides), block.counts[start:stop], figures)
    offsets = block.offsets[start : stop + 1]
    items = block.items[offsets[0] : offsets[-1]]
    return Itemsets(offsets - offsets[0], items, block.counts[start:stop], figures)


def hits(itemsets: Itemsets, flags: NDArray[np.bool_]) -> Counts:
    """For each set, the number of its items that are flagged. None is empty."""
    return np.add.reduceat(flags, itemsets.offsets[:-1], dtype=np.int64)


def holding(itemsets: Itemsets, required: Counts) -> NDArray[np.bool_]:
    return hits(itemsets, np.isin(itemsets.items, required)) == len(required)


def by_part[Block: (Itemsets, Rules)](
    block: Block, parts: NDArray[np.uint8]
) -> Iterator[tuple[int, Block]]:
    """Each part that has rows, with those rows in their order."""
    ordered = block.take(np.argsort(parts, kind="stable"))
    for part, (start, stop) in enumerate(pairwise([0, *np.cumsum(np.bincount(parts)).tolist()])):
        if start < stop:
            yield part, between(ordered, start, stop)


def regroup[Block: (Itemsets, Rules)](blocks: Iterable[Block], size: int) -> Iterator[Block]:
    """The same rows in blocks of about `size` bytes at most, and none of them empty."""
    waiting: list[Block] = []
    room = size
    for piece in chain.from_iterable(_cut(block, size) for block in blocks if block.size):
        if waiting and piece.nbytes > room:
            yield _drain(waiting)
            room = size
        waiting.append(piece)
        room -= piece.nbytes + 1024  # and its array objects
    if waiting:
        yield _drain(waiting)


def _cut[Block: (Itemsets, Rules)](block: Block, size: int) -> Iterator[Block]:
    if block.nbytes <= size:
        yield block
        return
    costs = 4 * block.lengths() + (40 if isinstance(block, Rules) else 16)
    costs += 0 if block.figures is None else 8 * block.figures.shape[1]
    for start, stop in runs_within(costs, size):
        yield between(block, start, stop)


def _drain[Block: (Itemsets, Rules)](waiting: list[Block]) -> Block:
    joined = waiting[0] if len(waiting) == 1 else type(waiting[0]).join(waiting)
    waiting.clear()
    return joined


def in_batches(answer: Answer, blocks: Iterable[Itemsets], size: int) -> Iterator[Counts]:
    """Ask in batches of `size` bytes, and yield one array of counts for each of `blocks`."""
    sizes: deque[int] = deque()

    def noted() -> Iterator[Itemsets]:
        for block in blocks:
            sizes.append(block.size)
            yield block

    known = nothing = np.zeros(0, np.int64)
    for counts in chain(answer(regroup(noted(), size)), [nothing]):
        known = np.concatenate([known, counts])
        while sizes and sizes[0] <= len(known):
            rows = sizes.popleft()
            yield known[:rows]
            known = known[rows:]
