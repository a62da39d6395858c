"""Where results go, checked before the long work starts."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tallytree.blocks.results import Listing
from tallytree.errors import InputError, LimitError
from tallytree.output.atomic import (
    COMPRESSED,
    COMPRESSOR_BYTES,
    AnyPath,
    check_target,
    is_stream,
    whole_file,
)
from tallytree.output.columns import noun, ranking_column, sort_column
from tallytree.output.text import LAYOUTS, least_bytes, write_text
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.units import format_bytes, plural

FORMATS = ("txt", "jsonl", "csv", "parquet", "xlsx", "spmf")
# No compressor gets more distinct rows than this into a byte.
MOST_ROWS_IN_A_BYTE = 256


def format_of(path: Path) -> str | None:
    """The format that the suffix names, before any .gz or .zst."""
    name = path.stem if path.suffix.lower() in COMPRESSED else path.name
    _, dot, suffix = name.lower().rpartition(".")
    return suffix if dot and suffix in FORMATS else None


class Destination:
    """A file, or standard output for None or `-`, with its format and the order of its rows."""

    def __init__(
        self,
        path: AnyPath | None,
        format: str | None = None,
        sort: str | None = None,
        inputs: Sequence[AnyPath] = (),
    ) -> None:
        self.path = Path("-" if path is None else path).expanduser()
        self.sort = sort
        self.inputs = list(inputs)
        check_target(self.path, self.inputs)
        self.format = self._choose_format(format)
        self.compressed = self.path.suffix.lower() in COMPRESSED
        if self.compressed and self.format == "xlsx":
            raise InputError(f"A workbook is compressed already. Leave out {self.path.suffix}.")

    def prepare(self, budget: Budget, block_type: type, figures: Sequence[str] = ()) -> None:
        """Refuse a wrong sort column, a missing library or too small a budget, before mining."""
        if self.sort is not None:
            self.sort = sort_column(self.sort, block_type, figures)
        if self.format == "parquet":
            from tallytree.output.parquet import prepare_parquet

            prepare_parquet(budget)
        elif self.format == "xlsx":
            from tallytree.output.workbook import prepare_workbook

            prepare_workbook(budget)

    def write(self, listing: Listing[Any], budget: Budget) -> None:
        self.prepare(budget, listing.block_type, listing.figures)
        self._check_space(listing)
        sort = self.sort
        if self.format == "xlsx":
            from tallytree.output import workbook

            workbook.check_rows(listing)
            if not (sort or listing.sorted_by or listing.leading):  # people read it from the top
                sort = ranking_column(listing, None)
        if sort is not None:
            from tallytree.output.sorting import sorted_listing

            listing = sorted_listing(listing, sort, budget)
        budget.measure()
        with (
            progress.stage("write", listing.total) as advance,
            budget.reserve(COMPRESSOR_BYTES * self.compressed, "compressing the output"),
            whole_file(self.path, self.inputs) as file,
        ):
            if file.isatty():  # the bar would land in the middle of the rows
                advance = _ignore
                progress.clear()
            if self.format == "parquet":
                from tallytree.output.parquet import write_parquet

                write_parquet(listing, file, budget, advance)
            elif self.format == "xlsx":
                workbook.write_workbook(listing, file, budget, advance)
            else:
                write_text(listing, LAYOUTS[self.format](listing), file, budget, advance)

    def _choose_format(self, given: str | None) -> str:
        if given is not None:
            if (chosen := str(given).strip().lower().removeprefix(".")) not in FORMATS:
                raise InputError(f"--format: {given!r} is not one of {', '.join(FORMATS)}.")
            return chosen
        if named := format_of(self.path):
            return named
        if is_stream(self.path):
            return "txt"
        raise InputError(
            f"Cannot tell the format of {self.path} from its name. End it in "
            f".{', .'.join(FORMATS)} (then .gz or .zst, to compress), or pass --format."
        )

    def _check_space(self, listing: Listing[Any]) -> None:
        if is_stream(self.path):
            return
        if self.compressed or self.format not in LAYOUTS:
            least = listing.total // MOST_ROWS_IN_A_BYTE
        else:
            least = least_bytes(listing, LAYOUTS[self.format](listing))
        disk = shutil.disk_usage(self.path.resolve().parent)
        if disk.total and least > disk.free:  # some network file systems report no sizes
            raise LimitError(
                f"{plural(listing.total, noun(listing))} need at least {format_bytes(least)} in "
                f"{self.path}, and its disk has {format_bytes(disk.free)} free. Raise the "
                "threshold, or pass --max-len, --kind closed, --top or --count."
            )


def _ignore(amount: float) -> None:
    pass
