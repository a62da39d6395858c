"""The margins of a cross table, which would count as one more transaction and one more item."""

from collections.abc import Sequence

from tallytree.sources.detect import names
from tallytree.sources.detect.columns import Columns
from tallytree.sources.detect.rows import MANY, filled, most
from tallytree.sources.detect.shape import Ambiguous, Rows
from tallytree.sources.text.flags import is_flag, is_number, truth_of
from tallytree.sources.text.problems import Problem

TOTALS_ROW = "the last row holds totals, and is no transaction. Delete it."


def ends_in_totals(rows: Rows) -> bool:
    """Numbers after a word such as `Total`, or counts under many rows of flags."""
    if len(rows) < 2 or len(cells := filled(rows[-1][1:])) < 2 or not all(map(is_number, cells)):
        return False
    return names.is_called(rows[-1][0], names.TOTAL) or (
        len(rows) > MANY
        and most(not is_flag(cell) for cell in cells)
        and all(is_flag(cell) for row in rows[:-1] for cell in row[1:])
    )


def refuse_totals_row(columns: Columns) -> None:
    if ends_in_totals(columns.body):
        raise Problem(0 if columns.sample.declared else len(columns.sample.rows) - 1, TOTALS_ROW)


def refuse_totals_column(columns: Columns, items: Sequence[int]) -> None:
    """It has such a name, and is true wherever another column is."""
    for at in (at for at in items if names.is_called(columns.names[at], names.TOTAL)):
        rows = zip(*map(columns.items, [at, *items]), strict=True)
        totals = [truth_of(row[0]) for row in rows if any(map(truth_of, row))]
        if len(totals) > 1 and all(totals):
            raise Ambiguous(
                0,
                f"column {columns.names[at]!r} seems to hold totals. Leave it out, and delete any "
                "row of totals. If it is an item, name the items with --columns",
                {"id": (*columns.reading.id, columns.spelt(at))},
            )
