"""The first pass of a counted wave: all triples of its leading items."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array, BlockFile, FileRef
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.pair_table import PairTable, sums_between, triangle
from tallytree.ptree.streaming import Stream
from tallytree.ptree.triples import (
    CARRIED_FROM,
    TripleCounter,
    carry_all,
    count_frequent,
    with_triples,
)
from tallytree.resources.system import arena

TRIPLE_BYTES = 6
UNSIEVED_FROM = 0.7  # of the items above: with so many pairs, sieving costs more than it saves


class Triangles(NamedTuple):
    """Where the counters of some leading items lie."""

    sides: Array
    offsets: Array
    carried: Array  # the numbers of the lines that carry, and a spare one
    firsts: Array  # of each item's, among those

    @classmethod
    def of(cls, table: PairTable) -> Triangles:
        items, pairs = np.array(table.items, np.int64), np.diff(table.firsts) - 1
        sides = np.where(pairs >= UNSIEVED_FROM * items, items, pairs) * (pairs > 1)
        entries = np.flatnonzero(table.supports >= CARRIED_FROM)
        owners = np.searchsorted(table.firsts, entries, "right") - 1
        places = entries - table.firsts[owners]  # of which 0 is the item itself
        lines = np.where(sides[owners] < items[owners], places - 1, table.partners[entries])
        carries = (places > 0) & (sides[owners] > 0)
        lines, firsts = lines[carries], np.searchsorted(owners[carries], np.arange(len(items) + 1))
        cells = 1 + triangle(sides) + sums_between(lines, firsts)
        return cls(sides, np.append(0, np.cumsum(cells)), np.append(lines, 0), firsts)


def count_triples(
    stream: Stream, table: PairTable, min_count: int, most: int, limits: MiningLimits
) -> PairTable | None:
    """None if the frequent triples take more than `most` bytes."""
    groups, found = stream.groups(table), dict[int, PairTable]()
    room, lock = most - table.nbytes, threading.Lock()

    def fits(triples: int) -> bool:
        nonlocal room
        with lock:
            room -= TRIPLE_BYTES * triples
            return room >= 0

    def keep_frequent(number: int, triangles: Triangles, counters: Array) -> None:
        if fits(frequent := count_frequent(triangles, counters, min_count)):
            found[number] = with_triples(groups[number], triangles, counters, min_count, frequent)

    if limits.on_cluster:
        with TemporaryDirectory(prefix="counters-", dir=limits.folder) as folder:
            parts = ((part, groups, Path(folder)) for part in stream.parts(limits.workers))
            saved = zip(*limits.map(count_and_save, parts), strict=True)
            calls = [(own, refs, min_count, most) for own, refs in zip(groups, saved, strict=True)]
            for counted in limits.map(add_up_triples, calls):
                if fits(most if counted is None else len(counted.thirds)) and counted:
                    found[counted.first] = counted
    else:
        _count(stream, groups, keep_frequent)
    return PairTable.join([found[key] for key in sorted(found)]) if room >= 0 else None


def _count(
    stream: Stream, groups: Sequence[PairTable], finish: Callable[[int, Triangles, Array], None]
) -> None:
    triangles = [Triangles.of(group) for group in groups]
    ends = np.cumsum([own.offsets[-1] for own in triangles])
    counters = np.split(arena(2 * ends[-1], huge_pages=True).view(np.uint16), ends[:-1])

    def count(number: int, counter: TripleCounter) -> None:
        counter.count(groups[number], triangles[number], counters[number])

    def end(number: int, _: TripleCounter) -> None:
        finish(number, triangles[number], counters[number])

    stream.past(
        groups[0].first,
        np.concatenate([own.sides for own in triangles]) > 0,
        lambda windows: TripleCounter(windows, stream.trees.width),
        *([partial(job, n) for n in range(len(groups))] for job in (count, end)),
    )


def count_and_save(stream: Stream, groups: Sequence[PairTable], folder: Path) -> list[FileRef]:
    """A block for each group's counters."""
    refs: dict[int, FileRef] = {}

    def save(number: int, triangles: Triangles, counters: Array) -> None:
        carry_all(triangles, counters)
        refs[number] = file.put([counters])

    with BlockFile(folder) as file:
        _count(stream, groups, save)
    return [refs[number] for number in range(len(groups))]


def add_up_triples(
    group: PairTable, refs: Sequence[FileRef], min_count: int, most: int
) -> PairTable | None:
    triangles = Triangles.of(group)
    sums = np.zeros(triangles.offsets[-1], np.uint16)
    for ref in refs:
        sums += ref.read()[0]
        carry_all(triangles, sums)
    frequent = count_frequent(triangles, sums, min_count)
    if TRIPLE_BYTES * frequent > most:
        return None
    return with_triples(group, triangles, sums, min_count, frequent)
