"""The parameters of a synthetic data set, and names such as T10.I5.N500.D1M."""

import re
from dataclasses import dataclass
from typing import Any, Self

from tallytree.errors import InputError
from tallytree.units import parse_count

# letter: field, meaning, largest value
PARAMETERS = {
    "C": ("steps", "the mean number of steps", 200),
    "S": ("pattern_steps", "the mean number of steps in a pattern", 20),
    "T": ("row_length", "the mean row length", 500),
    "I": ("pattern_length", "the mean pattern length", 50),
    "N": ("items", "the number of items", 10**7),
    "L": ("patterns", "the number of patterns", 50_000),
    "D": ("rows", "the number of rows", 10**12),
}
DEFAULT_PATTERNS = 2000
FOR_SEQUENCES = {"items": 10_000, "patterns": 5000}
MOST_SEQUENCE_ITEMS = 2000
PART = r"([CSTINLD])(\d{1,20}(?:\.\d{1,9})?[KMGB]?)[._-]?"
EXAMPLE = "Write it like T10.I5.N500.D1M: row length, pattern length, items, rows."


@dataclass(frozen=True)
class Shape:
    row_length: float
    pattern_length: float
    rows: int
    items: int = 1000
    patterns: int = DEFAULT_PATTERNS
    steps: float | None = None  # for customer sequences, whose steps are such rows
    pattern_steps: float | None = None

    def __post_init__(self) -> None:
        for letter, (field, meaning, most) in PARAMETERS.items():
            if (value := getattr(self, field)) is not None and not 1 <= value <= most:
                raise InputError(f"{letter}, {meaning}, must be between 1 and {most:,}.")
        if (self.steps is None) != (self.pattern_steps is None):
            raise InputError("Sequences need both C and S, as in C10.T2.5.S4.I1.25.D1M.")
        if self.row_length * (self.steps or 1) > MOST_SEQUENCE_ITEMS:
            raise InputError(f"C times T must be at most {MOST_SEQUENCE_ITEMS:,}.")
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
            is_mean = letter in "CSTI" and number[-1].isdigit()
            values[field] = float(number) if is_mean else parse_count(number)
        if default_rows is not None:
            values.setdefault("rows", default_rows)
        for letter in "TID":
            field, meaning, _ = PARAMETERS[letter]
            if field not in values:
                raise InputError(f"{name!r} lacks {letter}, {meaning}. {EXAMPLE}")
        return cls(**(FOR_SEQUENCES | values if "steps" in values else values))

    def __str__(self) -> str:
        usual = FOR_SEQUENCES["patterns"] if self.steps else DEFAULT_PATTERNS
        means = zip(
            "CTSI",
            (self.steps, self.row_length, self.pattern_steps, self.pattern_length),
            strict=True,
        )
        return (
            ".".join(f"{letter}{mean:.12g}" for letter, mean in means if mean)
            + f".N{short_count(self.items)}"
            + f".L{short_count(self.patterns)}" * (self.patterns != usual)
            + f".D{short_count(self.rows)}"
        )

    @property
    def cells(self) -> float:
        """The mean number of items in a row or a sequence."""
        return self.row_length * (self.steps or 1)


def short_count(count: int) -> str:
    """Write a count exactly, in the shortest form that `parse_count` reads."""
    for unit, size in (("G", 10**9), ("M", 10**6), ("k", 10**3)):
        if count and count % size == 0:
            return f"{count // size}{unit}"
    return str(count)
