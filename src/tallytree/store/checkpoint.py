"""Keep finished partitions in a folder, so that the same run can go on after a kill.

A journal line is written once its blocks are. Lines and blocks have checksums, and whatever fails
one is mined again, so nothing has to be flushed.
"""

from __future__ import annotations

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

from tallytree import __version__
from tallytree.blocks.files import Array, FileRef
from tallytree.blocks.refs import RefList
from tallytree.errors import InputError, RunError
from tallytree.options import ItemsetQuery
from tallytree.ptree.forest import Forest
from tallytree.resources.progress import Progress
from tallytree.resources.site import Site
from tallytree.store.claim import claim
from tallytree.store.manifest import digest, write_json
from tallytree.ttree.growth import Watcher, grow_forest
from tallytree.ttree.harvest import Goal, Harvest
from tallytree.ttree.search import SUPPORT_CLASSES
from tallytree.units import plural

MARKER = "tallytree-checkpoint.json"


class Checkpoint:
    def __init__(self, folder: str, progress: Progress) -> None:
        self.folder, self._progress = Path(folder).expanduser().absolute(), progress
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

    def grow(
        self, forest: Forest, path: Array, goal: Goal, site: Site, watcher: Watcher
    ) -> Harvest:
        """A run may search several times, and each search has a folder."""
        write_json(self.folder / MARKER, self._run)
        asked = goal._replace(folder=Path(), disk_bytes=0, max_results=0)
        key = xxhash.xxh3_64_hexdigest(
            b"".join([repr(asked).encode(), path.tobytes(), forest.names.tobytes()])
        )
        journal = Journal(self.folder / f"search-{key}", watcher)
        if resumed := journal.earlier.partitions:
            self.resumed += resumed
            self._progress.say(f"Resuming: skipped {plural(resumed, 'finished partition')}.")
        return grow_forest(forest, path, goal._replace(folder=journal.folder), site, journal)

    def close(self, succeeded: bool) -> None:
        with self._claim:
            if succeeded and self._run:
                self._run = {}
                for search in self.folder.glob(f"search-{'[0-9a-f]' * 16}"):
                    shutil.rmtree(search, ignore_errors=True)
                (self.folder / MARKER).unlink(missing_ok=True)
                with suppress(OSError):
                    self.folder.rmdir()


class Journal(Watcher):
    """The plan is the order of the leading items. How they are grouped may differ between runs."""

    def __init__(self, folder: Path, inner: Watcher) -> None:
        self.folder, self._inner, self._path = folder, inner, folder / "journal"
        self.earlier, self._done = Harvest(), [np.empty(0, np.int64)]
        folder.mkdir(exist_ok=True)
        with open(self._path, "a") as journal:
            journal.write("\n")  # ends a line that a kill has cut short
        for leading, harvest in self._entries():
            self.earlier.add(harvest)
            self._done.append(np.array(leading, np.int64))
        kept = {ref.path for ref in self.earlier.blocks}
        for path in folder.glob("*.blocks"):
            if str(path) not in kept:
                path.unlink()

    def _entries(self) -> Iterator[tuple[list[int], Harvest]]:
        with open(self._path, "rb") as journal:
            for line in journal:
                with suppress(ValueError, TypeError, RunError):
                    checksum, entry = json.loads(line)
                    if checksum == digest(entry):
                        harvest = self._harvest_of(entry)
                        for ref in harvest.blocks:
                            ref.read()
                        yield entry["leading"], harvest

    def _harvest_of(self, entry: dict[str, Any]) -> Harvest:
        blocks = RefList(
            FileRef(str(self.folder / name), *place) for name, *place in entry["blocks"]
        )
        sizes = Counter({length: int(count, 16) for length, count in entry["sizes"]})
        harvest = Harvest(blocks, sizes, entry["nodes"], partitions=entry["partitions"])
        if entry["best"] is not None:
            harvest.best = np.zeros(SUPPORT_CLASSES)
            harvest.best[entry["best"][0]] = entry["best"][1]
        return harvest

    def resume(self, forest: Forest, harvest: Harvest) -> Array:
        harvest.add(self.earlier)
        self._names = forest.names[: forest.open]
        self._pending = ~np.isin(self._names, np.concatenate(self._done))
        write_json(
            self.folder / "plan.json",
            {"leading_items": forest.open, "order": self._names.tobytes().hex()},
        )
        return self._pending.copy()

    def finished(self, items: range, harvest: Harvest) -> None:
        own, best = slice(items.start, items.stop), harvest.best
        entry = {
            "leading": self._names[own][self._pending[own]].tolist(),
            "blocks": [(Path(path).name, *place) for path, *place in harvest.blocks],
            "sizes": [(length, hex(count)) for length, count in harvest.sizes.items()],
            "nodes": harvest.nodes,
            "partitions": harvest.partitions,
            "best": None
            if best is None
            else (np.flatnonzero(best).tolist(), best[best != 0].tolist()),
        }
        with open(self._path, "a") as journal:
            journal.write(json.dumps([digest(entry), entry]) + "\n")

    def advance(self, part: float) -> None:
        self._inner.advance(part)

    def wave_is_cut(self) -> None:
        self._inner.wave_is_cut()
