"""Blocks of results kept in scratch space, to be read as often as need be."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from tallytree.blocks.pieces import regroup
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.blocks.spill import NarrowBuckets
from tallytree.errors import LimitError, ScratchError
from tallytree.resources.scratch import Scratch
from tallytree.units import KIB

FEWER_ITEMSETS = "Raise the threshold, or pass --max-len, --top or --kind closed"
FEWER_RULES = "Raise --min-confidence or the threshold, or pass --max-consequent 1 or --max-len"
KEPT_BLOCK_BYTES = 256 * KIB  # small, because a reader with little memory must take one whole


class BlockList[Block: (Itemsets, Rules)]:
    """Blocks on disk, which go when the list is closed or dropped."""

    def __init__(self, block_type: type[Block], scratch: Scratch) -> None:
        self._type: type[Block] = block_type
        self._buckets = NarrowBuckets(scratch)
        self.close = self._buckets.close

    def add(self, block: Block) -> None:
        self._buckets.add(0, block.arrays())

    def blocks(self, size: int) -> Iterator[Block]:
        yield from regroup(map(self._type.from_arrays, self._buckets.read(0)), size)


def too_many(name: str, max_results: int, advice: str) -> LimitError:
    return LimitError(
        f"There are more than {max_results:,} {name}. {advice}; or raise --max-results."
    )


def keep_blocks[Block: (Itemsets, Rules)](
    blocks: Iterable[Block], like: Listing[Block], scratch: Scratch, max_results: int | None = None
) -> Listing[Block]:
    """Write a stream to scratch space, as a listing that is otherwise `like` that one.

    What does not fit is still measured for a while, so that the refusal can name enough.
    """
    kept = BlockList(like.block_type, scratch)
    name, advice = names_and_advice(like.block_type)
    size, full = 0, False

    def take(block: Block) -> None:
        nonlocal size, full
        size += block.nbytes + 256
        if not full:
            try:
                kept.add(block)
            except ScratchError:
                full = True
                kept.close()
        elif size > scratch.measured_bytes:
            raise scratch.no_room(name, size, advice, known=False)

    try:
        sizes = tally_blocks(blocks, like.block_type, max_results, take)
        if full:
            raise scratch.no_room(name, size, advice, known=True)
    except BaseException:
        kept.close()
        raise
    return replace(like, blocks=kept.blocks, sizes=sizes)


def tally_blocks[Block: (Itemsets, Rules)](
    blocks: Iterable[Block],
    block_type: type[Block],
    max_results: int | None,
    take: Callable[[Block], None] = lambda block: None,
) -> dict[int, int]:
    """How many rows of a stream have each length."""
    sizes: Counter[int] = Counter()
    name, advice = names_and_advice(block_type)
    try:
        for block in regroup(blocks, KEPT_BLOCK_BYTES):
            tally = np.bincount(block.lengths())
            sizes.update({int(length): int(tally[length]) for length in np.flatnonzero(tally)})
            if max_results is not None and sizes.total() > max_results:
                raise too_many(name, max_results, advice)
            take(block)
    finally:
        # A traceback would keep the stream alive, with its threads, memory and files.
        getattr(blocks, "close", lambda: None)()
    return dict(sorted(sizes.items()))


def names_and_advice[Block: (Itemsets, Rules)](block_type: type[Block]) -> tuple[str, str]:
    return ("rules", FEWER_RULES) if block_type is Rules else ("itemsets", FEWER_ITEMSETS)
