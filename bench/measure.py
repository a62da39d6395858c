"""What the benchmarks share: fresh processes, cached data and Markdown tables.

Files go to bench/work, or to the folder that TALLYTREE_BENCH_WORK names.
"""

import os
import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tallytree.scale import data
from tallytree.scale.machine import describe_machine
from tallytree.scale.measure import TALLYTREE, Measurement, measure, measure_tallytree
from tallytree.synthetic.shape import Shape

__all__ = ["TALLYTREE", "Measurement", "describe_machine", "measure", "measure_tallytree"]

PROJECT = Path(__file__).resolve().parents[1]
WORK = Path(os.environ.get("TALLYTREE_BENCH_WORK", PROJECT / "bench" / "work")).absolute()
PUBLIC_DATA = PROJECT.parent / "shared" / "data"
# The engine was tuned on seed 1.
SEED = 2


def generated(name: str, scale: float = 1, seed: int = SEED) -> Path:
    """The cached file for a name such as T10.I5.N500.D1M, with its rows multiplied by `scale`."""
    shape = Shape.parse(name)
    return data.generated(replace(shape, rows=scaled(shape.rows, scale)), seed, WORK / "data")


def scaled(count: int, scale: float) -> int:
    return max(1, round(count * scale))


def work_file(name: str) -> Path:
    WORK.mkdir(parents=True, exist_ok=True)
    return WORK / name


class Failed(Exception):
    """A command that a benchmark needs did not finish, or gave a wrong answer."""


def succeeded(done: Measurement) -> Measurement:
    if done.problem:
        raise Failed(done.problem)
    return done


def median_run(runs: Sequence[Measurement]) -> Measurement:
    """The median time, with the stats of the run nearest to it and the highest peak of all."""
    seconds = statistics.median(run.seconds for run in runs)
    nearest = min(runs, key=lambda run: abs(run.seconds - seconds))
    return replace(nearest, seconds=seconds, peak_rss_bytes=max(r.peak_rss_bytes for r in runs))


def markdown_row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def markdown_table(header: Sequence[str], rows: Iterable[Iterable[object]] = ()) -> str:
    return "\n".join(map(markdown_row, [header, ["---"] * len(header), *rows]))


def print_table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Print each row as soon as `rows` yields it."""
    print(markdown_table(header), flush=True)
    for row in rows:
        print(markdown_row(row), flush=True)
    print()


def update_page(page: Path, name: str, text: str) -> None:
    """Replace what stands between <!-- name --> and <!-- /name --> in a Markdown page."""
    before, _, after = re.split(
        f"(?s)(?<=<!-- {name} -->)(.*)(?=<!-- /{name} -->)", page.read_text()
    )
    page.write_text(f"{before}\n\n{text}\n\n{after}")
