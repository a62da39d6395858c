"""A later load is read as the earlier ones were, and holds none of their orders."""

import shutil
import tempfile
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from refusals import refused
from shop import counted, read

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
