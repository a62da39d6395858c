"""Read files: tell each one's container, and hand it to its reader."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from tallytree.errors import InputError
from tallytree.options import Reading
from tallytree.sources.cleaning import UNQUOTED, Cleaner
from tallytree.sources.delimited import Reader, open_delimited
from tallytree.sources.detection import Shape
from tallytree.sources.head import Head
from tallytree.sources.parsing import Text, parse_files, parse_stream
from tallytree.sources.spooler import Spooler
from tallytree.sources.streams import STDIN, Stream, suffix_of
from tallytree.units import MIB

ARFF = re.compile(rb"(?i)(\s*%[^\r\n]*[\r\n])*\s*@(relation|attribute)\s")
JSON = re.compile(rb'\s*(\[\s*("|\]|[-\d][-\d.e\s]*[,\]])|\{\s*")')
HEAD_SHARE = 48  # of the free memory, because the first rows become Python objects


def read_files(paths: list[Path], reading: Reading, spooler: Spooler) -> None:
    sizes = {path: 0 if path == STDIN else path.stat().st_size for path in paths}
    total = sum(sizes.values())
    # The largest file says most about the layout, and the others follow it.
    paths = sorted(paths, key=lambda path: -sizes[path])
    packed = suffix_of(paths[0]) != paths[0].suffix.lower() or suffix_of(paths[0]) == ".parquet"
    spooler.expected_bytes = total * (4 if packed else 1) or None
    with spooler.run.progress.stage("read", total or None) as spooler.advance:
        files = Files(reading, spooler)
        for path in paths:
            files.open(path)
        if spooler.quota is not None and files.texts and not files.texts[0].parser.groups:
            from tallytree.sources.sampling import sample_files

            sample_files(files.texts, spooler)
        elif len(files.texts) == 1 and not files.texts[0].plain:
            text = files.texts[0]
            with Stream.open(text.path, text.encoding) as stream:
                stream.skip_to(text.offset)
                parse_stream(stream, text, spooler)
        elif files.texts:
            parse_files(files.texts, spooler)


class Files:
    """Texts that can be opened again wait in `texts`, to be parsed side by side."""

    def __init__(self, reading: Reading, spooler: Spooler) -> None:
        self.reading, self.spooler = reading, spooler
        self.texts: list[Text] = []
        self._lead: Reader | None = None
        self._grouped: bool | None = None

    def open(self, path: Path) -> None:
        reading, budget = self.reading, self.spooler.run.budget
        start = b""
        if path != STDIN and path.is_file():
            with Stream.open(path) as stream:
                start = b"" if stream.compression else stream.peek(8)
        if start.startswith(b"PAR1") and (b"\0" in start or b"\x15" in start):
            self._parquet(path)
        elif start.startswith(b"PK\3\4") and suffix_of(path) != ".zip":
            from tallytree.sources.excel import open_sheet

            with open_sheet(path, reading.sheet, budget) as stream:
                self._text(path, stream, replace(reading, sep=",", encoding="utf-8"), "a sheet of")
        elif start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            raise InputError(
                f"{path} is a binary .zip or .xls file. Unpack it, or save it as .xlsx or .csv."
            )
        else:
            with Stream.open(path, reading.encoding) as stream:
                self._text(path, stream, reading)

    def _parquet(self, path: Path) -> None:
        self.spooler.run.budget.load("pyarrow.compute", "parquet")
        from tallytree.sources.arrow import open_parquet
        from tallytree.sources.tables import read_table

        with open_parquet(path, self.spooler.run.budget) as table:
            if shape := read_table(table, self.reading, self.spooler):
                self._note(f"Parquet {shape.describe()}", shape, table.name)
        self.spooler.advance(path.stat().st_size)

    def _text(self, path: Path, stream: Stream, reading: Reading, container: str = "") -> None:
        spooler = self.spooler
        head = Head(stream, reading.encoding, min(MIB, spooler.run.budget.free // HEAD_SHARE))
        start = head.peek()
        if start.isspace() and len(stream.peek(len(start) + 1)) <= len(start):
            return
        if ARFF.match(start) or suffix_of(path) == ".arff":
            from tallytree.sources.arff import open_arff

            reader = open_arff(head, reading, spooler)
        elif not reading.sep and (JSON.match(start) or suffix_of(path) in (".jsonl", ".ndjson")):
            if (arrays := self._json(head, start)) is None:
                return
            reader = arrays
        else:
            reader = open_delimited(head, suffix_of(path), reading, spooler, self._lead)
            self._lead = self._lead or reader
        self._note(
            f"{container} {reader.shape.describe()}" if container else reader.how,
            reader.shape,
            stream.name,
        )
        text = Text(
            path,
            reading.encoding,
            reader.parser,
            stream.offset,
            head.line,
            stream.size,
            stream.plain,
            stream.decoder_bytes,
        )
        if stream.size is not None:
            self.texts.append(text)
        elif spooler.quota is not None and not reader.parser.groups:
            from tallytree.sources.sampling import sample_stream

            sample_stream(stream, text, spooler, spooler.quota)
        else:
            parse_stream(stream, text, spooler)

    def _json(self, head: Head, start: bytes) -> Reader | None:
        """Objects are read here and now."""
        from tallytree.sources.jsonlines import ArrayParser, Records
        from tallytree.sources.tables import read_table

        reading = self.reading
        if start.lstrip().startswith(b"{"):
            if shape := read_table(Records(head, reading, self.spooler), reading, self.spooler):
                self._note(f"JSON Lines {shape.describe()}", shape, head.stream.name)
            return None
        if reading.layout not in (None, "baskets") or reading.id or reading.item or reading.columns:
            raise head.refusal("JSON arrays are read as baskets. For columns, write objects.")
        parser = ArrayParser(Cleaner.of(reading.missing, reading.item_sep, UNQUOTED))
        return Reader(parser, Shape("baskets", [], None), "JSON Lines baskets")

    def _note(self, how: str, shape: Shape, name: str) -> None:
        if self._grouped not in (None, grouped := shape.layout == "long"):
            raise InputError(
                f"{name} holds {how}, and another file of the source {self.spooler.how}."
            )
        self._grouped = grouped
        self.spooler.describe(how, shape.notes())
