"""A source after its one reading: chunks of rows on disk, each with a dictionary of its own."""

import math
import random
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.bitpacking import pack_bits, unpack_bits
from tallytree.blocks.files import Array, BlockFile, FileRef
from tallytree.blocks.labels import Labels
from tallytree.blocks.ragged import with_row_numbers
from tallytree.blocks.refs import RefList

ABSENT = np.zeros(0, np.bool_)
VALUE_UNITS = 10**6  # to the whole: sums of integers do not depend on their order


def narrowed(counts: NDArray[np.integer]) -> NDArray[np.integer]:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


class Chunk(NamedTuple):
    """Row r is the next lengths[r] of `codes`, which are positions in `labels`.

    No label is listed twice, and a row may be empty. No code is twice in a row, unless the rows
    are sequences, which have `starts`.
    """

    labels: Labels
    counts: NDArray[np.int64]  # the transactions that hold each label
    lengths: NDArray[np.uint32]
    codes: NDArray[np.uint16] | NDArray[np.uint32]
    weights: NDArray[np.int64] | None = None  # the transactions that each row stands for
    groups: NDArray[np.int64] | None = None  # of each row
    values: NDArray[np.int64] | None = None  # of each cell, in VALUE_UNITS; or its time
    starts: NDArray[np.uint8] | None = None  # whether each cell starts a step

    @property
    def text_bytes(self) -> int:
        """As plain basket text."""
        rows = self.counts if self.weights is None else self._rows_of_labels()
        return int(np.diff(self.labels.offsets) @ rows) + len(self.codes)

    def _rows_of_labels(self) -> Array:
        codes: Array = self.codes
        if self.starts is not None:
            codes = np.unique(with_row_numbers(self.lengths, codes)).astype(np.uint32)
        return np.bincount(codes, minlength=self.labels.size)

    def recounted(self) -> Chunk:
        """After its rows or weights have changed. Labels that are in no row go."""
        counts, labels, codes = self._rows_of_labels(), self.labels, self.codes
        if self.weights is not None:
            counts[:] = 0
            np.add.at(counts, codes, np.repeat(self.weights, self.lengths))
        if not counts.all():
            codes = (np.cumsum(counts > 0) - 1).astype(codes.dtype)[codes]
            labels, counts = labels.take(np.flatnonzero(counts)), counts[counts > 0]
        return self._replace(labels=labels, counts=counts, codes=codes)

    def take(self, rows: NDArray[np.bool_]) -> Chunk:
        """Its counts are then out of date."""
        cells = np.repeat(rows, self.lengths)
        picks = rows, cells, rows, rows, cells, cells
        taken = (
            None if own is None else own[pick] for own, pick in zip(self[2:], picks, strict=True)
        )
        return Chunk._make([*self[:2], *taken])

    def save_dictionary(self, file: BlockFile) -> FileRef:
        return file.put([self.labels.offsets, self.labels.text, narrowed(self.counts)])

    def save(self, file: BlockFile) -> SpooledChunk:
        body = [narrowed(self.lengths), pack_bits(self.codes, self.labels.size)]
        if any(own is not None for own in self[4:]):
            starts = None if self.starts is None else np.packbits(self.starts)
            body += [ABSENT if own is None else own for own in (*self[4:7], starts)]
        weight = len(self.lengths) if self.weights is None else int(self.weights.sum())
        dictionary = self.save_dictionary(file)
        return SpooledChunk(dictionary, file.put(body), len(self.lengths), len(self.codes), weight)


class SpooledChunk(NamedTuple):
    dictionary: FileRef  # label offsets, label text, counts
    body: FileRef  # lengths, packed codes, and perhaps weights, groups, values and starts
    rows: int
    cells: int
    transactions: int

    @property
    def nbytes(self) -> int:
        """Of the body, once read. A label takes nine bytes or more."""
        return (
            self.body.size
            + 4 * self.rows
            + self.cells * (4 if self.dictionary.size > 9 << 16 else 2)
        )

    def read(self) -> Chunk:
        (offsets, text, counts), (lengths, words, *more) = self.dictionary.read(), self.body.read()
        rows = lengths.astype(np.uint32), unpack_bits(words, self.cells)
        given = [own if own.dtype != ABSENT.dtype else None for own in more]
        if given and given[-1] is not None:
            given[-1] = np.unpackbits(given[-1], count=self.cells)
        return Chunk(Labels(offsets, text), counts, *rows, *given)


class ChunkList:
    """Packed, as a RefList is."""

    def __init__(self, chunks: Iterable[SpooledChunk] = ()) -> None:
        self.dictionaries, self.bodies, self._sizes = RefList(), RefList(), array("q")
        for chunk in chunks:
            self.append(chunk)

    def append(self, chunk: SpooledChunk) -> None:
        self.dictionaries.append(chunk.dictionary)
        self.bodies.append(chunk.body)
        self._sizes.extend(chunk[2:])

    @property
    def transactions(self) -> int:
        return sum(self._sizes[2::3])

    def __len__(self) -> int:
        return len(self.bodies)

    def __getitem__(self, at: int) -> SpooledChunk:
        return SpooledChunk(
            self.dictionaries[at], self.bodies[at], *self._sizes[3 * at : 3 * at + 3]
        )

    def __iter__(self) -> Iterator[SpooledChunk]:
        return map(self.__getitem__, range(len(self)))


@dataclass(frozen=True, eq=False, repr=False)
class Spool:
    chunks: ChunkList
    folder: Path  # holds the chunks' files and nothing else
    description: str  # one line on how the source was read
    text_bytes: int  # the size of the same rows as plain basket text
    # Python sources spool a label that is not a str under a key; this turns keys back into labels.
    restore: Callable[[Labels], Labels] | None = None
    groups: Sequence[str] = ()  # by their numbers in the chunks
    names: Mapping[str, str] = field(default_factory=dict)  # that stand for codes

    @property
    def transactions(self) -> int:
        return self.chunks.transactions


def spread(chunks: int, share: float) -> list[int]:
    """About this share of the chunks, the same ones each time."""
    return sorted(random.Random(0).sample(range(chunks), min(chunks, math.ceil(chunks * share))))
