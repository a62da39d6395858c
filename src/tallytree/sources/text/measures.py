"""The numbers and times that cells spell. What is neither gives NaN, or NaT."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.sources.text.decimals import short_decimals

CURRENCY = "$£€¥ \xa0"
PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
# Thousands marks, where they cannot be a decimal point.
GROUPED = re.compile(
    r"([-+]?[1-9]\d{0,2}(?:([,.' \xa0\u202f])\d{3})(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?"
)
THOUSANDS_OR_NOT = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
WEEKDAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"
NO_TIME = np.datetime64("NaT", "us")
EXACT, MOST_MOMENT = 2**53, 4 * 10**18  # the latter in nanoseconds is the year 2096


def number_of(text: str, decimal_comma: bool = False) -> float:
    """1,234 is read only with `decimal_comma`."""
    text = re.sub(f"^([-+]?)[{CURRENCY}]+", r"\1", text.replace("−", "-")).rstrip(CURRENCY)
    if THOUSANDS_OR_NOT.fullmatch(text) and not decimal_comma:
        return np.nan
    if PLAIN_NUMBER.fullmatch(pointed := text.replace(",", ".")):
        return number if np.isfinite(number := float(pointed)) else np.nan
    if grouped := GROUPED.fullmatch(text):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    return np.nan


def numbers_of(cells: Labels, decimal_comma: bool = False) -> Array:
    numbers = short_decimals(cells)
    if len(others := np.flatnonzero(np.isnan(numbers))):
        numbers[others] = _any_numbers(cells.take(others), decimal_comma)
    return numbers


def _any_numbers(cells: Labels, decimal_comma: bool) -> Array:
    texts = cells.texts()
    if cells.text.max(initial=0) <= ord("9"):
        with suppress(ValueError):
            return np.array(texts, float)
    return np.array([number_of(text, decimal_comma) for text in texts], float)


def in_order(numbers: Array, cells: Labels) -> Array:
    """Integers in the order of these numbers, also where a float cannot tell two counts apart."""
    sizes = np.nan_to_num(np.abs(numbers)).clip(max=MOST_MOMENT)
    keys, large = sizes.view(np.int64).copy(), np.flatnonzero(sizes >= EXACT)
    for at, text in zip(large.tolist(), cells.take(large).texts(), strict=True):
        exact = int(text.lstrip("+-")) if text.lstrip("+-").isdecimal() else int(sizes[at])
        keys[at] = int(np.float64(EXACT).view(np.int64)) + min(exact, MOST_MOMENT) - EXACT
    return np.where(numbers < 0, -keys, keys)


@lru_cache(4096)
def time_of(text: str, time_format: str | None) -> datetime | None:
    """ISO is always read. A bare number is a time only by the format."""
    with suppress(ValueError):
        if time_format:
            return datetime.strptime(text, time_format)
    with suppress(ValueError):
        if text[4:5] == "-":
            return datetime.fromisoformat(text + "-01" * (len(text) == 7))
    return None


def times_of(cells: Labels, time_format: str | None, *, in_utc: bool = False) -> Array:
    """As the clock showed them, unless they have zones and are wanted `in_utc`."""
    width = len(cells.text) // max(cells.size, 1)
    if width in (10, 16, 19) and not time_format and (np.diff(cells.offsets) == width).all():
        form = np.frombuffer(b"0000-00-00 00:00:00"[:width], np.uint8)
        table = cells.text.reshape(-1, width)
        digits = (table - form) <= 9 * (form == ord("0"))
        if (digits | (table == ord("T")) & (form == ord(" "))).all():
            with suppress(ValueError):
                return table.view(f"S{width}").ravel().astype(NO_TIME.dtype)
    times = (time_of(text, time_format) for text in cells.texts())
    if in_utc:
        times = (time.astimezone(UTC) if time and time.tzinfo else time for time in times)
    return np.array([time and time.replace(tzinfo=None) for time in times], NO_TIME.dtype)


def time_span(text: str, time_format: str | None) -> tuple[Array, bool] | None:
    """A time in the unit that it stands for, as a day or a month; and whether it has a zone."""
    if not (time := time_of(text, time_format)):
        return None
    unit = "us" if ":" in text or time.hour else "M" if len(text) == 7 and text[4] == "-" else "D"
    span = times_of(Labels.of([text]), time_format, in_utc=True).astype(f"M8[{unit}]")
    return span, time.tzinfo is not None


def periods_of(times: Array, period: str) -> tuple[list[str], Array]:
    """The names of some periods, and which of those each time is in."""
    unit = {"year": "Y", "quarter": "M", "month": "M", "hour": "h"}.get(period, "D")
    starts, which = np.unique(times.astype(f"M8[{unit}]"), return_inverse=True)
    return [
        _period(time, period) if time else "" for time in starts.astype("M8[us]").tolist()
    ], which


def _period(time: datetime, period: str) -> str:
    if period == "quarter":
        return f"{time.year:04}-Q{(time.month + 2) // 3}"
    if period == "weekday":
        return WEEKDAYS[time.weekday()]
    return time.strftime({"year": "%Y", "month": "%Y-%m", "week": "%G-W%V", "hour": "%H"}[period])
