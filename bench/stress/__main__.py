"""Run awkward shapes of data inside small budgets, as Markdown: python -m bench.stress

Each result is checked without the product's help. The files, some 7 GB, stay in the work folder.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import click

from bench.measure import Failed, describe_machine, print_table, scaled, work_file
from bench.stress.cgroup import NoCgroup, memory_cgroup
from bench.stress.shapes import SHAPES, ManyItemsets, Mining, Outcome
from tallytree.units import GIB, MIB, format_bytes

HEADER = (
    *("shape", "input", "results", "budget", "peak memory"),
    *("peak scratch", "of the input", "seconds", "exact"),
)
MOST_SCRATCH = 4
MOST_TIME_PER_ROW = 1.3


def cells(shape: Mining, outcome: Outcome) -> list[str]:
    results, share = outcome.run.stats.get("results"), outcome.scratch_bytes / outcome.input_bytes
    beside_input = f"{share:.1f}×" + " **missed**" * (share > MOST_SCRATCH)
    return [
        format_bytes(outcome.input_bytes),
        f"{results:,}" if results else "",
        f"{outcome.megabytes}M" + " of growth" * bool(shape.outside_budget),
        format_bytes(outcome.peak_bytes)
        + " **missed**" * (outcome.peak_bytes > outcome.megabytes * MIB),
        format_bytes(outcome.scratch_bytes),
        "for the results" if isinstance(shape, ManyItemsets) else beside_input,
        f"{outcome.run.seconds:.1f}",
        outcome.checked,
    ]


def can_limit() -> bool:
    try:
        with memory_cgroup(GIB):
            print("Each run is in a memory cgroup of the size of its budget, with no swap.")
    except NoCgroup as reason:
        print(f"No memory cgroup can be made here ({reason}), so the kernel sets no limit.")
        return False
    return True


@click.command(help=__doc__)
@click.option("--only", multiple=True, type=click.Choice(list(SHAPES)), help="May repeat.")
@click.option("--cgroup", is_flag=True, help="Have the kernel enforce each budget too.")
@click.option("--scale", default=1.0, help="Multiplies the size of each shape.")
def main(only: tuple[str, ...], cgroup: bool, scale: float) -> None:
    print(f"{describe_machine()}." + f" Shapes at {scale:g} times their size." * (scale != 1))
    cgroup = cgroup and can_limit()
    (cache := work_file("stress")).mkdir(exist_ok=True)
    per_row: dict[str, float] = {}
    printed: list[list[str]] = []

    def rows() -> Iterator[list[str]]:
        for name in only or SHAPES:
            shape = replace(SHAPES[name], size=scaled(SHAPES[name].size, scale))
            try:
                outcome = shape.run(cache, cgroup)
                per_row[name] = outcome.run.seconds / shape.size
                printed.append([name, *cells(shape, outcome)])
            except Failed as problem:
                printed.append([name, *[""] * (len(HEADER) - 2), f"**FAILED**: {problem}"])
            yield printed[-1]

    print()
    print_table(HEADER, rows())
    if per_row.keys() >= {"rows-10M", "rows-100M"}:
        ratio = per_row["rows-100M"] / per_row["rows-10M"]
        verdict = "met" if ratio <= MOST_TIME_PER_ROW else "**missed**"
        print(f"Time per row, 100M against 10M: {ratio:.2f}× ({MOST_TIME_PER_ROW}×, {verdict}).")
    sys.exit(any("**" in cell for row in printed for cell in row))


if __name__ == "__main__":
    main()
