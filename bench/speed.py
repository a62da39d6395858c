"""tallytree against the fastest in-memory miners, as Markdown: python -m bench.speed

Ours is the whole command at --memory 256M, from the file to a .txt file, or with --count above five
million itemsets. The peer is the fastest of pyfim's miners: the call alone, counting
only, with its input already in memory. The sides run in turn and must find equally many results.
"""

import math
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import click
import numpy as np

from bench.contest import FastestPeer, environment, in_turn, install_peers, timed_call
from bench.layouts import written
from bench.measure import (
    PUBLIC_DATA,
    SEED,
    TALLYTREE,
    Failed,
    Measurement,
    describe_machine,
    generated,
    measure,
    measure_tallytree,
    print_table,
    scaled,
    succeeded,
    work_file,
)
from bench.rowfiles import as_arrays, parse_itemset
from bench.stress import makers
from bench.stress.containers import contained, small_files
from tallytree.options import support
from tallytree.units import MIB, format_bytes

MOST_WRITTEN = 5_000_000
D3M = "T10.I5.N500.D3M"
FAMILIES = {
    "T14.I7.N500.D500k": ("0.05%", "0.1%"),
    "T18.I9.N500.D500k": ("0.2%", "0.4%"),
    "T22.I11.N500.D500k": ("0.4%", "0.8%"),
    "T10.I5.N10k.D2M": ("0.01%", "0.02%"),
    "T10.I5.N100k.D2M": ("0.01%", "0.02%"),
}
SHOP_SUPPORTS = ("0.01%", "0.002%")
PUBLIC = {"chess": 600, "connect": 13512, "retail": 2, "T10I4D100K": 2, "BMS-WebView-1": 30}
# At counts where the peer takes half a second or more.
CONDENSED = {
    "closed": {"chess": 1100, "connect": 20000, "retail": 3, "T10I4D100K": 3, "BMS-WebView-1": 6},
    "maximal": {"chess": 900, "connect": 10000, "retail": 4, "T10I4D100K": 4, "BMS-WebView-1": 6},
}
WRITTEN = {"chess": 1000, "connect": 40534, "mushroom": 120}
CONTAINERS = (
    ("long.jsonl", "long.csv", 0.2),
    ("long.parquet", "long.csv", 1),
    ("lists.parquet", "commas.csv", 1),
)
BUDGETS = "64M", "4G"
HEADER = (
    *("work", "results", "ours, s", "our peak"),
    *("against", "its time, s", "its peak", "speed-up", "target"),
)
Row = list[str]


def least_count(rows: Path, threshold: str) -> int:
    with np.load(as_arrays(rows)) as arrays:
        return math.ceil(support(threshold) * (len(arrays["offsets"]) - 1))


def name_of(rows: Path) -> str:
    return rows.name.partition(".seed")[0].partition(".dat")[0]


def floor_seconds(source: Path, output_bytes: int) -> float:
    """The time to merely read the source, and to write as many bytes as the output has."""
    piece, start = bytearray(MIB), time.perf_counter()
    with open(source, "rb", 0) as file, open(work_file("floor"), "wb", 0) as target:
        while file.readinto(piece):
            pass
        for at in range(0, output_bytes, MIB):
            target.write(piece[: output_bytes - at])
    seconds = time.perf_counter() - start
    work_file("floor").unlink()
    return seconds


class Suite:
    """Each method in GROUPS yields rows of the table."""

    def __init__(self, repeats: int, scale: float, data: Path) -> None:
        self.repeats, self.scale, self.data = repeats, scale, data
        self.file = partial(generated, scale=scale)
        self.output = work_file("found.txt")
        self.staged: list[tuple[str, Measurement, float]] = []
        self.ratios: list[float] = []
        self.failed = False

    def ours(self, *arguments: object, counting: bool = False) -> Measurement:
        self.output.unlink(missing_ok=True)  # freeing the last run's file is no part of this one
        memory = () if "--memory" in arguments else ("--memory", "256M")
        ending = ("--count",) if counting else ("-o", self.output)
        return measure_tallytree(*arguments, *memory, *ending)

    def start_up(self) -> float:
        """Measured beside each row, because the machine's speed drifts."""
        (one_line := work_file("one-line.dat")).write_text("1 2 3\n")
        return in_turn([partial(self.ours, "mine", one_line, "--min-count", 1)], 9)[0].seconds

    def race(self, rows: Path, count: int, kind: str, *variants: tuple) -> tuple:
        """The fastest peer's name and median, then ours under each variant's options."""
        # On these rows rusket is as fast as pyfim (bench.peers), so it runs too.
        rusket = ["rusket fpgrowth"] * (kind == "all" and rows.name.startswith(D3M))
        # These suit few rows, and come first there: a later one is stopped once it is slower.
        few = ["carpenter", "ista"] * (kind != "all")
        names = (
            [*few, "fpgrowth", "eclat"]
            if rows.name.startswith("genes")
            else ["fpgrowth", "eclat", *few]
        )
        peer = FastestPeer([*names, *rusket], rows, count, kind)

        def side(options: tuple) -> Measurement:
            counting = peer.best()[1].stats["results"] > MOST_WRITTEN
            query = "--min-count", count, "--kind", kind
            return self.ours("mine", rows, *query, *options, counting=counting)

        _, *ours = in_turn([peer, *(partial(side, v) for v in variants or [()])], self.repeats)
        return peer.best(), *ours

    def row(self, work: str, ours: Measurement, peer: tuple, target: float) -> Row:
        name, theirs = peer
        self.ratios.append(ratio := theirs.seconds / ours.seconds)
        return [
            work,
            f"{ours.stats['results']:,}" if ours.stats else "",
            *(f"{ours.seconds:.3f}", format_bytes(ours.peak_rss_bytes)),
            *(name, f"{theirs.seconds:.3f}", format_bytes(theirs.peak_rss_bytes)),
            *judged(ratio, target),
        ]

    def mean_row(self, work: str, rows: int, target: float) -> Iterator[Row]:
        if rows:
            mean = geometric_mean(self.ratios[-rows:])
            yield [f"**{work}, geometric mean**", *[""] * 6, *judged(mean, target)]

    def note_stages(self, work: str, rows: Path, ours: Measurement) -> None:
        written = self.output.stat().st_size if self.output.exists() else 0
        self.staged.append((work, ours, floor_seconds(rows, written)))

    def net_row(self, work: str, ours: Measurement, peer: tuple, target: float) -> Row:
        """Less our start-up, where the other side takes under a second."""
        if peer[1].seconds >= 1:
            return self.row(work, ours, peer, target)
        net = replace(ours, seconds=max(ours.seconds - self.start_up(), 0.001))
        return self.row(f"{work}, less start-up", net, peer, target)

    def public_races(self, kind: str, counts: dict, least: float, mean: float) -> Iterator[Row]:
        paths = {self.data / f"{name}.dat.gz": count for name, count in counts.items()}
        present = {path: count for path, count in paths.items() if path.exists()}
        for path, count in present.items():
            peer, ours = self.race(path, count, kind)
            yield self.net_row(f"{name_of(path)} at {count}, {kind}", ours, peer, least)
        yield from self.mean_row(f"public files, {kind}", len(present), mean)

    def headline(self) -> Iterator[Row]:
        rows = self.file(D3M)
        variants = ("--workers", 2), ("--workers", 1)
        for threshold in ("0.01%", "0.1%"):
            peer, two, one = self.race(rows, least_count(rows, threshold), "all", *variants)
            for workers, ours, target in (("two workers", two, 10), ("one worker", one, 5)):
                self.note_stages(work := f"{D3M} at {threshold}, {workers}", rows, ours)
                yield self.row(work, ours, peer, target)
            yield self.row(f"{D3M} at {threshold}, two workers", two, ("ours on one", one), 1.8)

    def made(self, maker: Callable, size: int) -> Path:
        (folder := work_file("data")).mkdir(exist_ok=True)
        return makers.made(maker, scaled(size, self.scale), folder)

    def budgets(self) -> Iterator[Row]:
        shop, table = self.made(makers.shop, 3 * 10**6), self.made(makers.dense_table, 10**6)
        catalogue, rules = self.made(makers.catalogue, 3 * 10**6), ("--min-confidence", 0.6)
        for command, rows, threshold, more, small, large, slower in (
            ("mine", self.file("T10.I5.N500.D10M"), "0.01%", (), "64M", "4G", 1.3),
            *(("mine", shop, share, (), "64M", "4G", 1.5) for share in SHOP_SUPPORTS),
            *(("rules", shop, share, rules, "64M", "4G", 1.5) for share in SHOP_SUPPORTS),
            ("mine", table, "20%", (), "64M", "4G", 1.5),
            ("mine", catalogue, "0.0127%", (), "48M", "256M", 2),
        ):
            run = partial(self.ours, command, rows, "--min-support", threshold, *more, "--memory")
            tight, ample = in_turn([partial(run, small), partial(run, large)], self.repeats)
            work = f"{command} {name_of(rows)} at {threshold}, {small}"
            yield self.row(work, tight, (f"ours at {large}", ample), round(1 / slower, 2))

    def synthetic_races(self, name: str, thresholds: tuple, kind: str, target: float):
        rows = self.file(name)
        for threshold in thresholds:
            peer, ours = self.race(rows, least_count(rows, threshold), kind)
            self.note_stages(work := f"{name} at {threshold}, {kind}", rows, ours)
            yield self.row(work, ours, peer, target)

    def families(self) -> Iterator[Row]:
        for name, thresholds in FAMILIES.items():
            yield from self.synthetic_races(name, thresholds, "all", 2)
        yield from self.mean_row("families", 2 * len(FAMILIES), 6)

    def public(self) -> Iterator[Row]:
        yield from self.public_races("all", PUBLIC, 1, 2)

    def shapes(self) -> Iterator[Row]:
        shop, table = self.made(makers.shop, 3 * 10**6), self.made(makers.dense_table, 10**6)
        for rows, threshold, target in *((shop, s, 10) for s in SHOP_SUPPORTS), (table, "20%", 5):
            peer, ours = self.race(rows, least_count(rows, threshold), "all")
            self.note_stages(work := f"{name_of(rows)} at {threshold}", rows, ours)
            yield self.row(work, ours, peer, target)

    def condensed(self) -> Iterator[Row]:
        d3m, table = self.file(D3M), self.made(makers.dense_table, 250_000)
        for kind, counts in CONDENSED.items():
            yield from self.public_races(kind, counts, 1, 2)
            mine = partial(self.ours, "mine", "--kind", kind)
            question = d3m, "--min-support", "0.01%"
            sides = partial(mine, *question), partial(self.ours, "mine", *question)
            ours, everything = in_turn(sides, self.repeats, same_results=False)
            yield self.row(f"{D3M} at 0.01%, {kind}", ours, ("ours, all sets", everything), 0.77)
            sides = [partial(mine, table, "--min-support", "20%", "--memory", m) for m in BUDGETS]
            tight, ample = in_turn(sides, self.repeats)
            yield self.row(f"{name_of(table)}, {kind}, 64M", tight, ("ours at 4G", ample), 0.67)
            # The peers take over a minute for the maximal sets of genes, or all of the memory.
            genes = [(makers.genes, 4000, 4)] * (kind == "closed")
            for maker, size, count in *genes, (makers.levels, 5000, 5):
                peer, ours = self.race(rows := self.made(maker, size), count, kind)
                yield self.net_row(f"{name_of(rows)} at {count}, {kind}", ours, peer, 1)
                larger = partial(mine, self.made(maker, 10 * size), "--min-count", count)
                (more,) = in_turn([larger], self.repeats)
                yield self.row("ten times that size", more, ("ours, that size", ours), 0.1)

    def text(self) -> Iterator[Row]:
        def dd(size: int, *flags: str) -> Measurement:
            self.output.unlink(missing_ok=True)
            sized = "bs=1M", f"count={size}", "iflag=count_bytes"
            return measure(["dd", "if=/dev/zero", f"of={self.output}", *sized, *flags])

        for name, count in WRITTEN.items():
            if (rows := self.data / f"{name}.dat.gz").exists():
                succeeded((mine := partial(self.ours, "mine", rows, "--min-count", count))())
                plain = partial(dd, self.output.stat().st_size)
                sides = mine, plain, partial(plain, "conv=fsync")
                ours, *others = in_turn(sides, self.repeats, same_results=False)
                for peer in zip(("dd", "dd, synced as ours is"), others, strict=True):
                    yield self.net_row(f"{name} at {count}, as text", ours, peer, 0.77)

    def pairs(self) -> Iterator[Row]:
        rows = self.made(makers.shop, 3 * 10**6)
        call = partial(timed_call, rows=rows, count=least_count(rows, "0.01%"))
        theirs = partial(call, "fastapriori", python=environment("fastapriori"))
        peer, ours = in_turn([theirs, partial(call, "tallytree pairs")], self.repeats)
        work = f"rules of two items, frame to frame, {name_of(rows)}"
        yield self.row(work, ours, ("fastapriori", peer), 3)

    def redundancy(self) -> Iterator[Row]:
        """Seed 1 has five million rules here, and seed 2 thirty."""
        question = (
            self.file("T10.I5.N500.D1M", seed=1),
            "--min-support",
            "0.01%",
            "--min-confidence",
            0.9,
        )
        rules = partial(self.ours, "rules", *question, "--memory", "50M")
        sides = partial(rules, "--non-redundant"), rules
        ours, every = in_turn(sides, self.repeats, same_results=False)
        work = f"--non-redundant on {every.stats['results']:,} rules, 50M"
        yield self.row(work, ours, ("ours without", every), 0.5)

    def containers(self) -> Iterator[Row]:
        def mine(source: Path) -> Callable:
            return partial(self.ours, "mine", source, "--min-support", "1%")

        rows, one = scaled(3 * 10**6, self.scale), self.made(makers.shop, 200_000)
        ours, plain = in_turn([mine(contained(one, small_files)), mine(one)], self.repeats)
        yield self.row("200,000 rows in 8,000 files", ours, ("ours, one file", plain), 0.25)
        for name, like, target in CONTAINERS:
            ours, plain = in_turn([mine(written(own, rows)) for own in (name, like)], self.repeats)
            yield self.row(f"{name}, {rows:,} orders", ours, (f"ours, {like}", plain), target)

    def top(self) -> Iterator[Row]:
        for rows in filter(Path.exists, [self.file(D3M), self.data / "retail.dat.gz"]):
            mine = partial(self.ours, "mine", rows, "--min-len", 2, "--top", 1000)
            in_turn([mine], 1)
            final = min(parse_itemset(line)[1] for line in self.output.read_text().splitlines())
            told = partial(self.ours, "mine", rows, "--min-len", 2, "--min-count", final)
            top, plain = in_turn([mine, told], self.repeats, same_results=False)  # ties add some
            work = f"{name_of(rows)}, --top 1000 --min-len 2"
            yield self.row(work, top, (f"ours at --min-count {final}", plain), 0.5)

    def rules(self) -> Iterator[Row]:
        rows = self.file("T10.I5.N500.D1M")
        count = least_count(rows, "0.01%")
        query = "--min-count", count, "--min-confidence", 0.8, "--max-consequent", 1
        sides = (
            partial(timed_call, "arules", rows, count, "rules"),
            partial(self.ours, "rules", rows, *query),
        )
        peer, ours = in_turn(sides, self.repeats)
        self.note_stages(work := "rules, T10.I5.N500.D1M at 0.01% and 0.8", rows, ours)
        yield self.row(work, ours, ("arules", peer), 3)

    def frames(self) -> Iterator[Row]:
        small = "T10.I5.N500.D200k"
        for name, rows in {"retail": self.data / "retail.dat.gz", small: self.file(small)}.items():
            if rows.exists():
                call = partial(timed_call, rows=rows, count=least_count(rows, "0.1%"))
                sides = partial(call, "mlxtend"), partial(call, "tallytree frame")
                peer, ours = in_turn(sides, self.repeats)
                yield self.row(f"lists to a frame, {name} at 0.1%", ours, ("mlxtend", peer), 30)

    def start(self) -> Iterator[Row]:
        if (groceries := self.data / "groceries.csv").exists():
            sides = (
                partial(self.ours, "mine", groceries, "--min-support", "1%"),
                partial(measure, [sys.executable, "-c", "import numpy"]),
            )
            ours, numpy = in_turn(sides, 5 * self.repeats, same_results=False)
            yield self.row("groceries.csv at 1%", ours, ("import numpy", numpy), 0.5)

    def generate(self) -> Iterator[Row]:
        name = name_of(rows := self.file(D3M))

        def make() -> Measurement:
            done = measure([*TALLYTREE, "generate", name, "--seed", SEED, "-o", work_file("made")])
            work_file("made").unlink(missing_ok=True)
            return done

        mine = partial(self.ours, "mine", rows, "--min-support", "0.01%", "--workers", 1)
        made, mined = in_turn([make, mine], self.repeats, same_results=False)
        yield self.row(f"generate {name}", made, ("mining it, one worker", mined), 1)

    def writers(self) -> Iterator[Row]:
        rows = self.file("T10.I5.N500.D200k")
        targets = [work_file(f"written.{suffix}") for suffix in ("txt", "jsonl", "csv")]

        def per_gigabyte(target: Path) -> Measurement:
            done = timed_call("tallytree write", rows, max(least_count(rows, "0.01%"), 5), target)
            target.unlink(missing_ok=True)
            return replace(
                done, seconds=done.seconds * 1e9 / done.stats.get("results", 1), stats={}
            )

        sides = [partial(per_gigabyte, target) for target in targets]
        text, *others = in_turn(sides, self.repeats, same_results=False)
        for target, done in zip(targets[1:], others, strict=True):
            yield self.row(f"writing {target.suffix}, each GB", done, (".txt", text), 0.5)

    def rows(self, groups: list[Callable]) -> Iterator[Row]:
        for group in groups:
            try:
                yield from group(self)
            except Failed as problem:
                self.failed = True
                yield [f"**{group.__name__} FAILED**: {problem}", *[""] * (len(HEADER) - 1)]

    def print_stages(self) -> None:
        stages = list(dict.fromkeys(s for _, run, _ in self.staged for s in run.stats["seconds"]))
        print("Seconds by stage. The floor is reading the file and writing the output, no more.\n")
        print_table(
            ["work", *stages, "whole command", "floor"],
            (
                [work, *(f"{s:.3f}" for s in (*times, run.seconds, floor))]
                for work, run, floor in self.staged
                for times in [[run.stats["seconds"].get(stage, 0) for stage in stages]]
            ),
        )


def judged(ratio: float, target: float) -> Row:
    return [f"{ratio:.2f}×", f"{target:g}×, {'met' if ratio >= target else '**missed**'}"]


GROUPS = (
    *("headline", "budgets", "families", "shapes", "public", "condensed", "text", "top"),
    *("pairs", "redundancy", "containers"),
    *("rules", "frames", "start", "generate", "writers"),
)


@click.command(help=__doc__)
@click.option("--only", multiple=True, type=click.Choice(GROUPS), help="May repeat.")
@click.option("--repeats", default=3, type=click.IntRange(1), help="Rounds; 3 unless given.")
@click.option("--scale", default=1.0, help="Multiplies the rows of generated files.")
@click.option("--data", default=PUBLIC_DATA, type=Path, help="The folder of public files.")
def main(only: tuple[str, ...], repeats: int, scale: float, data: Path) -> None:
    install_peers()
    suite = Suite(repeats, scale, data)
    print(f"{describe_machine()}. Seed {SEED}, medians of {repeats}.")
    print(f"Generated files have {scale:g} times the rows that their names say.\n" * (scale != 1))
    if not data.is_dir():
        print(f"The public files are skipped: there is no folder {data}.\n")
    print_table(HEADER, suite.rows([getattr(Suite, name) for name in only or GROUPS]))
    if suite.staged:
        suite.print_stages()
    suite.output.unlink(missing_ok=True)
    sys.exit(suite.failed)


if __name__ == "__main__":
    main()
