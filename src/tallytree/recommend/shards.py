"""The index of a recommender: shards of rules, in memory while they fit and on disk after that."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.pieces import between, regroup
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.blocks.spill import Buckets
from tallytree.recommend.search import PICK_COLUMNS, RULE_COLUMN, ShardSearch, best_below
from tallytree.resources.budget import Budget
from tallytree.resources.workers import THREADS
from tallytree.rules.bitmaps import QueryTrie

GROUPS = 64

BASKETS_PER_TASK = 2048
PICK_BYTES = 200  # with its copies while its rule is fetched, beside that rule's items
PURPOSE = "the index of these rules"
# A shard takes up to this many times the bytes of its rules: while it is made, and afterwards.
MAKING, MADE = 10, 4


class Shard(NamedTuple):
    """Rules in the order of their antecedents' nodes, and within a node by their first key."""

    right_offsets: Array  # of the consequents
    right: Array
    keys: Array
    first_rule: Array  # by node
    best: Array  # by node: the best rule in its subtree
    first_child: Array  # by node: a place in the next two, where its children ascend by item
    child_item: Array
    child: Array

    @classmethod
    def of(cls, rules: Rules, keys: Array) -> tuple[Rules, Shard]:
        trie = QueryTrie(len(rules.antecedent.items) + 1, np.zeros(0, np.uint32))
        nodes = trie.add(rules.antecedent)
        parents, items = trie.links()
        order = np.lexsort((-keys[:, 0], nodes))
        rules, nodes, keys = rules.take(order), nodes[order], keys[order]
        child = np.lexsort((items[1:], parents[1:])).astype(np.int32) + 1
        every = np.arange(trie.size + 1, dtype=np.int32)
        return rules, cls(
            *rules.consequent[:2],
            keys.ravel(),
            nodes.searchsorted(every).astype(np.int32),
            best_below(parents, nodes, keys),
            parents[child].searchsorted(every).astype(np.int32),
            items[child],
            child,
        )


class _Entry(NamedTuple):
    numbered_from: int
    first_items: Array  # of its antecedents: a basket with none of them has no use for it
    shard: Callable[[], Shard]
    rules: Callable[[], Rules]  # which only the picks need, so they are read apart

    @classmethod
    def in_memory(cls, numbered_from: int, rules: Rules, shard: Shard) -> _Entry:
        first_items = shard.child_item[: shard.first_child[1]].copy()
        return cls(numbered_from, first_items, lambda: shard, lambda: rules)

    def moved_to(self, disk: Buckets) -> _Entry:
        disk.add(self.numbered_from, self.shard())
        disk.add(self.numbered_from, self.rules().arrays())
        shard, rules = disk.refs(self.numbered_from)
        return self._replace(
            shard=lambda: Shard(*shard.read()), rules=lambda: Rules.from_arrays(rules.read())
        )


class RuleIndex:
    """Rules are numbered through the shards. `keys` gives a block's keys, a row for each rule."""

    def __init__(
        self, listing: Listing[Rules], keys: Callable[[Rules], Array], budget: Budget
    ) -> None:
        self.steps = 0  # the nodes and rules looked at so far
        self._budget, self._items, self._entries = budget, listing.labels.size, []
        self._overflow = Buckets(budget.scratch)
        size = budget.sizes.rule_shard(MAKING)
        room, kept, numbered = budget.sizes.resident_shards, 0, 0
        with budget.reserve(MAKING * size, PURPOSE):
            for rules in regroup(map(_occurring, _grouped(listing, size, budget)), size):
                rules, shard = Shard.of(rules, keys(rules))
                entry = _Entry.in_memory(numbered, rules, shard)
                nbytes = rules.nbytes + sum(array.nbytes for array in shard[2:])
                if kept + nbytes <= room:
                    kept += nbytes
                else:
                    entry = entry.moved_to(self._overflow)
                self._entries.append(entry)
                numbered += rules.size
                del shard, rules
        self.nbytes = kept + MADE * size * bool(self._overflow.numbers())

    def pick(self, baskets: Itemsets, top: int) -> Array:
        """For each basket, `top` picks as `search` lays them out, best first."""
        picks = np.full((baskets.size, top, PICK_COLUMNS), -np.inf)
        present = np.zeros(self._items, bool)
        present[baskets.items] = True
        cuts = [*range(0, baskets.size, BASKETS_PER_TASK), baskets.size]
        calls = [(between(baskets, a, b), picks[a:b]) for a, b in pairwise(cuts)]
        for entry in self._entries:
            if present[entry.first_items].any():
                self.steps += self._improve(entry, calls)
        return picks

    def rules_of(self, picks: Array) -> tuple[Rules, Array]:
        """The distinct rules behind these picks, and the place among them of each pick's rule."""
        numbers, places = np.unique(picks[:, RULE_COLUMN].astype(np.int64), return_inverse=True)
        starts = numbers.searchsorted([entry.numbered_from for entry in self._entries])
        parts = [
            entry.rules().take(numbers[a:b] - entry.numbered_from)
            for entry, (a, b) in zip(self._entries, pairwise([*starts, len(numbers)]), strict=True)
            if a < b
        ]
        return Rules.join(parts), places

    def _improve(self, entry: _Entry, calls: list[tuple[Itemsets, Array]]) -> int:
        task = partial(_search, entry.shard(), entry.numbered_from)
        if len(calls[0][1]) == 1:  # a thread would take longer to start than this takes
            return task(*calls[0])
        return sum(THREADS.map(task, calls, self._budget.workers, ordered=False))


def pick_bytes(top: int, rules: Listing[Rules]) -> int:
    """For one basket."""
    return top * (PICK_BYTES + 8 * max(rules.sizes, default=0) + 24 * len(rules.figures))


def _occurring(rules: Rules) -> Rules:
    """Evaluated rules may be in no transaction."""
    return rules if rules.counts.all() else rules.take(rules.counts > 0)


def _search(shard: Shard, numbered_from: int, baskets: Itemsets, picks: Array) -> int:
    search = ShardSearch(shard, numbered_from)
    search.improve(baskets, picks)
    return search.steps


def _grouped(listing: Listing[Rules], size: int, budget: Budget) -> Iterator[Rules]:
    """Rules whose antecedents start alike come together, so that a basket needs few shards."""
    blocks: Iterable[Rules] = listing.blocks(size)
    if sum(rules * (40 + 4 * length) for length, rules in listing.sizes.items()) <= size:
        yield from blocks
        return
    with Buckets(budget.scratch) as groups:
        for rules in regroup(blocks, size):
            firsts = rules.antecedent.items[rules.antecedent.offsets[:-1]]
            groups.scatter(rules, (firsts % GROUPS).astype(np.uint8))
        for group in groups.numbers():
            yield from map(Rules.from_arrays, groups.read(group))
