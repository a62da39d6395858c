"""Read one very long sequence in pieces. Its labels repeat, so its codes take little room."""

from array import array
from collections.abc import Iterator

import numpy as np

from tallytree.blocks.spans import Spans
from tallytree.labels.dictionary import Dictionary
from tallytree.labels.index import as_labels
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import LEAST_BLOCK, PARSING_FACTOR
from tallytree.sources.layouts.baskets import BasketParser
from tallytree.sources.layouts.cleaning import items_of
from tallytree.sources.spooler import ParsedChunks
from tallytree.sources.text.dialect import UNCLOSED, Dialect
from tallytree.sources.text.problems import Problem, first_fault
from tallytree.sources.text.streams import Stream

BYTES_PER_CELL = 14  # its code, two copies of that, and whether it starts a step


def is_divisible(parser: object, stream: Stream) -> bool:
    """Whether the next row is a sequence with nothing but items."""
    if not isinstance(parser, BasketParser) or parser.cleaner.step_mark is None:
        return False
    is_comment = stream.peek(1) in parser.dialect.comments
    return bool(parser.dialect.sep) and not (parser.skipped or parser.sides or is_comment)


def read_sequence(
    stream: Stream, parser: BasketParser, made: ParsedChunks, budget: Budget, purpose: str
) -> None:
    labels, codes, cleaner = Dictionary(), array("i"), parser.cleaner
    for cells in (pieces := _pieces(stream, parser.dialect)):
        items = cleaner.split(cells).items
        own = items.recode[items.codes]
        codes.frombytes(labels.add(Spans.of(items.labels))[own[own >= 0]].tobytes())
        size = BYTES_PER_CELL * len(codes) + 3 * labels.nbytes
        if size + PARSING_FACTOR * LEAST_BLOCK > budget.free:
            growth = 1 + sum(rest.size for rest in pieces) / len(codes)
            raise budget.shortage(int(size * growth) + PARSING_FACTOR * LEAST_BLOCK, purpose)
    items = items_of(as_labels(labels.spans()), np.frombuffer(codes, np.int32))
    row_ends = np.array([len(codes)], np.uint32)
    made.add(items._replace(step_mark=cleaner.step_mark).chunk(row_ends, keep_empty=False))


def _pieces(stream: Stream, dialect: Dialect) -> Iterator[Spans]:
    """The cells of the next row. It is cut at separators that are outside quotes."""
    sep, ended = dialect.sep.encode(), False
    while not ended:
        data = stream.read(LEAST_BLOCK)
        data += b"\n" * (len(data) < LEAST_BLOCK and not data.endswith(b"\n"))
        if ended := bool(end := dialect.whole_rows(data)):
            piece = data[:end]
        else:
            end = len(data)
            while not dialect.whole_rows(piece := data[: (end := data.rfind(sep, 0, end))] + b"\n"):
                if end <= 0:
                    break
            if end < 0 or not dialect.whole_rows(piece):
                raise Problem(0, UNCLOSED if b'"' in data else "an item of this line is too long.")
            end += len(sep)
        fields = dialect.split(piece)
        last = int(fields.row_ends[0])
        if ended:
            end = int(fields.cuts[last]) + 1
            end += data[end - 1 : end + 1] == b"\r\n"
        if fault := first_fault(piece[:end]):
            raise fault
        stream.unread(data[end:])
        yield fields.spans().take(slice(last))
