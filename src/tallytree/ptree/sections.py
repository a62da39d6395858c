"""A partition that is too large to load at once is mined a section at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np

from tallytree.blocks.files import Array, BlockFile
from tallytree.blocks.pieces import runs_within
from tallytree.blocks.ragged import take_ragged
from tallytree.blocks.refs import RefList
from tallytree.ptree.bundles import list_trees
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.partition_store import HeldRef
from tallytree.ptree.partitions import Partition
from tallytree.resources.sizes import partition_block
from tallytree.resources.workers import check_stop, release_workspace
from tallytree.units import MIB

MOST_READINGS = 4
MOST_BATCH_BYTES = 8 * MIB


@contextmanager
def sections_of(
    partition: Partition, runs: Sequence[tuple[int, int]], readings: int, limits: MiningLimits
) -> Iterator[tuple[list[Partition], MiningLimits]]:
    """A section for each run of roots, and what is left to spend beside them.

    They pick their trees from the partition's blocks, unless those would be read so often that a
    passing copy, sorted by section, is cheaper.
    """
    sections, size = [partition.section(*run) for run in runs], 2 * int(partition.cells.sum())
    is_held = all(isinstance(ref, HeldRef) for ref in partition.refs)
    if readings <= MOST_READINGS or size > limits.wave_bytes // 2 or (is_held and len(runs) == 1):
        yield sections, limits
        return
    release_workspace()
    with BlockFile(limits.folder) as file:
        try:
            refs = _scatter(partition, [own.first for own in sections], file, limits.workspace)
            copies = [own._replace(refs=more) for own, more in zip(sections, refs, strict=True)]
            yield copies, limits.beside(size)
        finally:
            Path(file.path).unlink(missing_ok=True)


def _scatter(partition: Partition, firsts: list[int], file: BlockFile, room: int) -> list[RefList]:
    refs = [RefList() for _ in firsts]
    for batch in _batches(partition, min(room // 10, MOST_BATCH_BYTES)):
        roots, offsets = list_trees(batch)
        order = np.argsort(roots, kind="stable")
        offsets, batch = take_ragged(offsets, batch, order)
        edges = [*np.searchsorted(roots[order], firsts), len(roots)]
        for own, (first, last) in zip(refs, pairwise(edges), strict=True):
            ends = offsets[first : last + 1]
            for start, stop in runs_within(2 * np.diff(ends), partition_block(room)):
                own.append(file.put([batch[ends[start] : ends[stop]]]))
    partition.release_memory()
    return refs


def _batches(partition: Partition, size: int) -> Iterator[Array]:
    for run in runs_within(np.array([ref.size for ref in partition.refs]), size):
        check_stop()
        yield np.concatenate([own for ref in partition.refs[slice(*run)] for own in ref.read()])
