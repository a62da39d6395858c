"""What the cells of a data set's first part were like, and whether a later part continues them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from tallytree.options import NO_ITEM_SEP, Reading
from tallytree.sources.detect import names
from tallytree.sources.detect.header import counts_columns
from tallytree.sources.detect.rows import DIGITS, cells_of, most
from tallytree.sources.detect.shape import Row, Rows, Shape
from tallytree.sources.text.flags import is_flag, is_number
from tallytree.sources.text.problems import Problem
from tallytree.sources.text.spelling import without_point
from tallytree.sources.text.streams import codec_name

# Stores keep these words.
CODED_IDS, DISTINCT_IDS, WHOLE, POINTED = "coded ids", "distinct ids", "7", "7.0"
UTF8, NOT_UTF8, NAMES_KEPT, USUAL = "utf-8", "not utf-8", "names kept", "item "
MOST_USUAL, LONGEST_USUAL = 50, 40
ONE_BY_ONE = "Load the files into a store one by one, each with its own options."


def traits_of_ids(ids: Row) -> set[str]:
    facts = {CODED_IDS: most(map(DIGITS.search, ids)), DISTINCT_IDS: len(set(ids)) == len(ids)}
    return {trait for trait, holds in facts.items() if holds}


def traits_of_items(transactions: Rows) -> set[str]:
    labels = cells_of(transactions)
    if pointed := [label for label in labels if "." in label and without_point(label) != label]:
        return {POINTED} if len(pointed) == len(labels) else set()
    return {WHOLE} if any(map(str.isdecimal, labels)) else set()


def usual_items(transactions: Rows) -> set[str]:
    """The commonest labels, as traits."""
    counts = Counter(chain.from_iterable(transactions))
    counts = Counter({label: n for label, n in counts.items() if len(label) <= LONGEST_USUAL})
    return {USUAL + label for label, _ in counts.most_common(MOST_USUAL) if label.isprintable()}


def traits_of_text(data: bytes, encoding: str | None) -> Row:
    """Whether a text that was decoded otherwise would have been valid UTF-8, if that matters."""
    if not encoding or data.isascii() or codec_name(encoding).startswith("utf"):
        return []
    try:
        data.decode().encode(encoding).decode()
    except UnicodeError:
        return [NOT_UTF8]
    return [UTF8]


def refuse_mixed_encodings(own: Row, earlier: Row) -> None:
    if (UTF8 in own and UTF8 not in earlier) or (NOT_UTF8 in own and UTF8 in earlier):
        which = "this file" if UTF8 in own else "the largest file"
        raise Problem(0, f"{which} is valid UTF-8, so --encoding does not fit it. {ONE_BY_ONE}")


def refuse_joined_items(shape: Shape, transactions: Rows, reading: Reading, earlier: Row) -> None:
    """The separator of the earlier data divides nothing here, and another one would."""
    single = shape.layout == "baskets" and all(len(row) == 1 for row in transactions)
    if shape.lists or reading.item_sep == NO_ITEM_SEP or not (single or reading.item_sep):
        return
    for label in sorted(cells_of(transactions)):
        for marks in ("[,;|\t]", " ")[: 1 + single]:
            parts = {USUAL + part.strip() for part in re.split(marks, label)}
            if len(parts.intersection(earlier)) > 1 and USUAL + label not in earlier:
                raise Problem(
                    0,
                    f"{label[:60]!r} would be one item, though the earlier data has its parts as "
                    "items. Load this into a store on its own, and name the mark between them "
                    "(--sep, or within a cell --item-sep). If it is one label, pass "
                    "--item-sep none.",
                )


def refuse_lost_header(header: Row, earlier: Row, traits: Row) -> None:
    """--header would swallow a row that has none of the earlier names, and looks like data."""
    if not earlier or any(names.matches(name, header) for name in filter(None, earlier)):
        return
    numbers = any(map(is_number, header)) and not any(map(is_number, earlier))
    if numbers or all(map(is_flag, header)) or any(USUAL + cell in traits for cell in header):
        raise Problem(
            0,
            "this row would be taken for a header, as the earlier data has one, but it looks like "
            "data. Put that header above it.",
        )


def starts_with_names(rows: Rows) -> bool:
    first, body = rows[0], rows[1:]
    return (
        bool(body)
        and not any(map(str.isdigit, first))
        and cells_of(body).isdisjoint(first)
        and (names.names_key_and_items(first) or counts_columns(first, body))
    )


def refuse_new_header(rows: Rows, traits: Row, *, stored: bool) -> None:
    """--no-header fits all parts, or none."""
    named = starts_with_names(rows)
    if NAMES_KEPT in traits and not (named or stored):
        raise Problem(
            0, f"the largest file seems to have a header, and this has none. {ONE_BY_ONE}"
        )
    if named and NAMES_KEPT not in traits and not any(USUAL + cell in traits for cell in rows[0]):
        raise Problem(
            0,
            "this looks like a header, and the earlier data was read without one. Delete it, or "
            "load this into a store on its own, with --header or --no-header.",
        )


def lack_ids(rows: Rows, at: int, earlier: Sequence[str]) -> bool:
    """Whether this column is unlike the earlier ids, or holds words that are items elsewhere."""
    cells = [row[at] if at < len(row) else "" for row in rows]
    own = traits_of_ids(cells)
    moving = CODED_IDS not in own and not cells_of(row[at + 1 :] for row in rows).isdisjoint(cells)
    return moving or not own.issuperset({CODED_IDS, DISTINCT_IDS}.intersection(earlier))


def with_numbers_alike(shape: Shape, transactions: Rows, earlier: Sequence[str]) -> Shape:
    """One missing value makes pandas write a whole file's numbers as floats."""
    if WHOLE in earlier and POINTED in traits_of_items(transactions):
        return shape._replace(pointed=True)
    if POINTED in earlier and (labels := cells_of(transactions)) and all(map(str.isdigit, labels)):
        raise Problem(
            0,
            f"this has items such as {min(labels)}, and the earlier data writes them as "
            f"{min(labels)}.0, which would be counted apart. Write them in one way.",
        )
    return shape


def refuse_moved_columns(reading: Reading, earlier: Row, later: Row) -> None:
    """A position must not mean one column in one part, and another in the next."""
    for column in filter(names.is_position, names.given_columns(reading)):
        if 0 <= (at := int(column) - 1) < len(earlier) and not names.matches(column, later):
            places = names.matches(earlier[at], later) if earlier[at] else []
            if places and at not in places:
                raise Problem(
                    0,
                    f"{earlier[at]!r} is column {places[0] + 1} here, and column {column} in the "
                    "earlier data. Give the columns by name, not by position.",
                )
