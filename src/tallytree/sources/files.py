"""Read files."""

from __future__ import annotations

from pathlib import Path

from tallytree.options import Reading
from tallytree.sources.baskets import BasketParser
from tallytree.sources.cleaning import Cleaner
from tallytree.sources.dialect import Dialect
from tallytree.sources.parsing import Text, parse_files, parse_stream
from tallytree.sources.spooler import Spooler
from tallytree.sources.streams import Stream


def read_files(paths: list[Path], reading: Reading, spooler: Spooler) -> None:
    with spooler.run.progress.stage("read") as spooler.advance:
        for path in paths:
            with Stream.open(path, reading.encoding) as stream:
                dialect = Dialect(reading.sep or ("," if b"," in stream.peek(65536) else " "))
                cleaner = Cleaner.of(reading.missing, reading.item_sep, dialect.kinds)
                parser = BasketParser(dialect, cleaner)
                text = Text(path, reading.encoding, parser, 0, 1, stream.size, stream.plain)
                spooler.how = f"{dialect.describe()} baskets"
                if stream.plain:
                    parse_files([text], spooler)
                else:
                    parse_stream(stream, text, spooler)
