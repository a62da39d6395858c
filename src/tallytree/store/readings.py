"""How a store's loads were read, so that the next one is read alike."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from tallytree.blocks.labels import Labels
from tallytree.blocks.spool import Spool
from tallytree.errors import InputError
from tallytree.labels.counting import most_common
from tallytree.options import Reading
from tallytree.resources.budget import Budget
from tallytree.sources.detect.names import is_position, listed
from tallytree.sources.detect.precedent import Precedent
from tallytree.sources.spooler import Spooler
from tallytree.store.layout import MOST_ORDERED, Order
from tallytree.store.manifest import Load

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
    return precedent._asdict() | {"given": given}


def precedent_of(loads: Sequence[Load]) -> Precedent | None:
    """That of the latest load which has one."""
    for load in reversed(loads):
        if load.precedent:
            return Precedent(**load.precedent | {"given": Reading(**load.precedent["given"])})
        if described := ORDER_LINES.search(load.read_as):  # all that version 1 kept
            ids, item, quantity = (ast.literal_eval(text or "None") for text in described.groups())
            counted_returns = "would leave out returns" in load.read_as
            given = Reading(quantity=quantity, no_quantity=counted_returns)
            names = [] if all(map(is_position, [*ids, item])) else [*ids, item]
            return Precedent(given, "long", names, ids, item, quantity)
    return None


def refuse_other_labels(spooler: Spooler, spool: Spool, order: Order, budget: Budget) -> None:
    """Items from another column or layout must be the store's, and not, say, names for codes."""
    old, new = spooler.earlier, spooler.first
    if not old or not new or (old.layout, old.item) == (new.layout, new.item):
        return
    labels = most_common(spool.chunks.dictionaries, MOST_ORDERED, budget).labels
    if labels.size and order.size and (order.index.find(labels) < 0).all():
        raise InputError(
            f"This is read as {spooler.how}, unlike the earlier data, and none of its items is in "
            f"the store: it has {_examples(labels)}, and the store {_examples(order.labels)}. "
            "Name the column that holds the same items with --item, or use another store."
        )


def _examples(labels: Labels) -> str:
    return listed(labels.section(0, 3).texts())
