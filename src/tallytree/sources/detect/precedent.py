"""Read the later parts of a data set as the first was read: files, frames, or a store's loads."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from tallytree.options import Reading
from tallytree.sources.detect import names
from tallytree.sources.detect.advice import advised, transactions_of
from tallytree.sources.detect.baskets import HEADER_OR_NOT, UnclearLayout
from tallytree.sources.detect.cells import (
    holds_lists,
    padding_of,
    refuse_cut_lists,
    refuse_padding,
    refuse_single_quotes,
)
from tallytree.sources.detect.columns import Columns
from tallytree.sources.detect.header import find_top, numbered_from
from tallytree.sources.detect.layout import settle
from tallytree.sources.detect.lists import refuse_tables
from tallytree.sources.detect.sequels import (
    CODED_IDS,
    NAMES_KEPT,
    ONE_BY_ONE,
    USUAL,
    lack_ids,
    refuse_joined_items,
    refuse_lost_header,
    refuse_moved_columns,
    refuse_new_header,
    starts_with_names,
    traits_of_ids,
    traits_of_items,
    usual_items,
    with_numbers_alike,
)
from tallytree.sources.detect.shape import Ambiguous, Row, Rows, Sample, Shape
from tallytree.sources.detect.signs import are_keyed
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
    left_out: Row = ()  # the ids of a layout other than order lines
    leading: int = 0  # how many of those start each row of baskets
    traits: Row = ()
    stored: bool = False  # whether the earlier data is a store's, and so had options of its own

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
            list(map(spelt, shape.ids[: names.MOST_LISTED] if shape.layout != "long" else ())),
            len(shape.ids) if _has_leading_ids(shape) else 0,
            shape.traits,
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
            reading = replace(
                reading, item=item, columns=None if reading.drop_columns else old.columns
            )
        header = old.header if self.layout == "baskets" else bool(self.names)
        return replace(
            reading,
            layout=old.layout if self.layout == "baskets" else self.layout,
            id=reading.id or tuple(self.ids) or old.id,
            item_sep=reading.item_sep or old.item_sep,
            blank_ids=reading.blank_ids or old.blank_ids,
            drop_columns=reading.drop_columns or (None if reading.columns else old.drop_columns),
            where=reading.where or old.where,
            time_format=reading.time_format or (None if reading.where else old.time_format),
            weight=old.weight if reading.weight is None else reading.weight,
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
        if precedent and sample.rows:
            _check_header(found, options, precedent)
        if found.shape.layout not in ("baskets", "long") or not sample.rows:
            return found
        if precedent:
            shape = with_numbers_alike(found.shape, transactions_of(*found), precedent.traits)
            found = found._replace(shape=shape)
        rows, shape = transactions_of(*found), found.shape
        if precedent:
            refuse_joined_items(shape, rows, found.reading, precedent.traits)
        if not (shape.lists or found.reading.item_sep or sample.declared):
            refuse_single_quotes(rows)
        if shape.lists or found.reading.item_sep:
            refuse_padding(padding_of(rows), found.reading)
        if shape.lists and shape.header is None:
            refuse_tables(rows, found.reading)
        if found.reading.item_sep and not shape.lists:
            refuse_cut_lists(rows, found.reading)
        traits = traits_of_items(rows) | usual_items(rows)
        if found.reading.header is False and starts_with_names(sample.rows):
            traits.add(NAMES_KEPT)
        if _has_leading_ids(shape):
            traits |= traits_of_ids(Columns(sample, shape.header, found.reading).cells(0))
        return found._replace(shape=shape._replace(traits=sorted(traits)))

    return _advising(attempt, reading)


def check_baskets(rows: Rows, reading: Reading) -> None:
    """For the first of some lists, which need no detection but may still be padded."""

    def attempt(options: Reading) -> Detected:
        found = Detected(Sample(rows), Shape("baskets", [], None), options)
        items = transactions_of(*found) if options.missing or options.item_sep else rows
        refuse_tables(items, options)
        refuse_padding(padding_of(items), options)
        return found

    if any(map(any, rows)):
        _advising(attempt, reading)


def _check_header(found: Detected, given: Reading, precedent: Precedent) -> None:
    sample, shape, reading = found
    if shape.header is not None:
        refuse_moved_columns(reading, precedent.names, shape.names)
        if reading.header and not sample.declared:
            refuse_lost_header(sample.rows[shape.header], precedent.names, precedent.traits)
    elif reading.header is False and not (precedent.stored and given.header is False):
        refuse_new_header(sample.rows, precedent.traits, stored=precedent.stored)


def _has_leading_ids(shape: Shape) -> bool:
    leading = bool(shape.ids) and sorted(shape.ids) == list(range(len(shape.ids)))
    return leading and not shape.sides and shape.layout == "baskets" and not shape.items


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
            if other.shape.layout == "long" and filled.item_sep:  # its cells may be baskets too
                return _alone(sample, replace(reading, item_sep=filled.item_sep))
            return other
        if not (precedent.stored or precedent.names):
            # Among thousands of files, one will start with its number of rows by chance.
            sample = sample._replace(counted=False)
        if precedent.leading:
            filled = _with_leading_ids(sample, reading, filled, precedent)
        try:
            return _alone(sample, filled)
        except UnclearLayout:
            keyed = not filled.id and (are_keyed(sample.rows) or are_keyed(sample.rows[1:]))
            if len(sample.rows) > FEW_ROWS or keyed:
                raise
            return _alone(sample, replace(filled, layout="baskets"))
        except Ambiguous as doubt:
            known = any(USUAL + cell in precedent.traits for cell in sample.rows[0])
            if precedent.names or not known or tuple(doubt.choices) != HEADER_OR_NOT:
                raise
            return _alone(sample, replace(filled, layout="baskets"))
    try:
        found = _alone(sample, filled)
        shared = any(
            names.matches(name, found.shape.names) for name in filter(None, precedent.names)
        )
        if precedent.names and not shared and reading.header is None and reading.item is None:
            raise Problem(0, "this lacks the header that the earlier data has.")
        return found._replace(shape=_without(precedent.left_out, found.shape, filled))
    except Problem as problem:
        if not reading.layout and (other := _other_layout(sample, reading, precedent)):
            return other
        if filled != reading and not isinstance(problem, Ambiguous):
            problem.message += " It was read as the earlier data was."
        raise


def _with_leading_ids(
    sample: Sample, given: Reading, filled: Reading, precedent: Precedent
) -> Reading:
    """Baskets start with ids as the earlier ones did, unless they look otherwise."""
    rows, ids = sample.rows, tuple(str(at + 1) for at in range(precedent.leading))
    if filled.item is not None or filled.columns or holds_lists([row[-1] for row in rows[1:]]):
        return filled
    if (top := find_top(sample, replace(given, header=filled.header))).is_header:
        return replace(filled, id=given.id) if numbered_from(rows[top.row]) == 0 else filled
    if given.id:  # which one run gives to all its files, so that only a plain clash counts
        coded = [CODED_IDS] * (CODED_IDS in precedent.traits)
        if not precedent.stored and coded and lack_ids(rows, 0, coded):
            raise Problem(
                0,
                f"these rows do not start with ids, as those of the other files do. {ONE_BY_ONE}",
            )
        return filled
    if not lack_ids(rows, 0, precedent.traits):
        return replace(filled, id=ids, layout="baskets")
    if given.layout:
        return replace(filled, id=())
    raise Ambiguous(
        0,
        "the earlier baskets start with an id, and these may not",
        {"layout": "baskets"},
        {"layout": "baskets", "id": ids},
    )


def _without(left_out: Row, shape: Shape, reading: Reading) -> Shape:
    """A column of ids may pass for one of flags, in a few rows."""
    if shape.layout != "onehot" or reading.columns:
        return shape
    ids = tuple(at for at in shape.items if shape.names[at] in left_out)
    items = tuple(at for at in shape.items if at not in ids)
    return shape._replace(ids=shape.ids + ids, items=items) if items else shape


def _other_layout(sample: Sample, reading: Reading, precedent: Precedent) -> Detected | None:
    try:
        found = _alone(sample, reading)
    except Problem:
        return None
    return found if found.shape.layout != precedent.layout else None
