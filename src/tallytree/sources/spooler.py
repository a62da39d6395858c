"""Collects what the readers make of one source, and says how it was read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from tallytree.blocks.files import Array, BlockFile, FileRef
from tallytree.blocks.labels import Labels
from tallytree.blocks.refs import RefList
from tallytree.blocks.spans import Spans
from tallytree.blocks.spool import Chunk, ChunkList, Spool, SpooledChunk
from tallytree.errors import InputError
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import BYTES_PER_CHUNK, PARSING_FACTOR
from tallytree.sources.joining import joined_chunks
from tallytree.units import MIB, plural

if TYPE_CHECKING:
    from tallytree.labels.keys import Keys
    from tallytree.labels.pairs import Packed, PairSpill
    from tallytree.sources.detect.precedent import Detected, Precedent

BARE_ROWS = 1 << 18  # in one chunk
NO_BASKET, BY_WHERE = "with no basket", "by --where"


class Facts(NamedTuple):
    """What the side columns say about each of some rows."""

    passing: Array  # --where
    failing: int
    weights: Array | None = None
    groups: Array | None = None
    values: Array | None = None
    names: tuple[Labels, Array] | None = None  # and which each row has, or -1
    keys: Spans | None = None

    def of_rows(self, rows: Array) -> Facts:
        """For transactions, which have neither values nor names."""
        weights, groups = (None if own is None else own[rows] for own in self[2:4])
        keys = self.keys and self.keys.take(np.flatnonzero(rows))
        return Facts(self.passing[rows], self.failing, weights, groups, keys=keys)


class IdRange(NamedTuple):
    """Of a block of order lines: two ids, each after its length, and perhaps the rows between."""

    least: tuple[int, bytes]
    most: tuple[int, bytes]
    rows: SpooledChunk | None = None
    ids: FileRef | None = None
    text_bytes: int = 0


class ParsedChunks:
    """What one task made. It can travel once `file` is closed."""

    def __init__(self, folder: Path) -> None:
        self.file = BlockFile(folder)
        self.chunks = ChunkList()
        self.pairs: list[Packed] = []
        self.id_spans: list[IdRange] = []
        self.names = RefList()  # dictionaries of a name, NUL and a code
        self.facts: Facts | None = None  # of the rows that are being added
        self.ids = RefList()  # the different ids of the orders, as labels
        self.id_ranges: list[tuple[int, int]] = []  # of the numbers in each column of the key
        self.left_out: Counter[str] = Counter()  # rows, by reason
        self.text_bytes = 0
        self.bare_rows = 0  # all-false rows written as bare separators
        self.trailing_bare_rows = 0  # those of them that no other row follows yet

    def widen(self, ranges: Sequence[tuple[int, int]]) -> None:
        if ranges:
            pairs = zip(self.id_ranges or ranges, ranges, strict=False)
            self.id_ranges = [(min(a[0], b[0]), max(a[1], b[1])) for a, b in pairs]

    @contextmanager
    def knowing(self, facts: Facts | None) -> Iterator[None]:
        """Inside, one chunk is added with a row for each of the facts, or as many order lines."""
        self.facts = facts
        self.left_out[BY_WHERE] += facts.failing if facts else 0
        yield
        self.facts = None

    def add(self, chunk: Chunk) -> None:
        if facts := self.facts:
            chunk = chunk._replace(weights=facts.weights, groups=facts.groups)
            counts = facts.passing if facts.weights is None else facts.passing & (facts.weights > 0)
            chunk = chunk.take(counts).recounted()
            if facts.keys:
                self.ids.append(self.file.put(facts.keys.take(np.flatnonzero(counts)).labels()[:2]))
        if len(chunk.lengths):
            self.chunks.append(chunk.save(self.file))
            self.text_bytes += chunk.text_bytes
            self.trailing_bare_rows = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.file.close()


class Spooler:
    """With `quota`, readers take a sample of about that many bytes, and note its `fraction`.

    `earlier` is how the data before this source was read, and `first` how its first part was.
    """

    def __init__(
        self,
        budget: Budget,
        quota: int | None = None,
        *,
        earlier: Precedent | None = None,
        keeps_ids: bool = False,
    ) -> None:
        self.budget, self.quota = budget, quota
        self.earlier, self.keeps_ids = earlier, keeps_ids
        self.first: Precedent | None = None
        self.fraction = 1.0
        self.reading_seconds: float | None = None  # for the whole source, if a sample misleads
        self.how = ""
        self.notes: list[str] = []
        self.expected_bytes: int | None = None
        self.keys: Keys | None = None
        self.groups: dict[str, int] = {}
        self.numeric: dict[str, bool] = {}
        self.binned: dict[str, int | tuple[float, ...]] = {}  # by the column's name
        self.advance: Callable[[float], None] = lambda amount: None
        self.folder = budget.scratch.subfolder("spool")
        self.total = ParsedChunks(self.folder)
        self._lines: PairSpill | None = None
        self._staging = ExitStack()
        self._first_free = budget.free
        self._objects_bytes = self._objects_held = 0

    def block_bytes(self) -> int:
        return self.budget.sizes.text_block(self._first_free - self.budget.free)

    @property
    def precedent(self) -> Precedent | None:
        return self.first or self.earlier

    def note_part(self, name: str, container: str, found: Detected, sep: str | None = None) -> None:
        """Take note of how one file or frame is read."""
        from tallytree.sources.detect.precedent import Precedent

        shape, how = found.shape, f"{container} {found.shape.describe()}".lstrip()
        if self.first is None:
            self.first = Precedent.of(shape, found.reading, sep)
            if self.earlier and (clash := self.earlier.clash(self.first, shape.names)):
                raise InputError(f"{name}: {clash}. Leave that option out, or use another store.")
        elif self.first.layout != shape.layout:
            raise InputError(f"{name} holds {how}, and another part of the source {self.how}.")
        self.binned = {**shape.bins, **self.binned}
        self.describe(how, shape.notes())

    def describe(self, how: str, notes: Sequence[str] = ()) -> None:
        """The first reading stands for the source. Any other is noted."""
        self.how = self.how or how
        other = [f"also {how}"] * (how.partition(" (")[0] != self.how.partition(" (")[0])
        self.notes = list(dict.fromkeys([*self.notes, *other, *notes]))

    @property
    def has_sample(self) -> bool:
        return self.quota is not None and self.total.text_bytes >= self.quota

    def sampled_from_start(self, fraction: float) -> None:
        if fraction < 1:
            self.fraction = fraction
            self.describe(self.how, ["sampled from the start"])

    def use_keys(self) -> Keys:
        from tallytree.labels.keys import Keys

        self.keys = self.keys or Keys(self._charge_objects)
        return self.keys

    def _charge_objects(self, size: int) -> None:
        self._objects_bytes += size
        if self._objects_bytes > self._objects_held + MIB:
            step = self._objects_bytes - self._objects_held
            self.budget.hold(step, "so many labels that are neither str nor int")
            self._objects_held += step

    def order_lines(self, group: Callable[[PairSpill, Spooler], None]) -> PairSpill:
        """Where (id, item) pairs wait until all are read. Then `group` makes chunks of them."""
        from tallytree.labels.pairs import PairSpill, bucket_count

        if self._lines is None:
            budget = self.budget
            expected = 6 * self.expected_bytes if self.expected_bytes else 2048 * MIB
            buckets = bucket_count(expected, self.block_bytes() * PARSING_FACTOR)
            staging = budget.sizes.waiting_lines
            self._staging.enter_context(budget.reserve(staging * 5 // 4, "grouping order lines"))
            self._lines, self._group = PairSpill(self.budget, buckets, staging), group
        return self._lines

    def end_staging(self) -> None:
        """No more order lines will come."""
        if self._lines is not None:
            self._lines.flush()
        self._staging.close()

    @contextmanager
    def collecting(self) -> Iterator[ParsedChunks]:
        """For a reader that works on the calling thread."""
        yield self.total
        self.take(ParsedChunks(self.folder))

    def take(self, made: ParsedChunks) -> None:
        total = self.total
        if made.chunks:
            total.trailing_bare_rows = 0
        for chunk in made.chunks:
            total.chunks.append(chunk)
        total.ids.extend(made.ids)
        total.id_spans += made.id_spans
        total.names.extend(made.names)
        total.widen(made.id_ranges)
        total.left_out += made.left_out
        total.text_bytes += made.text_bytes
        total.bare_rows += made.bare_rows
        total.trailing_bare_rows += made.trailing_bare_rows
        for pairs in (total.pairs, made.pairs):
            while pairs and self._lines is not None:
                self._lines.add(pairs.pop(0))

    def end_file(self) -> None:
        """Empty rows after a file's last row of data are no transactions."""
        self.total.bare_rows -= self.total.trailing_bare_rows
        self.total.trailing_bare_rows = 0

    def finish(self, name: str, noun: str = "transaction") -> Spool:
        self.end_file()
        total, nothing = self.total, np.empty(0, np.int64)
        for start in range(0, total.bare_rows, BARE_ROWS):
            lengths = np.zeros(min(BARE_ROWS, total.bare_rows - start), np.uint32)
            total.add(Chunk(Labels.of([]), nothing, lengths, nothing.astype(np.uint16)))
        if self._lines is not None:
            self._group(self._lines, self)
        notes = [
            f"left out {plural(rows, 'row')} {reason}"
            for reason, rows in sorted(total.left_out.items())
            if rows
        ] + self.notes
        rows = total.chunks.transactions
        if not rows:
            why = f" ({'; '.join(notes)})" if notes else ": it is empty"
            raise InputError(f"{name} holds no {noun}s{why}.")
        description = "; ".join([f"Read {name} as {self.how}: {plural(rows, noun)}", *notes])
        total.chunks = joined_chunks(total.chunks, self.block_bytes(), total.file)
        self.budget.measure()
        self.budget.hold(BYTES_PER_CHUNK * len(total.chunks), "the index of so large a source")
        restore = self.keys.restore if self.keys and self.keys.typed else None
        return Spool(
            total.chunks, self.folder, description, total.text_bytes, restore, list(self.groups)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        self._staging.close()
        self.total.file.close()
        if self._lines is not None:
            self._lines.close()
        if failure:
            self.budget.scratch.discard(self.folder)
