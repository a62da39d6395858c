"""The files that a source names, and the columns that their folders' names hold."""

import glob
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tallytree.errors import InputError
from tallytree.sources.text.streams import STDIN, name_of

# What other programs leave beside data: hidden files, Spark's markers, Office's lock files.
NOT_DATA = (".", "_", "~$")
TABLE_FORMATS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}
NO_PARTITION = ("__HIVE_DEFAULT_PARTITION__", "NULL")


def source_files(source: Any) -> list[Path]:
    """The files that a source expands to; none for standard input and Python objects."""
    return list(map(Path, file_names(source)))


def file_names(source: Any) -> list[str]:
    return [name for name in source_names(source) if name != str(STDIN)]


def partition_columns(source: Any, paths: Sequence[str]) -> list[dict[str, str]]:
    """For each path, its folders that are named as `branch=north`, below what all names share."""
    names = [os.path.abspath(os.path.expanduser(name)) for name in _names(source)]
    try:
        shared = len(Path(os.path.commonpath(names)).parts)
    except ValueError:  # on different drives
        shared = 0
    folders = (os.path.abspath(path).split(os.sep)[shared:-1] for path in paths)
    pairs = ([folder.split("=", 1) for folder in own if "=" in folder] for own in folders)
    return [
        {_unquote(name): "" if value in NO_PARTITION else _unquote(value) for name, value in own}
        for own in pairs
    ]


def _unquote(text: str) -> str:
    from urllib.parse import unquote

    return unquote(text)


def _names(source: Any) -> Sequence[Any]:
    """A wildcard that no shell has expanded, as on Windows, stands for its matches."""
    given = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(name, str | os.PathLike) for name in given):
        return given
    return [match for name in given for match in _matches(os.path.expanduser(name)) or [name]]


def _matches(name: str) -> list[str]:
    return sorted(glob.glob(name)) if glob.has_magic(name) and not os.path.exists(name) else []


def source_names(source: Any) -> list[str]:
    """As text: there may be very many, and a path that was once used takes eight times the room."""
    names, several = _names(source), isinstance(source, list | tuple)
    if not all(isinstance(name, str | os.PathLike) for name in names):
        return []
    found: list[str] = []
    seen: set[object] = set()
    for name in names:
        if several and isinstance(name, str) and name != "-" and not os.path.exists(name):
            raise InputError(
                f"Cannot read {name[:200]}: no such file. Strings in a list are paths"
                " (from Python, a basket is a list of items, never one string)."
                if len(names) > 1 and not Path(name).suffix
                else f"Cannot read {name[:200]}: No such file or directory."
            )
        for path in map(Path, _expand(name)):
            status = None if path == STDIN else path.stat()
            identity = status and status.st_dev << 128 | status.st_ino
            if identity in seen:
                raise InputError(f"{name_of(path)} is given twice, so its rows would count twice.")
            seen.add(identity)
            found.append(str(path))
    return found


def _expand(name: str | os.PathLike[str]) -> list[str]:
    if os.fspath(name) == "-":
        if sys.stdin is None:
            raise InputError("Cannot read standard input: it is closed.")
        return [str(STDIN)]
    if not os.fspath(name):
        raise InputError("The path of the source is empty.")
    path = Path(os.path.expanduser(name))
    try:
        path.stat()
        if not os.access(path, os.R_OK):
            raise InputError(f"Cannot read {path}: Permission denied.")
        if not path.is_dir():
            return [str(path.absolute() if path == STDIN else path)]
        for mark, kind in TABLE_FORMATS.items():
            if any(path.glob(mark)):
                raise InputError(
                    f"{path} is a table in the {kind} format, whose files may hold rows that were "
                    "deleted since. Export its current rows, or from Python pass the Arrow stream "
                    "that its own library gives."
                )
        with os.scandir(path) as entries:
            inside = sorted((own.name, own.is_file()) for own in entries)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    files = []
    for entry, is_file in (
        (path / own, kind) for own, kind in inside if not own.startswith(NOT_DATA)
    ):
        if is_file:
            files.append(str(entry))
        elif not entry.is_dir() or (not entry.is_symlink() and any(entry.iterdir())):
            files += _expand(entry)
    if not files:
        raise InputError(f"The folder {path} is empty: it holds no transactions.")
    return files
