"""The table that a terminal gets in place of every row."""

from __future__ import annotations

import shutil
import textwrap
import unicodedata
from typing import Any

from tallytree.blocks.results import Listing
from tallytree.output.preview import Preview, preview
from tallytree.resources.run import Run

GAP = "  "
ROOMY_TEXT_WIDTH = 20
LEAST_TEXT_WIDTH = 4


def print_table(listing: Listing[Any], run: Run, sort: str | None = None, rows: int = 20) -> None:
    with run.progress.timed("write"):
        shown = preview(listing, run, sort, rows)
    advice = "Pass -o FILE to save them all, or pipe the output."
    print(text_table(shown, advice, shutil.get_terminal_size().columns), flush=True)


def text_table(shown: Preview, advice: str, width: int) -> str:
    """Lines of `width` cells at most. The last measures go first; then the sides are cut."""
    lines = textwrap.wrap(shown.title, width)
    if shown.rows:
        widths = _fit(shown, width)
        rule = ["-" * size for size in widths]
        lines.append("")
        for row in (shown.names, rule, *shown.rows):
            cells = [
                _pad(cell, size) if column < shown.text_columns else cell.rjust(size)
                for column, (cell, size) in enumerate(zip(row, widths, strict=False))
            ]
            lines.append(GAP.join(cells))
        notes = [f"{shown.left_out:,} more left out."] if shown.left_out else []
        if hidden := shown.names[len(widths) :]:
            notes.append(f"No room for {', '.join(hidden)}.")
        if notes:
            lines += ["", *textwrap.wrap(" ".join([*notes, advice]), width)]
    return "\n".join(lines)


def _fit(shown: Preview, width: int) -> list[int]:
    widths = [max(map(_width, column)) for column in zip(shown.names, *shown.rows, strict=True)]
    texts, numbers = widths[: shown.text_columns], widths[shown.text_columns :]

    def room() -> int:
        return width - sum(numbers) - len(GAP) * (len(texts) + len(numbers) - 1)

    while len(numbers) > 1 and room() < sum(min(size, ROOMY_TEXT_WIDTH) for size in texts) - 2:
        numbers.pop()
    while sum(texts) > max(room(), LEAST_TEXT_WIDTH * len(texts)):
        texts[texts.index(max(texts))] -= 1
    return texts + numbers


def _width(text: str) -> int:
    """The cells that the text takes on a terminal."""
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


def _pad(text: str, size: int) -> str:
    if _width(text) > size:
        text = text[: size - 3]
        while _width(text) > size - 3:
            text = text[:-1]
        text += "..."
    return text + " " * (size - _width(text))
