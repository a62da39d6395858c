# cython: infer_types=True
# mypy: disable-error-code="valid-type, attr-defined, has-type, operator"
"""Dense rows as tiles: for some thousand rows, a bitmap of each item.

A tile is its scale, and then the bitmaps, which are equally long. Each of its bits weighs
2**scale, so a row has a bit at each scale that is set in its weight.
"""

from collections.abc import Callable
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint32_t, uint64_t
from cython.cimports.tallytree.blocks.bits import lowest_bit
from cython.cimports.tallytree.blocks.pointers import U32s, U64s
from cython.cimports.tallytree.ptree.layout import ROW_HEAD

from tallytree.errors import require_compiled
from tallytree.resources.system import arena

require_compiled(cython.compiled, __name__)

SCALES = 32


@cython.final
@cython.cclass
class Tiler:
    """`deliver` gets each tile, as 16-bit cells."""

    deliver: object
    open: uint64_t[:, :, ::1]  # by scale, word and item, so that a row's bits lie together
    filled: int64_t[::1]

    def __init__(self, width: int, words: int, deliver: Callable[[Any], None]) -> None:
        self.open = arena(8 * SCALES * words * width).view(np.uint64).reshape(SCALES, words, width)
        self.filled, self.deliver = np.zeros(SCALES, np.int64), deliver

    def add(self, cells: uint32_t[::1]) -> None:
        """Take decoded rows."""
        with cython.nogil:
            at = 0
            while at < cells.shape[0]:
                length: int64_t = cells[at]
                weight: uint64_t = cells[at + 1] if length else 0
                items: U32s = cython.address(cells[at]) + ROW_HEAD
                while weight:
                    scale: int64_t = lowest_bit(weight)
                    word: U64s = cython.address(self.open[scale, self.filled[scale] >> 6, 0])
                    bit: uint64_t = cython.cast(uint64_t, 1) << (self.filled[scale] & 63)
                    for k in range(length):
                        word[items[k]] |= bit
                    self.filled[scale] += 1
                    if self.filled[scale] == 64 * self.open.shape[1]:
                        with cython.gil:
                            self.flush(scale)
                    weight &= weight - 1
                at += ROW_HEAD + length

    def flush(self, scale: int64_t) -> None:
        words = np.asarray(self.open)[scale, : (self.filled[scale] + 63) // 64]
        self.deliver(np.concatenate([[np.uint64(scale)], words.T], axis=None).view(np.uint16))
        words[:], self.filled[scale] = 0, 0

    def finish(self) -> None:
        for scale in np.flatnonzero(self.filled).tolist():
            self.flush(scale)
