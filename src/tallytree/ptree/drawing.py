"""A small P-tree as the paper draws it: labelled nodes with partial supports."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.ptree.counting import flatten
from tallytree.ptree.nodes import DECODING_CELLS, decoded, recode

Row = tuple[int, ...]


class Node(NamedTuple):
    depth: int
    label: Row  # the items that it adds to its parent's
    support: int  # the rows that start with all of those


def partial_supports(tree: Array, codes: Array) -> Iterator[Node]:
    """The nodes in preorder, with the items renamed or dropped as by `recode`."""
    width = int(codes.max(initial=0)) + 1
    weights: Counter[Row] = Counter()
    space = np.empty(4 * (width + DECODING_CELLS), np.uint32)
    for cells in decoded(recode(tree, codes, width)[0], width, space):
        rows = flatten(cells)
        for (start, end), weight in zip(pairwise(rows.offsets), rows.counts.tolist(), strict=True):
            weights[tuple(rows.items[start:end].tolist())] += weight
    return _below(sorted(weights.items()), 0, 0)


def _below(rows: list[tuple[Row, int]], shared: int, depth: int) -> Iterator[Node]:
    longer = (entry for entry in rows if len(entry[0]) > shared)
    for _, group in groupby(longer, key=lambda entry: entry[0][shared]):
        branch = list(group)
        ends = zip(branch[0][0], branch[-1][0], strict=False)  # the rows are sorted
        path = tuple(item for item, _ in takewhile(lambda pair: pair[0] == pair[1], ends))
        yield Node(depth, path[shared:], sum(weight for _, weight in branch))
        yield from _below(branch, len(path), depth + 1)
