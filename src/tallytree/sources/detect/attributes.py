"""The layouts whose columns are attributes: one-hot rows, and tables of categories."""

from collections import Counter

from tallytree.sources.detect import names
from tallytree.sources.detect.columns import Columns
from tallytree.sources.detect.rows import MANY, counts_up, filled, form_of
from tallytree.sources.detect.shape import Ambiguous, Row, Shape
from tallytree.sources.detect.totals import refuse_totals_column, refuse_totals_row
from tallytree.sources.text.flags import is_flag, truth_of
from tallytree.sources.text.problems import ILLEGIBLE, Problem


def are_one_hot(columns: Columns) -> bool:
    """All columns hold flags, apart from ids and at most one of text; and those are fewer."""
    left_out, items = _divide(columns, "onehot")
    cells = Counter(cell for at in items for cell in columns.items(at))
    # A stray word is for the reader to refuse, with its line. A number may be a quantity.
    strays = [cell for cell in cells if not is_flag(cell)]
    if (
        any(truth_of(cell) is not None for cell in strays)
        or 10 * sum(map(cells.__getitem__, strays)) > cells.total()
    ):
        return False
    named = {*columns.dropped, *columns.sides.get("where", ())}
    texts = [at for at in left_out if at not in named and not _is_id(columns, at)]
    outnumber = len(items) > len(left_out) or not texts or bool(columns.reading.id)
    return (
        len(items) > 1
        and outnumber
        and any(cells)
        and not any(_is_text(columns.items(at)) for at in items)
    )


def attribute_shape(columns: Columns, layout: str) -> Shape:
    left_out, items = _divide(columns, layout)
    if not items:
        raise Problem(0, "no column is left to hold items.")
    if unnamed := [at + 1 for at in items if not columns.names[at]]:
        raise Problem(0, f"column {unnamed[0]} has no name. Name it, or pass --columns.")
    texts = [at for at in items if _is_text(columns.items(at))] if layout == "onehot" else []
    if texts and len(texts) < len(items) and not columns.reading.columns:
        raise Ambiguous(
            0,
            f"the columns {names.listed([columns.names[at] for at in texts])} hold neither true, "
            "false nor quantities",
            {"id": (*columns.reading.id, *map(columns.spelt, texts))},
        )
    if layout == "onehot":
        if not columns.reading.layout and left_out[:1] == [0] and _is_transposed(columns, items):
            raise Ambiguous(
                0,
                "the rows seem to be items, and the columns transactions. Transpose the table, "
                "unless each row is a transaction",
                {"layout": "onehot"},
            )
        refuse_totals_row(columns)
        if not columns.reading.columns:
            refuse_totals_column(columns, items)
    return columns.shape(layout, left_out, items)


def _is_transposed(columns: Columns, items: list[int]) -> bool:
    """The names are codes of one form, such as order7, or any beside a first column of items."""
    form, *others = {form_of(columns.names[at]) for at in items}
    if others or "0" not in form:
        return False
    stem = form.replace("0", "")
    return names.is_called(columns.names[0], names.ITEM) or (
        (stem == "T" or names.is_called(stem, names.ORDER)) and _is_text(columns.cells(0))
    )


def _divide(columns: Columns, layout: str) -> tuple[list[int], list[int]]:
    """The columns that are left out, and those that hold items."""
    reading = columns.reading
    left_out = list(dict.fromkeys([*columns.find(reading.id, "--id"), *columns.dropped]))
    if layout == "onehot" and not reading.columns:
        tested = set(columns.sides.get("where", ())).difference(left_out)
        left_out += [at for at in sorted(tested) if not all(map(is_flag, columns.items(at)))]
    if reading.columns:
        chosen = columns.find(reading.columns, "--columns")
        return left_out, [at for at in chosen if at not in left_out]
    width = len(columns.names) if layout == "table" else columns.own
    items = [
        at
        for at in range(width)
        if at not in left_out and (columns.names[at] or any(columns.cells(at)))
    ]
    if layout == "onehot":
        left_out += [at for at in items if _is_id(columns, at)]
        texts = [at for at in items if at not in left_out and _is_text(columns.items(at))]
        left_out += texts * (len(texts) == 1 < len(items) - 1)
    elif 0 in items and not columns.names[0]:  # a dataframe's index
        left_out.append(0)
    return left_out, [at for at in items if at not in left_out]


def _is_id(columns: Columns, at: int) -> bool:
    """By its name, or as the first column by telling the rows apart."""
    name = columns.names[at]
    if at == 0 and not name:
        return True
    if at and not (name and names.is_called(name, names.ORDER, names.OTHER_KEY)):
        return False
    cells = columns.items(at)
    if all(map(is_flag, cells)):
        return False
    if names.is_called(name, names.ORDER, names.OTHER_KEY):
        return True
    if len(set(cells)) < len(cells) or len(cells) < 3 or columns.reading.id:
        return False
    return (
        _is_text(cells) or counts_up(cells) or len(cells) >= MANY and all(map(str.isdigit, cells))
    )


def _is_text(cells: Row) -> bool:
    """A formula without a value may have been a flag."""
    texts = set(filled(cells))
    return bool(texts) and all(
        truth_of(text) is None and text.strip(ILLEGIBLE + "=") for text in texts
    )
