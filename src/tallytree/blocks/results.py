"""Itemsets and rules as flat arrays. Items are positions in the run's labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.ragged import join_ragged, take_ragged


class Itemsets(NamedTuple):
    """Set i is items[offsets[i]:offsets[i + 1]], in ascending order, and is in counts[i] rows."""

    offsets: NDArray[np.int64]
    items: NDArray[np.uint32]
    counts: NDArray[np.int64]

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)

    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def take(self, rows: Array | slice) -> Itemsets:
        """The rows that an index array, a boolean mask or a slice picks."""
        return Itemsets(
            *take_ragged(self.offsets, self.items, _as_index(rows, self.size)), self.counts[rows]
        )

    def arrays(self) -> list[Array]:
        return list(self)

    @classmethod
    def from_arrays(cls, arrays: Sequence[Array]) -> Itemsets:
        return cls(*arrays)

    @classmethod
    def join(cls, blocks: Sequence[Itemsets]) -> Itemsets:
        blocks = blocks or [
            cls(np.zeros(1, np.int64), np.zeros(0, np.uint32), np.zeros(0, np.int64))
        ]
        offsets, items = join_ragged([block[:2] for block in blocks])
        return cls(offsets, items, np.concatenate([block.counts for block in blocks]))


class Rules(NamedTuple):
    """Each side carries its own counts; `counts` are those of both sides together."""

    antecedent: Itemsets
    consequent: Itemsets
    counts: NDArray[np.int64]

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def nbytes(self) -> int:
        return self.antecedent.nbytes + self.consequent.nbytes + self.counts.nbytes

    def lengths(self) -> NDArray[np.int64]:
        return self.antecedent.lengths() + self.consequent.lengths()

    def take(self, rows: Array | slice) -> Rules:
        return Rules(self.antecedent.take(rows), self.consequent.take(rows), self.counts[rows])

    def arrays(self) -> list[Array]:
        return [*self.antecedent, *self.consequent, self.counts]

    @classmethod
    def from_arrays(cls, arrays: Sequence[Array]) -> Rules:
        return cls(Itemsets(*arrays[:3]), Itemsets(*arrays[3:6]), arrays[6])

    @classmethod
    def join(cls, blocks: Sequence[Rules]) -> Rules:
        return cls(
            Itemsets.join([block.antecedent for block in blocks]),
            Itemsets.join([block.consequent for block in blocks]),
            np.concatenate([np.zeros(0, np.int64), *(block.counts for block in blocks)]),
        )


def _as_index(rows: Array | slice, size: int) -> Array:
    return np.arange(*rows.indices(size)) if isinstance(rows, slice) else rows


@dataclass(frozen=True)
class Listing[Block: (Itemsets, Rules)]:
    """A finished result, on disk, that can be read any number of times.

    `blocks(size)` yields blocks of about `size` bytes at most, and needs twice that meanwhile.
    Labels are in their sorted order, so comparing items compares labels.
    """

    block_type: type[Block]
    blocks: Callable[[int], Iterator[Block]]
    sizes: dict[int, int]  # how many results have each length
    labels: Labels
    transactions: int
    measures: tuple[str, ...] = ()  # of rules: the columns after `count`

    @property
    def total(self) -> int:
        return sum(self.sizes.values())
