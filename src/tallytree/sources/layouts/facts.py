"""What side columns say about a row: whether it counts, and its weight, value, group and name."""

import operator
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.spans import Spans
from tallytree.blocks.spool import VALUE_UNITS
from tallytree.errors import InputError
from tallytree.labels.index import LabelIndex, clean_text, distinct
from tallytree.options import Condition, Reading
from tallytree.sources.detect.shape import Shape
from tallytree.sources.layouts.cleaning import Cleaner
from tallytree.sources.layouts.ids import joined_keys, plain_ids
from tallytree.sources.layouts.regroup import number_runs, run_starts
from tallytree.sources.spooler import Facts, Spooler
from tallytree.sources.text.measures import (
    MOST_MOMENT,
    in_order,
    number_of,
    numbers_of,
    periods_of,
    time_span,
    times_of,
)
from tallytree.sources.text.problems import Problem

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
MOST_WEIGHT, MOST_VALUE = 10**9, 10**12
MOST_GROUPS = 10_000
RUN_SAMPLE = 256
NO_NUMBER = "no number. Correct it, or name it with --missing if it means none."
NO_TIME = (
    "no time in {}. Say how times are spelt with --time-format, as in '%d/%m/%Y %H:%M' for "
    "31/12/2026 18:05. Day and month are never guessed."
)
_groups_lock = threading.Lock()


class SideCells(NamedTuple):
    """Cell i of a column holds texts[codes[i]]."""

    name: str
    spans: Spans
    texts: Labels
    codes: Array
    empty: Array  # for each text

    def refuse(self, wrong: Array, rows: Array, fault: str) -> None:
        """Raise for the first of these rows whose text is `wrong`."""
        if wrong.any() and (found := wrong[self.codes] & rows).any():
            at = int(found.argmax())
            (text,) = self.texts.take(self.codes[at : at + 1]).texts()
            message = f"{text[:60]!r} in column {self.name!r} is {fault}"
            raise Problem.in_cell(self.spans, at, message)


class SideColumns(NamedTuple):
    """Reads the facts. `places` says where each option's columns are among those that are read."""

    reading: Reading
    places: Mapping[str, Sequence[int]]
    names: Sequence[str]  # by place
    cleaner: Cleaner
    numeric: dict[str, bool]  # by option: whether its times are numbers, as the first one says
    groups: dict[str, int]  # the number of each, shared by the threads that read

    @classmethod
    def of(cls, shape: Shape, reading: Reading, cleaner: Cleaner, spooler: Spooler) -> SideColumns:
        places = {own: list(map(shape.columns.index, at)) for own, at in shape.sides.items()}
        names = [shape.names[at] or str(at + 1) for at in shape.columns]
        plain = Cleaner.of(reading, cleaner.spelling)
        return cls(reading, places, names, plain, spooler.numeric, spooler.groups)

    def facts(self, column: Callable[[int], Spans], rows: Array | None = None) -> Facts:
        """Only the `rows` that pass --where need to have good cells."""
        reading = self.reading
        cells = {
            option: [self._cells(at, column(at)) for at in places]
            for option, places in self.places.items()
        }
        size = len(next(iter(cells.values()))[0].codes)
        rows = np.ones(size, bool) if rows is None else rows
        passing = self._passing(cells.get("where", []), rows)
        facts = Facts(passing, int(np.count_nonzero(rows)) - int(np.count_nonzero(passing)))
        for own in cells.get("bins", ()):
            self._numbers(own, passing)
        for own in cells.get("weight", ()):
            weights = numbers_of(own.texts, self._decimal_comma)
            whole = (weights >= 0) & (weights <= MOST_WEIGHT) & (weights == np.floor(weights))
            own.refuse(
                ~whole, passing, f"no whole number from 0 to {MOST_WEIGHT:,}, as a --weight is."
            )
            facts = facts._replace(weights=np.where(whole, weights, 0).astype(np.int64)[own.codes])
        if factors := cells.get("value"):
            facts = facts._replace(values=self._values(factors, facts))
        for own in cells.get("time", ()):
            facts = facts._replace(values=self._moments(own, passing)[own.codes])
        for own in cells.get("group", ()):
            texts, which = own.texts.texts(), np.arange(own.texts.size)
            if reading.period:
                texts, which = periods_of(self._times(own, passing), reading.period)
            codes = np.where(own.empty, len(texts), which)[own.codes]
            facts = facts._replace(groups=self._group_numbers([*texts, ""], codes, passing))
        for own in cells.get("label", ()):
            facts = facts._replace(names=(own.texts, np.where(own.empty[own.codes], -1, own.codes)))
        if key := cells.get("key"):
            facts = facts._replace(
                keys=joined_keys([plain_ids(own.texts).take(own.codes) for own in key])
            )
        return facts

    def _cells(self, at: int, spans: Spans) -> SideCells:
        # The lines of an order mostly agree on its date, and not on a price.
        if 2 * np.count_nonzero(run_starts(spans.take(slice(RUN_SAMPLE)))) < RUN_SAMPLE:
            firsts, runs = number_runs(run_starts(spans))
            raw, codes = distinct(spans.take(firsts))
            codes = codes.take(runs)
        else:
            raw, codes = distinct(spans)
        texts = self.cleaner.spelling.labels(raw)
        return SideCells(self.names[at], spans, texts, codes, self.cleaner.absent(texts))

    @property
    def _decimal_comma(self) -> bool:
        return self.cleaner.spelling.cuts_at(";")

    def _numbers(self, cells: SideCells, rows: Array) -> Array:
        numbers = numbers_of(cells.texts, self._decimal_comma)
        cells.refuse(np.isnan(numbers) & ~cells.empty, rows, NO_NUMBER)
        return np.where(cells.empty, np.nan, numbers)

    def _times(self, cells: SideCells, rows: Array, in_utc: bool = False) -> Array:
        spelling = self.reading.time_format
        times = times_of(cells.texts, spelling, in_utc=in_utc)
        fault = NO_TIME.format(f"the format {spelling}" if spelling else "ISO form")
        cells.refuse(np.isnat(times) & ~cells.empty, rows, fault)
        return times

    def _moments(self, cells: SideCells, rows: Array) -> Array:
        """Integers in the order of the times, which are all numbers or none."""
        cells.refuse(
            cells.empty, rows, "no time. Fill it in, or leave such lines out with --where."
        )
        if not rows.any():
            return np.zeros(cells.texts.size, np.int64)
        (first,) = cells.texts.take(cells.codes[rows.argmax(keepdims=True)]).texts()
        numeric = not (self.reading.time_format or np.isnan(number_of(first, self._decimal_comma)))
        if not self.numeric.setdefault("time", numeric):
            return self._times(cells, rows, in_utc=True).view(np.int64)
        numbers = numbers_of(cells.texts, self._decimal_comma)
        cells.refuse(~(np.abs(numbers) < MOST_MOMENT), rows, "no number, as other times there are.")
        return in_order(numbers, cells.texts)

    def _passing(self, columns: Sequence[SideCells], rows: Array) -> Array:
        """Texts are compared first, so that they can leave out rows which have no number."""
        tests = list(
            zip(self.reading.conditions, columns, self.places.get("where", ()), strict=True)
        )
        for condition, cells, place in sorted(
            tests, key=lambda test: test[0].operator in COMPARISONS
        ):
            if condition.operator in COMPARISONS:
                passes = self._compare(condition, cells, rows) & ~cells.empty
            else:
                alike = [
                    own for own, _, at in tests if (at, own.operator) == (place, condition.operator)
                ]
                passes = self._equal({clean_text(own.value) for own in alike}, cells.texts)
                passes &= ~cells.empty
                passes ^= condition.operator == "!="
            if not passes.all():
                rows = rows & passes.take(cells.codes)
        return rows

    def _equal(self, values: set[str], texts: Labels) -> Array:
        """Whether each text is one of the values, or a time within one that is in ISO form."""
        equal = LabelIndex(Labels.of(values)).find(texts) >= 0
        for bound, zoned in filter(None, (time_span(value, None) for value in values)):
            times = times_of(texts, self.reading.time_format, in_utc=zoned)
            equal |= times.astype(bound.dtype) == bound
        return equal

    def _compare(self, condition: Condition, cells: SideCells, rows: Array) -> Array:
        compare, text = COMPARISONS[condition.operator], condition.value
        if span := time_span(text, self.reading.time_format):
            bound, zoned = span
            return compare(self._times(cells, rows, zoned).astype(bound.dtype), bound)
        if np.isnan(number := number_of(text, self._decimal_comma)):
            raise InputError(
                f"--where: {condition.operator} compares numbers or times, and {text!r} in "
                f"{''.join(condition)!r} is neither. Write a date as 2026-12-31."
            )
        return compare(self._numbers(cells, rows), number)

    def _values(self, factors: Sequence[SideCells], facts: Facts) -> Array:
        """An empty cell adds nothing."""
        product = np.ones(len(facts.passing))
        with np.errstate(over="ignore", invalid="ignore"):
            for cells in factors:
                product *= np.nan_to_num(self._numbers(cells, facts.passing))[cells.codes]
            whole = product if facts.weights is None else product * facts.weights
        fits = (np.abs(whole) < MOST_VALUE) & (np.abs(product) < MOST_VALUE)
        factors[0].refuse(
            ~factors[0].empty, facts.passing & ~fits, f"in a --value of {MOST_VALUE:,} or more."
        )
        return np.rint(np.where(fits, product, 0) * VALUE_UNITS).astype(np.int64)

    def _group_numbers(self, texts: Sequence[str], codes: Array, rows: Array) -> Array:
        numbers = np.zeros(len(texts), np.int64)
        with _groups_lock:
            for at in np.flatnonzero(np.bincount(codes[rows])).tolist():
                numbers[at] = self.groups.setdefault(texts[at], len(self.groups))
        if len(self.groups) > MOST_GROUPS:
            raise InputError(
                f"--group {self.reading.group} has more than {MOST_GROUPS:,} different values. "
                "If those are times, pass --period too."
            )
        return numbers[codes]
