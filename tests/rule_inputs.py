"""Listings and look-ups made from plain Python, for testing the stages after the miner."""

from collections import Counter
from itertools import pairwise

import numpy as np

from tallytree.blocks.labels import Labels
from tallytree.blocks.pieces import regroup
from tallytree.blocks.results import Itemsets, Listing


def block_of(counted):
    """From pairs of item codes and a count."""
    counted = list(counted)
    return Itemsets(
        np.cumsum([0, *(len(items) for items, _ in counted)], dtype=np.int64),
        np.array([item for items, _ in counted for item in sorted(items)], np.uint32),
        np.array([count for _, count in counted], np.int64),
    )


def pairs_in(block):
    sets = (frozenset(block.items[a:b].tolist()) for a, b in pairwise(block.offsets))
    return list(zip(sets, block.counts.tolist(), strict=True))


def listing_of(counts, transactions):
    block, sizes = block_of(counts.items()), dict(Counter(map(len, counts)))
    return Listing(
        Itemsets, lambda size: regroup([block], size), sizes, Labels.of([]), transactions
    )


def segments_of(rows, each=7, weight=1):
    """What the counting look-up reads: equal rows are merged into one of more weight."""
    merged = [(row, n * weight) for row, n in Counter(map(frozenset, rows)).items()]
    return lambda: (block_of(merged[at : at + each]) for at in range(0, len(merged), each))
