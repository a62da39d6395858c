"""Write a spool again under other labels. Items that get the same label become one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tallytree.blocks.files import BlockFile, Ref
from tallytree.blocks.labels import Labels
from tallytree.blocks.spool import ChunkList, Spool, SpooledChunk
from tallytree.options import Reading
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.sources.layouts.cleaning import merge_labels
from tallytree.sources.relabel.bins import ColumnBins, Intervals
from tallytree.sources.relabel.names import Renaming, commonest_names, read_code_table, shown_names
from tallytree.units import plural

Rename = Callable[[Labels], Labels]


def relabelled(
    spool: Spool, reading: Reading, bins: ColumnBins, names: Sequence[Ref], budget: Budget
) -> Spool:
    """`names` are those that --label has found."""
    if bins:
        intervals = Intervals(bins, spool.chunks.dictionaries, budget)
        spool = _rewritten(spool, intervals, intervals.note, budget)
    dictionaries = spool.chunks.dictionaries
    if reading.categories is not None:
        table = read_code_table(reading.categories, "--categories", reading.encoding, budget)
        renaming, kept = Renaming(table), "with no category"
    elif reading.labels is not None or reading.label is not None:
        table = (
            commonest_names(names, budget)
            if reading.labels is None
            else read_code_table(reading.labels, "--labels", reading.encoding, budget)
        )
        table = shown_names(table, dictionaries)
        renaming, kept, spool = Renaming(table), "with no name", replace(spool, names=table)
    else:
        return spool
    unlisted = renaming.unlisted(dictionaries, reading, budget)
    return _rewritten(
        spool, renaming, f"kept {plural(unlisted, 'item')} {kept}" * bool(unlisted), budget
    )


def _rewritten(spool: Spool, rename: Rename, note: str, budget: Budget) -> Spool:
    each = max(own.nbytes + 24 * own.cells + 30 * own.dictionary.size for own in spool.chunks)
    calls = ((chunk, rename, spool.folder) for chunk in spool.chunks)
    with progress.timed("read"), budget.share(each, each, "giving the items other labels") as share:
        chunks = ChunkList(share.map(_rewrite, calls))
    return replace(
        spool, chunks=chunks, description="; ".join(filter(None, [spool.description, note]))
    )


def _rewrite(spooled: SpooledChunk, rename: Rename, folder: Path) -> SpooledChunk:
    chunk = spooled.read()
    absent = np.zeros(chunk.labels.size, bool)
    items = merge_labels(rename(chunk.labels), chunk.codes.astype(np.int32), absent)
    with BlockFile(folder) as file:
        if items.labels.size == chunk.labels.size:
            dictionary = chunk._replace(labels=items.labels).save_dictionary(file)
            return spooled._replace(dictionary=dictionary)
        row_ends = np.cumsum(chunk.lengths, dtype=np.uint32)
        if chunk.starts is not None:
            merged = items._replace(step_mark="").chunk(row_ends, keep_empty=True)
            return merged._replace(starts=chunk.starts).save(file)
        merged = items.chunk(row_ends, keep_empty=True, values=chunk.values)
        return merged._replace(weights=chunk.weights, groups=chunk.groups).recounted().save(file)
