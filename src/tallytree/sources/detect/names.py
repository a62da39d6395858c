"""Column names: find the one that the user means, and recognize the usual ones."""

import re
from collections.abc import Sequence

from tallytree.labels.index import clean_text
from tallytree.options import Bins, Reading
from tallytree.sources.text.problems import Problem

_KEY = "(id|no|nr|num|number|key|code|ref)"
ORDER = re.compile(
    f"(sales?)?(order|transaction|trans|txn?|basket|invoice|receipt|ticket|bill|cart|session){_KEY}?"
    "|tid"
)
OTHER_KEY = re.compile(f"(customer|user|member|client|visit|row){_KEY}?|id|index|unnamed0|")
ITEM = re.compile(f"(item|product|article|sku)(s|name|description|title|{_KEY})?|stockcode")
# Of a column that holds several items, and of a file's only column.
BASKET = re.compile("(item|product|article|sku)(s|list|set|sets|ids)|baskets?|goods|purchases")
ONLY_COLUMN = re.compile(f"{BASKET.pattern}|{ITEM.pattern}|transactions?")
QUANTITY = re.compile(
    "(order|item|sales?|line)?(quantity|qty)(ordered|sold|purchased)?|units(sold)?"
)
COUNT = re.compile("freq|frequency|count|n")
OWNER = re.compile(f"(store|shop|branch|outlet|till|register|terminal|customer)(name|{_KEY})?")
TOTAL = re.compile("(grand)?totals?|all|sum")
UNNAMED = re.compile(r"unnamed\d+")  # pandas, for a column under an empty cell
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
        raise Problem(
            0, f"columns {places} are all called {column!r}. Give {option} as a position."
        )
    if found:
        return found[0]
    if is_position(column) and 1 <= int(str(column)) <= len(names):
        return int(str(column)) - 1
    raise Problem(0, f"{option}: there is no column {column!r}. The columns are {listed(names)}.")


def given_columns(reading: Reading) -> list[str | int]:
    given = [*reading.id, reading.item, reading.quantity, *(reading.columns or ())]
    given += [*(reading.drop_columns or ()), *(own.column for own in reading.conditions)]
    given += [column for own in reading.side_columns.values() for column in own]
    given += [Bins.parse(text).column for text in reading.bins]
    return [column for column in given if column is not None]


def asks_for_columns(reading: Reading) -> bool:
    """Whether the options cannot apply to plain baskets."""
    asked = given_columns(reading) or reading.bins or reading.blank_ids
    return bool(asked) or reading.layout not in (None, "baskets")


def given_names(reading: Reading) -> list[str | int]:
    return [column for column in given_columns(reading) if not is_position(column)]


def names_key_and_items(row: Sequence[str]) -> bool:
    """Whether one cell is a usual name for a transaction's key, and another for its items."""
    keys = {*called(row, ORDER), *called(row, OTHER_KEY)}
    return len(row) < 500 and any(keys - {at} for at in called(row, ITEM) + called(row, BASKET))


def columns_in_play(names: Sequence[str], reading: Reading) -> list[int]:
    """Those whose cells can bear on how a table with these names is read."""
    if reading.columns or (reading.item is not None and reading.id):
        given = given_columns(reading)
        found = {at for column in given for at in matches(column, names)}
        found |= {int(str(column)) - 1 for column in given if is_position(column)}
        if found := {at for at in found | {*called(names, QUANTITY)} if 0 <= at < len(names)}:
            return sorted(found)
    return list(range(len(names)))


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_LISTED:,} more" * (len(names) > MOST_LISTED)
    return ", ".join(repr(name[:40]) for name in names[:MOST_LISTED]) + more
