"""The shapes, and how one is run and judged."""

import re
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

from bench.measure import SEED, Measurement, measure, measure_tallytree, succeeded
from bench.stress import audit, containers, makers
from bench.stress.cgroup import memory_cgroup
from tallytree.resources.scratch import folder_bytes
from tallytree.units import MIB

CONFIDENCE = Fraction(9, 10)
SALES_QUESTION = (
    *("--id", "order_id", "--item", "product", "--where", "day>=2025-02-01", "--label", "name"),
    *("--value", "price", "--min-confidence", 0.1, "--significance", 0.05),
)
CLICK_COLUMNS = "--id", "visitor", "--time", "time", "--item", "page"
# Room in a control group for the interpreter, where the budget bounds only the growth.
INTERPRETER_BYTES = 40 * MIB


@dataclass(frozen=True)
class Outcome:
    run: Measurement
    peak_bytes: int
    scratch_bytes: int
    input_bytes: int
    checked: str
    megabytes: int


@dataclass(frozen=True)
class Mining:
    """`size` is what the maker takes; `threshold` is a support, or as an integer a count."""

    maker: Callable[[int], Iterator[bytes]]
    size: int
    threshold: str | int
    megabytes: int
    options: tuple = ()
    container: containers.Container | None = None
    may_be_refused: int = 0  # so often, and is then run with the budget that was named

    command = "mine"
    suffix = ".txt"
    outside_budget = 0

    def start(self, source: Path, output: Path, scratch: Path, prefix: Sequence) -> Measurement:
        threshold = "--min-count" if isinstance(self.threshold, int) else "--min-support"
        return measure_tallytree(
            *(self.command, source, threshold, self.threshold, *self.options),
            *("--memory", f"{self.megabytes}M", "--scratch", scratch, "-o", output),
            prefix=prefix,
        )

    def peak(self, run: Measurement) -> int:
        return run.peak_rss_bytes

    def check(self, source: Path, output: Path) -> str:
        return audit.recount(source, output, self.threshold)

    def run(self, cache: Path, cgroup: bool = False) -> Outcome:
        source = makers.made(self.maker, self.size, cache)
        given = containers.contained(source, self.container)
        limit = self.megabytes * MIB + self.outside_budget
        with tempfile.TemporaryDirectory(dir=cache) as folder, ThreadPoolExecutor() as pool:
            output, scratch = Path(folder, "found" + self.suffix), Path(folder, "scratch")
            watching = pool.submit(largest_size, scratch, ended := threading.Event())
            try:
                with memory_cgroup(limit) if cgroup else nullcontext(()) as prefix:
                    run = self.start(given, output, scratch, prefix)
            finally:
                ended.set()
            if self.may_be_refused and (advised := advised_megabytes(run)):
                audit.require(
                    self.peak(run) <= self.megabytes * MIB, "the refusal passed the budget"
                )
                return replace(self, megabytes=advised, may_be_refused=self.may_be_refused - 1).run(
                    cache, cgroup
                )
            succeeded(run)
            audit.require(folder_bytes(scratch) == 0, "scratch files were left behind")
            used = max(watching.result(), run.stats.get("peak_scratch_bytes", 0))
            checked = self.check(source, output)
        size = max(source.stat().st_size, given.stat().st_size)
        return Outcome(run, self.peak(run), used, size, checked, self.megabytes)


class Condensed(Mining):
    """Checked against a run with memory to spare."""

    def check(self, source: Path, output: Path) -> str:
        roomy = output.with_name("roomy.txt")
        source = containers.contained(source, self.container)
        succeeded(replace(self, megabytes=4096).start(source, roomy, output.parent / "roomy", ()))
        same = sorted(output.read_bytes().splitlines()) == sorted(roomy.read_bytes().splitlines())
        audit.require(same and roomy.stat().st_size > 0, "the results depend on the budget")
        return "equal to those at 4G"


class LookedUpRules(Condensed):
    command = "rules"


class Sequences(Condensed):
    command = "sequences"


class ManyItemsets(Mining):
    suffix = ".txt.zst"

    def check(self, source: Path, output: Path) -> str:
        return audit.group_itemsets(output, self.size)


class ManyRules(ManyItemsets):
    command = "rules"

    def check(self, source: Path, output: Path) -> str:
        return audit.group_rules(output, self.size, CONFIDENCE)


class FromGenerator(Mining):
    """The rows of `makers.quest` as Python lists. The file serves only to check the results."""

    outside_budget = INTERPRETER_BYTES

    def start(self, source: Path, output: Path, scratch: Path, prefix: Sequence) -> Measurement:
        script = sys.executable, "-P", Path(__file__).with_name("iterate.py")
        question = f"T10.I5.N500.D{self.size}", SEED, self.threshold, f"{self.megabytes}M"
        return measure([*prefix, *script, *question, scratch, output])

    def peak(self, run: Measurement) -> int:
        return run.peak_rss_bytes - int(run.stdout)


def advised_megabytes(run: Measurement) -> int:
    """0 unless the run was refused for its budget."""
    advice = re.search(r"Pass --memory (\d+)M", run.problem or "")
    return int(advice[1]) if advice else 0


def largest_size(folder: Path, ended: threading.Event) -> int:
    largest = 0
    while not ended.wait(0.1):
        largest = max(largest, folder_bytes(folder))
    return largest


SHAPES = {
    "rows-10M": Mining(makers.quest, 10**7, "0.01%", 64),
    "rows-100M": Mining(makers.quest, 10**8, "0.01%", 64),
    "heavy-item": Mining(makers.twelve_of_forty, 30_000_000, "2%", 64),
    "rare-labels": Mining(makers.click_log, 5_000_000, "0.1%", 128),
    "frequent-items": Mining(makers.many_frequent, 3_000_000, 20, 128),
    "long-rows": Mining(makers.documents, 200_000, "3%", 128),
    "giant-row": Mining(makers.one_giant_row, 1_000_000, "0.1%", 128),
    "many-itemsets": ManyItemsets(makers.groups, 1526, 2, 64),
    "many-rules": ManyRules(makers.groups, 137, 2, 64, ("--min-confidence", float(CONFIDENCE))),
    "many-workers": Mining(makers.quest, 10**7, "0.01%", 64, ("--workers", 16)),
    "generator": FromGenerator(makers.quest, 20_000_000, "0.01%", 128),
    "one-worker": Mining(makers.quest, 10**6, "0.01%", 48, ("--workers", 1)),
    "small-growth": FromGenerator(makers.quest, 10**6, "0.005%", 14),
    "parquet": Mining(makers.shop, 2_000_000, 200, 128, (), containers.parquet),
    "large-pages": Mining(makers.shop, 10**6, 100, 128, (), containers.large_pages, 1),
    "wide-footer": Mining(
        makers.shop, 2000, 5, 160, ("--id", 1, "--item", 2), containers.wide_footer, 1
    ),
    "row-heights": Mining(makers.shop, 25_000, 20, 96, (), containers.rows_with_heights),
    "growing-xz": Mining(makers.quest, 10**6, "0.1%", 64, (), containers.growing_xz, 1),
    "walk-in": Mining(makers.walk_in, 600_000, 500, 64, (), containers.one_busy_id),
    "giant-first-row": Mining(makers.walk_in, 100_000, 50, 48),
    "dense-closed": Condensed(makers.dense_table, 250_000, "20%", 64, ("--kind", "closed")),
    "catalogue": Mining(makers.catalogue, 6_000_000, "1%", 48),
    "small-files": Mining(makers.shop, 200_000, 50, 56, (), containers.small_files),
    "scratch-limit": Mining(
        makers.documents, 20_000, "3%", 256, ("--workers", 16, "--max-scratch", "50M")
    ),
    "paths-5M": Sequences(makers.visits_and_a_robot, 5 * 10**6, "0.2%", 64),
    "paths-50M": Sequences(makers.visits_and_a_robot, 5 * 10**7, "0.2%", 64),
    "paths-with-gap": Sequences(makers.visits_and_a_robot, 10**6, "0.2%", 64, ("--max-gap", 2)),
    "robot-lines": Sequences(
        makers.visits_and_a_robot, 10**5, "0.2%", 64, CLICK_COLUMNS, containers.clicks, 2
    ),
    "sales": LookedUpRules(makers.shop, 500_000, 50, 64, SALES_QUESTION, containers.sales, 1),
    "rule-look-ups": LookedUpRules(
        makers.shop, 200_000, 12, 48, ("--min-confidence", 0.8, "--non-redundant")
    ),
}
