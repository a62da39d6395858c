# cython: infer_types=True
# mypy: disable-error-code="valid-type, attr-defined, index"
"""Numbers in as few bits as they need. The first word says how many, and the last is spare."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from cython.cimports.libc.string import memcpy

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)

Number = cython.fused_type(uint16_t, uint32_t)
# Four numbers of so many bits fit a word, wherever in a byte they start.
FOUR_BITS = cython.declare(int64_t, 14)


def pack_bits(numbers: cython.const[Number][::1], below: int) -> Any:
    bits: int64_t = max(below - 1, 1).bit_length()
    words = np.empty(numbers.shape[0] * bits // 64 + 3, np.uint64)
    words[0], words[len(words) - 2 :] = bits, 0
    text: uint8_t[::1] = words.view(np.uint8)
    with cython.nogil:
        out = cython.address(text[8])
        waiting: uint64_t = 0
        filled: int64_t = 0
        fours: int64_t = numbers.shape[0] // 4 * 4 if bits <= FOUR_BITS else 0
        for at in range(0, fours, 4):
            four: uint64_t = 0
            for k in range(3, -1, -1):
                four = four << bits | numbers[at + k]
            waiting |= four << filled
            memcpy(out, cython.address(waiting), 8)
            filled += 4 * bits
            out, waiting, filled = out + (filled >> 3), waiting >> (filled & -8), filled & 7
        for at in range(fours, numbers.shape[0]):
            waiting |= cython.cast(uint64_t, numbers[at]) << filled
            memcpy(out, cython.address(waiting), 8)
            filled += bits
            out, waiting, filled = out + (filled >> 3), waiting >> (filled & -8), filled & 7
    return words


def unpack_bits(words: Any, count: int) -> Any:
    """As 16-bit numbers where they fit those."""
    numbers = np.empty(count, np.uint16 if words[0] <= 16 else np.uint32)
    if count * int(words[0]) > 64 * (len(words) - 2):
        raise ValueError("there are not so many numbers")
    _unpack(words[1:].view(np.uint8), words[0], numbers)
    return numbers


def _unpack(text: cython.const[uint8_t][::1], bits: int64_t, numbers: Number[::1]) -> None:
    word: uint64_t = 0
    mask: uint64_t = (cython.cast(uint64_t, 1) << bits) - 1
    with cython.nogil:
        start = cython.address(text[0])
        fours: int64_t = numbers.shape[0] // 4 * 4 if bits <= FOUR_BITS else 0
        for at in range(0, fours, 4):
            memcpy(cython.address(word), start + (at * bits >> 3), 8)
            word >>= at * bits & 7
            for k in range(4):
                numbers[at + k], word = word & mask, word >> bits
        for at in range(fours, numbers.shape[0]):
            memcpy(cython.address(word), start + (at * bits >> 3), 8)
            numbers[at] = word >> (at * bits & 7) & mask
