"""What a search is asked for, and what it has found."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array, BlockFile
from tallytree.blocks.refs import RefList
from tallytree.blocks.results import Itemsets
from tallytree.errors import LimitError
from tallytree.resources.workers import check_stop
from tallytree.ttree.search import SHAPES, SUPPORT_CLASSES, ArenaFull, least_in_class
from tallytree.ttree.walker import Walker

BLOCK_NODES = 1 << 14


class Goal(NamedTuple):
    folder: Path  # for the T-tree blocks
    min_count: int
    kind: str = "all"
    min_len: int = 1
    max_len: int | None = None
    count_only: bool = False
    top: int = 0  # if not 0, min_count rises as long as this many results pass it
    best: Array | None = None  # the results found elsewhere, by class of support
    max_results: int = 10**9  # as the user gave it
    limit_nodes: bool = False  # whether it limits the nodes visited, and not the itemsets
    spent: int = 0  # of max_results, elsewhere
    disk_bytes: int = 1 << 62  # left for the blocks
    strategy: str = "cost"  # tests force each of the others

    @property
    def tails(self) -> bool:
        return self.kind in ("closed", "maximal")


@dataclass
class Harvest:
    """T-tree blocks on disk, with their totals. Harvests of separate branches add up."""

    blocks: RefList = field(default_factory=RefList)
    sizes: Counter[int] = field(default_factory=Counter)  # itemsets of each length
    nodes: int = 0
    disk_bytes: int = 0
    best: Array | None = None
    partitions: int = 0
    wave_bytes: int = 0  # the most that its own waves took on disk

    def add(self, other: Harvest) -> None:
        self.blocks.extend(other.blocks)
        self.sizes.update(other.sizes)
        self.nodes += other.nodes
        self.disk_bytes += other.disk_bytes
        self.partitions += other.partitions
        self.wave_bytes = max(self.wave_bytes, other.wave_bytes)
        if other.best is not None:
            self.best = other.best if self.best is None else self.best + other.best

    def remaining(self, goal: Goal) -> Goal:
        """The goal of whatever is searched next. Raises if a limit has been passed."""
        spent = goal.spent + (self.nodes if goal.limit_nodes else self.sizes.total())
        if spent > goal.max_results:
            raise too_many(goal)
        if self.disk_bytes > goal.disk_bytes:
            raise LimitError(
                "The results do not fit in the scratch space. Pass --scratch DIR on a larger disk "
                f"or a larger --max-scratch, or ask for less: {ways_out(goal)}."
            )
        goal = goal._replace(spent=spent, disk_bytes=goal.disk_bytes - self.disk_bytes)
        if self.best is None:
            return goal
        best = self.best if goal.best is None else self.best + goal.best
        enough = np.flatnonzero(np.cumsum(best[::-1])[::-1] >= goal.top)
        floor = least_in_class(enough[-1]) if len(enough) else 0
        return goal._replace(best=best, min_count=max(goal.min_count, floor))

    def itemsets(self, goal: Goal, size: int) -> Iterator[Itemsets]:
        """Expand the blocks. With `top`, only as far as each node could add to the best."""
        for ref in self.blocks:
            walker = Walker(ref.read(), goal.min_len, goal.max_len, goal.min_count, goal.top)
            while (itemsets := walker.take(size)).size:
                yield itemsets


def too_many(goal: Goal) -> LimitError:
    passed = "The search visits more nodes" if goal.limit_nodes else "There are more itemsets"
    return LimitError(
        f"{passed} than --max-results allows ({goal.max_results:,}). "
        f"Raise that limit, or ask for less: {ways_out(goal)}."
    )


def ways_out(goal: Goal) -> str:
    ways = ["a higher threshold", "--max-len K"]
    ways += [
        f"--kind {kind}" for kind in ("closed", "maximal") if goal.kind not in (kind, "maximal")
    ]
    return ", ".join(ways + ([] if goal.limit_nodes else ["--top K", "--count"]))


class Keeper:
    """The arrays that one Search fills, and the calls that it makes when they are full."""

    def __init__(self, goal: Goal, longest: int) -> None:
        capacity = 1 if goal.count_only else BLOCK_NODES + longest
        self.depths = np.empty(capacity, np.uint32)
        self.items = np.empty(capacity, np.uint32)
        self.supports = np.empty(capacity, np.int64)
        self.shapes = np.zeros(SHAPES, np.int64)
        self.best = np.zeros(SUPPORT_CLASSES if goal.top else 0)
        if goal.best is not None:
            self.best += goal.best
        self._goal = goal
        self._file = BlockFile(goal.folder)
        self._finished = False
        self._harvest = Harvest()
        self._rare_shapes: Counter[tuple[int, int]] = Counter()

    def flush(self, filled: int, *_: int) -> None:
        if filled:
            block: list[Array] = [self.depths[:filled], self.items[:filled], self.supports[:filled]]
            self._harvest.blocks.append(self._file.put(block))
            self._harvest.disk_bytes = self._file.size
            self.check(self._harvest.nodes)

    def add_shape(self, required: int, extensions: int, count: int) -> None:
        self._rare_shapes[required, extensions] += count

    def overflow(self, *_: int) -> None:
        raise ArenaFull

    def check(self, nodes: int, *_: int) -> None:
        check_stop()
        flat = self.shapes.reshape(-1)
        for at in np.flatnonzero(flat != 0).tolist():
            self.add_shape(*divmod(at, SHAPES[1]), int(flat[at]))
            flat[at] = 0
        self._harvest.nodes = nodes
        if not self._goal.limit_nodes:
            self._expand_shapes()
        self._harvest.remaining(self._goal)

    def finish(self, filled: int, nodes: int) -> Harvest:
        self.flush(filled)
        self.check(nodes)
        self._expand_shapes()
        self._finished = True
        if self._goal.top:
            self._harvest.best = self.best - (0 if self._goal.best is None else self._goal.best)
        return self._harvest

    def close(self) -> None:
        """Unless it was finished, what it wrote goes."""
        self._file.close()
        if self._file.size and not self._finished:
            Path(self._file.path).unlink(missing_ok=True)

    def _expand_shapes(self) -> None:
        """A node with e extensions stands for C(e, k) itemsets of k more items."""
        goal, sizes = self._goal, self._harvest.sizes
        while self._rare_shapes:
            (required, extensions), ways = self._rare_shapes.popitem()
            if goal.top:  # only the best will be expanded, and they are counted then
                continue
            longest = min(required + extensions, goal.max_len or required + extensions)
            for length in range(required, longest + 1):
                if length >= goal.min_len:
                    sizes[length] += ways
                    if not goal.limit_nodes and ways > goal.max_results:
                        raise too_many(goal)
                ways = ways * (required + extensions - length) // (length - required + 1)
