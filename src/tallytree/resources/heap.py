"""Tell glibc's allocator when to give freed memory back. Other allocators are left as they are."""

import ctypes
from contextlib import suppress

from tallytree.units import MIB

TRIM_THRESHOLD, MMAP_THRESHOLD, ARENA_MAX = -1, -3, -8  # mallopt's parameters
USUALLY_KEPT_BYTES = MIB
_libc = ctypes.CDLL(None)


def trim_heap() -> None:
    with suppress(AttributeError):
        _libc.malloc_trim(0)


def use_one_heap() -> None:
    """A thread's own heap cannot be trimmed. Only the command line may decide this."""
    with suppress(AttributeError):
        _libc.mallopt(ARENA_MAX, 1)


def keep_freed(size: int = USUALLY_KEPT_BYTES) -> None:
    """Keep up to `size` freed bytes for reuse. This holds for the whole process."""
    with suppress(AttributeError):
        _libc.mallopt(TRIM_THRESHOLD, min(size, 1 << 30))
        _libc.mallopt(MMAP_THRESHOLD, min(size, 32 * MIB))
