"""The values that a sweep can vary, and the points that they combine into."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

from tallytree import options
from tallytree.errors import InputError
from tallytree.synthetic.shape import Shape, short_count
from tallytree.units import format_bytes, parse_bytes


class Point(NamedTuple):
    """One question on one data set. None leaves the choice to `tallytree mine`."""

    rows: int
    density: str | None = None
    items: int | None = None
    min_support: str | None = None
    min_count: int | None = None
    memory: int | None = None
    items_per_partition: int | None = None
    workers: int | None = None

    def options(self) -> list[object]:
        passed = ("min_support", "min_count", "memory", "items_per_partition", "workers")
        given = {name: value for name in passed if (value := getattr(self, name)) is not None}
        return [word for name in given for word in (options.flag_name(name), given[name])]

    def label(self, names: Iterable[str]) -> str:
        given = {name: value for name in names if (value := getattr(self, name)) is not None}
        return ", ".join(f"{AXES[name].title} {AXES[name].show(given[name])}" for name in given)


class Axis(NamedTuple):
    title: str
    example: str
    parse: Callable[[str], Any]
    show: Callable[[Any], str] = str
    position: Callable[[Any], float] = float


def _density(text: str) -> str:
    if re.search("[NLD]", text.upper()) or not re.search("T.*I|I.*T", text.upper()):
        raise InputError(f"{text!r} is not a density such as T10.I5.")
    return density_of(Shape.parse(text, default_rows=1))


def density_of(shape: Shape) -> str:
    return str(shape).partition(".N")[0]


def _percentage(text: str) -> str:
    return f"{float(100 * options.support(text)):.15g}%"


def _row_length(density: str) -> float:
    return Shape.parse(density, default_rows=1).cells


AXES = {
    "rows": Axis("rows", "100k,1M,10M", options.positive, short_count),
    "density": Axis("density", "T10.I5,T14.I7,T18.I9,T22.I11", _density, str, _row_length),
    "items": Axis("items", "500,5k,50k", options.positive, short_count),
    "min_support": Axis(
        "support", "1%,0.1%,0.01%", _percentage, str, lambda text: float(options.support(text))
    ),
    "min_count": Axis("count", "1000,100,10", options.positive, short_count),
    "memory": Axis("memory", "64M,1G", parse_bytes, format_bytes),
    "items_per_partition": Axis("items per partition", "1,10,100", options.positive),
    "workers": Axis("workers", "1,2,4", options.positive),
}
MOST_POINTS = 10_000


def parse_values(name: str, text: str) -> list[Any]:
    """The different values of a comma-separated list, ascending."""
    axis = AXES[name]
    try:
        values = dict.fromkeys(axis.parse(part.strip()) for part in text.split(","))
    except InputError as error:
        raise InputError(f"{options.flag_name(name)} {text}: {error.message}") from None
    return sorted(values, key=axis.position)


def grid(values: Mapping[str, list[Any]]) -> list[Point]:
    """Every combination. Rows change slowest, so the quick points come first."""
    points = []
    for combination in product(*(values.get(name, [None]) for name in Point._fields)):
        points.append(Point(*combination))
        if len(points) > MOST_POINTS:
            raise InputError(f"The lists make more than {MOST_POINTS:,} points. Shorten them.")
    return points


def swept(points: Iterable[Point]) -> list[str]:
    columns = zip(Point._fields, zip(*points, strict=True), strict=False)
    return [name for name, column in columns if len(set(column)) > 1]
