"""The spooled sequences as cells on disk, with only their frequent items."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array, BlockFile, FileRef, Ref
from tallytree.blocks.refs import RefList
from tallytree.blocks.spool import ChunkList, SpooledChunk
from tallytree.labels.index import LabelIndex
from tallytree.ptree.segments import Ranking
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import PIECE_CELLS
from tallytree.sequences.cells import encode

NARROW_WIDTH = 1 << 12  # up to which any key fits in a cell of 16 bits


class Segments(NamedTuple):
    """One run of cells, cut into pieces anywhere."""

    refs: RefList
    label_ids: Array  # of the items from 1 on
    cells: int = 0
    rows: int = 0
    longest: int = 0
    several: bool = False  # whether any step has more than one item

    @property
    def width(self) -> int:
        return len(self.label_ids) + 1


def stored(cells: Array, width: int) -> Array:
    return cells.astype(np.uint16) if width <= NARROW_WIDTH else cells.copy().view(np.uint16)


def pieces(refs: Iterable[Ref], width: int) -> Iterator[Array]:
    for ref in refs:
        for array in ref.read():
            yield array if width <= NARROW_WIDTH else array.view(np.uint32)


def build_segments(
    chunks: ChunkList,
    ranking: Ranking,
    taken_out: LabelIndex | None,
    piece: int | None,
    budget: Budget,
) -> Segments:
    """A step that holds only rare items stays, unless `taken_out` is None or has them all."""
    folder, whole = budget.scratch.subfolder("segments"), Segments(RefList(), ranking.label_ids)
    each = max(
        own.nbytes + 6 * own.cells + 4 * own.rows + 3 * own.dictionary.size for own in chunks
    )
    calls = (
        (chunk, ranking, taken_out, min(piece or PIECE_CELLS, PIECE_CELLS), folder)
        for chunk in chunks
    )
    budget.measure()
    with (
        progress.stage("sort", len(chunks)) as advance,
        budget.share(each, each, "the longest sequence", recycling=True) as share,
    ):
        for refs, cells, rows, longest, several in share.map(encode_chunk, calls, budget.executor):
            whole.refs.extend(refs)
            totals = whole.cells + cells, whole.rows + rows, max(whole.longest, longest)
            whole = Segments(*whole[:2], *totals, whole.several or several)
            advance(1)
    return whole


def encode_chunk(
    spooled: SpooledChunk, ranking: Ranking, taken_out: LabelIndex | None, piece: int, folder: Path
) -> tuple[list[FileRef], int, int, int, bool]:
    chunk = spooled.read()
    ranks, size = ranking.numbers(chunk.labels)
    gone = True if taken_out is None else taken_out.find(chunk.labels) >= 0
    items = np.where(ranks >= 0, ranks + 1, -np.int32(gone)).astype(np.int32)
    cells, rows, longest, several = encode(chunk.lengths, chunk.codes, chunk.starts, items)
    with BlockFile(folder) as file:
        refs = [
            file.put([stored(cells[at : at + piece], size + 1)])
            for at in range(0, len(cells), piece)
        ]
    return refs, len(cells), rows, longest, several
