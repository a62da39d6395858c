"""Rules from itemsets. Consequents grow a level at a time, while the confidence holds."""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from tallytree.blocks.files import Array
from tallytree.blocks.keep import BlockList
from tallytree.blocks.pieces import Counts
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.options import ItemsetQuery, RuleQuery
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.rules.bounds import Bounds, product
from tallytree.rules.families import BLOCKS_ALIVE, first_families, try_moves
from tallytree.rules.guard import refuse_hopeless, too_much_work
from tallytree.rules.members import MemberIndex
from tallytree.rules.redundancy import drop_redundant, drop_redundant_in, is_small
from tallytree.rules.significance import keep_significant
from tallytree.rules.splitting import (
    OPEN_ROLE,
    RIGHT_ROLE,
    children,
    sides,
    with_role,
)
from tallytree.rules.supports import LookUp, Reply, Request, Supports, look_up_longer
from tallytree.rules.targets import rules_to

BLOCKS_PER_LOOK_UP = 6  # for each after the first


class Hurdles(Counter[str]):
    """How many rules have passed each option, in the order in which they apply."""

    def counting(self, option: str, blocks: Iterable[Rules]) -> Iterator[Rules]:
        def counted() -> Iterator[Rules]:
            for rules in blocks:
                self[option] += rules.size
                if rules.size:
                    yield rules

        self[option] += 0
        return counted()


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
    consequents: Itemsets | None = None,
    min_count: int = 1,
    different_items: int = 0,
    hurdles: Hurdles | None = None,
) -> Iterator[Rules]:
    """Every rule of every itemset that the query allows, in no fixed order.

    Each itemset must hold the items `antecedent` and `consequent`, which stay on those sides.
    But with `consequents`, the itemsets are antecedents, and each is tried with each of those,
    for `min_count`.

    `all_kept` says that the caller stores every rule, so that a run that cannot stops at once.
    `probing` answers the few look-ups of that check, so that no index is built for a run that is
    refused. A third of the free budget is left to the caller.
    """
    bounds = Bounds.of(query, antecedent, consequent, itemsets)
    if consequents:
        most_left, most_right = max(itemsets.sizes, default=0), int(consequents.lengths().max())
        bounds = bounds._replace(most_left=most_left, most_right=most_right, min_count=min_count)
    elif not any(map(bounds.consequent_sizes, itemsets.sizes)):
        return
    sieved = query.min_lift or query.non_redundant or query.significance
    further = (bounds.most_right > 1) + 2 * query.non_redundant + bool(query.significance)
    alive = BLOCKS_ALIVE + BLOCKS_PER_LOOK_UP * further
    piece, hurdles = budget.sizes.rule_piece(alive), Hurdles() if hurdles is None else hurdles
    look_up = partial(look_up_longer, supports, item_counts)
    most_tried = max(max_results, ItemsetQuery.max_results)
    with budget.reserve(piece * alive, "making rules"):
        probe = partial(look_up_longer, probing or supports, item_counts)
        most_kept = max_results if all_kept and not sieved else None
        if not consequents:
            refuse_hopeless(itemsets, bounds, probe, most_kept, most_tried, piece, budget)
    with (
        supports.opened() as index,
        budget.reserve(piece * alive, "making rules"),
        ExitStack() as files,
    ):
        found = (
            rules_to(consequents, itemsets, bounds, look_up, piece)
            if consequents
            else _Search(itemsets, bounds, look_up, piece, budget).rules(
                item_counts, most_tried, files
            )
        )
        kept = hurdles.counting("min_confidence", files.enter_context(closing(found)))
        if least := query.min_lift:
            passing = (own.take(lifted(own, least, bounds.transactions)) for own in kept)
            kept = hurdles.counting("min_lift", passing)
        if query.non_redundant:
            kept = hurdles.counting(
                "non_redundant",
                drop_redundant_in(index, kept, item_counts, budget.workers)
                if isinstance(index, MemberIndex) and is_small(bounds)
                else drop_redundant(kept, look_up, piece, most_tried),
            )
        if alpha := query.significance:
            tested = keep_significant(kept, alpha, different_items, bounds, look_up, piece)
            kept = hurdles.counting("significance", tested)
        yield from kept


def lifted(rules: Rules, least: Fraction, transactions: int) -> Array:
    """Whether each has at least that lift."""
    seen = product(rules.counts, transactions * least.denominator)
    return seen >= product(rules.antecedent.counts, rules.consequent.counts, least.numerator)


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
                yield from self._with_consequents(found, item_counts, size)
            if not upcoming.families:
                break
            # A level's files go with the last reference to its list, which is `families`.
            families, waiting = upcoming.waiting.blocks(self.piece // 2), upcoming.families
            upcoming = _Level(self.budget, files, most_tried, upcoming.tried)

    def _first_families(self) -> Iterator[Itemsets]:
        lengths = range(max(self.itemsets.sizes) + 1)
        has_rules = np.array([bool(self.bounds.consequent_sizes(length)) for length in lengths])
        for block in self.itemsets.blocks(self.piece // 2):
            usable = has_rules[block.lengths()]
            block = block if usable.all() else block.take(usable)
            if self.bounds.left or self.bounds.right or self.bounds.has_patterns:
                yield first_families(block, self.bounds)
            else:
                yield block._replace(items=block.items | np.uint32(OPEN_ROLE))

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
                if self.bounds.may_left is not None:  # then some start with more on the right
                    passed &= np.repeat(
                        with_role(block, RIGHT_ROLE) < self.bounds.most_right, moves
                    )
                if passed.any():
                    left, right = sides(block, False, passed), sides(block, True, passed)
                    yield Rules(left._replace(counts=counts[passed]), right, right.counts)

    def _with_consequents(
        self, blocks: Iterable[Rules], item_counts: Counts, size: int
    ) -> Iterator[Rules]:
        replies: Iterable[Reply]
        if size == 1 and self.bounds.may_left is None:
            replies = ((item_counts[rules.consequent.items], rules.arrays()) for rules in blocks)
        else:
            replies = self.look_up(Request(rules.consequent, rules.arrays()) for rules in blocks)
        for counts, carried in replies:
            left, right, both, _ = Rules.from_arrays(carried)
            yield Rules(left, right._replace(counts=counts), both)
