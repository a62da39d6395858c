"""pandas frames, NumPy matrices and SciPy's sparse ones as tables."""

from collections.abc import Iterator, Sequence
from operator import length_hint
from typing import Any

import numpy as np

from tallytree.blocks.files import Array
from tallytree.errors import InputError
from tallytree.labels.keys import is_absent
from tallytree.options import Reading
from tallytree.resources.budget import Budget
from tallytree.sources.detect import names
from tallytree.sources.detect.header import numbered_from
from tallytree.sources.detect.totals import TOTALS_ROW
from tallytree.sources.formats.cells import COLLECTIONS, Column, python_column
from tallytree.sources.formats.tables import BYTES_PER_CELL, Table, true_in
from tallytree.sources.layouts.cleaning import Cleaner
from tallytree.sources.layouts.regroup import group_by
from tallytree.sources.text.problems import Problem


def _row_slices(rows: int | None, cells: int, width: float) -> Iterator[slice]:
    step = max(1, int(cells / max(width, 1)))
    return (slice(start, min(start + step, rows or 0)) for start in range(0, rows or 0, step))


class Matrix(Table):
    """Its columns are named 0, 1, 2 and so on."""

    def __init__(self, matrix: Any) -> None:
        self.name, self._matrix = "the matrix", matrix
        self.rows, self.columns = matrix.shape[0], range(matrix.shape[1])

    def batches(self, wanted: Sequence[int], cells: int) -> Iterator[tuple[int, list[Column]]]:
        for rows in _row_slices(self.rows, cells, len(wanted)):
            yield rows.stop - rows.start, [_unmasked(self._matrix[rows, at]) for at in wanted]

    def true_cells(
        self, wanted: Sequence[int], cells: int, cleaner: Cleaner
    ) -> Iterator[tuple[Array, Array]]:
        if self._matrix.dtype.kind not in "biuf" or cleaner.missing:
            return super().true_cells(wanted, cells, cleaner)
        pieces = _row_slices(self.rows, cells, len(self.columns))
        return (
            true_in(_unmasked_truth(self._matrix[rows] > 0)[:, list(wanted)]) for rows in pieces
        )


def _unmasked(cells: Any) -> Column:
    return Column(cells.tolist() if hasattr(cells, "mask") else cells)


def _unmasked_truth(truth: Any) -> Array:
    return truth.filled(False) if hasattr(truth, "mask") else truth


class SparseMatrix(Matrix):
    layout = "onehot"

    def __init__(self, matrix: Any, budget: Budget) -> None:
        if matrix.ndim != 2:
            raise InputError("A sparse matrix must have rows and columns.")
        if matrix.format != "csr":
            copy = (matrix.dtype.itemsize + 12) * matrix.nnz + 8 * matrix.shape[0]
            budget.hold(copy, f"a copy of this {matrix.format} matrix (a CSR one needs none)")
        super().__init__(matrix.tocsr())

    def first_texts(self, wanted: Sequence[int], rows: int) -> list[list[str]]:
        return [["0"] * bool(self.rows)] * len(wanted)

    def true_cells(
        self, wanted: Sequence[int], cells: int, cleaner: Cleaner
    ) -> Iterator[tuple[Array, Array]]:
        ends = self._matrix.indptr
        start, most = 0, cells // 4
        while start < len(ends) - 1:
            stop = int(np.searchsorted(ends, int(ends[start]) + most, "right")) - 1
            stop = min(max(stop, start + 1), start + most)
            true = self._matrix[start:stop][:, list(wanted)] > 0
            yield true.indices, true.indptr[1:]
            start = stop


class PandasFrame(Table):
    def __init__(self, frame: Any, reading: Reading) -> None:
        if levels := _levels_in_play(frame, reading):
            frame = frame.copy(deep=False)
            # First, as pandas shows them, unless the options count the columns.
            first = frame.shape[1] * any(map(names.is_position, names.given_columns(reading)))
            for place, (at, name) in enumerate(levels.items(), first):
                frame.insert(place, name, frame.index.get_level_values(at))
        self.name, self._frame = "the DataFrame", frame
        self.rows, self.columns = len(frame), frame.columns.tolist()

    def batches(self, wanted: Sequence[int], cells: int) -> Iterator[tuple[int, list[Column]]]:
        arrays = [self._frame.iloc[:, at].array for at in wanted]
        width = sum(_cells_per_row(array) for array in arrays)
        for rows in _row_slices(self.rows, cells, width):
            yield rows.stop - rows.start, [_column(array[rows]) for array in arrays]

    def true_cells(
        self, wanted: Sequence[int], cells: int, cleaner: Cleaner
    ) -> Iterator[tuple[Array, Array]]:
        if self.rows:
            self._refuse_totals()
        types = set(self._frame.dtypes.iloc[list(wanted)])
        if not cleaner.missing and all(
            isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in types
        ):
            pieces = _row_slices(self.rows, cells, len(wanted))
            chosen = slice(None) if list(wanted) == list(range(len(self.columns))) else list(wanted)
            return (
                true_in((self._frame.iloc[rows].iloc[:, chosen] > 0).to_numpy()) for rows in pieces
            )
        if not cleaner.missing and all(
            hasattr(kind, "fill_value") and kind.subtype.kind in "biuf" and not kind.fill_value > 0
            for kind in types
        ):
            return self._sparse_cells([self._frame.iloc[:, at].array for at in wanted], cells)
        return super().true_cells(wanted, cells, cleaner)

    def _refuse_totals(self) -> None:
        """As crosstab(margins=True) names them, in the index or else in the first column."""
        key = self._frame.index[-1]
        labels = key[0] if isinstance(key, tuple) else key, self._frame.iat[-1, 0]
        if any(isinstance(label, str) and names.is_called(label, names.TOTAL) for label in labels):
            raise Problem(0, TOTALS_ROW)

    def _sparse_cells(self, arrays: list[Any], cells: int) -> Iterator[tuple[Array, Array]]:
        stored = [(array.sp_index.to_int_index().indices, array.sp_values) for array in arrays]
        width = sum(len(rows) for rows, _ in stored) / (self.rows or 1)
        for piece in _row_slices(self.rows, 2 * cells // BYTES_PER_CELL, width):
            trues = []
            for rows, values in stored:
                own = slice(*rows.searchsorted(np.array([piece.start, piece.stop], rows.dtype)))
                trues.append(rows[own][values[own] > 0] - piece.start)
            columns = np.repeat(np.arange(len(trues), dtype=np.int32), list(map(len, trues)))
            yield group_by(
                np.concatenate(trues).astype(np.int32), columns, piece.stop - piece.start
            )


def _levels_in_play(frame: Any, reading: Reading) -> dict[int, str]:
    """The named levels of the index, if order lines may have their key or their item there."""
    index, own = frame.index, list(map(str, frame.columns))
    levels = {at: n for at, n in enumerate(index.names) if isinstance(n, str) and n not in own}
    if not levels or frame.columns.nlevels > 1:
        return {}
    named = list(levels.values())
    if reading.layout == "long" or any(names.matches(n, named) for n in names.given_names(reading)):
        return levels
    if reading.layout or reading.columns or numbered_from(own) is not None:
        return {}
    one_item = len(own) <= 1 or reading.item is not None or names.called(own + named, names.ITEM)
    grouped = one_item and (index.nlevels > 1 or index.has_duplicates)
    return levels if grouped or names.names_key_and_items(own + named) else {}


def _cells_per_row(array: Any) -> float:
    if array.dtype.kind != "O":
        return 1
    spread = array[:: max(1, len(array) // 64)]
    return 1 + sum(2 * length_hint(cell) for cell in spread if isinstance(cell, COLLECTIONS)) / max(
        len(spread), 1
    )


def _column(array: Any) -> Column:
    if type(array).__name__ == "NumpyExtensionArray" and array.dtype.kind in "biuf":
        return Column(np.asarray(array))
    if type(array).__name__.startswith("Arrow"):
        from tallytree.sources.formats.arrow import arrow_column

        return arrow_column(array.__arrow_array__().combine_chunks(), True)
    cells = np.asarray(array) if str(array.dtype) == "object" else np.empty(0)
    if len(cells) and isinstance(
        next((cell for cell in cells if not is_absent(cell)), None), COLLECTIONS
    ):
        return python_column(cells.tolist())
    try:
        codes, values = array.factorize(use_na_sentinel=False)
    except TypeError, ValueError:  # lists further down, or objects that have no hash
        return python_column(list(array))
    return Column(values.tolist(), codes)
