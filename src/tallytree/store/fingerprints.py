"""Recognize data that has been seen before. Stores keep these values, so they must not change."""

from pathlib import Path

import numpy as np
import xxhash

from tallytree.blocks.spans import Spans
from tallytree.blocks.spool import ChunkList, SpooledChunk
from tallytree.labels.dictionary import hash_spans
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.units import KIB, MIB

ROWS_AT_ONCE = 4096
MIXER = np.uint64(0x9E3779B97F4A7C15)


def file_checksum(path: Path, size: int | None = None) -> str:
    """Of the file, or of its first `size` bytes."""
    checksum, left = xxhash.xxh3_128(), path.stat().st_size if size is None else size
    with open(path, "rb") as file:
        while piece := file.read(min(left, 256 * KIB)):
            checksum.update(piece)
            left -= len(piece)
    return checksum.hexdigest()


def rows_fingerprint(chunks: ChunkList, budget: Budget) -> str:
    """A sum over the rows, so that neither their order nor the chunks' bounds matter."""
    each = max(chunk.nbytes + 4 * chunk.dictionary.size + 12 * chunk.cells for chunk in chunks)
    with (
        progress.timed("count"),
        budget.share(each + MIB // 4, each, "checking the rows") as share,
    ):
        calls = ((chunk,) for chunk in chunks)
        total = sum(share.map(sum_of_rows, calls, budget.executor))
    return f"{total % 2**64:016x}"


def sum_of_rows(chunk: SpooledChunk) -> int:
    own = chunk.read()
    labels = Spans.of(own.labels)
    high, low = (hash_spans(labels, seed, 1 << 30).astype(np.uint64) for seed in (1, 2))
    hashes = (high << np.uint64(30) | low) * MIXER
    lengths, codes = own.lengths, own.codes
    total = done = 0
    for start in range(0, chunk.rows, ROWS_AT_ONCE):
        ends = np.cumsum(lengths[start : start + ROWS_AT_ONCE], dtype=np.int64)
        sums = np.zeros(ends[-1] + 1, np.uint64)
        np.cumsum(hashes[codes[done : done + ends[-1]]], out=sums[1:])
        rows = np.diff(sums[ends], prepend=np.uint64(0)) + MIXER
        for _ in range(2):
            rows = (rows ^ rows >> np.uint64(32)) * MIXER
        if own.weights is not None:
            rows *= own.weights[start : start + ROWS_AT_ONCE].view(np.uint64)
        total, done = total + int(rows.sum()), done + int(ends[-1])
    return total
