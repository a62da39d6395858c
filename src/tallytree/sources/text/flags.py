"""What a cell says about an item: true or false, in the spellings that files use."""

import re

TRUE = frozenset({"1", "true", "yes", "t", "y", "x"})
FALSE = frozenset({"0", "false", "no", "f", "n", "?", "", "nan", "na", "null"})
FLAG_NUMBER = re.compile(r"[01]([.,]0+)?(e\+0+)?")
# Only the sign of a quantity matters, so no locale has to be known.
NUMBER = re.compile(r"([-+−(]?) ?([\d.,]*\d[\d.,' \xa0\u202f]*)(?:[eE][-+]?\d+)?([-)]?)")


def is_flag(text: str) -> bool:
    lower = text.lower()
    return lower in TRUE or lower in FALSE or FLAG_NUMBER.fullmatch(lower) is not None


def is_number(text: str) -> bool:
    return text.isdecimal() or (len(text) < 64 and NUMBER.fullmatch(text) is not None)


def truth_of(text: str) -> bool | None:
    """A quantity is true above 0. None for a text that is neither a flag nor a number."""
    if (lower := text.lower()) in TRUE or lower in FALSE:
        return lower in TRUE
    if len(text) < 64 and (number := NUMBER.fullmatch(text)):
        sign, digits, trailing_sign = number.groups()
        return (
            sign in "+"
            and not trailing_sign
            and any(digit.isdecimal() and int(digit) for digit in digits)
        )
    return None


# What programs write for a missing value, when they do not leave the cell empty.
NULLS = ("nan", "NaN", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "<NA>", "NaT", "\\N")
