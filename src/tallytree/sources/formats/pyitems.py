# mypy: disable-error-code="valid-type,index,no-untyped-call,operator,attr-defined"
"""Copy the items of Python baskets into a block of keys. These loops hold the GIL."""

from typing import Any

import cython
import numpy as np
from cython.cimports.cpython.long import PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from cython.cimports.cpython.unicode import PyUnicode_AsUTF8AndSize, PyUnicode_CheckExact
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcpy
from cython.cimports.tallytree.blocks.bits import lowest_bit

from tallytree.blocks.spans import Spans
from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

NUMBER_BYTES = cython.declare(int64_t, 21)
HUNDREDS = cython.declare(uint64_t, 0x7F0000007F)
TENS = cython.declare(uint64_t, 0x000F000F000F000F)
ZEROS = cython.declare(uint64_t, 0x3030303030303030)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_short(number: uint64_t, key: cython.p_uchar) -> int64_t:
    """Up to eight digits, with no branch: the number is halved thrice, side by side in one word."""
    word: uint64_t = number // 10_000 | number % 10_000 << 32
    high: uint64_t = word * 10_486 >> 20 & HUNDREDS
    word = high | word - 100 * high << 16
    high = word * 103 >> 10 & TENS
    word = high | word - 10 * high << 8
    zeros: int64_t = lowest_bit(word | cython.cast(uint64_t, 1) << 56) >> 3
    word = (word | ZEROS) >> 8 * zeros
    key[0], key[1] = 0, 88 - zeros
    memcpy(key + 2, cython.address(word), 8)
    return 10 - zeros


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _write_number(number: int64_t, key: cython.p_uchar) -> int64_t:
    """Write a key that sorts as its number does: NUL, a letter for sign and length, the digits.

    A negative number's digits are taken from 9.
    """
    size: uint64_t = cython.cast(uint64_t, number)
    if size < 100_000_000:
        return _write_short(size, key)
    if number < 0:
        size = 0 - size
    rest: uint64_t = size // 10
    digits: int64_t = 1
    at: int64_t
    while rest:
        rest //= 10
        digits += 1
    key[0], key[1] = 0, 80 - digits if number < 0 else 80 + digits
    for at in range(digits + 1, 1, -1):
        key[at] = 57 - size % 10 if number < 0 else 48 + size % 10
        size //= 10
    return digits + 2


def number_keys(numbers: cython.const[int64_t][:]) -> Any:
    text: uint8_t[::1] = np.empty(numbers.shape[0] * NUMBER_BYTES, np.uint8)
    cuts: uint32_t[::1] = np.zeros(numbers.shape[0] + 1, np.uint32)
    at: int64_t
    with cython.nogil:
        for at in range(numbers.shape[0]):
            cuts[at + 1] = cuts[at] + _write_number(numbers[at], cython.address(text[cuts[at]]))
    return Spans.between(np.asarray(cuts), np.asarray(text)[: cuts[numbers.shape[0]]])


@cython.final
@cython.cclass
class BasketCopier:
    """Plain str and int items are keyed here, and all others by `key_of`.

    `items_of` gets each basket that is no list or tuple, and returns None to leave it out.
    `allow` is asked before a basket outgrows the block.
    """

    baskets = cython.declare(int64_t, visibility="readonly")
    saw_int = cython.declare(cython.bint, visibility="readonly")
    numbers_as_text: cython.bint
    source: object
    key_of: object
    items_of: object
    allow: object
    text: uint8_t[::1]
    cuts: uint32_t[::1]
    cells: int64_t

    def __init__(
        self, source: Any, key_of: Any, items_of: Any, allow: Any, numbers_as_text: Any = False
    ) -> None:
        self.numbers_as_text = numbers_as_text
        self.source, self.key_of, self.items_of, self.allow = iter(source), key_of, items_of, allow

    def block(self, text_bytes: int64_t, cells: int64_t) -> Any:
        """The keys of the next baskets, up to about these sizes, and where each basket ends."""
        row_ends: uint32_t[::1] = np.empty(cells, np.uint32)
        rows: int64_t = 0
        self.text = np.empty(text_bytes * 9 // 8 + NUMBER_BYTES, np.uint8)
        self.cuts = np.empty(cells * 9 // 8 + 2, np.uint32)
        self.cuts[0] = self.cells = 0
        for basket in self.source:
            self.baskets += 1
            if type(basket) is not list and type(basket) is not tuple:
                basket = self.items_of(basket)
                if basket is None:
                    continue
            for item in basket:
                self._append(item)
            row_ends[rows] = cython.cast(uint32_t, self.cells)
            rows += 1
            if max(rows, self.cells) >= cells or self.cuts[self.cells] >= text_bytes:
                break
        text = np.asarray(self.text)[: self.cuts[self.cells]]
        keys = Spans.between(np.asarray(self.cuts)[: self.cells + 1], text)
        return keys, np.asarray(row_ends)[:rows]

    @cython.cfunc
    @cython.inline
    def _append(self, item: object) -> cython.int:
        """Each reference that is taken costs a call, so the usual items need none."""
        length: cython.Py_ssize_t = 0
        overflow: cython.int = 0
        if PyLong_CheckExact(item):
            if self.numbers_as_text:
                return self._append_key(str(item))
            number: int64_t = PyLong_AsLongLongAndOverflow(item, cython.address(overflow))
            if not overflow:
                used: int64_t = self.cuts[self.cells]
                self._make_room(used + NUMBER_BYTES)
                self.saw_int = True
                self.cells += 1
                self.cuts[self.cells] = used + _write_number(
                    number, cython.address(self.text[used])
                )
                return 0
        elif PyUnicode_CheckExact(item):
            key: cython.p_const_char = PyUnicode_AsUTF8AndSize(item, cython.address(length))
            if key[0] or not length:
                return self._append_text(key, length)
        return self._append_key(self.key_of(item))

    @cython.cfunc
    def _append_key(self, key: object) -> cython.int:
        length: cython.Py_ssize_t = 0
        text: cython.p_const_char = PyUnicode_AsUTF8AndSize(key, cython.address(length))
        return self._append_text(text, length)

    @cython.cfunc
    @cython.inline
    def _append_text(self, text: cython.p_const_char, length: int64_t) -> cython.int:
        used: int64_t = self.cuts[self.cells]
        self._make_room(used + length)
        memcpy(cython.address(self.text[used]), text, length)
        self.cells += 1
        self.cuts[self.cells] = cython.cast(uint32_t, used + length)
        return 0

    @cython.cfunc
    @cython.inline
    def _make_room(self, text_bytes: int64_t) -> cython.int:
        if text_bytes >= self.text.shape[0]:
            self.allow(text_bytes, self.cells)
            self.text = np.pad(self.text, (0, text_bytes * 9 // 8 + 1 - self.text.shape[0]))
        if self.cells + 1 >= self.cuts.shape[0]:
            self.allow(text_bytes, self.cells)
            self.cuts = np.pad(self.cuts, (0, self.cells // 8 + 1))
        return 0
