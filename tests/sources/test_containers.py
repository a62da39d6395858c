"""What each container can get wrong in its own way."""

import bz2
import gzip
import json
import lzma
import re
import uuid
import zipfile
from compression import zstd
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from refusals import refused
from shop import LINES, ROWS, as_csv, counted, read

from tallytree import BudgetError, InputError

TEXT = as_csv(ROWS).encode()
SKIPPABLE = b"\x50\x2a\x4d\x18\3\0\0\0abc"


def with_window(bits):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: bits})
    return compressor.compress(TEXT) + compressor.flush()


TWICE = {
    "gzip": gzip.compress(TEXT) * 2 + bytes(5),
    "bzip2": bz2.compress(TEXT) * 2,
    "padded xz": (lzma.compress(TEXT) + bytes(4000)) * 2,
    "xz that grows": lzma.compress(TEXT, preset=0) + lzma.compress(TEXT, preset=7),
    "zstd with skippable frames": (SKIPPABLE + zstd.compress(TEXT)) * 2 + SKIPPABLE,
    "zstd that grows": with_window(10) + with_window(27),
}


@pytest.mark.parametrize("name", TWICE)
def test_every_member_counts(save, tmp_path, name):
    assert read(save(TWICE[name], "a"), memory="600M") == counted(ROWS * 2)
    save(TWICE[name], "b")
    assert read(tmp_path, memory="300M") == counted(ROWS * 4)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstd.compress])
def test_damage_in_a_later_member_is_not_the_end(save, compress):
    member = compress(TEXT)
    for later in (b"x" + member[1:], member[:2], member[:-1]):
        with refused(InputError, match="damaged or truncated"):
            read(save(member + later))


def test_a_later_member_keeps_the_budget(save):
    with refused(BudgetError, match="decompressing") as refusal:
        read(path := save(TWICE["zstd that grows"]), memory="64M")
    assert read(path, memory=refusal.value.message.split()[-3]) == counted(ROWS * 2)


@pytest.mark.parametrize("sep", ["::", " | ", "§", "<>"])
def test_separators_of_several_bytes(save, small_blocks, sep):
    lines = [(order, f'"{item}{sep.strip()}x"', "") for order, item in LINES]
    text = "".join(sep.join(line) + "\n" for line in [("order", "item", "note"), *lines])
    with small_blocks(600):
        assert read(save(text), sep=sep) == counted(
            [[f"{i}{sep.strip()}x" for i in r] for r in ROWS]
        )


def test_an_unused_column_need_not_be_text(save):
    text = as_csv([("order", "item", "née"), *((*line, "caf\xe9\0") for line in LINES)])
    assert read(save(text.encode("cp1252"))) == counted(ROWS)
    with refused(InputError, match="line 2: .*binary"):
        read(save(text.encode("cp1252")), id=1, item=3, header=True)
    assert read(save(text.encode().replace(b"caf", b"\x81")), encoding="cp1252") == counted(ROWS)
    with refused(InputError, match="line 1: .*--encoding"):
        read(save("née,b\n1,0\n".encode("cp1252")))
    records = b'{"order": 1, "item": "a", "note": "\xe9"}\n'
    assert read(save(records)) == counted(["a"])


def test_json_numbers_keep_their_digits(save):
    ids = [10**22, 10**22 + 1, 1, 1.0]
    text = "\n".join(
        json.dumps({"order": n, "item": i}) for n, i in zip(ids, [7, 7.0, True, None], strict=True)
    )
    assert read(save(text)) == counted(["7", "7", ["True"]])


def test_no_list_is_no_transaction(save):
    expected = counted([["a"], []])
    assert read(save('["a"]\nnull\n[]\n')) == expected
    assert read(save('{"items": ["a"]}\n{"items": null}\n{}\n{"items": []}\n')) == expected


ORDER_NUMBERS = [int(order[2:]) for order, _ in LINES]
IDS = {
    "uuid": pa.array([uuid.UUID(int=n << 100).bytes for n in ORDER_NUMBERS], pa.uuid()),
    "blanks": pa.array([b" " * n for n in ORDER_NUMBERS], pa.binary()).cast(pa.large_binary()),
    "fixed": pa.array([n.to_bytes(2) for n in ORDER_NUMBERS], pa.binary(2)),
    "uint64": pa.array([2**64 - 1 - n for n in ORDER_NUMBERS], pa.uint64()),
    "decimal": pa.array([Decimal(10**30 + n) for n in ORDER_NUMBERS]),
}
UNUSED = {
    "map": pa.array([[("k", 1)]] * len(LINES), pa.map_(pa.string(), pa.int8())),
    "nested": pa.array([[[1]]] * len(LINES)),
    "records": pa.array([[{"a": 1}]] * len(LINES)),
    "never": pa.array([2**62] * len(LINES), pa.timestamp("ms")),
    "tags": pa.array([["x"]] * len(LINES)),
}


@pytest.mark.parametrize("name", IDS)
def test_ids_of_any_type_and_unused_columns_of_any_type(tmp_path, name):
    table = pa.table({"order": IDS[name], "item": [item for _, item in LINES], **UNUSED})
    pq.write_table(table, tmp_path / "a.parquet")
    rows = ROWS[name == "blanks" :]  # whose first id is empty
    assert read(table) == read(tmp_path / "a.parquet") == counted(rows)
    assert read(tmp_path / "a.parquet", id="order", item="item") == counted(rows)


def test_faults_in_a_table_name_the_row(tmp_path):
    pq.write_table(pa.table({"a": ["x", None], "b": [1, 1], "c": ["t", "u"]}), tmp_path / "a")
    with refused(InputError, match="row 2: .*'a' is empty"):
        read(tmp_path / "a", id=["a", "b"], item="c")
    with refused(InputError, match="different orders share one"):
        read(pa.table({"order": [1e17, 2e17], "item": ["a", "b"]}))


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_folder_names_are_columns(tmp_path, save, suffix):
    for shop in ("a%2Fb", "c"):
        path = save(as_csv([("slip", "ware"), *LINES]), f"year=2026/shop={shop}/part.{suffix}")
        records = [{"slip": slip, "ware": ware} for slip, ware in LINES]
        if suffix == "jsonl":
            path.write_text("\n".join(map(json.dumps, records)))
        elif suffix == "parquet":
            pq.write_table(pa.Table.from_pylist(records), path)
    for source in (tmp_path, sorted(tmp_path.glob("*/*/*"))):
        assert read(source, id=["shop", "slip"], item="ware") == counted(ROWS * 2)
        assert read(source, id="slip", item="ware") == counted(ROWS)
    assert read(tmp_path, id="slip", item="shop") == counted([["a/b", "c"]] * len(ROWS))
    assert read(tmp_path, layout="table", header=True)[1][frozenset(["shop=c"])] == len(LINES)


@pytest.mark.parametrize(
    ("mark", "kind"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_tables_with_a_history_are_refused(tmp_path, save, mark, kind):
    save(TEXT), save("{}", mark)
    with refused(InputError, match=kind):
        read(tmp_path)


HEAD = "@relation r % x\n@attribute a {0,1}\n"
HEAD += "@ATTRIBUTE\t'b c', {red, 'it\\'s', \"5%\"}\n@attribute n real\n@data\n"
ARFF_ROWS = st.lists(
    st.tuples(st.sampled_from("01?"), st.integers(0, 2), st.booleans()), min_size=1
)


@given(ARFF_ROWS, st.sampled_from([",", "\t", " , "]), st.sampled_from(["\n", " % a,'b\r\n"]))
def test_arff_rows_are_dense_or_sparse_one_by_one(save, small_blocks, rows, sep, end):
    spelt, meant = ["red", r"'it\'s'", "'5%'"], ["red", "it's", "5%"]
    lines = [
        "{" + sep.join([f"0 {a}"] * (a != "0") + [f"1 {spelt[b]}"] * (b > 0)) + "}"
        if sparse
        else sep.join([a, spelt[b], "0"])
        for a, b, sparse in rows
    ]
    expected = [["a"] * (a == "1") + [f"b c={meant[b]}", "n=0"] for a, b, _ in rows]
    with small_blocks():
        assert read(path := save(HEAD + end.join(lines))) == counted(expected)
        assert read(path, id="n", item="b c") == counted([{meant[b] for _, b, _ in rows}])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,blue,0", "'blue' is not among the values declared for the attribute 'b c'"),
        ("{1 blue}", "'blue' is not among"),
        ("1,red,x", "'x' is no number"),
        ("1,red", "this row does not have 3 values"),
        ("1,,red,,0,1", "this row does not have 3 values"),
        ("{1 red, 0 1}", "a sparse row"),
        ("1,'red,0", "a quote opens"),
        ("1,red,0,{5}", "this row ends in a weight"),
    ],
)
def test_faulty_arff_rows_are_refused(save, row, cause):
    with refused(InputError, match=f"line 7: {cause}"):
        read(save(f"{HEAD}1,red,0\n{row}\n"))


def test_an_unused_attribute_is_not_checked(save):
    assert read(save(HEAD + "1,blue,x\n"), columns="a") == counted(["a"])


def workbook(path, rows, edit=lambda xml: xml, merge=None, other=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if merge:
        book.active.merge_cells(merge)
    book.create_sheet("Other").append(other)
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, edit(xml))
    return path


def test_a_sheet_is_read_whatever_size_it_states(tmp_path):
    def understate(xml):
        return re.sub(b'<dimension ref="[^"]*"', b'<dimension ref="A1"', xml)

    assert read(workbook(tmp_path / "a.xlsx", [[], *ROWS], understate)) == counted(ROWS)
    with refused(InputError, match="--sheet"):
        read(workbook(tmp_path / "a.xlsx", [[], *ROWS], understate, other=["notes"]))


def test_escapes_errors_merged_cells_and_formulas(tmp_path):
    rows = [
        ("order", "item", "total"),
        (1, "tea_x000D_", "=1+1"),
        (None, "a_x005F_x000D_", "=1+1"),
        (2, "#N/A", None),
        ("#REF!", "jam", None),
        (3.0, "tea", None),
    ]
    path = workbook(tmp_path / "a.xlsx", rows, merge="A2:A3")
    assert read(path) == counted([["tea", "a_x000D_"], ["tea"]])
    with refused(InputError, match=r"line \d: a formula has no saved value"):
        read(path, id="order", item="total")
    placeholder = workbook(
        path, rows, lambda xml: xml.replace(b"<v />", b"<v>0</v>").replace(b"<v></v>", b"<v>0</v>")
    )
    with refused(InputError, match="a formula has no saved value"):
        read(placeholder, quantity="total")
