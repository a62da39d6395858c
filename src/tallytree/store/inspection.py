"""What a store holds."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tallytree.blocks.labels import Labels
from tallytree.errors import InputError, damaged
from tallytree.labels.counting import most_common
from tallytree.options import Reading
from tallytree.ptree.drawing import partial_supports
from tallytree.ptree.nodes import count_nodes
from tallytree.resources.budget import Budget
from tallytree.store.fingerprints import file_checksum
from tallytree.store.manifest import MANIFEST, is_store, read_manifest
from tallytree.store.stored import Stored

COMMON_ITEMS = 10
SMALL_TREE_CELLS = 256
DRAWN_ITEMS = 4


def inspect_store(folder: Path, budget: Budget, *, verify: bool) -> dict[str, Any]:
    if not is_store(folder):
        raise InputError(
            f"{folder} is not a store. Make one with `tallytree load SOURCE --store DIR`."
        )
    for load in read_manifest(folder) if verify else ():
        path = folder / load.file
        if not path.is_file() or file_checksum(path) != load.checksum:
            raise damaged(path)
    store = Stored(folder, Reading(), budget)
    counted = most_common(store.dictionaries, COMMON_ITEMS, budget)
    labels = _shown(counted.labels, store)
    size = sum(path.stat().st_size for path in store.inputs)
    return {
        "version": json.loads((folder / MANIFEST).read_bytes())["version"],
        "transactions": store.transactions,
        "items": counted.distinct,
        "segments": sum(load.segments for load in store.loads),
        "nodes": sum(_node_counts(store)),
        "item_occurrences": sum(load.cells for load in store.loads),
        "text_bytes": store.text_bytes,
        "disk_bytes": size,
        "compression": round(store.text_bytes / size, 3),
        "verified": verify,
        "loads": [load._asdict() for load in store.loads],
        "common_items": dict(zip(labels, counted.counts.tolist(), strict=True)),
        "tree": _small_tree(store),
    }


def _shown(keys: Labels, store: Stored) -> list[str]:
    return (store.restore(keys) if store.restore else keys).texts()


def _node_counts(store: Stored) -> Iterator[int]:
    for chunk in store.chunks:
        for ref in chunk.trees:
            yield count_nodes(ref.read()[0], store.stored_order.labels.size + chunk.others)[0]


def _small_tree(store: Stored) -> list[dict[str, Any]]:
    """The first segment's P-tree in preorder; if it is large, over its first items alone."""
    chunk = next((chunk for chunk in store.chunks if chunk.trees), None)
    if chunk is None:
        return []
    tree, labels = chunk.trees[0].read()[0], Labels.of_block(chunk.dictionary.read())
    items, width = store.stored_order.numbers(labels)
    drawn = np.argsort(items)[: None if len(tree) <= SMALL_TREE_CELLS else DRAWN_ITEMS]
    names = _shown(labels.take(drawn), store)
    codes = np.full(width, -1, np.int32)
    codes[items[drawn]] = np.arange(len(drawn))
    return [
        {
            "depth": node.depth,
            "items": [names[item] for item in node.label],
            "partial_support": node.support,
        }
        for node in partial_supports(tree, codes)
    ]
