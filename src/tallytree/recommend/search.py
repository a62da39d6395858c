# mypy: disable-error-code="valid-type"
"""Rules under a trie of their antecedents, searched for the best items for each basket.

A rule's *keys* are KEYS floats, compared in order, higher first. The last one only chooses between
rules for one item; items that tie on the others go in the order of their codes.
"""

from typing import Any

import cython
import numpy as np
from cython import double
from cython.cimports.libc.stdint import int32_t, int64_t, uint32_t
from cython.cimports.libc.string import memcpy, memmove

from tallytree.errors import require_compiled
from tallytree.resources.workers import check_stop

require_compiled(cython.compiled, __name__)

# A pick is a rule's keys, the item, and the rule's number. An empty one is all -inf.
KEY_COLUMNS, ITEM_COLUMN, RULE_COLUMN, PICK_COLUMNS = 5, 5, 6, 7
KEYS = cython.declare(cython.int, KEY_COLUMNS)
ITEM = cython.declare(cython.int, ITEM_COLUMN)
RULE = cython.declare(cython.int, RULE_COLUMN)
PICK = cython.declare(cython.int, PICK_COLUMNS)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compare(ours: cython.p_const_double, theirs: cython.p_const_double) -> cython.int:
    key: cython.int
    for key in range(KEYS - 1):
        if ours[key] != theirs[key]:
            return 1 if ours[key] > theirs[key] else -1
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _first_from(
    values: cython.pointer[cython.const[uint32_t]], low: int64_t, high: int64_t, least: uint32_t
) -> int64_t:
    """The first place in an ascending run whose value is at least `least`."""
    while low < high:
        middle: int64_t = (low + high) >> 1
        if values[middle] < least:
            low = middle + 1
        else:
            high = middle
    return low


def best_below(parents: Any, nodes: Any, keys: Any) -> Any:
    """For each node, the rule with the highest keys in its subtree. Parents come first."""
    parent: cython.const[int32_t][::1] = parents
    node_of: cython.const[int32_t][::1] = nodes
    key: cython.const[double][:, ::1] = keys
    result = np.full(len(parents), -1, np.int32)
    best: int32_t[::1] = result
    step: int64_t
    with cython.nogil:
        # Each rule is offered to its node, and then each node's best to its parent.
        for step in range(node_of.shape[0] + parent.shape[0] - 1):
            child: int64_t = node_of.shape[0] + parent.shape[0] - 1 - step
            rule: int32_t = step if step < node_of.shape[0] else best[child]
            node: int32_t = node_of[step] if step < node_of.shape[0] else parent[child]
            if (
                best[node] < 0
                or _compare(cython.address(key[rule, 0]), cython.address(key[best[node], 0])) > 0
            ):
                best[node] = rule
    return result


@cython.final
@cython.cclass
class ShardSearch:
    """Walks only the antecedents that are in a basket, and whose subtree could still be picked."""

    steps = cython.declare(int64_t, visibility="readonly")  # nodes and rules looked at
    first_child: cython.const[int32_t][::1]
    child_item: cython.const[uint32_t][::1]
    child: cython.const[int32_t][::1]
    best: cython.const[int32_t][::1]
    first_rule: cython.const[int32_t][::1]
    keys: cython.const[double][:, ::1]
    right_offsets: cython.const[int64_t][::1]
    right: cython.const[uint32_t][::1]
    numbered_from: int64_t
    basket: cython.pointer[cython.const[uint32_t]]
    basket_size: int64_t
    picks: cython.p_double  # of the basket, best first
    top: int64_t

    def __init__(self, shard: Any, numbered_from: int) -> None:
        self.first_child, self.child_item = shard.first_child, shard.child_item
        self.child, self.best, self.first_rule = shard.child, shard.best, shard.first_rule
        self.keys = shard.keys.reshape(-1, KEYS)
        self.right_offsets, self.right = shard.right_offsets, shard.right
        self.numbered_from = numbered_from

    def improve(self, baskets: Any, picks: double[:, :, ::1]) -> None:
        """Bring each basket's picks up to date with this shard's rules."""
        offsets: cython.const[int64_t][::1] = baskets.offsets
        items: cython.const[uint32_t][::1] = baskets.items
        checked: int64_t = self.steps
        row: int64_t
        self.top = picks.shape[1]
        with cython.nogil:
            for row in range(picks.shape[0]):
                self.basket_size = offsets[row + 1] - offsets[row]
                if self.basket_size:
                    self.basket = cython.address(items[offsets[row]])
                    self.picks = cython.address(picks[row, 0, 0])
                    self._visit(0, 0)
                if self.steps - checked > 1 << 20:
                    checked = self.steps
                    with cython.gil:
                        check_stop()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _visit(self, node: int32_t, at: int64_t) -> cython.void:
        """Offer the node's rules, then go on to its children among the basket's items from `at`."""
        last: cython.p_double = self.picks + PICK * (self.top - 1)
        rule: int64_t
        place: int64_t
        self.steps += 1
        if _compare(cython.address(self.keys[self.best[node], 0]), last) < 0:
            return
        for rule in range(self.first_rule[node], self.first_rule[node + 1]):
            self.steps += 1
            if self.keys[rule, 0] < last[0]:
                break
            if _compare(cython.address(self.keys[rule, 0]), last) >= 0:
                for place in range(self.right_offsets[rule], self.right_offsets[rule + 1]):
                    self._offer(self.right[place], rule)
        place = self.first_child[node]
        end: int64_t = self.first_child[node + 1]
        while place < end and at < self.basket_size:
            if self.child_item[place] < self.basket[at]:
                place = _first_from(cython.address(self.child_item[0]), place, end, self.basket[at])
            elif self.child_item[place] > self.basket[at]:
                at = _first_from(self.basket, at, self.basket_size, self.child_item[place])
            else:
                at += 1
                self._visit(self.child[place], at)
                place += 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _offer(self, item: uint32_t, rule: int64_t) -> cython.void:
        at: int64_t = _first_from(self.basket, 0, self.basket_size, item)
        if at < self.basket_size and self.basket[at] == item:
            return
        keys: cython.p_const_double = cython.address(self.keys[rule, 0])
        # It has to beat the item's own pick, or else the first that is empty, or else the last.
        old: int64_t = 0
        while old < self.top - 1 and 0 <= self.picks[PICK * old + ITEM] != item:
            old += 1
        new: int64_t = old + 1
        while new and self._beats(keys, item, self.picks + PICK * (new - 1)):
            new -= 1
        if new <= old:
            pick: cython.p_double = self.picks + PICK * new
            memmove(pick + PICK, pick, 8 * PICK * (old - new))
            memcpy(pick, keys, 8 * KEYS)
            pick[ITEM], pick[RULE] = item, self.numbered_from + rule

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _beats(
        self, keys: cython.p_const_double, item: uint32_t, pick: cython.p_double
    ) -> cython.bint:
        order: cython.int = _compare(keys, pick)
        if order:
            return order > 0
        return keys[KEYS - 1] > pick[KEYS - 1] if item == pick[ITEM] else item < pick[ITEM]
