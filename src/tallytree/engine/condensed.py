"""Closed and maximal sets: where the rows far outweigh the frequent sets, choose among those."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tallytree.blocks.keep import KEPT_BLOCK_BYTES, keep_blocks
from tallytree.blocks.pieces import between, runs_within
from tallytree.blocks.results import Itemsets, Listing
from tallytree.engine.found import Found, Use, query_for
from tallytree.engine.ranking import RankedTrees, build_segments, rank_items
from tallytree.engine.searching import search_forest
from tallytree.engine.source import Source
from tallytree.errors import LimitError
from tallytree.options import ItemsetQuery
from tallytree.ptree.segments import with_fewer_segments
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.resources.workers import THREADS
from tallytree.rules.index import ItemsetIndex, index_bytes
from tallytree.rules.splitting import OPEN_ROLE, sides
from tallytree.units import MIB

FORCED: bool | None = None  # tests force and forbid this way
LEAST_TREE_BYTES = 2 * MIB
TREE_BYTES_PER_SET = 16  # choosing one costs as much as searching so many bytes with rarer items
USUAL_LENGTH = 6
PIECES_ALIVE = 4  # for each worker


def find_condensed(source: Source, question: ItemsetQuery, use: Use, budget: Budget) -> Found:
    dataset = source.read(budget)
    items = rank_items(dataset, question, budget)
    ptrees = build_segments(dataset, items, last=not source.lasting)
    ptrees = ptrees._replace(forest=with_fewer_segments(ptrees.forest, budget.scratch))
    if found := _among_all(ptrees, source, question, use, budget):
        return found
    query = query_for(question, items.min_count, use)
    search = search_forest(ptrees.forest, items.ids(question.with_), query, source, budget)
    return Found.of(search, ptrees, question)


def _among_all(
    ptrees: RankedTrees, source: Source, question: ItemsetQuery, use: Use, budget: Budget
) -> Found | None:
    """None if the frequent sets prove too many."""
    (items, forest), room = ptrees, budget.sizes.support_index * 2
    stored = forest.trees.nbytes
    if not (stored >= LEAST_TREE_BYTES if FORCED is None else FORCED):
        return None
    most = room // index_bytes(1, USUAL_LENGTH)
    most = most if FORCED else min(most, stored // TREE_BYTES_PER_SET)
    longer = question.max_len and question.max_len + 1
    everything = replace(question, kind="all", max_len=longer, max_results=most)
    query = query_for(everything, items.min_count, Use.LISTING)
    try:
        search = search_forest(forest, items.ids(question.with_), query, source, budget)
    except LimitError:
        return None
    found = Found.of(search, ptrees, everything)
    listing = found.listing
    cells = sum(length * sets for length, sets in listing.sizes.items())
    if (size := index_bytes(listing.total, cells)) > room:
        return None
    with progress.timed("mine"), budget.reserve(size, f"choosing the {question.kind} sets"):
        blocks = _unbeaten(listing, ItemsetIndex(listing.total, cells), question, budget)
        limit = query_for(question, items.min_count, use).max_results
        chosen = keep_blocks(
            blocks, listing, budget.scratch, None if use is Use.COUNTING else limit
        )
    return found.with_listing(chosen)._replace(complete=False)


def _unbeaten(
    listing: Listing[Itemsets], index: ItemsetIndex, question: ItemsetQuery, budget: Budget
) -> Iterator[Itemsets]:
    """Each set strikes out its subsets of one item fewer: all, or those that have its count."""
    piece = min(KEPT_BLOCK_BYTES, budget.free // (2 * PIECES_ALIVE * budget.workers))

    def strike(block: Itemsets) -> None:
        block = block.take(block.lengths() > 1)
        lengths = block.lengths()
        for start, stop in runs_within(lengths * (4 * lengths + 40), 2 * piece):
            part = between(block, start, stop)
            subsets = sides(part._replace(items=part.items | np.uint32(OPEN_ROLE)), False)
            counts = np.repeat(part.counts * (question.kind == "closed"), lengths[start:stop])
            index.strike(subsets._replace(counts=counts))

    def left(block: Itemsets) -> Itemsets:
        fits = block.lengths() <= (question.max_len or len(block.items))
        return block.take(fits & (index.find(block) > 0))

    def blocks() -> Iterator[tuple[Itemsets]]:
        return ((block,) for block in listing.blocks(piece))

    deque(THREADS.map(index.add, blocks(), 1), 0)
    deque(THREADS.map(strike, blocks(), budget.workers, ordered=False), 0)
    yield from THREADS.map(left, blocks(), budget.workers)
