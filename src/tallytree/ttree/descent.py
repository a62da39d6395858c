# cython: infer_types=True
# mypy: disable-error-code="valid-type"
"""Find an itemset's node in a T-tree block.

Invariant: a node stands for a set if its unmarked items are all in the set, and the rest of the
set is among its marked ones. So only subtrees under a marked item or one of the set are entered.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint32_t

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)


@cython.final
@cython.cclass
class Nodes:
    """A support below 0 is a pointer: the node's subtree goes on in block -1 - support."""

    depths: cython.const[uint32_t][::1]
    items: cython.const[uint32_t][::1]
    supports: cython.const[int64_t][::1]
    ends: uint32_t[::1]  # of each subtree
    met: int64_t[::1]  # by depth: the items of the set that are on the path

    def __init__(self, block: Any) -> None:
        self.depths, self.items, self.supports = block
        size: int64_t = self.depths.shape[0]
        self.ends = np.empty(size, np.uint32)
        self.met = np.zeros(int(block[0].max(initial=0)) + 2, np.int64)
        for node in range(size - 1, -1, -1):
            end: int64_t = node + 1
            while end < size and self.depths[end] > self.depths[node]:
                end = self.ends[end]
            self.ends[node] = end

    def find(self, wanted: cython.const[uint32_t][::1], top: int64_t, further: list[int]) -> int:
        """The support of the set, or 0. With `top` at 0 or above, only in that node's subtree, and
        the set must then lack what lies above it. Blocks that may hold it join `further`.
        """
        node: int64_t = max(top, 0)
        stop: int64_t = self.ends[top] if top >= 0 else self.depths.shape[0]
        self.met[self.depths[node]] = 0
        while node < stop:
            depth, item = self.depths[node], self.items[node]
            held: int64_t = 0
            for k in range(wanted.shape[0]):
                held |= wanted[k] == item >> 1
            if not held and not item & 1:
                node = self.ends[node]
                continue
            self.met[depth + 1] = self.met[depth] + held
            if self.supports[node] < 0:
                further.append(-1 - self.supports[node])
            elif self.supports[node] and self.met[depth + 1] == wanted.shape[0]:
                return self.supports[node]
            node += 1
        return 0
