"""Guess from a sample of the segments how high the threshold of a top-k search will rise."""

from __future__ import annotations

import math

import numpy as np

from tallytree.ptree.forest import Forest
from tallytree.ptree.planning import add_up
from tallytree.ptree.survey import item_supports
from tallytree.resources.site import Site
from tallytree.ttree.growth import grow_forest
from tallytree.ttree.harvest import Goal

SAMPLE_EVERY = 24
LEAST_SEGMENTS = 6


def guess_threshold(forest: Forest, goal: Goal, site: Site) -> int:
    """A count that the best results very likely reach, or 0. Only the speed depends on it."""
    refs = forest.trees.refs
    if len(refs) < LEAST_SEGMENTS:
        return 0
    trees = forest.trees._replace(refs=refs[len(refs) % SAMPLE_EVERY // 2 :: SAMPLE_EVERY])
    supports = add_up(site, item_supports, trees, site.workspace)
    part = supports.sum() / forest.supports.sum()
    goal = goal._replace(min_count=max(1, int(goal.min_count * part)), count_only=True)
    sample = forest._replace(trees=trees, supports=supports)
    reached = grow_forest(sample, np.zeros(0, np.uint32), goal, site).remaining(goal).min_count
    return max(0, int((reached - 2 * math.sqrt(reached)) / part)) if part else 0
