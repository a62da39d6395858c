# cython: infer_types=True
# mypy: disable-error-code="valid-type, attr-defined, has-type"
"""What every counting strategy shares: the arena, the path from the root, and the T-tree written.

The path holds the current itemset. A perfect extension, an item that is in all of its rows, is on
the path with a mark: the node then stands for the itemset plus any choice of the marked items.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, intptr_t, uint8_t, uint32_t
from cython.cimports.tallytree.blocks.pointers import I64s, U32s
from cython.cimports.tallytree.ttree.node import LAST_BIT, Node
from cython.cimports.tallytree.ttree.search import Counts

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

STRATEGIES = ("cost", "pairs", "occurrences", "masks", "bitmaps")
FORCED_STRATEGY = "cost"  # tests force each of the others
SHAPES = (128, 128)  # (required items, extensions) counted in an array; larger ones go to Python
SUPPORT_CLASSES = 128 * 57


class ArenaFull(Exception):
    """The branch does not fit in memory, and must be partitioned again."""


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def support_class(support: int64_t) -> int64_t:
    """Supports rounded down to eight significant bits, numbered in order."""
    shift = 0
    while support >> shift >= 256:
        shift += 1
    return 128 * shift + (support >> shift)


@cython.ccall
@cython.nogil
@cython.exceptval(check=False)
def least_in_class(number: int64_t) -> int64_t:
    return number if number < 256 else (number % 128 + 128) << (number // 128 - 1)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def sort_by_count(node: cython.pointer[Node]) -> cython.void:
    """Most frequent first, which keeps the rarer items' subtrees small. For narrow nodes."""
    for j in range(1, node.leading_count):
        label_id, count, slot = node.label_ids[j], node.counts[j], node.slots[j]
        k = j
        while k and node.counts[k - 1] < count:
            node.label_ids[k], node.counts[k] = node.label_ids[k - 1], node.counts[k - 1]
            node.slots[k] = node.slots[k - 1]
            k -= 1
        node.label_ids[k], node.counts[k], node.slots[k] = label_id, count, slot


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def list_frequent(counts: Counts, span: int64_t, least: int64_t, items: U32s) -> int64_t:
    """How many of the first `span` items have the `least` count. `items` needs a spare cell."""
    frequent = cython.declare(int64_t[8])
    found: int64_t = 0
    for first in range(0, span - 7, 8):
        for k in range(8):  # loads first: a load waits for the stores before it
            frequent[k] = counts[first + k] >= least
        for k in range(8):
            items[found] = first + k
            found += frequent[k]
    for k in range(span - span % 8, span):
        items[found] = k
        found += counts[k] >= least
    return found


@cython.cclass
class NodeSink:
    """What a search calls out to, from time to time."""

    @cython.ccall
    def flush(self, runs: int64_t, items: int64_t) -> object:
        """Take so many of each from the output arrays."""

    @cython.ccall
    def add_shape(self, required: int64_t, extensions: int64_t, count: int64_t) -> object:
        """Count nodes too long for the array of shapes."""

    @cython.ccall
    def check(self, nodes: int64_t) -> object:
        """Raise if the search should stop, after so many nodes."""


# These take the GIL, so that no hot function has to touch it.


@cython.cfunc
@cython.with_gil
def overflow() -> cython.int:
    raise ArenaFull


@cython.cfunc
@cython.with_gil
def flush(sink: NodeSink, runs: int64_t, items: int64_t) -> cython.int:
    sink.flush(runs, items)
    return 0


@cython.cfunc
@cython.with_gil
def add_shape(sink: NodeSink, required: int64_t, extensions: int64_t, count: int64_t) -> cython.int:
    sink.add_shape(required, extensions, count)
    return 0


@cython.cfunc
@cython.with_gil
def check(sink: NodeSink, nodes: int64_t) -> cython.int:
    sink.check(nodes)
    return 0


@cython.final
@cython.cclass
class Search:
    """One depth-first search. `writer` has the query and the output arrays."""

    def __init__(self, writer: Any, space: uint8_t[::1], longest: int64_t) -> None:
        self.sink, self.space, query = writer, space, writer.query
        self.arena, self.capacity = cython.address(space[0]), space.shape[0]
        self.min_count, self.min_len = writer.standing.min_count, query.min_len
        self.max_len = min(query.max_len or longest, longest)
        self.strategy = STRATEGIES.index(FORCED_STRATEGY)
        self.closed, self.maximal = query.kind == "closed", query.kind == "maximal"
        self.keeps_rarer_items = query.keeps_rarer_items
        self.expanding, self.counting = query.kind == "all", query.count_only
        self.sizes_only = self.expanding and self.counting and not query.top
        self.stack = cython.cast(U32s, self.take(4 * longest + 4))
        self.required = cython.cast(U32s, self.take(4 * longest + 8))  # unmarked items, by depth
        self.required[0] = 0

        depths: uint32_t[::1] = writer.depths
        items: uint32_t[::1] = writer.items
        supports: int64_t[::1] = writer.supports
        shapes: int64_t[:, ::1] = writer.shapes
        self.out_depths, self.out_items = cython.address(depths[0]), cython.address(items[0])
        self.out_supports = cython.address(supports[0])
        self.most_runs, self.most_items = supports.shape[0], items.shape[0]
        self.shapes = cython.address(shapes[0, 0])
        if query.top:
            best: cython.double[::1] = writer.best
            self.best, self.top = cython.address(best[0]), query.top
            self.best_floor = support_class(self.min_count)
            self.best_total = np.sum(writer.best[self.best_floor :])

    def start_at(self, path: cython.const[uint32_t][::1]) -> None:
        """Take over a path, as `path` returned it."""
        for at in range(path.shape[0]):
            self.stack[at] = path[at]
            self.required[at + 1] = self.required[at] + (path[at] & 1 == 0)
        self.depth, self.written = path.shape[0], 0

    def totals(self) -> tuple[int, int, int]:
        """The runs and items that wait in the output arrays, and the nodes that were visited."""
        return self.runs, self.filled, self.nodes

    def path(self) -> Any:
        """Each item on the path as twice its label_id, plus one if it is marked."""
        return np.array([self.stack[at] for at in range(self.depth)], np.uint32)

    def absorb_at_root(
        self, support: int64_t, label_ids: Any, counts: Any, leading_count: int64_t
    ) -> Any:
        """`absorb_perfect_extensions` for rows on disk. The positions of the items that stay."""
        slots = np.arange(len(label_ids) + 1, dtype=np.uint32)
        slots_view: uint32_t[::1] = slots
        ids_view: uint32_t[::1] = np.append(label_ids, np.uint32(0))
        counts_view: int64_t[::1] = np.append(counts, 0)
        node = cython.declare(Node)
        node.support, node.width, node.leading_count = support, len(label_ids), leading_count
        node.label_ids, node.counts = cython.address(ids_view[0]), cython.address(counts_view[0])
        node.slots = cython.address(slots_view[0])
        return slots[: node.width if self.absorb_perfect_extensions(cython.address(node)) else 0]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def take(self, size: int64_t) -> intptr_t:
        """The address of bytes from the arena, given back by setting `used` to what it was."""
        start = self.used
        self.used += (size + 15) & -16
        if self.used > self.capacity:
            overflow()
        return cython.cast(intptr_t, self.arena + start)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def reserve(self, node: cython.pointer[Node], width: int64_t) -> cython.int:
        """Give `node` room for `width` items, and one spare for loops that write before testing."""
        node.counts = cython.cast(I64s, self.take(16 * (width + 1)))
        node.label_ids = cython.cast(U32s, node.counts + width + 1)
        node.slots = node.label_ids + width + 1
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def spend(self, work: int64_t) -> cython.int:
        """Look up every few hundredths of a second, for Ctrl-C and the limits."""
        self.work += work + 32
        if self.work > 1 << 25:
            self.work = 0
            check(self.sink, self.nodes)
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def enter(self, label_id: uint32_t) -> cython.void:
        self.stack[self.depth] = label_id << 1
        self.required[self.depth + 1] = self.required[self.depth] + 1
        self.depth += 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def enter_all(
        self, label_ids: cython.pointer[cython.const[uint32_t]], picks: U32s, count: int64_t
    ) -> cython.void:
        stack, required = self.stack + self.depth, self.required + self.depth
        before = required[0]
        for k in range(count):
            stack[k], required[k + 1] = label_ids[picks[k]] << 1, before + k + 1
        self.depth += count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def extend(self, label_id: uint32_t) -> cython.void:
        """A perfect extension is in every closed set below, and in no generator."""
        if self.keeps_rarer_items:
            self.enter(label_id)
        elif self.expanding:
            self.stack[self.depth] = label_id << 1 | 1
            self.required[self.depth + 1] = self.required[self.depth]
            self.depth += 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def leave(self, depth: int64_t) -> cython.void:
        self.depth, self.written = depth, min(self.written, depth)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def report(self, support: int64_t) -> cython.int:
        """The path is a result."""
        if self.depth < self.min_len or self.required[self.depth] > self.max_len:
            return 0
        if support < self.min_count:  # the threshold has risen since this node was counted
            return 0
        self.tally(0, 1)
        if not self.counting:
            self.write_path(support)
        if self.top:
            self.raise_threshold(support)
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def tally(self, added: int64_t, count: int64_t) -> cython.int:
        """Count `count` nodes that each have `added` more items than the path."""
        self.nodes += 1
        required = self.required[self.depth] + added
        extensions = self.depth - self.required[self.depth]
        if (required | extensions) < 128:
            self.shapes[128 * required + extensions] += count
        else:
            add_shape(self.sink, required, extensions, count)
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def write_path(self, support: int64_t) -> cython.int:
        """Write the part of the path that this block lacks, as one run."""
        if self.runs == self.most_runs or self.filled + self.depth > self.most_items:
            flush(self.sink, self.runs, self.filled)
            self.runs = self.filled = self.written = 0
        first, last = min(self.written, self.depth - 1), self.depth - 1
        out, stack = self.out_items + self.filled - first, self.stack
        for depth in range(first, last):
            out[depth] = stack[depth]
        out[last] = stack[last] | cython.cast(uint32_t, 1) << LAST_BIT
        self.out_depths[self.runs], self.out_supports[self.runs] = first, support
        self.runs += 1
        self.filled += self.depth - first
        self.written = self.depth
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def raise_threshold(self, support: int64_t) -> cython.void:
        """Raise min_count as far as `top` of the results so far would still pass."""
        required: int64_t = self.required[self.depth]
        extensions = self.depth - required
        fewest = max(self.min_len - required, 0)
        ways: cython.double = 1
        for k in range(min(fewest, extensions - fewest)):
            ways = min(ways * (extensions - k) / (k + 1), self.top)
        results: cython.double = 0
        for k in range(fewest, min(extensions, self.max_len - required) + 1):
            results = min(results + ways, self.top)
            ways = ways * (extensions - k) / (k + 1)
        self.best[support_class(support)] += results
        self.best_total += results
        while self.best_total - self.best[self.best_floor] >= self.top:
            self.best_total -= self.best[self.best_floor]
            self.best_floor += 1
            self.min_count = least_in_class(self.best_floor)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def needs_rows(self, leading_count: int64_t, width: int64_t, deeper: int64_t) -> cython.bint:
        """Whether a node, `deeper` items below the path, has more to tell than its own counts."""
        room = self.max_len - self.required[self.depth] - deeper
        return leading_count > 0 and width > 1 and room > (0 if self.keeps_rarer_items else 1)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def absorb_perfect_extensions(self, node: cython.pointer[Node]) -> cython.int:
        """Move the node's perfect extensions to the path, and report it as its kind demands.

        Returns whether a strategy must go on with the node's rows.
        """
        for k in range(node.leading_count, node.width):
            if node.counts[k] == node.support:
                return 0  # all that lies below is found, with this witness, in another branch
        kept: int64_t = 0
        for k in range(node.width):
            if node.counts[k] == node.support:
                self.extend(node.label_ids[k])
            else:
                node.label_ids[kept], node.counts[kept] = node.label_ids[k], node.counts[k]
                node.slots[kept] = node.slots[k]
                kept += 1
        node.leading_count -= node.width - kept
        node.width = kept
        if not (self.maximal and kept):
            self.report(node.support)
        if self.depth + node.leading_count < self.min_len:
            return 0
        if self.needs_rows(node.leading_count, kept, 0):
            return 1
        depth = self.depth
        for k in range(node.leading_count if self.required[depth] < self.max_len else 0):
            self.enter(node.label_ids[k])
            self.report(node.counts[k])
            self.leave(depth)
        return 0
