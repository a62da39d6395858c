"""A store as the source of a run: its segments stand in for the reading and the sorting."""

from collections.abc import Callable, Mapping, Sequence, Set
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np

from tallytree.blocks.files import Array, BlockFile, Ref
from tallytree.blocks.labels import Labels
from tallytree.blocks.refs import largest_bytes
from tallytree.blocks.spool import Chunk, ChunkList, Spool, spread
from tallytree.errors import InputError
from tallytree.labels.keys import Keys
from tallytree.options import Reading
from tallytree.ptree.counting import count_items
from tallytree.ptree.forest import Forest, Trees
from tallytree.ptree.nodes import DECODING_CELLS, DROPPED, REQUIRED, decoded, item_span, recode
from tallytree.ptree.segments import Ranking, renamed, weighted_rows
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import renaming_bytes
from tallytree.store.layout import LoadFiles, StoredChunk
from tallytree.store.manifest import MANIFEST, digest, read_manifest
from tallytree.units import MIB, plural

# The stored order is given up, and the rows are sorted again, where it is this much worse.
MUCH_WORSE = 1.5
BYTES_PER_CHUNK = 1024


class Stored:
    """The loads that were complete when it was opened."""

    def __init__(self, folder: Path, reading: Reading, budget: Budget) -> None:
        if replace(reading, labels=None, categories=None) != Reading():
            raise InputError(
                f"{folder} is a store, which holds only the items of its transactions. Pass "
                "reading options to `load`, or read the files themselves. --labels and "
                "--categories work on a store."
            )
        self.names: Mapping[str, str] = {}
        self.shown: Set[str] = set()
        self.filtered = False
        self.loads, self._budget, self._files = read_manifest(folder), budget, LoadFiles(folder)
        if not self.loads:
            raise InputError(
                f"The store {folder} holds no transactions: its first load did not end."
            )
        self.stored_order = self._files.order(self.loads[0])
        budget.hold(
            self.stored_order.labels.nbytes + self.stored_order.index.nbytes + MIB, "the store"
        )
        self.inputs = [folder / MANIFEST, *(folder / load.file for load in self.loads)]
        self.text_bytes = sum(load.text_bytes for load in self.loads)
        typed = any(load.typed for load in self.loads)
        self.restore: Callable[[Labels], Labels] | None = Keys().restore if typed else None
        self._use([chunk for load in self.loads for chunk in self._files.chunks(load)])
        budget.hold(BYTES_PER_CHUNK * len(self.chunks), "the index of so large a store")
        loads, rows = plural(len(self.loads), "load"), plural(self.transactions, "transaction")
        self.description = f"Read {folder} as a store of {loads}: {rows}"

    def _use(self, chunks: list[StoredChunk]) -> None:
        self.chunks, self.transactions = chunks, sum(chunk.rows for chunk in chunks)
        self.dictionaries: Sequence[Ref] = [chunk.dictionary for chunk in chunks]

    @property
    def largest_block(self) -> int:
        return max(largest_bytes([chunk.dictionary, *chunk.trees]) for chunk in self.chunks)

    def counts_with(self, number: int, required: Array) -> Array:
        chunk = self.chunks[number]
        numbers, width = self.stored_order.numbers(Labels.of_block(chunk.dictionary.read()))
        codes, supports = np.arange(width, dtype=np.int32), np.zeros(width, np.int64)
        codes[numbers[required]] = REQUIRED
        space = np.empty(4 * (width + DECODING_CELLS), np.uint32)
        for ref in chunk.trees:
            selected, weight = recode(ref.read()[0], codes, width)
            supports[numbers[required]] += weight
            for cells in decoded(selected, width, space):
                count_items(cells, supports)
        return supports[numbers]

    def as_spool(self) -> Spool:
        """Its rows as chunks, with weights."""
        budget, chunks = self._budget, ChunkList()
        folder, size = budget.scratch.subfolder("spool"), 8 * budget.sizes.text_block(0)
        with (
            budget.reserve(2 * size + 4 * self.largest_block, "the store's rows"),
            BlockFile(folder) as file,
        ):
            for stored in self.chunks:
                labels = Labels.of_block(stored.dictionary.read())
                numbers, width = self.stored_order.numbers(labels)
                codes, empty = np.zeros(width, np.uint32), stored.rows
                codes[numbers] = np.arange(labels.size)
                forest = Forest(Trees(stored.trees, width), codes, numbers, width, stored.rows)
                for rows in filter(lambda own: own.size, weighted_rows(forest, size)):
                    own = rows.lengths().astype(np.uint32), rows.items, rows.counts
                    chunks.append(Chunk(labels, numbers, *own).recounted().save(file))
                    empty -= int(rows.counts.sum())
                if empty:
                    none = np.zeros(1, np.uint32), codes[:0], np.array([empty])
                    chunks.append(Chunk(labels, numbers, *none).recounted().save(file))
        return Spool(chunks, folder, self.description, self.text_bytes, self.restore)

    def part(self, share: float) -> Stored:
        part = copy(self)
        part._use([self.chunks[at] for at in spread(len(self.chunks), share)])
        part.text_bytes = self.text_bytes * part.transactions // self.transactions
        return part

    def order(self, labels: Labels, counts: Array) -> Array:
        stored, best = (
            np.argsort(self.stored_order.numbers(labels)[0]),
            np.argsort(-counts, kind="stable"),
        )
        ranks = np.arange(1.0, len(counts) + 1)
        return stored if counts[stored] @ ranks <= MUCH_WORSE * (counts[best] @ ranks) else best

    def ptrees(self, ranking: Ranking) -> Trees:
        """Chunks with no label outside the order share one numbering, and are mined in place."""
        budget, width = self._budget, len(ranking.label_ids)
        ordered = ranking.ranks[ranking.index_of.find(self.stored_order.labels)]
        kept = ordered[ordered != DROPPED]
        codes = np.append(ordered, np.arange(len(kept), width, dtype=np.int32))
        in_place = (
            np.array_equal(kept, np.arange(len(kept)))
            and 2 * width > len(codes)  # or else a smaller copy is quicker to go over
            and item_span(len(codes)) == 1
            and not budget.executor.remote
        )
        if not in_place:
            return Trees(self._copies(self.chunks, ranking, np.arange(width), width), width)
        refs: list[Ref] = [
            tree for chunk in self.chunks if not chunk.others for tree in chunk.trees
        ]
        others = [chunk for chunk in self.chunks if chunk.others]
        refs += self._copies(others, ranking, np.flatnonzero(codes != DROPPED), len(codes))
        return Trees(refs, width, codes=None if len(codes) == width else codes)

    def _copies(
        self, chunks: list[StoredChunk], ranking: Ranking, items: Array, width: int
    ) -> list[Ref]:
        """The chunks' trees in scratch, with items[r] for the label of rank r."""
        budget, folder = self._budget, self._budget.scratch.subfolder("segments")
        items = np.concatenate([items, [DROPPED]], dtype=np.int32)

        def rename(chunk: StoredChunk) -> list[Ref]:
            labels = Labels.of_block(chunk.dictionary.read())
            numbers, stored_width = self.stored_order.numbers(labels)
            codes = np.full(stored_width, DROPPED, np.int32)
            codes[numbers] = items[ranking.ranks[ranking.index_of.find(labels)]]
            del labels, numbers
            with BlockFile(folder) as file:
                return [
                    file.put([tree])
                    for ref in chunk.trees
                    for tree in renamed(ref.read()[0], codes, width)
                ]

        each = max(
            (renaming_bytes(largest_bytes(chunk.trees), chunk.dictionary.size) for chunk in chunks),
            default=0,
        )
        refs: list[Ref] = []
        with (
            progress.stage("sort", len(chunks)) as advance,
            budget.share(each, each, "the store's segments") as share,
        ):
            for copied in share.map(rename, ((chunk,) for chunk in chunks)):
                refs += copied
                advance(1)
        return refs

    def fingerprint(self) -> str:
        return digest([load.fingerprint for load in self.loads])

    def release(self) -> None:
        pass
