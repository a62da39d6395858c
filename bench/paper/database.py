"""What every method starts from: the rows as the product reads and ranks them, and its P-trees."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from bench.paper.ttree import Frequent
from tallytree.blocks.files import BlockFile, FileRef
from tallytree.blocks.ragged import join_ragged
from tallytree.blocks.results import Itemsets
from tallytree.engine.run import Run
from tallytree.labels.counting import count_labels
from tallytree.labels.index import LabelIndex
from tallytree.options import ItemsetQuery, Reading
from tallytree.ptree.nodes import PADDING, item_span
from tallytree.ptree.segments import Ranking
from tallytree.ptree.sorting import rank_rows, write_tree
from tallytree.sources.read import read_source

Rows = tuple[np.ndarray, np.ndarray]  # offsets, and ascending ranks


class Database:
    """The source after the pass that counts its items. Item 0 is the most frequent."""

    def __init__(self, source: object, query: ItemsetQuery, run: Run, file: BlockFile) -> None:
        self.spool, self.file = read_source(source, Reading(), run.budget), file
        self.rows = self.spool.transactions
        self.min_count = query.least_count(self.rows)
        self.segment_rows = run.resources.segment_rows or self.rows
        self.items_per_partition = run.resources.items_per_partition or 1
        counted = count_labels(
            [c.dictionary for c in self.spool.chunks], self.min_count, run.budget
        )
        order = np.argsort(-counted.counts, kind="stable")
        self.items, self.labels = len(order), counted.labels.take(order)
        self.supports = counted.counts[order]
        self.ranking = Ranking.of(LabelIndex(counted.labels), self.items, order)
        if item_span(self.items) > 1:
            raise ValueError("the shared counter takes 16-bit items")

    def singles(self, leading: range) -> Frequent:
        return Frequent(np.array(leading, np.uint16)[:, None], self.supports[leading])

    def segments(self, most_rows: int | None = None) -> Iterator[Rows]:
        """One pass. Segments are equal, because a short one would have a tiny local threshold."""
        count = -(-self.rows // (most_rows or self.segment_rows))
        ends = [self.rows * number // count for number in range(1, count + 1)]
        pieces, seen = [], 0
        for chunk in self.spool.chunks:
            own = chunk.read()
            offsets, items = rank_rows(own.lengths, own.codes, self.ranking.numbers(own.labels)[0])
            inner = [end - seen for end in ends if seen < end < seen + chunk.rows]
            for start, stop in pairwise([0, *inner, chunk.rows]):
                cut = offsets[start : stop + 1]
                pieces.append((cut - cut[0], items[cut[0] : cut[-1]]))
                if seen + stop in ends:
                    segment, pieces = join_ragged(pieces), []
                    yield segment
            seen += chunk.rows

    def ptree(self, rows: Rows) -> np.ndarray:
        offsets, items = rows
        weights = np.broadcast_to(np.int64(1), len(offsets) - 1)
        return write_tree(Itemsets(offsets, np.pad(items, (0, PADDING)), weights), self.items)

    def store(self, ptree: np.ndarray) -> FileRef:
        return self.file.put([ptree])


def load(stored: list[FileRef]) -> Iterator[np.ndarray]:
    return (ref.read()[0] for ref in stored)
