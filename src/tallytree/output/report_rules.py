"""The rules that a page holds: all of them, or else the best for each item on each side."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.keep import KEPT_BLOCK_BYTES, keep_blocks
from tallytree.blocks.pieces import hits
from tallytree.blocks.results import Listing, Rules
from tallytree.output.columns import sides
from tallytree.output.sorting import sorted_listing
from tallytree.resources.budget import Budget

MOST_RULES = 150_000
MOST_ITEMS = 3_000_000  # in all of them, so that very long rules make a shorter list


class ItemTotals(NamedTuple):
    """By label."""

    rules: Array  # a row for each side
    counts: Array  # of transactions, or 0 where no rule tells

    @classmethod
    def of(cls, listing: Listing[Rules], known: Array) -> ItemTotals:
        rules, counts = (
            np.zeros((2, listing.labels.size), np.int64),
            np.zeros(listing.labels.size, np.int64),
        )
        for block in listing.blocks(KEPT_BLOCK_BYTES):
            for side, totals in zip(sides(block), rules, strict=True):
                np.add.at(totals, side.items, 1)
                if not listing.groups:
                    single = side.take(side.lengths() == 1)
                    np.maximum.at(counts, single.items, single.counts)
        return cls(rules, known if len(known) else counts)


def page_rules(listing: Listing[Rules], totals: Array, by: str, budget: Budget) -> Listing[Rules]:
    """Best first. `totals` has the rules of each item on each side."""
    ranked = listing if listing.sorted_by == by else sorted_listing(listing, by, budget)
    most = min(MOST_RULES, listing.total * MOST_ITEMS // max(int(totals.sum()), 1))
    if listing.total <= most:
        return ranked
    shares = range(1, most + 1)
    each = max(1, bisect_right(shares, most, key=lambda share: np.minimum(totals, share).sum()))

    def chosen(spare: int) -> Iterator[Rules]:
        """And so many of the best others."""
        seen, room = np.zeros_like(totals), most
        for block in ranked.blocks(KEPT_BLOCK_BYTES):
            kept = np.zeros(block.size, bool)
            for side, before in zip(sides(block), seen, strict=True):
                kept |= hits(side, before[side.items] + _earlier_equals(side.items) < each) > 0
                np.add.at(before, side.items, 1)
            kept[others := np.flatnonzero(~kept)[:spare]] = True
            yield (block := block.take(np.flatnonzero(kept)[:room]))
            spare, room = spare - len(others), room - block.size

    return keep_blocks(chosen(most - sum(own.size for own in chosen(0))), ranked, budget.scratch)


def _earlier_equals(items: Array) -> Array:
    order = np.argsort(items, kind="stable")
    earlier = np.empty(len(items), np.int64)
    earlier[order] = np.arange(len(items)) - items[order].searchsorted(items[order])
    return earlier
