"""Measure each point in fresh processes, and fit how time grows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from tallytree.errors import LimitError
from tallytree.scale.data import Sampled, Synthetic
from tallytree.scale.journal import COLUMNS, FROM_STATS, Journal, Record
from tallytree.scale.measure import Measurement, measure_tallytree
from tallytree.scale.points import AXES, Point, swept

Series = dict[Point, Record]


@dataclass(frozen=True)
class Sweep:
    data: Synthetic | Sampled
    repeats: int
    timeout: float
    count_only: bool
    scratch: Path

    def records(
        self, points: Iterable[Point], journal: Journal
    ) -> Iterator[tuple[Point, Record, bool]]:
        """Each point, its record, and whether an earlier sweep had measured it."""
        for point in points:
            record = journal.find(self._question(point))
            if record and self._settled(record):
                yield point, record, True
            else:
                journal.add(record := self._measure(point))
                yield point, record, False

    def _settled(self, record: Record) -> bool:
        """A failure may have had a passing cause, and a longer timeout may be enough."""
        hopeless = record["status"] == "timeout" and float(record["timeout"]) >= self.timeout
        return hopeless or record["status"] == "ok"

    def _question(self, point: Point) -> Record:
        values = point._asdict() | {
            "data": self.data.name,
            "output": "count" if self.count_only else "txt",
            "repeats": self.repeats,
            "timeout": self.timeout,
        }
        return {name: "" if values.get(name) is None else str(values[name]) for name in COLUMNS}

    def _measure(self, point: Point) -> Record:
        question, runs = self._question(point), []
        try:
            source = self.data.arguments(point)
        except LimitError as error:
            return question | {"status": "failed", "problem": error.message}
        for _ in range(self.repeats):
            runs.append(run := self._mine([*source, *point.options()]))
            if run.problem:
                return question | {"status": run.status, "problem": run.problem}
        seconds = [run.seconds for run in runs]
        return question | {
            "status": "ok",
            "seconds": f"{median(seconds):.4f}",
            "fastest_seconds": f"{min(seconds):.4f}",
            "slowest_seconds": f"{max(seconds):.4f}",
            "cpu_seconds": f"{median(run.cpu_seconds for run in runs):.4f}",
            "peak_rss_bytes": str(max(run.peak_rss_bytes for run in runs)),
            **{name: str(max(run.stats[name] for run in runs)) for name in FROM_STATS},
        }

    def _mine(self, arguments: list[object]) -> Measurement:
        output = self.scratch / "found.txt"
        ending = ["--count"] if self.count_only else ["-o", output]
        try:
            return measure_tallytree(
                *arguments, *ending, "--scratch", self.scratch, timeout=self.timeout
            )
        finally:
            output.unlink(missing_ok=True)


def series_along(name: str, records: Mapping[Point, Record]) -> dict[str, Series]:
    """The points in lines along one axis, each labelled by the other values that vary."""
    others = [other for other in swept(records) if other != name]
    lines: dict[Point, Series] = defaultdict(dict)
    for point, record in records.items():
        lines[point._replace(**{name: 0})][point] = record  # type: ignore[arg-type]
    return {fixed.label(others): line for fixed, line in lines.items()}


def curve(name: str, series: Series, column: str) -> tuple[list[float], list[float]]:
    done = {point: record for point, record in series.items() if record["status"] == "ok"}
    positions = [AXES[name].position(getattr(point, name)) for point in done]
    return positions, [float(record[column]) for record in done.values()]


def growth_exponent(xs: list[float], ys: list[float]) -> float | None:
    """The k of y = c * x**k, by least squares on the logarithms."""
    return float(np.polyfit(np.log(xs), np.log(ys), 1)[0]) if len(set(xs)) > 1 else None
