"""Remake shop.csv and orders.csv: python datasets/make_shop.py

The baskets are synthetic. The Quest generator fills them from the made-up habits below.
"""

import csv
import random
from datetime import date, timedelta
from pathlib import Path

from tallytree.synthetic.patterns import Pattern
from tallytree.synthetic.quest import baskets

SHAPE, SEED = "T4.I3.D5000", 1
# Products that are bought together, and how often.
HABITS = {
    "bread, butter, jam": 9,
    "milk, cereal, bananas": 9,
    "bread, milk, eggs": 12,
    "coffee, milk, sugar": 6,
    "tea, biscuits, milk": 4,
    "tea, lemons, honey": 2,
    "eggs, bacon, sausages, baked beans": 4,
    "yogurt, granola, blueberries, honey": 4,
    "spaghetti, tomato sauce, parmesan, minced beef": 7,
    "tomatoes, mozzarella, basil, olive oil": 4,
    "lettuce, tomatoes, cucumber, feta": 5,
    "bread, ham, cheddar, lettuce": 6,
    "chicken, rice, curry paste, coconut milk": 4,
    "chicken, potatoes, carrots, onions": 5,
    "salmon, lemons, dill, potatoes": 2,
    "tortillas, minced beef, salsa, avocados, cheddar": 3,
    "burger buns, burgers, ketchup, charcoal": 2,
    "flour, sugar, eggs, butter, baking powder": 3,
    "apples, bananas, oranges": 7,
    "beer, crisps, peanuts": 4,
    "frozen pizza, cola, ice cream": 4,
    "red wine, brie, crackers, grapes": 2,
    "gin, tonic water, limes": 1,
    "nappies, baby wipes, baby food": 2,
    "cat food, cat litter": 2,
    "shampoo, conditioner": 2,
    "toothpaste, toothbrush": 1.5,
    "toilet paper, kitchen roll, washing-up liquid": 3,
}
BOUGHT_ALONE = "chocolate, water, orange juice, newspaper, garlic, batteries, flowers, soap"
ORDERS_PER_DAY = 60


def shop_baskets() -> list[list[str]]:
    habits = {tuple(names.split(", ")): weight for names, weight in HABITS.items()}
    extras = BOUGHT_ALONE.split(", ")
    products = sorted({name for names in habits for name in names} | {*extras})
    patterns = [Pattern([*map(products.index, names)], w, 0.4) for names, w in habits.items()]
    for number, name in enumerate(products):
        weight = 8 / (1 + extras.index(name)) if name in extras else 0.4
        patterns.append(Pattern([number], weight, 0))
    return [[products[number] for number in row] for row in baskets(SHAPE, SEED, patterns)]


def write_shop(folder: Path) -> None:
    rows, uniform = shop_baskets(), random.Random(SEED).random
    with open(folder / "shop.csv", "w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    with open(folder / "orders.csv", "w", newline="") as file:
        orders = csv.writer(file, lineterminator="\n")
        orders.writerow(["order_id", "date", "product", "quantity"])
        for number, row in enumerate(rows):
            day = date(2025, 1, 6) + timedelta(number // ORDERS_PER_DAY)
            orders.writerows(
                [10001 + number, day, name, 1 + int(3 * uniform() ** 4)] for name in row
            )


if __name__ == "__main__":
    write_shop(Path(__file__).parent)
