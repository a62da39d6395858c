"""Take a folder for a store or a checkpoint: one writer at a time, and never someone else's."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tallytree.errors import InputError
from tallytree.resources.drafts import DRAFT_PREFIX
from tallytree.resources.system import open_folder_lock, sync_folder, try_lock


@contextmanager
def locked_folder(folder: Path, noun: str) -> Iterator[None]:
    """It is made if need be."""
    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            held.callback(os.close, lock := open_folder_lock(folder, DRAFT_PREFIX + "lock"))
        except OSError as error:
            raise InputError(f"Cannot use {folder} as a {noun}: {error.strerror}.") from None
        if not try_lock(lock):
            raise InputError(f"Another run is writing to the {noun} {folder}. Let it end.")
        yield


@contextmanager
def claim(folder: Path, marker: str, noun: str) -> Iterator[None]:
    """The folder must be new, empty, or hold the marker file. A new one left empty is removed."""
    new = [above for above in (folder, *folder.absolute().parents) if not above.exists()]
    with ExitStack() as held:
        held.enter_context(locked_folder(folder, noun))
        for made in new:
            sync_folder(made.parent)
        others = (name for name in os.listdir(folder) if not name.startswith(DRAFT_PREFIX))
        if not (folder / marker).is_file() and any(others):
            raise InputError(f"{folder} is not empty, and is not a {noun}. Name a new folder.")
        if not os.access(folder, os.W_OK):
            raise InputError(f"Cannot use {folder} as a {noun}: it is read-only.")
        try:
            yield
        finally:
            held.close()
            if new:
                with suppress(OSError):
                    folder.rmdir()
