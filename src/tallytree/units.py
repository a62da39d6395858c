"""Sizes and counts as people write them."""

import re

from tallytree.errors import InputError

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


def parse_bytes(value: int | str) -> int:
    """Read `64M`, `64MB`, `64MiB` or a number of bytes. K, M, G and T are powers of 1024."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])(?:I?B)?|B)?", str(value).strip().upper())
    if not match:
        raise InputError(f"{value!r} is not a size. Write it like 64M or 1.5G.")
    return int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " "))


def parse_count(value: int | str) -> int:
    """Read `2500`, `100k`, `1.5M` or `1G` (also `1B`). These are powers of 1000."""
    text = str(value).strip().upper().replace("_", "")
    if match := re.fullmatch(r"(\d+)(?:\.(\d+))?([KMGB]?)", text):
        decimals = match[2] or ""
        scale = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9, "B": 10**9}[match[3]]
        count, remainder = divmod(int(match[1] + decimals) * scale, 10 ** len(decimals))
        if not remainder:
            return count
    raise InputError(f"{value!r} is not a whole number. Write it like 2500, 100k or 1M.")


def format_bytes(size: float) -> str:
    """Write a size in the form that `parse_bytes` reads, to about three digits."""
    for unit in ("B", "K", "M", "G"):
        if size < 1024:
            return f"{size:.{0 if size >= 100 else 1}f}".removesuffix(".0") + unit
        size /= 1024
    return f"{size:,.1f}T"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
