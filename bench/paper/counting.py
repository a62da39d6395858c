"""The compiled half of the level-wise T-tree: counting from a P-tree, and making candidates.

Level d holds the nodes of d items. A node's sets of children are bit masks over the items, and a
child's place in the next array is `first` for its word, plus the bits below it in that word.
"""

import cython
from cython.cimports.libc.stdint import int32_t, int64_t, uint16_t, uint64_t
from cython.cimports.tallytree.blocks.bits import popcount
from cython.cimports.tallytree.blocks.pointers import U16s
from cython.cimports.tallytree.ptree.layout import STRIDE, Header
from cython.cimports.tallytree.ptree.nodes import read_header

Level = cython.struct(
    children=cython.pointer[uint64_t],  # those that are nodes of the next level
    first_child=cython.pointer[int32_t],
    followed=cython.pointer[uint64_t],  # the children with a candidate somewhere below them
    candidates=cython.pointer[uint64_t],
    first_candidate=cython.pointer[int32_t],
    totals=cython.pointer[int32_t],
)
ONE = cython.declare(uint64_t, 1)


@cython.cfunc
def start_of(array) -> cython.p_void:
    return cython.NULL if array is None else cython.cast(cython.p_void, address_of(array))


@cython.cfunc
def address_of(array) -> cython.size_t:
    return array.ctypes.data


@cython.final
@cython.cclass
class Walker:
    """Points into the arrays of a T-tree's levels, which must not change while it is in use."""

    levels: Level[256]
    words: int64_t
    owner: object

    def __init__(self, levels):
        if len(levels) > 255:
            raise ValueError("the T-tree is too deep")
        self.owner, self.words = levels, levels[0].children.shape[1]
        for depth, level in enumerate(levels):
            to: cython.pointer[Level] = cython.address(self.levels[depth])
            to.children = cython.cast(cython.pointer[uint64_t], start_of(level.children))
            to.first_child = cython.cast(cython.pointer[int32_t], start_of(level.first_child))
            to.followed = cython.cast(cython.pointer[uint64_t], start_of(level.followed))
            to.candidates = cython.cast(cython.pointer[uint64_t], start_of(level.candidates))
            to.first_candidate = cython.cast(
                cython.pointer[int32_t], start_of(level.first_candidate)
            )
            to.totals = cython.cast(cython.pointer[int32_t], start_of(level.totals))

    def count(
        self,
        ptree: cython.const[uint16_t][::1],
        path: int32_t[::1],
        partial: int32_t[::1],
        above: uint64_t[::1],
    ):
        """Apriori-TFP: as each P-tree item leaves the stack, its partial support goes to every
        candidate that it leads and whose other items are above it."""
        depth: int64_t = 0
        item: int32_t
        root: cython.pointer[Level] = self.levels
        header = cython.declare(Header)
        at: U16s = cython.cast(U16s, cython.address(ptree[0]))
        end: U16s = at + ptree.shape[0] - 2 * STRIDE
        while at < end or depth:
            header.shared = header.added = header.weight = 0
            if at < end:
                at = read_header(at, cython.address(header))
            while depth > header.shared:
                item, depth = path[depth - 1], depth - 1
                support: int32_t = partial[depth + 1]
                partial[depth] += support
                word: int32_t = item >> 6
                bit: uint64_t = ONE << (item & 63)
                above[word] ^= bit
                self.add_word(root, word, word, bit, cython.address(above[0]), support)
            while depth < header.shared + header.added:
                item, at = at[0], at + 1
                path[depth], depth = item, depth + 1
                partial[depth] = 0
                above[item >> 6] |= ONE << (item & 63)
            partial[depth] += header.weight

    @cython.cfunc
    @cython.exceptval(check=False)
    def add_word(
        self,
        level: cython.pointer[Level],
        cell: int64_t,
        word: int32_t,
        held: uint64_t,
        above: cython.pointer[uint64_t],
        support: int32_t,
    ) -> cython.void:
        """Count and follow the children in one word of one node's masks that the row holds."""
        hits: uint64_t
        mask: uint64_t
        lower: int32_t
        if level.totals != cython.NULL:
            mask = level.candidates[cell]
            hits = mask & held
            while hits:
                level.totals[level.first_candidate[cell] + popcount(mask & (hits - 1) & ~hits)] += (
                    support
                )
                hits &= hits - 1
        hits = level.followed[cell] & held if level.followed != cython.NULL else 0
        while hits:
            mask = level.children[cell] & (hits - 1) & ~hits
            child: int64_t = (level.first_child[cell] + popcount(mask)) * self.words
            for lower in range(word + 1):
                if above[lower]:
                    self.add_word(level + 1, child + lower, lower, above[lower], above, support)
            hits &= hits - 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def find(self, items: cython.p_const_ushort, size: int32_t, skipped: int32_t) -> int64_t:
        """The node of a set less its item at `skipped`, or -1."""
        node: int64_t = 0
        level: cython.pointer[Level] = self.levels
        at: int32_t
        for at in range(size):
            if at != skipped:
                cell: int64_t = node * self.words + (items[at] >> 6)
                bit: uint64_t = ONE << (items[at] & 63)
                if not level.children[cell] & bit:
                    return -1
                node = level.first_child[cell] + popcount(level.children[cell] & (bit - 1))
                level += 1
        return node

    def nodes_of(self, sets: cython.const[uint16_t][:, ::1], size: int32_t, nodes: int32_t[::1]):
        """The node of the first `size` items of each set."""
        row: int64_t
        for row in range(sets.shape[0]):
            nodes[row] = self.find(cython.address(sets[row, 0]), size, -1)

    def extend(
        self, sets: cython.const[uint16_t][:, ::1], lowest: int32_t, masks: uint64_t[:, ::1]
    ):
        """For each set in the tree, mark the smaller items that also extend all its subsets.

        Branches below `lowest` are in other partitions, so subsets there cannot be checked.
        """
        size: int32_t = sets.shape[1]
        row: int64_t
        skipped: int32_t
        word: int32_t
        for row in range(sets.shape[0]):
            items = cython.address(sets[row, 0])
            if self.find(items, size, -1) < 0:
                continue
            last: int32_t = items[size - 1]
            for word in range(last >> 6):
                masks[row, word] = ~cython.cast(uint64_t, 0)
            masks[row, last >> 6] = (ONE << (last & 63)) - 1
            for skipped in range(size):
                if skipped == 0 and (items[1] if size > 1 else 0) < lowest:
                    continue
                node: int64_t = self.find(items, size, skipped)
                for word in range(self.words):
                    masks[row, word] &= self.levels[size - 1].children[node * self.words + word]


def harvest(
    candidates: cython.const[uint64_t][:, ::1],
    totals: cython.const[int32_t][::1],
    min_count: int32_t,
    found: int32_t[:, ::1],
):
    """Write the node, the item and the total of each candidate that is frequent."""
    at: int64_t = 0
    kept: int64_t = 0
    node: int64_t
    word: int32_t
    for node in range(candidates.shape[0]):
        for word in range(candidates.shape[1]):
            bits: uint64_t = candidates[node, word]
            while bits:
                if totals[at] >= min_count:
                    found[0, kept], found[1, kept] = node, 64 * word + popcount((bits - 1) & ~bits)
                    found[2, kept] = totals[at]
                    kept += 1
                at += 1
                bits &= bits - 1
