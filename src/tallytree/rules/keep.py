"""Blocks kept in scratch space, to be read as often as need be."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic

import numpy as np

from tallytree.blocks.results import Block, Listing, Rules
from tallytree.blocks.spill import Buckets
from tallytree.errors import LimitError
from tallytree.resources.run import Run
from tallytree.rules.pieces import regroup
from tallytree.units import KIB, MIB, format_bytes

FEWER_ITEMSETS = "Raise the threshold, or pass --max-len, --top or --kind closed"
FEWER_RULES = "Raise --min-confidence or the threshold, or pass --max-consequent 1 or --max-len"
# Other programs share the disk, so its free space is measured again after this much.
MEASURE_EVERY_BYTES = 256 * MIB


class Shelf(Generic[Block]):
    """Blocks on disk, which go when the shelf is closed or dropped."""

    def __init__(self, block_type: type[Block], run: Run, name: str, advice: str) -> None:
        self._type: type[Block] = block_type
        self._scratch, self._name, self._advice = run.scratch, name, advice
        self._buckets = Buckets(run.scratch)
        self._room = 0
        self.close: Callable[[], object] = weakref.finalize(self, self._buckets.close)

    def add(self, block: Block) -> None:
        size = block.nbytes + 256  # and its header
        if size > self._room:
            require_room(size, self._scratch.room(), self._name, self._advice)
            self._room = min(self._scratch.room() // 2, MEASURE_EVERY_BYTES)
        self._room -= size
        self._buckets.add(0, block.arrays())

    def blocks(self, size: int) -> Iterator[Block]:
        yield from regroup(map(self._type.from_arrays, self._buckets.read(0)), size)


def require_room(size: int, room: int, name: str, advice: str) -> None:
    if size > room:
        raise LimitError(
            f"The {name} need at least {format_bytes(size)} more scratch space, and "
            f"{format_bytes(room)} is left. {advice}; or make room with --scratch or --max-scratch."
        )


def too_many(name: str, max_results: int, advice: str) -> LimitError:
    return LimitError(
        f"There are more than {max_results:,} {name}. {advice}; or raise --max-results."
    )


def keep_blocks(
    blocks: Iterable[Block],
    like: Listing[Any],
    block_type: type[Block],
    measures: tuple[str, ...],
    run: Run,
    max_results: int | None,
) -> Listing[Block]:
    """Write a stream to scratch space, as a listing with the labels and transactions of `like`."""
    shelf = Shelf(block_type, run, *_names(block_type))
    try:
        sizes = tally_blocks(blocks, block_type, max_results, shelf.add)
    except BaseException:
        shelf.close()
        raise
    return Listing(block_type, shelf.blocks, sizes, like.labels, like.transactions, measures)


def tally_blocks(
    blocks: Iterable[Block],
    block_type: type[Block],
    max_results: int | None,
    take: Callable[[Block], None] = lambda block: None,
) -> dict[int, int]:
    """How many rows of a stream have each length."""
    sizes: Counter[int] = Counter()
    name, advice = _names(block_type)
    try:
        # Small, because a reader with little memory must take a stored block whole.
        for block in regroup(blocks, 256 * KIB):
            tally = np.bincount(block.lengths())
            sizes.update({int(length): int(tally[length]) for length in np.flatnonzero(tally)})
            if max_results is not None and sizes.total() > max_results:
                raise too_many(name, max_results, advice)
            take(block)
    finally:
        # A traceback would keep the stream alive, with its threads, memory and files.
        getattr(blocks, "close", lambda: None)()
    return dict(sorted(sizes.items()))


def _names(block_type: type[Block]) -> tuple[str, str]:
    return ("rules", FEWER_RULES) if block_type is Rules else ("itemsets", FEWER_ITEMSETS)
