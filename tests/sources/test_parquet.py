import datetime
import decimal
import errno
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tallytree
from tallytree.sources.formats.parquet_sizes import page_bytes
from tallytree.sources.spooler import Spooler
from tallytree.units import MIB


@pytest.mark.process
def test_reading_does_not_import_pandas(tmp_path):
    columns = {
        "order": pa.array([1001, 1001, 1002, None], pa.timestamp("ns", "UTC")),
        "item": pa.array([["a"], ["b", None], ["a"], None]),
        "flag": [True, False, True, True],
        "price": [decimal.Decimal("1.5")] * 4,
        "day": [datetime.date(2020, 1, 1)] * 4,
        "quantity": [1.0, 2.0, 3.0, None],
        "name": pa.array(["x", None, "y", "x"]).dictionary_encode(),
    }
    pq.write_table(pa.table(columns), path := tmp_path / "lines.parquet")
    script = (
        f"import sys, tallytree; found = tallytree.mine({str(path)!r}, min_count=1, id='order', "
        "item='item'); print(sorted(found), 'pandas' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "[(('a',), 2), (('a', 'b'), 1), (('b',), 1)] False\n", done.stderr


@pytest.mark.parametrize(
    ("page", "least", "most"), [(MIB // 16, 0, MIB), (64 * MIB, 8 * MIB, 17 * MIB)]
)
def test_pages_are_charged_at_their_size(tmp_path, page, least, most):
    table = pa.table({"order": np.arange(1 << 20) // 4, "item": np.arange(1 << 20) % 5})
    settings = {"data_page_size": page, "max_rows_per_page": 1 << 20, "use_dictionary": False}
    pq.write_table(table, path := tmp_path / "lines.parquet", **settings)
    with open(path, "rb") as file:
        assert least < page_bytes(file, pq.read_metadata(path).row_group(0).column(0)) < most
    if least:
        with pytest.raises(tallytree.BudgetError, match="lines.parquet"):
            tallytree.mine(path, 0.5, memory="60M")


@pytest.mark.parametrize("text", [pa.string(), pa.large_string()])
@pytest.mark.parametrize("codes", [pa.int8(), pa.uint16(), pa.int64()])
def test_coded_texts_are_read_as_plain_ones(text, codes):
    names = pa.array(["skipped", "a", None, " b", "unused", "b", ""], text)[1:]
    places = pa.array([3, 0, 2, 1, 0, 4, 5, 4, 0, 2], codes)
    coded = pa.DictionaryArray.from_arrays(places, names)[1:]
    table = pa.table({"order": np.arange(9) // 3, "item": coded})
    assert sorted(tallytree.mine(table, min_count=1)) == [
        (("a",), 3),
        (("a", "b"), 3),
        (("b",), 3),
    ]


@pytest.mark.parametrize("code", [-1, 2, 1 << 30])
def test_a_code_outside_its_dictionary_is_refused(code):
    coded = pa.DictionaryArray.from_arrays([0, 1] * 500 + [code], ["a", "b"], safe=False)
    table = pa.table({"order": np.arange(1001) // 2, "item": coded})
    with pytest.raises(tallytree.InputError, match="cannot be read"):
        tallytree.mine(table, min_count=1)


def lines_file(tmp_path):
    table = pa.table({"order_id": np.arange(3000) // 3, "item": [f"i{n % 7}" for n in range(3000)]})
    pq.write_table(table, path := tmp_path / "lines.parquet", row_group_size=1000)
    return path


@pytest.mark.parametrize("group", [0, 2, None])
def test_a_damaged_page_or_footer_is_named(tmp_path, group):
    data = bytearray((path := lines_file(tmp_path)).read_bytes())
    metadata = pq.read_metadata(path)
    if group is None:
        at = len(data) - 8 - metadata.serialized_size
    else:
        at = metadata.row_group(group).column(1).data_page_offset
    data[at : at + 16] = b"\xff" * 16
    path.write_bytes(data)
    with pytest.raises(tallytree.InputError, match="lines.parquet is no Parquet file, or a dam"):
        tallytree.mine(path, min_count=1)


def test_a_failure_elsewhere_is_not_laid_on_the_file(tmp_path, monkeypatch):
    def take(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(Spooler, "take", take)
    with pytest.raises(OSError, match="Too many open files"):
        tallytree.mine(lines_file(tmp_path), min_count=1)
