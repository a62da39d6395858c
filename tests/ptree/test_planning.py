import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tallytree.blocks.pieces import runs_within
from tallytree.ptree.planning import SEARCH_ITEM_BYTES, loading_costs

WORKSPACE = 120_000


def runs_of(sizes, width):
    costs = loading_costs(np.array(sizes), WORKSPACE // 4, width)
    return [sizes[slice(*run)] for run in runs_within(costs, WORKSPACE // 4)]


@given(
    st.lists(st.integers(0, WORKSPACE // 12) | st.integers(0, WORKSPACE // 4), min_size=1),
    st.integers(1, 5000),
)
def test_what_is_loaded_leaves_room_to_decode_its_largest_root(sizes, width):
    for run in runs_of(sizes * 5, width):
        assert sum(run) + 3 * max(run) <= WORKSPACE
        if sum(run) > WORKSPACE // 4:
            assert sum(run) + SEARCH_ITEM_BYTES * width < WORKSPACE


def test_small_roots_fill_more_of_the_workspace():
    assert sum(runs_of([100] * 2000, 10)[0]) > WORKSPACE // 2
    assert sum(runs_of([15_000] * 20, 10)[0]) == WORKSPACE // 4
