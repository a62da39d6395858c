"""What detection is given, and what it finds."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tallytree.sources.detect.names import listed
from tallytree.sources.text.problems import Problem
from tallytree.units import plural

Row = Sequence[str]
Rows = Sequence[Row]
Choice = dict[str, Any]  # reading options to add


class Sample(NamedTuple):
    """The first rows of a source, with trimmed cells. A Problem's offset is a row's number."""

    rows: Rows
    declared: bool = False  # whether the format itself makes the first row the names
    spaced: bool = False  # whether spaces divide the cells
    apart: int = 0  # the rows above the first empty one, if that is the only one near the top
    constants: Mapping[str, str] = {}  # further columns, from the names of folders
    underlined: bool = False  # whether a rule stood under the first row
    counted: bool = False  # whether the first row starts with the number of lines below it


class Ambiguous(Problem):
    """More than one reading is plausible, and each choice picks one."""

    def __init__(self, row: int, message: str, *choices: Choice) -> None:
        super().__init__(row, message)
        self.choices = choices


class Shape(NamedTuple):
    """Columns are counted from 0. Baskets with no `items` have them in all columns but `ids`."""

    layout: str
    names: Sequence[str]  # their positions, where there is no header; the constants come last
    header: int | None  # its row; any above it are titles
    ids: tuple[int, ...] = ()  # the key of order lines; in other layouts, what is left out
    items: tuple[int, ...] = ()
    quantity: int | None = None
    lists: bool = False  # whether the one column of items holds lists
    pointed: bool = False  # whether 7.0 stands for 7
    constants: Mapping[int, str] = {}  # the columns that are not in the rows themselves
    traits: Sequence[str] = ()  # of its ids and items, for later parts of the data to match
    sides: Mapping[str, Sequence[int]] = {}  # the columns that options such as --where name
    bins: Mapping[str, int | tuple[float, ...]] = {}  # by name
    unbinned: Sequence[str] = ()  # of a table: numeric, with many values
    ordered: bool = False  # whether the rows are sequences

    @property
    def columns(self) -> tuple[int, ...]:
        """All that are read."""
        sides = (at for own in self.sides.values() for at in own)
        return tuple(dict.fromkeys([*self.laid_out, *sides]))

    @property
    def laid_out(self) -> tuple[int, ...]:
        """Those that make the rows, in the order in which the layouts take them."""
        if self.layout != "long":
            return self.items
        return self.ids + self.items + (() if self.quantity is None else (self.quantity,))

    @property
    def width(self) -> int:
        return len(self.names) - len(self.constants)

    def describe(self) -> str:
        ids, items = (listed([self.names[at] for at in part]) for part in (self.ids, self.items))
        if self.layout == "long":
            sold = "" if self.quantity is None else f", quantity {self.names[self.quantity]!r}"
            sold += "".join(f", time {self.names[at]!r}" for at in self.sides.get("time", ()))
            return f"order lines (id {ids}, item {items}{sold})"
        details = [plural(len(self.items), "column")] * bool(self.items)
        if self.layout == "baskets" and len(self.items) == 1:
            details = [f"{'lists ' * self.lists}in column {items}"]
        details += [f"without column {ids}"] * bool(self.ids)
        if self.layout == "baskets":
            details += ["under a header"] * (self.header is not None and not self.items)
            details += ["with 7.0 as 7"] * self.pointed
        else:
            details += ["no header"] * (self.header is None)
        noun = {"baskets": "baskets", "onehot": "one-hot rows", "table": "table rows"}[self.layout]
        noun = "sequences" if self.ordered else noun
        return f"{noun} ({', '.join(details)})" if details else noun

    def notes(self) -> list[str]:
        notes = [f"passed over {plural(self.header, 'title row')}"] if self.header else []
        notes += [f"weighted by {self.names[at]!r}" for at in self.sides.get("weight", ())]
        if self.unbinned:
            notes.append(
                f"each number in {listed(self.unbinned)} is an item of its own (see --bins)"
            )
        return notes
