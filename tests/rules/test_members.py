import numpy as np
import pytest

from tallytree.blocks.results import Itemsets
from tallytree.rules.members import LEAST_SLOTS, MemberIndex, slot_bytes

SETS, SLOTS = 300, int(LEAST_SLOTS * 300)


def filled_indexes(stride, largest_count):
    """Of thirty seeds."""
    counts = np.random.default_rng(stride).integers(1, largest_count, SETS, endpoint=True)
    sets = Itemsets(np.arange(0, 2 * SETS + 1, 2), np.arange(2 * SETS, dtype=np.uint32), counts)
    indexes = [MemberIndex(SLOTS, stride, largest_count, seed) for seed in range(30)]
    filled = [index for index in indexes if index.add(sets)]
    assert all(np.array_equal(index.find(sets), counts) for index in filled)
    return len(filled)


@pytest.mark.parametrize("stride", range(2, 9))
def test_an_index_that_takes_all_sets_gives_each_its_own_count(stride):
    """Large counts leave so few bits of the hash that some seeds must fail."""
    assert 0 < filled_indexes(stride, 2 ** (8 * stride - 11) - 1) < 30


@pytest.mark.parametrize("largest_count", [1, 3, 1000, 2**18 - 1, 2**34 - 1])
def test_most_seeds_fill_the_slots_that_are_advised(largest_count):
    assert filled_indexes(slot_bytes(SETS, largest_count), largest_count) > 20
