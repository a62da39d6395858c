"""One writer at a time for a folder that the user names."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tallytree.errors import InputError


@contextmanager
def locked_folder(folder: Path, noun: str) -> Iterator[None]:
    """Makes the folder if need be. The system drops the lock if the process is killed."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"Cannot use {folder} as a {noun}: {error.strerror}.") from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another run is writing to the {noun} {folder}. Let it end."
            ) from None
        yield
    finally:
        os.close(lock)
