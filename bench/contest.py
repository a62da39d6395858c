"""Run several sides in turn, round after round, and keep each one's median."""

import importlib.util
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from bench.measure import Failed, Measurement, measure, median_run, succeeded, work_file
from bench.rowfiles import as_arrays

Side = Callable[[], Measurement]
# A peer that takes this many times as long as the fastest is stopped, and not run again.
CLEARLY_SLOWER = 1.15
LONGEST_SECONDS = 60  # for one that has no other to be compared with
PEER_PACKAGES = {"fim": "pyfim", "mlxtend": "mlxtend", "pyarrow": "pyarrow"}


def install_peers() -> None:
    missing = [name for mod, name in PEER_PACKAGES.items() if not importlib.util.find_spec(mod)]
    if missing:
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", *missing], check=True)
        importlib.invalidate_caches()


def environment(package: str) -> Path:
    folder = work_file("venvs") / package
    python = folder / "bin" / "python"
    if not any(folder.glob(f"lib/*/site-packages/{package}-*.dist-info")):
        maker = os.environ.get("TALLYTREE_PEER_PYTHON", sys.executable)  # if one has no build yet
        subprocess.run([maker, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", package, "pandas"], check=True)
    return python


def timed_call(
    name: str, rows: Path, count: int, kind: object = "all", limit: float = 0, python=sys.executable
) -> Measurement:
    """One of calls.py's calls: the time of the call alone, and the peak of its whole process."""
    script = Path(__file__).with_name("calls.py")
    done = measure(
        [
            python,
            "-P",
            script,
            name,
            rows if rows.suffix == ".npz" else as_arrays(rows),
            count,
            kind,
            limit,
        ]
    )
    if done.exit_status == -signal.SIGALRM:
        return replace(done, timed_out=True, seconds=limit)
    if done.problem:
        return done
    outcome = json.loads(done.stdout.splitlines()[-1])
    return replace(
        done,
        seconds=outcome["seconds"],
        peak_rss_bytes=done.peak_rss_bytes + outcome["children"],
        stats={"results": outcome["results"]},
    )


class FastestPeer:
    """A side that runs each of several calls, until one proves clearly slower than another."""

    def __init__(self, names: Sequence[str], rows: Path, count: int, kind: str) -> None:
        self.runs: dict[str, list[Measurement]] = {name: [] for name in names}
        self.arguments = rows, count, kind

    def __call__(self) -> Measurement:
        for name, runs in list(self.runs.items()):
            firsts = [other[0].seconds for other in self.runs.values() if other]
            limit = 0 if runs else CLEARLY_SLOWER * min(firsts, default=LONGEST_SECONDS)
            python = environment("rusket") if name.startswith("rusket") else sys.executable
            done = timed_call(name, *self.arguments, limit, python)
            if done.timed_out or done.exit_status == -signal.SIGKILL:  # for lack of memory
                del self.runs[name]
            else:
                runs.append(succeeded(done))
        if not self.runs:
            raise Failed(f"no peer finished in {LONGEST_SECONDS} s")
        bound = CLEARLY_SLOWER * self.best()[1].seconds
        self.runs = {name: r for name, r in self.runs.items() if median_run(r).seconds <= bound}
        return self.best()[1]

    def best(self) -> tuple[str, Measurement]:
        medians = [(name, median_run(runs)) for name, runs in self.runs.items()]
        return min(medians, key=lambda named: named[1].seconds)


def in_turn(sides: Sequence[Side], repeats: int, same_results: bool = True) -> list[Measurement]:
    rounds = [[succeeded(side()) for side in sides] for _ in range(repeats)]
    if same_results:
        totals = [run.stats["results"] for runs in rounds for run in runs]
        if len(set(totals)) > 1:
            raise Failed(f"the sides found different numbers of results: {totals}")
    return [median_run(runs) for runs in zip(*rounds, strict=True)]
