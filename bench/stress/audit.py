"""Check results without the product's help. Each check raises Failed, or says what it checked."""

import re
from collections.abc import Iterator
from compression import zstd
from fractions import Fraction
from math import comb
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bench.measure import SEED, Failed
from bench.rowfiles import PIECE_BYTES, Rows, parse_rows, read_pieces
from bench.stress.makers import GROUP_ITEMS, group_support
from tallytree.options import support

PROBES = 24
SAMPLED_LINES = 200


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Failed(otherwise)


class Listed:
    """The itemsets of a .txt file, looked up by the sum of their items' hashes."""

    def __init__(self, path: Path) -> None:
        offsets, numbers = parse_rows(path.read_bytes().translate(None, b"()"))
        self.counts = numbers[offsets[1:] - 1]
        self.sets = Rows(offsets - np.arange(len(offsets)), np.delete(numbers, offsets[1:] - 1))
        keys = np.add.reduceat(hashed(self.sets.items), self.sets.offsets[:-1])
        self.order = np.argsort(keys)
        self.keys = keys[self.order]
        require(np.diff(self.keys).all(), "an itemset is listed twice")

    def counts_of(self, base: np.ndarray, extras: np.ndarray) -> np.ndarray:
        """The listed count of `base` with each extra item, and 0 where it is not listed."""
        keys = hashed(extras) + hashed(base).sum()
        at = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return np.where(self.keys[at] == keys, self.counts[self.order[at]], 0)

    def probes(self) -> list[np.ndarray]:
        """Random listed sets, with at most 64 items between them."""
        chosen: list[np.ndarray] = []
        for at in np.random.default_rng(SEED).permutation(len(self.counts))[:PROBES]:
            probe = self.sets.items[self.sets.offsets[at] : self.sets.offsets[at + 1]]
            if len(np.unique(np.concatenate([*chosen, probe]))) <= 64:
                chosen.append(probe)
        return chosen


def hashed(items: np.ndarray) -> np.ndarray:
    bits = (items.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> 32) * np.uint64(0xBF58476D1CE4E5B9)
    return bits ^ bits >> 29


def recount(source: Path | BinaryIO, output: Path, threshold: str | int) -> str:
    """Count every item, some listed sets, and each of those with each frequent item added."""
    require(output.stat().st_size > 0, "no itemset was found")
    listed = Listed(output)
    probes, frequent = listed.probes(), np.unique(listed.sets.items)
    in_probes = np.unique(np.concatenate(probes))
    place = np.full(frequent[-1] + 2, len(frequent), np.int32)  # the last stands for all the rest
    place[frequent] = range(len(frequent))
    bit = np.zeros(len(frequent) + 1, np.uint64)
    bit[place[in_probes]] = 1 << np.arange(len(in_probes), dtype=np.uint64)
    singles, rows = np.zeros(0, np.int64), 0
    together = np.zeros((len(probes), len(bit)), np.int64)
    for offsets, items in read_pieces(source):
        rows += len(offsets) - 1
        if items.max() >= len(singles):
            singles = np.pad(singles, (0, 2 * items.max() + 1 - len(singles)))
        np.add.at(singles, items, 1)
        places = place.take(items, mode="clip")
        masks = np.bitwise_or.reduceat(bit[places], offsets[:-1])
        for probe, totals in zip(probes, together, strict=True):
            wanted = bit[place[probe]].sum()
            holding = np.flatnonzero(masks & wanted == wanted)
            lengths = offsets[holding + 1] - offsets[holding]
            cells = np.repeat(offsets[holding + 1] - lengths.cumsum(), lengths)
            totals += np.bincount(places[cells + np.arange(len(cells))], minlength=len(bit))
    least = threshold if isinstance(threshold, int) else -(-support(threshold) * rows // 1)
    require(listed.counts.min() >= least, "an infrequent set is listed")
    require(np.array_equal(np.flatnonzero(singles >= least), frequent), "the frequent items differ")
    same = np.array_equal(listed.counts_of(frequent[:0], frequent), singles[frequent])
    require(same, "an item's count is wrong")
    for probe, totals in zip(probes, together[:, :-1], strict=True):
        inside = np.isin(frequent, probe)
        found = listed.counts_of(probe, frequent)
        found[inside] = listed.counts_of(probe[1:], probe[:1])
        same = np.array_equal(found, np.where(totals >= least, totals, 0))
        require(same, f"{probe.tolist()}, or a set one larger, is missing or miscounted")
    return f"recounted every item, {len(probes)} sets and all their extensions"


def sampled_lines(output: Path, expected: int) -> Iterator[str]:
    """Lines from all over a .zst file, which must have the expected number."""
    lines = 0
    with zstd.open(output) as file:
        while text := file.read(PIECE_BYTES) + file.readline():
            lines += text.count(b"\n")
            yield from map(bytes.decode, text.split(b"\n", SAMPLED_LINES)[:-1])
    require(lines == expected, f"found {lines:,} results, not {expected:,}")


def group_size(items: str) -> int:
    members = [int(item) for item in items.split()]
    in_one_group = len({item // GROUP_ITEMS for item in members}) == 1
    require(in_one_group and len({*members}) == len(members), f"{items} is no frequent set")
    return len(members)


def group_itemsets(output: Path, groups: int) -> str:
    for line in sampled_lines(output, groups * (2**GROUP_ITEMS - 1)):
        items, count = re.fullmatch(r"(.*) \((\d+)\)", line).groups()
        require(int(count) == group_support(group_size(items)), f"{line} is miscounted")
    return "total and sampled lines, by construction"


def rules_per_group(confidence: Fraction) -> int:
    return sum(
        comb(GROUP_ITEMS, size) * comb(size, left)
        for size in range(2, GROUP_ITEMS + 1)
        for left in range(1, size)
        if group_support(size) >= confidence * group_support(left)
    )


def group_rules(output: Path, groups: int, confidence: Fraction) -> str:
    for line in sampled_lines(output, groups * rules_per_group(confidence)):
        left, right, count, shown = re.fullmatch(r"(.*) => (.*) \((\d+), (.*)\)", line).groups()
        both = group_support(group_size(f"{left} {right}"))
        exact = Fraction(both, group_support(group_size(left)))
        sound = int(count) == both and exact >= confidence and abs(exact - float(shown)) < 1e-3
        require(sound, f"{line} is wrong")
    return "total and sampled lines, by construction"
