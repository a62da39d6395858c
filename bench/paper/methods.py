"""The five level-wise methods. Each yields tables of frequent sets, every set once."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from bench.paper.database import Database, Rows, load
from bench.paper.ttree import Frequent, TTree, union
from tallytree.blocks.ragged import copy_runs, join_ragged, take_ragged

LOWERED = 0.8  # of the threshold, for mining Toivonen's sample


def unpartitioned(data: Database) -> Iterator[Frequent]:
    """Apriori-TFP: one P-tree and one T-tree, both in memory."""
    ptrees = [data.ptree(rows) for rows in data.segments(data.rows)]
    singles = data.singles(range(data.items))
    return TTree(data.items).grow(lambda: ptrees, data.min_count, singles)


def horizontal(data: Database) -> Iterator[Frequent]:
    """A P-tree on disk for each segment, all read again at each level of the one T-tree."""
    stored = [data.store(data.ptree(rows)) for rows in data.segments()]
    singles = data.singles(range(data.items))
    return TTree(data.items).grow(lambda: load(stored), data.min_count, singles)


def savasere(data: Database) -> Iterator[Frequent]:
    """A frequent set is frequent in some segment: mine each, then count the union."""
    stored, tables = [], []
    for rows in data.segments():
        stored.append(data.store(ptree := data.ptree(rows)))
        local_count = -(-data.min_count * (len(rows[0]) - 1) // data.rows)
        tables = union([*tables, *_sets_of(ptree, data.items, local_count)])
    ttree = TTree(data.items, tables)
    candidates = {depth: level.children for depth, level in enumerate(ttree.levels)}
    yield from ttree.count(candidates, lambda: load(stored), data.min_count)


def toivonen(data: Database) -> Iterator[Frequent]:
    """Count a sample's frequent sets and their negative border. While some of the border turn out
    to be frequent, count the candidates that those give rise to."""
    share, random = min(1, data.segment_rows / data.rows), np.random.default_rng(0)
    stored, sample = [], []
    for offsets, items in data.segments():
        stored.append(data.store(data.ptree((offsets, items))))
        chosen = np.flatnonzero(random.random(len(offsets) - 1) < share)
        sample.append(take_ragged(offsets, items, chosen))
    lowered = math.ceil(LOWERED * share * data.min_count)
    ttree = TTree(data.items, _sets_of(data.ptree(join_ragged(sample)), data.items, lowered))
    candidates = {depth: ttree.extensions(level.sets) for depth, level in enumerate(ttree.levels)}
    tables = []
    while found := ttree.count(candidates, lambda: load(stored), data.min_count):
        yield from found
        tables = union([*tables, *(frequent.sets for frequent in found)])
        counted, ttree = ttree, TTree(data.items, tables)
        candidates = {
            depth: ttree.extensions(level.sets) & ~counted.extensions(level.sets)
            for depth, level in enumerate(ttree.levels)
        }


def tree_partitioning(data: Database) -> Iterator[Frequent]:
    """A P-tree for each segment and range of leading items. Each range's trees are read once, and
    stay in memory while its branches of the T-tree grow."""
    width, stored = data.items_per_partition, defaultdict(list)
    for rows in data.segments():
        for partition, cut in _cut(rows, width):
            stored[partition].append(data.store(data.ptree(cut)))
    for partition, refs in stored.items():
        leading = range(data.items)[partition * width :][:width]
        ttree, ptrees = TTree(data.items, leading=leading), list(load(refs))
        yield from ttree.grow(ptrees.copy, data.min_count, data.singles(leading))
        del ttree, ptrees  # before the next partition is loaded


def _sets_of(ptree: np.ndarray, items: int, min_count: int) -> list[np.ndarray]:
    return [frequent.sets for frequent in TTree(items).grow(lambda: [ptree], min_count)]


def _cut(rows: Rows, width: int) -> Iterator[tuple[int, Rows]]:
    """Each partition's rows: those with an item in its range, cut after the last such item."""
    offsets, items = rows
    partitions = np.append(items // width, np.uint32(0)).astype(np.uint16)
    is_end = np.zeros(len(partitions), np.bool_)
    is_end[1:], is_end[offsets] = partitions[1:] != partitions[:-1], True
    last = np.flatnonzero(is_end[1:])
    partitions = partitions[last]
    last = last[np.argsort(partitions, kind="stable")]
    for partition, own in enumerate(np.split(last, np.cumsum(np.bincount(partitions))[:-1])):
        starts = offsets[np.searchsorted(offsets, own, "right") - 1]
        places = np.append(0, np.cumsum(own + 1 - starts))
        if len(own):
            cut = np.empty(places[-1], np.uint32)
            copy_runs(items, starts, cut, places[:-1], np.diff(places))
            yield partition, (places, cut)


METHODS = {
    "Apriori-TFP": unpartitioned,
    "horizontal": horizontal,
    "Savasere": savasere,
    "Toivonen": toivonen,
    "tree partitioning": tree_partitioning,
}
