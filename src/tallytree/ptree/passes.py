"""What one pass over a forest tells the planner: supports, pairs, or the size of each cut."""

from collections.abc import Iterator

import numpy as np

from tallytree.blocks.files import Array
from tallytree.ptree.counting import count_items, count_pairs, renumber
from tallytree.ptree.cutting import Cutter
from tallytree.ptree.forest import Trees
from tallytree.ptree.nodes import DECODING_CELLS, decoded
from tallytree.resources.workers import workspace
from tallytree.units import KIB

# Rows are decoded in pieces that stay in the cache beside what they are counted into.
PIECE_BYTES = 256 * KIB


def piece_bytes(trees: Trees) -> int:
    return PIECE_BYTES + 8 * (trees.stored_width + DECODING_CELLS)


def pieces_of_rows(trees: Trees, space: Array) -> Iterator[Array]:
    """Decoded rows. They are quicker to rename than the trees that they come from."""
    space = space[: piece_bytes(trees)].view(np.uint32)
    for tree in trees._replace(codes=None).read():
        for cells in decoded(tree, trees.stored_width, space):
            yield cells if trees.codes is None else cells[: renumber(cells, trees.codes)]


def item_supports(trees: Trees, size: int) -> Array:
    supports = np.zeros(trees.width, np.int64)
    for cells in pieces_of_rows(trees, workspace(size)):
        count_items(cells, supports)
    return supports


def pair_supports(trees: Trees, size: int) -> Array:
    """The lower triangle. Supports must be below 2**32."""
    matrix = np.zeros((trees.width, trees.width), np.uint32)
    for cells in pieces_of_rows(trees, workspace(size)):
        count_pairs(cells, matrix)
    return matrix


def cut_bounds(trees: Trees, keeps_rarer_items: bool) -> Array:
    """The most cells that each leading item's trees can take."""
    bounds = np.zeros(trees.width, np.int64)
    cutter = Cutter(trees.width, keeps_rarer_items)
    for tree in trees.read():
        cutter.measure(tree, bounds)
    return bounds
