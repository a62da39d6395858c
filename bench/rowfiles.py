"""Files of whole-number items, read and written with NumPy alone.

The benchmarks check the product against these, so they share no code with its reader.
"""

import csv
import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from bench.measure import work_file

PIECE_BYTES = 16 << 20


class Rows(NamedTuple):
    """Row i is items[offsets[i]:offsets[i + 1]]."""

    offsets: np.ndarray
    items: np.ndarray

    def lists(self) -> list[list[int]]:
        return [row.tolist() for row in np.split(self.items, self.offsets[1:-1])]


def parse_rows(text: bytes) -> Rows:
    numbers = np.fromstring(text.replace(b"\n", b" -1 ") + b" -1", np.int32, sep=" ")
    ends = np.flatnonzero(numbers < 0)
    offsets = np.append(0, ends - np.arange(len(ends)))
    return Rows(offsets[np.append(True, np.diff(offsets) > 0)], numbers[numbers >= 0])


def open_rows(path: Path):
    return (gzip.open if path.suffix == ".gz" else open)(path, "rb")


def read_rows(path: Path) -> Rows:
    with open_rows(path) as file:
        return parse_rows(file.read())


def read_pieces(source: Path | BinaryIO) -> Iterator[Rows]:
    with open_rows(source) if isinstance(source, Path) else source as file:
        while text := file.read(PIECE_BYTES) + file.readline():
            yield parse_rows(text)


def as_arrays(path: Path) -> Path:
    """A cached copy that a peer's process loads quickly."""
    copy = work_file(f"{path.name}.{path.stat().st_size}.npz")
    if not copy.exists():
        np.savez(draft := work_file("draft.npz"), **read_rows(path)._asdict())
        draft.rename(copy)
    return copy


def spell_rows(table: np.ndarray) -> bytes:
    """One line for each row of a table. Negative cells are left out; the last must not be one."""
    width = len(str(table.max()))
    text = np.full((*table.shape, width + 1), ord(" "), np.uint8)
    text[:, -1, width] = ord("\n")
    rest = np.maximum(table, 0).astype(np.uint32)
    for place in reversed(range(width)):
        shown = (rest > 0) | (place == width - 1)
        rest, digit = np.divmod(rest, 10)
        text[:, :, place] = (digit.astype(np.uint8) + ord("0")) * shown
    text[table < 0] = 0
    return text[text > 0].tobytes()


def parse_itemset(line: str) -> tuple[frozenset[int], int]:
    """Read a line of .txt output, such as `3 17 (42)`."""
    *items, count = line.split()
    return frozenset(map(int, items)), int(count.strip("()"))


def known_counts(data: Path) -> list[dict[str, str]]:
    """The rows of counts.tsv whose files are there."""
    table = data / "counts.tsv"
    lines = table.read_text().splitlines() if table.exists() else []
    return [row for row in csv.DictReader(lines, delimiter="\t") if (data / row["file"]).exists()]
