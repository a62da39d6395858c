"""The first rows as named columns. Every container's options are resolved here."""

from collections.abc import Iterable
from functools import cached_property

from tallytree.labels.index import clean_text
from tallytree.options import Reading
from tallytree.sources.detect import names
from tallytree.sources.detect.header import below, has_row_names
from tallytree.sources.detect.shape import Row, Rows, Sample, Shape


class Columns:
    """`header` is the row of the names, if there is one. `own` counts all but the constants."""

    def __init__(self, sample: Sample, header: int | None, reading: Reading) -> None:
        self.sample, self.header, self.reading = sample, header, reading
        rows = sample.rows
        self.body: Rows = (
            rows if header is None else rows[1:] if sample.declared else below(rows, header)
        )
        self.names: Row
        if header is None:
            self.names = list(map(str, range(1, max(map(len, rows), default=0) + 1)))
        elif not sample.declared and has_row_names(rows[header], self.body):
            self.names = ["", *rows[header]]
        else:
            self.names = rows[header]
        self.own = len(self.names)
        self._constants = {k: v for k, v in sample.constants.items() if k not in self.names}
        self.names = [*self.names, *self._constants]
        self._missing = {clean_text(str(text)) for text in reading.missing}

    def cells(self, at: int) -> list[str]:
        if at >= self.own:
            return [self._constants[self.names[at]]] * len(self.body)
        return [row[at] if at < len(row) else "" for row in self.body]

    def items(self, at: int) -> list[str]:
        return self.without_missing(self.cells(at))

    def without_missing(self, cells: Row) -> list[str]:
        if not self._missing:
            return list(cells)
        return ["" if cell in self._missing else cell for cell in cells]

    def find(self, columns: Iterable[object], option: str) -> tuple[int, ...]:
        found = (
            names.find_column(name, self.names, option) for name in columns if name is not None
        )
        return tuple(dict.fromkeys(found))

    @cached_property
    def sides(self) -> dict[str, list[int]]:
        named = dict(self.reading.side_columns)
        if conditions := self.reading.conditions:
            named["where"] = tuple(own.column for own in conditions)
        return {
            option: [names.find_column(name, self.names, f"--{option}") for name in own]
            for option, own in named.items()
        }

    @cached_property
    def dropped(self) -> list[int]:
        """Those that hold no items. One that --where tests may still do so."""
        sides = (at for option, own in self.sides.items() if option != "where" for at in own)
        return sorted({*self.find(self.reading.drop_columns or (), "--drop-columns"), *sides})

    def spelt(self, at: int) -> str:
        """What names this column in an option."""
        name = self.names[at] if at < len(self.names) else ""
        return name if name and names.matches(name, self.names) == [at] else str(at + 1)

    def shape(self, layout: str, ids: Iterable[int], items: Iterable[int]) -> Shape:
        constants = dict(enumerate(self._constants.values(), self.own))
        return Shape(layout, self.names, self.header, tuple(ids), tuple(items), constants=constants)
