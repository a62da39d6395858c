"""Formats that look like delimited rows and are not, known by their own marks."""

import re
from collections.abc import Container

from tallytree.options import Reading
from tallytree.sources.text.problems import Problem

ORANGE_TYPES = set(b"d c s t discrete continuous string time basket text".split())
ORANGE_ROLES = set(b"class meta ignore weight c m i w".split())
MARKUP = re.compile(rb"(?is)\s*(<\?xml|<!doctype|\{\\rtf|<[a-z][^<>]*>.*</[a-z])")
BOX = re.compile(r"\s*(\+[-=]+\+[-=+]*\s|┌─|shape: \(.*\s+┌)".encode())
UTILITIES = re.compile(rb"\d+(?: \d+)* ?:[-\d.]+: ?[-\d.]+(?: [-\d.]+)*")
LIBSVM = re.compile(rb"[-+]?\d[\d.,]*(\s+qid:\d+)?(\s+\d+:[-+]?[\d.]+(e[-+]?\d+)?)*")
CUT_BYTES = 16_000
# Two of them would pass for the quotes round one cell.
DITTOS = re.compile(rb'"(?<![^\r\n]")([,;\t|])[^"]*[\r\n]"\1')


def refuse_foreign(data: bytes, reading: Reading) -> None:
    if data.startswith(b"```"):
        raise Problem(
            0, "this is the fence of a Markdown code block. Delete it, and the last line."
        )
    if MARKUP.match(data) and not reading.layout:
        raise Problem(0, "this is XML, HTML or RTF, which is not read. Save its rows as CSV.")
    if BOX.match(data):
        raise Problem(
            0,
            "this is a table drawn for the screen, as by Spark's show(), which may cut rows and "
            "cells short. Save the table itself as CSV or Parquet.",
        )
    if _is_orange(data):
        raise Problem(
            0,
            "this is an Orange file, with rows of types and roles under its names. Delete those "
            "two header rows, or save it from Orange without type annotations.",
        )
    lines = [line.strip() for line in data.splitlines()[:16] if line.strip()[:1] not in b"#%@"]
    if lines and all(map(UTILITIES.fullmatch, lines)):
        raise Problem(
            0,
            "these are SPMF's rows of items:total:utilities, and utilities are not mined. Keep "
            "what stands before the first colon, as `cut -d: -f1` does.",
        )
    if not reading.layout and b":" in b"".join(lines) and all(map(LIBSVM.fullmatch, lines)):
        raise Problem(
            0,
            "these are libsvm's rows of a class and index:value pairs. Keep only the indices whose "
            "values are not 0. If the cells are items as they stand, pass --layout baskets.",
        )
    if DITTOS.search(data):
        raise Problem(
            0, 'some lines below start with a ditto mark ("). Write out what each stands for.'
        )
    if (
        not reading.ordered
        and {"-1", "-2"} - set(map(str, reading.missing))
        and has_step_marks(data)
    ):
        raise Problem(
            0,
            "these are SPMF's sequences, whose steps end in -1. Mine them with `tallytree "
            "sequences`. To mine the items of each as one basket, pass --missing -1 --missing -2.",
        )
    if reading.ordered and lines and lines[0].startswith(b"<0> "):
        raise Problem(0, "these are SPMF's sequences with times, such as <0>. Take those out.")


def has_step_marks(data: bytes, last: Container[bytes] = (b"-2",)) -> bool:
    """Whether each line ends as SPMF's sequences do. The last of long ones may be cut short."""
    if b"-1" not in data:
        return False
    rows = [line.split() for line in data.splitlines()[:16] if line.strip()[:1] not in b"#%@"]
    whole = rows[:-1] if len(data) > CUT_BYTES else rows
    ended = all(row[-1] in last for row in whole) if whole else rows and rows[0].count(b"-1") > 100
    return bool(ended) and any(b"-1" in row for row in rows)


def _is_orange(data: bytes) -> bool:
    lines = [line.split(b"\t") for line in data.splitlines()[:3]]
    if len(lines) < 3 or len(lines[0]) < 2 or len(lines[1]) != len(lines[0]):
        return False
    types, roles = ({cell.strip() for cell in line} - {b""} for line in lines[1:])
    listed = {cell for cell in types if b" " in cell}  # a discrete column may list its values
    return (
        bool(types - listed)
        and types - listed <= ORANGE_TYPES
        and roles <= ORANGE_ROLES
        and b"" in lines[2]
        and types.isdisjoint(cell for line in data.splitlines()[3:] for cell in line.split(b"\t"))
    )
