"""Seeded random and mutated input for our own parsers. Each must give a result or a message.

Usage: fuzz.py INPUTS SEED. `make fuzz` runs it under AddressSanitizer.
"""

import json
import random
import sys
import tempfile
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from unittest import mock

import tallytree
from tallytree.sources.spooler import Spooler

PIECES = [
    *(bytes([byte]) for byte in b"ab10 ,;:|\t\"'\n\r#%@?{}[]()\\=-.\0\xff\xc3"),
    *b"::  -1 null \\u00e9 \\ud83c\\udf75 \\x np.str_( frozenset({ c( ... 7.0 1e400 =>".split(b" "),
    b'""',
    b"9" * 30,
    "é\u3000".encode(),
]
READINGS = [
    *[{}] * 4,
    {"layout": "baskets"},
    {"layout": "baskets", "id": 1, "header": False},
    {"layout": "long", "id": 1, "item": 2, "header": True},
    {"id": [1, 3], "item": 2, "item_sep": ",", "blank_ids": "keep"},
    {"layout": "onehot", "header": True},
    {"layout": "table", "header": False, "missing": "a"},
    {"columns": [2], "layout": "baskets"},
    {"sep": "::"},
    {"encoding": "cp1252"},
]
RULE_FORMATS = ("txt", "spmf", "csv", "jsonl")


def seeds(folder):
    """Files that are read correctly, with their suffixes."""
    cases = sorted((Path(__file__).parent / "cases").glob("*/input.*"))
    texts = [path for path in cases if path.is_file() and b"\0" not in path.read_bytes()]
    found = [(path.suffix, path.read_bytes()[:1500]) for path in texts]
    arff = [seed for seed in found if seed[0] == ".arff"]
    rows = [["tea", "é", 'a "b"'], ["tea", "é"], [], ["tea", 7]]
    records = [{"order": n, "items": row, "note": {"a": None}} for n, row in enumerate(rows)]
    lines = ("\n".join(map(json.dumps, values)) for values in (rows, records))
    listed = [
        (".txt", text.encode())
        for text in (*lines, json.dumps(records), "\n".join(map(repr, rows)))
    ]
    with tallytree.mine_rules(rows, min_count=1, min_confidence=0) as rules:
        for format in RULE_FORMATS:
            rules.write(folder / f"saved.{format}")
    saved = [
        (f".rules.{format}", (folder / f"saved.{format}").read_bytes()) for format in RULE_FORMATS
    ]
    return found + 3 * (arff + listed + saved)


def mutated(data, chance):
    if chance.random() < 0.15:
        data = data[: data.find(b"@data") + 6] if b"@data" in data else b""
        return data + b"".join(chance.choices(PIECES, k=chance.randrange(60)))
    data = bytearray(data)
    for _ in range(chance.randint(1, 5)):
        start = chance.randint(0, len(data))
        stop = start + chance.choice([0, 0, 1, 1, 3, 20, len(data)])
        other = chance.randint(0, len(data))
        data[start:stop] = chance.choice(
            [b"", chance.choice(PIECES), chance.choice(PIECES), data[other : other + 30]]
        )
    return bytes(data)


def attempt(path, options, block_bytes):
    with (
        suppress(tallytree.InputError),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        if ".rules" in path.suffixes:
            with tallytree.Recommender(path, workers=1) as recommender:
                recommender.recommend(["tea"])
            return True
        with (
            mock.patch.object(Spooler, "block_bytes", lambda self: block_bytes),
            tallytree.mine(path, min_count=2, max_len=2, workers=1, **options) as found,
        ):
            list(found)
        return True
    return False


def fuzz(inputs, seed):
    """The number of inputs that were read. The others were refused."""
    read, faults = 0, {}
    with tempfile.TemporaryDirectory() as name:
        corpus = seeds(folder := Path(name))
        for number in range(inputs):
            chance = random.Random(f"{seed} {number}")
            suffix, data = chance.choice(corpus)
            (path := folder / f"input{suffix}").write_bytes(data := mutated(data, chance))
            options = chance.choice(READINGS)
            try:
                read += attempt(path, options, chance.choice([100, 4096, 4096]))
            except Exception as error:
                error.add_note(f"Input {number}, {suffix}, with {options}: {data!r}")
                faults.setdefault(traceback.extract_tb(error.__traceback__)[-1][:2], error)
    if faults:
        raise ExceptionGroup("Some inputs gave neither a result nor a message", [*faults.values()])
    return read


if __name__ == "__main__":
    count, seed = map(int, sys.argv[1:])
    read = fuzz(count, seed)
    print(f"Of {count:,} inputs, {read:,} were read and the rest refused with a message.")
