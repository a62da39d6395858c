"""The top three levels of some T-tree branches, as counting finds them before any cut."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.ragged import join_ragged


class PairTable(NamedTuple):
    """Item first + i has the entries from firsts[i] on: itself, and then its frequent pairs.

    Entry e has the frequent triples from starts[e] on, once those are counted. A partner or a third
    that is in all rows of its entry's parent is a perfect extension, and takes no further part.
    """

    first: int
    firsts: Array  # int64; an item that is not mined has no entries
    partners: Array  # uint16
    supports: Array  # uint32
    starts: Array  # int64
    thirds: Array  # uint16: the third item, as the position of its pair among the item's pairs
    counts: Array  # uint32

    @classmethod
    def of_pairs(cls, items: range, pairs: Array, supports: Array, mined: Array) -> PairTable:
        """`pairs` has the supports of the frequent pairs below its diagonal."""
        own = slice(items.start, items.stop)
        lines = np.column_stack([supports[own].astype(np.uint32), pairs[own, : items.stop]])
        lines[~mined[own]] = 0
        places = np.flatnonzero(lines)
        firsts = np.searchsorted(places, np.arange(len(items) + 1) * lines.shape[1])
        partners = (places % lines.shape[1] - 1).astype(np.uint16)
        none = np.zeros(len(places) + 1, np.int64), partners[:0], np.zeros(0, np.uint32)
        return cls(items.start, firsts, partners, lines.ravel()[places], *none)

    @classmethod
    def join(cls, tables: Sequence[PairTable]) -> PairTable:
        """Of consecutive items."""
        firsts, partners = join_ragged([(own.firsts, own.partners) for own in tables])
        starts, thirds = join_ragged([(own.starts, own.thirds) for own in tables])
        supports, counts = (np.concatenate([own[at] for own in tables]) for at in (3, 6))
        return cls(tables[0].first, firsts, partners, supports, starts, thirds, counts)

    @property
    def items(self) -> range:
        return range(self.first, self.first + len(self.firsts) - 1)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self[1:])

    def section(self, start: int, stop: int) -> PairTable:
        """Of the items from first + start."""
        firsts = self.firsts[start : stop + 1]
        starts = self.starts[firsts[0] : firsts[-1] + 1]
        entries, triples = slice(firsts[0], firsts[-1]), slice(starts[0], starts[-1])
        return PairTable(
            self.first + start,
            firsts - firsts[0],
            self.partners[entries],
            self.supports[entries],
            starts - starts[0],
            self.thirds[triples],
            self.counts[triples],
        )


def triangle(sides: Array) -> Array:
    """The pairs among so many things."""
    return sides * (sides - 1) // 2


def sums_between(values: Array, offsets: Array) -> Array:
    return np.diff(np.append(0, np.cumsum(values, dtype=np.int64))[offsets])
