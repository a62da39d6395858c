"""The level-wise T-tree that every method of the comparison counts with.

A table of sets has one set in each row, leading item first, with the rows in ascending order.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bench.paper.build import load_counting

counting = load_counting()


class Frequent(NamedTuple):
    """Sets of one size."""

    sets: np.ndarray
    totals: np.ndarray


@dataclass
class Level:
    sets: np.ndarray
    parents: np.ndarray | None
    children: np.ndarray
    first_child: np.ndarray | None = None
    followed: np.ndarray | None = None
    candidates: np.ndarray | None = None
    first_candidate: np.ndarray | None = None
    totals: np.ndarray | None = None


def first_places(masks: np.ndarray) -> np.ndarray:
    bits = np.bitwise_count(masks).ravel()
    return np.cumsum(bits, dtype=np.int32) - bits


def set_bits(masks: np.ndarray, nodes: np.ndarray, items: np.ndarray) -> np.ndarray:
    bits = np.uint64(1) << (items & 63)
    np.add.at(masks.ravel(), nodes * masks.shape[1] + (items >> 6), bits)
    return masks


class TTree:
    """The branches of the items in `leading`, out of `items` items."""

    def __init__(self, items: int, tables: Iterable[np.ndarray] = (), leading: range | None = None):
        self.items, self.leading = items, leading or range(items)
        self.levels = [Level(np.zeros((1, 0), np.uint16), None, self.no_items(1))]
        for sets in tables:
            self.add_level(sets)

    def no_items(self, nodes: int) -> np.ndarray:
        return np.zeros((nodes, self.items // 64 + 1), np.uint64)

    def add_level(self, sets: np.ndarray) -> None:
        last, parents = self.levels[-1], np.empty(len(sets), np.int32)
        counting.Walker(self.levels).nodes_of(sets, sets.shape[1] - 1, parents)
        last.first_child = first_places(set_bits(last.children, parents, sets[:, -1]))
        self.levels.append(Level(sets, parents, self.no_items(len(sets))))

    def extensions(self, sets: np.ndarray) -> np.ndarray:
        """For each set, the items that make of it a set with all its subsets in this tree."""
        masks = self.no_items(len(sets))
        if sets.shape[1] == 0:
            items = np.array(self.leading, np.uint16)
            set_bits(masks, np.zeros(len(items), np.int32), items)
        elif sets.shape[1] < len(self.levels):
            counting.Walker(self.levels).extend(sets, self.leading.start, masks)
        return masks

    def count(
        self, candidates: dict[int, np.ndarray], ptrees: Callable[[], Iterable], min_count: int
    ) -> list[Frequent]:
        """One pass, for candidates that extend the nodes of any levels; none if there are none."""
        candidates = {depth: masks for depth, masks in candidates.items() if masks.any()}
        if not candidates:
            return []
        for depth, masks in candidates.items():
            level = self.levels[depth]
            level.candidates, level.first_candidate = masks, first_places(masks)
            level.totals = np.zeros(int(np.bitwise_count(masks).sum()), np.int32)
        self._mark_paths(max(candidates))
        walker, stacks = counting.Walker(self.levels), np.zeros((2, self.items + 1), np.int32)
        for ptree in ptrees():
            walker.count(ptree, *stacks, self.no_items(1)[0])
        found = [self._harvest(self.levels[depth], min_count) for depth in candidates]
        for level in self.levels:
            level.followed = level.candidates = level.first_candidate = level.totals = None
        return [frequent for frequent in found if len(frequent.sets)]

    def _mark_paths(self, deepest: int) -> None:
        for depth in range(deepest, 0, -1):
            level, upper = self.levels[depth], self.levels[depth - 1]
            masks = [m for m in (level.candidates, level.followed) if m is not None]
            wanted = np.logical_or.reduce([m.any(1) for m in masks])
            upper.followed = self.no_items(len(upper.sets))
            set_bits(upper.followed, level.parents[wanted], level.sets[wanted, -1])

    @staticmethod
    def _harvest(level: Level, min_count: int) -> Frequent:
        found = np.empty((3, np.count_nonzero(level.totals >= min_count)), np.int32)
        counting.harvest(level.candidates, level.totals, min_count, found)
        nodes, items, totals = found
        return Frequent(
            np.column_stack([level.sets[nodes], items.astype(np.uint16)]), totals.copy()
        )

    def grow(
        self, ptrees: Callable[[], Iterable], min_count: int, known: Frequent | None = None
    ) -> Iterator[Frequent]:
        """Apriori-TFP: a pass for each level. `known` spares the pass for single items."""
        found = [known] if known else self._next_level(ptrees, min_count)
        while found:
            yield found[0]
            self.add_level(found[0].sets)
            found = self._next_level(ptrees, min_count)

    def _next_level(self, ptrees: Callable[[], Iterable], min_count: int) -> list[Frequent]:
        candidates = {len(self.levels) - 1: self.extensions(self.levels[-1].sets)}
        return self.count(candidates, ptrees, min_count)


def union(tables: Iterable[np.ndarray]) -> list[np.ndarray]:
    """One table for each size, with every set once."""
    by_size: dict[int, list[np.ndarray]] = {}
    for sets in tables:
        by_size.setdefault(sets.shape[1], []).append(sets)
    merged = []
    for size in sorted(by_size):
        sets = np.concatenate(by_size[size])
        sets = sets[np.lexsort(sets.T[::-1])]
        merged.append(sets[np.append(True, (sets[1:] != sets[:-1]).any(1))])
    return merged
