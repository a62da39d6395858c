"""The second pass of a counted wave: the trees of its frequent pairs, as partitions."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import starmap
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.ptree.bundle_keeping import BundleKeeper
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.pair_cutting import MOST_THIRDS, SLOT_BYTES, PairCutter
from tallytree.ptree.pair_table import PairTable, sums_between
from tallytree.ptree.partition_store import PartitionStore
from tallytree.ptree.streaming import Stream
from tallytree.resources.system import arena

LEAST_SLOTS = 4
MOST_ARRAY_BITS = 10


def cut_pairs(
    stream: Stream, groups: Sequence[PairTable], store: PartitionStore, limits: MiningLimits
) -> tuple[list[Array], BundleKeeper]:
    """The cells of each group's entries, and the bundles. Raises TooLarge."""
    bundles = _keeper(stream, groups, store, limits.wave_bytes)
    if not limits.on_cluster:
        cells = _cut(stream, groups, bundles.add)
        if bundles.has_stored:  # memory is short, and the search has more use for it
            bundles.store_all()
        return cells, bundles
    cells = [np.zeros(len(group.partners), np.int64) for group in groups]
    parts = stream.parts(limits.workers)
    calls = ((part, groups, store, limits.wave_bytes // len(parts)) for part in parts)
    for more, places in limits.map(cut_and_store_pairs, calls):
        cells = list(map(np.add, cells, more, strict=True))
        bundles.adopt(places)
    return cells, bundles


def cut_and_store_pairs(
    stream: Stream, groups: Sequence[PairTable], store: PartitionStore, most: int
) -> tuple[list[Array], Sequence[Sequence[int]]]:
    bundles = _keeper(stream, groups, store, most)
    return _cut(stream, groups, bundles.add), bundles.store_all()


def _keeper(
    stream: Stream, groups: Sequence[PairTable], store: PartitionStore, most: int
) -> BundleKeeper:
    return BundleKeeper(store, len(groups), stream.sizes.block, stream.sizes.bundles, most)


class Merging(NamedTuple):
    """Where the rows of a group's items merge, and the sizes of its entries' trees."""

    bounds: Array  # of each item's slots
    free: Array  # how many more keys each item's table takes
    keys: Array
    weights: Array
    narrow: int  # a tree of up to so many items has an array
    array_bounds: Array  # of each item's
    arrays: Array
    widths: Array  # of each entry's tree
    cells: Array


def tree_shapes(table: PairTable) -> tuple[Array, Array]:
    """Of each entry's tree: its width, and the most items that its rows hold before they merge."""
    kept = table.counts < np.repeat(table.supports, np.diff(table.starts))
    widths = sums_between(kept, table.starts).astype(np.uint16)
    return widths, sums_between(table.counts * kept, table.starts) * (widths > 1)


def unmerged_bytes(table: PairTable) -> Array:
    """Of each item's trees, as far as their rows fit no mask."""
    widths, items = tree_shapes(table)
    return sums_between(2 * items * (widths > MOST_THIRDS), table.firsts)


def _array_cells(widths: Array, narrow: int) -> Array:
    return (1 << np.minimum(widths, narrow).astype(np.int64)) * (widths > 1) * (widths <= narrow)


def _different_rows(widths: Array, items: Array) -> Array:
    likely = np.minimum(items // 32, 8 * items**0.6).astype(np.int64) + 4
    return np.minimum(1 << np.minimum(widths, 40).astype(np.int64), likely)


def _array_width(widths: Array, different: Array, room: int) -> tuple[int, int]:
    """The widest trees that have arrays, and the bytes of all arrays."""
    trees, rows = np.bincount(widths), np.bincount(widths, different)
    narrow = taken = 1
    for width in range(2, min(len(trees), MOST_ARRAY_BITS + 1)):
        more = 4 * int(trees[width]) << width
        is_smaller = more < 2 * SLOT_BYTES * rows[width]
        if taken + more > (room * 3 // 4 if is_smaller else room // 3):
            break
        narrow, taken = width, taken + more
    return narrow, taken


def _plan_merging(groups: Sequence[PairTable], room: int) -> list[Merging]:
    """Arrays take up to a third of the room, and more while they are smaller than the hash tables
    that they replace. Those take as much of the rest as they need.
    """
    shapes = [tree_shapes(group) for group in groups]
    rows = list(starmap(_different_rows, shapes))
    all_widths = np.concatenate([widths for widths, _ in shapes])
    narrow, taken = _array_width(all_widths, np.concatenate(rows), room)
    slots, cells = [], []
    for group, (widths, items), different in zip(groups, shapes, rows, strict=True):
        hashed = widths > max(narrow, 1)
        wanted = 2 * sums_between(different * hashed, group.firsts) + LEAST_SLOTS
        slots.append(wanted * (sums_between(items, group.firsts) > 0))
        cells.append(sums_between(_array_cells(widths, narrow), group.firsts) + 1)
    scale = min(1, (room - taken) // SLOT_BYTES / max(sum(own.sum() for own in slots), 1))
    slots = [np.maximum((own * scale).astype(np.int64), LEAST_SLOTS) * (own > 0) for own in slots]
    bounds, array_bounds = _end_to_end(slots), _end_to_end(cells)
    keys = arena(8 * bounds[-1][-1] + 8, huge_pages=True).view(np.uint64)
    weights = arena(4 * bounds[-1][-1] + 4, huge_pages=True).view(np.uint32)
    arrays = arena(4 * array_bounds[-1][-1], huge_pages=True).view(np.uint32)
    return [
        Merging(
            *(own, np.diff(own) * 5 // 8, keys, weights),
            *(narrow, own_arrays, arrays),
            *(widths, np.zeros(len(widths), np.int64)),
        )
        for own, own_arrays, (widths, _) in zip(bounds, array_bounds, shapes, strict=True)
    ]


def _end_to_end(sizes: Sequence[Array]) -> list[Array]:
    """The bounds of each group's parts in one array."""
    bounds = [np.zeros(1, np.int64)]
    for own in sizes:
        bounds.append(np.cumsum(np.append(bounds[-1][-1], own)))
    return bounds[1:]


def _cut(
    stream: Stream, groups: Sequence[PairTable], deliver: Callable[[int, Array], None]
) -> list[Array]:
    """`deliver` gets a group's number and a bundle. Returns each entry's cells."""
    merging = _plan_merging(groups, stream.sizes.tables)
    wanted = np.concatenate([np.diff(own.bounds) > 0 for own in merging])

    def cut(last: bool, number: int, cutter: PairCutter) -> None:
        cutter.cut(groups[number], merging[number], partial(deliver, number), last)

    if wanted.any():
        width, most = stream.trees.width, max(np.diff(group.firsts).max() for group in groups)
        stream.past(
            groups[0].first,
            wanted,
            lambda windows: PairCutter(windows, width, most, stream.sizes.block),
            *([partial(cut, last, n) for n in range(len(groups))] for last in (False, True)),
        )
    return [own.cells for own in merging]
