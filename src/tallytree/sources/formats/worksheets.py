"""The rows of a worksheet, streamed.

openpyxl reads the workbook's parts and styles. Its own rows trust the size that a sheet states,
keep something of every row, and cannot tell a formula without a value from an empty cell.
"""

import re
from array import array
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple
from xml.parsers import expat

import numpy as np
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.styles.stylesheet import Stylesheet
from openpyxl.utils import column_index_from_string
from openpyxl.utils.datetime import from_excel
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS
from openpyxl.xml.functions import fromstring

from tallytree.blocks.files import Array
from tallytree.sources.formats.cells import text_of
from tallytree.sources.text.compression import PIECE_BYTES
from tallytree.sources.text.problems import UNSAVED_FORMULA

MOST_ROWS = 1 << 20
ESCAPE = re.compile("_x(000[1-9A-F]|00[1-9A-F][0-9A-F])_", re.IGNORECASE)
MERGED_DOWN = re.compile(rb"mergeCell ref=[\"']([A-Z]+)(\d+):[A-Z]+(?!\2\D)(\d+)[\"']")
UNSAVED = UNSAVED_FORMULA.decode(errors="surrogateescape")
ERRORS = "error cells, such as #N/A, as empty"

_local = cache(lambda name: name.rpartition(":")[2])
_column = cache(lambda letters: column_index_from_string(letters) - 1)


class Sheet(NamedTuple):
    title: str
    part: str
    visible: bool


class Cell:
    """What a `c` or an `si` element holds."""

    def __init__(self, attributes: dict[str, str]) -> None:
        self.attributes, self.text, self.formula = attributes, "", False


class Workbook:
    def __init__(self, reader: Any, notes: Counter[str]) -> None:
        reader.read_manifest()
        reader.read_workbook()
        self._archive, self._epoch, self._notes = reader.archive, reader.wb.epoch, notes
        self.sheets = [
            Sheet(sheet.name, link.target, sheet.state == "visible")
            for sheet, link in reader.parser.find_sheets()
            if link.target in reader.valid_files and "chartsheet" not in link.Type
        ]
        # XlsxWriter and its like give every formula the value 0, and ask for it to be computed.
        settings = self._archive.read(reader.parser.workbook_part_name)
        self._uncomputed = re.search(rb'fullCalcOnLoad="(1|true)"', settings) is not None
        self._formats = self._time_formats() if ARC_STYLE in reader.valid_files else {}
        self._text, self._ends = bytearray(), array("q", [0])
        if strings := reader.package.find(SHARED_STRINGS):
            for (cell,) in self._elements(strings.PartName[1:], "si", "si"):
                self._text += _unescaped(cell.text).encode()
                self._ends.append(len(self._text))

    def _time_formats(self) -> dict[str, bool]:
        """The styles that show a number as a time, and whether as a duration."""
        styles = Stylesheet.from_tree(fromstring(self._archive.read(ARC_STYLE)))
        codes = BUILTIN_FORMATS | styles.custom_formats
        shown = (codes.get(style.numFmtId) for style in styles.cellXfs.xf)
        return {
            str(at): is_timedelta_format(code)
            for at, code in enumerate(shown)
            if is_date_format(code)
        }

    def has_content(self, sheet: Sheet) -> bool:
        rows = self._elements(sheet.part, "row", "c")
        return any(cell.text or cell.formula for row in rows for cell in row[1:])

    def merged_cells(self, part: str) -> Array:
        """The first row, last row and column of each cell that is merged downwards, in order."""
        found, tail = array("i"), b""
        with self._archive.open(part) as file:
            while piece := file.read(PIECE_BYTES):
                whole, _, tail = (tail + piece).rpartition(b"<")
                for letters, first, last in MERGED_DOWN.findall(whole):
                    found.extend((int(first), int(last), _column(letters.decode())))
        merged = np.array(found, np.int32).reshape(-1, 3)
        return merged[np.argsort(merged[:, 0])]

    def rows(self, part: str, merged: Array) -> Iterator[list[str]]:
        """Every row, without the empty cells at its end. A merged cell fills all of its rows."""
        number = upcoming = 0
        spanning: dict[int, tuple[int, str]] = {}
        for row, *cells in self._elements(part, "row", "c"):
            own = int(row.attributes.get("r", number + 1))
            if own > MOST_ROWS:
                raise ValueError(f"it has a row {own:,}")
            yield from ([] for _ in range(own - number - 1))
            number, texts, column = own, {}, -1
            for cell in cells:
                place = cell.attributes.get("r")
                column = _column(place.rstrip("0123456789")) if place else column + 1
                if text := self._value(cell):
                    texts[column] = text
            while upcoming < len(merged) and merged[upcoming, 0] <= number:
                _, last, column = merged[upcoming].tolist()
                spanning[column], upcoming = (last, texts.get(column, "")), upcoming + 1
            if texts and spanning:
                texts |= {
                    at: text for at, (last, text) in spanning.items() if number <= last and text
                }
            yield [texts.get(at, "") for at in range(max(texts, default=-1) + 1)]

    def _value(self, cell: Cell) -> str:
        text, kind = cell.text, cell.attributes.get("t", "n")
        if cell.formula and kind == "n" and (not text or (self._uncomputed and text == "0")):
            return UNSAVED
        if not text:
            return ""
        if kind == "s":
            return self._text[self._ends[int(text)] : self._ends[int(text) + 1]].decode()
        if kind == "n":
            if (duration := self._formats.get(cell.attributes.get("s", "0"))) is not None:
                try:
                    return str(from_excel(float(text), self._epoch, timedelta=duration))
                except OverflowError, ValueError:
                    return text
            return text if text.isdigit() else text_of(float(text))
        if kind == "e":
            self._notes[ERRORS] += 1
            return ""
        return str(text == "1") if kind == "b" else _unescaped(text)

    def _elements(self, part: str, outer: str, inner: str) -> Iterator[list[Cell]]:
        """For each `outer` element: itself, and the `inner` ones in it if they differ."""
        done: list[list[Cell]] = []
        cells: list[Cell] = []
        phonetic = False

        def keep(text: str) -> None:
            cells[-1].text += text

        def start(name: str, attributes: dict[str, str]) -> None:
            nonlocal phonetic
            if (name := _local(name)) in (inner, outer):
                cells.append(Cell(attributes))
            elif name in ("v", "t"):
                parser.CharacterDataHandler = keep if cells and not phonetic else None
            elif name == "f" and cells:
                cells[-1].formula = True
            elif name == "rPh":
                phonetic = True

        def end(name: str) -> None:
            nonlocal cells, phonetic
            parser.CharacterDataHandler = None
            if (name := _local(name)) == outer:
                done.append(cells)
                cells = []
            elif name == "rPh":
                phonetic = False

        def refuse(*_: object) -> None:
            raise ValueError("it declares a document type")

        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.StartDoctypeDeclHandler = refuse
        with self._archive.open(part) as file:
            while True:
                parser.Parse(piece := file.read(PIECE_BYTES), not piece)
                yield from done
                done.clear()
                if not piece:
                    return


def _unescaped(text: str) -> str:
    """Excel writes a control character as _x000D_, and that very text as _x005F_x000D_."""
    return ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text
