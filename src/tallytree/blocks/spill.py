"""The one way past the budget: scatter into buckets on disk, then take one bucket at a time.

Counting labels, grouping order lines and looking up supports scatter by hash; sorting scatters
by range.
"""

import threading
import weakref
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.files import Array, BlockFile, FileRef
from tallytree.blocks.pieces import by_part
from tallytree.blocks.results import Itemsets, Rules
from tallytree.blocks.spool import narrowed
from tallytree.resources.scratch import Scratch

LISTED_BLOCKS = 32


class Buckets:
    """Numbered lists of blocks in one scratch file. Threads may share it.

    The file goes when this is closed or dropped, whatever references to blocks are left.
    """

    def __init__(self, scratch: Scratch) -> None:
        self._file = BlockFile(folder := scratch.subfolder("spill"))
        self.close: Callable[[], object] = weakref.finalize(
            self, _discard, self._file, folder, scratch
        )
        self._lock = threading.Lock()
        # Offsets and sizes, flat: of the latest blocks, and of blocks that list the earlier ones.
        self._places: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))
        self._lists: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))
        self._sizes: Counter[int] = Counter()

    def add(self, bucket: int, arrays: Sequence[Array]) -> None:
        with self._lock:
            ref = self._file.put(arrays)
            self._sizes[bucket] += ref.size
            (places := self._places[bucket]).extend(ref[1:])
            if len(places) >= 2 * max(LISTED_BLOCKS, len(self._lists.get(bucket, ())) // 2):
                self._lists[bucket].extend(self._file.put([np.array(places)])[1:])
                del self._places[bucket]

    def scatter(self, block: Itemsets | Rules, buckets: NDArray[np.uint8]) -> None:
        """Add each row to its bucket."""
        for bucket, piece in by_part(block, buckets):  # type: ignore[type-var]
            self.add(bucket, piece.arrays())

    def numbers(self) -> list[int]:
        """The buckets that hold anything, in order."""
        return sorted(self._sizes)

    def size(self, bucket: int) -> int:
        return self._sizes[bucket]

    def refs(self, bucket: int) -> Iterator[FileRef]:
        earlier, latest = (list(own.get(bucket, ())) for own in (self._lists, self._places))
        for listed in self._refs(earlier):
            yield from self._refs(listed.read()[0].tolist())
        yield from self._refs(latest)

    def _refs(self, places: list[int]) -> Iterator[FileRef]:
        return map(FileRef, repeat(self._file.path), places[::2], places[1::2])

    def read(self, bucket: int) -> Iterator[list[Array]]:
        """The bucket's blocks, in the order in which they were added."""
        for ref in self.refs(bucket):
            yield ref.read()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _discard(file: BlockFile, folder: Path, scratch: Scratch) -> None:
    file.close()
    scratch.discard(folder)


class NarrowBuckets(Buckets):
    """Integers take the fewest bytes that hold them, and offsets are kept as lengths."""

    def add(self, bucket: int, arrays: Sequence[Array]) -> None:
        stored, forms = [], []
        for values in arrays:
            kind, summed = values.dtype, False
            if kind.kind in "iu" and kind.itemsize > 1 and len(values) and values.min() >= 0:
                if (
                    values[0] == 0 < values[-1]
                    and (steps := np.diff(values.astype(np.int64, copy=False))).min() >= 0
                ):
                    values, summed = steps, True
                values = narrowed(values)
            stored.append(values)
            forms += [ord(kind.char), summed]
        super().add(bucket, [*stored, np.array(forms, np.uint8)])

    def read(self, bucket: int) -> Iterator[list[Array]]:
        for *stored, forms in super().read(bucket):
            yield list(
                map(_widened, stored, forms[::2].tolist(), forms[1::2].tolist(), strict=True)
            )


def _widened(values: Array, kind: int, summed: bool) -> Array:
    if not summed:
        return values.astype(chr(kind), copy=False)
    sums = np.zeros(len(values) + 1, chr(kind))
    np.cumsum(values, dtype=sums.dtype, out=sums[1:])
    return sums
