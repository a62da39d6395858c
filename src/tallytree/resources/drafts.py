"""The one way in which a file appears whole or not at all, also if the power fails."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tallytree.errors import cannot_write
from tallytree.resources.system import give_name, open_file, open_nameless, sync_folder, try_lock

DRAFT_PREFIX = ".tallytree-draft-"
LOCKING_SECONDS = 60


@contextmanager
def draft_of(path: Path) -> Iterator[int]:
    """A file with no name if the system has those, else a locked one that a later run sweeps."""
    target = path.resolve()
    draft = target.with_name(DRAFT_PREFIX + os.urandom(8).hex())
    _sweep(target.parent)
    descriptor = open_nameless(target.parent)
    nameless = descriptor is not None
    if descriptor is None:
        descriptor = open_file(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    try:
        with suppress(OSError):  # a file system without locks is never swept either
            try_lock(descriptor)
        with suppress(OSError):  # a private file stays private
            os.chmod(descriptor, target.stat().st_mode & 0o777)
        yield descriptor
        try:
            os.fsync(descriptor)
            if nameless:
                give_name(descriptor, draft)
            os.replace(draft, target)
        except OSError as error:
            raise cannot_write(path, error.strerror) from None
        sync_folder(target.parent)
    finally:
        draft.unlink(missing_ok=True)
        os.close(descriptor)


def write_whole(path: Path, data: bytes) -> None:
    with draft_of(path) as descriptor, open(descriptor, "wb", closefd=False) as file:
        file.write(data)


def _sweep(folder: Path) -> None:
    """Delete the drafts of runs that were killed. A new, empty one may be about to be locked."""
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.startswith(DRAFT_PREFIX):
                with suppress(OSError), open(folder / name, "r+b", opener=open_file) as draft:
                    stat = os.fstat(draft.fileno())
                    settled = stat.st_size or time.time() - stat.st_mtime > LOCKING_SECONDS
                    if settled and try_lock(draft.fileno()):
                        os.unlink(folder / name)
