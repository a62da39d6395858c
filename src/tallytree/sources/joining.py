"""Join small chunks, as small files make them: each costs every later stage some time."""

from collections.abc import Sequence

import numpy as np

from tallytree.blocks.files import BlockFile
from tallytree.blocks.labels import Labels
from tallytree.blocks.pieces import runs_within
from tallytree.blocks.ragged import join_ragged
from tallytree.blocks.spans import Spans
from tallytree.blocks.spool import Chunk, ChunkList, SpooledChunk
from tallytree.labels.index import as_labels, distinct

LEAST_JOINED = 4


def joined_chunks(chunks: ChunkList, block_bytes: int, file: BlockFile) -> ChunkList:
    """None of them takes more memory than a block of text."""
    sizes = np.fromiter((own.nbytes + own.dictionary.size for own in chunks), np.int64, len(chunks))
    joined = ChunkList()
    for start, stop in runs_within(sizes, block_bytes * 2 // 3):
        run = [chunks[at] for at in range(start, stop)]
        for chunk in [_join(run).save(file)] if len(run) >= LEAST_JOINED else run:
            joined.append(chunk)
    return joined


def _join(spooled: Sequence[SpooledChunk]) -> Chunk:
    chunks = [chunk.read() for chunk in spooled]
    spans, recode = distinct(Spans.of(Labels(*join_ragged([own.labels[:2] for own in chunks]))))
    counts = np.zeros(spans.size, np.int64)
    np.add.at(counts, recode, np.concatenate([own.counts for own in chunks], dtype=np.int64))
    recodes = np.split(recode.view(np.uint32), np.cumsum([own.labels.size for own in chunks[:-1]]))
    chunks = [own._replace(codes=new[own.codes]) for own, new in zip(chunks, recodes, strict=True)]
    _, _, *columns = zip(*chunks, strict=True)
    joined = (None if parts[0] is None else np.concatenate(parts) for parts in columns)
    return Chunk._make([as_labels(spans), counts, *joined])
