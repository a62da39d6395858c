"""The separator of a delimited text, and its comments."""

import re
from collections.abc import Callable

from tallytree.options import Reading
from tallytree.sources.detect.cells import inner_separator
from tallytree.sources.detect.header import MOST_TITLE_ROWS
from tallytree.sources.detect.names import given_names, matches, names_key_and_items
from tallytree.sources.detect.rows import are_digits, cells_of, filled, nearly_all, usual_width
from tallytree.sources.detect.shape import Ambiguous, Rows
from tallytree.sources.text.dialect import SEPARATOR_NAMES, Dialect
from tallytree.sources.text.head import Sampler
from tallytree.sources.text.problems import legible
from tallytree.units import KIB

MARKS = ("\t", ";", ",", "|", "::")
SPMF_COMMENTS = b"#%@"
QUOTED = re.compile(rb'(?:^|(?<=[\t;,|: \r]))"(?:[^"]|"")*"', re.MULTILINE)
LIST = re.compile(rb"(?<![^\t;| \r\n])(\[[^\r\n]*\]|\{[^\r\n]*\})(?= *([\t;|\r\n]))")


def comments_in(data: bytes) -> bytes:
    """SPMF's marks among numbers. Among words only `# `, and only if no label starts with #."""
    if re.fullmatch(rb"[\d\s]*\d[\d\s]*", re.sub(rb"[#%@](?<![^\r\n].)[^\r\n]*", b"", data)[:KIB]):
        labelled = any(mark in data for mark in SPMF_COMMENTS) and re.search(
            rb"(?<![^\r\n])[#%@]\w+( +[#%@]?\d+| +[#%@]\w+)+ *[\r\n]", data
        )
        return b"" if labelled else SPMF_COMMENTS
    rest, remarks = re.subn(rb"(?<![^\r\n])#+ [^\r\n]*", b"", data) if b"# " in data else (data, 0)
    return b"#" if remarks and b"#" not in rest and rest.strip() else b""


def marks_in(data: bytes, comments: bytes) -> list[str]:
    """The usual separators that stand outside quotes, and lastly the space."""
    plain = QUOTED.sub(b"q", data) if b'"' in data else data
    lines = (line.strip(b" ") for line in plain.splitlines())
    plain = b"\n".join(line for line in lines if line and line[0] not in comments)
    return [mark for mark in (*MARKS, " ") if mark.encode() in plain]


def choose_separator(sampled: Sampler, comments: bytes, reading: Reading, usual: str) -> str:
    """`usual` is what the file's name or its fellows suggest."""
    data = sampled.data

    def rows(sep: str) -> Rows:
        return sampled[Dialect(sep, comments=comments)].rows

    present = marks_in(data, comments)
    marks = [mark for mark in present if mark != " "]
    if " " in present and marks in ([], ["\t"]):
        numbers = are_digits(rows(" ")[1:] or rows(" "))
        if numbers and not (marks and usual_width(rows("\t")) > 1):
            return " "
        if not marks and inner_separator(_whole_lines(data), one_to_an_id=False):
            return ","  # quoted baskets, whose spaces are within labels
        beside = [] if marks else list(map(_has_space_beside_quotes, data.splitlines()))
        if beside and beside[0]:
            return " "
        if not marks and usual != " " and (b'"' not in data or any(beside)):
            raise _unclear([usual, " "])
    if not marks:
        return usual
    if len(marks) > 1:
        splits = {mark: rows(mark) for mark in marks}
        for sign in _signs(data, reading):
            splits = {mark: found for mark, found in splits.items() if sign(mark, found)} or splits
        if len(marks := list(splits)) > 1:
            raise _unclear(marks)
    if " " in present and usual == " ":
        divided = rows(marks[0])
        if usual_width(divided) < 2 and not _ends_labels(divided) and _ends_labels(rows(" ")):
            raise _unclear([marks[0], " "])
    return marks[0]


def _signs(data: bytes, reading: Reading) -> list[Callable[[str, Rows], object]]:
    """Each in turn narrows the marks down, unless none has it."""
    named, unlisted = given_names(reading), LIST.sub(b"list", data)
    return [
        lambda mark, rows: any(
            len(row) > 1 and (any(matches(name, row) for name in named) or names_key_and_items(row))
            for row in map(filled, rows[:MOST_TITLE_ROWS])
        ),
        lambda mark, rows: mark.encode() in unlisted,
        lambda mark, rows: mark != "," or re.search(rb"\D,|,\D", data),  # not just decimal commas
        lambda mark, rows: (
            len(rows) > 1 and nearly_all(len(row) == len(rows[-1]) > 1 for row in rows)
        ),
        lambda mark, rows: _ends_labels(rows),
        lambda mark, rows: mark == "\t",  # which is hardly ever part of a label
        lambda mark, rows: mark != "," or re.search(rb",[^ \d]|\D,\d", data),  # as in prose
    ]


def _has_space_beside_quotes(line: bytes) -> bool:
    plain, quoted = QUOTED.subn(b"q", line.strip())
    return bool(quoted) and b" " in plain


def _whole_lines(data: bytes) -> list[str]:
    lines = (line.strip() for line in legible(data).splitlines())
    return [line[1:-1].decode() for line in lines if QUOTED.fullmatch(line)]


def _ends_labels(rows: Rows) -> bool:
    """Whether a text that ends one line stands before a separator in another."""
    rows = list(filter(None, map(filled, rows)))
    return not cells_of(row[:-1] for row in rows).isdisjoint(row[-1] for row in rows)


def _unclear(separators: list[str]) -> Ambiguous:
    names = " or ".join(SEPARATOR_NAMES.get(sep, repr(sep)) for sep in separators)
    return Ambiguous(0, f"the separator could be {names}", *({"sep": sep} for sep in separators))
