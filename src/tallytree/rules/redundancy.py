"""Drop the rules that are no more confident than a more general one."""

from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain, islice, starmap
from typing import NamedTuple

import numpy as np

from tallytree.blocks.pieces import Counts, regroup
from tallytree.blocks.ragged import with_row_numbers
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.errors import InputError, LimitError
from tallytree.options import ItemsetQuery
from tallytree.resources.budget import Budget
from tallytree.resources.workers import THREADS
from tallytree.rules.bounds import Bounds, product
from tallytree.rules.members import MOST_ANTECEDENT, MemberIndex
from tallytree.rules.splitting import both_sides, pick_subsets
from tallytree.rules.supports import LOOK_UP_THREADS, IndexedSupports, LookUp, Reply, Request


def is_small(bounds: Bounds) -> bool:
    return bounds.most_left <= MOST_ANTECEDENT and bounds.transactions < 1 << 32


def drop_redundant_in(
    index: MemberIndex, blocks: Iterable[Rules], item_counts: Counts, workers: int
) -> Iterator[Rules]:
    """Like `drop_redundant`, where no subset need be written out. The bounds must be small."""

    def unbeaten(rules: Rules) -> Rules:
        return rules.take(index.unbeaten(rules, item_counts))

    return THREADS.map(unbeaten, zip(blocks), min(workers, 2 * LOOK_UP_THREADS))


def drop_redundant(
    blocks: Iterable[Rules], look_up: LookUp, piece: int, most_subsets: int
) -> Iterator[Rules]:
    """Keep the rules that beat every rule with the same consequent and part of their antecedent.

    Antecedents with one item fewer come first: they settle most rules, however long.
    """

    def every(rules: Rules) -> Counts:
        # A subset with confidence 1 would have given it to a nearest one too.
        lengths = rules.antecedent.lengths()
        lengths[(lengths < 3) | (rules.counts == rules.antecedent.counts)] = 1
        if 2 ** (longest := int(lengths.max())) > min(most_subsets, 2**40):
            raise LimitError(
                f"--non-redundant would compare a rule with all 2^{longest} parts of its "
                "antecedent. Pass --max-antecedent or --max-len."
            )
        return 2**lengths - 2

    for subsets in (nearest, every):
        blocks = starmap(_unbeaten, with_subsets(blocks, subsets, look_up, piece))
    yield from blocks


def drop_redundant_among(
    blocks: Iterable[Rules], known: Listing[Rules], budget: Budget
) -> Generator[Rules]:
    """Compare with the `known` rules alone. Where those are all that pass some thresholds, that is
    enough: a more general rule that is as confident passes them too.
    """
    if known.groups:
        raise InputError("--non-redundant does not go with rules that have a row for each group.")

    def numbered(size: int) -> Iterator[Itemsets]:
        for rules in known.blocks(size):
            if rules.antecedent.counts.max() >= 1 << 31:
                raise LimitError("Pass --non-redundant when mining: these counts are too large.")
            counts = rules.antecedent.counts << 32 | rules.counts
            yield _marked(rules.antecedent, both_sides(rules))._replace(counts=counts)

    def look_up(requests: Iterable[Request]) -> Iterator[Reply]:
        asked = (
            Request(_marked(pairs.take(slice(0, None, 2)), pairs.take(slice(1, None, 2))), carried)
            for pairs, carried in requests
        )
        for counts, carried in index.look_up(asked):
            yield (
                np.column_stack([np.maximum(counts >> 32, 1), counts & 0xFFFFFFFF]).ravel(),
                carried,
            )

    index = IndexedSupports(Listing(Itemsets, numbered, known.sizes, known.labels, 0), budget)
    piece = budget.sizes.rule_piece(alive := 24)
    with index.opened(), budget.reserve(piece * alive, "comparing rules"):
        yield from drop_redundant(blocks, look_up, piece, ItemsetQuery.max_results)


def _marked(left: Itemsets, both: Itemsets) -> Itemsets:
    """Each rule as one set, whose items say which side they are on."""
    keys = [with_row_numbers(own.lengths(), own.items) for own in (both, left)]
    return Itemsets(both.offsets, both.items << 1 | np.isin(keys[0], keys[1]), both.counts)


def nearest(rules: Rules) -> Counts:
    lengths = rules.antecedent.lengths()
    return np.where(lengths > 1, lengths, 0)


class Subrules(NamedTuple):
    """Some rules with a part of the antecedent of a block's rules, which are their `owners`."""

    owners: Counts
    antecedent: Counts
    both: Counts


def with_subsets(
    blocks: Iterable[Rules], subsets: Callable[[Rules], Counts], look_up: LookUp, piece: int
) -> Iterator[tuple[Rules, Iterator[Subrules]]]:
    """Each block with its subrules, which must be read before the next block.

    `subsets` says how many each rule has: the `nearest`, which lack one item, or else all.
    """
    one_fewer = subsets is nearest

    def requests() -> Iterator[Request]:
        """A block's first request carries the block, and says how many more follow for it."""
        for rules in regroup(blocks, piece):
            tried = subsets(rules)
            ends, step = np.cumsum(tried), max(1, piece // (8 * int(rules.lengths().max()) + 64))
            starts = range(0, max(1, int(ends[-1])), step)
            carried = [np.array([len(starts) - 1]), *rules.arrays()]
            for start in starts:
                numbers = np.arange(start, min(start + step, int(ends[-1])))
                owners = ends.searchsorted(numbers, "right")
                choices = numbers - (ends - tried)[owners] + (not one_fewer)
                yield Request(pick_subsets(rules, owners, choices, one_fewer), [owners, *carried])
                carried = []

    answers = (
        (Subrules(owners, *counts.reshape(-1, 2).T), carried)
        for counts, (owners, *carried) in look_up(requests())
    )
    for first, (following, *arrays) in answers:
        rest = (subrules for subrules, _ in islice(answers, following.item()))
        yield Rules.from_arrays(arrays), chain([first], rest)


def _unbeaten(rules: Rules, parts: Iterable[Subrules]) -> Rules:
    kept = np.ones(rules.size, bool)
    for owners, antecedent, both in parts:
        general = product(both, rules.antecedent.counts[owners])
        kept[owners[general >= product(antecedent, rules.counts[owners])]] = False
    return rules.take(kept)
