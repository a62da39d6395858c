"""Tables of codes: what --label has found, and the files of --labels and --categories."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from tallytree.blocks.files import Ref
from tallytree.blocks.labels import Labels
from tallytree.blocks.spill import Buckets
from tallytree.errors import InputError
from tallytree.labels.counting import label_totals, sections
from tallytree.labels.index import LabelIndex, clean_text
from tallytree.labels.keys import Keys, is_absent, number_key, shown
from tallytree.options import Reading
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import LEAST_WORKING_BYTES
from tallytree.sources.detect.separator import choose_separator
from tallytree.sources.text.cutter import next_block
from tallytree.sources.text.dialect import Dialect
from tallytree.sources.text.head import Head, Sampler, sample_rows
from tallytree.sources.text.problems import Problem, count_lines, first_fault, refusal
from tallytree.sources.text.spelling import replaced
from tallytree.sources.text.streams import Stream
from tallytree.units import KIB

ENTRY_BYTES = 400  # as Python objects and in the index, beside copies of the text
PURPOSE = "the names of so many items"


class _Table(dict[str, str]):
    """Past the budget it only measures, so that the refusal can name enough."""

    def __init__(self, budget: Budget) -> None:
        self._budget, self._room, self._size = budget, budget.free - LEAST_WORKING_BYTES, 0

    def put(self, code: str, name: str) -> bool:
        """Whether there was room."""
        self._size += (code not in self) * (ENTRY_BYTES + 4 * len(code + name))
        if fits := self._size <= self._room:
            self[code] = name
        return fits

    def charged(self) -> dict[str, str]:
        if self._size > self._room:
            raise self._budget.shortage(self._size * 3 // 2 + 2 * LEAST_WORKING_BYTES, PURPOSE)
        self._budget.hold(self._size, PURPOSE)
        return dict(self)


def commonest_names(dictionaries: Sequence[Ref], budget: Budget) -> dict[str, str]:
    """Of names that tie, the first in the order of their text."""
    table, lines = _Table(budget), dict[str, int]()
    with Buckets(budget.scratch) as kept:  # since totalling takes all the memory that is free
        with closing(label_totals(dictionaries, budget)) as totals:
            for pairs, counts in totals:
                kept.add(0, [*pairs[:2], counts])
        for pairs, counts in sections(list(kept.refs(0))):
            for pair, count in zip(pairs.texts(), counts.tolist(), strict=True):
                name, _, code = pair.partition("\0")
                is_best = (-count, name) < (-lines.get(code, 0), table.get(code, ""))
                if is_best and table.put(code, name):
                    lines[code] = count
    return table.charged()


def read_code_table(
    source: str | Sequence[tuple[Hashable, object]],
    option: str,
    encoding: str | None,
    budget: Budget,
) -> dict[str, str]:
    """A header does no harm, since no item has its first name for a code."""
    table = _Table(budget)
    if not isinstance(source, str):
        for code, name in source:
            if not is_absent(name):
                table.put(clean_text(Keys().key_of(code)), clean_text(str(name)))
        return table.charged()
    for line, (code, name, *others) in _rows(Path(source), encoding, budget):
        if any(others):
            raise refusal(
                source, line, f"{option} takes two columns, with the item first. This row has more."
            )
        if code and name and table.get(code, name) != name:
            twice = f"{code!r} is {name!r} here, and {table[code]!r} above"
            raise refusal(source, line, f"{twice}. The first column must hold each item once.")
        if code and name:
            table.put(code, name)
    if not (names := table.charged()):
        raise InputError(f"{option}: {source} has no row of a code and its name.")
    return names


def _rows(path: Path, encoding: str | None, budget: Budget) -> Iterator[tuple[int, list[str]]]:
    with Stream.open(path, None, budget.sizes.decoder()) as stream:
        is_utf8 = first_fault(stream.peek(64 * KIB).rpartition(b"\n")[0]) is None
    with Stream.open(path, None if is_utf8 else encoding, budget.sizes.decoder()) as stream:
        head, block = Head(stream, budget.sizes.text_head), b""
        line = head.line
        try:
            dialect = Dialect(choose_separator(Sampler(head.peek()), b"", Reading(), ","))
            while block := next_block(stream, dialect, 64 * KIB) or b"":
                if fault := first_fault(block):
                    raise fault
                dialect.split(block)  # for its faults
                done = 0
                for row, place in zip(*sample_rows(block, dialect), strict=True):
                    line, done = line + block.count(b"\n", done, place.start), place.start
                    yield line, [*row, ""]
                line += block.count(b"\n", done)
        except Problem as problem:
            line += count_lines(block[: problem.offset])
            raise refusal(stream.name, line, problem.message) from None
        if stream.peek(1):
            raise refusal(stream.name, line, "this row is too long, or a quote never closes.")


def shown_names(table: Mapping[str, str], dictionaries: Sequence[Ref]) -> dict[str, str]:
    """A name gets its code too, if it is another code's name, or an item that has no name."""
    codes, names = Renaming(table), Counter(table.values())
    index, taken = LabelIndex(Labels.of(texts := list(names))), set[str]()
    for labels, _ in sections(dictionaries):
        found = index.find(labels)[codes.find(labels) < 0]
        taken.update(texts[at] for at in found[found >= 0].tolist())
    return {
        code: f"{name} [{_spelt(code)}]" if names[name] > 1 or name in taken else name
        for code, name in table.items()
    }


def _spelt(code: str) -> str:
    return shown(code) if code.startswith("\0") else code


class Renaming:
    """7 and "7" are the same code here, since a file and a frame may spell it either way."""

    def __init__(self, table: Mapping[str, str]) -> None:
        spelt = {_spelt(code): name for code, name in table.items()}
        numbers = {
            number_key(int(code)): name
            for code, name in spelt.items()
            if code.removeprefix("-").isdecimal() and len(code) < 20 and str(int(code)) == code
        }
        table = {**spelt, **numbers, **table}
        self._names = Labels.of(table.values())
        self.find = LabelIndex(Labels.of(table)).find

    def __call__(self, labels: Labels) -> Labels:
        listed = np.flatnonzero((found := self.find(labels)) >= 0)
        return replaced(labels, listed, self._names, found[listed])

    def unlisted(self, dictionaries: Sequence[Ref], reading: Reading, budget: Budget) -> int:
        """How many items it lacks. It must have some."""
        items = lacking = 0
        for labels, _ in label_totals(dictionaries, budget):
            items += labels.size
            lacking += int(np.count_nonzero(self.find(labels) < 0))
        if lacking == items and reading.label is None:
            option = "--labels" if reading.categories is None else "--categories"
            raise InputError(f"{option} has none of the items. Its first column must hold them.")
        return lacking
