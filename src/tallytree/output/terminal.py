"""The table that a terminal gets in place of every row."""

import shutil
import textwrap
import unicodedata
from itertools import zip_longest
from typing import Any

from tallytree.blocks.results import Listing
from tallytree.output.preview import Preview, preview
from tallytree.resources import progress
from tallytree.resources.budget import Budget

GAP = "  "
ROOMY_TEXT_WIDTH = 18
LEAST_TEXT_WIDTH = 4
MOST_LINES = 3


def print_table(
    listing: Listing[Any], budget: Budget, sort: str | None = None, rows: int = 20
) -> None:
    with progress.timed("write"):
        shown = preview(listing, budget, sort, rows)
    advice = "Pass -o FILE to save them all, or pipe the output."
    print(text_table(shown, advice, shutil.get_terminal_size().columns), flush=True)


def text_table(shown: Preview, advice: str, width: int) -> str:
    """Lines of `width` cells at most. The last measures go first; then the sides are wrapped."""
    lines = textwrap.wrap(shown.title, width)
    if shown.rows:
        widths = _fit(shown, width)
        rule = ["-" * widths.get(column, 0) for column in range(len(shown.names))]
        lines.append("")
        for row in (shown.names, rule, *shown.rows):
            cells = [
                _wrap(row[column], size)
                if column < shown.text_columns
                else [row[column].rjust(size)]
                for column, size in widths.items()
            ]
            for parts in zip_longest(*cells, fillvalue=""):
                lines.append(GAP.join(map(_pad, parts, widths.values(), strict=True)).rstrip())
        notes = [f"{shown.left_out:,} more left out."] if shown.left_out else []
        if hidden := [name for column, name in enumerate(shown.names) if column not in widths]:
            notes.append(f"No room for {', '.join(hidden)}.")
        if notes:
            lines += ["", *textwrap.wrap(" ".join([*notes, advice]), width)]
    return "\n".join(lines)


def _fit(shown: Preview, width: int) -> dict[int, int]:
    """The width of each column that is shown."""
    columns = zip(shown.names, *shown.rows, strict=True)
    widths = {column: max(map(_width, cells)) for column, cells in enumerate(columns)}
    texts = range(shown.text_columns)

    def excess() -> int:
        return sum(widths.values()) + len(GAP) * (len(widths) - 1) - width

    spare = sum(max(0, widths[column] - ROOMY_TEXT_WIDTH) for column in texts)
    for column in reversed(range(shown.text_columns, len(shown.names))):
        if excess() > spare and shown.names[column] != shown.sorted_by:
            del widths[column]
    while excess() > 0 and widths[widest := max(texts, key=widths.__getitem__)] > LEAST_TEXT_WIDTH:
        widths[widest] -= 1
    return widths


def _wrap(text: str, size: int) -> list[str]:
    """A few lines, of which the last is cut. They break after a comma where they can."""
    lines: list[str] = []
    while _width(text) > size and len(lines) < MOST_LINES - 1:
        start = _start(text, size)
        end = start.rfind(", ") + 1 or len(start)
        lines.append(text[:end])
        text = "  " + text[end:].lstrip()
    return [*lines, text if _width(text) <= size else _start(text, size - 3) + "..."]


def _start(text: str, size: int) -> str:
    text = text[:size]
    while _width(text) > size:
        text = text[:-1]
    return text


def _width(text: str) -> int:
    """The cells that the text takes on a terminal."""
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


def _pad(text: str, size: int) -> str:
    return text + " " * (size - _width(text))
