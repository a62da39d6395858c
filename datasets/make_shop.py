"""Remake shop.csv, orders.csv, sales.csv and departments.csv: python datasets/make_shop.py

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
SALES = 3000
COUNTRIES = ("UK",) * 7 + ("France", "France", "Germany")
ON_OFFER = ("bread", "milk", "coffee", "beer")
DEAR = {"gin": 18, "red wine": 11, "salmon": 9, "nappies": 12, "chicken": 7, "postage": 4.5}
DEPARTMENTS = {
    "baby": "nappies, baby wipes, baby food",
    "bakery": "bread, burger buns, tortillas",
    "dairy": "milk, butter, eggs, yogurt, cheddar, brie, feta, mozzarella, parmesan",
    "drinks": "beer, cola, gin, red wine, tonic water, water, orange juice",
    "household": "toilet paper, kitchen roll, washing-up liquid, batteries, charcoal",
    "meat and fish": "bacon, sausages, ham, minced beef, chicken, salmon, burgers",
    "produce": "apples, bananas, oranges, lemons, limes, grapes, blueberries, avocados, lettuce, "
    "tomatoes, cucumber, potatoes, carrots, onions, garlic, basil, dill",
}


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
    write_sales(folder, rows[:SALES])


def write_sales(folder: Path, rows: list[list[str]]) -> None:
    """A year of orders. Some codes have a second name, and those from abroad pay postage."""
    chance, products = random.Random(SEED), sorted({name for row in rows for name in row})
    codes = {name: f"P{101 + at}" for at, name in enumerate(products)} | {"postage": "POST"}
    prices = {name: DEAR.get(name, int(60 + 240 * chance.random()) / 100) for name in codes}
    gin_drinkers: set[int] = set()  # by their last order
    with open(folder / "sales.csv", "w", newline="") as file:
        sales = csv.writer(file, lineterminator="\n")
        sales.writerow(
            ["order_id", "date", "customer", "country", "code", "product", "quantity", "price"]
        )
        for number, row in enumerate(rows):
            day, customer = (
                date(2025, 1, 1) + timedelta(365 * number // len(rows)),
                int(400 * chance.random()),
            )
            country = COUNTRIES[customer % len(COUNTRIES)]
            row = row + ["postage"] * (country != "UK")
            if country == "France" and "coffee" in row:
                row = [name for name in row if name != "milk"]
            if day.month == 12 and "cheddar" in row:
                row = list(dict.fromkeys([*row, "chocolate"]))
            if customer in gin_drinkers and number % 5:
                row = list(dict.fromkeys([*row, "ice cream"]))
            (gin_drinkers.add if "gin" in row else gin_drinkers.discard)(customer)
            for name in row:
                shown = f"{name} (offer)" if chance.random() < 0.1 and name in ON_OFFER else name
                quantity = 1 if name == "postage" else 1 + int(3 * chance.random() ** 4)
                line = codes[name], shown, quantity, f"{prices[name]:.2f}"
                sales.writerow([20001 + number, day, f"C{customer:03}", country, *line])
    with open(folder / "departments.csv", "w", newline="") as file:
        listed = {name: own for own, names in DEPARTMENTS.items() for name in names.split(", ")}
        table = ([codes[name], listed.get(name, "groceries")] for name in products)
        csv.writer(file, lineterminator="\n").writerows([["code", "department"], *table])


if __name__ == "__main__":
    write_shop(Path(__file__).parent)
