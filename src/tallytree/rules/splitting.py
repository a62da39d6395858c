# mypy: disable-error-code="valid-type"
"""Split itemsets into the two sides of rules, moving one item at a time to the right.

A *family* is an itemset whose items carry a role in their top two bits. It stands for the rules
that move some of its OPEN and WAITING items to the right; those that are tried now move one OPEN
item. A child moves one that passed, and leaves those before it on the left for good, so no rule is
made twice.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t, uint64_t

from tallytree.blocks.results import Itemsets
from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

ROLE_SHIFT = 30
LEFT_ROLE, RIGHT_ROLE, OPEN_ROLE, WAITING_ROLE = range(0, 1 << 32, 1 << ROLE_SHIFT)
ITEM_BITS = (1 << ROLE_SHIFT) - 1
RIGHT = cython.declare(uint32_t, RIGHT_ROLE)
OPEN = cython.declare(uint32_t, OPEN_ROLE)
WAITING = cython.declare(uint32_t, WAITING_ROLE)
ITEM = cython.declare(uint32_t, ITEM_BITS)


@cython.final
@cython.cclass
class Builder:
    """Room for itemsets, filled an item at a time."""

    offsets: int64_t[::1]
    items: uint32_t[::1]
    counts: int64_t[::1]
    sets: int64_t
    cells: int64_t

    def __init__(self, sets: int, cells: int) -> None:
        self.offsets = np.empty(sets + 1, np.int64)
        self.items = np.empty(cells + 1, np.uint32)
        self.counts = np.empty(sets, np.int64)
        self.offsets[0] = 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def put(self, item: uint32_t, wanted: cython.bint) -> cython.void:
        self.items[self.cells] = item
        self.cells += wanted

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def end(self, count: int64_t) -> cython.void:
        self.counts[self.sets] = count
        self.sets += 1
        self.offsets[self.sets] = self.cells

    def built(self) -> Any:
        offsets, counts = self.offsets.base[: self.sets + 1], self.counts.base[: self.sets]
        sets = Itemsets(offsets, self.items.base[: self.cells], counts)
        # A view would keep the unused room alive, unseen by those who count bytes.
        return sets if self.sets == self.counts.shape[0] else sets.take(slice(None))


def with_role(families: Any, role: uint32_t) -> Any:
    """How many items of each family have this role."""
    offsets: cython.const[int64_t][::1] = families.offsets
    items: cython.const[uint32_t][::1] = families.items
    result = np.zeros(families.size, np.int64)
    tally: int64_t[::1] = result
    row: int64_t
    at: int64_t
    with cython.nogil:
        for row in range(tally.shape[0]):
            for at in range(offsets[row], offsets[row + 1]):
                tally[row] += items[at] & ~ITEM == role
    return result


def sides(families: Any, right: cython.bint, chosen: Any = None) -> Any:
    """One side of the rule of each OPEN item, or of those that `chosen` marks.

    Each comes with the count of its whole itemset.
    """
    offsets: cython.const[int64_t][::1] = families.offsets
    items: cython.const[uint32_t][::1] = families.items
    counts: cython.const[int64_t][::1] = families.counts
    tried = with_role(families, OPEN)
    marks: cython.const[uint8_t][::1] = (
        np.ones(tried.sum(), np.uint8) if chosen is None else chosen.view(np.uint8)
    )
    moved = with_role(families, RIGHT) + 1
    lengths = moved if right else families.lengths() - moved
    built: Builder = Builder(marks.shape[0], int(tried @ lengths))
    candidate: int64_t = 0
    row: int64_t
    mover: int64_t
    at: int64_t
    with cython.nogil:
        for row in range(counts.shape[0]):
            for mover in range(offsets[row], offsets[row + 1]):
                if items[mover] & ~ITEM != OPEN:
                    continue
                candidate += 1
                if marks[candidate - 1]:
                    for at in range(offsets[row], offsets[row + 1]):
                        on_right: cython.bint = (items[at] & ~ITEM == RIGHT) | (at == mover)
                        built.put(items[at] & ITEM, on_right == right)
                    built.end(counts[row])
    return built.built()


def children(families: Any, spares: Any, gains: Any, most_left: int64_t) -> Any:
    """The next level's families, given two numbers for each OPEN item's rule.

    Its spare is how many more rows its antecedent could be in, and is negative if it failed. Its
    gain is the least number of rows that an antecedent gains by losing the item. An item stays on
    the left if it failed, or gains more than the mover can spare. At most `most_left` items may
    stay there for good, so those that could only move by leaving more behind WAIT.
    """
    offsets: cython.const[int64_t][::1] = families.offsets
    items: uint32_t[::1] = families.items.copy()
    counts: cython.const[int64_t][::1] = families.counts
    spare: cython.const[int64_t][::1] = spares
    gain: cython.const[int64_t][::1] = gains
    # For the family in hand: each item's spare and gain, by its place.
    own: int64_t[:, ::1] = np.empty((families.lengths().max(initial=0), 2), np.int64)
    cells = int(with_role(families, OPEN) @ families.lengths())
    built: Builder = Builder(spare.shape[0], cells)
    candidate: int64_t = 0
    row: int64_t
    mover: int64_t
    at: int64_t
    with cython.nogil:
        for row in range(counts.shape[0]):
            staying: int64_t = 0
            movable: int64_t = 0
            first: int64_t = offsets[row]
            for at in range(offsets[row], offsets[row + 1]):
                own[at - first, 1] = 0
                if items[at] & ~ITEM == OPEN:
                    items[at] &= ITEM | OPEN * (spare[candidate] >= 0)
                    own[at - first, 0], own[at - first, 1] = spare[candidate], gain[candidate]
                    candidate += 1
                staying += items[at] <= ITEM
                movable += items[at] >= OPEN
            for mover in range(offsets[row], offsets[row + 1]):
                if items[mover] & ~ITEM != OPEN:
                    continue
                movable -= 1
                if not movable or staying + movable < 2 or staying > most_left:
                    break
                behind: int64_t = staying
                hopeful: cython.bint = False
                for at in range(offsets[row], offsets[row + 1]):
                    item: uint32_t = items[at]
                    if at == mover:
                        item = item & ITEM | RIGHT
                    elif item >= OPEN:
                        item &= ITEM
                        if own[at - first, 1] <= own[mover - first, 0]:
                            item |= OPEN if behind <= most_left else WAITING
                            hopeful = True
                        behind += 1
                    built.put(item, True)
                if hopeful:
                    built.end(counts[row])
                else:
                    built.cells = built.offsets[built.sets]
                items[mover] &= ITEM
                staying += 1
    return built.built()


def pick_subsets(rules: Any, owners: Any, choices: Any, one_fewer: cython.bint) -> Any:
    """For each choice, a subset of its rule's antecedent, then that subset with the consequent.

    A choice is a mask of the items to keep, or with `one_fewer` the place of the item to drop.
    """
    left_offsets: cython.const[int64_t][::1] = rules.antecedent.offsets
    left: cython.const[uint32_t][::1] = rules.antecedent.items
    right_offsets: cython.const[int64_t][::1] = rules.consequent.offsets
    right: cython.const[uint32_t][::1] = rules.consequent.items
    rule_of: cython.const[int64_t][::1] = owners
    choice_of: cython.const[int64_t][::1] = choices
    built: Builder = Builder(2 * len(owners), 2 * int(rules.lengths()[owners].sum()))
    row: int64_t
    at: int64_t
    with cython.nogil:
        for row in range(rule_of.shape[0]):
            rule: int64_t = rule_of[row]
            choice: uint64_t = choice_of[row]
            start: int64_t = built.cells
            for at in range(left_offsets[rule + 1] - left_offsets[rule]):
                kept: cython.bint = at != choice_of[row] if one_fewer else choice >> at & 1
                built.put(left[left_offsets[rule] + at], kept)
            stop: int64_t = built.cells
            built.end(0)
            for at in range(right_offsets[rule], right_offsets[rule + 1]):
                while start < stop and built.items[start] < right[at]:
                    built.put(built.items[start], True)
                    start += 1
                built.put(right[at], True)
            for at in range(start, stop):
                built.put(built.items[at], True)
            built.end(0)
    return built.built()


def both_sides(rules: Any) -> Any:
    """Each rule's itemset."""
    left_offsets: cython.const[int64_t][::1] = rules.antecedent.offsets
    left: cython.const[uint32_t][::1] = rules.antecedent.items
    right_offsets: cython.const[int64_t][::1] = rules.consequent.offsets
    right: cython.const[uint32_t][::1] = rules.consequent.items
    counts: cython.const[int64_t][:] = rules.counts
    built: Builder = Builder(rules.size, left.shape[0] + right.shape[0])
    row: int64_t
    at: int64_t
    with cython.nogil:
        for row in range(counts.shape[0]):
            start: int64_t = left_offsets[row]
            for at in range(right_offsets[row], right_offsets[row + 1]):
                while start < left_offsets[row + 1] and left[start] < right[at]:
                    built.put(left[start], True)
                    start += 1
                built.put(right[at], True)
            for at in range(start, left_offsets[row + 1]):
                built.put(left[at], True)
            built.end(counts[row])
    return built.built()
