"""Parquet files, inside the budget."""

from collections.abc import Callable
from typing import Any, BinaryIO

from tallytree.blocks.results import Listing
from tallytree.output.columns import list_names
from tallytree.output.frames import FRAME_BLOCK_BYTES, ArrowBatches
from tallytree.resources.arrow import Parquet, load_parquet
from tallytree.resources.budget import Budget
from tallytree.units import MIB

FOOTER_BYTES = 3072  # kept to the end, for each column of each row group
# Memory goes in equal parts to a row group, its encoding and the footer.
PARTS = 3
LEAST_GROUP_BYTES = MIB


def prepare_parquet(budget: Budget) -> Parquet:
    return load_parquet(budget, PARTS * LEAST_GROUP_BYTES)


def write_parquet(
    listing: Listing[Any], file: BinaryIO, budget: Budget, advance: Callable[[float], None]
) -> None:
    (parquet, fixed), batches = prepare_parquet(budget), ArrowBatches(listing)
    arrow, width = batches.arrow, len(batches.schema)
    label = len(listing.labels.text) // max(1, listing.labels.size) + 4
    raw = sum(rows * (8 * width + length * label) for length, rows in listing.sizes.items())
    # Small row groups make a large footer, so the least memory is where the two balance.
    balance = int((raw * width * FOOTER_BYTES) ** 0.5)
    roomy = budget.sizes.row_group(fixed)
    group_bytes = max(LEAST_GROUP_BYTES, balance, roomy)
    options = {
        "compression": "zstd",
        "use_dictionary": [
            own + ".list.element" * (1 + listing.steps) for own in list_names(listing)
        ],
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
