"""What itemsets and rules have in common once they are found."""

from __future__ import annotations

import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.engine.basis import Basis
from tallytree.engine.found import only_counted
from tallytree.engine.run import Run
from tallytree.engine.stats import Origin, spending
from tallytree.errors import InputError
from tallytree.keywords import ChoiceOptions, EvaluateOptions
from tallytree.options import ItemsetQuery, Reading, RuleQuery
from tallytree.output.atomic import AnyPath
from tallytree.output.columns import noun, ranking_column
from tallytree.output.destination import Destination
from tallytree.resources.budget import Budget, import_extra
from tallytree.signatures import takes
from tallytree.units import KIB

if TYPE_CHECKING:
    from tallytree.output.preview import Preview

# Python objects take some twenty times a block's bytes, and any number of iterators may be open.
ITERATION_BYTES = 64 * KIB
PREVIEW_ROWS = 10
MOST_ROWS_RANKED_FOR_PREVIEW = 5_000_000
PREVIEW_ADVICE = "Iterate, or call to_pandas() or write(path), for them all."

_holders: weakref.WeakKeyDictionary[Run, int] = weakref.WeakKeyDictionary()
_holders_lock = threading.RLock()  # a collection can release while this thread holds it


def _count_holders(run: Run, change: int) -> None:
    with _holders_lock:
        _holders[run] = holders = _holders.get(run, 0) + change
    if not holders:
        run.close()


class Results[Block: (Itemsets, Rules)]:
    """Results on disk. The scratch files go when the last results that share them are closed."""

    def __init__(
        self,
        listing: Listing[Block],
        run: Run,
        origin: Origin | None = None,
        basis: Basis | None = None,
    ) -> None:
        self._origin = origin = origin or Origin({}, [], np.zeros(0, np.int64))
        self.stats: dict[str, Any] = origin.findings | {"results": listing.total} | spending(run)
        self.listed = listing.blocks is not only_counted
        self.resources = run.resources
        self.noun, self.sizes = noun(listing), listing.sizes
        self.total, self.why_empty = listing.total, listing.why_empty
        self.transactions = listing.transactions
        self.inputs, self.item_counts = origin.inputs, origin.item_counts
        self.settings = listing.settings
        self._run = run
        self._open: tuple[Listing[Block], Basis] | None = (
            listing,
            basis or Basis(listing, run.budget),
        )
        _count_holders(run, +1)
        self._release: Callable[[], object] = weakref.finalize(self, _count_holders, run, -1)

    @property
    def listing(self) -> Listing[Block]:
        return self._opened()[0]

    @property
    def _basis(self) -> Basis:
        return self._opened()[1]

    @property
    def budget(self) -> Budget:
        self._opened()
        return self._run.budget

    @property
    def closed(self) -> bool:
        return self._open is None

    def close(self) -> None:
        """Free the scratch files. The totals and `stats` stay readable."""
        self._open = None
        self._release()

    def __enter__(self) -> Self:
        self._opened()
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        self._run.failed |= failure is not None
        self.close()

    def __len__(self) -> int:
        if self.total > sys.maxsize:
            raise OverflowError(f"{self.total:,} results are too many for len(). Use .total.")
        return self.total

    def __bool__(self) -> bool:
        return self.total > 0

    def __iter__(self) -> Iterator[Any]:
        """Rows as tuples with the columns of the files, streamed from disk."""
        from tallytree.output.tuples import python_columns

        for block in self.blocks():
            yield from zip(*python_columns(block, self.listing), strict=True)

    def blocks(self) -> Iterator[Block]:
        """Blocks small enough to turn into Python objects. Closing the results ends them."""
        for block in self.listing.blocks(ITERATION_BYTES):
            yield block
            self._opened()

    @takes(ChoiceOptions)
    def filter(self, **options: Unpack[ChoiceOptions]) -> Self:
        """Those that pass these options of `rules`. `where` tests a column: "leverage>0.01"."""
        from tallytree.engine.filtering import filtered

        given: dict[str, Any] = {**options}
        question = ItemsetQuery.take(given), RuleQuery.take(given), Reading.take(given).where
        listing = filtered(self.listing, self._basis, *question, self.budget)
        return type(self)(listing, self._run, self._origin, self._basis)

    def head(self, n: int = 10, by: str | None = None) -> Self:
        """The best `n` in order. Unless they have an order, that is by count or a rule's lift."""
        return self.filter(top=n, by=ranking_column(self.listing, by))

    @takes(EvaluateOptions)
    def evaluate(self, source: object, **options: Unpack[EvaluateOptions]) -> Self:
        """Count each result in another source, or in each `group` of that."""
        from tallytree.engine.evaluation import evaluate, evaluation_figures, evaluation_measures

        given: dict[str, Any] = {**options}
        reading, patterns = Reading.take(given), self.listing
        figures = evaluation_figures(evaluation_measures(patterns, given.get("measures")), reading)
        with self._run.watched(), self.budget.scope():
            listing, dataset = evaluate(patterns, source, reading, figures, self.budget)
        return type(self)(listing, self._run, Origin.of_dataset(dataset, self.inputs))

    def plot(self, ax: Any = None) -> Any:
        """Draw rules as a scatter, or the most frequent itemsets as bars. Returns the Axes."""
        from tallytree.output.plots import plot

        return plot(self.listing, ax)

    def write(self, path: AnyPath, format: str | None = None, sort: str | None = None) -> None:
        """Save as .txt, .jsonl, .csv, .parquet, .xlsx or .spmf. Add .gz or .zst to compress."""
        with self._run.watched():
            Destination(path, format, sort, self.inputs).write(self.listing, self.budget)

    def to_pandas(self, sort: str | None = None) -> Any:
        """A DataFrame with the columns of the files. Each side is a tuple of labels."""
        from tallytree.output.frames import pandas_frame

        return pandas_frame(self._sorted(sort))

    def to_arrow(self, sort: str | None = None) -> Any:
        """A pyarrow Table with the columns of the files. Each side is a list of labels."""
        from tallytree.output.frames import arrow_table

        return arrow_table(self._sorted(sort))

    def to_polars(self, sort: str | None = None) -> Any:
        """A Polars DataFrame with the columns of the files. Each side is a list of labels."""
        return import_extra("polars", "polars").from_arrow(self.to_arrow(sort))

    def __repr__(self) -> str:
        from tallytree.output.terminal import text_table

        if self.closed:
            return f"<{type(self).__name__}, closed>"
        if not self.listed:
            return f"<{type(self).__name__}, only counted: {self.total:,} of sizes {self.sizes}>"
        return text_table(self._preview(), PREVIEW_ADVICE, 100)

    def _repr_html_(self) -> str | None:
        from tallytree.output.notebook import html_table

        return (
            None if self.closed or not self.listed else html_table(self._preview(), PREVIEW_ADVICE)
        )

    def _opened(self) -> tuple[Listing[Block], Basis]:
        if self._open is None:
            raise InputError("These results are closed. Use them inside the `with` block.")
        return self._open

    def _sorted(self, column: str | None) -> Listing[Block]:
        if column is None:
            return self.listing
        from tallytree.output.sorting import sorted_listing

        return sorted_listing(self.listing, column, self.budget)

    def _preview(self) -> Preview:
        from tallytree.output.preview import first_rows, preview

        if self.total > MOST_ROWS_RANKED_FOR_PREVIEW:
            return first_rows(self.listing, PREVIEW_ROWS)
        return preview(self.listing, self.budget, None, PREVIEW_ROWS)
