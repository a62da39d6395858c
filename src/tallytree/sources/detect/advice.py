"""Refuse an ambiguous source with options that are known to work, and what each would read."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import fields, replace

from tallytree.blocks.labels import Labels
from tallytree.options import NO_ITEM_SEP, Reading, flag_name
from tallytree.sources.detect.columns import Columns
from tallytree.sources.detect.rows import filled, without_columns
from tallytree.sources.detect.shape import Ambiguous, Choice, Row, Rows, Sample, Shape
from tallytree.sources.text.flags import NULLS, truth_of
from tallytree.sources.text.lists import split_lists
from tallytree.sources.text.problems import Problem
from tallytree.sources.text.spelling import LISTED, without_point

Attempt = Callable[[Reading], tuple[Sample, Shape, Reading]]
MOST_READINGS, MOST_STEPS = 8, 4
SHOWN_TRANSACTIONS, SHOWN_ITEMS, SHOWN_CHARACTERS = 3, 4, 24
MOST_IN_LIST = 4096  # of one row's items: as Python objects, more could pass a small budget


def advised(doubt: Ambiguous, attempt: Attempt, reading: Reading) -> Problem:
    shown: dict[str, str] = {}
    for options, found in _readings(doubt, attempt, reading, MOST_STEPS):
        shown.setdefault(_spelt(options, reading), _preview(transactions_of(*found)))
        if len(shown) == MOST_READINGS:
            break
    lines = [f"\n  {options}\n      {preview}" for options, preview in shown.items()]
    message = doubt.message.removesuffix(".") + "."
    if lines:
        message += " Add the options under which the first transactions look right:"
    return Problem(doubt.offset, message + "".join(lines))


def _readings(
    doubt: Ambiguous, attempt: Attempt, reading: Reading, steps: int
) -> Iterator[tuple[Reading, tuple[Sample, Shape, Reading]]]:
    """Follow each choice, and the doubts that it leads to, as far as a reading that is accepted."""
    for choice in doubt.choices if steps else ():
        if (options := replace(reading, **choice)) != reading and not _overrules(choice, reading):
            with suppress(Problem):
                try:
                    yield options, attempt(options)
                except Ambiguous as further:
                    yield from _readings(further, attempt, options, steps - 1)


def _overrules(choice: Choice, reading: Reading) -> bool:
    given = ((getattr(reading, name), value) for name, value in choice.items())
    return any(old not in (None, False, new) and not isinstance(old, tuple) for old, new in given)


def _spelt(options: Reading, given: Reading) -> str:
    words: list[str] = []
    for name in (field.name for field in fields(Reading)):
        new, old, flag = getattr(options, name), getattr(given, name), flag_name(name)
        if new == old:
            continue
        if isinstance(new, bool):
            words.append(flag if new else f"--no-{flag[2:]}")
            continue
        if name == "columns":
            new = ",".join(new)
        for value in [part for part in new if part not in old] if isinstance(new, tuple) else [new]:
            text = {"\t": "tab", " ": "space", "\n": "newline"}.get(value, str(value))
            words += [flag, repr(text) if text == "," else shlex.quote(text)]
    return " ".join(words)


def _preview(transactions: Rows) -> str:
    def label(item: str) -> str:
        text = item if len(item) <= SHOWN_CHARACTERS else item[: SHOWN_CHARACTERS - 3] + "..."
        return repr(text) if set(text) & set(",{}\n") else text

    def transaction(items: Row) -> str:
        items = list(dict.fromkeys(items))
        more = ["..."] * (len(items) > SHOWN_ITEMS)
        return "{" + ", ".join([*map(label, items[:SHOWN_ITEMS]), *more]) + "}"

    return " ".join(map(transaction, transactions[:SHOWN_TRANSACTIONS]))


def transactions_of(sample: Sample, shape: Shape, reading: Reading) -> Rows:
    """What the sample alone holds, when it is read so."""
    columns = Columns(sample, shape.header, reading)
    names = [shape.names[at] for at in shape.items]
    rows: Rows = list(zip(*map(columns.items, shape.items), strict=True)) or [
        without_columns(row, shape.ids) for row in columns.body
    ]
    if shape.layout == "onehot":
        return [
            [name for name, cell in zip(names, row, strict=True) if truth_of(cell)] for row in rows
        ]
    if shape.layout == "table":
        return [
            [f"{name}={cell}" for name, cell in zip(names, row, strict=True) if cell]
            for row in rows
        ]
    rows = [filled(columns.without_missing(_items(row, shape, reading))) for row in rows]
    if shape.layout == "baskets":
        return list(filter(None, rows))
    orders: dict[Row, list[str]] = {}
    sold = ["1"] * len(rows) if shape.quantity is None else columns.cells(shape.quantity)
    unstated = ("", *NULLS) if reading.quantity is None else ()
    keys = zip(*map(columns.cells, shape.ids), strict=True)
    for key, items, quantity in zip(keys, rows, sold, strict=True):
        if any(key) and items and (truth_of(quantity) or quantity in unstated):
            orders.setdefault(key, []).extend(items)
    return list(orders.values())


def _items(cells: Row, shape: Shape, reading: Reading) -> Row:
    if shape.lists:
        return LISTED.labels(split_lists(Labels.of(cells))[0].take(slice(MOST_IN_LIST))).texts()
    if reading.item_sep not in (None, NO_ITEM_SEP):
        cells = [part.strip() for cell in cells for part in cell.split(reading.item_sep)]
    return list(map(without_point, cells)) if shape.pointed else cells
