"""The trees against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mining import forced
from oracle import brute_force

from tallytree import RunError
from tallytree.blocks.files import BlockFile
from tallytree.blocks.results import Itemsets
from tallytree.engine.searching import mining_limits
from tallytree.options import Resources
from tallytree.ptree.drawing import partial_supports
from tallytree.ptree.forest import Forest, Trees
from tallytree.ptree.nodes import PADDING, count_nodes
from tallytree.ptree.partition_store import FilePartitions, LmdbPartitions
from tallytree.ptree.partitions import Wave, cut_partitions
from tallytree.ptree.segments import segment as segment_of
from tallytree.ptree.sorting import write_tree
from tallytree.ptree.uniting import united
from tallytree.ttree.blocks import TTreeItemsets
from tallytree.ttree.growth import ForestSearch, Task, grow_partition
from tallytree.ttree.query import Query, Standing
from tallytree.ttree.roots import LeadingItems, Prefix
from tallytree.ttree.search import STRATEGIES

WIDTH = 5
ROWS = [[0, 1, 2], [0, 1, 2], [0, 1, 3], [0, 1], [0, 3, 4], [1, 2, 3], [1, 2, 3, 4], [4]]
NO_PATH = np.zeros(0, np.uint32)


def tree_of(rows, weight=1):
    offsets = np.cumsum([0, *map(len, rows)])
    items = np.array([item for row in rows for item in row] + [0] * PADDING, np.uint32)
    return write_tree(Itemsets(offsets, items, np.full(len(rows), weight)), WIDTH)


def forest_of(rows, folder, weight=1, copies=1):
    with BlockFile(folder) as file:
        refs = [file.put([tree_of(rows, weight)])] * copies
    supports = np.bincount(np.concatenate(rows), minlength=WIDTH) * weight * copies
    names = np.arange(WIDTH, dtype=np.uint32)
    return Forest(Trees(refs, WIDTH), names, supports, WIDTH, len(rows) * weight * copies)


def listed(found, query):
    return {
        frozenset(block.items[start:end].tolist()): int(count)
        for block in TTreeItemsets(found, query)(4096)
        for start, end, count in zip(block.offsets, block.offsets[1:], block.counts, strict=False)
    }


def nodes_of(rows):
    return list(partial_supports(tree_of(rows), np.arange(WIDTH, dtype=np.int32)))


def test_a_small_p_tree_has_the_nodes_of_the_definition():
    assert nodes_of(ROWS) == [
        (0, (0,), 5),
        (1, (1,), 4),
        (2, (2,), 2),
        (2, (3,), 1),
        (1, (3, 4), 1),
        (0, (1, 2, 3), 2),
        (1, (4,), 1),
        (0, (4,), 1),
    ]
    # A cell for each of the 7 different rows, and one for each of the 11 items on the edges.
    assert (count_nodes(tree_of(ROWS), WIDTH)[0], len(tree_of(ROWS)) - PADDING) == (7, 7 + 11)


@given(st.lists(st.sets(st.integers(0, WIDTH - 1), min_size=1).map(sorted), min_size=1))
def test_a_partial_support_counts_the_rows_that_start_with_the_node(rows):
    path = []
    for depth, label, support in nodes_of(rows):
        path[depth:] = [label]
        prefix = [item for part in path for item in part]
        assert support == sum(row[: len(prefix)] == prefix for row in rows)


def stored_wave(forest, store, limits):
    wave = Wave(np.array([0, 3, 4, 5]), np.ones(WIDTH, bool), False, None)
    return cut_partitions(forest.trees, wave, store, limits, lambda part: None, 1)


def mine_alone(partition, forest, limits):
    query, prefix = Query(1), Prefix(NO_PATH, forest.label_ids, forest.supports)
    task = Task(LeadingItems(prefix), query, Standing(1), limits)
    return listed(grow_partition(partition, np.ones(1, bool), task)[1], query)


def test_a_partition_is_mined_with_the_others_deleted(budget, tmp_path):
    forest = forest_of(ROWS, tmp_path)
    with mining_limits(forest, Resources(), budget) as limits:
        store = LmdbPartitions(tmp_path, 1)
        partition = stored_wave(forest, store, limits)
        own = {key.to_bytes(8) for ref in partition(1).refs for key in ref.keys}
        with partition(1).refs[0].environment._lmdb.begin(write=True) as transaction:
            others = [key for key in transaction.cursor().iternext(values=False) if key not in own]
            assert others and all(map(transaction.delete, others))
        for segment in tmp_path.glob("*.blocks"):
            segment.unlink()
        expected = {
            items: count for items, count in brute_force(ROWS, 1).items() if max(items) == 3
        }
        assert mine_alone(partition(1), forest, limits) == expected
        with pytest.raises(RunError, match="damaged"):
            mine_alone(partition(2), forest, limits)


@pytest.mark.parametrize(
    "open_partition_store", [lambda folder: LmdbPartitions(folder, 1), FilePartitions]
)
@pytest.mark.parametrize(
    "harm",
    [lambda data: data[: len(data.rstrip(b"\0")) // 2], lambda data: data.replace(b"<u2", b"<u1")],
)
def test_a_damaged_partition_is_reported(budget, tmp_path, open_partition_store, harm):
    forest, folder = forest_of(ROWS, tmp_path), budget.scratch.subfolder("wave")
    with mining_limits(forest, Resources(), budget) as limits:
        partition = stored_wave(forest, open_partition_store(folder), limits)
        partition(2).release_memory()  # Windows lets nobody cut a mapped file short
        for path in folder.iterdir():
            path.write_bytes(harm(path.read_bytes()))
        with pytest.raises(RunError, match="damaged"):
            mine_alone(partition(2), forest, limits)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_supports_above_32_bits(budget, tmp_path, strategy):
    weight, copies = 2**28 + 1, 40
    forest, query = forest_of(ROWS, tmp_path, weight, copies), Query(2 * weight * copies)
    with mining_limits(forest, Resources(), budget) as limits, forced(strategy):
        found = listed(ForestSearch(forest, NO_PATH, query, limits).run(), query)
    assert found == {
        items: count * weight * copies for items, count in brute_force(ROWS, 2).items()
    }


@given(*[st.lists(st.lists(st.integers(0, 70), unique=True), max_size=20)] * 2, st.booleans())
def test_united_trees_are_the_tree_of_all_rows(rows, others, wide):
    width = 70_000 if wide else 71
    others = others + rows[::3] * 9

    def tree(own):
        codes = np.array([item for row in own for item in row], np.uint32)
        lengths = np.array(list(map(len, own)), np.uint32)
        return segment_of(lengths, codes, np.arange(width, dtype=np.int32), width)[0]

    assert united(tree(rows), tree(others), width).tolist() == tree(rows + others).tolist()
