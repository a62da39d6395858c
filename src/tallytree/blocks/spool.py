"""A source after its one reading: chunks of rows on disk, each with a dictionary of its own."""

import math
import random
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.bitpacking import pack_bits, unpack_bits
from tallytree.blocks.files import Array, BlockFile, FileRef
from tallytree.blocks.labels import Labels
from tallytree.blocks.refs import RefList


def narrowed(counts: NDArray[np.integer]) -> NDArray[np.integer]:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


class Chunk(NamedTuple):
    """Row r is the next lengths[r] of `codes`, which are positions in `labels`.

    No label is listed twice, no code is twice in a row, and a row may be empty.
    """

    labels: Labels
    counts: NDArray[np.int64]  # the rows that hold each label
    lengths: NDArray[np.uint32]
    codes: NDArray[np.uint16] | NDArray[np.uint32]

    @property
    def text_bytes(self) -> int:
        """As plain basket text."""
        return int(np.diff(self.labels.offsets) @ self.counts) + len(self.codes)

    def save(self, file: BlockFile) -> SpooledChunk:
        return SpooledChunk(
            file.put([self.labels.offsets, self.labels.text, narrowed(self.counts)]),
            file.put([narrowed(self.lengths), pack_bits(self.codes, self.labels.size)]),
            len(self.lengths),
            len(self.codes),
        )


class SpooledChunk(NamedTuple):
    dictionary: FileRef  # label offsets, label text, counts
    body: FileRef  # lengths, packed codes
    rows: int
    cells: int

    @property
    def nbytes(self) -> int:
        """Of the lengths and the codes, once read. A label takes nine bytes or more."""
        return 4 * self.rows + self.cells * (4 if self.dictionary.size > 9 << 16 else 2)

    def read(self) -> tuple[Array, Array]:
        """The lengths and the codes."""
        lengths, words = self.body.read()
        return lengths.astype(np.uint32), unpack_bits(words, self.cells)


class ChunkList:
    """Packed, as a RefList is."""

    def __init__(self) -> None:
        self.dictionaries, self.bodies = RefList(), RefList()
        self._rows, self._cells = array("I"), array("I")

    def append(self, chunk: SpooledChunk) -> None:
        self.dictionaries.append(chunk.dictionary)
        self.bodies.append(chunk.body)
        self._rows.append(chunk.rows)
        self._cells.append(chunk.cells)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, at: int) -> SpooledChunk:
        return SpooledChunk(self.dictionaries[at], self.bodies[at], self._rows[at], self._cells[at])

    def __iter__(self) -> Iterator[SpooledChunk]:
        return map(self.__getitem__, range(len(self)))


@dataclass(frozen=True)
class Spool:
    chunks: ChunkList
    folder: Path  # holds the chunks' files and nothing else
    description: str  # one line on how the source was read
    text_bytes: int  # the size of the same rows as plain basket text
    # Python sources spool a label that is not a str under a key; this turns keys back into labels.
    restore: Callable[[Labels], Labels] | None = None

    @property
    def transactions(self) -> int:
        return sum(chunk.rows for chunk in self.chunks)


def spread(chunks: int, share: float) -> list[int]:
    """About this share of the chunks, the same ones each time."""
    return sorted(random.Random(0).sample(range(chunks), min(chunks, math.ceil(chunks * share))))
