"""Time the store and the cluster against plain runs: python -m bench.store"""

import shutil
from collections.abc import Iterator
from functools import partial

import click
from distributed import LocalCluster, get_task_stream

from bench.contest import in_turn
from bench.measure import (
    Measurement,
    describe_machine,
    generated,
    measure_tallytree,
    print_table,
    work_file,
)
from tallytree.resources.scratch import folder_bytes
from tallytree.units import format_bytes

REPEATS = 3


def ours(*words: object) -> Measurement:
    return measure_tallytree(*words, "--memory", "256M")


def row(work: str, part: float, whole: float, most: float, show=lambda s: f"{s:.2f} s") -> list:
    verdict = "met" if part <= most * whole else "**missed**"
    return [work, show(part), show(whole), f"{part / whole:.3f}", f"{most:g}, {verdict}"]


def table_rows(scale: float, tasks: list) -> Iterator[list]:
    text, store = generated("T10.I5.N500.D10M", scale), work_file("store")
    more = generated("T10.I5.N500.D100k", scale, seed=3)
    (one_line := work_file("one-line.dat")).write_text("1 2 3\n")

    def load_anew(source: object) -> Measurement:
        shutil.rmtree(store, ignore_errors=True)
        return ours("load", source, "--store", store)

    (start_up,) = in_turn([partial(load_anew, one_line)], REPEATS, False)
    first, append = in_turn(
        [partial(load_anew, text), partial(ours, "load", more, "--store", store)], REPEATS, False
    )
    yield row(
        "appending 1%, against the first load, less start-up",
        append.seconds - start_up.seconds,
        first.seconds - start_up.seconds,
        0.05,
    )
    load_anew(text)
    yield row(
        "the store's size, against the text",
        folder_bytes(store),
        text.stat().st_size,
        0.6,
        format_bytes,
    )
    output = "-o", work_file("found.txt")
    sides = [
        partial(ours, "mine", source, "--min-support", "1%", *output) for source in (store, text)
    ]
    yield row(
        "mining the store at 1%, against the text",
        *(done.seconds for done in in_turn(sides, REPEATS)),
        0.5,
    )
    shutil.rmtree(store)
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 60}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, cluster.get_client():
        mine = partial(ours, "mine", text, "--min-support", "0.01%", *output)
        sides = [
            partial(mine, "--scheduler", cluster.scheduler_address),
            partial(mine, "--workers", 2),
        ]
        yield row(
            "two Dask workers at 0.01%, against two threads",
            *(done.seconds for done in in_turn(sides, REPEATS)),
            1.5,
        )
        with get_task_stream() as stream:
            sides[0]()
        tasks += stream.data


def task_rows(tasks: list) -> Iterator[list]:
    seconds: dict[str, list[float]] = {}
    for task in tasks:
        spans = [span["stop"] - span["start"] for span in task["startstops"]]
        seconds.setdefault(task["key"].partition("-")[0], []).append(sum(spans))
    for name, times in seconds.items():
        yield [name, len(times), f"{sum(times):.1f}", f"{max(times):.2f}"]


@click.command(help=__doc__)
@click.option("--scale", default=1.0, help="Multiplies the rows.")
def main(scale: float) -> None:
    print(describe_machine(), end="\n\n")
    tasks: list = []
    print_table(["work", "measured", "against", "ratio", "at most"], table_rows(scale, tasks))
    print_table(["task on the cluster", "jobs", "seconds in all", "longest"], task_rows(tasks))


if __name__ == "__main__":
    main()
