"""Drop the rules that are no more confident than a more general one."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from tallytree.blocks.pieces import Counts, regroup
from tallytree.blocks.results import Rules
from tallytree.errors import LimitError
from tallytree.resources.workers import THREADS
from tallytree.rules.bounds import Bounds, product
from tallytree.rules.members import MOST_ANTECEDENT, MemberIndex
from tallytree.rules.splitting import pick_subsets
from tallytree.rules.supports import LOOK_UP_THREADS, LookUp, Request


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

    def nearest(rules: Rules) -> Counts:
        lengths = rules.antecedent.lengths()
        return np.where(lengths > 1, lengths, 0)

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
        blocks = _unbeaten(regroup(blocks, piece), subsets, subsets is nearest, look_up, piece)
    yield from blocks


def _unbeaten(
    blocks: Iterable[Rules],
    subsets: Callable[[Rules], Counts],
    one_fewer: bool,
    look_up: LookUp,
    piece: int,
) -> Iterator[Rules]:
    def requests() -> Iterator[Request]:
        """A block's first request carries the block; one rule's subsets may span many."""
        for rules in blocks:
            tried = subsets(rules)
            ends, carried = np.cumsum(tried), rules.arrays()
            step = max(1, piece // (8 * int(rules.lengths().max()) + 64))
            for start in range(0, max(1, int(ends[-1])), step):
                numbers = np.arange(start, min(start + step, int(ends[-1])))
                owners = ends.searchsorted(numbers, "right")
                choices = numbers - (ends - tried)[owners] + (not one_fewer)
                yield Request(pick_subsets(rules, owners, choices, one_fewer), [owners, *carried])
                carried = []

    rules, kept = Rules.join([]), np.zeros(0, bool)
    for counts, (owners, *carried) in look_up(requests()):
        if carried:
            yield rules.take(kept)
            rules = Rules.from_arrays(carried)
            kept = np.ones(rules.size, bool)
        general = product(counts[1::2], rules.antecedent.counts[owners])
        kept[owners[general >= product(counts[::2], rules.counts[owners])]] = False
    yield rules.take(kept)
