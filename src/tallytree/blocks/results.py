"""Itemsets and rules as flat arrays. Items are positions in the run's labels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.ragged import join_ragged, take_ragged

# A row for each result, with the columns that its listing names, which no formula gives.
Figures = NDArray[np.float64] | None
Settings = tuple[tuple[str, str], ...]  # how results came about, in words


class Itemsets(NamedTuple):
    """Set i is items[offsets[i]:offsets[i + 1]], in ascending order, and is in counts[i] rows."""

    offsets: NDArray[np.int64]
    items: NDArray[np.uint32]
    counts: NDArray[np.int64]
    figures: Figures = None

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays())

    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def take(self, rows: Array | slice) -> Itemsets:
        """The rows that an index array, a boolean mask or a slice picks."""
        taken = take_ragged(self.offsets, self.items, _as_index(rows, self.size))
        return Itemsets(*taken, self.counts[rows], figures_at(self, rows))

    def arrays(self) -> list[Array]:
        return [*self[:3], *_flat(self.figures)]

    @classmethod
    def from_arrays(cls, arrays: Sequence[Array]) -> Itemsets:
        return cls(arrays[0], arrays[1], arrays[2], _shaped(arrays[2:]))

    @classmethod
    def join(cls, blocks: Sequence[Itemsets]) -> Itemsets:
        blocks = blocks or [
            cls(np.zeros(1, np.int64), np.zeros(0, np.uint32), np.zeros(0, np.int64))
        ]
        offsets, items = join_ragged([block[:2] for block in blocks])
        return cls(offsets, items, np.concatenate([own.counts for own in blocks]), _joined(blocks))


class Rules(NamedTuple):
    """Each side carries its own counts; `counts` are those of both sides together."""

    antecedent: Itemsets
    consequent: Itemsets
    counts: NDArray[np.int64]
    figures: Figures = None

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays())

    def lengths(self) -> NDArray[np.int64]:
        return self.antecedent.lengths() + self.consequent.lengths()

    def take(self, rows: Array | slice) -> Rules:
        left, right = self.antecedent.take(rows), self.consequent.take(rows)
        return Rules(left, right, self.counts[rows], figures_at(self, rows))

    def arrays(self) -> list[Array]:
        return [*self.antecedent[:3], *self.consequent[:3], self.counts, *_flat(self.figures)]

    @classmethod
    def from_arrays(cls, arrays: Sequence[Array]) -> Rules:
        return cls(Itemsets(*arrays[:3]), Itemsets(*arrays[3:6]), arrays[6], _shaped(arrays[6:]))

    @classmethod
    def join(cls, blocks: Sequence[Rules]) -> Rules:
        return cls(
            Itemsets.join([block.antecedent for block in blocks]),
            Itemsets.join([block.consequent for block in blocks]),
            np.concatenate([np.zeros(0, np.int64), *(block.counts for block in blocks)]),
            _joined(blocks),
        )


def figures_at(block: Itemsets | Rules, rows: Array | slice) -> Figures:
    return None if block.figures is None else block.figures[rows]


def with_figures[Block: (Itemsets, Rules)](block: Block, *columns: Array) -> Block:
    known: list[Array] = [] if block.figures is None else [block.figures]
    return block._replace(figures=np.column_stack([*known, *columns]).astype(float, copy=False))


def _flat(figures: Figures) -> list[Array]:
    return [] if figures is None else [figures.ravel()]


def _shaped(arrays: Sequence[Array]) -> Figures:
    counts, *figures = arrays
    return figures[0].reshape(len(counts), -1) if figures and len(counts) else None


def _joined(blocks: Sequence[Itemsets] | Sequence[Rules]) -> Figures:
    parts = [block.figures for block in blocks if block.figures is not None]
    return np.concatenate(parts) if parts else None


def _as_index(rows: Array | slice, size: int) -> Array:
    return np.arange(*rows.indices(size)) if isinstance(rows, slice) else rows


@dataclass(frozen=True, eq=False, repr=False)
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
    figures: tuple[str, ...] = ()  # the columns after those
    groups: Sequence[str] = ()  # the figure `group` is a position in these
    why_empty: str = ""
    # For sequences, items are in their order. Each label is there twice, and the second of the two
    # ends a step that another follows.
    steps: bool = False
    settings: Settings = ()
    sorted_by: str | None = None
    # Columns before the sides, whose numbers come after the figures. Some of them stand for texts.
    leading: Mapping[str, Callable[[Array], Labels] | None] = field(default_factory=dict)

    @property
    def total(self) -> int:
        return sum(self.sizes.values())
