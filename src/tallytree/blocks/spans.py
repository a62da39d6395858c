"""Pieces of one text, as every reader hands its cells on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.labels import Labels
from tallytree.blocks.ragged import copy_runs


class Spans(NamedTuple):
    """Span i is text[starts[i] + skip:ends[i]]. With `skip`, one array of cuts serves as both."""

    text: NDArray[np.uint8]
    starts: NDArray[np.uint32]
    ends: NDArray[np.uint32]
    skip: int = 0

    @classmethod
    def between(cls, offsets: NDArray[np.integer], text: NDArray[np.uint8]) -> Spans:
        cuts = offsets.astype(np.uint32, copy=False)
        return cls(text, cuts[:-1], cuts[1:])

    @classmethod
    def of(cls, labels: Labels) -> Spans:
        return cls.between(labels.offsets, labels.text)

    @classmethod
    def of_numbers(cls, numbers: NDArray[Any]) -> Spans:
        """The raw bytes of each number."""
        cuts = np.arange(0, numbers.nbytes + 1, numbers.itemsize, dtype=np.uint32)
        return cls.between(cuts, np.ascontiguousarray(numbers).view(np.uint8))

    @property
    def size(self) -> int:
        return len(self.starts)

    def lengths(self) -> NDArray[np.uint32]:
        return self.ends - self.starts - np.uint32(self.skip)

    def take(self, which: NDArray[Any] | slice) -> Spans:
        if not isinstance(which, slice) and which.dtype.kind == "i":  # several times quicker
            return Spans(self.text, self.starts.take(which), self.ends.take(which), self.skip)
        return Spans(self.text, self.starts[which], self.ends[which], self.skip)

    def subset(self, places: NDArray[np.integer]) -> Spans:
        """For places that strictly ascend, and are often all of them."""
        return self if len(places) == self.size else self.take(places)

    def bytes_at(self, at: int) -> bytes:
        return self.text[(int(self.starts[at]) + self.skip) % 2**32 : self.ends[at]].tobytes()

    def labels(self) -> Labels:
        """A copy, end to end."""
        lengths, starts = self.lengths().astype(np.int64), self.starts + np.uint32(self.skip)
        offsets = np.cumulative_sum(lengths, include_initial=True)
        text = np.empty(offsets[-1], np.uint8)
        copy_runs(self.text, starts.astype(np.int64), text, offsets, lengths)
        return Labels(offsets, text)


class Coded(NamedTuple):
    """Cell i is values[codes[i]]. What is asked of each cell is then asked once of each value."""

    values: Spans
    codes: NDArray[np.int32]

    def take(self, which: NDArray[Any] | slice) -> Spans:
        return self.values.take(self.codes[which])

    def subset(self, places: NDArray[np.integer]) -> Spans:
        return self.take(places)


Cells = Spans | Coded
EVERY = slice(None)


def differs_from_last(numbers: NDArray[np.integer]) -> NDArray[np.bool_]:
    differs = np.ones(len(numbers), np.bool_)
    np.not_equal(numbers[1:], numbers[:-1], out=differs[1:])
    return differs


def working_bytes(text_bytes: int, cells: int) -> int:
    """The most that it takes to make a chunk of these cells, which is when all are different."""
    return 3 * text_bytes + 46 * cells
