"""Read any source once, into a spool."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tallytree.blocks.spool import Spool
from tallytree.errors import InputError
from tallytree.options import RELABELLING, Reading, flag_name
from tallytree.resources.budget import Budget
from tallytree.sources.paths import partition_columns, source_names
from tallytree.sources.spooler import Spooler
from tallytree.sources.text.streams import name_of
from tallytree.units import plural


def read_source(source: Any, reading: Reading, budget: Budget) -> Spool:
    with Spooler(budget) as spooler:
        return spool_source(source, reading, spooler)


def spool_source(source: Any, reading: Reading, spooler: Spooler) -> Spool:
    spool = _as_spelt(source, reading, spooler)
    if reading.label is None and not any(getattr(reading, name) for name in RELABELLING):
        return spool
    from tallytree.sources.relabel.rewrite import relabelled

    return relabelled(spool, reading, spooler.binned, spooler.total.names, spooler.budget)


def _as_spelt(source: Any, reading: Reading, spooler: Spooler) -> Spool:
    if spooler.earlier:
        reading = replace(reading, missing=reading.missing or spooler.earlier.given.missing)
    noun = "sequence" if reading.ordered else "transaction"
    if paths := source_names(source):
        from tallytree.sources.files import read_files

        read_files(
            dict(zip(paths, partition_columns(source, paths), strict=True)), reading, spooler
        )
        return spooler.finish(
            name_of(Path(paths[0])) if len(paths) == 1 else plural(len(paths), "file"), noun
        )
    from tallytree.sources.formats.objects import read_object

    for name in ("sep", "encoding", "sheet"):
        if getattr(reading, name) is not None:
            raise InputError(f"{flag_name(name)} is for files, and the source is no path.")
    read_object(source, reading, spooler)
    return spooler.finish(f"the {type(source).__name__}", noun)
