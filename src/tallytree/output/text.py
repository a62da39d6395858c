"""The text formats. Each is a line with gaps for the fields, and a way to spell labels."""

import math
import re
import sys
from collections.abc import Callable, Hashable, Sequence
from contextlib import closing
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.ragged import join_ragged, take_ragged
from tallytree.blocks.results import Itemsets, Listing
from tallytree.blocks.spans import Spans
from tallytree.labels.index import LabelIndex, distinct
from tallytree.output.columns import (
    FIGURE_OPTIONS,
    column_names,
    leading_columns,
    list_names,
    measure_names,
    measure_values,
    side_names,
    sides,
)
from tallytree.output.formatting import SPARE_BYTES, Phrases, RowFormat, Speller
from tallytree.output.spelt_blocks import family_pieces, pieces
from tallytree.resources.budget import Budget
from tallytree.resources.progress import printable
from tallytree.ttree.blocks import TTreeItemsets
from tallytree.units import KIB, MIB

NUMBER_BYTES = 25  # the longest float, as in -2.2250738585072014e-308, and its comma
# For each worker, in pieces: rows, their text, their numbers on the way, and the caller's share.
PIECES_ALIVE = 10


class Layout(NamedTuple):
    line: str  # with @ for each side, the count and each measure
    measures: tuple[str, ...]
    json_lists: bool = False
    special: bytes = b' "\\()'  # a bare label has none of these
    header: str = ""
    in_csv: bool = False
    step_end: bytes = b"], ["  # in place of the separator
    mark: str = ""  # a label that needs quotes although it has nothing special
    leading: str = ""  # what comes before `line`, with @ for each leading column

    @property
    def separator(self) -> bytes:
        return b", " if self.json_lists else b" "


def txt(listing: Listing[Any]) -> Layout:
    line = "@ (@)" if listing.block_type is Itemsets else "@ => @ (@, @)"
    layout = _with_figures(line, " {}=@".format, b' "\\()', listing)
    return layout._replace(step_end=b" -> ", mark="->")


def spmf(listing: Listing[Any]) -> Layout:
    side = "@ -1" if listing.steps else "@"
    line = (
        f"{side} #SUP: @"
        if listing.block_type is Itemsets
        else f"{side} ==> {side} #SUP: @ #CONF: @"
    )
    layout = _with_figures(line, lambda name: f" #{name.upper()}: @", b' "\\#', listing)
    return layout._replace(step_end=b" -1 ", mark="-1")


def _with_figures(
    line: str, spell: Callable[[str], str], special: bytes, listing: Listing[Any]
) -> Layout:
    """Of the measures, these formats have only a rule's confidence."""
    figures = tuple(name for name in listing.figures if name in FIGURE_OPTIONS)
    measures = ("confidence",) * (listing.block_type is not Itemsets) + figures
    line += "".join(map(spell, figures)) + "\n"
    return Layout(line, measures, special=special, leading="@\t" * len(listing.leading))


def jsonl(listing: Listing[Any]) -> Layout:
    lists, side = list_names(listing), "[[@]]" if listing.steps else "[@]"
    fields = [f'"{name}": {side if name in lists else "@"}' for name in column_names(listing)]
    return _divided("{", fields, ", ", "}\n", listing)


def csv(listing: Listing[Any]) -> Layout:
    """A side is a JSON list in one cell, which no spreadsheet takes for a formula or a number."""
    lists, names = list_names(listing), column_names(listing)
    side = '"[[@]]"' if listing.steps else '"[@]"'
    layout = _divided("", [side if name in lists else "@" for name in names], ",", "\n", listing)
    return layout._replace(header=",".join(names) + "\n", in_csv=True)


def _divided(start: str, fields: list[str], sep: str, end: str, listing: Listing[Any]) -> Layout:
    leading = start + "".join(field + sep for field in fields[: len(listing.leading)])
    line = sep.join(fields[len(listing.leading) :]) + end
    if not listing.leading:
        leading, line = "", start + line
    return Layout(line, measure_names(listing), True, b"", leading=leading)


LAYOUTS = {"txt": txt, "jsonl": jsonl, "csv": csv, "spmf": spmf}


def least_bytes(listing: Listing[Any], layout: Layout) -> int:
    """A size that the text is certain to reach."""
    if not listing.total:
        return 0
    shortest = int(np.diff(listing.labels.offsets).min()) + len(layout.separator)
    fixed = len(layout.line) - len(side_names(listing.block_type)) * (1 + len(layout.separator))
    return sum(rows * (fixed + length * shortest) for length, rows in listing.sizes.items())


def write_text(
    listing: Listing[Any],
    layout: Layout,
    file: BinaryIO,
    budget: Budget,
    advance: Callable[[float], None],
) -> None:
    spell = _spell_steps if listing.steps else spell_labels
    offsets, text = spell(listing.labels, layout, layout.separator)
    glue = Labels.of(layout.line.split("@"))
    spare = np.zeros(SPARE_BYTES, np.uint8)
    row_format = RowFormat(
        Phrases(offsets, text),
        len(layout.separator),
        Phrases(glue.offsets, np.concatenate([glue.text, spare])),
        Phrases(*(groups := _spell_cells(Labels.of(listing.groups), layout))),
        layout.measures.index("group") if "group" in layout.measures else -1,
    )
    fixed = len(layout.line) + len(str(2**63)) + NUMBER_BYTES * len(layout.measures)
    fixed += int(np.diff(groups[0]).max(initial=0))

    def format_rows(block: Any, size: int) -> tuple[NDArray[np.uint8], int]:
        numbers = _numbers(block, layout, listing)
        lines = row_format.format(sides(block), block.counts, numbers, size)
        if listing.leading:
            lines = _led_by(leading_columns(block, listing), lines, layout)
        return lines, block.size

    def expand_rows(block: Itemsets, size: int) -> tuple[NDArray[np.uint8], int]:
        return row_format.expand(block, _numbers(block, layout, listing), size)

    # One row may be longer than a piece, but a set has no label twice.
    longest = max(listing.sizes, default=0) * int(np.diff(offsets).max(initial=0))
    longest = longest if listing.steps else min(len(text), longest)
    least = max(PIECES_ALIVE * 64 * KIB, 3 * longest)
    file.write(layout.header.encode())
    with (
        budget.reserve(offsets.nbytes + text.nbytes, "writing the labels"),
        budget.share(least, PIECES_ALIVE * MIB, "writing the results", recycling=True) as share,
    ):
        room = min(share.each // PIECES_ALIVE, MIB) // (4 if listing.leading else 1)
        if isinstance(listing.blocks, TTreeItemsets) and not listing.blocks.query.top:
            # In no order, so the workers can walk the T-tree too, and leave this thread to write.
            parts = listing.blocks.parts(share.workers)
            families = (family_pieces(own, offsets, fixed, room, longest) for own in parts)
            formatted = share.map_shared(expand_rows, families)
        else:
            formatted = share.map(format_rows, pieces(listing, offsets, fixed, room))
        with closing(formatted):
            for lines, rows in formatted:
                file.write(lines.data)
                advance(rows)


def spell_labels(labels: Labels, layout: Layout, separator: bytes) -> tuple[Array, Array]:
    """Each label as the layout writes it, followed by the separator."""
    quoted = np.full(labels.size, layout.json_lists)
    if labels.objects is not None:
        literals = [_json_literal(label) for label in labels.objects]
        if any(literals):  # text is then always in quotes, so that "7" is not 7
            quoted = np.array([literal is None for literal in literals])
            labels = Labels.of(a or b for a, b in zip(literals, labels.texts(), strict=True))
    if layout.mark:
        quoted |= LabelIndex(Labels.of([layout.mark])).find(labels) >= 0
    speller = Speller(labels.text, layout.special, layout.in_csv)
    return speller.spell(labels.offsets, quoted.view(np.uint8), separator)


def _spell_steps(labels: Labels, layout: Layout, separator: bytes) -> tuple[Array, Array]:
    offsets, text = spell_labels(labels, layout, b"")
    ends = Labels.of([separator.decode(), layout.step_end.decode()])
    codes = np.arange(labels.size)
    parts = np.column_stack([codes, labels.size + codes % 2]).ravel()
    offsets, text = take_ragged(*join_ragged([(offsets, text[: offsets[-1]]), ends[:2]]), parts)
    return offsets[::2].copy(), np.pad(text, (0, SPARE_BYTES))


def _spell_cells(cells: Labels, layout: Layout) -> tuple[NDArray[Any], NDArray[Any]]:
    """Texts that stand alone in a column. In a spreadsheet, none is a formula."""
    if not layout.in_csv:
        return spell_labels(cells, layout, b"")
    texts = (printable(re.sub(r"^(?=[-+=@])", "'", own)) for own in cells.texts())
    cells = Labels.of('"' + text.replace('"', '""') + '"' for text in texts)
    return cells.offsets, np.pad(cells.text, (0, SPARE_BYTES))


def _led_by(columns: Sequence[Labels | Array], lines: Array, layout: Layout) -> Array:
    """Each different cell is spelt once."""
    glue = Labels.of(layout.leading.split("@"))
    parts = [glue[:2], (np.append(0, np.flatnonzero(lines == ord("\n")) + 1), lines)]
    rows = len(parts[1][0]) - 1
    picks: list[Array] = [np.zeros(rows, np.int64)]
    known = glue.size + rows
    for at, column in enumerate(columns, 1):
        which: Array
        if isinstance(column, Labels):
            which = distinct(Spans.of(column))[1]
            offsets, text = _spell_cells(column.take(np.unique(which, True)[1]), layout)
        else:
            numbers, which = np.unique(column, return_inverse=True)
            offsets, text, _ = Labels.of(map(str, numbers.tolist()))
        parts.append((offsets, text[: offsets[-1]]))
        picks += [which + known, np.full(rows, at)]
        known += len(offsets) - 1
    picks.append(glue.size + np.arange(rows))
    return take_ragged(*join_ragged(parts), np.column_stack(picks).ravel())[1]


def _json_literal(label: Hashable) -> str | None:
    if isinstance(label, bool | np.bool_):
        return "true" if label else "false"
    if isinstance(label, int | np.integer) and not isinstance(label, np.timedelta64):
        return str(int(label))
    if isinstance(label, float | np.floating) and math.isfinite(label):
        return repr(float(label))
    return None


def _numbers(block: Any, layout: Layout, listing: Listing[Any]) -> bytes:
    """The measures row by row, in their shortest exact spelling, each followed by a comma."""
    if not layout.measures:
        return b""
    import orjson

    def spell(values: Any) -> bytes:
        return orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)

    values = np.column_stack(measure_values(block, layout.measures, listing)).ravel()
    if layout.in_csv and not np.isfinite(values).all():
        # orjson writes null for infinity, so that travels as the largest float.
        largest = sys.float_info.max
        text = spell(values.clip(-largest, largest))
        text = text.replace(spell(largest), b"inf").replace(b"null", b"")
    else:
        text = spell(values)
    return b"".join([memoryview(text)[1:-1], b","])
