"""Every call that depends on the operating system.

Linux is asked through /proc, because psutil takes a quarter of what the least budget leaves free.
"""

import ctypes
import errno
import math
import mmap
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tallytree.units import KIB, MIB

if TYPE_CHECKING:
    from subprocess import Popen

    import numpy as np
    from numpy.typing import NDArray

LINUX = sys.platform == "linux"
RELEASES_CODE = LINUX  # whether `release_code` can do anything
STOP_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    if hasattr(signal, name)
]
TRIM_THRESHOLD, MMAP_THRESHOLD, ARENA_MAX = -1, -3, -8  # mallopt's parameters
SYNC_WRITE = 2
USUALLY_KEPT_BYTES = MIB
CGROUPS, CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
MOUNTS = Path("/proc/self/mounts")
LIBRARY = rb"(\w+)-(\w+) r-.p .*/(?:.*\.so[.\d]*|python[.\d]*)\n"
CODE_PIECE = 128 * KIB
THREAD_HEAP_BYTES = 60 * MIB  # nearly all of one
POLL_SECONDS = 0.02
_one_heap = threading.Event()

if sys.platform == "win32":
    import msvcrt
    from ctypes import wintypes

    READ, WRITE, DELETE, SHARE_ALL = 1 << 31, 1 << 30, 1 << 16, 7
    CREATE_NEW, OPEN_EXISTING, OPEN_ALWAYS, DELETE_ON_CLOSE = 1, 3, 4, 1 << 26
    SHARING_VIOLATION, LOCK_VIOLATION = 32, 33
    _libc, _kernel = ctypes.CDLL("ucrtbase"), ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = ctypes.c_ssize_t

    def _opened(path: Path | str, access: int, creation: int, flags: int = 0) -> int:
        name, rights = os.fspath(path), wintypes.DWORD(access)
        handle = _kernel.CreateFileW(name, rights, SHARE_ALL, None, creation, flags, None)
        if handle == -1:
            error = ctypes.WinError(ctypes.get_last_error())
            error.filename = name
            raise error
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)

    def open_file(path: Path | str, flags: int, mode: int = 0o600) -> int:
        """Like os.open elsewhere: binary, and the file can be renamed or deleted while open."""
        access = READ | WRITE * bool(flags & (os.O_WRONLY | os.O_RDWR))
        creation = OPEN_ALWAYS if flags & os.O_CREAT else OPEN_EXISTING
        return _opened(path, access, CREATE_NEW if flags & os.O_EXCL else creation)

    def try_lock(descriptor: int) -> bool:
        """A lock keeps readers out too, so it is on a byte far beyond the file's end."""
        if _kernel.LockFile(wintypes.HANDLE(msvcrt.get_osfhandle(descriptor)), 0, 1 << 30, 1, 0):
            return True
        if (code := ctypes.get_last_error()) != LOCK_VIOLATION:
            raise ctypes.WinError(code)
        return False

    def open_folder_lock(folder: Path, name: str) -> int:
        """A folder cannot be locked, so a file stands in for as long as anyone has it open."""
        return _opened(folder / name, READ | WRITE, OPEN_ALWAYS, DELETE_ON_CLOSE)

    def is_in_use(path: Path) -> bool:
        try:
            os.close(_opened(path, DELETE, OPEN_EXISTING))
        except OSError as error:
            return error.winerror == SHARING_VIOLATION
        return False

    def is_own(path: Path) -> bool:
        """The folders of another user's runs cannot be entered."""
        return not (path.is_symlink() or path.is_junction())

    def reader_has_left(error: OSError) -> bool:
        return error.errno in (errno.EPIPE, errno.EINVAL) and not error.filename

    def _highest_resident() -> int:
        return _psutil().Process().memory_info().peak_wset

    def wait_for(child: Popen[bytes]) -> tuple[int, float, int]:
        """In a virtual environment, the interpreter is a child of the process that was started."""
        psutil, seconds, peak = _psutil(), dict[int, float](), 0
        while child.poll() is None:
            with suppress(psutil.Error):
                started = psutil.Process(child.pid)
                for own in (started, *started.children(recursive=True)):
                    seconds[own.pid] = sum(own.cpu_times()[:2])
                    peak = max(peak, own.memory_info().peak_wset)
            time.sleep(POLL_SECONDS)
        return child.returncode, sum(seconds.values()), peak

else:
    import fcntl
    import resource

    _libc = ctypes.CDLL(None)
    MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024

    def open_file(path: Path | str, flags: int, mode: int = 0o600) -> int:
        return os.open(path, flags, mode)

    def try_lock(descriptor: int) -> bool:
        """The system drops the lock when the descriptor is closed, or the process is killed."""
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def open_folder_lock(folder: Path, name: str) -> int:
        return os.open(folder, os.O_RDONLY)

    def is_in_use(path: Path) -> bool:
        """Whether another program has the file open, in a way that forbids replacing it."""
        return False

    def is_own(path: Path) -> bool:
        return path.lstat().st_uid == os.getuid()

    def reader_has_left(error: OSError) -> bool:
        """For an error in writing to a pipe."""
        return error.errno == errno.EPIPE

    def _highest_resident() -> int:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_BYTES

    def wait_for(child: Popen[bytes]) -> tuple[int, float, int]:
        """A child's exit status, seconds of processor time and peak resident size."""
        _, status, usage = os.wait4(child.pid, 0)
        seconds = usage.ru_utime + usage.ru_stime
        return os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss * MAXRSS_BYTES


def _linux_file(path: Path | str) -> bytes:
    """What the kernel says there, and nothing on any other system."""
    with suppress(OSError):
        return Path(path).read_bytes() if LINUX else b""
    return b""


def trim_heap() -> None:
    """Give freed memory back. Allocators other than glibc's are left as they are."""
    trim_thread_heap()
    with suppress(AttributeError):
        _libc.malloc_trim(0)


def trim_thread_heap() -> None:
    """glibc keeps the free top of a thread's own heap. So take that, and drop its pages."""
    on_main = threading.current_thread() is threading.main_thread()
    if _one_heap.is_set() or on_main or not hasattr(_libc, "malloc_trim"):
        return
    import numpy as np

    for piece in [np.empty(MIB, np.uint8) for _ in range(THREAD_HEAP_BYTES // MIB)]:
        start = piece.ctypes.data + -piece.ctypes.data % mmap.PAGESIZE
        _advise(start, MIB - mmap.PAGESIZE, mmap.MADV_DONTNEED)


def use_one_heap() -> None:
    """That wastes less than one for each thread. Only the command line may decide this."""
    with suppress(AttributeError):
        _libc.mallopt(ARENA_MAX, 1)
        _one_heap.set()


def keep_freed(size: int = USUALLY_KEPT_BYTES) -> None:
    """Keep up to `size` freed bytes for reuse. This holds for the whole process."""
    with suppress(AttributeError):
        _libc.mallopt(TRIM_THRESHOLD, min(size, 1 << 30))
        _libc.mallopt(MMAP_THRESHOLD, min(size, 32 * MIB))


def release_code() -> bool:
    """Unmap the libraries' pages, most of which served only their import. Whether that is possible.

    Those that are used again come back from the page cache.
    """
    regions = _unwritten(*re.findall(b"(?m)^" + LIBRARY, _linux_file("/proc/self/maps")))
    for start, stop in regions:
        # Linux maps a cached run of pages whole, up to 2M for one fault, if one mapping holds it.
        # The files of a fresh install lie in such runs. A flag of no consequence splits a mapping.
        for at in range(start + CODE_PIECE, stop - CODE_PIECE, 2 * CODE_PIECE):
            _advise(at, CODE_PIECE, mmap.MADV_DONTDUMP)
        _advise(start, stop - start, mmap.MADV_DONTNEED)
    return bool(regions)


def _advise(start: int, size: int, advice: int) -> None:
    _libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), advice)


@lru_cache(1)
def _unwritten(*mapped: object) -> list[tuple[int, int]]:
    """A page that the loader has changed must stay. This is slow to ask, so `mapped` is the key."""
    region = b"(?m)^" + LIBRARY + rb"(?s:.*?)Anonymous: +(\d+)(?s:.*?)Swap: +(\d+)"
    found = re.findall(region, _linux_file("/proc/self/smaps"))
    return [(int(start, 16), int(stop, 16)) for start, stop, *own in found if own == [b"0"] * 2]


def arena(size: int, *, huge_pages: bool = False) -> NDArray[np.uint8]:
    """Zeroed bytes that become resident only when touched, and leave as soon as dropped."""
    import numpy as np  # not before the command has set NumPy's threads

    pages = mmap.mmap(-1, max(size, 1), access=mmap.ACCESS_COPY)
    if huge_pages and size > 2 * MIB:
        with suppress(AttributeError, OSError):  # only Linux has them
            pages.madvise(mmap.MADV_HUGEPAGE, MIB)
    return np.frombuffer(pages, np.uint8)


def _psutil() -> Any:
    return import_module("psutil")


def _stated(file: str, name: str) -> int:
    """In bytes, or 0 without /proc."""
    with suppress(IndexError):
        return int(_linux_file(f"/proc/{file}").split(f"{name}:".encode())[1].split()[0]) * 1024
    return 0


def resident_bytes() -> int:
    return _stated("self/status", "VmRSS") or _psutil().Process().memory_info().rss


def peak_resident_bytes() -> int:
    # getrusage also counts the parent's pages from before exec, so Linux's own mark comes first.
    return _stated("self/status", "VmHWM") or _highest_resident()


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


@cache
def surely_cached_bytes() -> int:
    """Files of no more than this need not be asked for ahead."""
    return available_memory() // 16


def usable_cores() -> int:
    """No more than a container's quota of processor time keeps busy."""
    cores = [os.process_cpu_count() or 1]
    for folder in _control_groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = map(int, " ".join((folder / n).read_text() for n in names).split())
                cores += [math.ceil(quota / period)] * (quota > 0)
    return min(cores)


def _control_groups(controller: str) -> Iterator[Path]:
    """This process's own, and each one above it."""
    for line in os.fsdecode(_linux_file(CGROUPS)).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            inner = Path(group.lstrip("/"))
            yield from (CGROUP_ROOT / controllers / folder for folder in (inner, *inner.parents))


def processor_name() -> str:
    model = re.search(rb"model name\s*: (.*)", _linux_file("/proc/cpuinfo"))
    return model[1].decode() if model else import_module("platform").machine()


def sync(path: Path, flags: int = os.O_RDWR) -> None:
    descriptor = open_file(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_folder(folder: Path) -> None:
    """Make its entries last. Some file systems cannot, and a folder may be closed to reading."""
    with suppress(OSError):
        sync(folder, os.O_RDONLY)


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
    with open(path, "rb", 0, opener=open_file) as file:
        file.seek(offset)
        return file.readinto(target)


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
    mounts = {
        Path(os.fsdecode(line.split()[1].replace(rb"\040", b" "))): line.split()[2].decode()
        for line in _linux_file(MOUNTS).splitlines()
    }
    kind = next((mounts[above] for above in (folder, *folder.parents) if above in mounts), "")
    return kind in ("tmpfs", "ramfs", "devtmpfs")
