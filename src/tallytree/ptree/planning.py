"""Plan a forest's partitions and waves, by estimated bytes rather than by number of items."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.ptree.cutting import HEAD_CELLS
from tallytree.ptree.forest import Forest, Trees
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.partitions import MOST_CUTTING_BYTES, Wave
from tallytree.ptree.passes import cut_bounds, pair_supports
from tallytree.resources.sizes import BYTES_PER_PAIR
from tallytree.units import KIB, MIB

# The sieve pays only if the frequent pairs are less than this part of all.
SIEVE_BELOW = 0.7
ITEM_BYTES = 256  # stands for the work that even an item without a tree takes
SEARCH_ITEM_BYTES = 32  # that a search takes before its first root
CACHED_PARTITION_BYTES = 2 * MIB
GOOD_WORKSPACE_BYTES = 12 * MIB
# Rough nanoseconds: to pass a byte of a segment, and to send a byte through LMDB.
SCANNING, STORING = 2.0, 1.5
LEAST_PARTITION_BYTES = 16 * KIB
GOOD_BLOCK_BYTES = 64 * KIB
BUNDLE_SHARE = 512  # bytes of workspace for each bundle, which keeps their index small
PARTITIONS_PER_WORKER = 16
MOST_PARTITIONS_PER_WAVE = 2048


class Cut(NamedTuple):
    """How a forest will be cut, and the most bytes that each leading item's trees can take."""

    sizes: Array
    keeps_rarer_items: bool
    pairs: Array | None


def add_up(limits: MiningLimits, task: Callable[..., Array], trees: Trees, argument: Any) -> Array:
    """The sum of a pass over all parts of the trees."""
    parts = trees.split(limits.workers) or [trees]
    results = limits.map(task, ((part, argument) for part in parts))
    total = next(results)
    for result in results:
        total = np.add(total, result, out=total if total.flags.writeable else None)
    return total


def choose_cut(
    forest: Forest,
    min_count: int,
    keeps_rarer_items: bool,
    pairs_suffice: bool,
    limits: MiningLimits,
    *,
    counting: bool = False,
) -> Cut:
    """Count the pairs first where they fit, and promise to leave little to cut.

    With `counting`, the pairs are wanted for counting triples too.
    """
    width = forest.trees.width
    heads = 2 * HEAD_CELLS * np.minimum(forest.supports, len(forest.trees.refs))
    stored = forest.trees.nbytes
    if (
        forest.supports.max() < 1 << 32
        and BYTES_PER_PAIR * width**2 <= min(limits.pair_matrix_bytes, 4 * stored + MIB)
        and (pairs_suffice or counting or expected_frequent_share(forest, min_count) < SIEVE_BELOW)
    ):
        pairs = add_up(limits, pair_supports, forest.trees, limits.workspace)
        everything = int(pairs.sum())
        pairs[pairs < min_count] = 0
        if pairs_suffice or counting or pairs.sum() <= SIEVE_BELOW * everything:
            if keeps_rarer_items:
                pairs += pairs.T
            grows = (np.count_nonzero(pairs, axis=1) > 1) & (not pairs_suffice)
            # A kept item takes two bytes and at most half a header; merging only shrinks that.
            sizes = np.minimum(3 * pairs.sum(axis=1, dtype=np.int64), 4 * stored) * grows
            sizes += heads * grows
            return Cut(sizes[: forest.leading_count], keeps_rarer_items, pairs)
        del pairs
    sizes = 2 * add_up(limits, cut_bounds, forest.trees, keeps_rarer_items)
    return Cut((sizes + heads * (sizes > 0))[: forest.leading_count], keeps_rarer_items, None)


def expected_frequent_share(forest: Forest, min_count: int) -> float:
    """The part of all pair occurrences that would be in frequent pairs, were items independent."""
    everything = float(forest.supports.sum()) ** 2 / forest.weight / 2
    return independent_pairs(forest.supports, forest.weight, min_count) / everything


def independent_pairs(supports: Array, rows: int, min_count: int) -> float:
    """The occurrences of frequent pairs, were the items independent in so many rows."""
    counts = np.sort(supports[supports > 0]).astype(float)
    above = np.append(np.cumsum(counts[::-1])[::-1], 0)
    partners = above[np.searchsorted(counts, float(min_count) * float(rows) / counts)]
    return float(counts @ partners) / rows / 2


def partition_bytes(limits: MiningLimits) -> int:
    """The most that a task loads for one root: trees grow some threefold when decoded."""
    return limits.workspace // 4


def loading_costs(sizes: Array, most: int, width: int) -> Array:
    """What each root's bytes count against the `most` of a partition.

    Only one root is decoded at a time, so small ones may fill more of the workspace. That makes
    partitions fewer, and their blocks on the store larger.
    """
    spare = max(4 * most - SEARCH_ITEM_BYTES * width, 1)
    share = min(1, most / (spare * 2 / 3))
    return np.where(12 * sizes <= spare, np.ceil(sizes * share), sizes).astype(np.int64)


def divide_for_holding(cut: Cut, stored: int, limits: MiningLimits) -> tuple[MiningLimits, int]:
    """What the largest trees leave of the workspaces can hold the partitions, in place of LMDB.

    If it holds so much that going over the `stored` bytes again is cheaper, waves are cut to fit.
    """
    roomy = limits.less(0, 0)
    if cut.sizes.max(initial=0) <= partition_bytes(roomy):  # then no pairs will be counted below
        limits = roomy
    needed = max(limits.workspace // 8, GOOD_WORKSPACE_BYTES, 6 * int(cut.sizes.max(initial=0)))
    total, spare = int(cut.sizes.sum()), max(limits.workspace - needed, 0) // 64 * 64
    held = min(spare * limits.workers, total + total // 8 + 4 * KIB) // 64 * 64
    if limits.on_cluster or not held:
        return limits, 0
    if SCANNING * stored * (total // held) < STORING * (total - held):
        limits = limits._replace(wave_bytes=min(limits.wave_bytes, held))
    return limits, held


def plan_waves(cut: Cut, pending: Array, limits: MiningLimits) -> Iterator[Array]:
    """The edges of each wave's partitions. Together they cover the pending leading items."""
    sizes = (cut.sizes + ITEM_BYTES) * pending
    total = int(sizes.sum())
    waves = -(-total // max(limits.wave_bytes, 1))
    wave_bytes = -(-total // max(waves, 1))  # a wave ends once it has so many, if they fit
    # A cutting task divides its memory among the wave's partitions, a block for each.
    cutting = min(limits.workspace, MOST_CUTTING_BYTES)
    blocks = max(cutting // GOOD_BLOCK_BYTES, 1)
    most_bundles = limits.workspace * limits.workers // BUNDLE_SHARE
    most, loadable = max(CACHED_PARTITION_BYTES, wave_bytes // blocks), partition_bytes(limits)
    if limits.workers > 1:
        most = min(
            most, max(total // (PARTITIONS_PER_WORKER * limits.workers), LEAST_PARTITION_BYTES)
        )
    ends = np.cumulative_sum(sizes, include_initial=True)
    loads = np.cumulative_sum(loading_costs(sizes, loadable, len(sizes)), include_initial=True)

    def reach(ends: Array, start: int, size: int) -> int:
        return max(start + 1, int(np.searchsorted(ends, ends[start] + size, "right")) - 1)

    edges = [0]
    while (start := edges[-1]) < len(sizes):
        if limits.items_per_partition:
            stop = min(start + limits.items_per_partition, len(sizes))
        else:
            stop = min(reach(ends, start, min(most, wave_bytes)), reach(loads, start, loadable))
        size = int(ends[stop] - ends[edges[0]])
        # Each time that a cutting task's memory fills, every partition gets one more bundle.
        bundles = size // cutting * len(edges)
        too_many = bundles > most_bundles or len(edges) > MOST_PARTITIONS_PER_WAVE
        full = size > limits.wave_bytes or ends[start] - ends[edges[0]] >= wave_bytes > 0
        if (full or too_many) and len(edges) > 1:
            yield np.array(edges)
            edges = [start]
        edges.append(stop)
    yield np.array(edges)


def wave_of(cut: Cut, edges: Array, pending: Array, width: int) -> Wave:
    wanted = np.zeros(width, bool)
    span = slice(edges[0], edges[-1])
    wanted[span] = pending[span] & (cut.sizes[span] > 0)
    return Wave(edges, wanted, cut.keeps_rarer_items, cut.pairs)
