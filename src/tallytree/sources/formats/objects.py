"""Python objects as a source: a frame or matrix, an iterable of those, or one of baskets."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING, Any

import numpy as np

from tallytree.errors import InputError
from tallytree.options import Reading
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.sources.formats.cells import text_of
from tallytree.sources.formats.iterables import read_iterable
from tallytree.sources.spooler import Spooler

if TYPE_CHECKING:
    from tallytree.sources.formats.tables import Table

LEAST_POLARS = "2.2"


def read_object(source: Any, reading: Reading, spooler: Spooler) -> None:
    if _is_frame(source) or hasattr(source, "__arrow_c_stream__") and _library(source) != "pandas":
        _read_frames([source], reading, spooler)
    elif hasattr(source, "read") and _library(source) != "pandas":
        raise InputError("The source is an open file. Pass its path, or an iterable of baskets.")
    elif isinstance(source, Mapping):
        raise InputError("The source is a mapping. If its values are baskets, pass .values().")
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        rest = iter(source)
        first = list(islice(rest, 1))
        if first and _is_frame(first[0]):
            _read_frames(chain(first, rest), reading, spooler)
        else:
            total = len(source) if isinstance(source, Sized) else None
            read_iterable(chain(first, rest), total, reading, spooler)
    else:
        raise InputError(
            f"Cannot read a {type(source).__name__}. Pass a path, an iterable of baskets or of "
            "frames, a dataframe, an Arrow stream or a matrix."
        )


def _library(source: Any) -> str:
    """That of the class which it derives from, for a GeoDataFrame and the like."""
    libraries = [kind.__module__.partition(".")[0] for kind in type(source).__mro__]
    return next((name for name in libraries if name in ("pandas", "numpy", "scipy", "polars")), "")


def _is_frame(source: Any) -> bool:
    if (library := _library(source)) == "polars":
        return hasattr(type(source), "columns")
    if library:
        return library == "scipy" or getattr(source, "ndim", 0) == 2
    return hasattr(source, "__arrow_c_stream__") and hasattr(type(source), "columns")


def _read_frames(frames: Iterable[Any], reading: Reading, spooler: Spooler) -> None:
    from tallytree.sources.formats.chained import chained
    from tallytree.sources.formats.tables import read_table

    options = spooler.earlier.fill(reading) if spooler.earlier else reading
    tables = (table for frame in frames for table in _tables(frame, options, spooler.budget))
    with progress.stage("read"):
        for _, alike in groupby(tables, lambda table: list(table.columns)):
            read_table(chained(alike), reading, spooler)


def _tables(source: Any, reading: Reading, budget: Budget) -> Iterator[Table]:
    from tallytree.sources.formats.frames import Matrix, PandasFrame, SparseMatrix

    if (library := _library(source)) == "scipy":
        yield SparseMatrix(source, budget)
    elif library == "pandas" and source.ndim == 2:
        yield PandasFrame(source, reading)
    elif library == "numpy" and source.ndim == 2:
        yield Matrix(source if hasattr(source, "mask") else np.asarray(source))
    elif library == "polars" and hasattr(source, "collect_batches"):
        for frame in source.collect_batches():
            yield from _tables(frame, reading, budget)
    elif library == "polars" and not hasattr(source, "__arrow_c_stream__"):
        raise InputError(f"This needs Polars {LEAST_POLARS} or later. Upgrade it.")
    elif not hasattr(source, "__arrow_c_stream__") or library == "pandas":
        raise InputError(
            f"The source starts with a frame, and goes on with a {type(source).__name__}."
        )
    else:
        budget.load("pyarrow.compute", "parquet")
        from tallytree.sources.formats.arrow import ArrowTable

        yield ArrowTable(_exportable(source) if library == "polars" else source)


def _exportable(frame: Any) -> Any:
    """Polars has types that Arrow has not."""
    import polars

    if isinstance(frame, polars.Series):
        frame = frame.to_frame("items")
    for name, kind in frame.schema.items():
        if str(kind) in ("Int128", "UInt128"):
            frame = frame.with_columns(frame[name].cast(polars.String))
        elif kind == polars.Object:
            frame = frame.with_columns(polars.Series(name, list(map(text_of, frame[name]))))
    return frame
