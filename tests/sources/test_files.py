import bz2
import csv
import gzip
import io
import json
import lzma
from unittest import mock

import openpyxl
import pandas as pd
import pytest
from fuzz import fuzz
from hypothesis import given
from hypothesis import strategies as st
from mining import mined
from mlxtend.frequent_patterns import fpgrowth
from refusals import refused
from shop import FLAGS, ITEMS, LINES, ROWS, as_csv, counted, read

import tallytree
from tallytree import InputError
from tallytree.blocks.spans import working_bytes
from tallytree.output.atomic import whole_file
from tallytree.resources.sizes import PARSING_FACTOR
from tallytree.sources import files
from tallytree.sources.text.cutter import block_of_long_cells
from tallytree.sources.text.dialect import Dialect
from tallytree.sources.text.streams import Stream

labels = st.text('ab1 ,;"\né', min_size=1, max_size=4).map(str.strip).filter(bool)
labelled = st.lists(st.lists(labels, min_size=1, max_size=4), min_size=1, max_size=30)
dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "lineterminator": st.sampled_from(["\n", "\r\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
)


@given(labelled, dialects, st.integers(8, 200))
def test_quoted_baskets_survive_any_block_size(save, small_blocks, rows, dialect, size):
    with small_blocks(size):
        options = {
            "sep": dialect["delimiter"],
            "layout": "baskets",
            "header": False,
            "item_sep": "none",
        }
        assert read(save(as_csv(rows, **dialect)), **options) == counted(rows)


@given(labelled, dialects, st.randoms(), st.integers(600, 2000))
def test_order_lines_are_grouped_in_any_order(save, small_blocks, rows, dialect, shuffler, size):
    lines = [(n % 3 or "", item, n // 3) for n, row in enumerate(rows) for item in row]
    shuffler.shuffle(lines)
    path = save(as_csv([("Shop", " Article ", "Slip"), *lines], **dialect))
    with small_blocks(size):
        assert read(
            path, id=["shop", "slip"], item="ARTICLE", blank_ids="keep", item_sep="none"
        ) == counted(rows)


@given(st.lists(st.tuples(labels | st.just(""), labels), min_size=1, max_size=30), dialects)
def test_a_table_names_items_by_column(save, small_blocks, rows, dialect):
    rows = [row for row in rows if row[1].strip('",;')] or [("a", "b")]
    path = save(as_csv([("x", "y"), *rows], **dialect))
    expected = [
        [f"{name}={cell}" for name, cell in zip("xy", row, strict=True) if cell] for row in rows
    ]
    with small_blocks():
        assert read(path, layout="table", header=True, sep=dialect["delimiter"]) == counted(
            expected
        )


@given(
    st.lists(st.tuples(*[st.booleans()] * 3), max_size=30),
    st.sampled_from([("0", "1"), ("FALSE", "TRUE"), ("no", "Yes"), ("?", "t"), ("", "1")]),
)
def test_one_hot_rows_count_also_when_all_false(save, small_blocks, rows, spelling):
    rows = [(True, False, False), *rows, (False, True, True)]
    path = save(as_csv(["abc", *([spelling[cell] for cell in row] for row in rows)]) + ",,\n\n")
    expected = [[name for name, cell in zip("abc", row, strict=True) if cell] for row in rows]
    with small_blocks():
        assert read(path) == counted(expected)


def quoted(item):
    return f"'{item}'"


ARFF = (
    "% shop\n@RELATION r\n"
    + "".join(f"@attribute {quoted(i)} {{0,1}}\n" for i in ITEMS)
    + "@data\n"
)
ONE_HOT = [list(map(int, row)) for row in FLAGS]
WIDE = [row + [""] * (4 - len(row)) for row in ROWS]
SAME_ROWS = {
    "semicolons.csv": as_csv(ROWS, delimiter=";"),
    "tabs.txt": as_csv(ROWS, delimiter="\t"),
    "spaces.txt": as_csv(ROWS, delimiter=" "),
    "old-mac.csv": as_csv(ROWS, lineterminator="\r"),
    "remarks.csv": "# my shop, 2024\n" + as_csv(ROWS),
    "numbered.csv": as_csv([["", 0, 1, 2, 3], *([n, *row] for n, row in enumerate(WIDE))]),
    "long.csv": as_csv([("Order ID", "Product"), *LINES]),
    "titled.csv": "\ufeffsep=;\r\nSales, spring\r\n;\r\n"
    + as_csv([("order", "item"), *LINES], delimiter=";"),
    "joined.csv": as_csv([("order", "item"), *LINES[:400], ("order", "item"), *LINES[400:]]),
    "onehot.csv": as_csv([["TID", *ITEMS], *([n, *row] for n, row in enumerate(ONE_HOT))]),
    "dense.arff": ARFF + as_csv(ONE_HOT),
    "sparse.arff": ARFF
    + "".join(
        "{" + ", ".join(f"{at} 1" for at, cell in enumerate(row) if cell) + "}\n" for row in FLAGS
    ),
    "arrays.jsonl": "\n".join(map(json.dumps, ROWS)),
    "lists.jsonl": "\n".join(json.dumps({"id": n, "items": row}) for n, row in enumerate(ROWS)),
    "lines.jsonl": "\n".join(json.dumps({"order": n, "item": item}) for n, item in LINES),
    "baskets.csv.gz": gzip.compress(as_csv(ROWS).encode()),
    "long.csv.bz2": bz2.compress(as_csv([("order", "item"), *LINES]).encode()),
    "onehot.csv.xz": lzma.compress(as_csv([ITEMS, *FLAGS]).encode()),
}


@pytest.mark.parametrize("name", SAME_ROWS)
def test_plain_layouts_need_no_options(save, name):
    assert read(save(SAME_ROWS[name], name)) == counted(ROWS)


@pytest.mark.parametrize("table", [WIDE, [("order", "item"), *LINES], [ITEMS, *FLAGS]])
def test_workbooks_and_zstd(tmp_path, table):
    book = openpyxl.Workbook()
    for row in table:
        book.active.append(row)
    book.create_sheet("Notes")
    book.save(tmp_path / "book.xlsx")
    with whole_file(tmp_path / "rows.csv.zst") as file:
        file.write(as_csv(table).encode())
    assert read(tmp_path / "book.xlsx") == read(tmp_path / "rows.csv.zst") == counted(ROWS)
    book["Notes"].append(["checked"])
    book.save(tmp_path / "book.xlsx")
    with refused(InputError, match="'Sheet', 'Notes'.*--sheet"):
        read(tmp_path / "book.xlsx")
    assert read(tmp_path / "book.xlsx", sheet="sheet") == counted(ROWS)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"basket": ROWS}),
        pd.DataFrame(LINES, columns=["order", "item"]),
        pd.DataFrame(FLAGS, columns=ITEMS),
    ],
)
def test_parquet(tmp_path, frame):
    frame.to_parquet(tmp_path / "rows.parquet", row_group_size=70)
    assert read(tmp_path / "rows.parquet") == counted(ROWS)


def test_an_order_may_span_files_whose_columns_differ(save, tmp_path):
    save(as_csv([("order", "item"), *LINES[:500]]), "a.csv")
    save(as_csv([("Item", "Order"), *(line[::-1] for line in LINES[500:])], delimiter=";"), "b.csv")
    save("", "c.csv")
    assert read(tmp_path) == counted(ROWS)


def test_lines_without_id_item_or_sale_are_left_out_and_counted(save):
    path = save('o,i,q\n1,"tea,jam",2\n1,ham,-1\n,tea,1\n2,,1\n2,tea,"0,5"\n3,jam,0\n')
    options = {"id": "o", "item": "i", "quantity": "q", "item_sep": ","}
    assert read(path, **options) == counted([["tea", "jam"], ["tea"]])
    with tallytree.mine(path, min_count=1, **options) as found:
        assert (
            "1 row with no id; left out 1 row with no item; left out 2 rows"
            in found.stats["read_as"]
        )


def test_sparse_arff_leaves_out_first_values(save):
    head = "@relation r\n@attribute a {0,1}\n@attribute 'b c' {red,'sky, blue'}\n@data\n"
    expected = counted([["a", "b c=sky, blue"], ["b c=red"], ["a"]])
    assert read(save(head + "{0 1,1 'sky, blue'}\n{}\n% none\n{0 1, 1 ?}\n")) == expected
    assert read(save(head + "1,'sky, blue'\n0,red\n% none\n1,?\n")) == expected


NUMBERS = [(int(order[2:]), ITEMS.index(item)) for order, item in LINES]
REFUSALS = [
    (as_csv(LINES), {}, "--layout long --id 1 --item 2"),
    (as_csv(NUMBERS, delimiter=" "), {}, "--layout long"),
    (as_csv([(*line, 1 + n % 3) for n, line in enumerate(sorted(NUMBERS))]), {}, "--layout long"),
    (as_csv([("Bestellung", "Ware"), *LINES]), {}, "'Bestellung', 'Ware'"),
    ("Spring sales\n\n" + as_csv(ROWS), {}, "(?s)could be a title.*--header"),
    ("Sales\n" + as_csv(LINES), {}, "--layout long"),
    (
        as_csv([(order, item * (n % 4 > 0)) for n, (order, item) in enumerate(LINES)]),
        {},
        "--layout",
    ),
    ("ann,tea\nann,jam\nbob,tea\ncy,jam\n", {}, "--layout long"),
    (as_csv([("order", "sku", "product"), *((*line, "x") for line in LINES)]), {}, "--item COL"),
    (as_csv([("id", "items"), *enumerate(map(",".join, ROWS))]), {}, "--item-sep ','"),
    (as_csv([[n, *row] for n, row in enumerate(ROWS)]), {}, "--id 1"),
    (as_csv([[cell or "nan" for cell in row] for row in WIDE]), {}, "--missing nan"),
    (as_csv(ONE_HOT), {}, "--layout onehot"),
    ("order,item\n1,tea\n", {"id": "order", "item": "ware"}, "no column 'ware'.*'order', 'item'"),
    ("order,item\n1,tea\n\n2,jam,red\n", {}, "line 4: this row does not have the 2 columns"),
    ("a,b\n1,0\n0,maybe\n", {"layout": "onehot"}, "line 3: 'maybe' is neither"),
    (b"tea,jam\n" * 5000 + b"caf\xe9\n", {}, "line 5,001.*--encoding"),
    ('["a"]\n["b"\n', {}, "line 2: this is not a whole JSON array"),
    ("@relation r\n@attribute a {0,1}\n@data\n{0 1}\n{1 1}\n", {}, "line 5: a sparse row"),
    (gzip.compress(as_csv(ROWS * 20).encode())[:-200], {}, "truncated gzip"),
    (b"PAR1\x15\x04 and no more", {}, "damaged"),
    (b"PK\3\4 and no more", {}, "damaged"),
]


@pytest.mark.parametrize(
    ("text", "options", "message"), REFUSALS, ids=[case[2] for case in REFUSALS]
)
def test_unclear_and_faulty_files_are_refused_with_the_cause(save, text, options, message):
    with refused(InputError, match=message):
        read(save(text), **options)


@given(st.text('a1 ,;\t"\n\r#@{[', max_size=60), st.sampled_from([None, "long", "onehot", "table"]))
def test_any_text_is_read_or_refused(save, text, layout):
    try:
        assert read(save(text), layout=layout)[0] > 0
    except InputError as refusal:
        assert "input.csv" in refusal.message


def reshaped(path):
    if path.name == "groceries.csv":
        return (
            pd.Series(path.read_text().splitlines())
            .str.replace(r" +(,|$)", r"\1", regex=True)
            .str.get_dummies(",")
        )
    if path.suffix == ".csv":
        lines = pd.read_csv(path, keep_default_na=False)
        return pd.crosstab(lines["Transaction"], lines["Item"].str.strip())
    if path.suffix == ".data":
        return pd.get_dummies(pd.read_csv(path, names=list(map(str, range(1, 24)))), prefix_sep="=")
    head, data = path.read_text().split("@data")
    names = [line.split("'")[1].strip() for line in head.splitlines() if "@attribute" in line]
    table = pd.read_csv(io.StringIO(data), names=names)
    return (table.drop(columns="total") == "t").join(
        pd.get_dummies(table[["total"]], prefix_sep="=")
    )


@pytest.mark.parametrize(
    ("name", "support", "layout"),
    [
        ("groceries.csv", 0.005, None),
        ("BreadBasket_DMS.csv", 0.002, None),
        ("supermarket.arff", 0.2, None),
        ("agaricus-lepiota.data", 0.35, "table"),
    ],
)
def test_public_files_equal_pandas_and_mlxtend(public_data, name, support, layout):
    frame = reshaped(public_data / name) > 0
    theirs = fpgrowth(frame, support, use_colnames=True)
    expected = dict(zip(theirs.itemsets, (theirs.support * len(frame)).round(), strict=True))
    assert mined(public_data / name, min_support=support, layout=layout) == expected


def test_mutated_files_are_read_or_refused():
    assert 30 < fuzz(300, 0) < 270


def test_a_later_file_may_start_with_its_number_of_rows_by_chance(save):
    rows = "1 2 3\n4 5\n2 6 7\n" * 4
    paths = [save(rows * 2, "a.dat"), save("12 40\n" + rows, "b.dat")]
    with tallytree.mine(paths, min_count=1) as found:
        assert (found.transactions, found.count(["12", "40"])) == (37, 1)


def test_a_first_row_with_an_item_of_the_earlier_files_is_no_title(save):
    rows = "tea,jam\nham,tea,egg\njam,egg\n" * 4
    paths = [
        save(rows + "brie,figs,tea\n" * 3, "a.csv"),
        save("brie,figs,nuts,wine\n" + rows, "b.csv"),
    ]
    with tallytree.mine(paths, min_count=1) as found:
        assert found.count(["brie", "figs"]) == 4


@given(
    st.lists(st.tuples(st.integers(1, 150), st.sampled_from("abcde")), min_size=1, max_size=200),
    st.booleans(),
    st.lists(st.tuples(st.integers(0, 199), st.integers(0, 199)), max_size=2),
    st.integers(30, 400),
)
def test_order_lines_that_are_nearly_in_order(save, small_blocks, lines, falling, moves, size):
    lines = sorted(lines, reverse=falling)
    for source, target in moves:
        lines.insert(target, lines.pop(source % len(lines)))
    rows = [[item for own, item in lines if own == order] for order in dict(lines)]
    with small_blocks(size):
        assert read(save(as_csv([("order", "item"), *lines])), id=1, item=2) == counted(rows)


def in_many_files(save, lines, header=()):
    return [
        save(as_csv([*header, *lines[start : start + 3]]), f"many/{start:04}.csv")
        for start in range(0, len(lines), 3)
    ]


def test_many_small_files_are_read_like_one(save):
    folder = in_many_files(save, ROWS)[0].parent
    examine = mock.patch.object(files, "open_delimited", side_effect=files.open_delimited)
    with examine as examined:
        assert read(folder, layout="baskets", header=False) == counted(ROWS)
    assert examined.call_count < 20


def test_a_fault_among_many_small_files_names_its_own(save):
    lines = [(n // 2, ITEMS[n % 5], 1) for n in range(600)]
    lines[452] = (lines[452][0], "tea", "tea")
    paths = in_many_files(save, lines, [("order", "item", "quantity")])
    with refused(InputError, "0450.csv, line 4"):
        read(paths[0].parent)


def test_one_of_many_small_files_may_have_another_separator(save):
    lines = [(n // 2, ITEMS[n % 2]) for n in range(600)]
    paths = in_many_files(save, lines, [("order", "item")])
    expected = read(paths[0].parent)
    paths[150].write_text(paths[150].read_text().replace(",", ";"))
    assert read(paths[0].parent) == expected


def test_a_wildcard_stands_for_its_matches_unless_a_file_has_that_name(save, tmp_path):
    for name, text in {
        "a.txt": "tea\n",
        "b.txt": "tea\n",
        "[a].txt": "jam\n",
        "c.dat": "x\n",
    }.items():
        save(text, name)
    assert mined(tmp_path / "?.txt", 1) == {frozenset(["tea"]): 2}
    assert mined(tmp_path / "[a].txt", 1) == {frozenset(["jam"]): 1}


def test_a_block_may_start_with_a_long_label(save):
    label = "x" * 20_000
    with tallytree.mine(save(f"{label} b\nb\n{label}\n", "a.dat"), min_count=2) as found:
        assert dict(found) == {(label,): 2, ("b",): 2}


@pytest.mark.parametrize("label_bytes", [1, 3, 12])
def test_a_block_of_long_cells_is_longer_and_takes_no_more_memory(save, label_bytes):
    """The cells get shorter where a block that was judged by its start would end."""
    size, dialect = 20_000, Dialect(" ")
    path = save(("x" * label_bytes + "\n") * (17_000 // (label_bytes + 1)) + "y\n" * 5_000 * 8)
    with Stream.open(path, None, 0) as stream:
        block = stream.read(block_of_long_cells(stream, dialect, size))
    assert size <= len(block) <= 2 * size and (len(block) > size) == (label_bytes > 1)
    needed = working_bytes(len(block), dialect.count_cuts(block)[0])
    assert len(block) == size or needed <= size * PARSING_FACTOR
