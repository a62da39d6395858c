"""Labels from Python that are not text are spooled under keys that start with NUL."""

import sys
from collections.abc import Callable, Hashable
from numbers import Number
from typing import Any

import numpy as np

from tallytree.blocks.labels import Labels
from tallytree.errors import InputError

OBJECT = "\0~"  # after every number
COMPLEMENT = str.maketrans("0123456789", "9876543210")
OBJECT_BYTES = 250  # two dictionary entries and the headers of a key and of a small object


def is_absent(item: Any) -> bool:
    """None, and every kind of NaN."""
    if item is None or type(item).__name__ in ("NAType", "MaskedConstant"):
        return True
    return not isinstance(item, np.ndarray) and bool(item != item)


def number_key(number: int) -> str:
    """The same key as `pyitems.number_keys` writes."""
    digits = str(abs(number))
    if number < 0:
        return f"\0{chr(80 - len(digits))}{digits.translate(COMPLEMENT)}"
    return f"\0{chr(80 + len(digits))}{digits}"


def key_number(key: str) -> int:
    return int(key[2:]) if key[1] > "P" else -int(key[2:].translate(COMPLEMENT))


def shown(key: str) -> str:
    """A key as Python would print its label."""
    if key.startswith(OBJECT):
        return key.removeprefix(OBJECT)
    return str(key_number(key)) if key.startswith("\0") else repr(key)


class Keys:
    """Whole numbers are their own keys. Other objects are remembered, and `charge`d for.

    As in a set, 1, 1.0 and True are one label. It comes back as an int where types were mixed.
    """

    def __init__(self, charge: Callable[[int], None] = lambda size: None) -> None:
        self.number_types: set[type] = set()
        self._charge = charge
        self._keys: dict[Hashable, str] = {}
        self._objects: dict[str, Hashable] = {}

    @property
    def typed(self) -> bool:
        return bool(self.number_types or self._objects)

    @property
    def has_objects(self) -> bool:
        return bool(self._objects)

    def key_of(self, item: Any) -> str:
        """The empty string for no item."""
        if type(item) in (str, np.str_) and not item.startswith("\0"):
            return item
        if not isinstance(item, Hashable) and type(item).__name__ != "MaskedConstant":
            raise InputError(f"An item must be hashable, and this is a {type(item).__name__}.")
        if is_absent(item):
            return ""
        if (number := _whole_number(item)) is not None:
            self.number_types.add(type(item))
            return number_key(number)
        if item not in self._keys:
            plain = isinstance(item, str) and not item.startswith("\0")
            key = str.__str__(item) if plain else OBJECT + _spelling(item)
            if key in self._objects:
                key += f" #{len(self._objects)}"
            self._charge(OBJECT_BYTES + len(key) + sys.getsizeof(item))
            self._keys[item], self._objects[key] = key, item
        return self._keys[item]

    def restore(self, keys: Labels) -> Labels:
        """The labels with their own text, and as they went in."""
        whole = next(iter(self.number_types)) if len(self.number_types) == 1 else int
        objects = [
            self._objects[key]
            if key in self._objects
            else whole(key_number(key))
            if key.startswith("\0")
            else key
            for key in keys.texts()
        ]
        return Labels.of(map(str, objects))._replace(objects=objects)


def _whole_number(item: Any) -> int | None:
    if isinstance(item, Number | np.bool_) and not isinstance(item, complex | np.timedelta64):
        value: Any = item
        if -(2**63) <= float(min(max(value, -1e30), 1e30)) <= 2**63 and int(value) == value:
            return int(value)
    return None


def _spelling(item: Any) -> str:
    """The same for equal objects, as far as can be, so that a user's item finds its key."""
    if isinstance(item, tuple):
        return f"({', '.join(map(_spelling, item))})"
    if isinstance(item, frozenset):
        return f"{{{', '.join(sorted(map(_spelling, item)))}}}"
    return ascii(item.item() if isinstance(item, np.number | np.str_) else item)
