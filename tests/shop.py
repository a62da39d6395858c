"""One small shop in several shapes, and what any reader must find in it."""

import csv
import io
import random
from collections import Counter
from itertools import combinations

import tallytree

ITEMS = ["tea", "green tea", "jam, red", "milk", "007", "NA", "bread"]
_random = random.Random(1)
ROWS = [_random.sample(ITEMS, _random.randint(1, 4)) for _ in range(300)]
LINES = [(f"A-{n}", item) for n, row in enumerate(ROWS) for item in row]
_random.shuffle(LINES)
FLAGS = [[item in row for item in ITEMS] for row in ROWS]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def counted(rows):
    return len(rows), Counter(
        frozenset(items)
        for row in rows
        for size in (1, 2)
        for items in combinations(set(row), size)
    )


def read(source, **options):
    with tallytree.mine(source, min_count=1, max_len=2, **options) as found:
        return found.transactions, {frozenset(items): count for items, count in found}
