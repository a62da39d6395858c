"""Signs that rows are baskets, and that their first cells are no items."""

from collections import Counter
from itertools import chain, pairwise

from tallytree.sources.detect.rows import (
    DIGITS,
    MANY,
    cells_of,
    columns_of,
    counts_up,
    filled,
    form_of,
    most,
    nearly_all,
    usual_width,
    without_padding,
)
from tallytree.sources.detect.shape import Row, Rows
from tallytree.sources.text.flags import is_number


def are_baskets(rows: Rows, *, spaced: bool) -> bool:
    """False where the rows could as well be order lines, a table or a matrix."""
    if not (width := usual_width(rows)):
        return True
    rows = [without_padding(row) for row in rows if len(row) == width]
    baskets = list(map(filled, rows))
    if max(map(len, baskets)) <= 1 or len(set(map(tuple, rows))) == 1:
        return True
    if nearly_all(map(all, rows)) and len(set(map(len, rows))) > 2:
        return True
    columns = [column for column in map(filled, columns_of(rows)) if column]
    if all(map(is_number, cells_of(rows))):
        return len(columns) > 2 and _are_item_numbers(baskets, columns)
    labels = cells_of(rows)
    return nearly_all(len(set(basket)) == len(basket) for basket in baskets) and (
        _change_columns(baskets, columns)
        or all("=" in label for label in labels)
        or len(columns) > 2
        and (len(set(map(form_of, labels))) == 1 or spaced and not any(map(_is_coded, columns)))
    )


def are_few_and_padded(rows: Rows) -> bool:
    """Too few to show three lengths, they fill up from the left to two that lie well apart."""
    rows = list(map(without_padding, rows))
    lengths = list(map(len, rows))
    return (
        len(rows) < MANY
        and max(lengths) - min(lengths) > 1
        and all(len(set(filled(row))) == len(row) for row in rows)
    )


def _is_coded(column: Row) -> bool:
    return all(map(DIGITS.search, column))


def _change_columns(baskets: Rows, columns: Rows) -> bool:
    """Every column that varies, and most rows, hold a word that another column has too."""
    places = Counter(label for column in columns for label in set(column))
    moving = {label for label, count in places.items() if count > 1 and not is_number(label)}
    return most(moving.intersection(basket) for basket in baskets) and all(
        moving.intersection(column) or len(set(column)) == 1 for column in columns
    )


def _are_item_numbers(baskets: Rows, columns: Rows) -> bool:
    """Whole numbers that do not repeat in a row: ascending, many, or shared between columns."""
    if not all(map(str.isdecimal, cells_of(baskets))):
        return False
    once = [len(set(basket)) == len(basket) for basket in baskets]
    if not all(once):
        places = Counter(label for column in columns for label in set(column))
        mixed = all(most(places[label] > 1 for label in set(column)) for column in columns)
        return nearly_all(once) and mixed and not _ascends(columns[0])
    if all(map(_ascends, baskets)):
        first = set(columns[0])
        return not (
            _ascends(columns[0]) and len(first) > 3 and first.isdisjoint(cells_of(columns[1:]))
        )
    neighbours = pairwise([*columns, columns[0]])
    return len(columns) >= MANY or (
        all(set(left).intersection(right) for left, right in neighbours)
        and not _ascends(columns[0])
    )


def _ascends(numbers: Row) -> bool:
    return all((len(a), a) <= (len(b), b) for a, b in pairwise(numbers))


def leading_ids(rows: Rows) -> int:
    """How many cells at the start of each row are ids, dates or sizes."""
    count = 0
    while len(rows) > 2 and max(map(len, rows)) > 1 and all(rows) and _starts_with_id(rows):
        count, rows = count + 1, [row[1:] for row in rows]
    return count


def _starts_with_id(rows: Rows) -> bool:
    firsts, rests = [row[0] for row in rows], [filled(row[1:]) for row in rows]
    forms = set(map(form_of, firsts))
    if _is_coded(firsts) and len(forms) == 1 < len(set(firsts)):
        # Among few rows, a cell that stands alone is rather an item than an id without any.
        followed = all(rests) or most(rests) and (len(rows) >= MANY or counts_up(firsts))
        if followed and forms.isdisjoint(form_of(rest[0]) for rest in rests if rest):
            return True
        if firsts == [str(len(rest)) for rest in rests] and len(rows) >= MANY:
            return True
        if counts_up(firsts) and len(rows) >= MANY:
            return True
    elif len(rows) < MANY:
        return False
    if not len(set(firsts)) == len(rows) > 3:
        return False
    others = Counter(chain.from_iterable(rests))
    return others.keys().isdisjoint(firsts) and most(count > 1 for count in others.values())


def end_with_ids(rows: Rows) -> bool:
    """The last cells count up, or are ids or dates of a form that no other cell has."""
    rows = list(map(filled, rows))
    lasts, rests = [row[-1] for row in rows], [row[:-1] for row in rows]
    if len(rows) < 3 or not most(rests) or not _is_coded(lasts):
        return False
    others, differ = cells_of(rests), len(set(lasts)) == len(lasts)
    if not _are_codes(lasts):  # as UUIDs and hashes are not
        return (
            differ
            and len(set(map(len, lasts))) == 1
            and len(lasts[0]) > max(MANY, *map(len, others))
        )
    if len(rows) < MANY:
        return differ and all(rests) and not any(map(DIGITS.search, others))
    form = form_of(lasts[0])
    unworded = not any(map(str.isalpha, form.replace("0T0", "")))
    return counts_up(lasts) or (differ or unworded) and form not in map(form_of, others)


def are_keyed(rows: Rows) -> bool:
    """Rows of one width, with a code and then a word, as order lines have."""
    return (
        len(rows) > 1
        and min(map(len, rows)) == max(map(len, rows)) > 1
        and _are_codes([row[0] for row in rows])
        and most(row[1] and not DIGITS.search(row[1]) for row in rows)
    )


def _are_codes(cells: Row) -> bool:
    return _is_coded(cells) and len(set(map(form_of, cells))) == 1 and "=" not in cells[0]
