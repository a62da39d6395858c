# mypy: disable-error-code="valid-type,index,no-untyped-call,call-arg"
"""Number byte strings in the order in which they first appear."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcmp, memcpy
from cython.cimports.tallytree.blocks.bits import prefetch

from tallytree.blocks.spans import Spans
from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

GOLDEN = cython.declare(uint64_t, 0x9E3779B97F4A7C15)
STIR = cython.declare(uint64_t, 0xD6E8FEB86659FD93)
HASHED = cython.declare(uint64_t, 0xFF00000000000000)
ONE = cython.declare(uint64_t, 1)
CACHED_SIZE = cython.declare(int64_t, 4096)  # of a table that is not worth fetching ahead


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _key(start: cython.p_const_uchar, length: uint64_t, readable: int64_t) -> uint64_t:
    """A string of up to seven bytes is its own key, with its length. A longer one is hashed."""
    word: uint64_t = 0
    key: uint64_t = length
    at: uint64_t = 0
    if length < 8:
        if readable >= 8:
            memcpy(cython.address(word), start, 8)
            return word & ((ONE << 8 * length) - 1) | length << 56
        for at in range(length):
            word |= cython.cast(uint64_t, start[at]) << 8 * at
        return word | length << 56
    while at + 8 < length:
        memcpy(cython.address(word), start + at, 8)
        key = (key ^ word) * STIR
        key ^= key >> 32
        at += 8
    memcpy(cython.address(word), start + length - 8, 8)
    key = (key ^ word) * STIR
    return key ^ key >> 32 | HASHED


@cython.final
@cython.cclass
class Dictionary:
    """An open-addressed table whose slots hold a string's number, or -1.

    `find` changes nothing, so threads may share a dictionary that nobody adds to.
    """

    size = cython.declare(int64_t, visibility="readonly")
    shift: int32_t
    slots: int32_t[::1]
    keys: uint64_t[::1]
    offsets: uint32_t[::1]
    text: uint8_t[::1]

    def __init__(self, capacity: int = 1024, text_bytes: int = 8192) -> None:
        self.size = 0
        self.keys = np.empty(0, np.uint64)
        self.offsets = np.zeros(1, np.uint32)
        self.text = np.empty(text_bytes + 1, np.uint8)
        self._make_room(max(capacity, 1))

    @property
    def nbytes(self) -> int:
        return self.slots.nbytes + self.keys.nbytes + self.offsets.nbytes + self.text.nbytes

    def growth(self, count: int, text_bytes: int) -> int:
        """About the most bytes that it takes beyond its own, while so many strings are added."""
        size = 0
        if self.size + count > self.keys.shape[0]:
            size += self.slots.nbytes + 24 * (self.size + 2 * count)
        if self.offsets[self.size] + text_bytes >= self.text.shape[0]:
            size += 3 * (self.text.shape[0] + text_bytes) // 2
        return size

    def spans(self) -> Any:
        """The strings, in the order of their numbers."""
        offsets = np.asarray(self.offsets)[: self.size + 1]
        return Spans.between(offsets, np.asarray(self.text)[: self.offsets[self.size]])

    def add(self, spans: Any) -> Any:
        """The number of each span; new strings get the next ones."""
        codes = np.empty(spans.size, np.int32)
        done = 0
        while (done := self._look_up(*spans, codes, done, True)) < spans.size:
            if self.size == self.keys.shape[0]:
                room = min(self.size * (4 if self.size < 1 << 16 else 1), 4 * spans.size)
                self._make_room(self.size + max(min(room, spans.size - done), self.size // 2))
            else:
                length = int(spans.take(slice(done, done + 1)).lengths()[0])
                self.text = _grown(self.text, self.text.shape[0] * 3 // 2 + length)
        return codes

    def find(self, spans: Any) -> Any:
        """The number of each span, or -1."""
        codes = np.empty(spans.size, np.int32)
        self._look_up(*spans, codes, 0, False)
        return codes

    def _make_room(self, capacity: int) -> None:
        # A small table is kept sparse, because each collision is a mispredicted branch.
        bits = (max(capacity * 7 // 4, min(capacity * 16, 1 << 17)) - 1).bit_length()
        self.slots = np.empty(0, np.int32)
        self.keys = _grown(self.keys, capacity)
        self.offsets = _grown(self.offsets, capacity + 1)
        self.slots = np.full(1 << bits, -1, np.int32)
        self.shift = 64 - bits
        code: int64_t
        slot: uint64_t
        with cython.nogil:
            for code in range(self.size):
                slot = self.keys[code] * GOLDEN >> self.shift
                while self.slots[slot] >= 0:
                    slot = (slot + 1) & (self.slots.shape[0] - 1)
                self.slots[slot] = cython.cast(int32_t, code)

    def _look_up(
        self,
        text: cython.const[uint8_t][::1],
        starts: cython.const[uint32_t][:],
        ends: cython.const[uint32_t][:],
        skip: uint32_t,
        codes: int32_t[::1],
        at: int64_t,
        adding: cython.bint,
    ) -> int64_t:
        """Fill `codes` from `at` on, and return where there was no more room."""
        slots: int32_t[::1] = self.slots
        keys: uint64_t[::1] = self.keys
        shift: int32_t = self.shift
        base: cython.p_const_uchar = cython.address(text[0]) if text.shape[0] else cython.NULL
        start: uint32_t
        length: uint32_t
        key: uint64_t
        slot: uint64_t
        code: int32_t = 0
        batch = cython.declare(uint64_t[32])
        count: int64_t
        k: int64_t
        with cython.nogil:
            while at < starts.shape[0]:
                count = min(starts.shape[0] - at, 32)
                for k in range(count):
                    start = starts[at + k] + skip
                    batch[k] = _key(base + start, ends[at + k] - start, text.shape[0] - start)
                if self.size > CACHED_SIZE:
                    for k in range(count):
                        prefetch(cython.address(slots[batch[k] * GOLDEN >> shift]))
                    for k in range(count):
                        prefetch(cython.address(keys[max(slots[batch[k] * GOLDEN >> shift], 0)]))
                for k in range(count):
                    key = batch[k]
                    slot = key * GOLDEN >> shift
                    code = slots[slot]
                    if code < 0 or keys[code] != key or key >= HASHED:
                        start = starts[at] + skip
                        length = ends[at] - start
                        while code >= 0 and not (
                            keys[code] == key
                            and (length < 8 or self._holds(code, base + start, length))
                        ):
                            slot = (slot + 1) & (slots.shape[0] - 1)
                            code = slots[slot]
                        if code < 0 and adding:
                            code = self._append(key, base + start, length)
                            if code < 0:
                                break
                            slots[slot] = code
                    codes[at] = code
                    at += 1
                if code < 0 and adding:
                    break
        return at

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _holds(self, code: int32_t, start: cython.p_const_uchar, length: uint32_t) -> cython.bint:
        return self.offsets[code + 1] - self.offsets[code] == length and not memcmp(
            cython.address(self.text[self.offsets[code]]), start, length
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _append(self, key: uint64_t, start: cython.p_const_uchar, length: uint32_t) -> int32_t:
        used: int64_t = self.offsets[self.size]
        if self.size == self.keys.shape[0] or used + length >= self.text.shape[0]:
            return -1
        if length < 8 and used + 8 < self.text.shape[0]:
            memcpy(cython.address(self.text[used]), cython.address(key), 8)
        else:
            memcpy(cython.address(self.text[used]), start, length)
        self.keys[self.size] = key
        self.size += 1
        self.offsets[self.size] = cython.cast(uint32_t, used + length)
        return cython.cast(int32_t, self.size - 1)


def _grown(view: Any, size: Any) -> Any:
    old = np.asarray(view)
    new = np.empty(size, old.dtype)
    new[: len(old)] = old
    return new


def hash_spans(spans: Any, seed: uint64_t, choices: uint64_t) -> Any:
    """A number below `choices` for each span. Seeds are independent of each other and of slots."""
    text: cython.const[uint8_t][::1] = spans.text
    starts: cython.const[uint32_t][:] = spans.starts
    ends: cython.const[uint32_t][:] = spans.ends
    skip: uint32_t = spans.skip
    hashes: int32_t[::1] = np.empty(starts.shape[0], np.int32)
    base: cython.p_const_uchar = cython.address(text[0]) if text.shape[0] else cython.NULL
    at: int64_t
    start: uint32_t
    key: uint64_t
    with cython.nogil:
        for at in range(starts.shape[0]):
            start = starts[at] + skip
            key = _key(base + start, ends[at] - start, text.shape[0] - start) + seed * GOLDEN
            key = (key ^ key >> 32) * STIR
            key = (key ^ key >> 32) * STIR
            hashes[at] = cython.cast(int32_t, (key >> 32) * choices >> 32)
    return np.asarray(hashes)


def digest_spans(spans: Any) -> Any:
    """64 bits for each span. Stores keep these values, so they must not change."""
    text: cython.const[uint8_t][::1] = spans.text
    starts: cython.const[uint32_t][:] = spans.starts
    ends: cython.const[uint32_t][:] = spans.ends
    skip: uint32_t = spans.skip
    digests: uint64_t[::1] = np.empty(starts.shape[0], np.uint64)
    span: int64_t
    at: uint32_t
    key: uint64_t
    with cython.nogil:
        for span in range(starts.shape[0]):
            key = GOLDEN
            for at in range(starts[span] + skip, ends[span]):
                key = (key ^ key >> 29 ^ cython.cast(uint64_t, text[at]) << 8) * STIR
            key = (key ^ key >> 32) * STIR
            digests[span] = key ^ key >> 32
    return np.asarray(digests)


def digits_of(spans: Any) -> Any:
    """The number that the last 15 digits of each span spell. Stores keep these values too."""
    text: cython.const[uint8_t][::1] = spans.text
    starts: cython.const[uint32_t][:] = spans.starts
    ends: cython.const[uint32_t][:] = spans.ends
    numbers: int64_t[::1] = np.zeros(starts.shape[0], np.int64)
    most: int64_t = 10**15
    span: int64_t
    at: uint32_t
    with cython.nogil:
        for span in range(starts.shape[0]):
            for at in range(starts[span], ends[span]):
                if 48 <= text[at] <= 57:
                    numbers[span] = 10 * numbers[span] + text[at] - 48
                    if numbers[span] >= most:
                        numbers[span] %= most
    return np.asarray(numbers)
