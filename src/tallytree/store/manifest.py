"""The list of a store's loads. Replacing it is the one step that makes a load part of the store."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from tallytree.errors import InputError, RunError
from tallytree.resources.drafts import write_whole

MANIFEST = "tallytree-store.json"
VERSION = 2


class Load(NamedTuple):
    file: str
    bytes: int
    checksum: str  # of the whole file
    index_bytes: int
    order_bytes: int  # 0 in all loads but the first
    transactions: int
    text_bytes: int
    cells: int
    segments: int
    typed: bool  # whether some labels are Python ints
    fingerprint: str  # of the rows
    sources: list[dict[str, Any]]  # the name, bytes and checksum of each file
    read_as: str
    loaded_at: str
    # From version 2 on:
    precedent: dict[str, Any] | None = None  # how it was read
    id_index_bytes: int = 0  # 0 unless it was order lines
    id_ranges: Sequence[Sequence[int]] = ()


def is_store(source: Any) -> Path | None:
    """The store's folder, if that is what the source names."""
    names = source if isinstance(source, list | tuple) else [source]
    if not names or not isinstance(names[0], str | os.PathLike):
        return None
    paths = (
        Path(os.path.expanduser(name)) for name in names if isinstance(name, str | os.PathLike)
    )
    stores = [path for path in paths if os.path.isfile(path / MANIFEST)]
    if stores and len(names) > 1:
        raise InputError(
            f"{stores[0]} is a store, which must be the only source. Load the rest into it."
        )
    return stores[0] if stores else None


def read_manifest(folder: Path) -> list[Load]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["version"] > VERSION:
            raise InputError(
                f"{folder} is a store of format version {manifest['version']}, newer than this "
                f"tallytree reads ({VERSION}). Upgrade tallytree."
            )
        if manifest["version"] >= 1 and manifest["checksum"] == digest(manifest["loads"]):
            return [Load(**load) for load in manifest["loads"]]
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read the store {folder}: {error.strerror}.") from None
    except ValueError, KeyError, TypeError:
        pass
    raise RunError(f"{folder / MANIFEST} is damaged: it is cut short or fails its checksum.")


def write_manifest(folder: Path, loads: Sequence[Load]) -> None:
    listed = [load._asdict() for load in loads]
    write_json(folder / MANIFEST, {"version": VERSION, "checksum": digest(listed), "loads": listed})


def digest(value: Any) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())


def write_json(path: Path, value: Any) -> None:
    write_whole(path, json.dumps(value, indent=1).encode() + b"\n")
