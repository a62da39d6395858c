"""Excel workbooks: a sheet of results to read and filter, and one of the settings."""

import math
from collections.abc import Callable
from typing import Any, BinaryIO

from tallytree.blocks.results import Listing
from tallytree.errors import LimitError
from tallytree.output.columns import column_names, noun
from tallytree.output.settings import noted
from tallytree.output.tuples import plain_names, python_columns
from tallytree.resources.budget import Budget
from tallytree.units import KIB, MIB, plural

MOST_ROWS, MOST_CHARACTERS = 1_048_575, 32_767
SETTINGS_SHEET = "settings"
BLOCK_BYTES, WORKING_BYTES = 32 * KIB, 3 * MIB
NUMBER_FORMATS = {
    **dict.fromkeys(["support", "antecedent_support", "consequent_support"], "0.00##%"),
    **dict.fromkeys(["p_adjusted", "p_difference", "fisher_p"], "0.0E+00"),
    **dict.fromkeys(["lift", "value"], "#,##0.00"),
    **dict.fromkeys(["id", "rank"], "0"),
    "confidence": "0.0%",
    "count": "#,##0",
}
LEAST_WIDTH, MOST_WIDTH = 12, 70


def prepare_workbook(budget: Budget) -> Any:
    return budget.load("xlsxwriter", "excel")


def check_rows(listing: Listing[Any]) -> None:
    if listing.total > MOST_ROWS:
        raise LimitError(
            f"An Excel sheet holds {MOST_ROWS:,} rows, and there are "
            f"{plural(listing.total, noun(listing))}. Keep the best with --top K, or write .csv."
        )


def write_workbook(
    listing: Listing[Any], file: BinaryIO, budget: Budget, advance: Callable[[float], None]
) -> None:
    library = prepare_workbook(budget)
    options = {"constant_memory": True, "tmpdir": budget.scratch.folder, "use_zip64": True}
    with budget.reserve(WORKING_BYTES, "writing the workbook"):
        book = library.Workbook(file, options)
        bold = book.add_format({"bold": True})
        sheet, settings = map(book.add_worksheet, (f"{noun(listing)}s", SETTINGS_SHEET))
        try:
            _write_results(listing, book, sheet, bold, advance)
            settings.set_column(0, 0, 20, bold)
            for row, texts in enumerate(noted(listing)):
                for column, text in enumerate(texts):
                    settings.write_string(row, column, text)
            book.close()
        except library.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            for own in (sheet, settings):
                own.row_data_fh.close()


def _write_results(
    listing: Listing[Any], book: Any, sheet: Any, bold: Any, advance: Callable[[float], None]
) -> None:
    names = column_names(listing)
    numbers = [book.add_format({"num_format": NUMBER_FORMATS.get(own, "0.0000")}) for own in names]
    text = book.add_format({"num_format": "@"})  # so that a label stays one when it is edited
    widths, row = [max(LEAST_WIDTH, len(name) + 4) for name in names], 0
    sheet.write_row(0, 0, names, bold)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, listing.total, len(names) - 1)
    for block in listing.blocks(BLOCK_BYTES):
        for cells in zip(*python_columns(block, listing), strict=True):
            row += 1
            for column, cell in enumerate(cells):
                if type(cell) in (int, float) and math.isfinite(cell) and names[column] != "item":
                    sheet.write_number(row, column, cell, numbers[column])
                elif cell is not None:
                    cell = " ".join(plain_names(cell)) if isinstance(cell, tuple) else str(cell)
                    if len(cell) > MOST_CHARACTERS:
                        raise LimitError(
                            f"An Excel cell holds {MOST_CHARACTERS:,} characters, and a result has "
                            f"{len(cell):,}. Pass --max-len, or write .csv."
                        )
                    widths[column] = max(widths[column], len(cell))
                    sheet.write_string(row, column, cell, text)
        advance(block.size)
    for column, width in enumerate(widths):
        sheet.set_column(column, column, min(width + 1, MOST_WIDTH))
