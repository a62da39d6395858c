"""A sheet of an .xlsx workbook as CSV text, so that it is read as its export would be."""

import csv
import io
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from tallytree.errors import InputError, TallytreeError
from tallytree.resources.budget import Budget
from tallytree.sources.detect.names import listed, matches
from tallytree.sources.text.streams import Pieces, Stream
from tallytree.units import MIB

ROWS_AT_ONCE = 256
CELLS_AT_ONCE = 1 << 14
STYLES_FACTOR = 40  # styles as Python objects, over their size as XML


@contextmanager
def open_sheet(
    path: Path, name: str | int | None, budget: Budget, notes: Counter[str]
) -> Iterator[Stream]:
    """`notes` counts the cells that were read as something else than they hold."""
    excel = budget.load("openpyxl.reader.excel", "excel")
    from tallytree.sources.formats.worksheets import Workbook

    with open(path, "rb") as file:
        with _damage_named(path):
            reader = excel.ExcelReader(file, read_only=True, keep_links=False)
        sizes = {part.filename: part.file_size for part in reader.archive.infolist()}
        strings = sum(size for part, size in sizes.items() if "sharedStrings" in part)
        size = strings + STYLES_FACTOR * sizes.get("xl/styles.xml", 0) + 4 * MIB
        with closing(reader.archive), budget.reserve(size, f"the texts and styles of {path}"):
            with _damage_named(path):
                book = Workbook(reader, notes)
                part = _choose(book, name, path)
                merged = book.merged_cells(part)
            with budget.reserve(4 * merged.nbytes, f"the merged cells of {path}"):
                rows = book.rows(part, merged)
                yield Stream(str(path), io.BufferedReader(Pieces(_as_csv(rows, path))))


def _choose(book: Any, name: str | int | None, path: Path) -> str:
    titles = [sheet.title for sheet in book.sheets]
    if isinstance(name, int):
        chosen = book.sheets[name : name + 1]
    elif name is not None:
        chosen = [book.sheets[at] for at in matches(name, titles)]
    else:
        visible = [sheet for sheet in book.sheets if sheet.visible]
        chosen = visible if len(visible) == 1 else list(filter(book.has_content, visible))
        chosen = chosen or book.sheets[:1]
    if len(chosen) != 1:
        raise InputError(f"{path} has the sheets {listed(titles)}. Choose one with --sheet.")
    return chosen[0].part


def _as_csv(rows: Iterator[list[str]], path: Path) -> Iterator[bytes]:
    """Rows are filled up to the widest so far, whatever size the sheet states."""
    width = 1
    while True:
        with _damage_named(path):
            batch = list(islice(rows, max(1, min(ROWS_AT_ONCE, CELLS_AT_ONCE // width))))
        if not batch:
            return
        width = max(width, *map(len, batch))
        text = io.StringIO()
        csv.writer(text).writerows(row + [""] * (width - len(row)) for row in batch)
        yield text.getvalue().encode(errors="surrogateescape")


@contextmanager
def _damage_named(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            yield
    except TallytreeError, MemoryError:
        raise
    except Exception as error:  # whatever zip or XML fault the libraries meet
        raise InputError(f"{path} is no .xlsx workbook, or a damaged one ({error}).") from None
