"""Write the types of the API's keywords from the declared options: `make keywords`.

Editors and mypy read only what stands in a file.
"""

from dataclasses import fields
from pathlib import Path

from tallytree.options import (
    FOR_EVALUATE,
    NOT_FOR_BASKETS,
    NOT_FOR_LOADS,
    NOT_FOR_SEQUENCES,
    ItemsetQuery,
    Reading,
    Resources,
    RuleQuery,
    SequenceQuery,
    SequenceReading,
)

TARGET = Path(__file__).parents[1] / "src" / "tallytree" / "keywords.py"
HEAD = '''"""The types of the keywords. `make keywords` writes this file from options.py."""

from collections.abc import Hashable, Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from os import PathLike
from typing import Any, Literal, TypedDict

Share = float | str | Fraction | Decimal
Column = str | int
'''
TYPES = {
    "": "bool",
    "A,B": "str | Iterable[Column]",
    "COL": "Column",
    "DIR": "str | PathLike[str]",
    "FILE": "str | PathLike[str] | Mapping[Any, str]",
    "N|COL=N|COL=CUTS": "int | str",
    "ALPHA": "Share",
    "ITEM": "Hashable",
    "SIZE": "int | str",
    **dict.fromkeys("NK", "int"),
    **dict.fromkeys("SCX", "Share"),
}
FILTERS = ("min_len", "max_len", "top", "by", "with_", "max_results")
LIMITS = ("memory", "workers", "scratch", "max_scratch")
POSITIONAL = ("min_support", "min_confidence")
GROUPS = SequenceReading, SequenceQuery, ItemsetQuery, RuleQuery, Resources
SPECS = {spec.name: spec for group in GROUPS for spec in fields(group)}


def names(group, but=()):
    return [spec.name for spec in fields(group) if spec.name not in (*but, *POSITIONAL)]


CLASSES = {
    "LimitOptions(TypedDict, total=False)": LIMITS,
    "ReadOptions(TypedDict, total=False)": names(Reading, NOT_FOR_LOADS),
    "LoadOptions(LimitOptions, ReadOptions, total=False)": ["segment_rows", "scheduler"],
    "LabelOptions(TypedDict, total=False)": [n for n in NOT_FOR_LOADS if n not in FOR_EVALUATE],
    "EvaluateOptions(ReadOptions, LabelOptions, total=False)": [*FOR_EVALUATE, "measures"],
    "FilterOptions(TypedDict, total=False)": FILTERS,
    "MineOptions(LoadOptions, LabelOptions, FilterOptions, total=False)": [
        *names(ItemsetQuery, FILTERS),
        *names(Resources, (*LIMITS, "segment_rows", "scheduler")),
    ],
    "RuleOptions(FilterOptions, total=False)": names(RuleQuery),
    "ChoiceOptions(RuleOptions, total=False)": [
        *POSITIONAL,
        *("min_count", "without", "without_matching", "where"),
    ],
    "BasketOptions(TypedDict, total=False)": names(Reading, NOT_FOR_BASKETS),
    "SequenceOptions(TypedDict, total=False)": [
        name for group in GROUPS for name in names(group, NOT_FOR_SEQUENCES)
    ],
    "MineRulesOptions(MineOptions, RuleOptions, total=False)": (),
}


def type_of(spec):
    metavar = spec.metadata["metavar"]
    one = TYPES.get(metavar, "str")
    if "|" in metavar and metavar not in TYPES:
        one = f"Literal{metavar.split('|')}".replace("'", '"')
    return f"{one} | Iterable[{one}] | None" if spec.default == () else f"{one} | None"


def text():
    parts = [HEAD]
    for head, keywords in CLASSES.items():
        lines = [f"    {name}: {type_of(SPECS[name])}\n" for name in keywords] or ["    pass\n"]
        parts.append(f"class {head}:\n{''.join(lines)}")
    return "\n\n".join(parts)


if __name__ == "__main__":
    TARGET.write_text(text())
