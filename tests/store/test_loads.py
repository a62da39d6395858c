"""A later load is read as the earlier ones were, and holds none of their orders."""

import shutil
import tempfile
from datetime import date
from decimal import Decimal
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from refusals import refused
from shop import as_csv, counted, read

import tallytree
from tallytree import InputError
from tallytree.store import layout, order_ids

HEADER = "slip,code,name,qty\n"
JANUARY = HEADER + "1,10,tea,1\n1,20,jam,1\n2,10,tea,1\n2,20,jam,-1\n"
FEBRUARY = "name,qty,code,slip\ntea,1,10,3\nham,0,30,3\n"
ids = st.sets(st.integers(0, 60).map(str) | st.text("ab", min_size=1, max_size=9), min_size=1)


@given(st.lists(ids, min_size=2, max_size=4), st.booleans())
def test_a_load_is_refused_exactly_if_it_shares_an_id(loads, composite):
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(order_ids, "BLOCK_IDS", 3),
    ):
        seen, orders = set(), 0
        for number, own in enumerate(loads):
            lines = pd.DataFrame({"order": sorted(own), "till": 7, "item": f"item {number}"})
            options = {"id": ["till", "order"]} if composite else {}
            if shared := seen & own:
                with refused(InputError, match="--new-orders") as refusal:
                    tallytree.load(lines, folder, **options)
                assert any(repr(order) in refusal.value.message for order in shared)
            orders += tallytree.load(lines, folder, new_orders=bool(shared), **options)
            seen |= own
        assert read(folder)[0] == orders == sum(map(len, loads))


def test_ids_that_count_up_cost_no_look_ups(tmp_path):
    def lines(start):
        return pd.DataFrame(
            {"order": [f"A-{n}" for n in range(start, start + 5000)], "item": start}
        )

    tallytree.load(lines(0), tmp_path)
    with mock.patch.object(
        layout.LoadFiles, "ref", autospec=True, side_effect=layout.LoadFiles.ref
    ) as ref:
        tallytree.load(lines(5000), tmp_path)
        assert all(call.args[2] < layout.ID_INDEX_KEY for call in ref.call_args_list)
        with refused(InputError, match="1 id of these orders too, such as 'A-9999'"):
            tallytree.load(lines(9999), tmp_path)
        assert sum(call.args[2] >= layout.ID_INDEX_KEY for call in ref.call_args_list) > 1


def test_a_later_load_takes_the_stores_options(save, tmp_path):
    store = tmp_path / "store"
    first = save(JANUARY.replace(",", ";").replace("20", "é").encode("cp1252"), "a.csv")
    tallytree.load(first, store, id="slip", item="code", encoding="cp1252", sep=";", missing="10")
    tallytree.load(save((FEBRUARY + "x,1,é,3\n").encode("cp1252"), "b.csv"), store)
    assert read(store) == counted(["é", "é"])
    with refused(InputError, match="valid UTF-8.*--encoding utf-8"):
        tallytree.load(save(HEADER + "9,é,x,1\n", "c.csv"), store)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (FEBRUARY, {"item": "name"}, "read with --item 'code'"),
        (FEBRUARY, {"id": "name"}, "read with --id 'slip'"),
        (FEBRUARY, {"no_quantity": True}, "read with --quantity 'qty'"),
        ("order,product\n3,tea\n", {}, "no column 'slip'.*as the earlier data was"),
        ("slip,name\n3,tea\n", {"item": "name"}, "none of its items is in the store"),
        ("tea,jam\ntea\n", {}, "none of its items is in the store"),
    ],
)
def test_a_clash_is_refused(save, tmp_path, text, options, cause):
    tallytree.load(save(JANUARY), store := tmp_path / "store", id="slip", item="code")
    with refused(InputError, match=cause):
        tallytree.load(save(text, "later.csv"), store, **options)
    tallytree.load(save("slip,sku\n3,20\n", "renamed.csv"), store, item="sku")
    tallytree.load(save("10 20\n20\n", "baskets.txt"), store)
    assert read(store) == counted([["10", "20"], ["10"], ["20"], ["10", "20"], ["20"]])


@pytest.mark.parametrize("frozen", ["version-1-lines", "version-2"])
def test_stored_order_lines_take_further_loads(save, tmp_path, frozen):
    store = shutil.copytree(Path(__file__).with_name(frozen), tmp_path / "store")
    with refused(InputError, match="read with --item 'code'"):
        tallytree.load(save(FEBRUARY), store, item="name")
    if frozen == "version-2":
        with refused(InputError, match="such as '2'"):
            tallytree.load(save(HEADER + "2,30,ham,1\n"), store)
    tallytree.load(save(FEBRUARY), store)
    assert read(store) == counted([["10", "20"], ["10"], ["10"]])
    assert tallytree.inspect(store, verify=True)["version"] == 2


KEYED = "TID,Items\n1,tea,jam\n2,tea,ham,jam\n3,ham\n"
BASKETS = [["tea", "jam"], ["tea", "ham", "jam"], ["ham"]]
CODES = "order,item\n1,10\n1,20\n2,10\n2,30\n"
SEQUELS = {
    "spaces within labels": (
        as_csv(BASKETS),
        "green tea\nham\n",
        [*BASKETS, ["green tea"], ["ham"]],
    ),
    "spaces between numbers": (as_csv(BASKETS), "1 2\n2\n", [*BASKETS, "12", "2"]),
    "no header": (KEYED, "4,tea,jam\n5,ham\n", [*BASKETS, ["tea", "jam"], ["ham"]]),
    "no header, and pairs": (KEYED, "4,tea\n5,ham\n", [*BASKETS, ["tea"], ["ham"]]),
    "an id like a flag": ("no,a,b\n5,1,1\n6,1,0\n7,1,0\n", "no,a,b\n1,0,1\n", ["ab", *"aab"]),
    "floats": (CODES, "order,item\n3,10.0\n4,\n", [["10", "20"], ["10", "30"], ["10"]]),
}


@pytest.mark.parametrize("name", SEQUELS)
def test_a_later_load_or_file_is_read_like_the_first(save, tmp_path, name):
    first, later, rows = SEQUELS[name]
    paths = [save(first, "a.csv"), save(later, "b.csv")]
    for path in paths:
        tallytree.load(path, tmp_path / "store")
    assert read(tmp_path / "store") == read(paths) == counted(rows)


LINES = "1,tea\n1,jam\n2,tea\n2,ham\n5,ham\n5,tea\n"
BY_PLACE = {"id": 1, "item": 2}
MISFITS = {
    "sep": ("tea;jam\ntea;ham;jam\n", "tea,jam\nham\n", {"sep": ";"}, "'tea,jam' would be one"),
    "item_sep": (
        "id,items\n1,tea;jam\n2,tea;ham\n",
        "id,items\n3,tea|jam\n4,ham\n",
        {"item": "items", "item_sep": ";"},
        "has its parts as items",
    ),
    "spaces": (as_csv(BASKETS), "tea jam\nham\n", {}, "'tea jam' would be one"),
    "header": ("a,b\n" + LINES, "3,rye\n3,jam\n", BY_PLACE | {"header": True}, "looks like data"),
    "no header": (LINES, "order,item\n3,tea\n", BY_PLACE | {"header": False}, "like a header"),
    "order lines": (as_csv(BASKETS), "3,tea\n3,jam\n", {}, "--layout long"),
    "encoding": ("é,tea,ham\ntea\n".encode("cp1252"), "é,tea\n", {"encoding": "cp1252"}, "UTF-8"),
}


@pytest.mark.parametrize("name", MISFITS)
def test_a_later_part_that_the_options_do_not_fit_is_refused(save, tmp_path, name):
    first, later, options, cause = MISFITS[name]
    paths = [save(first, "a.csv"), save(later, "b.csv")]
    with refused(InputError, match=f"(?s)b.csv.*{cause}"):
        read(paths, **options)
    tallytree.load(paths[0], tmp_path / "store", **options)
    repeated = options if name in ("sep", "header") else {}
    with refused(InputError, match=f"(?s)b.csv.*{cause}"):
        tallytree.load(paths[1], tmp_path / "store", **repeated)


def test_the_largest_file_may_be_the_one_that_does_not_fit(save):
    paths = [save("é,tea,ham\ntea\n", "a.csv"), save("é\n".encode("cp1252"), "b.csv")]
    with refused(InputError, match="largest file is valid UTF-8"):
        read(paths, encoding="cp1252")
    paths = [save("order,item\n" + LINES, "a.csv"), save("3,tea\n", "b.csv")]
    with refused(InputError, match="largest file seems to have a header"):
        read(paths, **BY_PLACE, header=False)


def test_joined_items_load_with_either_advice(save, tmp_path):
    for name, options, row in (
        ("divided", {"sep": " "}, ["tea", "jam"]),
        ("whole", {"item_sep": "none"}, ["tea jam"]),
    ):
        tallytree.load(save(as_csv(BASKETS), "a.csv"), tmp_path / name)
        tallytree.load(save("tea jam\nham\n", "b.csv"), tmp_path / name, **options)
        assert read(tmp_path / name) == counted([*BASKETS, row, ["ham"]])


def test_a_stores_item_sep_divides_cells_under_usual_names(save, tmp_path):
    store = tmp_path / "store"
    tallytree.load(save("id,items\n1,a;b\n2,a;c\n"), store, item="items", item_sep=";")
    tallytree.load(save("id,items\n3,a;b\n4,c\n", "b.csv"), store)
    assert read(store) == counted(["ab", "ac", "ab", "c"])


def test_spaces_in_a_later_load_are_not_guessed(save, tmp_path):
    tallytree.load(save(as_csv(BASKETS), "a.txt"), store := tmp_path / "store")
    with refused(InputError, match="comma or space"):
        tallytree.load(save("green tea\nham\n", "b.txt"), store)


def test_a_stores_id_column_does_not_swallow_items(save, tmp_path):
    first, later = save(KEYED.partition("\n")[2], "a.csv"), save("tea,jam\nham\n", "b.csv")
    options = {"layout": "baskets", "id": 1}
    with refused(InputError, match="do not start with ids"):
        read([first, later], **options)
    for name in ("one", "other"):
        tallytree.load(first, tmp_path / name, **options)
    with refused(InputError, match="these may not"):
        tallytree.load(later, tmp_path / "one")
    tallytree.load(later, tmp_path / "one", layout="baskets")
    tallytree.load(save("Item 1,Item 2\ntea,jam\nham,\n"), tmp_path / "other")
    rows = [*BASKETS, ["tea", "jam"], ["ham"]]
    assert read(tmp_path / "one") == read(tmp_path / "other") == counted(rows)


def test_positions_must_mean_the_same_columns_in_every_file(save):
    paths = [save(CODES, "a.csv"), save("item,order\n10,3\n", "b.csv")]
    with refused(InputError, match="'order' is column 2 here.*by name"):
        read(paths, id=1, item=2)


def test_numbers_must_be_spelt_as_in_the_store(save, tmp_path):
    frame = pd.DataFrame({"order": [3, 3], "item": [10, 40]})
    tallytree.load(save(CODES), tmp_path / "texts")
    with refused(InputError, match="such as 10, and the store has '10'"):
        tallytree.load(frame, tmp_path / "texts")
    tallytree.load(frame.astype(str), tmp_path / "texts")
    tallytree.load(save("order,item\n9,10.0\n", "floats.csv"), tmp_path / "floats")
    with refused(InputError, match="writes them as 10.0"):
        tallytree.load(save(CODES), tmp_path / "floats")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2", "2.0"),
        ("-2.0", -2),
        (2, Decimal("2.00")),
        (date(2026, 3, 1), pd.Timestamp("2026-03-01")),
        ("2026-03-01", "2026-03-01T00:00:00.000"),
    ],
)
def test_an_id_is_shared_whatever_its_type(tmp_path, old, new):
    tallytree.load(pd.DataFrame({"order": [old], "item": "tea"}), tmp_path)
    with refused(InputError, match="--new-orders"):
        tallytree.load(pd.DataFrame({"order": [new], "item": "jam"}), tmp_path)
