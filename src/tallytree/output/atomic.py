"""Files that appear whole or not at all."""

import errno
import io
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO

from tallytree.errors import InputError, cannot_write
from tallytree.resources.drafts import draft_of
from tallytree.resources.system import is_in_use, open_file, reader_has_left, start_writing

AnyPath = str | os.PathLike[str]
COMPRESSED = (".gz", ".zst")
LONGEST_NAME = 255  # which Windows would not tell before the end
COMPRESSOR_BYTES = 2 << 20
WRITE_BEHIND_BYTES = 2 << 20
PASSED_ON = ("fileno", "isatty", "writable", "seekable", "seek", "tell")


@contextmanager
def whole_file(path: AnyPath, inputs: Iterable[AnyPath] = ()) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` only if the block ends well.

    A .gz or .zst suffix compresses it. `-`, a device and a pipe are written directly. A failed
    write raises RunError, except that BrokenPipeError passes.
    """
    path = Path(path).expanduser()
    check_target(path, inputs)
    with _stream(path) if is_stream(path) else draft_of(path) as descriptor:
        raw = _File(descriptor, path)
        try:
            with io.BufferedWriter(raw) as buffered, _compressing(buffered, path) as file:
                try:
                    yield file
                except BaseException:
                    # Flushing could block on a full pipe, or make a cut stream look whole.
                    raw.abandoned = True
                    raise
        finally:
            raw.close()


def check_target(path: AnyPath, inputs: Iterable[AnyPath] = ()) -> None:
    """Raise InputError unless `whole_file` can write there. Nothing is created."""
    path = Path(path).expanduser()
    try:
        descriptor = _descriptor(path)
        found = os.stat(path if descriptor is None else descriptor)
    except FileNotFoundError:
        found = None
    except OSError as error:
        raise _unusable(path, error.strerror) from None
    if found and stat.S_ISDIR(found.st_mode):
        raise _unusable(path, "it is a folder")
    if found and stat.S_ISREG(found.st_mode) and any(_holds(i, path, found) for i in inputs):
        raise _unusable(path, "it is one of the inputs")
    if found and descriptor is None and not os.access(path, os.W_OK):
        raise _unusable(path, "it is read-only")
    if not is_stream(path):
        if len(path.name) > LONGEST_NAME:
            raise _unusable(path, "its name is too long")
        if is_in_use(path):
            raise InputError(f"{path} is open in another program. Close it, or name another file.")
        folder = path.resolve().parent
        if not folder.is_dir():
            raise _unusable(path, f"there is no folder {folder}")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise _unusable(path, f"the folder {folder} is read-only")


def is_stream(path: Path) -> bool:
    """Whether the path is an open descriptor, a device or a pipe, which cannot be replaced."""
    return _descriptor(path) is not None or (path.exists() and not path.is_file())


def _descriptor(path: Path) -> int | None:
    if match := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", str(path)):
        return int(match[1])
    return {"-": 1, "/dev/stdout": 1, "/dev/stderr": 2}.get(str(path))


def _holds(source: AnyPath, path: Path, found: os.stat_result) -> bool:
    """Whether the source is that file under any name, or a folder that has it."""
    with suppress(OSError):
        if os.path.isdir(source):
            return path.resolve().is_relative_to(Path(source).resolve())
        return os.path.samestat(found, os.stat(0 if str(source) == "-" else source))
    return False


def _unusable(path: Path, reason: object) -> InputError:
    return InputError(f"Cannot write to {path}: {reason}. Name another output file.")


class _File(io.RawIOBase):
    abandoned, _unsynced = False, 0

    def __init__(self, descriptor: int, path: Path) -> None:
        # `open` knows a Windows console, which takes text and not bytes.
        self._raw = raw = open(descriptor, "wb", 0, closefd=False)  # noqa: SIM115
        vars(self).update({name: getattr(raw, name) for name in PASSED_ON})
        self._shown = "standard output" if str(path) == "-" else path

    def write(self, data: Any) -> int:
        self._unsynced += len(data)
        if self._unsynced > WRITE_BEHIND_BYTES:
            self._unsynced = 0
            start_writing(self.fileno())
        try:
            return len(data) if self.abandoned else self._raw.write(data)
        except OSError as error:
            if reader_has_left(error):
                raise BrokenPipeError(errno.EPIPE, error.strerror) from None
            raise cannot_write(self._shown, error.strerror) from None


def _compressing(file: BinaryIO, path: Path) -> AbstractContextManager[Any]:
    if path.suffix.lower() == ".gz":
        import gzip

        return gzip.GzipFile("", "wb", 3, file, mtime=0)
    if path.suffix.lower() == ".zst":
        from compression import zstd

        choose = zstd.CompressionParameter
        return zstd.ZstdFile(
            file, "w", options={choose.compression_level: 1, choose.checksum_flag: 1}
        )
    return nullcontext(file)


@contextmanager
def _stream(path: Path) -> Iterator[int]:
    sys.stdout.flush()
    shared = _descriptor(path)
    try:
        descriptor = open_file(path, os.O_WRONLY) if shared is None else os.dup(shared)
    except OSError as error:
        raise _unusable(path, error.strerror) from None
    try:
        yield descriptor
    finally:
        os.close(descriptor)
