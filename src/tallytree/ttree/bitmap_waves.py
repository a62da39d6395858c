"""Mine the closed or maximal sets of a dense forest from bitmaps that all workers share.

Their cut would copy each row whole for each of its items.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.ptree.bundle_keeping import TooLarge
from tallytree.ptree.forest import Forest, Trees
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.nodes import count_nodes
from tallytree.ptree.partitions import Partition
from tallytree.ptree.planning import PARTITIONS_PER_WORKER
from tallytree.ptree.tiles import SCALES
from tallytree.ttree.bitmaps import grow_from_bitmaps
from tallytree.ttree.roots import LeadingItems, Prefix
from tallytree.ttree.rowsets import MOST_WORDS, RowSets
from tallytree.ttree.search import ArenaFull, Search
from tallytree.ttree.tiled_waves import DENSE, tiles_of

FORCED: bool | str | None = None  # tests forbid such a wave, or force one by "items" or "rows"
VERY_DENSE = 1 / 6  # below this, long bitmaps of many items are mostly empty after one level
SHORT_ROWS = 8192


class BitmapWave(NamedTuple):
    nbytes: int


@dataclass(frozen=True, eq=False, repr=False)
class BitmapItems(LeadingItems):
    """Their partitions have no trees. A branch that does not fit is left to the usual cut."""

    bitmaps: Array
    scales: Array
    by_rows: bool

    def grow(
        self, search: Search, partition: Partition, trees: Array, offsets: Array, pending: Array
    ) -> None:
        arrays = self.bitmaps, self.scales
        try:
            if self.by_rows:
                RowSets(search, *arrays, self.prefix.label_ids).grow()
                pending[:] = 0
            else:
                grow_from_bitmaps(search, self.prefix, *arrays, partition.first, pending)
        except ArenaFull:
            raise TooLarge from None


def plan_bitmap_wave(forest: Forest, limits: MiningLimits) -> BitmapWave | None:
    width, rows = forest.trees.width, forest.weight
    density = forest.supports.sum() / rows / width
    dense = density >= (DENSE if width <= 64 or rows <= SHORT_ROWS else VERY_DENSE)
    if forest.trees.nbytes < rows:  # then many rows are equal, and share their bits
        rows = sum(count_nodes(tree, width)[1] for tree in forest.trees.read())
    parts = min(limits.workers, len(forest.trees.refs))
    size = width * (rows // 8 + 8 * parts * min(forest.weight.bit_length(), SCALES))
    suits = (dense or rows <= 64 * MOST_WORDS // 2) if FORCED is None else FORCED
    # They are there twice while they are put together, and each search copies a part of them.
    fits = 2 * size <= limits.less(2 * size, 0).workspace
    return BitmapWave(size) if suits and fits else None


def cut_bitmaps(
    forest: Forest, prefix: Prefix, pending: Array, min_count: int, limits: MiningLimits
) -> tuple[Array, BitmapItems]:
    """The edges of the partitions, and their roots."""
    bitmaps, scales = _bitmaps(forest.trees, limits)
    count = forest.leading_count
    by_rows = len(scales) <= MOST_WORDS and count == len(bitmaps) and bool(pending.all())
    if by_rows:  # only where the trees lack no row
        supports = np.bitwise_count(bitmaps) @ (1 << scales.astype(np.int64))
        by_rows = np.array_equal(supports, forest.supports) and (
            FORCED == "rows" if FORCED else _rows_are_cheaper(bitmaps, forest, min_count)
        )
    parts = PARTITIONS_PER_WORKER * limits.workers if limits.workers > 1 else 1
    step = count if by_rows else limits.items_per_partition or -(-count // parts)
    return np.array([*range(0, count, step), count]), BitmapItems(prefix, bitmaps, scales, by_rows)


def _bitmaps(trees: Trees, limits: MiningLimits) -> tuple[Array, Array]:
    """A line for each item, and each word's scale, ascending."""
    calls = ((part, limits.workspace) for part in trees.in_parts(limits.workers))
    tiles = [tile.view(np.uint64) for own in limits.map(tiles_of, calls) for tile in own]
    tiles = sorted(tiles, key=lambda tile: tile[0]) or [np.zeros(trees.width + 1, np.uint64)]
    lines = [tile[1:].reshape(trees.width, -1) for tile in tiles]
    scales = np.repeat([tile[0] for tile in tiles], [own.shape[1] for own in lines])
    return np.concatenate(lines, axis=1), scales.astype(np.uint8)


def _rows_are_cheaper(bitmaps: Array, forest: Forest, min_count: int) -> bool:
    """Each search has work that gives no result: sets of too few rows, or items that are tried."""
    width, rows = len(bitmaps), int(np.bitwise_count(np.bitwise_or.reduce(bitmaps)).sum())
    density = float(np.bitwise_count(bitmaps).sum()) / max(width * rows, 1)
    needed = min(rows, math.ceil(min_count * rows / forest.weight))
    by_rows = sum(math.comb(rows, k + 1) * width * density**k for k in range(min(needed, 64)))
    return by_rows < width**2 * (1 + width * density**2 / 8)
