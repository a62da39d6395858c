# mypy: disable-error-code="valid-type,index,no-untyped-call"
"""The one tokenizer of delimited text. Fields keep their quotes until `trim_spans`.

A block always ends with a line end. CR and LF each end a row, so CRLF leaves a blank row.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.libc.string import memchr, memcmp, memcpy, memmove
from cython.cimports.tallytree.blocks.bits import BITS_AT_ONCE, lowest_bit, popcount, word_at
from cython.cimports.tallytree.blocks.pointers import U8s, U32s

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

# What a byte is to a dialect, as bits of a table of 256.
CUT = cython.declare(uint8_t, 1)
LINE_END = cython.declare(uint8_t, 2)
BLANK = cython.declare(uint8_t, 4)
QUOTE = cython.declare(uint8_t, 8)
COMMENT = cython.declare(uint8_t, 16)
ESCAPE = cython.declare(uint8_t, 32)
SPARE_CUTS = BITS_AT_ONCE


def byte_kinds(cuts: Any, quotes: Any, comments: Any, escapes: Any) -> Any:
    kinds = bytearray(256)
    for members, kind in (
        (cuts + b"\r\n", CUT),
        (b"\r\n", LINE_END),
        (b" \t\r\n\v\f\x1c\x1d\x1e\x1f", BLANK),
        (quotes, QUOTE),
        (comments, COMMENT),
        (escapes, ESCAPE),
    ):
        for byte in members:
            kinds[byte] |= kind
    return bytes(kinds)


def count_byte(text: cython.const[uint8_t][::1], byte: uint8_t) -> Any:
    total: int64_t = 0
    start: int64_t
    at: int64_t
    part: uint8_t  # narrow, so that the compiler counts sixteen bytes at once
    with cython.nogil:
        for start in range(0, text.shape[0], 240):
            part = 0
            for at in range(start, min(start + 240, text.shape[0])):
                part += text[at] == byte
            total += part
    return total


def holds_any(text: cython.const[uint8_t][::1], wanted: cython.const[uint8_t][::1]) -> Any:
    """`in` would hold the GIL."""
    found: cython.bint = False
    at: int64_t
    with cython.nogil:
        for at in range(wanted.shape[0] if text.shape[0] else 0):
            found = (
                found or memchr(cython.address(text[0]), wanted[at], text.shape[0]) != cython.NULL
            )
    return found


def is_ascii_text(text: cython.const[uint8_t][::1]) -> Any:
    """Whether all bytes are from 1 to 127."""
    bits: uint8_t = 0
    at: int64_t
    with cython.nogil:
        for at in range(text.shape[0]):
            bits |= text[at] | cython.cast(uint8_t, text[at] - 1)
    return bits < 128


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _bits_of(flags: U8s) -> uint64_t:
    """Of 64 bytes that are 0 or 1. The product gathers eight of them in its top byte."""
    bits: uint64_t = 0
    k: int64_t
    for k in range(8):
        bits |= word_at(flags + 8 * k) * cython.cast(uint64_t, 0x0102040810204080) >> 56 << 8 * k
    return bits


def split_plain(
    text: cython.const[uint8_t][::1],
    separators: bytes,
    cuts: uint32_t[::1],
    row_ends: uint32_t[::1],
) -> Any:
    """Note where each field ends, from cuts[1] on, and how many have ended with each row.

    For text without quotes or comments, and up to two separators. `cuts` needs SPARE_CUTS more.
    """
    first: uint8_t = separators.ljust(2, b"\n")[0]
    second: uint8_t = separators.ljust(2, b"\n")[1]
    is_cut = cython.declare(uint8_t[1024])
    is_end = cython.declare(uint8_t[1024])
    fields: int64_t = 1
    rows: int64_t = 0
    start: int64_t
    at: int64_t
    k: int64_t
    with cython.nogil:
        for start in range(0, text.shape[0], 1024):
            size: int64_t = min(text.shape[0] - start, 1024)
            piece: cython.p_const_uchar = cython.address(text[start])
            for at in range(size):
                byte: uint8_t = piece[at]
                is_end[at] = (byte == 10) | (byte == 13)
                is_cut[at] = is_end[at] | (byte == first) | (byte == second)
            for at in range(size, (size + 63) & -64):
                is_end[at] = is_cut[at] = 0
            for at in range(0, size, 64):
                marks: uint64_t = _bits_of(is_cut + at)
                ends: uint64_t = _bits_of(is_end + at)
                while ends:
                    row_ends[rows] = cython.cast(
                        uint32_t, fields + popcount(marks & ~ends & (ends - 1))
                    )
                    rows += 1
                    ends &= ends - 1
                out: U32s = cython.address(cuts[fields])
                fields += popcount(marks)
                while marks:
                    for k in range(BITS_AT_ONCE):
                        out[k] = cython.cast(uint32_t, start + at + lowest_bit(marks))
                        marks &= marks - 1
                    out += BITS_AT_ONCE
    return fields - 1, rows


def split_quoted(
    text: cython.const[uint8_t][::1],
    kinds: cython.const[uint8_t][::1],
    cuts: uint32_t[::1],
    row_ends: uint32_t[::1],
    step: int64_t,
) -> Any:
    """As `split_plain`; with a `step` of 0 it only measures. A comment is a row of its own.

    Also returns where the last whole row ends, and where a quote opens that is still open at the
    end, or that takes in separators and closes in the middle of a field (else -1 for each).
    """
    size: int64_t = text.shape[0]
    fields: int64_t = 0
    rows: int64_t = 0
    at: int64_t = 0
    whole: int64_t = 0
    unclosed: int64_t = -1
    stray: int64_t = -1
    opened: int64_t
    stop: uint8_t
    inside: uint8_t
    with cython.nogil:
        while at < size:
            stop = LINE_END if at == whole and kinds[text[at]] & COMMENT else CUT
            while kinds[text[at]] == BLANK:
                at += 1
            if kinds[text[at]] & QUOTE:
                opened, inside = at, 0
                at += 1
                while at < size and (text[at] != text[opened] or text[at + 1] == text[opened]):
                    inside |= kinds[text[at]]
                    at += 2 if text[at] == text[opened] else 1
                if at >= size:
                    unclosed = opened
                    break
                at += 1
                while kinds[text[at]] == BLANK:
                    at += 1
                if inside & CUT and not kinds[text[at]] & CUT and stray < 0:
                    stray = opened
            while not kinds[text[at]] & stop:
                at += 1
            fields += step
            cuts[fields] = cython.cast(uint32_t, at)
            if kinds[text[at]] & LINE_END:
                row_ends[rows] = cython.cast(uint32_t, fields)
                rows += step
                whole = at + 1
            at += 1
    return fields, rows, whole, unclosed, stray


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _hexadecimal(text: cython.p_const_uchar, digits: int64_t, left: int64_t) -> int64_t:
    """The number that so many digits spell, or -1."""
    number: int64_t = 0
    at: int64_t
    digit: int64_t
    if digits > left:
        return -1
    for at in range(digits):
        digit = text[at] | 32
        if not (48 <= text[at] <= 57 or 97 <= digit <= 102):
            return -1
        number = 16 * number + (digit - 48 if digit <= 57 else digit - 87)
    return number


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _unescape(text: cython.p_const_uchar, left: int64_t, out: cython.p_uchar) -> int64_t:
    """Write what a backslash and the `left` bytes after it begin with, as UTF-8.

    Returns 8 times the bytes taken, plus the bytes written, which are never more. What would give
    NUL or half a character stays as it is spelt.
    """
    letter: uint8_t = text[1]
    digits: int64_t = 2 if letter == 120 else 4 if letter == 117 else 8 if letter == 85 else 0
    letters: cython.p_const_uchar = cython.cast(cython.p_const_uchar, b"ntrbf\n\t\r\b\f")
    at: int64_t
    if not digits:
        out[0] = letter
        for at in range(5):
            out[0] = letters[at + 5] if letter == letters[at] else out[0]
        return 2 * 8 + 1
    code: int64_t = _hexadecimal(text + 2, digits, left - 1)
    taken: int64_t = 2 + digits
    low: int64_t
    if 0xD800 <= code < 0xDC00 and digits == 4 and left >= 11 and text[6] == 92 and text[7] == 117:
        low = _hexadecimal(text + 8, 4, 4)
        if 0xDC00 <= low < 0xE000:
            code, taken = 0x10000 + ((code - 0xD800) << 10) + low - 0xDC00, 12
    if code <= 0 or 0xD800 <= code < 0xE000 or code > 0x10FFFF:
        out[0] = 92
        return 8 + 1
    size: int64_t = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    for at in range(size - 1, 0, -1):
        out[at] = 0x80 | code & 63
        code >>= 6
    out[0] = code if size == 1 else 0xF00 >> size & 0xFF | code
    return 8 * taken + size


def bare_words(spans: Any, kinds: cython.const[uint8_t][::1]) -> Any:
    """Whether each span is neither quoted, nor all digits, nor a list."""
    text: cython.const[uint8_t][::1] = spans.text
    starts: cython.const[uint32_t][:] = spans.starts
    ends: cython.const[uint32_t][:] = spans.ends
    skip: uint32_t = spans.skip
    bare: uint8_t[::1] = np.zeros(starts.shape[0], np.uint8)
    span: int64_t
    at: uint32_t
    with cython.nogil:
        for span in range(starts.shape[0]):
            at = starts[span] + skip
            if at < ends[span] and not kinds[text[at]] & QUOTE and text[at] != 91:
                while at < ends[span] and 48 <= text[at] <= 57:
                    at += 1
                bare[span] = at < ends[span]
    return np.asarray(bare)


def trim_spans(spans: Any, kinds: cython.const[uint8_t][::1]) -> Any:
    """The offsets and text of the spans without their quotes and surrounding ASCII blanks."""
    text: cython.const[uint8_t][::1] = spans.text
    starts: cython.const[uint32_t][:] = spans.starts
    ends: cython.const[uint32_t][:] = spans.ends
    skip: uint32_t = spans.skip
    offsets: int64_t[::1] = np.zeros(starts.shape[0] + 1, np.int64)
    out: uint8_t[::1] = np.empty(int(spans.lengths().sum()) + 16, np.uint8)
    used: int64_t = 0
    span: int64_t
    start: int64_t
    end: int64_t
    quote: int32_t
    step: int64_t
    with cython.nogil:
        for span in range(starts.shape[0]):
            start, end, quote = cython.cast(uint32_t, starts[span] + skip), ends[span], -1
            while True:
                while start < end and kinds[text[start]] & BLANK:
                    start += 1
                while start < end and kinds[text[end - 1]] & BLANK:
                    end -= 1
                if quote >= 0 or end - start < 2 or not kinds[text[start]] & QUOTE:
                    break
                if text[end - 1] != text[start]:
                    break
                start, end, quote = start + 1, end - 1, text[start]
            if quote < 0 and end - start <= 16 and start + 16 <= text.shape[0]:
                memcpy(cython.address(out[used]), cython.address(text[start]), 16)
                used += end - start
                start = end
            while start < end:
                if quote >= 0 and start + 1 < end:
                    if kinds[text[start]] & ESCAPE:
                        step = _unescape(
                            cython.address(text[start]), end - start - 1, cython.address(out[used])
                        )
                        start, used = start + step // 8, used + step % 8
                        continue
                    if text[start] == quote == text[start + 1]:
                        start += 1
                    elif text[start] == 13 and text[start + 1] == 10:
                        start += 1  # a line break in a label is LF, however the file was saved
                out[used] = text[start]
                used += 1
                start += 1
            if quote >= 0:  # an escape may have made a blank
                while used > offsets[span] and kinds[out[used - 1]] & BLANK:
                    used -= 1
                start = offsets[span]
                while start < used and kinds[out[start]] & BLANK:
                    start += 1
                if start > offsets[span]:
                    memmove(
                        cython.address(out[offsets[span]]), cython.address(out[start]), used - start
                    )
                    used -= start - offsets[span]
            offsets[span + 1] = used
    return np.asarray(offsets), np.asarray(out)[:used]


@cython.final
@cython.cclass
class GridFiller:
    """Lays the rows of a block out as a rectangle of the wanted columns; short rows are padded.

    Blank lines, comments and repeats of the header are passed over. So are rows of bare separators,
    which are counted, in all and since the last other row, unless it `keeps_bare`.
    """

    row = cython.declare(int64_t, visibility="readonly")
    bare = cython.declare(int64_t, visibility="readonly")
    trailing_bare = cython.declare(int64_t, visibility="readonly")
    misfit = cython.declare(int64_t, visibility="readonly")  # where a row of the wrong width starts
    text: cython.const[uint8_t][::1]
    cuts: cython.const[uint32_t][::1]
    row_ends: cython.const[uint32_t][::1]
    kinds: cython.const[uint8_t][::1]
    header: cython.const[uint8_t][::1]
    spaced: cython.bint
    keeps_bare: cython.bint

    def __init__(self, fields: Any, kinds: Any, header: Any, spaced: Any, keeps_bare: Any) -> None:
        self.keeps_bare = keeps_bare
        self.text, self.cuts, self.row_ends = fields
        self.kinds, self.header, self.spaced = kinds, header, spaced
        self.misfit = -1

    def fill(
        self,
        places: cython.const[int32_t][::1],
        least: int64_t,
        starts: uint32_t[:, ::1],
        ends: uint32_t[:, ::1],
    ) -> Any:
        """Put column c at places[c], unless that is -1, and return the number of rows filled."""
        cuts: cython.const[uint32_t][::1] = self.cuts
        filled: int64_t = 0
        field: int64_t
        first: int64_t
        last: int64_t
        column: int64_t
        start: uint32_t
        with cython.nogil:
            while self.row < self.row_ends.shape[0] and filled < starts.shape[0]:
                first = self.row_ends[self.row - 1] if self.row else 0
                last = self.row_ends[self.row]
                self.row += 1
                if not self._holds_data(cuts[first] + 1, cuts[last], last - first):
                    continue
                column = 0
                for field in range(first, last):
                    start = cuts[field] + 1
                    if self.spaced and start == cuts[field + 1]:
                        continue
                    if column >= places.shape[0]:
                        if not self._is_bare(start, cuts[field + 1]):
                            self.misfit = cython.cast(uint32_t, cuts[first] + 1)
                    elif places[column] >= 0:
                        starts[filled, places[column]] = start
                        ends[filled, places[column]] = cuts[field + 1]
                    column += 1
                if column < least:
                    self.misfit = cython.cast(uint32_t, cuts[first] + 1)
                if self.misfit >= 0:
                    break
                for field in range(column, places.shape[0]):
                    if places[field] >= 0:
                        starts[filled, places[field]] = ends[filled, places[field]] = cuts[last]
                filled += 1
        return filled

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_bare(self, start: uint32_t, end: uint32_t) -> cython.bint:
        while start < end and self.kinds[self.text[start]] & (CUT | BLANK | QUOTE):
            start += 1
        return start == end

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _holds_data(self, start: uint32_t, end: uint32_t, fields: int64_t) -> cython.bint:
        if self._is_bare(start, end):
            if not self.spaced and (fields > 1 or self.kinds[self.text[start]] & QUOTE):
                if self.keeps_bare:
                    return True
                self.bare += 1
                self.trailing_bare += 1
            return False
        if self.kinds[self.text[start]] & COMMENT or (
            end - start == self.header.shape[0]
            and self.text[start] == self.header[0]
            and not memcmp(
                cython.address(self.text[start]), cython.address(self.header[0]), end - start
            )
        ):
            return False
        self.trailing_bare = 0
        return True
