"""From what a user asked for to the data and the points of a sweep."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tallytree.errors import InputError
from tallytree.options import Reading, flag_name
from tallytree.resources.budget import Budget
from tallytree.scale.data import Sampled, Synthetic
from tallytree.scale.points import Point, density_of, grid, parse_values
from tallytree.synthetic.shape import Shape

Values = dict[str, list[Any]]
DEFAULT_NAME = "T10.I5.N500"
DEFAULT_SUPPORT = "0.1%"
# Where the name has no D: the top of a sweep over rows, and the rows of any other sweep.
MOST_ROWS, FIXED_ROWS = 10_000_000, 1_000_000
PERCENT_OF_ROWS = (1, 3, 10, 30, 100)


def parse_lists(lists: Mapping[str, str | None]) -> Values:
    values = {name: parse_values(name, text) for name, text in lists.items() if text is not None}
    if {"min_support", "min_count"} <= values.keys():
        raise InputError("Pass --min-support or --min-count, not both.")
    return values


def choose_data(
    sources: Sequence[str], given: Values, reading: Reading, seed: int, cache: Path, budget: Budget
) -> Synthetic | Sampled:
    first = sources[0] if sources else DEFAULT_NAME
    is_name = re.fullmatch(r"[CSTINLD]\d[\d._CSTINLDKMGB-]*", first.upper())
    if sources and (len(sources) > 1 or not is_name or os.path.isfile(first)):
        if not {"min_support", "min_count"} & given.keys():
            raise InputError("Pass --min-support or --min-count: no threshold suits every file.")
        return Sampled(sources, reading, seed, cache, budget)
    if reading != Reading():
        raise InputError(f"{first} is generated, so the reading options do not apply to it.")
    return Synthetic(
        Shape.parse(first, default_rows=MOST_ROWS if _by_rows(given) else FIXED_ROWS), seed, cache
    )


def design_points(data: Synthetic | Sampled, given: Values) -> list[Point]:
    defaults = {"memory": parse_values("memory", "64M,1G" if _by_rows(given) else "256M")}
    if "min_count" not in given:
        defaults["min_support"] = [DEFAULT_SUPPORT]
    if isinstance(data, Synthetic):
        total = data.base.rows
        defaults |= {"density": [density_of(data.base)], "items": [data.base.items]}
    else:
        for name in {"density", "items"} & given.keys():
            raise InputError(f"{flag_name(name)} is for generated data, not for a file.")
        if (total := data.spool.transactions) < max(given.get("rows", [0])):
            raise InputError(f"--rows goes beyond the {total:,} transactions that the source has.")
    ladder = sorted({total * percent // 100 or 1 for percent in PERCENT_OF_ROWS})
    points = grid(defaults | {"rows": ladder if _by_rows(given) else [total]} | given)
    if isinstance(data, Synthetic):
        for point in points:
            data.shape(point)  # an impossible shape is refused before any long work
    return points


def _by_rows(given: Values) -> bool:
    """Whether the user has named nothing to sweep, which leaves rows and memory."""
    return all(len(values) == 1 for values in given.values())
