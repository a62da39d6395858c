"""The rows of a saved rules file, one at a time, whatever its format."""

import csv
import io
import re
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import orjson

from tallytree.errors import InputError
from tallytree.output.destination import FORMATS, format_of
from tallytree.output.parquet import prepare_parquet
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import SAVED_LINE_FACTOR
from tallytree.sources.text.compression import PIECE_BYTES, DecoderTooLarge
from tallytree.sources.text.streams import Pieces, Stream

Row = dict[str, Any]
LABEL = r'"(?:[^"\\]++|\\.)*+"|(?!==?> )[^ "]++'
SIDE = rf"((?:(?:{LABEL}) )+)"
LINES = {
    "txt": rf"{SIDE}=> {SIDE}\((\d+), (\S+)\)",
    "spmf": rf"{SIDE}==> {SIDE}#SUP: (\d+) #CONF: (\S+)",
}
PARQUET_BATCH_ROWS = 2048


class SavedRows:
    """Yields a dict for each rule. `place` says where the last one came from."""

    def __init__(self, path: Path, budget: Budget) -> None:
        self.path, self.format, self._budget = path, format_of(path), budget
        self._scratch = budget.scratch
        self.number = 0
        if self.format is None:
            raise InputError(
                f"Cannot tell the format of {path} from its name. "
                f"A rules file ends in .{', .'.join(FORMATS)}."
            )
        if self.format == "parquet":
            self._parquet, least = prepare_parquet(budget)
            budget.require(least, "reading Parquet")

    @property
    def place(self) -> str:
        unit = "row" if self.format == "parquet" else "line"
        return f"{self.path}, {unit} {self.number}" if self.number else str(self.path)

    def __iter__(self) -> Iterator[Row]:
        try:
            yield from self._rows()
        except DecoderTooLarge as large:
            raise self._budget.shortage(2 * large.size, f"decompressing {self.path}") from None

    def _rows(self) -> Iterator[Row]:
        with Stream.open(self.path, None, self._budget.sizes.decoder()) as stream:
            file = io.BufferedReader(Pieces(iter(partial(stream.read, PIECE_BYTES), b"")))
            if self.format == "parquet" and stream.plain:
                yield from self._parquet_rows(self.path)
            elif self.format == "parquet":  # which is read from its end
                with tempfile.TemporaryFile(dir=self._scratch.folder) as copy:
                    shutil.copyfileobj(file, copy)
                    yield from self._parquet_rows(copy)
            elif self.format == "jsonl":
                yield from map(orjson.loads, self._lines(file))
            elif self.format == "csv":
                yield from self._csv_rows(file)
            else:
                yield from self._text_rows(file)

    def _lines(self, file: IO[bytes]) -> Iterator[str]:
        longest = self._budget.sizes.saved_line
        with io.TextIOWrapper(file, "utf-8-sig") as text:
            for self.number, line in enumerate(iter(partial(text.readline, longest + 1), ""), 1):
                if len(line) > longest:
                    size = len(line)
                    while line and not line.endswith("\n"):
                        size += len(line := text.readline(longest))
                    self._budget.require(size * SAVED_LINE_FACTOR, self.place)
                if line := line.strip(" \t\n"):
                    yield line

    def _csv_rows(self, file: IO[bytes]) -> Iterator[Row]:
        csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
        rows = filter(any, csv.reader(self._lines(file)))
        names = [name.strip().lower() for name in next(rows, [])]
        for name in ("antecedent", "consequent"):
            if name not in names:
                raise KeyError(name)
        for cells in rows:
            row = dict(zip(names, cells, strict=True))
            row["antecedent"] = orjson.loads(row["antecedent"])
            row["consequent"] = orjson.loads(row["consequent"])
            yield row

    def _text_rows(self, file: IO[bytes]) -> Iterator[Row]:
        pattern = re.compile(LINES[str(self.format)])
        labels = re.compile(LABEL).findall

        def split(side: str) -> list[str]:
            if '"' not in side:
                return side[:-1].split(" ")
            return [orjson.loads(label) if label[0] == '"' else label for label in labels(side)]

        for line in self._lines(file):
            if not (match := pattern.fullmatch(line)):
                raise ValueError("this is not a rule")
            yield {
                "antecedent": split(match[1]),
                "consequent": split(match[2]),
                "count": match[3],
                "confidence": match[4],
            }

    def _parquet_rows(self, file: Path | IO[bytes]) -> Iterator[Row]:
        reader = self._parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        for batch in reader.iter_batches(PARQUET_BATCH_ROWS, use_threads=False):
            for row in batch.to_pylist():
                self.number += 1
                yield row
