"""How results came about, in words: for the report, a workbook, and files that can keep it."""

import json
import os
from collections.abc import Sequence
from dataclasses import fields
from fractions import Fraction
from pathlib import Path
from typing import Any

from tallytree.blocks.results import Listing, Settings
from tallytree.options import OptionGroup, flag_name

KEY = "tallytree"  # in the metadata of a Parquet file, and in a frame's attrs
CHOSEN_FROM = "chosen from"
PERCENTAGES = ("min_support", "min_confidence")
MOST_CHARACTERS = 2000


def settings_of(*groups: OptionGroup) -> Settings:
    """The options that were given."""
    return tuple(
        (flag_name(spec.name)[2:], _spelt(spec.name, value)[:MOST_CHARACTERS])
        for group in groups
        for spec in fields(group)
        if (value := getattr(group, spec.name)) != spec.default and spec.name != "max_results"
    )


def _spelt(name: str, value: Any) -> str:
    if name in ("labels", "categories"):
        return Path(value).name if isinstance(value, str) else "a mapping"
    if isinstance(value, Fraction):
        return f"{float(100 * value):.10g}%" if name in PERCENTAGES else f"{float(value):.10g}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)


def source_of(description: str, inputs: Sequence[Path]) -> str:
    """Without folders: they are the writer's own affair."""
    text = description.removeprefix("Read ")
    for folder in inputs[0].parents if inputs else ():
        if text.startswith(start := os.path.join(folder, "")):
            return text.removeprefix(start)
    return text


def noted(listing: Listing[Any]) -> Settings:
    """With the totals, which a reader needs to go on."""
    totals = [("transactions", listing.transactions), ("results", listing.total)]
    return (*listing.settings, *((name, str(number)) for name, number in totals))


def as_metadata(listing: Listing[Any]) -> dict[str, str]:
    return {KEY: json.dumps(noted(listing))}
