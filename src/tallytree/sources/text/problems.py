"""Faults in a text, and the one way in which they reach the user."""

import codecs
import re

import numpy as np

from tallytree.blocks.spans import Spans
from tallytree.errors import InputError
from tallytree.sources.text.tokenizer import count_byte, holds_any, is_ascii_text
from tallytree.units import KIB

# A byte that no UTF-8 holds. It stands for what a decoder could not read, until a used cell has it.
UNREADABLE = b"\xff"
UNSAVED_FORMULA = b"\xfe\xfe\xfe=\xfe"
ILLEGIBLE = "\x1a"  # ASCII's substitute


class Problem(Exception):
    """A fault at `offset` in a block. Whoever knows the block's place names the line."""

    def __init__(self, offset: int, message: str) -> None:
        super().__init__(offset, message)
        self.offset, self.message = offset, message
        self.cell: int | None = None

    @classmethod
    def in_cell(cls, cells: Spans, cell: int, message: str) -> Problem:
        """A table has no offsets, and names the row by the cell's place in its column."""
        problem = cls((int(cells.starts[cell]) + cells.skip) % 2**32, message)
        problem.cell = int(cell)
        return problem


def refusal(name: str, number: int | None, message: str, unit: str = "line") -> InputError:
    place = name if number is None else f"{name}, {unit} {number:,}"
    return InputError(f"{place}: {message}")


def count_lines(block: bytes) -> int:
    lines = count_byte(block, 10)
    if holds_any(block, b"\r"):
        text = np.frombuffer(block, np.uint8)
        lines += int(np.count_nonzero((text[:-1] == 13) & (text[1:] != 10))) + (block[-1] == 13)
    return lines


def first_fault(block: bytes) -> Problem | None:
    """Where a block is not UTF-8 text."""
    if is_ascii_text(block):
        return None
    if (nul := block.find(b"\0")) >= 0:
        advice = "Unpack it if it is an archive, or else save it as CSV or Parquet."
        if block.startswith((codecs.BOM_LE, codecs.BOM_BE)) or re.match(rb"[^\0]?\0(?!\0)", block):
            advice = 'If the file was saved as UTF-16 ("Unicode text"), pass --encoding utf-16.'
        return Problem(nul, f"this is binary data (a NUL byte), not text. {advice}")
    at = 0
    while at < len(block):
        piece = block[at : at + 64 * KIB]
        try:
            at += codecs.utf_8_decode(piece, "strict", at + len(piece) == len(block))[1]
        except UnicodeDecodeError as error:
            return Problem(at + error.start, _cause(block, at + error.start))
    return None


def _cause(block: bytes, offset: int) -> str:
    if block.startswith(UNSAVED_FORMULA, offset):
        return (
            "a formula has no saved value. Open the workbook in a spreadsheet program, and save "
            "it again."
        )
    return (
        "this is binary data, or text in another encoding. Name its encoding, "
        "as in --encoding cp1252 for a file from Excel on Windows."
    )


def require_text(block: bytes) -> None:
    if fault := first_fault(block):
        raise fault


def require_text_in(text: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> None:
    """Only the cells that are used must be text."""
    edges = np.zeros(len(text) + 1, np.int8)
    filled = starts < ends
    edges[starts[filled]] += 1
    edges[ends[filled]] -= 1
    require_text(np.where(np.cumsum(edges[:-1], dtype=np.int8), text, np.uint8(32)).tobytes())


def legible(data: bytes) -> bytes:
    """The same length, with ILLEGIBLE for each byte that is not text."""
    if first_fault(data) is None:
        return data
    text = data.decode(errors="surrogateescape")
    return text.translate(dict.fromkeys([0, *range(0xDC80, 0xDD00)], ILLEGIBLE)).encode()
