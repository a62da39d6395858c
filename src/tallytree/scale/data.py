"""The files that a sweep mines, each made once and kept in a cache folder."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from tallytree.blocks.labels import Labels
from tallytree.blocks.ragged import take_ragged
from tallytree.blocks.spool import Spool
from tallytree.errors import InputError, LimitError
from tallytree.options import Reading
from tallytree.output.atomic import whole_file
from tallytree.resources.budget import Budget
from tallytree.scale.points import Point
from tallytree.sources.paths import source_files
from tallytree.sources.read import read_source
from tallytree.synthetic.quest import text_blocks
from tallytree.synthetic.shape import Shape
from tallytree.units import format_bytes


def generated(shape: Shape, seed: int, cache: Path) -> Path:
    path = cache / f"{shape}.seed{seed}.dat"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        size = shape.rows * shape.cells * (len(str(shape.items - 1)) + 1)
        if size > shutil.disk_usage(cache).free:
            raise LimitError(f"{shape} takes about {format_bytes(size)}, and {cache} has less.")
        with closing(text_blocks(shape, seed)) as blocks, whole_file(path) as file:
            file.writelines(blocks)
    return path


@dataclass
class Synthetic:
    base: Shape
    seed: int
    cache: Path

    @property
    def name(self) -> str:
        return f"Quest L{self.base.patterns} seed {self.seed}"

    @property
    def title(self) -> str:
        return "Generated data"

    def shape(self, point: Point) -> Shape:
        density = Shape.parse(point.density or "", default_rows=point.rows)
        return replace(density, items=point.items or self.base.items, patterns=self.base.patterns)

    def arguments(self, point: Point) -> list[object]:
        """The command that mines the point's data."""
        path = generated(shape := self.shape(point), self.seed, self.cache)
        return [
            "sequences" if shape.steps else "mine",
            path,
            "--layout",
            "baskets",
            "--sep",
            "space",
            "--no-header",
        ]


@dataclass
class Sampled:
    """Random samples of a user's transactions, in any layout, written as CSV baskets."""

    sources: Sequence[str]
    reading: Reading
    seed: int
    cache: Path
    budget: Budget

    @cached_property
    def name(self) -> str:
        """Changes whenever the samples would."""
        files = source_files(self.sources)
        if "-" in self.sources or not all(file.is_file() for file in files):
            raise InputError("A sweep needs a file that it can read again, not a pipe.")
        states = [(f.resolve(), f.stat().st_size, f.stat().st_mtime_ns) for f in files]
        digest = hashlib.sha256(repr((states, self.reading, self.seed)).encode()).hexdigest()
        return f"{digest[:10]} {files[0].name[:100]}"

    @property
    def title(self) -> str:
        return f"Samples of {self.name.partition(' ')[2]}"

    @cached_property
    def spool(self) -> Spool:
        return read_source(self.sources, self.reading, self.budget)

    def arguments(self, point: Point) -> list[object]:
        path = self.cache / f"sample-{self.name.split()[0]}-{point.rows}.csv"
        if not path.exists():
            self.cache.mkdir(parents=True, exist_ok=True)
            with whole_file(path) as file:
                file.writelines(sample_text(self.spool, point.rows, self.seed))
        return ["mine", path, "--layout", "baskets", "--sep", ",", "--no-header"]


def sample_text(spool: Spool, rows: int, seed: int) -> Iterator[bytes]:
    """Take from each chunk its share of the rows. An empty transaction cannot be written."""
    seen, total = 0, spool.transactions
    for number, chunk in enumerate(spool.chunks):
        quota = (seen + chunk.rows) * rows // total - seen * rows // total
        seen += chunk.rows
        labels, _, lengths, codes, *_ = chunk.read()
        cells = Labels.of(map(_csv_cell, labels.texts()))
        chosen = np.sort(np.random.default_rng([seed, number]).permutation(chunk.rows)[:quota])
        starts = np.append(0, np.cumsum(lengths, dtype=np.int64))
        row_ends, codes = take_ragged(starts, codes, chosen[lengths[chosen] > 0])
        cell_ends, text = take_ragged(cells.offsets, cells.text, codes)
        text[cell_ends[row_ends[1:]] - 1] = ord("\n")
        yield text.tobytes()


def _csv_cell(label: str) -> str:
    plain = not any(special in label for special in ',"\r\n')
    return f"{label}," if plain else '"{}",'.format(label.replace('"', '""'))
