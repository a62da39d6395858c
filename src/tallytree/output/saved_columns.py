"""The columns of saved itemsets or rules, a batch of rows at a time, from any file or frame."""

import csv
import io
import json
import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import orjson

from tallytree.blocks.results import Settings
from tallytree.errors import InputError
from tallytree.output.columns import plain_name
from tallytree.output.destination import FORMATS, format_of
from tallytree.output.parquet import prepare_parquet
from tallytree.output.saved_cells import SEQUENCES
from tallytree.output.settings import KEY
from tallytree.output.workbook import SETTINGS_SHEET
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import SAVED_LINE_FACTOR
from tallytree.sources.text.compression import PIECE_BYTES, DecoderTooLarge
from tallytree.sources.text.streams import Pieces, Stream
from tallytree.units import KIB

Columns = dict[str, Sequence[Any]]
QUOTED = r'"(?:[^"\\]++|\\.)*+"'
LABEL = rf'{QUOTED}|(?!==?> )[^ "]++'
SIDE = rf"((?:(?:{LABEL}) )+)"
# The antecedent, if there is one; the other items; the count; the confidence; and any figures.
LINES = {
    "txt": rf"(?:{SIDE}=> )?{SIDE}\((\d+)(?:, (\S+))?\)((?: \w+=(?:{LABEL}))*)",
    "spmf": rf"(?:{SIDE}==> )?{SIDE}#SUP: (\d+)(?: #CONF: (\S+))?((?: #\w+: (?:{LABEL}))*)",
}
STEP_MARKS = {"txt": re.compile(" -> "), "spmf": re.compile(" -1 #SUP")}
FIGURE = re.compile(rf" #?(\w+)(?:=|: )({LABEL})")
LABELS = re.compile(LABEL)
SIDES = ("items", "antecedent", "consequent")
BATCH_ROWS, BATCH_CHARACTERS = 1024, 64 * KIB
MOST_TITLE_ROWS = 5


class Batch(NamedTuple):
    """`columns` takes the rows or any slice of them, so that a fault can be placed."""

    numbers: Sequence[int]
    rows: Any
    columns: Callable[[Any], Columns]


class SavedColumns:
    """`number` is that of the row that was last looked at."""

    def __init__(self, source: Any, budget: Budget) -> None:
        self._source, self._budget = source, budget
        self.path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
        self.format = self.path and format_of(self.path)
        self.number = self._characters = 0
        self.names: list[str] = []  # of the columns, where a file without rows has them
        self.settings: Settings = ()
        if self.path and not self.format:
            raise InputError(
                f"Cannot tell the format of {self.path} from its name. "
                f"A file of results ends in .{', .'.join(FORMATS)}."
            )
        if not (self.path or hasattr(source, "iloc") or hasattr(source, "slice")):
            raise InputError(f"Pass a path or a dataframe, and not a {type(source).__name__}.")
        if self.format == "parquet":
            self._parquet = prepare_parquet(budget).module
        elif self.format == "xlsx":
            budget.load("openpyxl.reader.excel", "excel")

    @property
    def place(self) -> str:
        unit = "row" if self.format in (None, "parquet", "xlsx") else "line"
        return str(self.path or "the frame") + f", {unit} {self.number}" * bool(self.number)

    def batches(self) -> Generator[Batch]:
        try:
            if self.path is None:
                yield from self._frame(self._source)
            elif self.format == "xlsx":
                yield from self._workbook(self.path)
            else:
                yield from self._file(self.path)
        except DecoderTooLarge as large:
            raise self._budget.shortage(2 * large.size, f"decompressing {self.path}") from None

    def _file(self, path: Path) -> Iterator[Batch]:
        with Stream.open(path, None, self._budget.sizes.decoder()) as stream:
            if self.format == "parquet" and stream.plain:
                yield from self._parquet_rows(path)
            elif self.format == "parquet":  # which is read from its end
                with tempfile.TemporaryFile(dir=self._budget.scratch.folder) as copy:
                    shutil.copyfileobj(_as_file(stream), copy)
                    yield from self._parquet_rows(copy)
            elif self.format == "csv":
                yield from self._csv_rows(stream)
            else:
                lines = filter(None, (line.strip(" \t\r\n") for line in self._lines(stream)))
                parse = orjson.loads if self.format == "jsonl" else _text_parser(str(self.format))
                yield from self._batches(lines, lambda rows: _of_records(list(map(parse, rows))))

    def _lines(self, stream: Stream) -> Iterator[str]:
        longest = self._budget.sizes.saved_line
        with io.TextIOWrapper(_as_file(stream), "utf-8-sig", newline="") as text:
            for self.number, line in enumerate(iter(partial(text.readline, longest + 1), ""), 1):
                self._characters += (size := len(line))
                if size > longest:
                    while line and not line.endswith("\n"):
                        size += len(line := text.readline(longest))
                    self._budget.require(size * SAVED_LINE_FACTOR, self.place)
                yield line

    def _batches(self, rows: Iterator[Any], columns: Callable[[Any], Columns]) -> Iterator[Batch]:
        numbers, waiting = list[int](), []
        for row in rows:
            numbers.append(self.number)
            waiting.append(row)
            if self._characters > BATCH_CHARACTERS:
                yield Batch(numbers, waiting, columns)
                numbers, waiting, self._characters = [], [], 0
        if waiting:
            yield Batch(numbers, waiting, columns)

    def _csv_rows(self, stream: Stream) -> Iterator[Batch]:
        """A spreadsheet may have saved them again, with its own separator and a title."""
        csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
        sep = re.search(rb'(?i)(?:antecedent|items)"? *([,;\t|])', stream.peek(4 * KIB))
        lines = self._lines(stream)
        rows: Iterator[list[str]] = csv.reader(lines, delimiter=sep[1].decode() if sep else ",")
        rows = (row for row in rows if any(map(str.strip, row)))
        tops = (list(map(plain_name, cells)) for cells in islice(rows, MOST_TITLE_ROWS))
        self.names = names = next((own for own in tops if set(own) & set(SIDES)), [])
        if not names:
            self.number = 1
            raise KeyError("column of items, or of antecedent and consequent")

        def columns(rows: list[list[str]]) -> Columns:
            if set(map(len, rows)) != {len(names)}:
                raise ValueError(f"this row does not have the {len(names)} columns of the header")
            return dict(zip(names, zip(*rows, strict=True), strict=True))

        yield from self._batches(rows, columns)

    def _workbook(self, path: Path) -> Iterator[Batch]:
        from tallytree.sources.formats.excel import open_sheet

        sheet = partial(open_sheet, path, budget=self._budget, notes=Counter())
        with suppress(InputError), sheet(SETTINGS_SHEET) as stream:
            rows = islice(csv.reader(self._lines(stream)), BATCH_ROWS)
            self.settings = tuple((row[0], row[1]) for row in rows if row[1:])
        with sheet(0) as stream:
            yield from self._csv_rows(stream)

    def _parquet_rows(self, file: Path | IO[bytes]) -> Iterator[Batch]:
        reader = self._parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        self.names, done = reader.schema_arrow.names, 0
        self.settings = _settings_in(reader.schema_arrow.metadata)
        for batch in reader.iter_batches(BATCH_ROWS, use_threads=False):
            yield Batch(range(done + 1, (done := done + len(batch)) + 1), batch, _of_frame)

    def _frame(self, frame: Any) -> Iterator[Batch]:
        self.names = list(map(plain_name, getattr(frame, "column_names", None) or frame.columns))
        schema = getattr(frame, "schema", None)
        self.settings = _settings_in(getattr(frame, "attrs", getattr(schema, "metadata", None)))
        for start in range(0, len(frame), BATCH_ROWS):
            rows = getattr(frame, "iloc", frame)[start : start + BATCH_ROWS]
            yield Batch(range(start + 1, start + len(rows) + 1), rows, _of_frame)


def _as_file(stream: Stream) -> io.BufferedReader[Any]:
    return io.BufferedReader(Pieces(iter(partial(stream.read, PIECE_BYTES), b"")))


def _settings_in(metadata: Mapping[Any, Any] | None) -> Settings:
    text = metadata and metadata.get(KEY, metadata.get(KEY.encode()))
    return tuple((str(name), str(value)) for name, value in json.loads(text or "[]"))


def _of_frame(frame: Any) -> Columns:
    if hasattr(frame, "to_pydict"):
        columns = frame.to_pydict()
    else:
        columns = {name: frame[name].to_list() for name in frame.columns}
    return {plain_name(name): cells for name, cells in columns.items()}


def _of_records(records: list[Any]) -> Columns:
    return {plain_name(name): [own[name] for own in records] for name in dict(records[0])}


def _text_parser(format: str) -> Callable[[str], dict[str, Any]]:
    pattern = re.compile(LINES[format])

    def record(line: str) -> dict[str, Any]:
        if not (match := pattern.fullmatch(line)):
            raise ValueError("this is neither a rule nor an itemset")
        left, right, count, confidence, figures = match.groups()
        if STEP_MARKS[format].search(line) and STEP_MARKS[format].search(re.sub(QUOTED, "x", line)):
            raise ValueError(SEQUENCES)
        row = {"items": _split(right), "count": count}
        if left:
            row |= {"antecedent": _split(left), "consequent": row.pop("items")}
            row["confidence"] = confidence
        for name, text in FIGURE.findall(figures) if figures else ():
            row[name] = _split(text + " ")[0]
        return row

    return record


def _split(side: str) -> list[str]:
    if '"' not in side:
        return side[:-1].split(" ")
    return [orjson.loads(label) if label[0] == '"' else label for label in LABELS.findall(side)]
