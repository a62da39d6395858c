"""The types of the keywords. `make keywords` writes this file from options.py."""

from collections.abc import Hashable, Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from os import PathLike
from typing import Any, Literal, TypedDict

Share = float | str | Fraction | Decimal
Column = str | int


class LimitOptions(TypedDict, total=False):
    memory: int | str | None
    workers: int | None
    scratch: str | PathLike[str] | None
    max_scratch: int | str | None


class ReadOptions(TypedDict, total=False):
    layout: Literal["baskets", "long", "onehot", "table"] | None
    id: Column | Iterable[Column] | None
    item: Column | None
    item_sep: str | None
    quantity: Column | None
    no_quantity: bool | None
    blank_ids: Literal["keep", "drop"] | None
    columns: str | Iterable[Column] | None
    drop_columns: str | Iterable[Column] | None
    where: str | Iterable[str] | None
    time_format: str | None
    weight: Column | None
    missing: str | Iterable[str] | None
    sep: str | None
    encoding: str | None
    sheet: str | None
    header: bool | None


class LoadOptions(LimitOptions, ReadOptions, total=False):
    segment_rows: int | None
    scheduler: str | None


class LabelOptions(TypedDict, total=False):
    label: Column | None
    labels: str | PathLike[str] | Mapping[Any, str] | None
    categories: str | PathLike[str] | Mapping[Any, str] | None
    bins: int | str | Iterable[int | str] | None
    value: Column | Iterable[Column] | None


class EvaluateOptions(ReadOptions, LabelOptions, total=False):
    group: Column | None
    period: Literal["year", "quarter", "month", "week", "weekday", "hour"] | None
    measures: str | Iterable[Column] | None


class FilterOptions(TypedDict, total=False):
    min_len: int | None
    max_len: int | None
    top: int | None
    by: str | None
    with_: Hashable | Iterable[Hashable] | None
    max_results: int | None


class MineOptions(LoadOptions, LabelOptions, FilterOptions, total=False):
    min_count: int | None
    kind: Literal["all", "closed", "maximal", "generators"] | None
    without: Hashable | Iterable[Hashable] | None
    without_matching: str | Iterable[str] | None
    checkpoint: str | PathLike[str] | None
    items_per_partition: int | None


class RuleOptions(FilterOptions, total=False):
    min_lift: Share | None
    antecedent: Hashable | Iterable[Hashable] | None
    consequent: Hashable | Iterable[Hashable] | None
    antecedent_from: str | Iterable[str] | None
    consequent_from: str | Iterable[str] | None
    max_antecedent: int | None
    max_consequent: int | None
    measures: str | Iterable[Column] | None
    non_redundant: bool | None
    significance: Share | None


class ChoiceOptions(RuleOptions, total=False):
    min_support: Share | None
    min_confidence: Share | None
    min_count: int | None
    without: Hashable | Iterable[Hashable] | None
    without_matching: str | Iterable[str] | None
    where: str | Iterable[str] | None


class BasketOptions(TypedDict, total=False):
    layout: Literal["baskets", "long", "onehot", "table"] | None
    id: Column | Iterable[Column] | None
    item: Column | None
    item_sep: str | None
    quantity: Column | None
    no_quantity: bool | None
    blank_ids: Literal["keep", "drop"] | None
    columns: str | Iterable[Column] | None
    drop_columns: str | Iterable[Column] | None
    where: str | Iterable[str] | None
    time_format: str | None
    label: Column | None
    labels: str | PathLike[str] | Mapping[Any, str] | None
    categories: str | PathLike[str] | Mapping[Any, str] | None
    bins: int | str | Iterable[int | str] | None
    missing: str | Iterable[str] | None
    sep: str | None
    encoding: str | None
    sheet: str | None
    header: bool | None


class SequenceOptions(TypedDict, total=False):
    layout: Literal["baskets", "long", "onehot", "table"] | None
    id: Column | Iterable[Column] | None
    item: Column | None
    item_sep: str | None
    quantity: Column | None
    no_quantity: bool | None
    blank_ids: Literal["keep", "drop"] | None
    columns: str | Iterable[Column] | None
    drop_columns: str | Iterable[Column] | None
    where: str | Iterable[str] | None
    time_format: str | None
    label: Column | None
    labels: str | PathLike[str] | Mapping[Any, str] | None
    categories: str | PathLike[str] | Mapping[Any, str] | None
    missing: str | Iterable[str] | None
    sep: str | None
    encoding: str | None
    sheet: str | None
    header: bool | None
    time: Column | None
    max_gap: int | None
    min_count: int | None
    min_len: int | None
    max_len: int | None
    top: int | None
    by: str | None
    without: Hashable | Iterable[Hashable] | None
    without_matching: str | Iterable[str] | None
    max_results: int | None
    min_lift: Share | None
    memory: int | str | None
    workers: int | None
    scratch: str | PathLike[str] | None
    max_scratch: int | str | None
    items_per_partition: int | None
    segment_rows: int | None
    scheduler: str | None


class MineRulesOptions(MineOptions, RuleOptions, total=False):
    pass
