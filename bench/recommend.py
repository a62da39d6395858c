"""How recommending grows with baskets and with rules: python -m bench.recommend"""

import sys
import time
import warnings
from collections import deque
from itertools import islice

import click

import tallytree
from bench.measure import SEED, describe_machine, generated, print_table, scaled
from tallytree.recommend import Recommender, UnknownItemWarning
from tallytree.synthetic.quest import baskets

FAMILY = "T10.I5.N500"
MINED_ROWS = 500_000
SUPPORTS = ("0.2%", "0.1%", "0.01%")
FEW, MANY = 10_000, 100_000
MOST_GROWTH = 12


def work(recommender: Recommender, asked: list[list[int]]) -> tuple[float, int]:
    """The least CPU seconds of three runs, and the index nodes and rules that one looks at."""
    seconds = []
    for _ in range(3):
        start, steps = time.process_time(), recommender.steps
        deque(recommender.recommend_many(asked), 0)
        seconds.append(time.process_time() - start)
    return min(seconds), recommender.steps - steps


@click.command(help=__doc__)
@click.option("--scale", default=1.0, help="Multiplies the rows that are mined.")
@click.option("--memory", default="1G", help="The recommender's budget.")
def main(scale: float, memory: str) -> None:
    warnings.simplefilter("ignore", UnknownItemWarning)
    source, mined = generated(f"{FAMILY}.D{MINED_ROWS}", scale), scaled(MINED_ROWS, scale)
    # Later rows of the same series: the same patterns, in baskets that were not mined.
    later = islice(baskets(f"{FAMILY}.D{mined + MANY}", SEED), mined, None)
    asked = [list(map(str, basket)) for basket in later]
    rows, results = [], []
    for support in SUPPORTS:
        with tallytree.mine(source, min_support=support) as found:
            rules = found.rules(min_confidence=0.3, max_consequent=1)
            start = time.process_time()
            with rules, Recommender(rules, memory=memory) as recommender:
                built = time.process_time() - start
                (few, _), (many, steps) = work(recommender, asked[:FEW]), work(recommender, asked)
        times = (f"{figure:.2f}" for figure in (built, few, many, many / few))
        rows.append([support, f"{rules.total:,}", *times, f"{steps / MANY:.0f}"])
        results.append((rules.total, many, many / few))
    print(f"{describe_machine()}\nCPU seconds, top 5, memory={memory}\n")
    header = ["support", "rules", "index", f"{FEW:,} baskets", f"{MANY:,} baskets", "ratio"]
    print_table([*header, "steps a basket"], rows)
    rules, seconds, ratios = zip(*results, strict=True)
    more_rules, more_work = rules[-1] / rules[0], seconds[-1] / seconds[0]
    print(f"\n{more_rules:.0f} times the rules: {more_work:.1f} times the work.")
    if max(ratios) > MOST_GROWTH:
        sys.exit(f"Ten times the baskets took more than {MOST_GROWTH} times the work.")


if __name__ == "__main__":
    main()
