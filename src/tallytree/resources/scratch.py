"""A run's private folder on disk, which no crash leaves behind for long."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

import psutil

from tallytree.errors import InputError, LimitError
from tallytree.units import MIB, format_bytes

PREFIX = "tallytree-run-"
IN_MEMORY = {"tmpfs", "ramfs", "devtmpfs"}
# Left free, so that the disk is never filled to its last block on purpose.
HEADROOM = 4 * MIB


class Scratch:
    """The folder is locked while its run lives; any run sweeps the folders that are not."""

    def __init__(self, parent: str | None = None, limit: int | None = None) -> None:
        self.limit = limit
        self.peak = 0
        home = Path(parent).absolute() if parent else default_parent()
        try:
            home.mkdir(parents=True, exist_ok=True)
            sweep(home)
            self.folder, lock = _make_locked_folder(home)
        except OSError as error:
            raise InputError(
                f"Cannot use {home} for scratch files: {error.strerror}. Pass --scratch DIR."
            ) from None
        self.close = weakref.finalize(self, _remove, self.folder, lock, os.getpid())

    def subfolder(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.folder))

    def used(self) -> int:
        """Measure the folder, note the peak, and stop a run that has passed --max-scratch."""
        used = folder_bytes(self.folder)
        self.peak = max(self.peak, used)
        if self.limit is not None and used > self.limit:
            raise self._shortage(used, "this run")
        return used

    def room(self) -> int:
        """The bytes that may still be written."""
        free, used = shutil.disk_usage(self.folder).free - HEADROOM, self.used()
        return max(0, free if self.limit is None else min(free, self.limit - used))

    def require(self, size: int, purpose: str) -> None:
        if size > self.room():
            raise self._shortage(self.used() + size, purpose)

    def discard(self, folder: Path) -> None:
        self.peak = max(self.peak, folder_bytes(self.folder))
        shutil.rmtree(folder, ignore_errors=True)

    def _shortage(self, needed: int, purpose: str) -> LimitError:
        if self.limit is not None and needed > self.limit:
            cause = f"--max-scratch is {format_bytes(self.limit)}. Raise it"
        else:
            cause = f"{self.folder.parent} has less. Pass --scratch DIR on a larger disk"
        return LimitError(
            f"Scratch space for {purpose} comes to at least {format_bytes(needed)}, "
            f"and {cause}, or raise the threshold."
        )


def folder_bytes(folder: Path | str) -> int:
    total = 0
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):  # a task has just deleted it
                total += folder_bytes(entry.path) if entry.is_dir() else entry.stat().st_size
    return total


def default_parent() -> Path:
    """The first usual place that is on a disk: files in RAM would eat the memory that we spare."""
    mounts = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    for place in (tempfile.gettempdir(), "/var/tmp", "~/.cache", "~", "."):
        path = Path(os.path.expanduser(place)).resolve()
        kind = next((mounts[above] for above in (path, *path.parents) if above in mounts), "")
        if kind not in IN_MEMORY and os.access(path, os.W_OK):
            return path
    raise InputError("Found no writable folder on a disk for scratch files. Pass --scratch DIR.")


def sweep(home: Path) -> None:
    """Delete the folders of this user's runs that were killed."""
    for folder in home.glob(f"{PREFIX}*"):
        with suppress(OSError), open(folder / "lock", "r+b") as lock:
            if folder.lstat().st_uid == os.getuid():
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)


def _make_locked_folder(home: Path) -> tuple[Path, int]:
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=home))
    # The lock gets its name only once it is held, so a sweep cannot win it in between.
    lock = os.open(folder / "starting", os.O_CREAT | os.O_RDWR, 0o600)
    fcntl.flock(lock, fcntl.LOCK_EX)
    os.rename(folder / "starting", folder / "lock")
    return folder, lock


def _remove(folder: Path, lock: int, owner: int) -> None:
    if os.getpid() == owner:  # a forked child must not delete its parent's files
        shutil.rmtree(folder, ignore_errors=True)
    os.close(lock)
