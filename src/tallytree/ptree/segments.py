"""Build the segments: each chunk of rows, ranked and sorted once, as one P-tree."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import chain, pairwise, starmap
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.files import Array, BlockFile, FileRef
from tallytree.blocks.labels import Labels
from tallytree.blocks.pieces import runs_within
from tallytree.blocks.refs import RefList
from tallytree.blocks.results import Itemsets
from tallytree.blocks.spool import ChunkList, SpooledChunk
from tallytree.ptree.counting import flatten
from tallytree.ptree.forest import Forest, Trees
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.nodes import DECODING_CELLS, DROPPED, PADDING, REQUIRED, decoded, recode
from tallytree.ptree.passes import item_supports
from tallytree.ptree.planning import add_up
from tallytree.ptree.sorting import rank_rows, write_tree
from tallytree.ptree.uniting import united
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.resources.scratch import Scratch
from tallytree.resources.sizes import building_bytes, least_building_bytes
from tallytree.resources.workers import check_stop
from tallytree.units import MIB

MOST_WEIGHT = (1 << 32) - 1  # of a tree
REPEATS = 8  # items of the rows for each byte of the trees
UNITED_BYTES = MIB // 8


class Index(Protocol):
    @property
    def nbytes(self) -> int: ...

    def find(self, other: Labels) -> NDArray[np.int32]: ...


class Numbering(Protocol):
    @property
    def size(self) -> int: ...

    def numbers(self, labels: Labels) -> tuple[Array, int]:
        """The item that stands for each of a chunk's labels, or DROPPED, and the trees' width."""


class Ranking(NamedTuple):
    """A fixed order of the labels that are mined. Most frequent first is only the fastest one."""

    index_of: Index
    label_ids: NDArray[np.uint32]  # the label at each rank
    ranks: NDArray[np.int32]  # of each label, and DROPPED last, for the labels not found

    @classmethod
    def of(cls, index: Index, labels: int, label_ids: Array) -> Ranking:
        ranks = np.full(labels + 1, DROPPED, np.int32)
        ranks[label_ids] = np.arange(len(label_ids))
        return cls(index, label_ids.astype(np.uint32), ranks)

    @property
    def size(self) -> int:
        return len(self.label_ids)

    def numbers(self, labels: Labels) -> tuple[Array, int]:
        return self.ranks[self.index_of.find(labels)], len(self.label_ids)


def build_ptrees(
    chunks: ChunkList, ranking: Ranking, most_rows: int | None, budget: Budget
) -> Trees:
    return Trees(
        RefList(chain.from_iterable(sorted_chunks(chunks, ranking, most_rows, budget))),
        ranking.size,
    )


def sorted_chunks(
    chunks: ChunkList, ranking: Numbering, most_rows: int | None, budget: Budget
) -> Generator[list[FileRef]]:
    """The segments of each chunk."""
    folder = budget.scratch.subfolder("segments")
    held = needed = 0
    for chunk in chunks:
        held = max(held, chunk.nbytes + 3 * chunk.dictionary.size)
        needed = max(needed, building_bytes(chunk.rows, chunk.cells))
    least = held + min(needed, least_building_bytes(ranking.size))
    budget.measure()
    with (
        progress.stage("sort", len(chunks)) as advance,
        budget.share(least, held + needed, "sorting the rows", recycling=True) as share,
    ):
        calls = ((chunk, ranking, most_rows, share.each - held, folder) for chunk in chunks)
        for built in share.map(sort_chunk, calls, budget.executor):
            yield built
            advance(1)


def sort_chunk(
    chunk: SpooledChunk, ranking: Numbering, most_rows: int | None, size: int, folder: Path
) -> list[FileRef]:
    rows = chunk.read()
    ranks, width = ranking.numbers(rows.labels)
    pieces = -(-building_bytes(chunk.rows, chunk.cells) // size)
    step = min(-(-chunk.rows // pieces), most_rows or chunk.rows) if chunk.cells else 1
    edges: Iterable[int] = range(0, chunk.rows, step)
    if rows.weights is not None:
        edges = sorted({*edges, *(start for start, _ in runs_within(rows.weights, MOST_WEIGHT))})
    refs, done = [], 0
    with BlockFile(folder) as file:
        for own in starmap(
            slice, pairwise([*edges, chunk.rows] if ranks.max(initial=DROPPED) >= 0 else [])
        ):
            check_stop()
            codes = rows.codes[done : (done := done + int(rows.lengths[own].sum()))]
            weights = None if rows.weights is None else rows.weights[own]
            refs.append(file.put(segment(rows.lengths[own], codes, ranks, width, weights)))
    return refs


def segment(
    lengths: Array, codes: Array, ranks: Array, width: int, weights: Array | None = None
) -> Sequence[Array]:
    """The block of one P-tree, from rows whose items are still local codes."""
    weights = np.broadcast_to(np.int64(1), len(lengths)) if weights is None else weights
    return [write_tree(Itemsets(*rank_rows(lengths, codes, ranks), weights), width)]


def with_fewer_segments(forest: Forest, scratch: Scratch) -> Forest:
    """Trees that are far smaller than their rows are quick to unite, and likely to share rows."""
    trees, items = forest.trees, int(forest.supports.sum())
    if len(trees.refs) < 2 or items < max(REPEATS * trees.nbytes, MIB) or forest.weight >> 32:
        return forest
    refs, (tree, *_) = RefList(), trees._replace(refs=trees.refs[:1]).read()
    with BlockFile(scratch.subfolder("segments")) as file:
        for other in trees._replace(refs=trees.refs[1:]).read():
            if tree.nbytes + other.nbytes > UNITED_BYTES:
                refs.append(file.put([tree]))
                tree = other
            else:
                tree = united(tree, other, trees.width)
        refs.append(file.put([tree]))
    return forest._replace(trees=Trees(refs, trees.width))


def select_rows(trees: Trees, required: Array, folder: Path | None) -> tuple[RefList, int]:
    """The number of rows that hold all the required items, and their trees without those items."""
    codes = np.arange(trees.width, dtype=np.int32)
    codes[required] = REQUIRED
    refs, total = RefList(), 0
    with BlockFile(folder or "") as file:
        for tree in trees.read():
            selected, weight = recode(tree, codes, trees.width)
            total += weight
            if folder and len(selected) > PADDING:
                refs.append(file.put([selected]))
    return refs, total


def rows_with(forest: Forest, label_ids: Array, folder: Path, limits: MiningLimits) -> Forest:
    """The rows that hold all these labels, without them."""
    required = np.flatnonzero(np.isin(forest.label_ids, label_ids))
    calls = ((part, required, folder) for part in forest.trees.split(limits.workers))
    parts = list(limits.map(select_rows, calls))
    trees = Trees(RefList(ref for refs, _ in parts for ref in refs), forest.trees.width)
    supports = add_up(limits, item_supports, trees, limits.workspace)
    return forest._replace(trees=trees, supports=supports, weight=sum(rows for _, rows in parts))


def weighted_rows(forest: Forest, size: int) -> Iterator[Itemsets]:
    """The transactions as sets of labels, with weights for counts, in about `size` bytes."""
    label_ids = forest.label_ids.astype(np.int32)
    for tree in forest.trees.read():
        for rows in _ranked_rows(tree, label_ids, size):
            yield rows._replace(items=rows.items[: rows.offsets[-1]])


def renamed(tree: Array, codes: Array, width: int) -> Iterator[Array]:
    """The tree with item i as codes[i]. Its rows are sorted again only if their order changes."""
    if (np.diff(codes[codes != DROPPED]) > 0).all():
        trees: Iterable[Array] = [recode(tree, codes, width)[0]]
    else:
        trees = (write_tree(rows, width) for rows in _ranked_rows(tree, codes, 2 * MIB))
    return (tree for tree in trees if len(tree) > PADDING)


def _ranked_rows(tree: Array, ranks: Array, size: int) -> Iterator[Itemsets]:
    space = np.empty(max(size // 24, len(ranks) + DECODING_CELLS), np.uint32)
    for cells in decoded(tree, len(ranks), space):
        rows = flatten(cells)
        yield Itemsets(*rank_rows(rows.lengths().astype(np.uint32), rows.items, ranks), rows.counts)
