"""Append a source to a store. A load is one new file, and no older file ever changes."""

import os
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from tallytree.blocks.environment import Environment
from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.spool import Spool
from tallytree.errors import InputError, cannot_write
from tallytree.labels.counting import most_common
from tallytree.options import Reading
from tallytree.ptree.segments import sorted_chunks
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.resources.system import sync
from tallytree.sources.paths import source_files
from tallytree.sources.read import spool_source
from tallytree.sources.spooler import Spooler
from tallytree.store import layout
from tallytree.store.fingerprints import file_checksum, rows_fingerprint
from tallytree.store.folders import claim
from tallytree.store.manifest import MANIFEST, Load, is_store, read_manifest, write_manifest
from tallytree.store.order_ids import OrderIds
from tallytree.store.readings import precedent_of, refuse_other_labels, stored_form

AGAIN = "Pass --again if its rows should count twice."


def append(
    source: Any,
    folder: Path,
    reading: Reading,
    budget: Budget,
    *,
    again: bool,
    new_orders: bool,
    segment_rows: int | None,
) -> list[Load]:
    """Returns all the store's loads."""
    if is_store(source):
        raise InputError("The source is a store itself. Load the files that it was made from.")
    files = [path for path in source_files(source) if path.is_file()]
    with claim(folder, MANIFEST, "store"), closing(layout.LoadFiles(folder)) as stored:
        loads = read_manifest(folder) if is_store(folder) else []
        sources = [
            {"name": path.name, "bytes": path.stat().st_size, "checksum": file_checksum(path)}
            for path in files
        ]
        if not again:
            _refuse_known_files(files, sources, loads)
        with Spooler(budget, earlier=precedent_of(loads), keeps_ids=True) as spooler:
            spool = spool_source(source, reading, spooler)
        if spooler.keys and spooler.keys.has_objects:
            raise InputError("A store keeps labels that are str or int. Convert the others.")
        progress.say(spool.description)
        if order := stored.order(loads[0]) if loads else None:
            refuse_other_labels(spooler, spool, order, budget)
        fingerprint = rows_fingerprint(spool.chunks, budget)
        for number, load in enumerate(loads, 1):
            told_by_ids = load.id_index_bytes and spooler.total.ids and not new_orders
            if load.fingerprint == fingerprint and not (again or told_by_ids):
                raise InputError(
                    f"These very rows are already in the store, as load {number}. {AGAIN}"
                )
        try:
            if not loads:  # from here on the folder is a store, whatever a kill leaves in it
                write_manifest(folder, [])
            _sweep(folder)
            with OrderIds(spooler, budget) as ids:
                if not (again or new_orders):
                    ids.refuse_shared(stored, loads)
                order = order or _first_order(spool, budget)
                load = _write_load(spool, order, ids, folder, loads, segment_rows, budget)
            precedent = spooler.first and stored_form(spooler.first)
            loads.append(
                load._replace(fingerprint=fingerprint, sources=sources, precedent=precedent)
            )
            write_manifest(folder, loads)
        except OSError as error:
            raise cannot_write(folder, error.strerror) from None
        finally:
            if is_store(folder) and not _sweep(folder):
                (folder / MANIFEST).unlink()
    return loads


def _sweep(folder: Path) -> int:
    """Delete what unfinished loads have left. Returns the number of finished ones."""
    listed = {load.file for load in read_manifest(folder)}
    for path in folder.glob(f"load-{'[0-9a-f]' * 16}.mdb"):
        if path.name not in listed:
            path.unlink()
    return len(listed)


def _refuse_known_files(
    files: Sequence[Path], sources: Sequence[dict[str, Any]], loads: Sequence[Load]
) -> None:
    known = [
        (f"already in the store, in load {number}", old)
        for number, load in enumerate(loads, 1)
        for old in load.sources
    ]
    for path, new in zip(files, sources, strict=True):
        for where, old in known:
            if old["bytes"] and old["checksum"] == new["checksum"]:
                raise InputError(f"{path} is {where} (as {old['name']}). {AGAIN}")
            grown = old["name"] == new["name"] and 0 < old["bytes"] < new["bytes"]
            if grown and file_checksum(path, old["bytes"]) == old["checksum"]:
                raise InputError(f"The start of {path} is {where}. Load only its new rows. {AGAIN}")
        known.append(("given twice", new))


def _first_order(spool: Spool, budget: Budget) -> layout.Order:
    return layout.Order(most_common(spool.chunks.dictionaries, layout.MOST_ORDERED, budget).labels)


def _write_load(
    spool: Spool,
    order: layout.Order,
    ids: OrderIds,
    folder: Path,
    loads: Sequence[Load],
    segment_rows: int | None,
    budget: Budget,
) -> Load:
    path = folder / f"load-{os.urandom(8).hex()}.mdb"
    budget.hold(order.labels.nbytes + order.index.nbytes, "the store's order of items")
    index: list[tuple[int, ...]] = []
    tree_sizes: list[int] = []
    largest = max(
        max(chunk.dictionary.size, chunk.nbytes + 4 * chunk.cells) for chunk in spool.chunks
    )
    with (
        closing(Environment(path, mode=0o666)) as environment,
        budget.reserve(3 * largest, "writing to the store"),
        closing(sorted_chunks(spool.chunks, order, segment_rows, budget)) as built,
    ):
        for at, (chunk, refs) in enumerate(zip(spool.chunks, built, strict=True)):
            dictionary = chunk.dictionary.read()
            others = int(np.count_nonzero(order.index.find(Labels.of_block(dictionary)) < 0))
            index.append(
                (
                    *environment.put({layout.dictionary_key(at): dictionary}),
                    len(refs),
                    chunk.transactions,
                    others,
                )
            )
            del dictionary
            for ref in refs:
                tree_sizes += environment.put({layout.tree_key(len(tree_sizes)): ref.read()})
            if refs:
                os.unlink(refs[0].path)
        blocks: dict[int, Sequence[Array]] = {
            layout.INDEX_KEY: [*np.array(index, np.int64).T, np.array(tree_sizes, np.int64)]
        }
        if not loads:
            blocks[layout.ORDER_KEY] = [order.labels.offsets, order.labels.text]
        index_bytes, *order_bytes = environment.put(blocks)
        id_index_bytes = ids.write(environment)
    with progress.timed("write"):
        sync(path)
        checksum = file_checksum(path)
    return Load(
        file=path.name,
        bytes=path.stat().st_size,
        checksum=checksum,
        index_bytes=index_bytes,
        order_bytes=sum(order_bytes),
        transactions=spool.transactions,
        text_bytes=spool.text_bytes,
        cells=sum(chunk.cells for chunk in spool.chunks),
        segments=len(tree_sizes),
        typed=spool.restore is not None,
        fingerprint="",
        sources=[],
        read_as=spool.description,
        loaded_at=datetime.now(UTC).isoformat(timespec="seconds"),
        id_index_bytes=id_index_bytes,
        id_ranges=ids.ranges,
    )
