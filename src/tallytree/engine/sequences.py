"""The method with time in it: rank the items, project on the first, and mine each partition."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tallytree.blocks.keep import KEPT_BLOCK_BYTES, too_many
from tallytree.blocks.labels import Labels
from tallytree.blocks.pieces import regroup
from tallytree.blocks.refs import RefList
from tallytree.blocks.results import Itemsets, Listing
from tallytree.engine.dataset import Spooled, item_keys
from tallytree.engine.found import candidate_limit, only_counted
from tallytree.engine.ranking import RankedItems, rank_items
from tallytree.engine.searching import task_limits
from tallytree.engine.sequence_rules import next_step_rules
from tallytree.engine.source import Source
from tallytree.errors import LimitError
from tallytree.labels.counting import sections
from tallytree.labels.index import LabelIndex
from tallytree.labels.naming import matching
from tallytree.options import ItemsetQuery, RuleQuery
from tallytree.output.sorting import best_listing
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import TaskBytes
from tallytree.sequences.partitions import mine_first_items
from tallytree.sequences.segments import build_segments
from tallytree.sequences.writer import FEWER, Patterns, Query, read_patterns

MOST_SEQUENCES = 2**32 - 1
# Each task streams all rows past, so only few rows are worth more tasks than workers.
TASKS_FOR_EACH_WORKER, FEW_CELLS = 8, 1 << 21
FIRST_GUESS, LOWERING = 64, 3  # for --top: the largest count over the first threshold, and so on


def find_sequences(
    source: Source,
    question: ItemsetQuery,
    rules: RuleQuery,
    max_gap: int | None,
    count_only: bool,
    budget: Budget,
) -> tuple[Listing[Any], RankedItems]:
    dataset, for_rules = source.read(budget), rules.min_confidence is not None
    assert isinstance(dataset, Spooled)
    if dataset.transactions > MOST_SEQUENCES:
        raise LimitError(f"There are more sequences than the limit of {MOST_SEQUENCES:,}.")
    top = None if for_rules else question.top
    query = Query(0, question.min_len, question.max_len, max_gap, top, rules.min_confidence)
    if top or for_rules:
        query = query._replace(max_results=candidate_limit(question))
    else:
        query = query._replace(max_results=question.max_results, count_only=count_only)
    lowest = least = question.least_count(dataset.transactions)
    if top:
        with budget.scope():
            items = rank_items(dataset, question, budget, top)
        least = max(
            lowest, int(items.counts.min(initial=items.largest)), items.largest // FIRST_GUESS
        )
    while True:
        with budget.scope():
            items = rank_items(
                dataset, replace(question, min_support=None, min_count=least), budget
            )
            found = _search(
                source, dataset, items, question, query._replace(min_count=least), budget
            )
        if least == lowest or found.sizes.total() >= (top or 0):
            break
        least = max(lowest, least // LOWERING)
    labels = items.labels.take(np.arange(2 * items.labels.size) // 2)
    budget.hold(2 * labels.nbytes + 32 * labels.size, "the frequent items")
    dataset.release()

    def blocks(size: int) -> Iterator[Itemsets]:
        return regroup((read_patterns(ref.read())[0] for ref in found.refs), size)

    sizes = dict(sorted(found.sizes.items()))
    listing = Listing(Itemsets, blocks, sizes, labels, dataset.transactions, steps=True)
    if for_rules:
        return next_step_rules(found.refs, listing, question, rules, count_only, budget), items
    if top:
        return best_listing(blocks(KEPT_BLOCK_BYTES), listing, question, "count", budget), items
    return replace(listing, blocks=only_counted) if count_only else listing, items


def _search(
    source: Source,
    dataset: Spooled,
    items: RankedItems,
    question: ItemsetQuery,
    query: Query,
    budget: Budget,
) -> Patterns:
    ranking, found = (
        items.in_order(np.sort(items.ranking.label_ids)).ranking,
        Patterns(RefList(), Counter()),
    )
    taken_out = _taken_out(dataset, question) if query.max_gap else None
    segments = build_segments(
        dataset.spool.chunks, ranking, taken_out, source.resources.segment_rows, budget
    )
    counts = items.counts[ranking.label_ids]
    task = TaskBytes.of_sequences(segments.width, segments.longest)
    with (
        progress.stage("mine", int(counts.sum())) as advance,
        task_limits(task, ranking.size, source.resources, budget) as limits,
    ):
        each = min(max(1, FEW_CELLS // max(segments.cells, 1)), TASKS_FOR_EACH_WORKER)
        tasks = (
            min(limits.workers * each, len(counts)) if limits.workers > 1 else min(1, len(counts))
        )
        order = np.argsort(-counts, kind="stable")
        turns = np.arange(len(order)) % (2 * tasks or 1)  # there and back, for even shares
        shares = (order[np.minimum(turns, 2 * tasks - 1 - turns) == at] for at in range(tasks))
        told = None if limits.shared else advance
        calls = (
            (segments, own + 1, counts[own], query, limits.inside_task(), told) for own in shares
        )
        for part in limits.map(mine_first_items, calls):
            found.refs.extend(part.refs)
            found.sizes.update(part.sizes)
            source.partitions += part.partitions
            if found.sizes.total() > query.max_results:
                raise too_many("patterns", query.max_results, FEWER)
    source.workers = max(source.workers, limits.workers)
    if segments.refs:
        budget.scratch.discard(Path(segments.refs.folder))
    return found


def _taken_out(dataset: Spooled, question: ItemsetQuery) -> LabelIndex:
    """Those of --without and --without-matching, frequent or not."""
    keys = set(item_keys(dataset, question.without).texts())
    for labels, _ in sections(dataset.dictionaries) if question.without_matching else ():
        shown = dataset.restore(labels) if dataset.restore else labels
        keys.update(labels.take(np.flatnonzero(matching(shown, question.without_matching))).texts())
    return LabelIndex(Labels.of(keys))
