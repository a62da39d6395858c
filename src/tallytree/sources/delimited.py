"""Choose the parser of a delimited text, and leave its stream at the first row of data."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from tallytree.blocks.labels import Labels
from tallytree.options import Reading
from tallytree.sources import evidence
from tallytree.sources.baskets import BasketParser
from tallytree.sources.cleaning import Cleaner, LabelIndex, clean_text
from tallytree.sources.detection import Ambiguous, Shape, work_out
from tallytree.sources.dialect import Dialect, Problem, count_lines
from tallytree.sources.head import (
    SPMF_COMMENTS,
    Head,
    choose_separator,
    comments_in,
    sample_rows,
    separators_in,
    take_preamble,
)
from tallytree.sources.parsing import Parser
from tallytree.sources.spooler import Spooler

USUAL_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
FEW_ROWS = 50
BYTES_PER_NAME = 40


class Reader(NamedTuple):
    parser: Parser
    shape: Shape
    how: str


def open_delimited(
    head: Head, suffix: str, reading: Reading, spooler: Spooler, lead: Reader | None
) -> Reader:
    """`lead` is how the largest file of the same source is read."""
    stated, item_names = take_preamble(head)
    data = head.peek()
    comments = SPMF_COMMENTS if item_names else comments_in(data)
    usual = lead.parser.dialect.sep if lead else USUAL_SEPARATORS.get(suffix, " ")
    sep = reading.sep or stated
    if lead and not sep and set(separators_in(data, comments)) <= {usual, " "}:
        sep = usual
    try:
        dialect = Dialect(
            sep or choose_separator(data, comments, reading, usual), comments=comments
        )
    except Problem as problem:
        raise head.refusal(problem.message) from None
    cleaner = Cleaner.of(reading.missing, reading.item_sep, dialect.kinds)
    if item_names:
        names = Labels.of(map(clean_text, item_names.values()))
        spooler.run.budget.hold(names.nbytes + BYTES_PER_NAME * names.size, "the @ITEM names")
        cleaner = cleaner._replace(names=(LabelIndex(Labels.of(item_names)), names))
        reading = replace(reading, layout=reading.layout or "baskets")
    rows, places = sample_rows(data, dialect)
    if (
        not reading.layout
        and rows
        and all(re.fullmatch(r"[\[{(]['\"].*['\"][\]})]", ",".join(row)) for row in rows)
    ):
        raise head.refusal("these rows are lists as Python prints them. Save them as JSON Lines.")
    try:
        shape = _shape(rows, reading, lead) if rows else Shape("baskets", [], None)
    except Problem as problem:
        raise head.refusal(
            problem.message, count_lines(data[: places[problem.offset].start])
        ) from None
    if (
        shape.layout == "baskets"
        and reading.header is not False
        and not shape.header
        and (last := _title_end(data, rows, places)) is not None
    ):
        if not reading.header:
            raise head.refusal(
                "this could be a title. Pass --header to pass over it, or --no-header if it is a "
                "basket."
            )
        shape = shape._replace(header=last)
    header = b""
    if shape.header is not None:
        place = places[shape.header]
        header, rows = data[place], rows[shape.header + 1 :]
        head.take(place.stop + 1 + (data[place.stop : place.stop + 2] == b"\r\n"))
    how = f"{dialect.describe()} {shape.describe()}"
    if shape.layout == "baskets" and not shape.items:
        unseen = not sep and not separators_in(data, comments)
        unexpected = bytes(set(b",;\t") - set(dialect.separators)) if unseen else b""
        return Reader(BasketParser(dialect, cleaner, shape.ids, header, unexpected), shape, how)

    from tallytree.sources.grids import GridParser, layout_of

    layout, columns = layout_of(shape, cleaner, spooler)
    blanks = any(at >= len(row) or not row[at] for row in rows for at in shape.items)
    never_false = shape.layout == "onehot" and len(evidence.cells_of(rows)) <= 1
    sparse = shape.layout == "onehot" and (blanks or never_false)
    least = max(columns) + 1 if shape.layout in ("onehot", "table") and not sparse else 0
    parser = GridParser(
        dialect, layout, columns, len(shape.names), least, header, sparse and not shape.ids
    )
    return Reader(parser, shape, how)


def _title_end(data: bytes, rows: evidence.Rows, places: list[slice]) -> int | None:
    """The last of a few phrases that the only empty row sets apart from the baskets."""
    gaps = [
        at
        for at, (above, below) in enumerate(pairwise(places))
        if below.start - above.stop > 1 and count_lines(data[above.stop : below.start]) > 1
    ]
    if len(gaps) != 1 or gaps[0] >= min(3, len(rows) - 3):
        return None
    above, below = rows[: gaps[0] + 1], rows[gaps[0] + 1 :]
    phrases = all(len(evidence.filled(row)) == 1 for row in above) and " " in above[0][0]
    return (
        gaps[0]
        if phrases and evidence.cells_of(above).isdisjoint(evidence.cells_of(below))
        else None
    )


def _shape(rows: evidence.Rows, reading: Reading, lead: Reader | None) -> Shape:
    if lead is None:
        return work_out(rows, reading)
    first = lead.shape
    if first.layout != "baskets":
        header = first.header is not None
        if header and first.layout == "long":
            ids, item = [first.names[at] for at in first.ids], first.names[first.items[0]]
            reading = replace(reading, id=reading.id or tuple(ids), item=reading.item or item)
        shape = work_out(rows, replace(reading, layout=first.layout, header=header))
        if header and not {name.casefold() for name in shape.names} & {
            name.casefold() for name in first.names
        }:
            raise Problem(0, "this file lacks the header that another file of the source has.")
        return shape
    try:
        shape = work_out(rows, reading)
    except Ambiguous:
        if len(rows) > FEW_ROWS:
            raise
        return work_out(rows, replace(reading, layout="baskets"))
    if shape.layout != "baskets":
        raise Problem(0, f"this file holds {shape.describe()}, and another one holds baskets.")
    return shape
