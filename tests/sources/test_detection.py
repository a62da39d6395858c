"""Each sign of the manual, and each refusal: its advice must work, and show what it reads."""

import csv
import gzip
import json
import random
import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from refusals import refused
from shop import FLAGS, ITEMS, LINES, ROWS, as_csv, counted, read

import tallytree
from tallytree import InputError

chance = random.Random(2)
WORDS = ["awl", "clamp", "dowel", "rasp", "shim", "wood glue", "peg", "saw"]
PLAIN = [chance.sample(WORDS, chance.randint(1, 4)) for _ in range(40)]
TRIPLES = [chance.sample(WORDS, 3) for _ in range(40)]
NUMBERS = [[str(n) for n in chance.sample(range(1, 30), chance.randint(1, 5))] for _ in range(40)]
EVEN = [[str(n) for n in chance.sample(range(50), 4)] for _ in range(60)]
WIDE_SPARSE = [[str(n) for n in chance.sample(range(10**6), 9)] for _ in range(30)]
DENSE = [[str(3 * at + chance.randrange(3)) for at in range(5)] for _ in range(40)]
CODES = [[f"sku{n}" for n in chance.sample(range(10**5), 3)] for _ in range(30)]
NAMED = [[f"{name}={chance.choice('ab')}" for name in "xy"] for _ in range(20)]
ORDERS = [(n, item) for n, row in enumerate(PLAIN, 1) for item in row]
ONE_HOT = [list(map(int, row)) for row in FLAGS]


def padded(rows, filler=""):
    return [[*row, *[filler] * (max(map(len, rows)) - len(row))] for row in rows]


def keyed(rows, key=str):
    return [[key(n), *row] for n, row in enumerate(rows, 1)]


def in_cell(spell, rows=PLAIN, header=("order_id", "items")):
    return as_csv([header, *enumerate(map(spell, rows))][not header :])


def joined(rows, sep):
    return "".join(sep.join(map(str, row)) + "\n" for row in rows)


def postgres(row):
    return "{" + ",".join(json.dumps(item) if set(item) & set(" ,") else item for item in row) + "}"


def lined(header, extra=lambda n, at: (), rows=PLAIN):
    """Order lines, with further cells made from the order's number and the line's."""
    lines = ((n, item, *extra(n, at)) for n, row in enumerate(rows) for at, item in enumerate(row))
    return as_csv([header.split(","), *lines])


def listed(rows, between=",\n"):
    return between.join(map(repr, rows))


FEW = [["awl", "peg", "saw", "shim"], ["awl", "peg", "rasp", "clamp"], ["dowel"]]
ICD = [["250.00"], ["428.0", "E849.0", "V45.81"], ["250.00", "V45.81", "486"]]
READ = {
    "first,second": (as_csv([["first", "second", "3rd", "Fourth"], *padded(PLAIN)]), PLAIN),
    "first as an item": ("first,second\nthird\n", [["first", "second"], ["third"]]),
    "a hashtag first": ("#a,b\nb\nc,b\nc\n", [["#a", "b"], "b", "cb", "c"]),
    "a number that counts nothing": (joined([[99], *NUMBERS], " "), [["99"], *NUMBERS]),
    "a code last in some rows": ("a,7up\nb,a\nb,8up\n", [["a", "7up"], "ba", ["b", "8up"]]),
    "NA as an item": ("order,item\n1,NA\n1,EU\n", [["NA", "EU"]]),
    "one-hot under codes": ("name,Q1,Q2\nann,1,0\nbob,1,1\ncy,0,0\n", [["Q1"], ["Q1", "Q2"], []]),
    "lists and commas": (listed(ROWS) + ",\n", ROWS),
    "JSON lists and commas": (",\n".join(map(json.dumps, ROWS)) + ",\n", ROWS),
    "lists in a list": (f"dataset = [{listed(ROWS)}]\n", ROWS),
    "lists between brackets": (f"dataset = [\r\n  {listed(PLAIN)},\r\n]\r\n", PLAIN),
    "tuples in a list": (f"[{listed(map(tuple, PLAIN))}]", PLAIN),
    "a list of words above lists of codes": (listed([["awl"], *CODES], "\n"), [["awl"], *CODES]),
    "brackets within a list": (in_cell(repr, [["["], ["a", "{"]]), [["["], ["a", "{"]]),
    "Spark's lists": (in_cell(lambda row: f"WrappedArray({', '.join(row)})"), PLAIN),
    "labels with brackets": (
        "(1-2],:(\n:),(1-2],Up (2009)\n:(\n",
        [["(1-2]", ":("], [":)", "(1-2]", "Up (2009)"], [":("]],
    ),
    "psql's lists": (
        f" items\n-------\n{joined([[postgres(r)] for r in ROWS], '')}(300 rows)\n\n",
        ROWS,
    ),
    "psql's lines": (f" order | item\n---+---\n{joined(ORDERS, ' | ')}(99 rows)\n", PLAIN),
    "Markdown": (
        "| order | item |\n|:--|--:|\n" + "".join(f"| {n} | {i} |\n" for n, i in ORDERS),
        PLAIN,
    ),
    "a rule under a title and a header": (
        "Sales\r\norder,item\r\n---,---\r\n" + as_csv(ORDERS),
        PLAIN,
    ),
    "an end-of-file byte": (as_csv(ROWS) + "\x1a", ROWS),
    "an end-of-file byte after an item": ("tea,jam\njam\x1a", [["tea", "jam"], ["jam"]]),
    "an empty line above the last basket": (
        as_csv(PLAIN) + "\nwood glue\n",
        [*PLAIN, ["wood glue"]],
    ),
    "a footer under order lines": (lined("order,item") + "\nMade on Monday\n", PLAIN),
    "0 and 1 as items": ("0\n3 2 0\n1 0\n", ["0", "320", "10"]),
    "0 and 1 under a longer row": ("2 3 4\n0 1\n", ["234", "01"]),
    "x and y as items": ("a b c\nx y\n", ["abc", "xy"]),
    "one-hot under numbers": ("7,8,9\n0,1,1\n", ["89"]),
    "diagnosis codes": (as_csv(ICD), ICD),
    "Item A": (as_csv([[f"Item {c}" for c in "ABCD"], *padded(PLAIN)]), PLAIN),
    "items such as Item A": ("Item A,Item B\nItem C\n", [["Item A", "Item B"], ["Item C"]]),
    "item.1": (as_csv([["item", "item.1", "item.2", "item.3"], *padded(PLAIN)]), PLAIN),
    "an unused item.1": (lined("order,item,item.1", lambda n, at: ["x"]), PLAIN),
    "Unnamed: 1": (
        as_csv([["Products", *(f"Unnamed: {n}" for n in (1, 2, 3))], *padded(PLAIN)]),
        PLAIN,
    ),
    "Unnamed: 2": (
        as_csv([["TID", "Items", "Unnamed: 2", "Unnamed: 3"], *keyed(TRIPLES)]),
        TRIPLES,
    ),
    "unused and unnamed": (
        lined("order,items,Unnamed: 2,Unnamed: 3", lambda n, at: ["", ""]),
        PLAIN,
    ),
    "0,1,2 above few rows": (as_csv([range(4), *padded(FEW)]), FEW),
    "blank quantities": (
        lined("order,item,qty", lambda n, at: [["", 2, "NA"][n % 3]]) + "1,ham,0",
        PLAIN,
    ),
    "no quantities": (lined("order,item,qty", lambda n, at: [""]), PLAIN),
    "units in words": (
        lined("order,item,units,qty", lambda n, at: ["kg", 1]) + "1,ham,kg,0",
        PLAIN,
    ),
    "flags among other columns": (
        lined("order,item,place,again", lambda n, at: [at, n % 2]),
        PLAIN,
    ),
    "a shop for each order": (lined("receipt,item,store_id", lambda n, at: [n % 2]), PLAIN),
    "ids as floats": ("order,item\n1,a\n1.0,b\n1.10,c\n1.1,d\n1.2.0,e\n1.2,f\n", ["ab", *"cdef"]),
    "ragged": (as_csv(PLAIN), PLAIN),
    "padded": (as_csv(padded(PLAIN)), PLAIN),
    "words change columns": (as_csv(TRIPLES), TRIPLES),
    "pairs change columns": (as_csv(row[:2] for row in TRIPLES), [row[:2] for row in TRIPLES]),
    "one item is always first": (as_csv(["bag", *r] for r in PLAIN), [["bag", *r] for r in PLAIN]),
    "numbers": (joined(NUMBERS, " "), NUMBERS),
    "numbers change columns": (as_csv(EVEN), EVEN),
    "numbers ascend": (joined(DENSE, " "), DENSE),
    "many numbers": (as_csv(WIDE_SPARSE), WIDE_SPARSE),
    "codes of one form": (as_csv(CODES), CODES),
    "names and values": (as_csv(NAMED), NAMED),
    "letters and spaces": ("a b c\na b d\n", ["abc", "abd"]),
    "one row": ("tea,jam\n", [["tea", "jam"]]),
    "one item to a row": ("tea\njam\ntea\n", [["tea"], ["jam"], ["tea"]]),
    "colons": (joined(ROWS, "::"), ROWS),
    "colons and quotes": ('"a::b"::c\nc\n', [["a::b", "c"], ["c"]]),
    "floats from padding": (
        as_csv(padded([[row[0], *(f"{n}.0" for n in row[1:])] for row in NUMBERS])),
        NUMBERS,
    ),
    "Item 1": (as_csv([[f"Item {n}" for n in (1, 2, 3)], *TRIPLES]), TRIPLES),
    "0,1,2 above numbers": (as_csv([range(5), *padded(NUMBERS)]), NUMBERS),
    "one name": (as_csv([["Products"], *PLAIN]), PLAIN),
    "TID,Items": (as_csv([["TID", "Items"], *keyed(PLAIN)]), PLAIN),
    "TID,Items padded": (as_csv(padded([["TID", "Items"], *keyed(PLAIN)])), PLAIN),
    "TID,Items of numbers": (as_csv([["tid", "items"], *keyed(NUMBERS)]), NUMBERS),
    "TID,Items of one width": (as_csv([["TID", "Items"], *keyed(TRIPLES)]), TRIPLES),
    "TID,Date,Items": (
        as_csv([["TID", "Date", "Items"], *keyed(["2026-03-01", *row] for row in PLAIN)]),
        PLAIN,
    ),
    "R's row names": (as_csv([["", "bought"], *keyed(PLAIN)]), PLAIN),
    "R's order lines": (as_csv([["", "customer", "item"], *keyed(ORDERS)]), PLAIN),
    "R's write.table": (as_csv([["order", "item"], *keyed(ORDERS)], delimiter=" "), PLAIN),
    "R's one-hot write.table": (as_csv([ITEMS, *keyed(FLAGS)], delimiter="\t"), ROWS),
    "Python lists": (in_cell(repr, ROWS), ROWS),
    "Python tuples": (in_cell(lambda row: repr(tuple(row))), PLAIN),
    "Python sets": (in_cell(lambda row: repr(frozenset(row))), PLAIN),
    "NumPy arrays": (in_cell(lambda row: repr(row).replace("', ", "' "), ROWS), ROWS),
    "NumPy numbers": (in_cell(lambda row: f"[{' '.join(row)}]", NUMBERS), NUMBERS),
    "NumPy scalars": (in_cell(lambda r: f"[{', '.join(f'np.str_({i!r})' for i in r)}]"), PLAIN),
    "JSON lists": (in_cell(json.dumps, ROWS, ("when", "what")), ROWS),
    "Postgres arrays": (in_cell(postgres, ROWS), ROWS),
    "DuckDB lists": (in_cell(lambda row: f"[{', '.join(row)}]"), PLAIN),
    "R vectors": (in_cell(lambda r: f"c({json.dumps(r)[1:-1]})" if r[1:] else r[0]), PLAIN),
    "lists with no header": (in_cell(repr, header=()), PLAIN),
    "lists after tabs": (joined(enumerate(PLAIN), "\t"), PLAIN),
    "a list to a line": (joined([[row] for row in ROWS], ""), ROWS),
    "sets to a line": (joined([["items"], *([postgres(row)] for row in PLAIN)], ""), PLAIN),
    "nulls in lists": ('id,items\n1,"[a, NULL]"\n2,[]\n3,\n4,[b]\n', [["a"], [], ["b"]]),
    "an unused column of lists": (
        as_csv([("order", "item", "tags"), *((*line, "['a', 'b']") for line in ORDERS)]),
        PLAIN,
    ),
    "returns": (
        as_csv([("Order", "Item", "Qty"), (1, "ham", -1), *((*line, 2) for line in ORDERS)]),
        PLAIN,
    ),
    "one-hot with remarks": (as_csv([[*ITEMS, "Remarks"], *([*r, "ok"] for r in ONE_HOT)]), ROWS),
    "one-hot under two headers": (as_csv(padded([["Values"], ITEMS, *ONE_HOT])), ROWS),
    "a JSON array": (json.dumps(ROWS, indent=1), ROWS),
    "a JSON array on one line": (json.dumps(ROWS), ROWS),
    "a JSON array of records": (json.dumps([{"order": n, "item": i} for n, i in LINES]), ROWS),
    "indented JSON objects": ("\n".join(json.dumps({"items": r}, indent=1) for r in ROWS), ROWS),
}


@pytest.mark.parametrize("name", READ)
def test_a_sign_needs_no_options(save, name):
    text, rows = READ[name]
    assert read(save(text, "input.txt")) == counted(rows)


PEOPLE = ["ann", "bob", "cy", "di", "ed", "flo"]
VISITS = [(chance.choice(PEOPLE), chance.choice(WORDS)) for _ in range(90)]
BY_PERSON = [[item for who, item in VISITS if who == person] for person in PEOPLE]
RATINGS = [(n, item, 1 + n % 5, 10**9 + n) for n, row in enumerate(NUMBERS) for item in row]
HOUSES = [[chance.choice(["red", "grey"]), chance.choice(["oak", "ash"])] for _ in range(30)]
AGED = [[20 + n % 9, *row] for n, row in enumerate(ONE_HOT)]
# The text, options that were given, and the transactions that one piece of advice must read.
MELTED = [(n, item, int(item in row)) for n, row in enumerate(PLAIN) for item in WORDS]
DOUBTFUL = {
    "a row count": ("40\n" + as_csv(PLAIN), {}, PLAIN),
    "a row count above numbers": ("40 29\n" + joined(NUMBERS, " ") + "\n", {}, NUMBERS),
    "a row count above many rows": ("40000\n" + joined(NUMBERS * 1000, " "), {}, NUMBERS * 1000),
    "a comment": ("// what was sold\n" + as_csv(PLAIN[:3]), {}, PLAIN[:3]),
    "a comment with no space": ("#sales\n" + as_csv(PLAIN[:5]), {}, PLAIN[:5]),
    "first,second above longer rows": (as_csv([["first", "second"], *CODES]), {}, CODES),
    "line numbers": (lined("order,title,item", lambda n, at: [10 * at + 10]), {}, PLAIN),
    "line ids": (lined("order,title,item_id", lambda n, at: [9 * n + at]), {}, PLAIN),
    "receipts of two shops": (
        as_csv([("store_id", "receipt", "item"), *((n % 2, n // 2, i) for n, i in ORDERS)]),
        {},
        PLAIN,
    ),
    "a melted table": (as_csv([("order", "item", "bought"), *MELTED]), {}, PLAIN),
    "R's Freq": (as_csv([("", "order", "item", "Freq"), *keyed(MELTED)]), {}, PLAIN),
    "-1 after every row": (joined([[*row, -1] for row in NUMBERS], " "), {}, NUMBERS),
    "0 above whole baskets": (as_csv([[0], *([",".join(row)] for row in PLAIN)]), {}, PLAIN),
    "0 above baskets of numbers": (as_csv([[0], *([",".join(r)] for r in NUMBERS)]), {}, NUMBERS),
    "a name before names that count": (as_csv([["first", "V1", "V2"], *TRIPLES]), {}, TRIPLES),
    "one-hot with totals": (
        as_csv([[*ITEMS, "Total"], *([*row, sum(row)] for row in ONE_HOT)]),
        {"layout": "onehot"},
        ROWS,
    ),
    "lines": (as_csv(ORDERS), {}, PLAIN),
    "lines of words": (as_csv(VISITS), {}, BY_PERSON),
    "lines of numbers": (joined([line[:2] for line in RATINGS], " "), {}, NUMBERS),
    "lines with quantities": (as_csv(line[:3] for line in RATINGS), {}, NUMBERS),
    "lines with an optional cell": (
        as_csv(padded([[*line, "gift"][: 2 + n % 2] for n, line in enumerate(ORDERS)])),
        {},
        PLAIN,
    ),
    "ratings": (joined(RATINGS, "::"), {}, NUMBERS),
    "lines under unknown names": (as_csv([("Bestellung", "Ware"), *ORDERS]), {}, PLAIN),
    "words under unknown names": (as_csv([("Kunde", "Ware"), *VISITS]), {}, BY_PERSON),
    "lines under a title": ("Sales\n\n" + as_csv([("Kunde", "Ware"), *VISITS]), {}, BY_PERSON),
    "two items": (
        as_csv([("order", "sku", "product"), *((n, "x", i) for n, i in ORDERS)]),
        {},
        PLAIN,
    ),
    "two quantities": (
        as_csv(
            [("order", "item", "qty", "units"), (1, "ham", 0, 1), *((*o, 1, 1) for o in ORDERS)]
        ),
        {},
        PLAIN,
    ),
    "ids": (as_csv(keyed(PLAIN)), {}, PLAIN),
    "ids before numbers": (joined(keyed(NUMBERS), " "), {}, NUMBERS),
    "ids before a width": (as_csv(keyed(TRIPLES, "T{}".format)), {}, TRIPLES),
    "ids in hundreds": (
        "100 1 3 4\n200 2 3 5\n300 1 2 3 5\n400 2 5\n",
        {},
        ["134", "235", "1235", "25"],
    ),
    "ids under unknown names": (as_csv([["Nr", "Waren"], *keyed(PLAIN)]), {}, PLAIN),
    "dates": (as_csv(keyed(PLAIN, lambda n: f"2026-03-0{1 + n // 9}")), {}, PLAIN),
    "ids and sizes": (
        joined(([n, n, len(r), *r] for n, r in enumerate(NUMBERS)), " "),
        {},
        NUMBERS,
    ),
    "a title": ("Spring sales\n\n" + as_csv(PLAIN), {}, PLAIN),
    "a title, though baskets": ("Spring sales\n\n" + as_csv(PLAIN), {"layout": "baskets"}, PLAIN),
    "a title with no empty row": ("Sales\n" + as_csv(PLAIN), {}, PLAIN),
    "a title above numbers": ("Sales\n" + joined(NUMBERS, " "), {}, NUMBERS),
    "unknown names above baskets": (as_csv([["one", "other", "last"], *TRIPLES]), {}, TRIPLES),
    "whole baskets": (in_cell(",".join), {}, PLAIN),
    "whole baskets, named": (in_cell(";".join), {"id": "order_id", "item": "items"}, PLAIN),
    "whole baskets by position": (in_cell("|".join), {"layout": "long", "id": 1, "item": 2}, PLAIN),
    "whole baskets of one customer": (
        as_csv([("customer", "items"), *(("ann", ",".join(row)) for row in PLAIN)]),
        {},
        PLAIN,
    ),
    "whole baskets of numbers": (in_cell(" ".join, NUMBERS), {"id": 1, "item": 2}, NUMBERS),
    "whole baskets alone": (as_csv([",".join(row)] for row in PLAIN), {}, PLAIN),
    "whole baskets, though baskets": (
        as_csv([",".join(r)] for r in PLAIN),
        {"layout": "baskets"},
        PLAIN,
    ),
    "whole baskets in JSON": (
        json.dumps([{"id": n, "items": ",".join(r)} for n, r in enumerate(PLAIN)]),
        {},
        PLAIN,
    ),
    "an unknown separator": (
        joined([r for r in NUMBERS if r[1:]], "~"),
        {},
        [r for r in NUMBERS if r[1:]],
    ),
    "nan": (as_csv(padded(PLAIN, "nan")), {}, PLAIN),
    "zeros": (as_csv(padded(NUMBERS, "0")), {}, NUMBERS),
    "nan in JSON": (json.dumps(padded(PLAIN, "nan")), {}, PLAIN),
    "nan in lists": (in_cell(repr, padded(PLAIN, "nan")), {}, PLAIN),
    "a table": (
        as_csv([("roof", "door"), *HOUSES]),
        {},
        [[f"roof={roof}", f"door={door}"] for roof, door in HOUSES],
    ),
    "a matrix": (as_csv(ONE_HOT), {}, [[str(ITEMS.index(i) + 1) for i in row] for row in ROWS]),
    "one-hot with ages": (as_csv([["age", *ITEMS], *AGED]), {}, ROWS),
    "one-hot with two texts": (
        as_csv([[*ITEMS, "town", "note"], *([*row, "Ely", "ok"] for row in ONE_HOT)]),
        {},
        ROWS,
    ),
}


def advice_in(message, given):
    """Each reading as keywords, with the transactions that are shown for it."""
    for words, shown in re.findall(r"\n  (--.*)\n      (.*)", message):
        options, words = dict(given), shlex.split(words)
        while words:
            name = words.pop(0)[2:].replace("-", "_")
            if name in ("header", "no_header", "no_quantity"):
                options[name.replace("no_header", "header")] = name != "no_header"
            elif name in ("id", "missing"):
                earlier = options.get(name, [])
                options[name] = [
                    *(earlier if isinstance(earlier, list) else [earlier]),
                    words.pop(0),
                ]
            else:
                options[name] = words.pop(0)
        rows = re.findall(r"\{((?:'[^']*'|[^}'])*)\}", shown)
        items = [[a or b for a, b in re.findall(r"'([^']*)'|([^ ,][^,]*)", row)] for row in rows]
        yield options, [[item for item in row if not item.endswith("...")] for row in items]


@pytest.mark.parametrize("name", DOUBTFUL)
def test_without_a_sign_all_advice_works_and_some_is_right(save, name):
    text, given, rows = DOUBTFUL[name]
    path = save(text, "input.txt")
    with refused(InputError, match=r"input.txt, line \d+: ") as refusal:
        read(path, **given)
    results = []
    for options, shown in advice_in(refusal.value.message, given):
        with tallytree.mine(path, min_count=1, max_len=1, **options) as found:
            assert shown and all(found.count(row) for row in shown), options
        results.append(read(path, **options))
    assert counted(rows) in results, refusal.value.message


FOREIGN = [
    (as_csv([*row, 100 + n] for n, row in enumerate(NUMBERS)), {}, "end with an id.*'100'"),
    (as_csv([*row, "2026-03-01"] for row in PLAIN), {}, "a date, such as '2026-03-01'"),
    ("a,b,T7\nb,T3\nc,a,T9\n", {}, "(?s)Delete those cells.*--layout baskets"),
    ("//one\n//two\n" + as_csv(PLAIN), {}, "(?s)a comment(?!.*--header)"),
    ("#sales\n" + as_csv(CODES), {}, "(?s)a comment. Delete it(?!.*--header)"),
    ("60\n" + as_csv(EVEN), {}, "(?s)number of rows. Delete it(?!.*--header)"),
    ("a,b,7e3f09c1d2\nb,f04b5a6c77\nc,a,1d2e3f4a5b\n", {}, "such as '7e3f09c1d2'"),
    ("120\n" + joined([[120], *(NUMBERS * 3)[1:]], " "), {}, "number of rows"),
    ("'a b','c'\n'c'\n", {}, "single quotes"),
    ("'a b' 'c'\n'c'\n", {}, "(?s)only double ones.*--item-sep none"),
    ("1 3:1 7:1\n-1 2:0.5\n", {}, "libsvm"),
    ('order,item\n1,a\n",b\n2,a\n",c\n', {}, "start with a ditto mark"),
    ("order,item\n1,a\n'',b\n", {}, "line 3: .*ditto mark"),
    ("order,item\n1,a\n.,b\n", {}, "line 3: .*is '.'"),
    (as_csv([("order", "item"), *ORDERS * 9, (1, "NULL")]), {}, "'NULL' is often written"),
    ('"order","item"\n1,"a"\n1,NA\n', {}, "line 3: 'NA' is often written"),
    (json.dumps(ONE_HOT), {}, "seem to be one-hot rows"),
    (json.dumps(ORDERS), {}, "seem to be order lines"),
    ("item,101,102\ntea,1,0\njam,1,1\nham,0,1\n", {}, "Transpose"),
    (",T1,T2\ntea,1,0\njam,1,1\nham,0,1\n", {}, "the rows seem to be items"),
    ("T1: a, b\nT2: b, c\nT3: a\nT4: c, a\n", {}, "colon"),
    ("T1 a,b\nT2 b,c\nT3 a\nT4 c,a\n", {"layout": "baskets", "id": 1}, "first item"),
    ("1,['a', 'b']\n2,['b', 'c', 'a']\n", {}, "cuts the lists"),
    ("items\n[1] {a,b}\n[2] {b}\n[3] {a,c}\n", {}, "labels such as '.1. {a'"),
    ("T1 = {a, b}\nT2 = {a}\n", {"layout": "baskets"}, "--item-sep none"),
    ("rows = [['a', 'b',\n 'c'],\n ['b']]", {}, "nothing before or after"),
    ("['a', 'b'], # one\n['b'], # two\n", {}, "in a quoted cell"),
    ("rows = [['a', 'b'], ['b']]", {}, "alone on its line"),
    ('id,items\n1,"Seq(a, b)"\n2,"Seq(b, a)"\n', {"item": 2, "item_sep": ","}, "such as 'Seq.a'"),
    ("order,item\n1,a\n,b\n2,a\n,c\n", {}, "(?s)Fill the ids down.*--blank-ids drop"),
    ("order,item,qty\n1,a,0\n", {}, "no transactions.*--no-quantity"),
    (json.dumps([("order", "item"), *ORDERS]), {}, "name columns"),
    (listed([["order", "item"], *map(list, ORDERS)], "\n"), {}, "basket, pass --no-header"),
    ('{"items": [{"sku": "a"}]}', {}, "other lists or objects(?!.*--item-sep)"),
    ("+--+-----+\n|id|items|\n+--+-----+\n| 0|  [a]|\n", {}, "drawn for the screen"),
    ('<?xml version="1.0"?>\n<rows>\n</rows>\n', {}, "XML"),
    ("<rows>\n<row>a b</row>\n</rows>\n", {}, "HTML"),
    ("ARROW1\0\0", {}, "binary data(?!.*utf-16)"),
    ("a,b\n".encode("utf-16"), {}, "--encoding utf-16"),
    ("a,b\n".encode("utf-16-le"), {}, "saved as UTF-16"),
    (as_csv(ROWS) + "\r\nTotal: 300 baskets\r\n", {}, "line 302: this seems to be a footer"),
    ("id,a,b\n1,1,0\n2,1,1\nAll,2,1\n", {}, "line 4: the last row holds totals"),
    (as_csv([ITEMS, *ONE_HOT, map(sum, zip(*ONE_HOT, strict=True))]), {}, "line 302: .*totals"),
    ("1 2:9:4 5\n3:2:2\n", {"layout": "baskets"}, "utilities"),
    ("1 -1 2 3 -1 -2\n2 -1 -2\n", {}, "sequences"),
    ("a\tb\nd\tdiscrete\n\tclass\n1\t0\n", {}, "Orange"),
    ("```csv\na,b\nb\n```\n", {}, "Markdown"),
    ("order,item\n1.23457E+17,a\n1.23457E+17,b\n", {}, "rounded"),
    ("id,items\n1,\"['a']\"\n2,\"['a', 'b'\"\n", {}, "line 3: this is not a whole list"),
    ("id,items\n1,[1 2]\n2,[1 2 ... 8 9]\n", {}, "line 3: this is not a whole list"),
    ('{"T1": ["a", "b"], "T2": ["a"]}', {}, "one JSON object"),
    ('[["a", "b"], ["a"], ["b"]', {}, "whole JSON array|does not end"),
    ('[["a", "b"],\n["a", ["b"]]]', {}, "line 2: a list or an object"),
    ("who,day,item\n1,mon,a\n,mon,b\n", {"id": [1, 2], "item": 3}, "line 3: .*'who' is empty"),
    ("order,item\n1,a\nNA,b\n", {}, "line 3: .*--blank-ids drop"),
    ("order,item,qty\n1,a,2 kg\n", {}, "line 2: '2 kg' is no quantity.*--no-quantity"),
    ("a,b\nb\n", {"sheet": "x"}, "--sheet is for"),
]


@pytest.mark.parametrize(("text", "options", "cause"), FOREIGN, ids=[case[2] for case in FOREIGN])
def test_what_no_option_reads_is_refused_with_its_cause(save, text, options, cause):
    with refused(InputError, match=cause):
        read(save(text, "input.txt"), **options)


def test_the_advice_of_single_messages_is_right(save):
    assert read(save("1 -1 2 -1 -2\n2 -1 -2\n", "s.txt"), missing=["-1", "-2"]) == counted(
        ["12", "2"]
    )
    guests = save("who,day,item\n1,mon,a\n,mon,b\n,mon,c\n,,d\n")
    options = {"id": ["who", "day"], "item": "item"}
    assert read(guests, **options, blank_ids="drop") == counted(["a"])
    assert read(guests, **options, blank_ids="keep") == counted(["a", "bc"])
    returns = save("order,item,Quantity\n1,a,1\n1,b,-1\n")
    assert read(returns, no_quantity=True) == read(returns, quantity=False) == counted(["ab"])
    assert read(save("(a,b)\n(a\n"), item_sep="none") == counted([["(a", "b)"], ["(a"]])
    unstated = save("order,item,qty\n1,a,1\n1,b,\n")
    assert read(unstated, quantity="qty") == counted(["a"])
    ragged = save(as_csv([["TID", "Item"], *keyed(PLAIN)]))
    with refused(InputError, match="pass only --layout baskets --id 1 --header"):
        read(ragged)
    assert read(ragged, layout="baskets", id=1, header=True) == counted(PLAIN)


@pytest.mark.parametrize("first", ["// sales", "```json"])
def test_a_line_above_json_is_named(save, first):
    with refused(InputError, match="line 1: JSON has no comments or fences"):
        read(save(f'{first}\n["a"]\n', "a.jsonl"))


def test_a_null_is_left_out_or_kept_as_the_message_says(save):
    path = save("order,item\n1,a\n1,NULL\n")
    assert read(path, missing="NULL") == counted(["a"])
    assert read(path, missing="") == counted([["a", "NULL"]])


def test_row_names_that_do_not_count_need_a_name(save):
    text = as_csv([["order", "item"], *keyed(ORDERS, lambda n: 3 * n)], delimiter=" ")
    with refused(InputError, match="line 1: .*write.table.*`row`"):
        read(save(text, "input.txt"))
    assert read(save("row " + text, "input.txt")) == counted(PLAIN)


@pytest.mark.parametrize("kind", [int, bool, float])
def test_lists_of_flags_are_not_mined_as_two_items(kind):
    rows = [list(map(kind, row)) for row in ([1, 0, 1], [0, 0, 1])]
    with refused(InputError, match="one-hot rows.*--layout baskets"):
        read(rows)
    assert read(rows, layout="baskets")[0] == read([[0, 1], [1, 0]])[0] == 2


@pytest.mark.parametrize(
    "table", [[("order", "item"), *ORDERS], [("order", "item"), *keyed(ORDERS)]]
)
def test_quoted_cells_between_spaces_in_a_csv_file(save, table):
    assert read(save(as_csv(table, delimiter=" ", quoting=csv.QUOTE_NONNUMERIC))) == counted(PLAIN)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_end_of_a_text_is_seen_in_small_blocks(save, small_blocks, pack):
    with small_blocks(600):
        assert read(save(pack(f"{as_csv(ROWS)}(300 rows)\n\x1a".encode()))) == counted(ROWS)
        assert read(save(pack(f"rows = [{listed(ROWS)}]".encode()))) == counted(ROWS)
        with refused(InputError, match="line 302: .*footer"):
            read(save(pack(f"{as_csv(ROWS)}\nEnd of report".encode())))


label = st.text("ab ,'\"\\é\U0001f375[]{}\n", min_size=1, max_size=4).map(str.strip).filter(bool)


@given(
    st.lists(st.lists(label, max_size=3), max_size=8), st.sampled_from([repr, ascii, json.dumps])
)
def test_any_list_in_a_cell_reads_back(save, rows, spell):
    rows = [["first"], *rows]
    assert read(save(in_cell(spell, rows))) == counted(rows)


@given(
    st.lists(st.lists(label, max_size=3), max_size=20), st.sampled_from([None, 0, 2]), st.booleans()
)
def test_json_reads_back_in_any_block_size(save, small_blocks, rows, indent, as_objects):
    rows = [["first"], *rows]
    values = [{"note": {"a": ["]"]}, "items": row} for row in rows] if as_objects else rows
    with small_blocks(32):
        assert read(save(json.dumps(values, indent=indent), "a.json")) == counted(rows)
        lines = "\n".join(json.dumps(value, indent=indent) for value in values)
        assert read(save(lines, "a.jsonl")) == counted(rows)
