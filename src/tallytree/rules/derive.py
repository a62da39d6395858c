"""Rules from itemsets. Consequents grow a level at a time, while the confidence holds."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from tallytree.blocks.keep import BlockList
from tallytree.blocks.pieces import Counts
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.options import ItemsetQuery, RuleQuery
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.rules.bounds import Bounds, product
from tallytree.rules.families import BLOCKS_ALIVE, try_moves
from tallytree.rules.guard import refuse_hopeless, too_much_work
from tallytree.rules.members import MemberIndex
from tallytree.rules.redundancy import drop_redundant, drop_redundant_in, is_small
from tallytree.rules.splitting import (
    LEFT_ROLE,
    OPEN_ROLE,
    RIGHT_ROLE,
    WAITING_ROLE,
    children,
    sides,
    with_role,
)
from tallytree.rules.supports import LookUp, Reply, Request, Supports, look_up_longer

BLOCKS_PER_LOOK_UP = 6  # for each after the first


def derive_rules(
    itemsets: Listing[Itemsets],
    supports: Supports,
    item_counts: Counts,
    query: RuleQuery,
    antecedent: ArrayLike,
    consequent: ArrayLike,
    max_results: int,
    budget: Budget,
    *,
    all_kept: bool = True,
    probing: Supports | None = None,
) -> Iterator[Rules]:
    """Every rule of every itemset that the query allows, in no fixed order.

    Each itemset must hold the items `antecedent` and `consequent`, which stay on those sides.
    `all_kept` says that the caller stores every rule, so that a run that cannot stops at once.
    `probing` answers the few look-ups of that check, so that no index is built for a run that is
    refused. A third of the free budget is left to the caller.
    """
    bounds = Bounds.of(query, antecedent, consequent, itemsets)
    if not any(map(bounds.consequent_sizes, itemsets.sizes)):
        return
    further = (bounds.most_right > 1) + 2 * query.non_redundant
    alive = BLOCKS_ALIVE + BLOCKS_PER_LOOK_UP * further
    piece = budget.sizes.rule_piece(alive)
    look_up = partial(look_up_longer, supports, item_counts)
    most_tried = max(max_results, ItemsetQuery.max_results)
    most_kept = max_results if all_kept and not (query.min_lift or query.non_redundant) else None
    with budget.reserve(piece * alive, "making rules"):
        probe = partial(look_up_longer, probing or supports, item_counts)
        refuse_hopeless(itemsets, bounds, probe, most_kept, most_tried, piece, budget)
    with (
        supports.opened() as index,
        budget.reserve(piece * alive, "making rules"),
        ExitStack() as files,
        closing(
            _Search(itemsets, bounds, look_up, piece, budget).rules(item_counts, most_tried, files)
        ) as found,
    ):
        kept: Iterable[Rules] = found
        if query.non_redundant and isinstance(index, MemberIndex) and is_small(bounds):
            kept = drop_redundant_in(index, found, item_counts, budget.workers)
        elif query.non_redundant:
            kept = drop_redundant(found, look_up, piece, most_tried)
        yield from (rules for rules in kept if rules.size)


class _Level:
    """The families that wait on disk for the next level, and how many more rules may be tried."""

    def __init__(self, budget: Budget, files: ExitStack, most_tried: int, tried: int = 0) -> None:
        self.waiting = BlockList(Itemsets, budget.scratch)
        files.callback(self.waiting.close)
        self.families, self.tried, self._most_tried = 0, tried, most_tried

    def add(self, families: Itemsets) -> None:
        self.families += families.size
        self.tried += int(with_role(families, OPEN_ROLE).sum())
        if self.tried > self._most_tried:
            raise too_much_work(self._most_tried)
        if families.size:
            self.waiting.add(families)


def _gains(families: Itemsets, moves: Counts, antecedents: Counts) -> Counts:
    """The rows that lack only the moved item join the antecedent of any rule that moves it.

    They are known while nothing else has moved, and spare most look-ups of the second level.
    """
    untouched = np.repeat(with_role(families, RIGHT_ROLE) == 0, moves)
    return (antecedents - np.repeat(families.counts, moves)) * untouched


@dataclass(frozen=True)
class _Search:
    itemsets: Listing[Itemsets]
    bounds: Bounds
    look_up: LookUp
    piece: int
    budget: Budget

    def rules(self, item_counts: Counts, most_tried: int, files: ExitStack) -> Generator[Rules]:
        families, waiting = self._first_families(), self.itemsets.total
        upcoming = _Level(self.budget, files, most_tried)
        for size in range(max(1, len(self.bounds.right)), self.bounds.most_right + 1):
            last = size == self.bounds.most_right
            with closing(self._confident(families, waiting, None if last else upcoming)) as found:
                yield from map(self._lifted, self._with_consequents(found, item_counts, size))
            if not upcoming.families:
                break
            # A level's files go with the last reference to its list, which is `families`.
            families, waiting = upcoming.waiting.blocks(self.piece // 2), upcoming.families
            upcoming = _Level(self.budget, files, most_tried, upcoming.tried)

    def _first_families(self) -> Iterator[Itemsets]:
        """Where items must be on the right, the first rule moves the last of them, and no other."""
        left, right = self.bounds.left, self.bounds.right
        lengths = range(max(self.itemsets.sizes) + 1)
        has_rules = np.array([bool(self.bounds.consequent_sizes(length)) for length in lengths])
        for block in self.itemsets.blocks(self.piece // 2):
            usable = has_rules[block.lengths()]
            block = block if usable.all() else block.take(usable)
            roles = np.full_like(block.items, WAITING_ROLE if len(right) else OPEN_ROLE)
            for items, role in (left, LEFT_ROLE), (right[:-1], RIGHT_ROLE), (right[-1:], OPEN_ROLE):
                for item in items:
                    roles[block.items == item] = role
            yield block._replace(items=block.items | roles)

    def _confident(
        self, families: Iterable[Itemsets], total: int, upcoming: _Level | None
    ) -> Generator[Rules]:
        """One level's rules, as yet without their consequents' counts."""
        most_left = self.bounds.most_left
        with progress.stage("rules", total) as advance:
            for counts, carried in self.look_up(try_moves(families, self.piece, self.budget)):
                block = Itemsets.from_arrays(carried)
                advance(block.size)
                moves = with_role(block, OPEN_ROLE)
                spares = np.repeat(self.bounds.largest_antecedent(block.counts), moves) - counts
                if upcoming:
                    upcoming.add(children(block, spares, _gains(block, moves, counts), most_left))
                passed = spares >= 0
                if block.lengths().max() - 1 > most_left:
                    lengths = block.lengths() - with_role(block, RIGHT_ROLE) - 1
                    passed &= np.repeat(lengths <= most_left, moves)
                if passed.any():
                    left, right = sides(block, False, passed), sides(block, True, passed)
                    yield Rules(left._replace(counts=counts[passed]), right, right.counts)

    def _with_consequents(
        self, blocks: Iterable[Rules], item_counts: Counts, size: int
    ) -> Iterator[Rules]:
        replies: Iterable[Reply]
        if size == 1:
            replies = ((item_counts[rules.consequent.items], rules.arrays()) for rules in blocks)
        else:
            replies = self.look_up(Request(rules.consequent, rules.arrays()) for rules in blocks)
        for counts, carried in replies:
            left, right, both = Rules.from_arrays(carried)
            yield Rules(left, right._replace(counts=counts), both)

    def _lifted(self, rules: Rules) -> Rules:
        if not (least := self.bounds.min_lift):
            return rules
        seen = product(rules.counts, self.itemsets.transactions * least.denominator)
        needed = product(rules.antecedent.counts, rules.consequent.counts, least.numerator)
        return rules.take(seen >= needed)
