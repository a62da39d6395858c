import csv

import pandas
import pytest
from command import call, succeed
from hypothesis import given
from hypothesis import strategies as st
from oracle import baskets

import tallytree

ITEMS = ["tea", "jam", "figs", "rye", "ham"]
LAYOUTS = ["lists", "baskets", "keyed", "long", "composite", "onehot", "sparse", "frame", "files"]


def source_of(rows, layout, save):
    """With its options, and the id that each row should get."""
    numbers, keys = range(1, len(rows) + 1), [f"k{at}" for at in range(len(rows))]
    pairs = sorted((item, key) for key, row in zip(keys, rows, strict=True) for item in row)
    text = [",".join(row) + "\n" for row in rows]
    flags = [[item in row for item in ITEMS] for row in rows]
    plain = {"layout": "baskets", "header": False}
    if layout == "lists":
        return rows, {}, numbers
    if layout == "baskets":
        return save("\n".join(text)), plain | {"sep": ","}, numbers
    if layout == "files":
        return (
            [save(text[0], "a.csv"), save("".join(text[1:]), "b.csv")],
            plain | {"sep": ","},
            numbers,
        )
    if layout == "keyed":
        return save("".join(map("{},{}".format, keys, text, strict=True))), plain | {"id": 1}, keys
    if layout == "long":
        return save("item,order\n" + "".join(f"{x},{key}\n" for x, key in pairs)), {}, keys
    if layout == "composite":
        path = save("item,a,b\n" + "".join(f"{x},{key},7\n" for x, key in pairs))
        return path, {"id": ["a", "b"], "item": "item"}, [f"{key} | 7" for key in keys]
    if layout == "frame":
        return pandas.DataFrame(flags, columns=ITEMS).assign(cart=keys), {"id": "cart"}, keys
    spelt = ("0", "1") if layout == "onehot" else ("", "1")
    lines = [ITEMS, [spelt[0]] * len(ITEMS), *([spelt[flag] for flag in row] for row in flags)]
    return (
        save("".join(",".join(line) + "\n" for line in lines)),
        {"layout": "onehot"},
        [n + 1 for n in numbers],
    )


@given(baskets(ITEMS), baskets(ITEMS), st.sampled_from(LAYOUTS), st.integers(1, 3))
def test_each_basket_gets_its_own_picks_under_its_id(save, small_blocks, mined, rows, layout, top):
    rules, rows = (
        tallytree.mine_rules([*mined, ITEMS], None, 0.3, min_count=1),
        [["tea", "jam"], *rows],
    )
    source, options, ids = source_of(rows, layout, save)
    with small_blocks(80):
        picks = rules.recommend_for(source, top, "lift", **options)
    assert sorted(pick[:6] for pick in picks) == sorted(
        (key, rank, *pick[:4])
        for key, row in zip(ids, rows, strict=True)
        for rank, pick in enumerate(rules.recommend(row, top, "lift"), 1)
    )


@pytest.mark.process
def test_the_command_writes_every_format_and_takes_no_file_for_an_item(tmp_path, save):
    tallytree.mine_rules([["tea", "=jam, x"]], 0.5, 0.5).write(rules := tmp_path / "rules.csv")
    carts = save('order,item\n"=7,a",tea\nb,rye\n')
    command = "recommend", rules, "--baskets", carts
    readers = {"parquet": pandas.read_parquet, "xlsx": pandas.read_excel}
    readers["jsonl"] = lambda path: pandas.read_json(path, lines=True)
    for suffix, read in readers.items():
        succeed(*command, "-o", path := tmp_path / f"picks.{suffix}")
        assert read(path).iloc[:, :3].to_dict("records") == [
            {"id": "=7,a", "rank": 1, "item": "=jam, x"}
        ]
    header, row = csv.reader(succeed(*command, "--format", "csv").splitlines())
    assert header[:4] == ["id", "rank", "item", "antecedent"]
    assert row[:6] == ["'=7,a", "1", "'=jam, x", '["tea"]', '["=jam, x"]', "1"]
    assert succeed(*command) == '=7,a\t1\t"=jam, x"\ttea => "=jam, x" (1, 1.0)\n'
    mistaken = call("recommend", rules, carts)
    assert mistaken.returncode == 2 and "--baskets" in mistaken.stderr


def test_picks_keep_their_ids_and_nothing_else_of_the_baskets(tmp_path, save):
    rules = tallytree.mine_rules([["tea", "jam"]], 0.5, 0.5, scratch=(scratch := tmp_path / "s"))
    before = set(scratch.glob("*/*"))
    picks = rules.recommend_for(save("order,item\na,tea\nb,rye\n"))
    assert not any(scratch.glob("*/spool*"))
    assert [pick[:3] for pick in picks] == [("a", 1, "jam")]
    picks.close()
    assert set(scratch.glob("*/*")) == before
