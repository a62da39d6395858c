"""Baskets from any Python iterable, which is read once and on the calling thread."""

from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from tallytree.blocks.spans import working_bytes
from tallytree.errors import InputError
from tallytree.labels.keys import Keys, is_absent, shown
from tallytree.options import Reading
from tallytree.resources import progress
from tallytree.resources.sizes import PARSING_FACTOR
from tallytree.sources.detect.names import asks_for_columns
from tallytree.sources.detect.precedent import check_baskets
from tallytree.sources.formats.pyitems import BasketCopier
from tallytree.sources.layouts.cleaning import Cleaner
from tallytree.sources.spooler import NO_BASKET, Spooler
from tallytree.sources.text.head import first_baskets
from tallytree.sources.text.problems import Problem, refusal
from tallytree.sources.text.spelling import PLAIN

STEP_TYPES = {list, tuple, set, frozenset, np.ndarray}
STEP_MARK = "\uffff"  # which is no character


def python_cleaner(reading: Reading) -> Cleaner:
    return Cleaner.of(reading, PLAIN, map(Keys().key_of, reading.missing))


def _with_marks(sequences: Iterable[Any]) -> Iterator[Any]:
    """A sequence that has a step of several items gets a mark after each step."""
    for number, steps in enumerate(sequences, 1):
        if isinstance(steps, Set):
            raise InputError(f"Sequence {number:,} is a set, which has no order. Pass a list.")
        if isinstance(steps, Iterable) and not isinstance(steps, str | bytes | Mapping):
            steps = steps.tolist() if isinstance(steps, np.ndarray) else list(steps)
            if not STEP_TYPES.isdisjoint(map(type, steps)):
                sets = (step if type(step) in STEP_TYPES else [step] for step in steps)
                steps = [item for step in sets for item in (*step, STEP_MARK)]
        yield steps


def _as_text(key: str) -> str:
    """Not a number such as -1, for which the advice would name a text as missing."""
    return text if key.startswith("\0") and (text := shown(key)).isdecimal() else key


def read_iterable(
    baskets: Iterable[Any], total: int | None, reading: Reading, spooler: Spooler
) -> None:
    if asks_for_columns(reading):
        raise InputError("An iterable is read as baskets. For rows with columns, pass a dataframe.")
    spooler.how = "sequences" if reading.ordered else "baskets"
    with progress.stage("read", total) as spooler.advance:
        baskets = _with_marks(baskets) if reading.ordered else iter(baskets)
        try:
            taken = _spool(baskets, reading, spooler)
        except Problem as problem:
            raise refusal("The baskets", None, problem.message) from None
        if spooler.quota is not None:
            total = taken + sum(1 for _ in baskets) if total is None else total
            spooler.sampled_from_start(taken / max(total, 1))


def _spool(baskets: Iterable[Any], reading: Reading, spooler: Spooler) -> int:
    """Return the number of baskets taken, which is all unless the spooler wants a sample."""
    budget, keys, cleaner = spooler.budget, spooler.use_keys(), python_cleaner(reading)
    cleaner = cleaner._replace(step_mark=STEP_MARK) if reading.ordered else cleaner

    def items_of(basket: Any) -> Iterable[Any] | None:
        if isinstance(basket, np.ndarray) and basket.ndim == 1 and basket.dtype.kind in "iuUO":
            return basket.tolist()
        if isinstance(basket, str) and cleaner.item_sep:
            return [basket]
        if isinstance(basket, Iterable) and not isinstance(basket, str | bytes | Mapping):
            return basket
        if is_absent(basket):
            spooler.total.left_out[NO_BASKET] += 1
            return None
        fix = "Split it, or pass item_sep." if isinstance(basket, str) else "Pass a list of items."
        raise InputError(
            f"Basket {copier.baskets:,} is the {type(basket).__name__} {repr(basket)[:60]}, "
            f"not a collection of items. {fix}"
        )

    def allow(text_bytes: int, cells: int) -> None:
        if working_bytes(text_bytes, cells) > budget.free:
            purpose = f"basket {copier.baskets:,}, which is larger than {cells:,} items"
            budget.require(2 * working_bytes(text_bytes, cells), purpose)

    copier = BasketCopier(baskets, keys.key_of, items_of, allow)
    while not spooler.has_sample:
        size, before = spooler.block_bytes(), copier.baskets
        if spooler.quota is not None:
            size = min(size, max(spooler.quota, 64))
        budget.require(size * PARSING_FACTOR, "reading baskets")
        try:
            cells, row_ends = copier.block(2 * size, size // 4)
        except UnicodeEncodeError as error:
            if error.reason != "surrogates not allowed":
                raise
            raise InputError(
                f"Basket {copier.baskets:,} holds {error.object[:60]!r}, which is not Unicode text."
            ) from None
        if not len(row_ends):
            break
        allow(len(cells.text), cells.size)
        if not (before or reading.ordered):
            first = first_baskets(cells, row_ends, PLAIN)
            check_baskets([list(map(_as_text, row)) for row in first], reading)
        with spooler.collecting() as made:
            made.add(cleaner.baskets(cells, row_ends, keep_empty=True))
        spooler.advance(copier.baskets - before)
        del cells, row_ends
    if copier.saw_int:
        keys.number_types.add(int)
    return copier.baskets
