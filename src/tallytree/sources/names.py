"""Column names: find the one that the user means, and recognize the usual ones."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tallytree.sources.cleaning import clean_text
from tallytree.sources.dialect import Problem

_KEY = "(id|no|nr|num|number|key|code|ref)"
ORDER = re.compile(
    f"(sales?)?(order|transaction|trans|txn?|basket|invoice|receipt|ticket|bill|cart|session){_KEY}?"
    "|tid"
)
OTHER_KEY = re.compile(f"(customer|user|member|client|visit|row){_KEY}?|id|index|unnamed0|")
ITEM = re.compile(f"(item|product|article|sku)(s|name|description|title|{_KEY})?|stockcode")
BASKET = re.compile("(item|product|basket|transaction|article)(s|list)?")
QUANTITY = re.compile("quantity|qty")
MOST_LISTED = 30


def is_called(name: str, *kinds: re.Pattern[str]) -> bool:
    return any(kind.fullmatch(_plain(name)) for kind in kinds)


def _plain(name: str) -> str:
    return re.sub(r"[\s_.:-]", "", name.casefold())


def called(names: Sequence[str], kind: re.Pattern[str]) -> list[int]:
    return [column for column, name in enumerate(names) if name and is_called(name, kind)]


def is_position(column: object) -> bool:
    return re.fullmatch("[0-9]{1,9}", str(column).strip()) is not None


def matches(column: object, names: Sequence[str]) -> list[int]:
    """Letter case and word breaks decide only between names that differ in nothing else."""
    wanted = clean_text(str(column))
    exact = [at for at, name in enumerate(names) if name == wanted]
    return exact or [at for at, name in enumerate(names) if _plain(name) == _plain(wanted)]


def find_column(column: object, names: Sequence[str], option: str) -> int:
    """A name, or else a position counted from 1."""
    found = matches(column, names)
    if len(found) > 1:
        places = " and ".join(str(at + 1) for at in found[:MOST_LISTED])
        raise Problem(0, f"columns {places} are all called {column!r}. Give {option} a position.")
    if found:
        return found[0]
    if is_position(column) and 1 <= int(str(column)) <= len(names):
        return int(str(column)) - 1
    raise Problem(0, f"{option}: there is no column {column!r}. The columns are {listed(names)}.")


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_LISTED:,} more" * (len(names) > MOST_LISTED)
    return ", ".join(repr(name[:40]) for name in names[:MOST_LISTED]) + more
