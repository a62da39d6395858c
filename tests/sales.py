"""Random order lines with side columns, and plain recounts of them."""

import csv
import json
from collections import defaultdict, namedtuple
from datetime import date
from decimal import Decimal

import pandas
from hypothesis import strategies as st

Line = namedtuple("Line", "order item day country times price name")
LINES = {"id": "order", "item": "item", "no_quantity": True}
CONTAINERS = ("csv", "jsonl", "parquet", "frame")


@st.composite
def order_lines(draw):
    """Shuffled. The lines of an order agree on its day, its country and its weight `times`."""
    lines = []
    for order in range(draw(st.integers(2, 25))):
        day = draw(st.dates(date(2025, 11, 20), date(2026, 2, 10))).isoformat()
        shared = day, draw(st.sampled_from(["UK", "France", "Eire"])), draw(st.integers(1, 4))
        for item in draw(st.lists(st.sampled_from("abcdef"), min_size=1, max_size=6)):
            price = Decimal(draw(st.integers(-50, 999))) / 100
            name = draw(st.sampled_from(["tea", "jam", item.upper()]))
            lines.append(Line(f"o{order}", item, *shared, price, name))
    return draw(st.permutations(lines)) if draw(st.booleans()) else lines


def contained(lines, container, folder):
    path = folder / f"lines.{container}"
    records = [line._asdict() | {"price": float(line.price)} for line in lines]
    if container == "frame":
        return pandas.DataFrame(records)
    if container == "parquet":
        frame = pandas.DataFrame(records)
        frame.assign(day=pandas.to_datetime(frame["day"])).to_parquet(path)
    elif container == "jsonl":
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    else:
        with open(path, "w", newline="") as file:
            csv.writer(file).writerows([Line._fields, *lines])
    return path


def orders_of(lines):
    orders = defaultdict(list)
    for line in lines:
        orders[line.order].append(line)
    return list(orders.values())


def baskets_of(lines, label=lambda line: line.item):
    return [set(map(label, order)) for order in orders_of(lines)]


def value_of(items, lines, weighted=False):
    holding = (own for own in orders_of(lines) if set(items) <= {line.item for line in own})
    amounts = (x.price * x.times**weighted for own in holding for x in own if x.item in items)
    return float(sum(amounts))
