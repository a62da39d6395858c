"""The types of the keywords. `make keywords` writes this file from options.py."""

from collections.abc import Hashable, Iterable
from decimal import Decimal
from fractions import Fraction
from os import PathLike
from typing import Literal, TypedDict

Share = float | str | Fraction | Decimal
Column = str | int


class LimitOptions(TypedDict, total=False):
    memory: int | str | None
    workers: int | None
    scratch: str | PathLike[str] | None
    max_scratch: int | str | None


class LoadOptions(LimitOptions, total=False):
    layout: Literal["baskets", "long", "onehot", "table"] | None
    id: Column | Iterable[Column] | None
    item: Column | None
    item_sep: str | None
    quantity: Column | None
    no_quantity: bool | None
    blank_ids: Literal["keep", "drop"] | None
    columns: str | Iterable[Column] | None
    missing: str | Iterable[str] | None
    sep: str | None
    encoding: str | None
    sheet: str | None
    header: bool | None
    segment_rows: int | None
    scheduler: str | None


class FilterOptions(TypedDict, total=False):
    min_len: int | None
    max_len: int | None
    top: int | None
    with_: Hashable | Iterable[Hashable] | None
    max_results: int | None


class MineOptions(LoadOptions, FilterOptions, total=False):
    min_count: int | None
    kind: Literal["all", "closed", "maximal", "generators"] | None
    without: Hashable | Iterable[Hashable] | None
    checkpoint: str | PathLike[str] | None
    items_per_partition: int | None


class RuleOptions(FilterOptions, total=False):
    min_lift: Share | None
    antecedent: Hashable | Iterable[Hashable] | None
    consequent: Hashable | Iterable[Hashable] | None
    max_antecedent: int | None
    max_consequent: int | None
    measures: str | Iterable[Column] | None
    non_redundant: bool | None
    by: str | None


class MineRulesOptions(MineOptions, RuleOptions, total=False):
    pass
