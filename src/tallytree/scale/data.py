"""The files that a sweep mines, each made once and kept in a cache folder."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from tallytree.output.atomic import whole_file
from tallytree.synthetic.quest import text_blocks
from tallytree.synthetic.shape import Shape


def generated(shape: Shape, seed: int, cache: Path) -> Path:
    path = cache / f"{shape}.seed{seed}.dat"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with closing(text_blocks(shape, seed)) as blocks, whole_file(path) as file:
            file.writelines(blocks)
    return path
