"""Mine a dense forest from tiles of bitmaps, where a sample shows that this beats the cut.

All leading items share the tiles, so no row is copied for each of its items.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array, Ref
from tallytree.blocks.pieces import runs_within
from tallytree.blocks.spool import spread
from tallytree.ptree.forest import Forest, Trees
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.partition_store import PartitionStore
from tallytree.ptree.partitions import Partition
from tallytree.ptree.passes import item_supports, piece_bytes, pieces_of_rows
from tallytree.ptree.planning import Cut, partition_bytes
from tallytree.ptree.tiles import SCALES, Tiler
from tallytree.resources.sizes import partition_block
from tallytree.resources.system import arena
from tallytree.resources.workers import check_stop, release_workspace
from tallytree.ttree.levels import MOST_WORDS, Levels, TooCostly, least_bytes
from tallytree.ttree.query import Query, Standing
from tallytree.ttree.roots import LeadingItems
from tallytree.ttree.search import Search
from tallytree.ttree.writer import TTreeWriter
from tallytree.units import KIB, MIB

FORCED: bool | None = None  # tests force and forbid tiles
DENSE = 1 / 16  # of the items, in the mean row: from here on, tiles are smaller than trees
LEAST_TREE_BYTES = 2 * MIB
SAMPLE_BYTES = 128 * KIB
PARTITIONS_PER_WORKER = 3
# Rough nanoseconds: for a word of two bitmaps; and for a byte of the cut, until it is mined.
WORD, CUTTING = 0.4, 4.0
PARTITIONING_AGAIN = 4  # times as costly


class TiledWave(NamedTuple):
    edges: Array
    tile_bytes: int  # of all together, at most
    nanoseconds: float


class TiledItems(LeadingItems):
    """Their partitions have no trees of their own, and their blocks are the tiles."""

    def grow(
        self, search: Search, partition: Partition, trees: Array, offsets: Array, pending: Array
    ) -> None:
        levels = Levels(search, self.prefix.label_ids, partial(_read, partition.refs), 1 << 62)
        levels.grow(self.prefix.supports, partition.first, pending)


def _read(refs: Sequence[Ref]) -> Iterator[Array]:
    for ref in refs:
        yield from ref.read()


def plan_tiled_wave(
    forest: Forest, cut: Cut, room: int | None, min_count: int, limits: MiningLimits, pending: Array
) -> TiledWave | None:
    """For results of up to `room` items. None unless that is cheaper than the cut."""
    trees, count = forest.trees, forest.leading_count
    dense = forest.supports.sum() >= DENSE * forest.weight * trees.width
    if 4 * least_bytes(trees.width) > limits.workspace or not (
        dense and trees.nbytes >= LEAST_TREE_BYTES if FORCED is None else FORCED
    ):
        return None
    again = np.where(cut.sizes > partition_bytes(limits), PARTITIONING_AGAIN, 1)
    affordable = math.inf if FORCED else CUTTING * float(cut.sizes @ (again * pending)) / WORD
    sampled = _sampled_work(forest, room, min_count, affordable, limits, pending)
    if sampled is None:
        return None
    work, words = sampled
    if limits.items_per_partition:
        edges = [*range(0, count, limits.items_per_partition), count]
    else:
        parts = PARTITIONS_PER_WORKER * limits.workers if limits.workers > 1 else 1
        edges = [0, *(stop for _, stop in runs_within(work, -(-int(work.sum()) // parts) + 1))]
    return TiledWave(
        np.array(edges), int(10 * words * trees.width) + MIB, WORD * words * work.sum()
    )


def _sampled_work(
    forest: Forest,
    room: int | None,
    min_count: int,
    affordable: float,
    limits: MiningLimits,
    pending: Array,
) -> tuple[Array, float] | None:
    """Each leading item's bitmap operations, and the words of a bitmap, unless they cost more."""
    trees = forest.trees
    chosen = spread(len(trees.refs), SAMPLE_BYTES / max(trees.nbytes, 1))
    sample = trees._replace(refs=[trees.refs[at] for at in chosen])
    supports = item_supports(sample, piece_bytes(sample))
    release_workspace()
    share = max(int(supports.sum()), 1) / int(forest.supports.sum())
    tiles = tiles_of(sample, limits.workspace)
    words = sum(tile.nbytes for tile in tiles) / (8 * trees.width) / share
    query = Query(max(round(min_count * share), 1), max_len=room, count_only=True)
    query = query._replace(limits_nodes=True, max_results=1 << 62)
    standing, longest = Standing(query.min_count), trees.width + 1
    with closing(TTreeWriter(query, standing, limits.ttree_folder, longest)) as writer:
        search = Search(
            writer,
            arena(min(limits.workspace // 2, 4 * least_bytes(trees.width) + 2 * MIB)),
            longest,
        )
        most = int(min(affordable / max(words, 1), 1 << 62))
        levels = Levels(search, forest.label_ids, tiles.__iter__, most)
        try:
            levels.grow(supports, 0, pending.astype(np.uint8))
        except TooCostly:
            return None
    return (levels.work[: forest.leading_count], words) if levels.work.sum() <= most else None


def cut_tiles(trees: Trees, store: PartitionStore, limits: MiningLimits) -> list[Ref]:
    calls = ((part, store, limits.workspace) for part in trees.in_parts(limits.workers))
    release_workspace()
    places = [list(place) for own in limits.map(tile_and_store, calls) for place in own]
    return store.refs(places, partition_block(limits.workspace))


def tile_and_store(trees: Trees, store: PartitionStore, size: int) -> list[tuple[int, int, int]]:
    places: list[tuple[int, int, int]] = []
    _tile(trees, size, lambda tile: places.extend(store.put([[tile]])))
    return places


def tiles_of(trees: Trees, size: int) -> list[Array]:
    _tile(trees, size, (tiles := list[Array]()).append)
    return tiles


def _tile(trees: Trees, size: int, deliver: Callable[[Array], None]) -> None:
    words = max(1, min(MOST_WORDS, size // 2 // SCALES // (8 * trees.width)))
    tiler = Tiler(trees.width, words, deliver)
    for rows in pieces_of_rows(trees, np.empty(piece_bytes(trees), np.uint8)):
        check_stop()
        tiler.add(rows)
    tiler.finish()
