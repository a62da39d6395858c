"""Which row, if any, names the columns, and which rows above it are titles."""

import re
from collections import Counter
from typing import NamedTuple

from tallytree.options import Reading
from tallytree.sources.detect import names
from tallytree.sources.detect.cells import holds_lists
from tallytree.sources.detect.rows import (
    DIGITS,
    MANY,
    are_digits,
    cells_of,
    columns_of,
    counts_up,
    filled,
    most,
    nearly_all,
    usual_width,
    without_padding,
)
from tallytree.sources.detect.shape import Row, Rows, Sample
from tallytree.sources.text.flags import is_flag, is_number

MOST_TITLE_ROWS = 50
NUMBERED = re.compile(r"([^\W\d]\D*|)(\d{1,9})")
LETTERED = re.compile(r"(\w+[ _]|\w+[a-z](?=[A-Z]))([A-Za-z])")
ORDINALS = [
    "first",
    "second",
    "third",
    "fourth",
    "fifth",
    "sixth",
    "seventh",
    "eighth",
    "ninth",
    "tenth",
]
ORDINAL = re.compile(rf"(?i)(?:({'|'.join(ORDINALS)})|(\d\d?)(?:st|nd|rd|th))[ _]?(item|product|)")


class Top(NamedTuple):
    row: int  # the first after the titles
    is_header: bool | None  # None where no sign tells


def find_top(sample: Sample, reading: Reading) -> Top:
    rows = sample.rows
    if sample.declared or reading.header is False:
        return Top(0, sample.declared)
    named = names.given_names(reading)
    found = [sum(bool(names.matches(n, row)) for n in named) for row in rows[:MOST_TITLE_ROWS]]
    if any(found):
        return Top(found.index(max(found)), True)
    numbers = True
    for top, row in enumerate(rows[: MANY + 2]):
        numbers = numbers and are_digits([row])
        if top and numbers:  # which have no titles
            continue
        body = below(rows, top)
        above = list(map(filled, rows[:top]))
        narrower = all(len(title) < len(filled(row)) for title in above)
        if (
            (narrower or names.names_key_and_items(filled(row)))
            and is_known(row, body)
            and all(map(is_flag, cells_of(above) & cells_of(body)))
        ):
            return Top(top, True)
    if sample.underlined:
        return Top(0, True)
    titles = title_rows(sample)
    for top in dict.fromkeys([titles, 0]):
        if verdict := _judge(rows[top], below(rows, top), reading):
            return Top(top, True)
    if reading.header:
        return Top(titles if usual_width(rows[titles:]) > 1 else max(titles - 1, 0), True)
    return Top(0, bool(named) or (None if titles else verdict))


def below(rows: Rows, top: int) -> Rows:
    """The rows under a header. Files that were joined repeat it."""
    return [row for row in rows[top + 1 :] if row != rows[top]]


def title_rows(sample: Sample) -> int:
    """The first rows, if none of their cells recurs, and they stand apart or are narrow."""
    rows = sample.rows
    narrow = 0
    if usual_width(list(map(filled, rows[MANY:] or rows[1:]))) > 1:
        while narrow < min(MANY, len(rows) - 2) and len(filled(rows[narrow])) == 1:
            narrow += 1
    count = max(sample.apart, narrow)
    return count if cells_of(rows[:count]).isdisjoint(cells_of(rows[count:])) else 0


def numbered_from(row: Row) -> int | None:
    """Where a header such as `id,Item 1,Item 2` starts to count, if it does."""
    row = list(map(_with_number, without_padding(row)))
    if not row or not (last := NUMBERED.fullmatch(row[-1])):
        return None
    stem, number, start = last[1], int(last[2]), len(row) - 1
    while start and row[start - 1].casefold() == f"{stem}{number - 1}".casefold():
        start, number = start - 1, number - 1
    if start and number == 1 and f"{row[start - 1]}." == stem and (start == 1 or row[start + 1 :]):
        start -= 1  # pandas and R tell equal names apart as item, item.1, item.2
    return start if number <= 1 and start < len(row) - 1 else None


def stem_of(name: str) -> str:
    return _with_number(name).rstrip("0123456789")


def _with_number(name: str) -> str:
    """`Item B` is `Item 2`, and so is `second item`."""
    if name.isascii() and (nth := ORDINAL.fullmatch(name)):
        return f"{nth[3] or 'nth'}{nth[2] or ORDINALS.index(nth[1].lower()) + 1}"
    if (lettered := LETTERED.fullmatch(name)) and names.is_called(lettered[1], names.ITEM):
        return f"{lettered[1]}{ord(lettered[2].upper()) - ord('A') + 1}"
    return name


def has_row_names(row: Row, body: Rows) -> bool:
    """R's write.table starts every row but the header with its number."""
    return is_one_short(row, body) and all(other[0] == str(at) for at, other in enumerate(body, 1))


def is_one_short(row: Row, body: Rows) -> bool:
    """Whether each row could start with a name of its own, which has no place in the header."""
    return (
        len(body) > 1
        and all(len(other) == len(row) + 1 for other in body)
        and any(other[-1] for other in body)
        and len({other[0] for other in body}) == len(body)
        and not names.is_called(row[-1], names.BASKET)
        and not is_number(row[0])
    )


def flag_columns(body: Rows) -> list[bool]:
    return [all(map(is_flag, set(column))) for column in columns_of(body)]


def is_known(row: Row, body: Rows) -> bool:
    """A header of usual names, of numbers that count, above row numbers, or above flags."""
    if not body:
        return names.names_key_and_items(filled(row))
    own = filled(row)
    if cells_of(body).isdisjoint(own):
        fits = nearly_all(len(without_padding(other)) <= len(row) + 1 for other in body)
        if names.names_key_and_items(own) and (fits or len(own) <= 3):
            return True
        if len(own) == 1 and names.is_called(own[0], names.ONLY_COLUMN):
            return True
        if list(row) == ["0"] and usual_width(body) == 1 and most(map(_has_words, body)):
            return True  # pandas' name for a column that has none
    if not row[0] and len(body) > 1 and counts_up([other[0] for other in body]):
        return True
    return _is_numbered(row, body) or _names_flags(row, body)


def _has_words(row: Row) -> bool:
    return any(map(str.isalpha, "".join(row)))


def _is_numbered(row: Row, body: Rows) -> bool:
    return len(row) >= max(map(len, body)) - has_row_names(row, body) and counts_columns(row, body)


def counts_columns(row: Row, body: Rows) -> bool:
    """A first basket may count up too, but then other items look like its own."""
    if (start := numbered_from(row)) is None:
        return False
    stem = stem_of(without_padding(row)[-1])
    labels = cells_of(other[start:] for other in body)
    matches = (NUMBERED.fullmatch(_with_number(label)) for label in labels)
    alike = [match and match[1] == stem for match in matches]
    if stem:
        return not any(alike)
    padded = usual_width(body) == len(row) and len({len(filled(other)) for other in body}) > 1
    return not most(alike) or (row[start] == "0" and padded)


def _names_flags(row: Row, body: Rows) -> bool:
    if not most(map(is_flag, body[0])) or max(map(len, body)) > len(row) + 1:
        return False
    # Short rows that neither repeat a cell nor skip one are baskets of items such as 0 and 1.
    like_baskets = all(len(set(filled(other))) == len(without_padding(other)) for other in body)
    lone = len(body) == 1 and all(map(str.isdigit, row))
    if like_baskets and (lone or min(map(len, body)) < len(without_padding(row))):
        return False
    columns = columns_of(body)[has_row_names(row, body) :]
    above = [
        name
        for name, column in zip(row, columns, strict=False)
        if any(column) and all(map(is_flag, set(column)))
    ]
    return (
        most(map(bool, row)) and 2 * len(above) >= len(filled(row)) and not all(map(is_flag, above))
    )


def _judge(row: Row, body: Rows, reading: Reading) -> bool | None:
    """Whether a row of unknown names is a header, by what stands under each of them."""
    columns = columns_of(body)[has_row_names(row, body) :]
    if not usual_width(body):  # only the first cells of ragged rows make a column
        columns = columns[:1] if reading.id else []
    elif len(filled(row)) < 2 <= usual_width(body):
        return None
    pairs = [(name, filled(cells)) for name, cells in zip(row, columns, strict=False) if any(cells)]
    if not pairs:
        return None
    for name, column in pairs:
        coded = nearly_all(map(DIGITS.search, column)) and not DIGITS.search(name)
        if name and (not holds_lists([name]) if holds_lists(column) else coded):
            return True if name not in cells_of(body) else None
    if not most(name not in column for name, column in pairs):
        return False
    if any(is_number(name) and all(map(is_number, column)) for name, column in pairs):
        return False if reading.layout != "table" or not is_odd_one_out([row, *body]) else None
    if reading.layout == "table" and len(pairs) > 1 and is_odd_one_out([row, *body]):
        return True
    coded_alike = any(
        DIGITS.search(name) and all(map(DIGITS.search, column)) for name, column in pairs
    )
    return False if coded_alike and reading.layout != "table" else None


def is_odd_one_out(rows: Rows) -> bool:
    """Whether the first row is the only one that shares no cell with another."""
    holders = Counter(cell for row in rows for cell in set(filled(row)))
    alone = [all(holders[cell] == 1 for cell in filled(row)) for row in rows]
    return alone[0] and not any(alone[1:])
