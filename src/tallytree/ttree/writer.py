"""Write the nodes of one search as T-tree blocks, and count the itemsets that they stand for."""

from collections import Counter
from pathlib import Path

import numpy as np

from tallytree.blocks.files import Array, BlockFile
from tallytree.resources.workers import check_stop
from tallytree.ttree.blocks import TTreeBlocks
from tallytree.ttree.query import Query, Standing
from tallytree.ttree.search import SHAPES, SUPPORT_CLASSES, NodeSink

BLOCK_RUNS = 1 << 14
CLOSED_RUN_ITEMS = 4  # closed and maximal sets share less of their paths


class TTreeWriter(NodeSink):
    """Owns the arrays that a Search fills."""

    def __init__(self, query: Query, standing: Standing, folder: Path, longest: int) -> None:
        runs = 1 if query.count_only else BLOCK_RUNS
        items = runs * (CLOSED_RUN_ITEMS if query.keeps_rarer_items else 1) + longest
        self.depths = np.empty(runs, np.uint32)
        self.items = np.empty(items, np.uint32)
        self.supports = np.empty(runs, np.int64)
        self.shapes = np.zeros(SHAPES, np.int64)
        self.best = np.zeros(SUPPORT_CLASSES if query.top else 0)
        if standing.best is not None:
            self.best += standing.best
        self.query, self.standing = query, standing
        self._file = BlockFile(folder)
        self._finished = False
        self._found = TTreeBlocks()
        self._rare_shapes: Counter[tuple[int, int]] = Counter()

    def flush(self, runs: int, items: int) -> None:
        if runs:
            block: list[Array] = [self.depths[:runs], self.items[:items], self.supports[:runs]]
            self._found.refs.append(self._file.put(block))
            self.check(self._found.nodes)

    def add_shape(self, required: int, extensions: int, count: int) -> None:
        self._rare_shapes[required, extensions] += count

    def check(self, nodes: int) -> None:
        check_stop()
        self._found.nodes = nodes
        if not self.query.spends_nodes:
            self._expand_shapes()
        self._found.standing(self.query, self.standing)

    def finish(self, runs: int, items: int, nodes: int) -> TTreeBlocks:
        self.flush(runs, items)
        self._expand_shapes()
        self.check(nodes)
        self._finished = True
        if self.query.top:
            self._found.best = self.best - (0 if self.standing.best is None else self.standing.best)
        return self._found

    def close(self) -> None:
        """Unless it was finished, what it wrote goes."""
        self._file.close()
        if self._file.size and not self._finished:
            Path(self._file.path).unlink(missing_ok=True)

    def _expand_shapes(self) -> None:
        """A node with e extensions stands for C(e, k) itemsets of k more items."""
        query, sizes, flat = self.query, self._found.sizes, self.shapes.reshape(-1)
        for at in np.flatnonzero(flat != 0).tolist():
            self.add_shape(*divmod(at, SHAPES[1]), int(flat[at]))
            flat[at] = 0
        while self._rare_shapes:
            (required, extensions), ways = self._rare_shapes.popitem()
            if query.top:  # only the best will be expanded, and they are counted then
                continue
            longest = min(required + extensions, query.max_len or required + extensions)
            for length in range(required, longest + 1):
                if length >= query.min_len:
                    sizes[length] += ways
                    if not query.limits_nodes and ways > query.max_results:
                        raise query.too_many()
                ways = ways * (required + extensions - length) // (length - required + 1)
