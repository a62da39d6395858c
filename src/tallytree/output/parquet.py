"""Parquet files, inside the budget."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, BinaryIO, NamedTuple

from tallytree.blocks.results import Listing
from tallytree.output.columns import side_names
from tallytree.output.frames import FRAME_BLOCK_BYTES, ArrowBatches
from tallytree.resources.budget import Budget
from tallytree.units import MIB

IMPORT_BYTES = 40 * MIB
WORKING_BYTES = 12 * MIB  # code that is paged in on first use, and page buffers
OWN_ALLOCATOR_BYTES = 24 * MIB  # what mimalloc or jemalloc holds beyond that
FOOTER_BYTES = 3072  # kept to the end, for each column of each row group
# Memory goes in equal parts to a row group, its encoding and the footer.
PARTS = 3
LEAST_GROUP_BYTES = MIB


class Library(NamedTuple):
    module: ModuleType
    least_bytes: int


def load_parquet(budget: Budget) -> Library:
    least = WORKING_BYTES + PARTS * LEAST_GROUP_BYTES
    if "pyarrow" not in sys.modules:
        # The import alone can pass a small budget, so that is refused first.
        budget.require(IMPORT_BYTES + least, "Parquet")
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # read once, on import
    module = budget.load("pyarrow.parquet", "parquet")
    own = sys.modules["pyarrow"].default_memory_pool().backend_name != "system"
    return Library(module, least + own * OWN_ALLOCATOR_BYTES)


def write_parquet(
    listing: Listing[Any], file: BinaryIO, budget: Budget, advance: Callable[[float], None]
) -> None:
    parquet, least = load_parquet(budget)
    fixed, batches = least - PARTS * LEAST_GROUP_BYTES, ArrowBatches(listing)
    arrow, width = batches.arrow, len(batches.schema)
    label = len(listing.labels.text) // max(1, listing.labels.size) + 4
    raw = sum(rows * (8 * width + length * label) for length, rows in listing.sizes.items())
    # Small row groups make a large footer, so the least memory is where the two balance.
    balance = int((raw * width * FOOTER_BYTES) ** 0.5)
    roomy = budget.sizes.row_group(fixed)
    group_bytes = max(LEAST_GROUP_BYTES, balance, roomy)
    options = {
        "compression": "zstd",
        "use_dictionary": [f"{name}.list.element" for name in side_names(listing.block_type)],
        "memory_pool": arrow.system_memory_pool(),
    }
    with (
        budget.reserve(fixed + PARTS * group_bytes, "writing Parquet"),
        parquet.ParquetWriter(file, batches.schema, **options) as writer,
    ):
        group, size = [], 0
        for batch in batches.of(min(group_bytes // 8, FRAME_BLOCK_BYTES)):
            group.append(batch)
            size += batch.get_total_buffer_size()
            advance(batch.num_rows)
            if size >= group_bytes:
                writer.write_table(arrow.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(arrow.Table.from_batches(group))
