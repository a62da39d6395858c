"""The list of a store's loads."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from tallytree.errors import InputError

MANIFEST = "tallytree-store.json"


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
