"""Recommendations for every basket of a source."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.keep import keep_blocks
from tallytree.blocks.labels import Labels
from tallytree.blocks.pieces import between, runs_within
from tallytree.blocks.ragged import join_ragged, sorted_rows
from tallytree.blocks.refs import RefList
from tallytree.blocks.results import Listing, Rules, with_figures
from tallytree.blocks.spill import Buckets
from tallytree.engine.dataset import Spooled
from tallytree.engine.evaluation import NO_SHARED_ITEM, PatternItems
from tallytree.errors import InputError
from tallytree.options import KeyedReading
from tallytree.output.settings import settings_of, source_of
from tallytree.recommend.ranking import Ranking
from tallytree.recommend.search import ITEM_COLUMN
from tallytree.recommend.shards import RuleIndex, pick_bytes
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.resources.scratch import Scratch
from tallytree.sources.layouts.ids import spelt_keys
from tallytree.sources.paths import source_files
from tallytree.sources.read import spool_source
from tallytree.sources.spooler import Spooler
from tallytree.store.manifest import is_store


class Keys:
    """The keys of baskets by their numbers from 1. Those stay on disk."""

    def __init__(self, ids: RefList, parts: int, scratch: Scratch) -> None:
        self._kept, sizes = Buckets(scratch), [1]
        for ref in ids:
            self._kept.add(0, block := ref.read())
            sizes.append(Labels.of_block(block).size)
        refs = RefList(self._kept.refs(0))
        self._read = lru_cache(1)(lambda at: Labels.of_block(refs[at].read()))
        self.starts = np.cumsum(sizes)
        self._parts = parts

    def __call__(self, numbers: Array) -> Labels:
        different, which = np.unique(numbers, return_inverse=True)
        blocks, parts = self.starts.searchsorted(different, "right") - 1, [Labels.of([])[:2]]
        for at in np.unique(blocks).tolist():
            parts.append(self._read(at).take(different[blocks == at] - self.starts[at])[:2])
        return spelt_keys(Labels(*join_ragged(parts)), self._parts).take(which)


def recommend_for(
    rules: Listing[Rules], source: Any, reading: KeyedReading, top: int, by: str, budget: Budget
) -> tuple[Listing[Rules], Spooled]:
    """A row for each pick: its basket, rank and item, and the rule behind it."""
    ranking = Ranking(by, rules)
    if is_store(source):
        raise InputError("A store keeps neither ids nor the order of baskets. Pass the files.")
    with Spooler(budget, keeps_ids=True) as spooler:
        dataset = Spooled(spool_source(source, reading, spooler), source_files(source), budget)
    progress.say(dataset.description)
    ids = spooler.total.ids
    keys = Keys(ids, len(reading.id), budget.scratch) if ids else None
    if keys and keys.starts[-1] - 1 != dataset.transactions:
        raise InputError("Some parts of the source have ids, and others none. Pass them apart.")
    spool, top = dataset.spool, min(top, ranking.most_picks)
    items, each = PatternItems(rules.labels, spool), pick_bytes(top, rules)
    chunk_bytes = max(map(items.working_bytes, spool.chunks))

    def picked(index: RuleIndex) -> Iterator[Rules]:
        size, done, known = budget.sizes.basket_batch(index.nbytes), 1, 0
        budget.require(index.nbytes + each, f"--top {top}")
        with (
            budget.reserve(index.nbytes + size, "picking"),
            progress.stage("pick", dataset.transactions) as advance,
        ):
            for chunk in spool.chunks:
                baskets = items.rows(chunk.read())[0]
                baskets = baskets._replace(items=sorted_rows(baskets.lengths(), baskets.items))
                known += len(baskets.items)
                for start, stop in runs_within(each + 4 * baskets.lengths(), size):
                    picks = index.pick(between(baskets, start, stop), top)
                    rows, ranks = np.nonzero(picks[:, :, ITEM_COLUMN] >= 0)
                    best, places = index.rules_of(picks := picks[rows, ranks])
                    leading = rows + done + start, ranks + 1, picks[:, ITEM_COLUMN]
                    yield with_figures(best.take(places), *leading)
                    advance(stop - start)
                done += baskets.size
        if rules.total and not known:
            raise InputError(NO_SHARED_ITEM)

    baskets = ("baskets", source_of(dataset.description, dataset.inputs))
    like = replace(
        rules,
        measures=tuple(dict.fromkeys([*rules.measures, *ranking.computed])),
        leading={"id": keys, "rank": None, "item": rules.labels.take},
        settings=(*rules.settings, baskets, *settings_of(reading), ("picks", f"{top} by {by}")),
        sorted_by=None,
        why_empty="No rule leads from these baskets to another item. Try lower thresholds.",
    )
    with budget.reserve(items.nbytes + chunk_bytes, "reading the baskets"):
        with progress.timed("index"):
            index = RuleIndex(rules, ranking.keys, budget)
        picks = keep_blocks(picked(index), like, budget.scratch)
    dataset.release()
    return picks, dataset
