"""Read the later parts of a data set as the first was read: files, frames, or a store's loads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from tallytree.options import Reading
from tallytree.sources.detect import names
from tallytree.sources.detect.advice import advised, transactions_of
from tallytree.sources.detect.baskets import UnclearLayout
from tallytree.sources.detect.cells import padding_of, refuse_padding
from tallytree.sources.detect.layout import settle
from tallytree.sources.detect.shape import Ambiguous, Row, Rows, Sample, Shape
from tallytree.sources.text.problems import Problem

FEW_ROWS = 50  # too few to be sure of showing a sign


class Precedent(NamedTuple):
    """`given` holds the user's options. The rest is what they and the signs came to."""

    given: Reading
    layout: str
    names: Row  # of the header, if there was one
    ids: Row = ()
    item: str | None = None
    quantity: str | None = None
    sep: str | None = None

    @classmethod
    def of(cls, shape: Shape, given: Reading, sep: str | None = None) -> Precedent:
        def spelt(at: int) -> str:
            return shape.names[at] or str(at + 1)

        header = shape.names[: names.MOST_LISTED] if shape.header is not None else ()
        alone = shape.layout in ("long", "baskets") and len(shape.items) == 1
        return cls(
            given,
            shape.layout,
            list(header),
            list(map(spelt, shape.ids if shape.layout == "long" else ())),
            spelt(shape.items[0]) if alone else None,
            None if shape.quantity is None else spelt(shape.quantity),
            sep,
        )

    def clash(self, later: Precedent, columns: Row) -> str | None:
        """How later data is read otherwise, although it has the columns to be read alike."""
        if later.layout != self.layout:
            return None
        for option, old, new in (
            ("--id", self.ids, later.ids),
            ("--item", [self.item], [later.item]),
            ("--quantity", [self.quantity], [later.quantity]),
        ):
            places = [
                [names.matches(name, columns) for name in filter(None, own)] for own in (old, new)
            ]
            if places[0] and all(places[0]) and places[0] != places[1]:
                earlier = names.listed(list(filter(None, old)))
                return f"the earlier data was read with {option} {earlier}"
        if self.given.no_quantity and later.quantity:
            return "the earlier data was read with --no-quantity"
        if self.given.blank_ids not in (None, later.given.blank_ids):
            return f"the earlier data was read with --blank-ids {self.given.blank_ids}"
        return None

    def fill(self, reading: Reading) -> Reading:
        """The options, with the precedent's in place of those that were not given."""
        old = self.given
        if reading.quantity is None and not reading.no_quantity:
            reading = replace(reading, quantity=old.quantity, no_quantity=old.no_quantity)
        if reading.item is None and not reading.columns:
            item = self.item if self.layout == "long" or old.item is not None else None
            reading = replace(reading, item=item, columns=old.columns)
        header = old.header if self.layout == "baskets" else bool(self.names)
        return replace(
            reading,
            layout=old.layout if self.layout == "baskets" else self.layout,
            id=reading.id or tuple(self.ids) or old.id,
            item_sep=reading.item_sep or old.item_sep,
            blank_ids=reading.blank_ids or old.blank_ids,
            header=header if reading.header is None else reading.header,
        )


class Detected(NamedTuple):
    sample: Sample
    shape: Shape
    reading: Reading  # with what the precedent adds


def detect(
    sample_of: Callable[[Reading], Sample], reading: Reading, precedent: Precedent | None
) -> Detected:
    """The one way from a container's first rows to a shape. Raises a Problem that gives advice."""

    def attempt(options: Reading) -> Detected:
        sample = sample_of(options)
        found = _follow(sample, options, precedent) if precedent else _alone(sample, options)
        if found.shape.lists or found.reading.item_sep:
            refuse_padding(padding_of(transactions_of(*found)), found.reading)
        return found

    return _advising(attempt, reading)


def check_baskets(rows: Rows, reading: Reading) -> None:
    """For the first of some lists, which need no detection but may still be padded."""

    def attempt(options: Reading) -> Detected:
        found = Detected(Sample(rows), Shape("baskets", [], None), options)
        items = transactions_of(*found) if options.missing or options.item_sep else rows
        refuse_padding(padding_of(items), options)
        return found

    if any(map(any, rows)):
        _advising(attempt, reading)


def _advising(attempt: Callable[[Reading], Detected], reading: Reading) -> Detected:
    try:
        return attempt(reading)
    except Ambiguous as doubt:
        raise advised(doubt, attempt, reading) from None


def _alone(sample: Sample, reading: Reading) -> Detected:
    shape = settle(sample, reading) if sample.rows else Shape("baskets", [], None)
    return Detected(sample, shape, reading)


def _follow(sample: Sample, reading: Reading, precedent: Precedent) -> Detected:
    """Rows that show another layout by their own signs have it. The caller may refuse that."""
    if reading.layout not in (None, precedent.layout) or not sample.rows:
        return _alone(sample, reading)
    filled = precedent.fill(reading)
    if precedent.layout == "baskets":
        if not reading.layout and (other := _other_layout(sample, reading, precedent)):
            return other
        try:
            return _alone(sample, filled)
        except UnclearLayout:
            if len(sample.rows) > FEW_ROWS:
                raise
            return _alone(sample, replace(filled, layout="baskets"))
    try:
        found = _alone(sample, filled)
        shared = any(
            names.matches(name, found.shape.names) for name in filter(None, precedent.names)
        )
        if precedent.names and not shared and reading.header is None and reading.item is None:
            raise Problem(0, "this lacks the header that the earlier data has.")
        return found
    except Problem as problem:
        if not reading.layout and (other := _other_layout(sample, reading, precedent)):
            return other
        if filled != reading and not isinstance(problem, Ambiguous):
            problem.message += " It was read as the earlier data was."
        raise


def _other_layout(sample: Sample, reading: Reading, precedent: Precedent) -> Detected | None:
    try:
        found = _alone(sample, reading)
    except Problem:
        return None
    return found if found.shape.layout != precedent.layout else None
