"""A source after its one reading: chunks of rows on disk, each with a dictionary of its own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.files import BlockFile, Ref
from tallytree.blocks.labels import Labels


class Chunk(NamedTuple):
    """Row r is the next lengths[r] of `codes`, which are positions in `labels`.

    No label is listed twice, no code is twice in a row, and a row may be empty.
    """

    labels: Labels
    counts: NDArray[np.int64]  # the rows that hold each label
    lengths: NDArray[np.uint32]
    codes: NDArray[np.uint16] | NDArray[np.uint32]

    def save(self, file: BlockFile) -> SpooledChunk:
        return SpooledChunk(
            file.put([self.labels.offsets, self.labels.text, self.counts]),
            file.put([self.lengths, self.codes]),
            len(self.lengths),
            len(self.codes),
        )


class SpooledChunk(NamedTuple):
    dictionary: Ref  # label offsets, label text, counts
    body: Ref  # lengths, codes
    rows: int
    cells: int


@dataclass(frozen=True)
class Spool:
    chunks: list[SpooledChunk]
    folder: Path  # holds the chunks' files and nothing else
    description: str  # one line on how the source was read
    text_bytes: int  # the size of the same rows as plain basket text
    # Python sources spool a label that is not a str under a key; this turns keys back into labels.
    restore: Callable[[Labels], Labels] | None = None

    @property
    def transactions(self) -> int:
        return sum(chunk.rows for chunk in self.chunks)
