"""The sides and numbers in saved cells, as we write them or as other tools have left them."""

import ast
import csv
import math
import re
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import orjson

from tallytree.blocks.files import Array
from tallytree.output.tuples import Steps
from tallytree.sources.text.measures import number_of

SEQUENCES = "these are sequences, and only itemsets and their rules are read back"
COLLECTIONS = list, tuple, set, frozenset, np.ndarray
# In the text of a Python collection or a NumPy array, which has no commas.
PYTHON_LIST = re.compile(r"(?s)(?:frozenset\()?[\[({](.*?)[\])}]\)?")
PYTHON_LABEL = re.compile(r"""(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,]+""")


def sides_in(cells: Sequence[Any], name: str) -> Sequence[Collection[Hashable]]:
    sides = cells
    if type(cells[0]) is str and cells[0][:1] == "[":
        with suppress(ValueError, TypeError):
            sides = orjson.loads(f"[{','.join(cells)}]")
    if len(sides) != len(cells) or not set(map(type, sides)) <= {list, tuple}:
        sides = list(map(_side, cells))
    if (
        sides[0]
        and isinstance(next(iter(sides[0])), list | np.ndarray)
        or isinstance(cells[0], Steps)
    ):
        raise ValueError(SEQUENCES)
    if not all(sides):
        raise ValueError(f"the {name} is not a list of items")
    return sides


def _side(cell: Any) -> Collection[Hashable]:
    if isinstance(cell, COLLECTIONS):
        return cell.tolist() if isinstance(cell, np.ndarray) else cell
    if not isinstance(cell, str):
        return [cell] if isinstance(cell, int) else []  # a code, which a spreadsheet made a number
    if not (cell := cell.strip()).startswith(("[", "(", "{", "frozenset(")):
        return next(csv.reader([cell], skipinitialspace=True, strict=True), [])
    with suppress(ValueError):
        if type(side := orjson.loads(cell)) is list:
            return side
    with suppress(ValueError, SyntaxError):
        if inner := PYTHON_LIST.fullmatch(cell):
            labels = list(map(ast.literal_eval, PYTHON_LABEL.findall(inner[1])))
            return [] if ... in labels else labels  # NumPy shortens a long one
    return []


def numbers_in(cells: Sequence[Any], name: str) -> Array:
    """NaN where a cell is empty."""
    with suppress(ValueError, TypeError):
        if (numbers := np.array(cells, float)).ndim == 1:
            return numbers
    return np.array([_number(str(cell).strip(), name) for cell in cells])


def _number(text: str, name: str) -> float:
    if text.lower() in ("", "null", "none", "nan", "<na>", "inf"):
        return math.inf if text.lower() == "inf" else math.nan
    if math.isnan(number := number_of(text, name != "count")):
        rounded = ", or a spreadsheet has rounded it" * (text.endswith("%") or name == "count")
        raise ValueError(f"the {name} {text[:40]!r} is no number{rounded}")
    return number
