"""Delimited text: find its dialect and shape, and leave its stream at the first row of data."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

from tallytree.blocks.labels import Labels
from tallytree.labels.index import LabelIndex, clean_text
from tallytree.options import Reading
from tallytree.sources.detect.cells import LIST
from tallytree.sources.detect.marks import has_step_marks, refuse_foreign
from tallytree.sources.detect.precedent import detect
from tallytree.sources.detect.rows import MANY
from tallytree.sources.detect.separator import (
    SPMF_COMMENTS,
    choose_separator,
    comments_in,
    marks_in,
)
from tallytree.sources.detect.sequels import refuse_mixed_encodings, traits_of_text
from tallytree.sources.detect.shape import Sample
from tallytree.sources.formats.parsing import Parser
from tallytree.sources.layouts.baskets import BasketParser
from tallytree.sources.layouts.cleaning import Cleaner
from tallytree.sources.spooler import Spooler
from tallytree.sources.text.dialect import LINES, Dialect
from tallytree.sources.text.head import Head, Sampler
from tallytree.sources.text.lists import split_lists
from tallytree.sources.text.problems import (
    ILLEGIBLE,
    Problem,
    count_lines,
    first_fault,
    legible,
)
from tallytree.sources.text.tokenizer import holds_any
from tallytree.units import KIB

USUAL_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
BYTES_PER_NAME = 40
# As Markdown and database shells draw it under a header.
RULE = re.compile(rb"(?<=[\r\n])(?=[^\r\n]*(?:---|===|-\|-|--\+))[-=+|:,; \t]++(?=[\r\n])")


def open_delimited(
    head: Head,
    reading: Reading,
    spooler: Spooler,
    constants: Mapping[str, str],
    *,
    suffix: str = "",
    sheet: bool = False,
) -> Parser:
    stated, item_names = _take_preamble(head)
    stated = "," if sheet else stated
    data = head.peek()
    rule = RULE.search(data, 0, 4 * KIB) if reading.header is not False else None
    if rule:
        data = data[: rule.start()] + b" " * len(rule[0]) + data[rule.end() :]
    underlined = bool(rule and count_lines(data[: rule.start()]) == 1)
    counted = reading.header is None and head.starts_with_count()
    comments = SPMF_COMMENTS if item_names else comments_in(data)
    if item_names:
        reading = replace(reading, layout=reading.layout or "baskets")
    missing = reading.missing
    if marked := reading.ordered and has_step_marks(data, (b"-1", b"-2")):
        reading = replace(reading, layout="baskets", header=False, missing=(*missing, "-1", "-2"))
    precedent = spooler.precedent
    earlier = precedent.sep if precedent else None
    sampled = Sampler(data)

    def dialect_of(options: Reading) -> Dialect:
        sep = stated if sheet else options.sep or stated
        if not sep and (lines := _lines_of_lists(data)):
            return lines._replace(comments=comments)
        usual = USUAL_SEPARATORS.get(suffix, " ")
        if not sep and precedent and earlier:
            marks = set(marks_in(data, comments))
            # Spaces alone may be within labels, or another load's own separator.
            alike = not precedent.stored or earlier in (" ", usual, precedent.given.sep)
            if marks == {" "} and (not alike or re.fullmatch(rb"[\d\s]+", data)):
                usual = earlier
            elif marks <= {earlier, " "} or precedent.given.sep in marks:
                sep = earlier
        return Dialect(
            sep or choose_separator(sampled, comments, options, usual), comments=comments
        )

    def sample_of(options: Reading) -> Sample:
        dialect = dialect_of(options)
        rows, places = sampled[dialect]
        apart = _apart(data, places)
        return Sample(rows, False, dialect.sep == " ", apart, constants, underlined, counted)

    try:
        refuse_foreign(head.peek(), reading)
        own = traits_of_text(data, None if sheet else reading.encoding)
        if spooler.first:
            refuse_mixed_encodings(own, spooler.first.traits)
        found = detect(sample_of, reading, precedent)
        found = found._replace(shape=found.shape._replace(traits=[*found.shape.traits, *own]))
    except Problem as problem:
        if problem.offset:
            problem.offset = sampled[dialect_of(reading)].places[problem.offset].start
        raise head.refusal(first_fault(data) or problem) from None
    shape, dialect = found.shape, dialect_of(reading)
    container = "a sheet of" if sheet else "SPMF's" if marked else dialect.describe()
    spooler.note_part(head.stream.name, container, found, dialect.sep)

    header = b""
    if shape.header is not None:
        place = sampled[dialect].places[shape.header]
        header = dialect.simplified(data[place])
        labelled = shape.items if shape.layout in ("onehot", "table") else ()
        if (fault := first_fault(header)) and any(ILLEGIBLE in shape.names[at] for at in labelled):
            raise head.refusal(Problem(place.start, fault.message))
        end = rule.end() if rule and data[place.stop : rule.end()].isspace() else place.stop
        head.take(end + 1 + (data[end : end + 2] == b"\r\n"))
    cleaner = Cleaner.of(found.reading, dialect.spelling, [*missing, "-2"] if marked else None)
    cleaner = cleaner._replace(step_mark="-1") if marked else cleaner
    if item_names:
        names = Labels.of(map(clean_text, item_names.values()))
        spooler.budget.hold(names.nbytes + BYTES_PER_NAME * names.size, "the @ITEM names")
        cleaner = cleaner._replace(names=(LabelIndex(Labels.of(item_names)), names))
    if shape.layout != "baskets" or shape.items:
        from tallytree.sources.formats.columnar import GridParser

        return GridParser.of(found, dialect, header, cleaner, spooler)
    unseen = not (reading.sep or stated or marks_in(data, comments))
    unexpected = bytes(set(b",;\t") - set(dialect.separators + data)) if unseen else b""
    skipped = tuple(at for at in shape.ids if at not in shape.constants)
    sides = None
    if shape.sides:
        from tallytree.sources.layouts.facts import SideColumns

        sides = SideColumns.of(shape, found.reading, cleaner, spooler)
    return BasketParser(
        dialect,
        cleaner._replace(pointed=shape.pointed),
        skipped,
        header,
        unexpected,
        sides and (sides, shape),
    )


def _take_preamble(head: Head) -> tuple[str | None, dict[str, str]]:
    """Take Excel's `sep=` line and SPMF's item names. Returns that separator and those names."""
    names: dict[str, str] = {}
    if stated := re.match(
        rb'(?i)"?sep=([^\w"\r\n\0\x80-\xff])"?[,;\t ]*(\r\n?|\n)', head.stream.peek(KIB)
    ):
        head.take(stated.end())
        return stated[1].decode(), names
    if not re.search(rb"@(?<![^\r\n]@)(ITEM=|CONVERTED_FROM)", head.peek()):
        return None, names
    for line in head.lines():
        if line and line[0] not in SPMF_COMMENTS:
            break
        if named := re.fullmatch(b"@ITEM=([^=]+)=(.*)", line):
            if fault := first_fault(line):
                raise head.refusal(fault.message)
            names[named[1].strip().decode()] = named[2].decode()
    return " ", names


def _lines_of_lists(data: bytes) -> Dialect | None:
    both = (LINES, LINES._replace(wrapped=True)) if holds_any(data, b"])}") else ()
    return next((lines for lines in both if _are_lists(lines.simplified(data))), None)


def _are_lists(data: bytes) -> bool:
    """Whether each line is one list, apart from a name above them."""
    lines = [line for line in map(bytes.strip, data.splitlines()) if line]
    if len(lines) > 1 and re.fullmatch(rb"[\w ]+", lines[0]):
        del lines[0]
    if not lines or not all(line.endswith((b"]", b"}", b")")) for line in lines):
        return False
    texts = [legible(line).decode() for line in lines]
    return all(map(LIST.fullmatch, texts)) and split_lists(Labels.of(texts))[2] < 0


def _apart(data: bytes, places: list[slice]) -> int:
    gaps = [
        at
        for at, (above, below) in enumerate(pairwise(places), 1)
        if below.start - above.stop > 1 and count_lines(data[above.stop : below.start]) > 1
    ]
    return gaps[0] if len(gaps) == 1 and gaps[0] <= min(MANY, len(places) // 2) else 0
