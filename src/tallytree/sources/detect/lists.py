"""Lists are baskets, so a table that is written as lists would be mined with its ids or flags."""

from tallytree.options import Reading
from tallytree.sources.detect import names
from tallytree.sources.detect.rows import MANY, cells_of, usual_width
from tallytree.sources.detect.shape import Rows
from tallytree.sources.detect.signs import are_keyed
from tallytree.sources.text.flags import FLAG_NUMBER
from tallytree.sources.text.problems import Problem

AS_TABLE = "and lists are read as baskets. Make the rows a CSV file, JSON objects or a dataframe."


def refuse_tables(lists: Rows, reading: Reading) -> None:
    if (width := usual_width(lists[1:])) < 2:
        return
    if (
        reading.header is not False
        and names.names_key_and_items(lists[0])
        and cells_of(lists[1:]).isdisjoint(lists[0])
    ):
        raise Problem(
            0,
            f"the first list seems to name columns ({names.listed(lists[0])}), {AS_TABLE} "
            "If that list is a basket, pass --no-header.",
        )
    if reading.layout or len(lists[0]) != width:
        return
    if _are_flags(lists[1:]) and (width > 2 or len(lists) >= MANY):
        kind = "one-hot rows"
    elif width == 2 and are_keyed(lists) and 1 < len({row[0] for row in lists}) < len(lists):
        kind = "order lines (id, item)"
    else:
        return
    raise Problem(
        0, f"these seem to be {kind}, {AS_TABLE} If they are baskets, pass --layout baskets."
    )


def _are_flags(lists: Rows) -> bool:
    """A basket would not repeat its items."""
    cells = {cell.lower() for cell in cells_of(lists)}
    return (
        len(cells) > 1
        and all(cell in ("true", "false") or FLAG_NUMBER.fullmatch(cell) for cell in cells)
        and any(len(set(row)) < len(row) for row in lists)
    )
