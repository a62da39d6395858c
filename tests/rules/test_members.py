import numpy as np

from tallytree.blocks.results import Itemsets
from tallytree.rules.members import LEAST_SET_BYTES, MemberIndex


def test_an_index_that_takes_all_sets_gives_each_its_own_count():
    """Large counts leave so few bits of the hash that some seeds must fail."""
    sets = Itemsets(np.arange(0, 602, 2), np.arange(600, dtype=np.uint32), np.arange(1, 301))
    indexes = [MemberIndex(LEAST_SET_BYTES * 300, 2**52, seed) for seed in range(30)]
    filled = [index for index in indexes if index.add(sets)]
    assert 0 < len(filled) < len(indexes)
    assert all(np.array_equal(index.find(sets), sets.counts) for index in filled)
