"""The table that a terminal gets in place of every row."""

import shutil
import textwrap
import unicodedata
from itertools import zip_longest
from typing import Any

from tallytree.blocks.results import Listing
from tallytree.output.preview import BREAK, Preview, preview
from tallytree.resources import progress
from tallytree.resources.budget import Budget

ROWS = 20
GAP = "  "
ROOMY_TEXT_WIDTH, WHOLE_NAME_WIDTH, LEAST_TEXT_WIDTH = 18, 48, 4
ARROW = "=> "  # starts a line
# Shown in preference to the other figures, and to a column for each side.
MAIN_FIGURES = ("count", "confidence", "lift", "value", "p_adjusted", "group", "p_difference")


def print_table(
    listing: Listing[Any], budget: Budget, sort: str | None = None, rows: int = ROWS
) -> None:
    shown = preview(listing, budget, sort, rows)
    advice = "Pass -o FILE to save them all, or pipe the output."
    text = text_table(shown, advice, shutil.get_terminal_size().columns)
    progress.clear()
    print(text, flush=True)


def text_table(shown: Preview, advice: str, width: int) -> str:
    """Lines of `width` cells at most. Names stay whole, if need be at the cost of figures."""
    lines = textwrap.wrap(shown.title, width)
    if shown.rows:
        widths = _fit(shown, width)
        lost = {name for at, name in enumerate(shown.names) if at not in widths}
        if "consequent" in shown.names and (lost & {*MAIN_FIGURES} or _wraps_names(shown, widths)):
            widths = _fit(shown := _stacked(shown), width)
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


def _stacked(shown: Preview) -> Preview:
    """Both sides of a rule in one column."""
    at = shown.names.index("antecedent")
    rows = [
        [*row[:at], f"{row[at]}{BREAK}{ARROW}{row[at + 1]}", *row[at + 2 :]] for row in shown.rows
    ]
    names = [*shown.names[:at], "rule", *shown.names[at + 2 :]]
    return shown._replace(names=names, rows=rows, text_columns=shown.text_columns - 1)


def _longest_name(shown: Preview, column: int) -> int:
    """With the indent of each line but a cell's first."""
    cells = (row[column].split(BREAK) for row in shown.rows)
    return max(_width(name) + 2 * bool(at) for names in cells for at, name in enumerate(names))


def _wraps_names(shown: Preview, widths: dict[int, int]) -> bool:
    return any(widths[at] < _longest_name(shown, at) for at in range(shown.text_columns))


def _fit(shown: Preview, width: int) -> dict[int, int]:
    """The width of each column that is shown."""
    columns = zip(shown.names, *shown.rows, strict=True)
    widths = {column: max(map(_width, cells)) for column, cells in enumerate(columns)}
    needed = {
        at: min(widths[at], max(ROOMY_TEXT_WIDTH, min(_longest_name(shown, at), WHOLE_NAME_WIDTH)))
        for at in range(shown.text_columns)
    }

    def excess() -> int:
        return sum(widths.values()) + len(GAP) * (len(widths) - 1) - width

    spare = sum(widths[column] - needed[column] for column in needed)
    figures = reversed(range(shown.text_columns, len(shown.names)))
    for column in sorted(figures, key=lambda at: shown.names[at] in MAIN_FIGURES):
        if excess() > spare and shown.names[column] not in (shown.sorted_by, "group"):
            del widths[column]
    while excess() > 0 and (wide := [at for at in needed if widths[at] > LEAST_TEXT_WIDTH]):
        widths[max(wide, key=lambda at: (widths[at] > needed[at], widths[at]))] -= 1
    return widths


def _wrap(text: str, size: int) -> list[str]:
    """Lines end between items. Only a name that is wider than the column is divided."""
    if _width(text) <= size:
        return [text.replace(BREAK, " ")]
    lines: list[str] = []
    for name in text.split(BREAK):
        if lines and not name.startswith(ARROW) and _width(f"{lines[-1]} {name}") <= size:
            lines[-1] += f" {name}"
            continue
        name = "  " * bool(lines) + name
        while _width(name) > size:
            start = _start(name, size)
            end = space if (space := f"{start}{name[len(start)]}".rfind(" ")) > 2 else len(start)
            lines.append(name[:end])
            name = "  " + name[end:].lstrip()
        lines.append(name)
    return lines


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
