"""Every option, declared once for the Python API and the command line."""

import math
import os
import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import FrozenInstanceError, dataclass, field, fields
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from itertools import combinations, pairwise
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

from tallytree.errors import InputError
from tallytree.units import parse_bytes, parse_count

Parser = Callable[[Any], Any]
NO_ITEM_SEP = "none"
MOST_BINS = 1000
PERIODS = ("year", "quarter", "month", "week", "weekday", "hour")
# Reading options that are for one question, and so no part of a load.
FOR_EVALUATE = ("group", "period")
RELABELLING = ("labels", "categories", "bins")
NOT_FOR_BASKETS = ("weight", "value", *FOR_EVALUATE)  # that are wanted one by one
NOT_FOR_SEQUENCES = (
    *NOT_FOR_BASKETS,
    *("bins", "kind", "with_", "checkpoint", "measures", "non_redundant", "significance"),
    *("antecedent", "antecedent_from", "max_antecedent"),
    *("consequent", "consequent_from", "max_consequent"),
)
MINING_ONLY = ("checkpoint", "items_per_partition", "segment_rows")
NOT_FOR_LOADS = ("label", *RELABELLING, "value", *FOR_EVALUATE)


def option(metavar: str, help: str, parse: Parser = str, default: Any = None) -> Any:
    """Declare a field. A default of () makes it repeatable; an empty metavar makes it a flag."""
    return field(default=default, metadata={"metavar": metavar, "help": help, "parse": parse})


def flag_name(keyword: str) -> str:
    return "--" + keyword.rstrip("_").replace("_", "-")


def positive(value: int | str) -> int:
    if (count := parse_count(value)) < 1:
        raise InputError("must be at least 1.")
    return count


def share(value: float | str | Fraction) -> Fraction:
    """Read a fraction or a percentage exactly. A float stands for its shortest spelling."""
    if isinstance(value, Fraction):
        return value
    text = str(value).strip()
    try:
        number = Decimal(text.removesuffix("%"))
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite() or abs(number.adjusted()) > 30:
        raise InputError(f"{value!r} is not a fraction such as 0.05 or a percentage such as 5%.")
    return Fraction(number) / (100 if text.endswith("%") else 1)


def support(value: float | str | Fraction) -> Fraction:
    fraction, text = share(value), str(value).strip()
    if fraction > 0 and text.isdigit() and not isinstance(value, Fraction):
        readings = f"Write --min-count {text} for a number of transactions"
        if fraction <= 100:
            readings += f", or --min-support {text}% for a percentage"
        raise InputError(
            f"{text} is ambiguous. {readings}{' (1.0 is all).' * (fraction == 1) or '.'}"
        )
    if not 0 < fraction <= 1:
        raise InputError(f"{text} must be above 0 and at most 1.0 (100%); or pass --min-count.")
    return fraction


def confidence(value: float | str | Fraction) -> Fraction:
    if not 0 <= (fraction := share(value)) <= 1:
        raise InputError(f"{value} must be between 0 and 1, or a percentage such as 80%.")
    return fraction


def ratio(value: float | str | Fraction) -> Fraction:
    if (fraction := share(value)) < 0:
        raise InputError(f"{value} must not be negative.")
    return fraction


def user_path(value: str | os.PathLike[str]) -> str:
    return os.path.expanduser(value)


def one_of(*choices: str) -> Parser:
    def parse(value: str) -> str:
        if (choice := str(value).strip().lower()) not in choices:
            raise InputError(f"{value!r} is not one of {', '.join(choices)}.")
        return choice

    return parse


def several(value: Any) -> tuple[Any, ...]:
    """One value or a list of them."""
    return (
        tuple(value)
        if isinstance(value, Iterable) and not isinstance(value, str | bytes)
        else (value,)
    )


def comma_list(value: str | Iterable[Any]) -> tuple[Any, ...]:
    return (
        tuple(part.strip() for part in value.split(","))
        if isinstance(value, str)
        else several(value)
    )


def separator(value: str) -> str:
    text = {"\\t": "\t", "tab": "\t", "space": " "}.get(value.lower(), value)
    text = text.strip(" ") or text[:1]
    if not text or set(text) & set('"\r\n\0'):
        raise InputError(f"{value!r} must be some characters other than quotes, `tab` or `space`.")
    return text


def item_separator(value: str) -> str:
    if named := {NO_ITEM_SEP: NO_ITEM_SEP, "newline": "\n", "\n": "\n"}.get(value.lower()):
        return named
    if len((text := separator(value)).encode()) != 1:
        raise InputError(
            f"{value!r} must be one ASCII character, `tab`, `space`, `newline` or `none`."
        )
    return text


class Condition(NamedTuple):
    column: str
    operator: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Condition:
        parts = re.fullmatch(r"(?s)\s*(.+?)\s*(!=|<>|<=|>=|==?|<|>)\s*(?![<>=])(.*?)\s*", str(text))
        if not parts or parts[1][-1] in "<>=!":
            raise InputError(
                f"{text!r} is not COL OP VALUE, as in country=UK or 'date<2011-09-01'. "
                "OP is =, !=, <, <=, > or >=."
            )
        column, value = (re.sub(r"""(?s)^(['"])(.*)\1$""", r"\2", parts[at]) for at in (1, 3))
        return cls(column, {"==": "=", "<>": "!="}.get(parts[2], parts[2]), value)


def conditions(value: str | Iterable[str]) -> tuple[str, ...]:
    for text in (texts := several(value)):
        Condition.parse(text)
    return texts


class Bins(NamedTuple):
    """So many of about equal count, or those between the cuts. With no column, for all numbers."""

    column: str | None
    count_or_cuts: int | tuple[float, ...]

    @classmethod
    def parse(cls, text: str) -> Bins:
        column, _, rest = text.rpartition("=")
        if rest.strip().isdecimal() and 2 <= int(rest) <= MOST_BINS:
            return cls(column.strip() or None, int(rest))
        with suppress(ValueError):
            cuts = tuple(map(float, rest.strip().removesuffix(",").split(",")))
            rising = all(a < b for a, b in pairwise([-math.inf, *cuts, math.inf]))
            if column.strip() and rising and not rest.strip().isdecimal():
                return cls(column.strip(), cuts)
        raise InputError(
            f"{text!r} is not N, COL=N or COL=18,30,65. N is from 2 to {MOST_BINS:,}, cuts ascend, "
            "and a single cut takes a comma after it."
        )


def bin_choices(value: Any) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        value = [
            f"{column}={own}" if isinstance(own, int) else f"{column}={','.join(map(str, own))},"
            for column, own in value.items()
        ]
    texts = tuple(map(str, several(value)))
    if len({Bins.parse(text).column for text in texts}) < len(texts):
        raise InputError("is given twice for the same columns.")
    return texts


def code_table(value: Any) -> Any:
    """A path, or from Python a mapping."""
    return (
        tuple(value.items())
        if hasattr(value, "items")
        else value
        if isinstance(value, tuple)
        else user_path(value)
    )


def patterns(value: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(map(str, several(value)))


def level(value: float | str | Fraction) -> Fraction:
    if not 0 < (fraction := share(value)) < 1:
        raise InputError(f"{value} must be between 0 and 1, as 0.05 is.")
    return fraction


@dataclass_transform(kw_only_default=True, frozen_default=True)
class OptionGroup:
    """Each subclass is a frozen dataclass. They share methods, which are slow to generate."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        dataclass(cls, init=False, repr=False, eq=False)

    def __init__(self, **given: Any) -> None:
        for spec in fields(self):
            value = given.pop(spec.name, None)
            try:
                value = spec.default if value is None else spec.metadata["parse"](value)
            except InputError as error:
                raise InputError(f"{flag_name(spec.name)}: {error.message}") from None
            vars(self)[spec.name] = value
        if given:
            raise TypeError(f"{type(self).__name__} has no option {given.popitem()[0]!r}")
        self._check()

    def _check(self) -> None:
        """Refuse options that do not go together."""

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(name)

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({values})"

    @classmethod
    def take(cls, keywords: dict[str, Any]) -> Self:
        """Build the group from the keywords that belong to it, and remove those."""
        return cls(**{f.name: keywords.pop(f.name) for f in fields(cls) if f.name in keywords})


def refuse_shared(*named: tuple[str, Iterable[Hashable]]) -> None:
    """For options that no result can meet with one item."""
    for (first, items), (second, others) in combinations(named, 2):
        if shared := set(items).intersection(others):
            raise InputError(
                f"{first} and {second} both name {shared.pop()!r}, so nothing can pass."
            )


class Reading(OptionGroup):
    """Reading"""

    keyed: ClassVar[bool] = False
    ordered: ClassVar[bool] = False

    layout: str | None = option(
        "baskets|long|onehot|table",
        "How rows hold transactions. Worked out where it is plain.",
        one_of("baskets", "long", "onehot", "table"),
    )
    id: tuple[str | int, ...] = option("COL", "The transaction's key; may repeat.", several, ())
    item: str | int | None = option("COL", "The column that holds the item.", lambda col: col)
    item_sep: str | None = option(
        "CHAR", "Splits a cell that holds a whole basket; `none` keeps it whole.", item_separator
    )
    quantity: str | int | None = option(
        "COL", "Leave out lines at 0 or below; found by its usual name.", lambda col: col
    )
    no_quantity: bool = option("", "Count returned and zero lines too.", bool, False)
    blank_ids: str | None = option(
        "keep|drop", "What an empty part of a key means.", one_of("keep", "drop")
    )
    columns: tuple[str | int, ...] | None = option("A,B", "Read only these columns.", comma_list)
    drop_columns: tuple[str | int, ...] | None = option("A,B", "Read all but these.", comma_list)
    where: tuple[str, ...] = option(
        "'COL OP VALUE'", "Only such rows; OP is = != < <= > or >=. May repeat.", conditions, ()
    )
    time_format: str | None = option("FORMAT", "How times are spelt, such as %d/%m/%Y %H:%M.")
    weight: str | int | None = option(
        "COL", "Each basket stands for so many transactions.", lambda col: col
    )
    value: tuple[str | int, ...] = option(
        "COL", "Sum this over each result's lines; repeat it to multiply.", several, ()
    )
    label: str | int | None = option("COL", "Show each item's name from here.", lambda col: col)
    labels: Any = option("FILE", "Show names from a file of code and name.", code_table)
    categories: Any = option(
        "FILE", "Mine categories, from a file of item and category.", code_table
    )
    bins: tuple[str, ...] = option(
        "N|COL=N|COL=CUTS", "Turn a table's numbers into intervals; may repeat.", bin_choices, ()
    )
    group: str | int | None = option("COL", "Count each group on its own.", lambda col: col)
    period: str | None = option("|".join(PERIODS), "Group times by this.", one_of(*PERIODS))
    missing: tuple[str, ...] = option("TEXT", "Text that means no item; may repeat.", several, ())
    sep: str | None = option("TEXT", "The separator, such as ; or ::, or tab or space.", separator)
    encoding: str | None = option("NAME", "The text's encoding; UTF-8 unless given.")
    sheet: str | None = option("NAME", "The sheet, where a workbook has several.")
    header: bool | None = option("", "Whether the first row names the columns.", bool)

    def _check(self) -> None:
        if self.quantity is False:
            vars(self).update(quantity=None, no_quantity=True)
        if self.no_quantity and self.quantity is not None:
            raise InputError("Pass --quantity or --no-quantity, not both.")
        for group in (("label", "labels", "categories"), ("columns", "drop_columns")):
            if len(given := [name for name in group if getattr(self, name) is not None]) > 1:
                raise InputError(f"Pass {flag_name(given[0])} or {flag_name(given[1])}, not both.")
        if self.period and self.group is None:
            raise InputError("--period needs --group COL, the column that holds the times.")
        if self.time_format and not (self.period or self.where or "time" in self.side_columns):
            raise InputError("--time-format is for --time, --period or --where.")

    @property
    def conditions(self) -> list[Condition]:
        return list(map(Condition.parse, self.where))

    @property
    def side_columns(self) -> dict[str, tuple[str | int, ...]]:
        """Those that say something about a row, and hold no items, by their option."""
        single = {name: getattr(self, name) for name in ("weight", "label", "group")}
        named = {name: (column,) for name, column in single.items() if column is not None}
        return named | ({"value": self.value} if self.value else {})


class KeyedReading(Reading):
    """Keeps the key of each transaction, and their order."""

    keyed = True


class SequenceReading(Reading):
    """Reading"""

    ordered = True  # so rows keep their order and their repeats

    time: str | int | None = option("COL", "When; equal times make one step.", lambda col: col)

    @property
    def side_columns(self) -> dict[str, tuple[str | int, ...]]:
        return super().side_columns | ({} if self.time is None else {"time": (self.time,)})


class SequenceQuery(OptionGroup):
    """Sequences"""

    max_gap: int | None = option("K", "Each step at most K after the one before.", positive)


class ItemsetQuery(OptionGroup):
    """Itemsets"""

    min_support: Fraction | None = option("S", "Threshold as 0.01 or 1%.", support)
    min_count: int | None = option("N", "Threshold as a number of transactions.", positive)
    kind: str = option(
        "all|closed|maximal|generators",
        "Which frequent itemsets.",
        one_of("all", "closed", "maximal", "generators"),
        "all",
    )
    min_len: int = option("K", "At least K items.", positive, 1)
    max_len: int | None = option("K", "At most K items.", positive)
    top: int | None = option("K", "Only the best K.", positive)
    by: str | None = option("MEASURE", "What the best are ranked by; support unless given.")
    with_: tuple[Hashable, ...] = option("ITEM", "Must hold ITEM; may repeat.", several, ())
    without: tuple[Hashable, ...] = option("ITEM", "Take ITEM out; may repeat.", several, ())
    without_matching: tuple[str, ...] = option(
        "PATTERN", "Take out the items that match, as POST*; may repeat.", patterns, ()
    )
    max_results: int = option("N", "Stop if there would be more results.", positive, 10**9)

    def _check(self) -> None:
        if self.min_support is not None and self.min_count is not None:
            raise InputError("Pass --min-support or --min-count, not both.")
        if self.max_len is not None and self.min_len > self.max_len:
            raise InputError(f"--min-len {self.min_len} is above --max-len {self.max_len}.")
        refuse_shared(("--with", self.with_), ("--without", self.without))
        if len(set(self.with_)) > (self.max_len or math.inf):
            raise InputError(f"--with names more items than --max-len {self.max_len} allows.")

    @property
    def has_threshold(self) -> bool:
        return self.min_support is not None or self.min_count is not None

    def least_count(self, transactions: int) -> int:
        """The ceiling of the exact product, so that 0.07 of 100 rows is 7."""
        if self.min_support is None:
            return self.min_count or 1
        return max(1, math.ceil(self.min_support * transactions))


class RuleQuery(OptionGroup):
    """Rules"""

    min_confidence: Fraction | None = option("C", "As 0.8 or 80%.", confidence)
    min_lift: Fraction | None = option("X", "Only rules with at least this lift.", ratio)
    antecedent: tuple[Hashable, ...] = option("ITEM", "On the left; may repeat.", several, ())
    consequent: tuple[Hashable, ...] = option("ITEM", "On the right; may repeat.", several, ())
    antecedent_from: tuple[str, ...] = option(
        "PATTERN", "Every item on the left matches; may repeat.", patterns, ()
    )
    consequent_from: tuple[str, ...] = option(
        "PATTERN", "Every item on the right matches, as income=*; may repeat.", patterns, ()
    )
    max_antecedent: int | None = option("K", "At most K items on the left.", positive)
    max_consequent: int | None = option("K", "At most K items on the right.", positive)
    measures: tuple[str, ...] | None = option("A,B", "Further measures, or `all`.", comma_list)
    non_redundant: bool = option("", "Drop rules no better than a more general one.", bool, False)
    significance: Fraction | None = option(
        "ALPHA", "Only rules whose every item helps by more than chance, as at 0.05.", level
    )


class Resources(OptionGroup):
    """Resources"""

    memory: int | None = option(
        "SIZE", "Peak memory; half of what is free unless given.", parse_bytes
    )
    workers: int | None = option("N", "Threads; as many as cores and memory allow.", positive)
    scratch: str | None = option("DIR", "Where temporary files go.", user_path)
    max_scratch: int | None = option("SIZE", "The most disk space for them.", parse_bytes)
    checkpoint: str | None = option("DIR", "Keep finished partitions here, to resume.", user_path)
    items_per_partition: int | None = option("N", "Overrides the planner.", positive)
    segment_rows: int | None = option("N", "Overrides the planner.", positive)
    scheduler: str | None = option("ADDRESS", "Run on this Dask cluster.")
