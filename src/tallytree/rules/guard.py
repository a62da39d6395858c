"""Refuse, before any rule is made, a run that is certain to make too many.

A rule that is confident enough stays so when items move from its consequent to its antecedent.
So one with j items on the right that could move proves 2^j rules.
"""

from collections.abc import Generator, Iterator
from contextlib import closing

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.keep import FEWER_RULES, too_many
from tallytree.blocks.pieces import runs_within
from tallytree.blocks.ragged import take_ragged
from tallytree.blocks.results import Itemsets, Listing
from tallytree.errors import LimitError
from tallytree.resources.budget import Budget
from tallytree.rules.bounds import Bounds
from tallytree.rules.families import try_moves
from tallytree.rules.splitting import ITEM_BITS, LEFT_ROLE, OPEN_ROLE, RIGHT_ROLE
from tallytree.rules.supports import LookUp, Request

# The second probe is made only if the first comes within this factor of a limit.
PROBED_SETS = (1000, 32_000)
NEAR_MISS = 32
# Fewer rules than this are made about as quickly as they could be sized up.
HARMLESS_RULES = 1 << 22
CHAIN_CELL_BYTES = 16


def too_much_work(most_tried: int) -> LimitError:
    return too_many("rules to choose from", most_tried, FEWER_RULES)


def refuse_hopeless(
    itemsets: Listing[Itemsets],
    bounds: Bounds,
    look_up: LookUp,
    most_kept: int | None,
    most_tried: int,
    piece: int,
    budget: Budget,
) -> None:
    """`most_kept` is None unless every rule that is confident enough goes to scratch space."""
    room = budget.scratch.room()

    def check(rules: int, size: int) -> None:
        if most_kept is not None and rules > most_kept:
            raise too_many("rules", most_kept, FEWER_RULES)
        if rules > most_tried:
            raise too_much_work(most_tried)
        if most_kept is not None and size > max(room, budget.scratch.measured_bytes):
            raise budget.scratch.no_room("rules", size, FEWER_RULES, known=False)

    fixed = len(bounds.left) + len(bounds.right)
    possible = {n: sets * bounds.rules_of(n, n - fixed) for n, sets in itemsets.sizes.items()}
    rules, size = sum(possible.values()), sum(_bytes(n) * rules for n, rules in possible.items())
    fits = rules <= (most_kept or most_tried) and 8 * size <= room
    if fits or rules <= HARMLESS_RULES or bounds.most_right == 1 or bounds.has_patterns:
        return
    for sets in PROBED_SETS:
        rules = size = 0
        longest = _longest(itemsets, bounds, sets, piece)
        with closing(_movable(longest, bounds, look_up, piece, budget)) as probed:
            for length, movable in probed:
                proved = bounds.rules_of(length, movable)
                check(rules := rules + proved, size := size + proved * _bytes(length))
        near = NEAR_MISS * rules > (most_kept or most_tried) or NEAR_MISS * size > room
        if not near or itemsets.total <= sets:
            return


def _bytes(length: int) -> int:
    """The least that a rule takes in scratch space."""
    return 5 + length


def _movable(
    probed: Iterator[Itemsets], bounds: Bounds, look_up: LookUp, piece: int, budget: Budget
) -> Generator[tuple[int, int]]:
    """For each family: the length, and a number of items that can move right together.

    They are tried in order of how little each one alone costs in confidence.
    """

    def chains() -> Iterator[Request]:
        for counts, carried in look_up(try_moves(probed, piece, budget)):
            families = Itemsets.from_arrays(carried)
            turns, steps = _turns(families, counts, keeps_one=not bounds.left)
            lengths, largest = families.lengths(), bounds.largest_antecedent(families.counts)
            for start, stop in runs_within(CHAIN_CELL_BYTES * lengths * steps, piece):
                owners = np.repeat(np.arange(start, stop), steps[start:stop])
                if not len(owners):
                    continue
                step = np.arange(len(owners)) - np.searchsorted(owners, owners)
                offsets, items = take_ragged(families.offsets, families.items, owners)
                turn = take_ragged(families.offsets, turns, owners)[1]
                stays = turn > np.repeat(step, lengths[owners])
                offsets = np.cumulative_sum(stays, include_initial=True)[offsets]
                yield Request(
                    Itemsets(offsets, items[stays] & ITEM_BITS, offsets[1:]),
                    [largest[owners], owners - start, lengths[start:stop]],
                )

    for counts, (largest, owners, lengths) in look_up(chains()):
        movable = np.bincount(owners[counts <= largest], minlength=len(lengths))
        yield from zip(lengths[movable > 0].tolist(), movable[movable > 0].tolist(), strict=True)


def _turns(families: Itemsets, counts: Array, *, keeps_one: bool) -> tuple[Array, Array]:
    """The step at which each item leaves the antecedent, and the steps of each family."""
    places = np.flatnonzero(families.items >= OPEN_ROLE)
    firsts = np.searchsorted(places, families.offsets)
    owners = np.repeat(np.arange(families.size), np.diff(firsts))
    turns = np.where(families.items < RIGHT_ROLE, len(families.items), -1)
    turns[places[np.lexsort((counts, owners))]] = np.arange(len(places)) - firsts[owners]
    return turns, np.maximum(np.diff(firsts) - keeps_one, 0)


def _longest(
    itemsets: Listing[Itemsets], bounds: Bounds, sets: int, piece: int
) -> Iterator[Itemsets]:
    """About `sets` of the longest itemsets that have rules, as families."""
    wanted, left = np.zeros(max(itemsets.sizes) + 1, np.int64), sets
    for length in sorted(filter(bounds.consequent_sizes, itemsets.sizes), reverse=True):
        wanted[length] = min(left, itemsets.sizes[length])
        left -= int(wanted[length])
    for block in itemsets.blocks(piece // 2):
        if not len(rows := np.flatnonzero(wanted[block.lengths()] > 0)):
            continue
        block = block.take(rows[:sets])
        wanted -= np.bincount(block.lengths(), minlength=len(wanted))
        sides = [np.isin(block.items, side) for side in (bounds.left, bounds.right)]
        roles = np.select(sides, [LEFT_ROLE, RIGHT_ROLE], OPEN_ROLE).astype(np.uint32)
        yield block._replace(items=block.items | roles)
        if wanted.max() <= 0:
            return
