"""The memory policy: from a budget and the shape of the data to the sizes of every stage.

Nothing here measures or remembers. The run, `plan` and the advice to pass a larger --memory all
read these figures, so they cannot disagree.
"""

from typing import NamedTuple

from tallytree.units import KIB, MIB

LEAST_PROCESS_BYTES = 48 * MIB
CODE_BYTES = 8 * MIB  # of the libraries' pages, that one stage uses
INTERPRETER_BYTES = 33 * MIB  # with our libraries, where it cannot be measured
STRAY_BYTES = 2 * MIB  # by which the resident size may differ from that
LEAST_WORKING_BYTES = 7 * MIB // 2
THREAD_BYTES = MIB // 4
# A block of text takes up to this many times its size to parse, if all its cells are different.
PARSING_FACTOR = 20
LEAST_BLOCK, MOST_BLOCK = 96 * KIB, 1536 * KIB
SAVED_LINE_FACTOR = 32  # Python objects for each byte of a line of short labels
SORTING_FACTOR = 8  # results are joined, ranked, ordered and copied
HEAP_GAPS = 9 / 8  # what arrays take that grow from round to round
ESTIMATE_MARGIN = 17 / 16  # for advice that rests on a part of the data
BYTES_PER_CHUNK = 256  # to list it, its segment, and the results of its share of the partitions
BYTES_PER_PAIR = 5  # its support, and whether it is frequent
BLOCKS_IN_FLIGHT = 8  # copies on the way to and from LMDB, and the pages that it maps
MAPPED_BLOCKS = 5  # of those
SCRATCH_FACTOR = 3.5  # times the input, short of four because LMDB rounds blocks up to pages
LEAST_SCRATCH_BYTES = 8 * MIB
LEAST_PIECE_CELLS, PIECE_CELLS = 4 * KIB, 32 * KIB  # of sequences, on their way to the disk


def within(least: int, size: float, most: int) -> int:
    return int(max(least, min(size, most)))


def usable(limit: int, *, whole_process: bool) -> int:
    """Less what no stage plans: Python objects, code paged in, the allocator's free lists.

    A library is charged its late imports too. It must leave the allocator as it is, and the
    threads' own heaps then waste more.
    """
    return limit - limit // (32 if whole_process else 16) - (3 if whole_process else 8) * MIB


class Shape(NamedTuple):
    """What is known of the data so far."""

    labels: int = 0  # that are frequent
    label_text: int = 0
    typed: bool = False  # whether they come back as Python objects
    block: int = 0  # the largest dictionary or tree, if that does not follow from the budget

    @property
    def gathering_bytes(self) -> int:
        return 2 * self.label_text + 96 * self.labels

    @property
    def label_bytes(self) -> int:
        """Their text, index, counts, ranks and names, which last for the run."""
        return (2 + self.typed) * self.label_text + (104 + 152 * self.typed) * self.labels


class TaskBytes(NamedTuple):
    """The memory of a mining task."""

    buffers: int  # outside the workspace: the blocks being read and written, and arrays by item
    least: int
    good: int  # below this, one more worker does not pay
    most: int
    pairs: int  # for all of its pair counts

    @classmethod
    def of(cls, width: int, largest_block: int) -> TaskBytes:
        buffers = 3 * MIB // 2 + 3 * largest_block + 48 * width
        least = buffers + 5 * MIB // 4 + 96 * width
        good = max(least + MIB, buffers + 25 * MIB // 4)
        return cls(buffers, least, good, least + 320 * MIB, 2 * BYTES_PER_PAIR * width**2)

    @classmethod
    def of_sequences(cls, width: int, longest: int) -> TaskBytes:
        buffers = MIB + 100 * width
        least = buffers + 4 * SequenceBytes.least_space(width, longest) + 3 * MIB + 16 * width
        return cls(buffers, least, max(least + MIB, 9 * MIB), least + 320 * MIB, 0)

    def divide(self, each: int) -> tuple[int, int]:
        """The workspace, and the bytes for pair counts."""
        pairs = min((each - self.least) // 4, self.pairs)
        rest = each - self.buffers - pairs
        return (rest - BLOCKS_IN_FLIGHT * partition_block(rest)) // 64 * 64, pairs


class StreamBytes(NamedTuple):
    """The workspaces of all workers together, while the rows stream past counters."""

    window: int  # of each worker
    block: int
    triples: int  # that are frequent, and wait for the cut
    counters: int
    tables: int  # in which the rows of the cut merge
    bundles: int  # that stay in memory, and do not go to LMDB

    @classmethod
    def of(cls, workspace: int, spare: int, workers: int, fixed: int) -> StreamBytes:
        """Each worker also has `spare` bytes, and takes `fixed` ones."""
        block = partition_block(workspace)
        window = within(64 * KIB, (workspace + spare) // 256 * 64, 8 * MIB)
        room = workers * (workspace + spare - window - fixed)
        triples = room // 5
        # While it counts, nothing is on its way to LMDB, and no T-tree is written.
        counters = room - triples + workers * (block * (BLOCKS_IN_FLIGHT - 2) + MIB)
        return cls(window, block, triples, counters, room // 2, room // 8)


class SequenceBytes(NamedTuple):
    """In cells of four bytes, for one task."""

    space: int
    held: int  # for partitions that need not go to LMDB
    loaded: int  # the largest partition that is mined whole
    block: int  # of rows that stream past
    streaming: int  # the part of the space for those; the rest has counters, or buffers
    most_cut: int  # at once, so that the list of pieces stays short

    @staticmethod
    def least_space(width: int, longest: int) -> int:
        """For a row, its entries, those of one extension, and a list of all extensions."""
        return 3 * (longest + PIECE_CELLS) + 6 * width + 2 * KIB

    @classmethod
    def of(cls, memory: int, width: int, longest: int, copies: bool) -> SequenceBytes:
        cells, least = memory // 4, cls.least_space(width, longest)
        cells -= (cells - least) // 6  # for what is to be kept of each extension's rows
        held = max(0, cells - max(2 * least, 3 * MIB)) // 2
        space = cells - held
        block = within(16 * KIB, space // 32, MIB)
        streaming = cls.least_space(width, max(longest, block))
        loaded = within(space // (6 if copies else 3), longest * 3 // 2, (space - 2 * width) // 3)
        return cls(space, held, loaded, block, streaming, 256 * (space - streaming))


def workspace_below(workspace: int) -> int:
    """One level of partitioning further down. A small one has small blocks, and nothing to give."""
    return (workspace - within(0, (workspace - 4 * MIB) // 4, 3 * MIB // 2)) // 64 * 64


def partition_block(workspace: int) -> int:
    """Where a bundle, a write transaction and a read of a partition end."""
    return min(256 * KIB, workspace // 32)


def building_bytes(rows: int, cells: int) -> int:
    """To make a segment, beyond the chunk itself."""
    return 12 * cells + 32 * rows


def least_building_bytes(width: int) -> int:
    return 2 * MIB + 12 * width


def renaming_bytes(tree: int, dictionary: int) -> int:
    """To number the items of a stored segment anew."""
    return 6 * tree + 4 * dictionary + 2 * MIB


def scratch_allowance(text_bytes: int) -> int:
    """What a run keeps to beside its results, by doing its work in more parts."""
    return max(LEAST_SCRATCH_BYTES, int(SCRATCH_FACTOR * text_bytes))


def wave_allowance(spare: int, room: int) -> int:
    """The disk for one wave, where `spare` is left of the allowance and `room` of the disk."""
    return max(min(spare, room // 2), min(LEAST_SCRATCH_BYTES, room // 2))


class Sizes(NamedTuple):
    """Each stage's sizes, where `free` of the `limit` is left for so many `workers`."""

    limit: int
    free: int
    workers: int

    @classmethod
    def of_command(cls, limit: int, workers: int) -> Sizes:
        """As a command that has just started would find them."""
        return cls(limit, usable(limit, whole_process=True) - INTERPRETER_BYTES, workers)

    def divide(self, least: int, most: int) -> tuple[int, int]:
        """The workers that fit, and the bytes of each. A large budget is only a ceiling."""
        workers = within(1, self.free // (least + THREAD_BYTES), self.workers)
        return workers, within(least, self.free // workers - THREAD_BYTES, max(least, most))

    def least_free(self, shape: Shape) -> int:
        """What the labels and the hungriest stage take together."""
        block = max(shape.block, self.text_block(0) * 3 // 2)
        stages = (
            TaskBytes.of(shape.labels, block).least,
            least_building_bytes(shape.labels) + 5 * block,
            renaming_bytes(shape.block, shape.block),
            LEAST_WORKING_BYTES + 8 * shape.labels + 2 * shape.label_text,  # spelling them out
        )
        return max(shape.gathering_bytes, shape.label_bytes + max(stages) + THREAD_BYTES)

    # Reading

    def text_block(self, taken: int) -> int:
        """From the limit and not from what is free, which varies: chunks must be repeatable."""
        room = self.of_command(self.limit, self.workers).free
        room -= STRAY_BYTES + max(0, -((STRAY_BYTES - taken) // (16 * MIB))) * 16 * MIB
        size = within(LEAST_BLOCK, room // min(self.workers, 4) // (PARSING_FACTOR + 2), MOST_BLOCK)
        while size > LEAST_BLOCK and size * (PARSING_FACTOR + 4) + THREAD_BYTES > self.free:
            size = max(LEAST_BLOCK, size // 2)
        return size

    @property
    def text_head(self) -> int:
        """The first rows become Python objects."""
        return min(MIB, self.free // 96)

    def decoder(self, streams: int = 1) -> int:
        """For the window of each of so many compressed files that are read at once."""
        return self.free // 2 // streams

    @property
    def waiting_lines(self) -> int:
        """Order lines wait in memory, so that their blocks on disk are large."""
        return within(
            MIB // 2, min((self.limit - INTERPRETER_BYTES) // 6, self.free // 4), 32 * MIB
        )

    @property
    def saved_line(self) -> int:
        return self.free // SAVED_LINE_FACTOR

    @property
    def label_table(self) -> int:
        """Past the most, a table misses the cache so often that buckets win."""
        return min(self.free * 7 // 8, 256 * MIB)

    def label_group(self, table: int) -> int:
        return within(MIB, table // (2 * self.workers + 1), 16 * MIB)

    @property
    def sorted_ids(self) -> int:
        return max(MIB // 4, self.free // 16)

    # Mining

    def mining(self, task: TaskBytes, *, remote: bool) -> tuple[int, int]:
        """The least and the most for a task.

        A cluster's task has the whole budget, as does a lone worker that cannot have enough.
        """
        return max(
            task.least, min(task.most if remote else task.good, self.free - THREAD_BYTES)
        ), task.most

    # Supports and rules

    @property
    def tree_top(self) -> int:
        """The upper levels of a T-tree, kept for look-ups."""
        return min(self.free // 4, 64 * MIB)

    def rule_piece(self, alive: int) -> int:
        """A block, where so many of them are alive."""
        return within(256, self.free // 4 // alive, 4 * MIB)

    @property
    def support_index(self) -> int:
        return self.free * 2 // 5

    @staticmethod
    def index_batch(index: int) -> int:
        return within(KIB, index // 20, 4 * MIB)

    @property
    def counted_rows(self) -> int:
        return within(128 * KIB, self.free // 16, 8 * MIB)

    @property
    def counted_batch(self) -> int:
        return within(KIB, self.free // 256, 256 * KIB)

    def counting(self, rows: int) -> tuple[int, int, int]:
        """The workers that count sets in blocks of `rows` bytes, their bitmaps, and the trie."""
        quarter = self.free // 4
        workers = within(1, quarter // (rows + MIB // 2), self.workers)
        return workers, min(2 * MIB, (quarter - (workers - 1) * rows) // workers), 2 * quarter

    # Results

    def sorting_pool(self, best: int | None = None) -> int:
        """A larger one misses the cache, and keeps Ctrl-C waiting. The best share their stage."""
        room = (
            self.free * 3 // 4 if best is None else min(self.free // 3, SORTING_FACTOR * 256 * best)
        )
        return within(64 * KIB, room // (SORTING_FACTOR + 1), 8 * MIB)

    def row_group(self, fixed: int) -> int:
        """Memory goes in equal parts to a Parquet row group, its encoding and the footer."""
        return within(MIB, (self.free - fixed) // 3, 32 * MIB)

    def rule_shard(self, making_factor: int) -> int:
        return within(KIB, self.free // (2 * making_factor), 16 * MIB)

    @property
    def resident_shards(self) -> int:
        return self.free // 3

    def basket_batch(self, index: int) -> int:
        return min((self.free - index) // 2, 32 * MIB)
