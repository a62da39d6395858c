"""The parameters of a synthetic data set, and names such as T10.I5.N500.D1M."""

import re
from dataclasses import dataclass
from typing import Any, Self

from tallytree.errors import InputError
from tallytree.units import parse_count

# letter: field, meaning, largest value
PARAMETERS = {
    "T": ("row_length", "the mean row length", 500),
    "I": ("pattern_length", "the mean pattern length", 50),
    "N": ("items", "the number of items", 10**7),
    "L": ("patterns", "the number of patterns", 50_000),
    "D": ("rows", "the number of rows", 10**12),
}
DEFAULT_PATTERNS = 2000
PART = r"([TINLD])(\d{1,20}(?:\.\d{1,9})?[KMGB]?)[._-]?"
EXAMPLE = "Write it like T10.I5.N500.D1M: row length, pattern length, items, rows."


@dataclass(frozen=True)
class Shape:
    row_length: float
    pattern_length: float
    rows: int
    items: int = 1000
    patterns: int = DEFAULT_PATTERNS

    def __post_init__(self) -> None:
        for letter, (field, meaning, most) in PARAMETERS.items():
            if not 1 <= getattr(self, field) <= most:
                raise InputError(f"{letter}, {meaning}, must be between 1 and {most:,}.")
        if max(self.row_length, self.pattern_length) > self.items:
            raise InputError(f"T and I cannot be above N, the number of items ({self.items}).")

    @classmethod
    def parse(cls, name: str, default_rows: int | None = None) -> Self:
        """Read a name in any letter case and order, with or without dots between its parts."""
        text = name.strip().upper()
        if not re.fullmatch(f"(?:{PART})+", text):
            raise InputError(f"{name!r} is not the name of a synthetic data set. {EXAMPLE}")
        values: dict[str, Any] = {}
        for letter, number in re.findall(PART, text):
            if (field := PARAMETERS[letter][0]) in values:
                raise InputError(f"{name!r} gives {letter} twice. {EXAMPLE}")
            is_mean = letter in "TI" and number[-1].isdigit()
            values[field] = float(number) if is_mean else parse_count(number)
        if default_rows is not None:
            values.setdefault("rows", default_rows)
        for letter in "TID":
            field, meaning, _ = PARAMETERS[letter]
            if field not in values:
                raise InputError(f"{name!r} lacks {letter}, {meaning}. {EXAMPLE}")
        return cls(**values)

    def __str__(self) -> str:
        patterns = f".L{short_count(self.patterns)}" * (self.patterns != DEFAULT_PATTERNS)
        return (
            f"T{self.row_length:.12g}.I{self.pattern_length:.12g}"
            f".N{short_count(self.items)}{patterns}.D{short_count(self.rows)}"
        )


def short_count(count: int) -> str:
    """Write a count exactly, in the shortest form that `parse_count` reads."""
    for unit, size in (("G", 10**9), ("M", 10**6), ("k", 10**3)):
        if count and count % size == 0:
            return f"{count // size}{unit}"
    return str(count)
