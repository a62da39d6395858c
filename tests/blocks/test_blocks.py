from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tallytree import RunError
from tallytree.blocks.environment import Environment
from tallytree.blocks.files import BlockFile, pack, unpack
from tallytree.blocks.pieces import runs_within
from tallytree.blocks.spill import Buckets, NarrowBuckets

any_array = arrays(st.sampled_from(["?", "u1", "i2", "u4", "i8", "u8", "f8"]), st.integers(0, 9))
offsets = st.lists(st.integers(0, 2**40)).map(lambda sizes: np.cumsum([0, *sizes]))
blocks = st.lists(any_array | offsets, max_size=4)


def plain(block):
    return [(array.dtype, array.tobytes()) for array in block]


@given(blocks)
def test_a_block_comes_back_from_a_file_and_from_lmdb(budget, block):
    folder = budget.scratch.subfolder("blocks")
    with BlockFile(folder) as file, closing(Environment(folder / "blocks.mdb")) as environment:
        assert plain(file.put(block).read()) == plain(block)
        (size,) = environment.put({7: block})
        environment.release_memory()
        assert plain(environment.get([7], size)) == plain(block)


@given(blocks, st.integers(0, 10**6), st.booleans())
def test_any_changed_or_missing_byte_is_noticed(block, at, cut):
    data = memoryview(bytearray().join(pack(block)))
    data[at % len(data)] ^= not cut
    with pytest.raises(RunError, match="damaged"):
        unpack(data[: at % len(data)] if cut else data, "the block")


@given(st.lists(st.tuples(st.integers(0, 2), blocks), max_size=5), st.sampled_from([1, 40]))
@pytest.mark.parametrize("kind", [Buckets, NarrowBuckets])
def test_buckets_give_their_blocks_back_in_order(budget, kind, added, repeats):
    with kind(budget.scratch) as buckets:
        for number, block in added * repeats:
            buckets.add(number, block)
        for number in range(3):
            own = [plain(block) for bucket, block in added * repeats if bucket == number]
            assert list(map(plain, buckets.read(number))) == own
    assert budget.scratch.used() == 0


@given(st.lists(st.integers(0, 20)), st.integers(1, 30))
def test_runs_are_the_longest_that_fit(sizes, most):
    runs = list(runs_within(np.array(sizes, np.int64), most))
    assert [at for start, stop in runs for at in range(start, stop)] == list(range(len(sizes)))
    for start, stop in runs:
        assert sum(sizes[start:stop]) <= most or stop == start + 1
        assert stop == len(sizes) or sum(sizes[start : stop + 1]) > most
