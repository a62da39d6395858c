# mypy: disable-error-code="valid-type"
"""Kernels that turn labels and rows into text."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.libc.stdlib import atoi
from cython.cimports.libc.string import memchr, memcpy, memmove

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

# Text is copied this many bytes at a time, so every source and target has as many to spare.
STRIDE = cython.declare(int64_t, 16)
SPARE_BYTES = 16
QUOTE = cython.declare(uint8_t, 34)
COMMA = cython.declare(uint8_t, 44)
BACKSLASH = cython.declare(uint8_t, 92)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_control(point: uint32_t) -> cython.bint:
    """Characters that drive a terminal, break a line, or reorder the text around them."""
    return (
        point < 0x20
        or 0x7F <= point <= 0x9F
        or 0x2028 <= point <= 0x202E
        or 0x2066 <= point <= 0x2069
        or point == 0xFEFF
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_wide_space(point: uint32_t) -> cython.bint:
    return 0x2000 <= point <= 0x200A or point in (0xA0, 0x1680, 0x202F, 0x205F, 0x3000)


@cython.final
@cython.cclass
class Speller:
    """Writes labels as JSON strings, or bare where they hold nothing special.

    Without a target it only measures, so one pass sizes the text and a second one fills it.
    """

    text: cython.const[uint8_t][::1]
    special: cython.const[uint8_t][::1]  # for each byte, whether it calls for quotes
    in_csv: cython.bint
    target: uint8_t[::1]
    size: int64_t

    def __init__(self, text: Any, special: bytes, in_csv: bool) -> None:
        self.text, self.in_csv = text, in_csv
        self.special = bytes([byte in special for byte in range(256)])

    def spell(self, offsets: Any, quoted: Any, separator: bytes) -> tuple[Any, Any]:
        """Offsets and text of the labels, each with the separator after it."""
        ends, self.target = np.zeros(len(offsets), np.int64), np.zeros(0, np.uint8)
        self._pass(offsets, quoted, separator, ends)
        self.target = text = np.zeros(self.size + STRIDE, np.uint8)
        self._pass(offsets, quoted, separator, ends)
        return ends, text

    def _pass(
        self,
        offsets: cython.const[int64_t][::1],
        quoted: cython.const[uint8_t][::1],
        separator: cython.const[uint8_t][::1],
        ends: int64_t[::1],
    ) -> None:
        label: int64_t
        at: int64_t
        self.size = 0
        with cython.nogil:
            for label in range(quoted.shape[0]):
                if quoted[label] or self._needs_quotes(offsets[label], offsets[label + 1]):
                    self._put_string(offsets[label], offsets[label + 1])
                else:
                    for at in range(offsets[label], offsets[label + 1]):
                        self._put(self.text[at])
                for at in range(separator.shape[0]):
                    self._put(separator[at])
                ends[label + 1] = self.size

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _point(self, at: int64_t, end: int64_t) -> uint32_t:
        """The character that starts here, or `a` inside one or past the three-byte ones."""
        lead: uint32_t = self.text[at]
        if lead < 0x80:
            return lead
        if lead >> 5 == 6 and at + 1 < end:
            return (lead & 31) << 6 | self.text[at + 1] & 63
        if lead >> 4 == 14 and at + 2 < end:
            return (lead & 15) << 12 | (self.text[at + 1] & 63) << 6 | self.text[at + 2] & 63
        return 0x61

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _needs_quotes(self, start: int64_t, end: int64_t) -> cython.bint:
        at: int64_t
        for at in range(start, end):
            point: uint32_t = self._point(at, end)
            if self.special[self.text[at]] or _is_control(point) or _is_wide_space(point):
                return True
            if point == 0x3E and at > start and self.text[at - 1] == 0x3D:  # =>
                return True
        return start == end

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _put_string(self, at: int64_t, end: int64_t) -> cython.void:
        digits: cython.p_char = b"0123456789abcdef"
        shift: cython.int
        self._put(QUOTE)
        while at < end:
            point: uint32_t = self._point(at, end)
            if _is_control(point):
                self._put(BACKSLASH)
                self._put(0x75)  # u
                for shift in range(12, -1, -4):
                    self._put(digits[point >> shift & 15])
                at += 1 + (point >= 0x80) + (point >= 0x800)
            else:
                if point == QUOTE or point == BACKSLASH:
                    self._put(BACKSLASH)
                self._put(self.text[at])
                at += 1
        self._put(QUOTE)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _put(self, byte: uint8_t) -> cython.void:
        for _ in range(2 if byte == QUOTE and self.in_csv else 1):
            if self.size < self.target.shape[0]:
                self.target[self.size] = byte
            self.size += 1


def rows_that_fit(
    block_sides: Any, label_offsets: Any, fixed: int64_t, start: int64_t, room: int64_t
) -> tuple[int, int]:
    """Where the rows from `start` that fit `room` end, and their bytes. One row always fits.

    A row takes `fixed` bytes plus those of its labels.
    """
    ends: cython.const[int64_t][::1] = label_offsets
    first: Side = Side(block_sides[0])
    second: Side = Side(block_sides[len(block_sides) - 1])
    both: cython.bint = len(block_sides) == 2
    row: int64_t = start
    size: int64_t = 0
    with cython.nogil:
        while row < first.offsets.shape[0] - 1:
            more: int64_t = fixed + first.width(row, cython.address(ends[0]))
            if both:
                more += second.width(row, cython.address(ends[0]))
            if size + more > room and row > start:
                break
            size += more
            row += 1
    return row, size


def families_that_fit(
    block_sides: Any, label_offsets: Any, fixed: int64_t, start: int64_t, room: int64_t
) -> tuple[int, int]:
    """Like `rows_that_fit`, for itemsets that `RowFormat.expand` takes."""
    ends: cython.const[int64_t][::1] = label_offsets
    offsets: cython.const[int64_t][::1] = block_sides[0].offsets
    items: cython.const[uint32_t][::1] = block_sides[0].items
    row: int64_t = start
    size: int64_t = 0
    at: int64_t
    with cython.nogil:
        while row < offsets.shape[0] - 1:
            line: int64_t = fixed
            marks: int64_t = 0
            for at in range(offsets[row], offsets[row + 1]):
                line += ends[(items[at] >> 1) + 1] - ends[items[at] >> 1]
                marks += items[at] & 1
            if size + (line << marks) > room and row > start:
                break
            size += line << marks
            row += 1
    return row, size


@cython.final
@cython.cclass
class Side:
    offsets: cython.const[int64_t][::1]
    items: cython.const[uint32_t][::1]

    def __init__(self, itemsets: Any) -> None:
        self.offsets = np.ascontiguousarray(itemsets.offsets)
        self.items = np.ascontiguousarray(itemsets.items)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def width(self, row: int64_t, ends: cython.pointer[cython.const[int64_t]]) -> int64_t:
        at: int64_t
        total: int64_t = 0
        for at in range(self.offsets[row], self.offsets[row + 1]):
            total += ends[self.items[at] + 1] - ends[self.items[at]]
        return total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy(
    out: cython.pointer[uint8_t], source: cython.pointer[cython.const[uint8_t]], size: int64_t
) -> cython.pointer[uint8_t]:
    memcpy(out, source, 16)
    if size > 16:
        memcpy(out + 16, source + 16, 16)
        if size > 32:
            memcpy(out + 32, source + 32, size - 32)
    return out + size


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _copy_long(
    out: cython.pointer[uint8_t], source: cython.pointer[uint8_t], size: int64_t
) -> cython.pointer[uint8_t]:
    """From earlier in the same text, which has two strides to spare."""
    at: int64_t
    memmove(out, source, 16)
    memmove(out + 16, source + 16, 16)
    for at in range(32, size, 16):
        memmove(out + at, source + at, 16)
    return out + size


@cython.final
@cython.cclass
class Phrases:
    """Pieces of text by number. The text has STRIDE bytes to spare."""

    offsets: cython.const[int64_t][::1]
    text: cython.const[uint8_t][::1]

    def __init__(self, offsets: Any, text: Any) -> None:
        self.offsets, self.text = offsets, text

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def put(self, out: cython.pointer[uint8_t], number: int64_t) -> cython.pointer[uint8_t]:
        start: int64_t = self.offsets[number]
        return _copy(out, cython.address(self.text[start]), self.offsets[number + 1] - start)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def end_of(self, number: int64_t) -> cython.pointer[cython.const[uint8_t]]:
        return cython.address(self.text[self.offsets[number + 1]])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _put_count(out: cython.pointer[uint8_t], count: uint64_t) -> cython.pointer[uint8_t]:
    rest: uint64_t = count
    while rest >= 10:
        rest //= 10
        out += 1
    digit: cython.pointer[uint8_t] = out
    while True:
        digit[0] = 48 + count % 10
        count //= 10
        if not count:
            return out + 1
        digit -= 1


@cython.final
@cython.cclass
class RowFormat:
    """A row is its sides, its count and its numbers, with glue before, between and after them."""

    labels: Phrases  # each ends in the separator, which the last of a side gives back
    separator: int64_t
    glue: Phrases
    groups: Phrases
    group_at: int64_t  # the number that stands for one of those, if any

    def __init__(
        self, labels: Phrases, separator: int, glue: Phrases, groups: Phrases, group_at: int
    ) -> None:
        self.labels, self.separator, self.glue = labels, separator, glue
        self.groups, self.group_at = groups, group_at

    def format(self, block_sides: Any, row_counts: Any, numbers: bytes, size: int) -> Any:
        """The text of the rows, `size` bytes at most. In `numbers`, a comma ends each one."""
        text = np.empty(size + STRIDE, np.uint8)
        target: uint8_t[::1] = text
        counts: cython.const[int64_t][::1] = np.ascontiguousarray(row_counts)
        first: Side = Side(block_sides[0])
        second: Side = Side(block_sides[len(block_sides) - 1])
        side_count: int64_t = len(block_sides)
        padded: cython.const[uint8_t][::1] = numbers + bytes(2 * STRIDE)
        number: cython.pointer[cython.const[uint8_t]] = cython.address(padded[0])
        out: cython.pointer[uint8_t] = cython.address(target[0])
        row: int64_t
        with cython.nogil:
            for row in range(counts.shape[0]):
                out = self._put_side(self.glue.put(out, 0), first, row)
                if side_count == 2:
                    out = self._put_side(self.glue.put(out, 1), second, row)
                out = self._put_figures(out, side_count, counts[row], cython.address(number))
        return text[: out - cython.address(target[0])]

    def expand(self, families: Any, numbers: bytes, size: int) -> tuple[Any, int]:
        """Like `format`, for itemsets with up to eight marked items. Also the number of lines.

        A marked item doubles a family's lines, which are copied with its label put in. The last
        goes first, so that it has the same place in all of them.
        """
        text = np.empty(size + 2 * STRIDE, np.uint8)
        target: uint8_t[::1] = text
        counts: cython.const[int64_t][::1] = families.counts
        offsets: cython.const[int64_t][::1] = families.offsets
        items: cython.const[uint32_t][::1] = families.items
        padded: cython.const[uint8_t][::1] = numbers + bytes(2 * STRIDE)
        number: cython.pointer[cython.const[uint8_t]] = cython.address(padded[0])
        out: cython.pointer[uint8_t] = cython.address(target[0])
        marked = cython.declare(uint32_t[9])
        places = cython.declare(int64_t[9])
        ends = cython.declare(int64_t[257])
        row: int64_t
        at: int64_t
        mark: int64_t
        total: int64_t = 0
        with cython.nogil:
            for row in range(counts.shape[0]):
                start: cython.pointer[uint8_t] = out
                out = self.glue.put(out, 0)
                opening: int64_t = out - start
                marks: int64_t = 0
                for at in range(offsets[row], offsets[row + 1]):
                    marked[marks], places[marks] = items[at] >> 1, out - start
                    marks += items[at] & 1
                    out += (self.labels.put(out, items[at] >> 1) - out) * (~items[at] & 1)
                out = self._put_figures(
                    out - self.separator, 1, counts[row], cython.address(number)
                )
                ends[0], ends[1] = 0, out - start
                for mark in range(marks):
                    label: int64_t = marked[marks - 1 - mark]
                    # The last label of a line has no separator, so it goes before the new one.
                    back: int64_t = self.separator * (places[marks - 1 - mark] > opening)
                    kept: int64_t = places[marks - 1 - mark] - back
                    head: cython.pointer[uint8_t] = out
                    out = _copy_long(out, start, kept)
                    if back:
                        out = _copy(out, self.labels.end_of(label) - back, back)
                    out = self.labels.put(out, label) - back
                    size_of_head: int64_t = out - head
                    for at in range(1 << mark):
                        if at:
                            out = _copy_long(out, head, size_of_head)
                        out = _copy_long(
                            out, start + ends[at] + kept, ends[at + 1] - ends[at] - kept
                        )
                        ends[(1 << mark) + at + 1] = out - start
                total += 1 << marks
        return text[: out - cython.address(target[0])], total

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _put_figures(
        self,
        out: cython.pointer[uint8_t],
        side_count: int64_t,
        count: int64_t,
        numbers: cython.pointer[cython.pointer[cython.const[uint8_t]]],
    ) -> cython.pointer[uint8_t]:
        last_glue: int64_t = self.glue.offsets.shape[0] - 2
        field: int64_t
        out = _put_count(self.glue.put(out, side_count), count)
        for field in range(side_count + 1, last_glue):
            width: int64_t = cython.cast(cython.p_uchar, memchr(numbers[0], COMMA, 32)) - numbers[0]
            out = self.glue.put(out, field)
            if field - side_count - 1 == self.group_at:
                out = self.groups.put(out, atoi(cython.cast(cython.p_char, numbers[0])))
            else:
                out = _copy(out, numbers[0], width)
            numbers[0] += width + 1
        return self.glue.put(out, last_glue)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _put_side(
        self, out: cython.pointer[uint8_t], side: Side, row: int64_t
    ) -> cython.pointer[uint8_t]:
        at: int64_t
        for at in range(side.offsets[row], side.offsets[row + 1]):
            out = self.labels.put(out, side.items[at])
        return out - self.separator if side.offsets[row + 1] > side.offsets[row] else out
