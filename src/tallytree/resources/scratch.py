"""A run's private folder, which no crash leaves behind for long, and the count of its bytes."""

import os
import shutil
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from tallytree.errors import InputError, ScratchError
from tallytree.resources.sizes import scratch_allowance
from tallytree.resources.system import is_in_memory, is_own, open_file, try_lock
from tallytree.units import KIB, MIB, format_bytes

PREFIX = "tallytree-run-"
LOCK, LIMIT = "lock", "limit-"
# Left free, so that the disk is never filled to its last block on purpose.
HEADROOM = 4 * MIB
UNLOCKED_SECONDS = 60  # after which a folder without a lock is no run that is just starting


class Ledger:
    """The one count that every writer draws from before it writes.

    Deleting is not counted, so the count is an upper bound. The folder is measured when that
    bound passes the limit or makes a new peak, and in between where other processes write too.
    """

    def __init__(self, folder: Path, limit: int | None, *, alone: bool = True) -> None:
        self.folder, self.limit = folder, limit
        self.peak = self.text_bytes = 0  # the latter of the source, as far as is known
        self._alone, self._left, self._lock = alone, 0, threading.Lock()

    def draw(self, size: int) -> None:
        with self._lock:
            if size > self._left:
                used = self.used() + size
                if (room := self._room(used)) < 0:
                    raise self.shortage(used, "this run")
                self.peak = max(self.peak, used)
                step = max(self.peak - used + self.peak // 32, 64 * KIB)
                most = max(256 * MIB, used // 16)  # measuring takes longer as the files grow many
                self._left = size + min(step, room if self._alone else room // 32, most)
            self._left -= size

    def used(self) -> int:
        used = folder_bytes(self.folder)
        self.peak = max(self.peak, used)
        return used

    def room(self) -> int:
        """The bytes that may still be written."""
        return max(0, self._room(self.used()))

    def _room(self, used: int) -> int:
        free = shutil.disk_usage(self.folder).free - HEADROOM
        return free if self.limit is None else min(free, self.limit - used)

    def shortage(self, needed: int, purpose: str) -> ScratchError:
        cause = f"{self.folder.parent} has less. Pass --scratch DIR on a larger disk"
        if self.limit is not None and needed > self.limit:
            enough = -(-(scratch_allowance(self.text_bytes) + 3 * needed) // MIB)
            cause = f"--max-scratch is {format_bytes(self.limit)}. Pass --max-scratch {enough}M"
        return ScratchError(
            f"Scratch space for {purpose} comes to at least {format_bytes(needed)}, "
            f"and {cause}, or raise the threshold."
        )


_ledgers: weakref.WeakValueDictionary[str, Ledger] = weakref.WeakValueDictionary()


def ledger_of(path: Path | str) -> Ledger | None:
    """That of the run whose folder holds the path. A cluster's worker keeps one of its own."""
    above, prefix, rest = os.fspath(path).rpartition(os.sep + PREFIX)
    if not prefix:
        return None
    folder = above + prefix + rest.partition(os.sep)[0]
    return _ledgers.get(folder) or _remote_ledger(folder)


@lru_cache(4)
def _remote_ledger(folder: str) -> Ledger | None:
    for note in Path(folder).glob(f"{LIMIT}*"):
        return Ledger(Path(folder), int(note.name.removeprefix(LIMIT)), alone=False)
    return None


class Scratch(Ledger):
    """The folder is locked while its run lives; any run sweeps the folders that are not."""

    def __init__(self, parent: str | None = None, limit: int | None = None) -> None:
        home = Path(parent).absolute() if parent else default_parent()
        try:
            home.mkdir(parents=True, exist_ok=True)
            sweep(home)
            folder, lock = _make_locked_folder(home)
            self._owner = os.getpid()
            self.close = weakref.finalize(self, _close, folder, lock, self._owner)
            if limit is not None:
                (folder / f"{LIMIT}{limit}").touch()
        except OSError as error:
            raise InputError(
                f"Cannot use {home} for scratch files: {error.strerror}. Pass --scratch DIR."
            ) from None
        super().__init__(folder, limit)
        _ledgers[str(folder)] = self

    def subfolder(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.folder))

    def spare(self) -> int:
        """What work that can be done in more parts should keep within."""
        return min(scratch_allowance(self.text_bytes) - self.used(), self.room() // 2)

    @property
    def measured_bytes(self) -> int:
        """Results that do not fit are measured this far, which takes some seconds at most."""
        return 256 * MIB + 2 * (self.limit or 0)

    def no_room(self, results: str, size: int, advice: str, *, known: bool) -> ScratchError:
        """For results of `size` bytes, or of more unless that is `known`."""
        if self.limit is None or self.room() < self.limit - self.used():
            remedy = "pass --scratch DIR on a larger disk"
        elif known:
            enough = scratch_allowance(self.text_bytes) + self.peak + 9 * size // 4
            remedy = f"pass --max-scratch {-(-enough // MIB)}M"
        else:
            remedy = "leave out --max-scratch"
        need = f"{'up to' if known else 'more than'} {format_bytes(size)}"
        return ScratchError(f"The {results} need {need} of scratch space. {advice}; or {remedy}.")

    def require(self, size: int, purpose: str) -> None:
        if size > self.room():
            raise self.shortage(self.used() + size, purpose)

    def discard(self, folder: Path) -> None:
        if os.getpid() == self._owner:
            shutil.rmtree(folder, ignore_errors=True)


def folder_bytes(folder: Path | str) -> int:
    """Tasks delete files meanwhile. Windows has several errors for that, and stale listings."""
    total = 0
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                total += folder_bytes(entry.path) if entry.is_dir() else os.stat(entry).st_size
    return total


def default_parent() -> Path:
    """The first usual place that is on a disk: files in RAM would eat the memory that we spare."""
    for place in (tempfile.gettempdir(), "/var/tmp", "~/.cache", "~", "."):
        path = Path(os.path.expanduser(place)).resolve()
        if os.access(path, os.W_OK) and not is_in_memory(path):
            return path
    raise InputError("Found no writable folder on a disk for scratch files. Pass --scratch DIR.")


def sweep(home: Path) -> None:
    """Delete the folders of this user's runs that were killed."""
    for folder in home.glob(f"{PREFIX}*"):
        with suppress(OSError):
            if not is_own(folder):
                continue
            if not (folder / LOCK).exists():
                if time.time() > folder.stat().st_mtime + UNLOCKED_SECONDS:
                    shutil.rmtree(folder)
                continue
            with open(folder / LOCK, "r+b", opener=open_file) as lock:
                if try_lock(lock.fileno()):
                    _remove(folder, lock.close)


def _make_locked_folder(home: Path) -> tuple[Path, int]:
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=home))
    # The lock gets its name only once it is held, so a sweep cannot win it in between.
    lock = open_file(folder / "starting", os.O_CREAT | os.O_RDWR)
    try_lock(lock)
    os.rename(folder / "starting", folder / LOCK)
    return folder, lock


def _remove(folder: Path, unlock: Callable[[], None]) -> None:
    """The lock goes last, so that the next run sweeps whatever an interruption leaves."""
    try:
        for entry in folder.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry, ignore_errors=True)
            elif entry.name != LOCK:
                entry.unlink(missing_ok=True)
    finally:
        unlock()
    shutil.rmtree(folder, ignore_errors=True)


def _close(folder: Path, lock: int, owner: int) -> None:
    if os.getpid() != owner:  # a forked child must not delete its parent's files
        return os.close(lock)
    with suppress(OSError):
        return _remove(folder, partial(os.close, lock))
