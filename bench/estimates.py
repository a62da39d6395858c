"""Compare the estimates of `plan` with real runs: python -m bench.estimates"""

import json
from collections.abc import Iterator
from pathlib import Path

from bench.measure import (
    PUBLIC_DATA,
    TALLYTREE,
    describe_machine,
    generated,
    measure,
    measure_tallytree,
    print_table,
    succeeded,
    work_file,
)
from tallytree.units import parse_bytes

PUBLIC = {
    "chess": "50%",
    "connect": "85%",
    "mushroom": "10%",
    "retail": "0.02%",
    "T10I4D100K": "0.02%",
    "BMS-WebView-1": "0.1%",
}
SYNTHETIC = {
    "T10.I5.N500.D3M": "0.1%",
    "T10.I5.N500.D10M": "0.01%",
    "T14.I7.N500.D500k": "0.1%",
    "T18.I9.N500.D500k": "0.4%",
    "T22.I11.N500.D500k": "0.8%",
    "T10.I5.N10k.D2M": "0.02%",
}
OUTCOMES = {"partitions": "partitions", "scratch_bytes": "peak_scratch_bytes"}


def compared(name: str, source: Path, support: str) -> Iterator[list[object]]:
    question = source, "--min-support", support
    planning = succeeded(measure([*TALLYTREE, "plan", *question, "--json"]))
    plan = json.loads(planning.stdout)
    for memory in ("64M", "256M"):
        (cost,) = (c for c in plan["budgets"] if c["memory_bytes"] == parse_bytes(memory))
        done = succeeded(
            measure_tallytree("mine", *question, "--memory", memory, "-o", work_file("found.txt"))
        )
        ratios = [
            (plan["itemsets"] or float("nan")) / done.stats["results"],
            *(cost[estimate] / done.stats[outcome] for estimate, outcome in OUTCOMES.items()),
            cost["seconds"] / done.seconds,
        ]
        yield [
            f"{name} at {support}",
            memory,
            *(f"{ratio:.2f}" for ratio in ratios),
            f"{planning.seconds:.1f} / {done.seconds:.1f}",
        ]


def table_rows() -> Iterator[list[object]]:
    for name, support in PUBLIC.items() if PUBLIC_DATA.is_dir() else ():
        yield from compared(name, PUBLIC_DATA / f"{name}.dat.gz", support)
    for name, support in SYNTHETIC.items():
        yield from compared(name, generated(name), support)


if __name__ == "__main__":
    print(describe_machine(), end="\n\n")
    print_table(
        ["work", "budget", "itemsets", "partitions", "scratch", "time", "seconds, plan / run"],
        table_rows(),
    )
