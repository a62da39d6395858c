"""The rules that `FrequentItemsets.rules` returns."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Iterator
from functools import cache
from typing import Any

from tallytree.api.results import Results
from tallytree.blocks.results import Rules
from tallytree.output.atomic import AnyPath
from tallytree.output.columns import column_names


class AssociationRules(Results[Rules]):
    """Iterating gives named tuples: antecedent, consequent, count, then each measure."""

    @property
    def measures(self) -> tuple[str, ...]:
        return self.listing.measures

    def __iter__(self) -> Iterator[Any]:
        return map(_rule_type(column_names(self.listing))._make, super().__iter__())

    def report(self, path: AnyPath, by: str = "lift") -> None:
        """Write one HTML page that works offline, with the rules that rank best by a measure."""
        from tallytree.output.report import Report

        Report(path, by, self.inputs).write(self.listing, self.run, self.stats, self.item_counts)


@cache
def _rule_type(names: tuple[str, ...]) -> Any:
    # Pickle cannot find a class that is made at run time by its name.
    members = {"__slots__": (), "__reduce__": lambda row: (_rule, (names, tuple(row)))}
    return type("Rule", (namedtuple("Rule", names),), members)


def _rule(names: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return _rule_type(names)._make(values)
