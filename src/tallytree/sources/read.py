"""Read any source once, into a spool."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tallytree.blocks.spool import Spool
from tallytree.errors import InputError
from tallytree.options import Reading
from tallytree.resources.run import Run
from tallytree.sources.spooler import Spooler
from tallytree.sources.streams import STDIN, name_of
from tallytree.units import plural

# What other programs leave beside data: hidden files, Spark's markers, Office's lock files.
NOT_DATA = (".", "_", "~$")


def read_source(source: Any, reading: Reading, run: Run) -> Spool:
    with Spooler(run) as spooler:
        return spool_source(source, reading, spooler)


def spool_source(source: Any, reading: Reading, spooler: Spooler) -> Spool:
    if paths := _paths(source):
        from tallytree.sources.files import read_files

        read_files(paths, reading, spooler)
        return spooler.finish(name_of(paths[0]) if len(paths) == 1 else plural(len(paths), "file"))
    library = type(source).__module__.partition(".")[0]
    if library in ("pandas", "numpy", "scipy") or hasattr(source, "__arrow_c_stream__"):
        from tallytree.sources.frames import read_frame

        read_frame(source, reading, spooler)
    elif hasattr(source, "read"):
        raise InputError("The source is an open file. Pass its path, or an iterable of baskets.")
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        from tallytree.sources.iterables import read_iterable

        read_iterable(source, reading, spooler)
    else:
        raise InputError(
            f"Cannot read a {type(source).__name__}. Pass a path, an iterable of baskets, "
            "a dataframe, an Arrow stream or a matrix."
        )
    return spooler.finish(f"the {type(source).__name__}")


def source_files(source: Any) -> list[Path]:
    """The files that a source expands to; none for standard input and Python objects."""
    return [path for path in _paths(source) if path != STDIN]


def _paths(source: Any) -> list[Path]:
    several = isinstance(source, list | tuple)
    names = source if several else [source]
    if not all(isinstance(name, str | os.PathLike) for name in names):
        return []
    paths: list[Path] = []
    seen: dict[object, Path] = {}
    for name in names:
        if several and isinstance(name, str) and name != "-" and not os.path.exists(name):
            raise InputError(
                f"Cannot read {name[:200]}: no such file. Strings in a list are paths"
                " (from Python, a basket is a list of items, never one string)."
                if len(names) > 1 and not Path(name).suffix
                else f"Cannot read {name[:200]}: No such file or directory."
            )
        for path in _expand(name):
            status = None if path == STDIN else path.stat()
            identity = status and (status.st_dev, status.st_ino)
            if identity in seen:
                raise InputError(f"{name_of(path)} is given twice, so its rows would count twice.")
            seen[identity] = path
            paths.append(path)
    return paths


def _expand(name: str | os.PathLike[str]) -> list[Path]:
    if os.fspath(name) == "-":
        if sys.stdin is None:
            raise InputError("Cannot read standard input: it is closed.")
        return [STDIN]
    if not os.fspath(name):
        raise InputError("The path of the source is empty.")
    path = Path(os.path.expanduser(name))
    try:
        path.stat()
        if not os.access(path, os.R_OK):
            raise InputError(f"Cannot read {path}: Permission denied.")
        if not path.is_dir():
            return [path.absolute() if path == STDIN else path]
        inside = sorted(entry for entry in path.iterdir() if not entry.name.startswith(NOT_DATA))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    files = [
        file
        for entry in inside
        if not entry.is_dir() or (not entry.is_symlink() and any(entry.iterdir()))
        for file in _expand(entry)
    ]
    if not files:
        raise InputError(f"The folder {path} is empty: it holds no transactions.")
    return files
