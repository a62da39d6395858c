"""Each maker yields the text of a file with the given number of rows, seeded."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from bench.measure import SEED
from bench.rowfiles import spell_rows
from tallytree.output.atomic import whole_file
from tallytree.synthetic.quest import text_blocks

PIECE_CELLS = 1 << 20
GROUP_ITEMS = 16


def made(maker: Callable[[int], Iterator[bytes]], size: int, cache: Path) -> Path:
    path = cache / f"{maker.__name__}.{size}.dat"
    if not path.exists():
        with whole_file(path) as file:
            file.writelines(maker(size))
    return path


def pieces(rows: int, width: int) -> Iterator[tuple[np.random.Generator, int, int]]:
    random, step = np.random.default_rng(SEED), PIECE_CELLS // width
    return ((random, start, min(step, rows - start)) for start in range(0, rows, step))


def without_repeats(table: np.ndarray) -> bytes:
    table = np.sort(table)
    table[:, :-1][table[:, :-1] == table[:, 1:]] = -1
    return spell_rows(table)


def zipf_odds(items: int, exponent: float) -> np.ndarray:
    weights = np.arange(1, items + 1) ** -exponent
    return weights / weights.sum()


def quest(rows: int) -> Iterator[bytes]:
    return text_blocks(f"T10.I5.N500.D{rows}", SEED)


def twelve_of_forty(rows: int) -> Iterator[bytes]:
    """Every item is in 30% of the rows, so any one item's rows are a large part of the file."""
    for random, _, count in pieces(rows, 40):
        # Sorting random keys, each with its item in the low bits, shuffles the items.
        keys = random.integers(1 << 24, size=(count, 40), dtype=np.int32) << 6
        keys |= np.arange(40, dtype=np.int32)
        yield spell_rows(np.sort(keys)[:, :12] & 63)


def click_log(rows: int) -> Iterator[bytes]:
    """Up to four of a thousand common labels in each row, and four that occur nowhere else."""
    odds = zipf_odds(1000, 1.0)
    for random, start, count in pieces(rows, 8):
        serial = np.arange(4 * start, 4 * (start + count)).reshape(count, 4)
        rare = 1000 + serial * 1_000_003 % (4 * rows)  # a prime, so this only scatters them
        yield without_repeats(np.hstack([random.choice(1000, (count, 4), p=odds), rare]))


def many_frequent(rows: int) -> Iterator[bytes]:
    """A tenth as many items as rows, each in about 100 rows and with its twin in about 20."""
    items = max(rows // 10, 100)
    for random, _, count in pieces(rows, 10):
        table = random.integers(items, size=(count, 10))
        table[:, 1] = table[:, 0] ^ 1
        yield without_repeats(table)


def documents(rows: int) -> Iterator[bytes]:
    """About 200 distinct words of 50,000 in each row, by Zipf's law with exponent 0.8."""
    odds = zipf_odds(50_000, 0.8)
    for random, _, count in pieces(rows, 216):
        yield without_repeats(random.choice(len(odds), (count, 216), p=odds))


def one_giant_row(rows: int) -> Iterator[bytes]:
    """Ordinary rows, and in their midst one with as many items as there are rows."""
    yield from quest(rows // 2)
    yield spell_rows(np.arange(rows)[None])
    yield from quest(rows // 2)


def groups(count: int) -> Iterator[bytes]:
    """Groups that share no item. Each has its full row twice, and each row that lacks one item.

    So every set within a group is frequent, and none has the support of a set that it extends.
    """
    for members in np.arange(count * GROUP_ITEMS).reshape(count, GROUP_ITEMS):
        yield spell_rows(np.array([members, members]))
        yield spell_rows(np.array([np.delete(members, i) for i in range(GROUP_ITEMS)]))


def group_support(size: int) -> int:
    return 2 + GROUP_ITEMS - size


def shop(rows: int) -> Iterator[bytes]:
    """Up to 24 of 50,000 products with a long tail, most of them from the shopper's own few."""
    odds = zipf_odds(50_000, 1.0)
    habits = np.random.default_rng(SEED).choice(len(odds), (500, 400), p=odds)
    for random, _, count in pieces(rows, 24):
        own = habits[
            random.integers(500, size=(count, 1)), random.geometric(0.02, (count, 24)) % 400
        ]
        table = np.where(
            random.random(own.shape) < 0.7, own, random.choice(len(odds), own.shape, p=odds)
        )
        table[np.arange(24) >= random.geometric(0.1, (count, 1))] = -1
        yield without_repeats(table)


def dense_table(rows: int) -> Iterator[bytes]:
    """Forty columns of eight values. Each of six kinds of row has a usual value in each."""
    random = np.random.default_rng(SEED)
    usual = random.integers(8, size=(6, 40)) * (random.random((6, 40)) < 0.3)
    strength = np.linspace(0.3, 0.95, 40)
    for random, _, count in pieces(rows, 40):
        typical, other = usual[random.integers(6, size=count)], random.integers(8, size=(count, 40))
        yield spell_rows(
            np.where(random.random(other.shape) < strength, typical, other) + 8 * np.arange(40)
        )


def catalogue(rows: int) -> Iterator[bytes]:
    """Ten of 90,000 equally likely items, and one of five common ones."""
    for random, _, count in pieces(rows, 11):
        yield without_repeats(random.integers([5, *[90_000] * 10], size=(count, 11)))


def walk_in(rows: int) -> Iterator[bytes]:
    """A shop's rows, after one that holds every product."""
    yield spell_rows(np.arange(50_000)[None])
    yield from shop(rows)


def genes(columns: int) -> Iterator[bytes]:
    """Sixteen rows, each with about half of so many items."""
    for row in range(16):
        held = np.random.default_rng([SEED, row]).random(columns) < 0.5
        yield spell_rows(np.flatnonzero(held)[None])


def levels(rows: int) -> Iterator[bytes]:
    """Each row has the items from 0 up to some number below 2,000."""
    for length in np.random.default_rng(SEED).integers(1, 2001, rows):
        yield spell_rows(np.arange(length)[None])


def visits(rows: int) -> Iterator[bytes]:
    """Paths of about nine clicks over 20,000 pages. Four clicks in five follow one of 8 links."""
    popular, link = np.cumsum(zipf_odds(20_004, 1.0)[4:]), np.cumsum(zipf_odds(8, 1.0))
    links = popular.searchsorted(np.random.default_rng(0).random((20_000, 8)) * popular[-1])
    for random, _, count in pieces(rows, 10):
        table, lengths = np.full((count, 40), -1), np.minimum(1 + random.geometric(0.12, count), 40)
        for step in range(40):
            own = np.flatnonzero(lengths >= 40 - step)
            before = table[own, step - 1]
            jumps = (before < 0) | (random.random(len(own)) > 0.8)
            followed = links[before, link.searchsorted(random.random(len(own)) * link[-1])]
            anywhere = popular.searchsorted(random.random(len(own)) * popular[-1])
            table[own, step] = np.where(jumps, anywhere, followed)
        yield spell_rows(table)


def visits_and_a_robot(rows: int) -> Iterator[bytes]:
    """After the first of them, one visitor with a million clicks."""
    paths = visits(rows)
    yield next(paths)
    yield b" ".join(b"".join(visits(130_000)).split()[: 10**6]) + b"\n"
    yield from paths
