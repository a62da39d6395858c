"""Where things are in a load's LMDB file, and how a stored segment numbers its items."""

import threading
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from tallytree.blocks.environment import Environment, file_identity
from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.labels.counting import byte_order
from tallytree.labels.index import LabelIndex
from tallytree.store.manifest import Load

INDEX_KEY, ORDER_KEY, ID_INDEX_KEY = 0, 1, 1 << 62
MOST_ORDERED = 1 << 14
MOST_OPEN = 4

# LMDB forbids opening a file twice in a process.
_open: WeakValueDictionary[Path | tuple[int, int], Environment] = WeakValueDictionary()
_opening = threading.Lock()


def dictionary_key(chunk: int) -> int:
    return 2 + 2 * chunk


def tree_key(segment: int) -> int:
    return 3 + 2 * segment


def id_key(block: int) -> int:
    return ID_INDEX_KEY + 1 + block


class Order:
    """The first load's most common labels, in that order; all others follow in byte order."""

    def __init__(self, labels: Labels) -> None:
        self.labels, self.size, self.index = labels, labels.size, LabelIndex(labels)

    def numbers(self, labels: Labels) -> tuple[Array, int]:
        """The item that stands for each of a chunk's labels in its trees, and their width."""
        items = self.index.find(labels)
        others = np.flatnonzero(items < 0)
        width = self.labels.size + len(others)
        items[others[byte_order(labels.take(others))]] = np.arange(self.labels.size, width)
        return items, width


class StoredRef(NamedTuple):
    """Only the files last read stay open, because a store may have thousands."""

    path: Path
    key: int
    size: int
    recent: deque[Environment]

    def read(self) -> list[Array]:
        with _opening:
            if (environment := _open.get(self.path)) is None:
                identity = file_identity(self.path)
                environment = _open.get(identity) or Environment(self.path, readonly=True)
                _open[self.path] = _open[identity] = environment
            if environment not in self.recent:
                self.recent.append(environment)
        return environment.get([self.key], self.size)


class StoredChunk(NamedTuple):
    dictionary: StoredRef
    trees: list[StoredRef]
    rows: int
    others: int  # its labels that are not in the order


class LoadFiles:
    def __init__(self, folder: Path) -> None:
        self._folder, self._recent = folder.resolve(), deque[Environment](maxlen=MOST_OPEN)

    def close(self) -> None:
        """A traceback may keep this alive, and Windows deletes no file that is mapped."""
        self._recent.clear()

    def order(self, first: Load) -> Order:
        return Order(Labels.of_block(self.ref(first, ORDER_KEY, first.order_bytes).read()))

    def chunks(self, load: Load) -> Iterator[StoredChunk]:
        *by_chunk, tree_sizes = self.ref(load, INDEX_KEY, load.index_bytes).read()
        trees = (self.ref(load, tree_key(at), size) for at, size in enumerate(tree_sizes.tolist()))
        for at, (size, count, rows, others) in enumerate(np.column_stack(by_chunk).tolist()):
            own = [next(trees) for _ in range(count)]
            yield StoredChunk(self.ref(load, dictionary_key(at), size), own, rows, others)

    def ref(self, load: Load, key: int, size: int) -> StoredRef:
        return StoredRef(self._folder / load.file, key, size, self._recent)
