"""Take a folder for a store or a checkpoint: one writer at a time, and never someone else's."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tallytree.blocks.files import sync_folder
from tallytree.errors import InputError
from tallytree.resources.locks import locked_folder
from tallytree.store.manifest import draft_of


@contextmanager
def claim(folder: Path, marker: str, noun: str) -> Iterator[None]:
    """The folder must be new, empty, or hold the marker file. A new one left empty is removed."""
    new = [above for above in (folder, *folder.absolute().parents) if not above.exists()]
    with locked_folder(folder, noun):
        for made in new:
            sync_folder(made.parent)
        if not (folder / marker).is_file() and set(folder.iterdir()) - {draft_of(folder / marker)}:
            raise InputError(f"{folder} is not empty, and is not a {noun}. Name a new folder.")
        if not os.access(folder, os.W_OK):
            raise InputError(f"Cannot use {folder} as a {noun}: it is read-only.")
        try:
            yield
        finally:
            with suppress(OSError):
                draft_of(folder / marker).unlink(missing_ok=True)
                if new:
                    folder.rmdir()
