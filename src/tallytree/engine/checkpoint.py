"""Keep finished partitions in a folder, so that the same run can go on after a kill.

A journal line is written once its blocks are. Lines and blocks have checksums, and whatever fails
one is mined again, so nothing has to be flushed.
"""

import json
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from tallytree.blocks.files import Array, FileRef
from tallytree.blocks.refs import RefList
from tallytree.errors import InputError, RunError
from tallytree.options import ItemsetQuery
from tallytree.ptree.forest import Forest
from tallytree.resources import progress
from tallytree.store.folders import claim
from tallytree.store.manifest import digest, write_json
from tallytree.ttree.blocks import TTreeBlocks
from tallytree.ttree.growth import SearchObserver
from tallytree.ttree.query import Query
from tallytree.ttree.search import SUPPORT_CLASSES
from tallytree.units import plural
from tallytree.version import __version__

MARKER = "tallytree-checkpoint.json"


class Checkpoint:
    def __init__(self, folder: str) -> None:
        self.folder = Path(folder).absolute()
        self.resumed = 0
        self._claim = ExitStack()
        self._claim.enter_context(claim(self.folder, MARKER, "checkpoint"))
        self._run: dict[str, str] = {}

    def ask(self, query: ItemsetQuery, rest: object) -> None:
        self._require("version of tallytree", __version__)
        self._require("question", repr((replace(query, max_results=1), rest)))

    def confirm(self, fingerprint: str) -> None:
        self._require("data set", fingerprint)

    def _require(self, aspect: str, value: str) -> None:
        self._run[aspect] = value
        with suppress(FileNotFoundError):
            if (
                f"{json.dumps(aspect)}: {json.dumps(value)}".encode()
                not in (self.folder / MARKER).read_bytes()
            ):
                raise InputError(
                    f"The checkpoint {self.folder} is for another {aspect}: it has changed since. "
                    "Repeat the first run, or delete that folder to start again."
                )

    def journal(
        self, forest: Forest, path: Array, query: Query, observer: SearchObserver
    ) -> Journal:
        """A run may search several times, and each search has a folder."""
        write_json(self.folder / MARKER, self._run)
        asked = query._replace(max_results=0)
        key = xxhash.xxh3_64_hexdigest(
            b"".join([repr(asked).encode(), path.tobytes(), forest.label_ids.tobytes()])
        )
        journal = Journal(self.folder / f"search-{key}", observer)
        if resumed := journal.earlier.partitions:
            self.resumed += resumed
            progress.say(f"Resuming: skipped {plural(resumed, 'finished partition')}.")
        return journal

    def close(self, succeeded: bool) -> None:
        with self._claim:
            if succeeded and self._run:
                self._run = {}
                for search in self.folder.glob(f"search-{'[0-9a-f]' * 16}"):
                    shutil.rmtree(search, ignore_errors=True)
                (self.folder / MARKER).unlink(missing_ok=True)
                self._claim.close()
                with suppress(OSError):
                    self.folder.rmdir()


class Journal(SearchObserver):
    """Lists the leading items that are finished. How they are grouped may differ between runs."""

    def __init__(self, folder: Path, inner: SearchObserver) -> None:
        self.folder, self._inner, self._path = folder, inner, folder / "journal"
        self.earlier, self._done = TTreeBlocks(), [np.empty(0, np.int64)]
        folder.mkdir(exist_ok=True)
        with open(self._path, "a") as journal:
            journal.write("\n")  # ends a line that a kill has cut short
        for leading, found in self._entries():
            self.earlier.add(found)
            self._done.append(np.array(leading, np.int64))
        kept = {ref.path for ref in self.earlier.refs}
        for path in folder.glob("*.blocks"):
            if str(path) not in kept:
                path.unlink()

    def _entries(self) -> Iterator[tuple[list[int], TTreeBlocks]]:
        with open(self._path, "rb") as journal:
            for line in journal:
                with suppress(ValueError, TypeError, RunError):
                    checksum, entry = json.loads(line)
                    if checksum == digest(entry):
                        found = self._found_of(entry)
                        for ref in found.refs:
                            ref.read()
                        yield entry["leading"], found

    def _found_of(self, entry: dict[str, Any]) -> TTreeBlocks:
        blocks = RefList(
            FileRef(str(self.folder / name), *place) for name, *place in entry["blocks"]
        )
        sizes = Counter({length: int(count, 16) for length, count in entry["sizes"]})
        found = TTreeBlocks(blocks, sizes, entry["nodes"], partitions=entry["partitions"])
        if entry["best"] is not None:
            found.best = np.zeros(SUPPORT_CLASSES)
            found.best[entry["best"][0]] = entry["best"][1]
        return found

    def resume(self, forest: Forest, found: TTreeBlocks) -> Array:
        found.add(self.earlier)
        self._names = forest.label_ids[: forest.leading_count]
        self._pending = ~np.isin(self._names, np.concatenate(self._done))
        return self._pending.copy()

    def finished(self, items: range, found: TTreeBlocks) -> None:
        own, best = slice(items.start, items.stop), found.best
        entry = {
            "leading": self._names[own][self._pending[own]].tolist(),
            "blocks": [(Path(path).name, *place) for path, *place in found.refs],
            "sizes": [(length, hex(count)) for length, count in found.sizes.items()],
            "nodes": found.nodes,
            "partitions": found.partitions,
            "best": None
            if best is None
            else (np.flatnonzero(best).tolist(), best[best != 0].tolist()),
        }
        self._pending[own] = False
        with open(self._path, "a") as journal:
            journal.write(json.dumps([digest(entry), entry]) + "\n")

    def advance(self, part: float) -> None:
        self._inner.advance(part)
