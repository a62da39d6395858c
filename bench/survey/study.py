"""How each algorithm's time and structure grow: python -m bench.survey.study"""

import gc
import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import click

from bench.figures import Panel, docs_option, plot_panels, publish, write_csv
from bench.measure import SEED, Failed, describe_machine, markdown_table, scaled
from tallytree.scale.sweep import growth_exponent
from tallytree.synthetic.quest import baskets
from tallytree.synthetic.shape import Shape

# module: name, and the survey's worst cases for the time of one row and for the structure.
# It has n rows, m items, at most t items in a row and at most k in a set.
ALGORITHMS = {
    "apriori": ("Apriori", "C(t, k)", "C(m, k)"),
    "apriori_tid": ("AprioriTID", "none", "none"),
    "dhp": ("DHP", "below Apriori", "above Apriori"),
    "fp_growth": ("FP-Growth", "m", "C(m, k)"),
    "eclat": ("Eclat", "none", "none"),
    "matrix": ("Matrix", "m", "n"),
    "simple_arm": ("SimpleARM", "t", "n"),
    "quadrants": ("Quadrants", "2^t", "n"),
    "transposed": ("Transposed", "t", "n"),
    "k_apriori": ("K-Apriori", "none", "none"),
}
INEXACT = "k_apriori"
BASE, SUPPORT = Shape(6, 3, 10_000, 200, 200), 0.01
SWEEPS = {
    "rows": ("n", [5000, 10_000, 20_000, 40_000]),
    "items": ("m", [100, 200, 400, 800]),
    "row_length": ("t", [4, 6, 8, 10]),
}


def measure_shape(shape: Shape) -> tuple[dict[str, tuple[float, int]], float]:
    """Each algorithm's CPU seconds and cells, and K-Apriori's recall."""
    rows, count = [*map(tuple, baskets(shape, SEED))], max(3, round(SUPPORT * shape.rows))
    costs, found = {}, {}
    for module in ALGORITHMS:
        mine = import_module(f"bench.survey.{module}").mine
        gc.collect()
        gc.disable()  # its pauses grow with the heap, which would bend every exponent
        start = time.process_time()
        found[module], cells = mine(rows, count)
        costs[module] = time.process_time() - start, cells
        gc.enable()
        if module != INEXACT and found[module] != found["apriori"]:
            raise Failed(f"{module} differs from Apriori on {shape}")
    return costs, len(found[INEXACT].keys() & found["apriori"]) / len(found["apriori"])


@click.command(help=__doc__)
@click.option("--scale", default=1.0, help="Multiplies the rows.")
@docs_option
def main(scale: float, docs: Path) -> None:
    times, sizes, recalls, records = [], [], [], []
    for field, (letter, values) in SWEEPS.items():
        shapes = [replace(BASE, **{field: value}) for value in values]
        shapes = [replace(shape, rows=scaled(shape.rows, scale)) for shape in shapes]
        costs, recall = zip(*map(measure_shape, shapes), strict=True)
        recalls += recall
        xs, title = [getattr(s, field) for s in shapes], f"{field.replace('_', ' ')} ({letter})"
        records += [
            {
                "sweep": field,
                "value": x,
                "algorithm": module,
                "cpu_seconds": seconds,
                "cells": cells,
            }
            | {"recall": share if module == INEXACT else 1}
            for x, cost, share in zip(xs, costs, recall, strict=True)
            for module, (seconds, cells) in cost.items()
        ]
        for at, (panels, unit) in enumerate([(times, "CPU seconds"), (sizes, "cells")]):
            lines = {
                name: [c[module][at] for c in costs] for module, (name, *_) in ALGORITHMS.items()
            }
            panels.append(Panel(title, unit, xs, [f"{x:,}" for x in xs], lines))
    write_csv(records, docs / "results" / "survey.csv")
    plot_panels([times, sizes], docs / "img" / "survey.png")

    def exponents(panels: list[Panel], name: str) -> list[str]:
        return [f"{growth_exponent(panel.xs, panel.lines[name]):z.2f}" for panel in panels]

    header = ["algorithm", "survey: time of a row", "time: n", "m", "t"]
    table = markdown_table(
        [*header, "survey: size", "size: n", "m", "t"],
        (
            [name, row_time, *exponents(times, name), size, *exponents(sizes, name)]
            for name, row_time, size in ALGORITHMS.values()
        ),
    )
    recall = f"K-Apriori found between {min(recalls):.0%} and {max(recalls):.0%} of the itemsets."
    setting = f"Each sweep varies one value of {replace(BASE, rows=scaled(BASE.rows, scale))}"
    plot = "![Time and structure size of each algorithm](img/survey.png)"
    text = f"{plot}\n\n{table}\n\n{recall} {setting}, at {SUPPORT:.0%}.\n{describe_machine()}."
    publish(docs, "survey", text)


if __name__ == "__main__":
    main()
