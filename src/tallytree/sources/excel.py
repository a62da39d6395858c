"""A sheet of an .xlsx workbook as CSV text, so that it is read as its export would be."""

from __future__ import annotations

import csv
import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from tallytree.errors import InputError, TallytreeError
from tallytree.resources.budget import Budget
from tallytree.sources.cells import text_of
from tallytree.sources.names import listed, matches
from tallytree.sources.streams import Pieces, Stream
from tallytree.units import MIB

STRINGS_FACTOR = 6  # the workbook's strings as Python objects, over their size as XML
BYTES_PER_ROW = 100  # which openpyxl keeps of each row that it has read
ROWS_AT_ONCE = 64


@contextmanager
def open_sheet(path: Path, name: str | None, budget: Budget) -> Iterator[Stream]:
    openpyxl = budget.load("openpyxl", "excel")
    with _damage_named(path), zipfile.ZipFile(path) as archive:
        strings = sum(
            part.file_size for part in archive.infolist() if "sharedStrings" in part.filename
        )
    with (
        budget.reserve(STRINGS_FACTOR * strings + MIB, f"the texts of {path}"),
        open(path, "rb") as file,
    ):
        with _damage_named(path):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheet = _choose(book.worksheets, name, path)
        with (
            closing(book),
            budget.reserve(BYTES_PER_ROW * min(sheet.max_row or 0, 1 << 20), f"the rows of {path}"),
        ):
            yield Stream(str(path), io.BufferedReader(Pieces(_as_csv(sheet, path))))


def _choose(sheets: list[Any], name: str | None, path: Path) -> Any:
    titles = [sheet.title for sheet in sheets]
    if name is not None:
        chosen = [sheets[at] for at in matches(name, titles)]
    else:
        chosen = [
            sheet
            for sheet in sheets
            if sheet.sheet_state == "visible"
            and any(cell is not None for row in sheet.values for cell in row)
        ] or sheets[:1]
    if len(chosen) != 1:
        raise InputError(f"{path} has the sheets {listed(titles)}. Choose one with --sheet.")
    return chosen[0]


def _as_csv(sheet: Any, path: Path) -> Iterator[bytes]:
    width = sheet.max_column or 0
    sheet.reset_dimensions()  # some programs state too few rows
    rows = sheet.values
    while True:
        with _damage_named(path):
            batch = [list(map(text_of, row)) for row in islice(rows, ROWS_AT_ONCE)]
        if not batch:
            return
        width = max(width, *map(len, batch))
        text = io.StringIO()
        csv.writer(text).writerows(row + [""] * (width - len(row)) for row in batch)
        yield text.getvalue().encode()


@contextmanager
def _damage_named(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            yield
    except (TallytreeError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever zip or XML fault it meets
        raise InputError(f"{path} is no .xlsx workbook, or a damaged one ({error}).") from None
