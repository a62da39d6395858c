"""Read files: tell each one's container, and hand it to its reader."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from tallytree.errors import InputError
from tallytree.options import Reading
from tallytree.resources import progress
from tallytree.resources.arrow import load_parquet
from tallytree.resources.sizes import LEAST_WORKING_BYTES
from tallytree.sources.formats.delimited import open_delimited
from tallytree.sources.formats.parsing import (
    Parser,
    Text,
    decoder_allowance,
    parse_files,
    parse_stream,
)
from tallytree.sources.formats.small_files import SmallFiles
from tallytree.sources.spooler import Spooler
from tallytree.sources.text.compression import PIECE_BYTES, DecoderTooLarge
from tallytree.sources.text.head import Head
from tallytree.sources.text.problems import first_fault
from tallytree.sources.text.streams import STDIN, Stream, codec_name, suffix_of
from tallytree.units import KIB, MIB

ARFF = re.compile(rb"(?i)(\s*%[^\r\n]*[\r\n])*\s*@(relation|attribute)\s")
JSON = re.compile(
    rb'\s*(\[\s*)?(null[\s,]*)*(\[\s*("|\]|null|[-\d][-\d.e]*\s*[,\]])|\{\s*"(?:[^"\\]|\\.)*"\s*:)'
)
PYTHON_TEXT = re.compile(rb"[\[,]\s*'")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
MOST_WAITING_TEXTS, BYTES_PER_TEXT = 256, 2 * KIB
FEW_FILES = 64  # each of which is examined
Constants = Mapping[str, str]


def read_files(paths: Mapping[str, Constants], reading: Reading, spooler: Spooler) -> None:
    """Each path comes with the columns that its folders hold."""
    sizes = {path: 0 if path == str(STDIN) else os.stat(path).st_size for path in paths}
    total = sum(sizes.values())
    # The largest file says most about the layout, and the others follow it, if order is free.
    ordered = sorted(paths, key=lambda path: 0 if reading.keyed else -sizes[path])
    suffix = suffix_of(first := Path(ordered[0]))
    packed = suffix != first.suffix.lower() or suffix == ".parquet"
    spooler.expected_bytes = total * (4 if packed else 1) or None
    spooler.budget.scratch.text_bytes = spooler.expected_bytes or 0
    files = Files(reading, spooler, len(paths))
    try:
        with progress.stage("read", total or None) as spooler.advance:
            for path in ordered:
                files.open(Path(path), sizes[path], paths[path])
            files.finish()
    except DecoderTooLarge as large:
        budget = spooler.budget
        raise budget.shortage(2 * large.size + 4 * MIB, f"decompressing {large.name}") from None


class Files:
    """Texts that can be opened again wait, to be parsed side by side."""

    def __init__(self, reading: Reading, spooler: Spooler, count: int) -> None:
        earlier = spooler.earlier.given if spooler.earlier else Reading()
        self._given, self._spooler = reading, spooler
        self._reading = replace(
            reading,
            encoding=reading.encoding or earlier.encoding,
            sheet=reading.sheet or earlier.sheet,
        )
        self._at_once = min(count, spooler.budget.workers)
        self._texts: list[Text] = []
        self._has_workbook, self._joins_small = False, count > FEW_FILES and not reading.keyed
        self._most_waiting = 1 if reading.keyed else MOST_WAITING_TEXTS
        self._small = SmallFiles(spooler)

    def open(self, path: Path, size: int, constants: Constants) -> None:
        if self._small.take(path, size, constants):
            return
        budget, start = self._spooler.budget, b""
        if path != STDIN and path.is_file():
            with Stream.open(path, None, budget.free) as stream:
                self._check_inherited_encoding(stream)
                start = b"" if stream.compression else stream.peek(8)
        if start.startswith(b"PAR1") and (b"\0" in start or b"\x15" in start):
            self._parquet(path, constants)
        elif start.startswith(b"PK\3\4") and suffix_of(path) != ".zip":
            self._workbook(path, constants)
        elif start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            raise InputError(
                f"{path} is a binary .zip or .xls file. Unpack it, or save it as .xlsx or .csv."
            )
        else:
            with Stream.open(path, self._reading.encoding, budget.free) as stream:
                if head := self._head(stream):
                    text = self._parse(path, head, self._parser(head, suffix_of(path), constants))
                    if self._joins_small and self._spooler.quota is None:
                        self._small.note(text, constants)

        if len(self._texts) >= self._most_waiting and not self._sampling:
            parse_files(self._texts, self._spooler)
            self._texts.clear()

    @property
    def _sampling(self) -> bool:
        return (
            bool(self._texts)
            and self._spooler.quota is not None
            and not self._texts[0].parser.groups
        )

    def finish(self) -> None:
        self._small.finish()
        if self._given.sheet is not None and not self._has_workbook:
            raise InputError("--sheet is for .xlsx workbooks, and the source has none.")
        if self._sampling:
            from tallytree.sources.formats.sampling import sample_files

            with self._spooler.budget.reserve(BYTES_PER_TEXT * len(self._texts), "so many files"):
                sample_files(self._texts, self._spooler)
        elif self._texts:
            parse_files(self._texts, self._spooler)

    def _check_inherited_encoding(self, stream: Stream) -> None:
        encoding = self._reading.encoding
        if encoding and not self._given.encoding and codec_name(encoding) != "utf-8":
            start = stream.peek(PIECE_BYTES).rpartition(b"\n")[0]
            if not start.isascii() and first_fault(start) is None:
                raise InputError(
                    f"{stream.name} is valid UTF-8, and the earlier data was read as {encoding}. "
                    f"Pass --encoding utf-8, or --encoding {encoding}."
                )

    def _parquet(self, path: Path, constants: Constants) -> None:
        spooler = self._spooler
        from tallytree.sources.formats.parquet_sizes import footer_bytes, usual_page_bytes

        beside = footer_bytes(path) + usual_page_bytes(path) + LEAST_WORKING_BYTES
        library = load_parquet(spooler.budget, beside, compute=True)
        from tallytree.sources.formats.parquet import open_parquet
        from tallytree.sources.formats.tables import read_table

        with open_parquet(path, library, spooler.budget) as table:
            read_table(table, self._reading, spooler, constants)
        spooler.advance(path.stat().st_size)

    def _workbook(self, path: Path, constants: Constants) -> None:
        from tallytree.sources.formats.excel import open_sheet

        spooler, notes, self._has_workbook = self._spooler, Counter[str](), True
        with open_sheet(path, self._reading.sheet, spooler.budget, notes) as stream:
            if head := self._head(stream):
                parser = open_delimited(head, self._reading, spooler, constants, sheet=True)
                self._parse(path, head, parser)
        spooler.describe(spooler.how, [f"read {count:,} {note}" for note, count in notes.items()])

    def _head(self, stream: Stream) -> Head | None:
        """None for a text that is blank."""
        head = Head(stream, self._spooler.budget.sizes.text_head)
        start = head.peek()
        return None if start.isspace() and len(stream.peek(len(start) + 1)) <= len(start) else head

    def _parser(self, head: Head, suffix: str, constants: Constants) -> Parser:
        reading, spooler, start = self._reading, self._spooler, head.peek()
        if ARFF.match(start) or suffix == ".arff":
            from tallytree.sources.formats.arff import open_arff

            return open_arff(head, reading, spooler)
        is_json = JSON.match(start) and not (
            start.lstrip()[:1] == b"[" and PYTHON_TEXT.search(start)
        )
        if suffix in JSON_SUFFIXES or (is_json and not reading.sep and _stands_alone(start)):
            from tallytree.sources.formats.json import open_json

            return open_json(head, reading, spooler, constants)
        return open_delimited(head, reading, spooler, constants, suffix=suffix)

    def _parse(self, path: Path, head: Head, parser: Parser) -> Text:
        spooler, stream = self._spooler, head.stream
        decoder = decoder_allowance(stream, spooler.budget, self._at_once)
        text = Text(
            path,
            self._reading.encoding,
            parser,
            stream.offset,
            head.line,
            stream.size,
            stream.plain,
            decoder,
        )
        if stream.size is not None:
            self._texts.append(text)
        elif spooler.quota is not None and not parser.groups:
            from tallytree.sources.formats.sampling import sample_stream

            sample_stream(stream, text, spooler, spooler.quota)
        else:
            parse_stream(stream, text, spooler)
        return text


def _stands_alone(start: bytes) -> bool:
    """Whether the first value is not just the first cell of a row."""
    return re.match(rb"\s*\[[^\[\]]*\] *[,;\t|] *[^\s\[n]", start) is None
