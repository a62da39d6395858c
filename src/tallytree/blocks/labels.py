"""Item labels as two arrays, so that millions of them cost no Python objects."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.ragged import take_ragged


class Labels(NamedTuple):
    """Label i is the UTF-8 text[offsets[i]:offsets[i + 1]].

    `objects` holds the labels as they went in, where a Python source gave any that is not a str.
    """

    offsets: NDArray[np.int64]
    text: NDArray[np.uint8]
    objects: Sequence[Hashable] | None = None

    @classmethod
    def of(cls, texts: Iterable[str]) -> Labels:
        encoded = [text.encode() for text in texts]
        offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        return cls(offsets, np.frombuffer(b"".join(encoded), np.uint8))

    @classmethod
    def of_block(cls, block: Sequence[NDArray[Any]]) -> Labels:
        return cls(block[0], block[1])

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.text.nbytes

    def take(self, codes: NDArray[np.integer]) -> Labels:
        objects = None if self.objects is None else [self.objects[code] for code in codes]
        return Labels(*take_ragged(self.offsets, self.text, codes), objects)

    def section(self, start: int, stop: int) -> Labels:
        """The labels from `start` up to `stop`, without copying their text."""
        offsets = self.offsets[start : stop + 1]
        objects = None if self.objects is None else self.objects[start:stop]
        return Labels(offsets - offsets[0], self.text[offsets[0] : offsets[-1]], objects)

    def texts(self) -> list[str]:
        text = self.text.tobytes()
        return [text[start:end].decode() for start, end in pairwise(self.offsets.tolist())]

    def values(self) -> Sequence[Hashable]:
        """The labels as Python callers get them back."""
        return self.texts() if self.objects is None else self.objects
