"""How a store's loads were read, so that the next one is read alike."""

import ast
import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from tallytree.blocks.labels import Labels
from tallytree.blocks.spool import Spool
from tallytree.errors import InputError
from tallytree.labels.counting import most_common
from tallytree.labels.keys import shown
from tallytree.options import Reading
from tallytree.resources.budget import Budget
from tallytree.sources.detect.names import is_position, listed
from tallytree.sources.detect.precedent import Precedent
from tallytree.sources.spooler import Spooler
from tallytree.sources.text.spelling import without_point
from tallytree.store.layout import MOST_ORDERED, Order
from tallytree.store.manifest import Load

COMPARED_LABELS = 1024  # the most common
NAME = r"""(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
ORDER_LINES = re.compile(
    rf"order lines \(id ((?:{NAME}, )+)item ({NAME})(?:, quantity ({NAME}))?\)"
)


def stored_form(precedent: Precedent) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, tuple):
            return list(map(plain, value))
        return value if value is None or type(value) in (str, int, bool) else str(value)

    given = {name: plain(value) for name, value in asdict(precedent.given).items()}
    fields = {name: value for name, value in precedent._asdict().items() if name != "stored"}
    return fields | {"given": given}


def precedent_of(loads: Sequence[Load]) -> Precedent | None:
    """That of the latest load which has one."""
    for load in reversed(loads):
        if load.precedent:
            given = Reading(**load.precedent["given"])
            return Precedent(**load.precedent | {"given": given, "stored": True})
        if described := ORDER_LINES.search(load.read_as):  # all that version 1 kept
            ids, item, quantity = (ast.literal_eval(text or "None") for text in described.groups())
            counted_returns = "would leave out returns" in load.read_as
            given = Reading(quantity=quantity, no_quantity=counted_returns)
            names = [] if all(map(is_position, [*ids, item])) else [*ids, item]
            return Precedent(given, "long", names, ids, item, quantity, stored=True)
    return None


def refuse_other_labels(spooler: Spooler, spool: Spool, order: Order, budget: Budget) -> None:
    """Items from another column or layout must be the store's, and not, say, names for codes."""
    old, new = spooler.earlier, spooler.first
    unlike = old and new and (old.layout, old.item) != (new.layout, new.item)
    labels = most_common(spool.chunks.dictionaries, MOST_ORDERED, budget).labels
    _refuse_twins(labels, order.labels)
    if unlike and labels.size and order.size and (order.index.find(labels) < 0).all():
        raise InputError(
            f"This is read as {spooler.how}, unlike the earlier data, and none of its items is in "
            f"the store: it has {_examples(labels)}, and the store {_examples(order.labels)}. "
            "Name the column that holds the same items with --item, or use another store."
        )


def _refuse_twins(new: Labels, old: Labels) -> None:
    """10, '10' and '10.0' are three labels, so a load must spell numbers as the store does."""
    ours, theirs = (_by_number(labels.section(0, COMPARED_LABELS)) for labels in (new, old))
    shared = [number for number in ours if number in theirs]
    if shared and all(ours[number].isdisjoint(theirs[number]) for number in shared):
        one, other = (shown(min(keys[shared[0]])) for keys in (ours, theirs))
        raise InputError(
            f"This has items such as {one}, and the store has {other}, which would be counted "
            "apart. Convert them to match. A file gives text, and a dataframe keeps its types."
        )


def _by_number(labels: Labels) -> dict[str, set[str]]:
    keys: dict[str, set[str]] = {}
    for key in labels.texts():
        if (number := shown(key) if key.startswith("\0") else without_point(key)).isdecimal():
            keys.setdefault(number, set()).add(key)
    return keys


def _examples(labels: Labels) -> str:
    return listed(labels.section(0, 3).texts())
