"""What programs and people put after the last row of a text."""

import re

from tallytree.sources.text.dialect import Dialect
from tallytree.sources.text.problems import Problem
from tallytree.units import KIB

TAIL_BYTES = 16 * KIB
ROW_COUNT = re.compile(
    rb"(?<![^\r\n])(\(\d+ rows?( affected)?\)|\d+ rows? (selected\.|in set \(.*\)))\s*\Z"
)
GAP = re.compile(rb"(?:\n|\r(?!\n))(?:[ \t,;]*(?:\r\n|\n|\r(?!\n)))+")
MOST_FOOTER_LINES = 3


def without_end_marks(block: bytes) -> bytes:
    """The last block without the end-of-file byte of DOS, and a database's count of its rows."""
    if (tail := block[-KIB:].rstrip()).endswith(b"\x1a"):
        block = block[:-KIB] + tail.rstrip(b"\x1a") + b"\n"
    if count := ROW_COUNT.search(block, max(0, len(block) - KIB)):
        return block[: count.start()] + b"\n"
    return block


def refuse_footer(block: bytes, dialect: Dialect) -> None:
    """A phrase of new words, under the only empty line near the end of the last block."""
    start = max(0, len(block) - TAIL_BYTES)
    tail = block[start:].rstrip(b" \t,;\r\n")
    if len(gaps := list(GAP.finditer(tail))) != 1:
        return
    above, footer = tail[: gaps[0].start()], tail[gaps[0].end() :]
    words = set(re.findall(rb"[A-Za-z]{2,}", footer))
    if (
        words
        and re.search(rb"\w:|\w \w|[A-Za-z][,;\t]+\d", footer)
        and len(footer.splitlines()) <= min(MOST_FOOTER_LINES, len(above.splitlines()) - 1)
        and footer[0] not in dialect.comments + b"[{"
        and footer.count(b'"') % 2 == 0  # or else the empty line is within a cell
        and words.isdisjoint(re.findall(rb"[A-Za-z]{2,}", above))
    ):
        raise Problem(
            start + gaps[0].end(),
            "this seems to be a footer. Delete it, or if it is data, the empty line above it.",
        )
