import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tallytree.blocks.bitpacking import pack_bits, unpack_bits


@given(st.integers(0, 32), st.lists(st.integers(0, 2**32 - 1)))
def test_numbers_come_back(bits, numbers):
    numbers = np.array([n >> (32 - bits) for n in numbers], np.uint16 if bits <= 16 else np.uint32)
    words = pack_bits(numbers, 1 << bits)
    assert words.nbytes <= len(numbers) * max(bits, 1) / 8 + 24
    back = unpack_bits(words, len(numbers))
    assert back.dtype == numbers.dtype
    assert back.tolist() == numbers.tolist()
