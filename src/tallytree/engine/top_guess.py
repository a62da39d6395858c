"""Guess from a sample of the segments how high the threshold of a top-k search will rise."""

import math

import numpy as np

from tallytree.ptree.forest import Forest
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.passes import item_supports
from tallytree.ptree.planning import add_up
from tallytree.ttree.growth import ForestSearch
from tallytree.ttree.query import Query

SAMPLE_EVERY = 24
LEAST_SEGMENTS = 6


def guess_threshold(forest: Forest, query: Query, limits: MiningLimits) -> int:
    """A count that the best results very likely reach, or 0. Only the speed depends on it."""
    refs = forest.trees.refs
    if len(refs) < LEAST_SEGMENTS:
        return 0
    trees = forest.trees._replace(refs=refs[len(refs) % SAMPLE_EVERY // 2 :: SAMPLE_EVERY])
    supports = add_up(limits, item_supports, trees, limits.workspace)
    part = supports.sum() / forest.supports.sum()
    query = query._replace(min_count=max(1, int(query.min_count * part)), count_only=True)
    sample = forest._replace(trees=trees, supports=supports)
    reached = (
        ForestSearch(sample, np.zeros(0, np.uint32), query, limits).run().standing(query).min_count
    )
    return max(0, int((reached - 2 * math.sqrt(reached)) / part)) if part else 0
