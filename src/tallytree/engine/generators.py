"""Generators: the search leaves out what a branch shows to be none, and look-ups do the rest."""

from dataclasses import replace

from tallytree.blocks.keep import KEPT_BLOCK_BYTES, keep_blocks
from tallytree.engine.found import Found, Use
from tallytree.engine.method import mine_itemsets
from tallytree.engine.sides import counted_supports
from tallytree.engine.source import Source
from tallytree.options import ItemsetQuery
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.rules.generators import only_generators
from tallytree.rules.supports import IndexedSupports


def find_generators(source: Source, question: ItemsetQuery, budget: Budget) -> Found:
    candidates = mine_itemsets(source, replace(question, min_len=1), Use.CHOOSING, budget)
    return among(candidates, question, budget)


def among(candidates: Found, question: ItemsetQuery, budget: Budget) -> Found:
    """The candidates are of every length."""
    listing, ptrees = candidates.listing, candidates.ptrees
    if question.top:  # their sizes are not known yet
        listing = keep_blocks(listing.blocks(KEPT_BLOCK_BYTES), listing, budget.scratch)
    supports = (
        counted_supports(ptrees.forest, budget)
        if question.with_
        else IndexedSupports(listing, budget)
    )
    found = only_generators(listing, supports, ptrees.items.counts, budget)
    blocks = (block.take(block.lengths() >= question.min_len) for block in found)
    with progress.timed("mine"):
        limit = None if question.top else question.max_results
        return candidates.with_listing(keep_blocks(blocks, listing, budget.scratch, limit))
