"""The one way past the budget: scatter into buckets on disk, then take one bucket at a time.

Counting labels, grouping order lines and looking up supports scatter by hash; sorting scatters
by range.
"""

from __future__ import annotations

import threading
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.files import Array, BlockFile, FileRef
from tallytree.blocks.pieces import by_part
from tallytree.blocks.results import Itemsets, Rules
from tallytree.resources.scratch import Scratch


class Buckets:
    """Numbered lists of blocks in one scratch file, which goes on closing. Threads may share it."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._folder = scratch.subfolder("spill")
        self._file = BlockFile(self._folder)
        self._lock = threading.Lock()
        # Offset and size of each block, flat, because there can be millions.
        self._places: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))

    def add(self, bucket: int, arrays: Sequence[Array]) -> None:
        with self._lock:
            self._places[bucket].extend(self._file.put(arrays)[1:])

    def scatter(self, block: Itemsets | Rules, buckets: NDArray[np.uint8]) -> None:
        """Add each row to its bucket."""
        for bucket, piece in by_part(block, buckets):  # type: ignore[type-var]
            self.add(bucket, piece.arrays())

    def numbers(self) -> list[int]:
        """The buckets that hold anything, in order."""
        return sorted(self._places)

    def size(self, bucket: int) -> int:
        return sum(self._places.get(bucket, array("q"))[1::2])

    def refs(self, bucket: int) -> Iterator[FileRef]:
        places = self._places.get(bucket, array("q"))
        for offset, size in zip(places[::2], places[1::2], strict=True):
            yield FileRef(self._file.path, offset, size)

    def read(self, bucket: int) -> Iterator[list[Array]]:
        """The bucket's blocks, in the order in which they were added."""
        return (ref.read() for ref in self.refs(bucket))

    def close(self) -> None:
        self._file.close()
        self._scratch.discard(self._folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
