"""Build the segments: each chunk of rows, ranked and sorted once, as one P-tree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.files import Array, BlockFile, FileRef, Ref
from tallytree.blocks.labels import Labels
from tallytree.blocks.results import Itemsets
from tallytree.blocks.spool import SpooledChunk
from tallytree.ptree.counting import flatten
from tallytree.ptree.forest import Forest, Trees
from tallytree.ptree.nodes import DECODING_CELLS, DROPPED, PADDING, REQUIRED, decoded, recode
from tallytree.ptree.planning import add_up
from tallytree.ptree.sorting import rank_rows, write_tree
from tallytree.ptree.survey import item_supports
from tallytree.resources.run import Run
from tallytree.resources.site import Site
from tallytree.resources.workers import check_stop
from tallytree.units import MIB

# What building takes, beyond the chunk itself.
BYTES_PER_CELL, BYTES_PER_ROW, BYTES_PER_LABEL = 12, 32, 32
LEAST_BUILDING_BYTES = 3 * MIB


class Index(Protocol):
    @property
    def nbytes(self) -> int: ...

    def find(self, other: Labels) -> NDArray[np.int32]: ...


class Ranking(NamedTuple):
    """A fixed order of the labels that are mined. Most frequent first is only the fastest one."""

    index_of: Index
    names: NDArray[np.uint32]  # the label at each rank
    ranks: NDArray[np.int32]  # of each label, and DROPPED last, for the labels not found

    @classmethod
    def of(cls, index: Index, labels: int, names: Array) -> Ranking:
        ranks = np.full(labels + 1, DROPPED, np.int32)
        ranks[names] = np.arange(len(names))
        return cls(index, names.astype(np.uint32), ranks)

    def of_dictionary(self, dictionary: Ref) -> NDArray[np.int32]:
        offsets, text, _ = dictionary.read()
        return self.ranks[self.index_of.find(Labels(offsets, text))]


def build_ptrees(chunks: Sequence[SpooledChunk], ranking: Ranking, run: Run) -> Trees:
    folder = run.scratch.subfolder("segments")
    held = max(chunk.body.size + 3 * chunk.dictionary.size for chunk in chunks)
    needed = max(building_bytes(chunk.rows, chunk.cells) for chunk in chunks)
    least = held + min(needed, LEAST_BUILDING_BYTES + BYTES_PER_CELL * len(ranking.names))
    refs: list[Ref] = []
    with (
        run.progress.stage("sort", len(chunks)) as advance,
        run.budget.share(least, held + needed, "sorting the rows") as share,
        run.budget.recycling(share),
    ):
        most_rows = run.resources.segment_rows
        calls = ((chunk, ranking, most_rows, share.each - held, folder) for chunk in chunks)
        for built in run.executor.map(build_segments, calls, run.executor.slots(share.workers)):
            refs += built
            advance(1)
            if len(refs) & (len(refs) - 1) == 0:
                run.scratch.used()
    run.scratch.used()
    return Trees(refs, len(ranking.names))


def building_bytes(rows: int, cells: int) -> int:
    return BYTES_PER_CELL * cells + BYTES_PER_ROW * rows


def build_segments(
    chunk: SpooledChunk, ranking: Ranking, most_rows: int | None, size: int, folder: Path
) -> list[FileRef]:
    ranks = ranking.of_dictionary(chunk.dictionary)
    lengths, codes = chunk.body.read()
    pieces = -(-building_bytes(chunk.rows, chunk.cells) // size)
    step = min(-(-chunk.rows // pieces), most_rows or chunk.rows) if chunk.cells else 1
    refs, done = [], 0
    with BlockFile(folder) as file:
        for start in range(0, chunk.rows if ranks.max(initial=DROPPED) >= 0 else 0, step):
            check_stop()
            piece = lengths[start : start + step]
            cells = int(piece.sum())
            refs.append(
                file.put(segment(piece, codes[done : done + cells], ranks, len(ranking.names)))
            )
            done += cells
    return refs


def segment(lengths: Array, codes: Array, ranks: Array, width: int) -> Sequence[Array]:
    """The block of one P-tree, from rows whose items are still local codes."""
    offsets, items = rank_rows(lengths, codes, ranks)
    return [write_tree(Itemsets(offsets, items, np.broadcast_to(np.int64(1), len(lengths))), width)]


def select_rows(trees: Trees, required: Array, folder: Path | None) -> tuple[list[FileRef], int]:
    """The number of rows that hold all the required items, and their trees without those items."""
    codes = np.arange(trees.width, dtype=np.int32)
    codes[required] = REQUIRED
    refs, total = [], 0
    with BlockFile(folder or "") as file:
        for tree in trees.read():
            selected, weight = recode(tree, codes, trees.width)
            total += weight
            if folder and len(selected) > PADDING:
                refs.append(file.put([selected]))
    return refs, total


def rows_with(forest: Forest, names: Array, folder: Path, site: Site) -> Forest:
    """The rows that hold all these labels, without them."""
    required = np.flatnonzero(np.isin(forest.names, names))
    calls = ((part, required, folder) for part in forest.trees.split(site.workers))
    parts = list(site.map(select_rows, calls))
    trees = Trees([ref for refs, _ in parts for ref in refs], forest.trees.width)
    supports = add_up(site, item_supports, trees, site.workspace)
    return forest._replace(trees=trees, supports=supports, weight=sum(rows for _, rows in parts))


def weighted_rows(forest: Forest, size: int) -> Iterator[Itemsets]:
    """The transactions as sets of labels, with weights for counts, in about `size` bytes."""
    space = np.empty(max(size // 24, forest.trees.width + DECODING_CELLS), np.uint32)
    names = forest.names.astype(np.int32)
    for tree in forest.trees.read():
        for cells in decoded(tree, forest.trees.width, space):
            rows = flatten(cells)
            offsets, items = rank_rows(rows.lengths().astype(np.uint32), rows.items, names)
            yield Itemsets(offsets, items[: offsets[-1]], rows.counts)
