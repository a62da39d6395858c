"""Every call that depends on the operating system.

Linux is asked through /proc, because psutil takes a quarter of what the least budget leaves free.
"""

import ctypes
import fcntl
import math
import mmap
import os
import re
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tallytree.units import MIB

TRIM_THRESHOLD, MMAP_THRESHOLD, ARENA_MAX = -1, -3, -8  # mallopt's parameters
SYNC_WRITE = 2
USUALLY_KEPT_BYTES = MIB
CGROUPS, CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
MOUNTS = Path("/proc/self/mounts")
LIBRARY = rb"(\w+)-(\w+) r-.p .*/(?:.*\.so[.\d]*|python[.\d]*)\n"
_libc = ctypes.CDLL(None)


def trim_heap() -> None:
    """Give freed memory back. Allocators other than glibc's are left as they are."""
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


def release_code() -> bool:
    """Unmap the libraries' pages, most of which served only their import. Whether that is possible.

    Those that are used again come back from the page cache.
    """
    regions = []
    with suppress(OSError):
        regions = _unwritten(*re.findall(b"(?m)^" + LIBRARY, Path("/proc/self/maps").read_bytes()))
    for start, stop in regions:
        _libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(stop - start), mmap.MADV_DONTNEED)
    return bool(regions)


@lru_cache(1)
def _unwritten(*mapped: object) -> list[tuple[int, int]]:
    """A page that the loader has changed must stay. This is slow to ask, so `mapped` is the key."""
    region = b"(?m)^" + LIBRARY + rb"(?s:.*?)Anonymous: +(\d+)(?s:.*?)Swap: +(\d+)"
    found = re.findall(region, Path("/proc/self/smaps").read_bytes())
    return [(int(start, 16), int(stop, 16)) for start, stop, *own in found if own == [b"0"] * 2]


def arena(size: int, *, huge_pages: bool = False) -> NDArray[np.uint8]:
    """Zeroed bytes that become resident only when touched, and leave as soon as dropped."""
    pages = mmap.mmap(-1, max(size, 1), flags=mmap.MAP_PRIVATE)
    if huge_pages and size > 2 * MIB:
        with suppress(AttributeError, OSError):  # only Linux has them
            pages.madvise(mmap.MADV_HUGEPAGE, MIB)
    return np.frombuffer(pages, np.uint8)


def _psutil() -> Any:
    return import_module("psutil")


def _stated(file: str, name: str) -> int:
    """In bytes, or 0 without /proc."""
    with suppress(OSError, IndexError):
        return int(Path("/proc", file).read_bytes().split(f"{name}:".encode())[1].split()[0]) * 1024
    return 0


def resident_bytes() -> int:
    return _stated("self/status", "VmRSS") or _psutil().Process().memory_info().rss


def peak_resident_bytes() -> int:
    # getrusage also counts the parent's pages from before exec, so Linux's own mark comes first.
    if peak := _stated("self/status", "VmHWM"):
        return peak
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def available_memory() -> int:
    """Also within each container round this process, where cached files count as free."""
    room = [_stated("meminfo", "MemAvailable") or _psutil().virtual_memory().available]
    for folder in _control_groups("memory"):
        for limit, used, cached in (
            ("memory.max", "memory.current", ("active_file", "inactive_file")),
            (
                "memory.limit_in_bytes",
                "memory.usage_in_bytes",
                ("total_active_file", "total_inactive_file"),
            ),
        ):
            with suppress(OSError, ValueError):  # absent, or "max"
                free = int((folder / limit).read_text()) - int((folder / used).read_text())
                figures = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                room.append(free + sum(int(figures.get(name, 0)) for name in cached))
    return max(0, min(room))


def usable_cores() -> int:
    """No more than a container's quota of processor time keeps busy."""
    cores = [
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    ]
    for folder in _control_groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = map(int, " ".join((folder / n).read_text() for n in names).split())
                cores += [math.ceil(quota / period)] * (quota > 0)
    return min(cores)


def _control_groups(controller: str) -> Iterator[Path]:
    """This process's own, and each one above it."""
    for line in CGROUPS.read_text().splitlines() if CGROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            inner = Path(group.lstrip("/"))
            yield from (CGROUP_ROOT / controllers / folder for folder in (inner, *inner.parents))


def try_lock(descriptor: int) -> bool:
    """The system drops the lock when the descriptor is closed, or the process is killed."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_own(path: Path) -> bool:
    return path.lstat().st_uid == os.getuid()


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_folder(folder: Path) -> None:
    """Make its entries last. Some file systems cannot, and a folder may be closed to reading."""
    with suppress(OSError):
        sync(folder)


def open_nameless(folder: Path) -> int | None:
    """A file that no kill can leave behind, where the system has those."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with suppress(OSError):
            return os.open(folder, os.O_WRONLY | os.O_TMPFILE, 0o666)
    return None


def give_name(descriptor: int, path: Path) -> None:
    # With a dir_fd, which an absolute path ignores, Python follows the link in /proc.
    os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)


def read_at(path: str, offset: int, target: memoryview) -> int:
    file = os.open(path, os.O_RDONLY)
    try:
        return os.preadv(file, [target], offset)
    finally:
        os.close(file)


def ask_ahead(descriptor: int, offset: int, size: int) -> None:
    """Have the system start to read these bytes in large requests, where it takes such hints."""
    with suppress(AttributeError, OSError):
        os.posix_fadvise(descriptor, offset, size, os.POSIX_FADV_WILLNEED)


def start_writing(descriptor: int) -> None:
    """Have the disk take what a file has so far, so that little is left for its sync."""
    with suppress(AttributeError):
        _libc.sync_file_range(descriptor, ctypes.c_int64(0), ctypes.c_int64(0), SYNC_WRITE)


def is_in_memory(folder: Path) -> bool:
    """Other systems keep no temporary folder in memory."""
    lines = MOUNTS.read_bytes().splitlines() if MOUNTS.exists() else []
    mounts = {
        Path(os.fsdecode(line.split()[1].replace(rb"\040", b" "))): line.split()[2].decode()
        for line in lines
    }
    kind = next((mounts[above] for above in (folder, *folder.parents) if above in mounts), "")
    return kind in ("tmpfs", "ramfs", "devtmpfs")
