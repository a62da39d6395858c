"""Run a command in a fresh process, and measure it from outside."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

LAUNCHER = (sys.executable, "-m", "tallytree.scale.launcher")
TALLYTREE = (sys.executable, "-m", "tallytree")


@dataclass(frozen=True)
class Measurement:
    exit_status: int
    timed_out: bool
    seconds: float
    cpu_seconds: float
    peak_rss_bytes: int
    stdout: str
    stderr: str
    stats: dict[str, Any] = field(default_factory=dict)

    @property
    def status(self) -> str:
        return "timeout" if self.timed_out else "failed" if self.exit_status else "ok"

    @property
    def problem(self) -> str:
        """One line on why the command did not finish; empty if it did."""
        if self.timed_out:
            return f"stopped after {self.seconds:.3g} s"
        if self.exit_status < 0:
            return f"killed by signal {-self.exit_status}"
        if self.exit_status:
            return (self.stderr.strip() or f"exit status {self.exit_status}").splitlines()[-1]
        return ""


def measure(command: Sequence[object], timeout: float | None = None) -> Measurement:
    """What the command prints is kept in memory, so send large output to a file."""
    with tempfile.TemporaryDirectory() as folder:
        (report := Path(folder, "report")).write_text("127 0 0 0 0")  # if it cannot be started
        words = [str(word) for word in (*LAUNCHER, report, timeout or 0, *command)]
        pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen(
            words, stdin=nothing, stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace"
        ) as launcher:
            try:
                stdout, stderr = launcher.communicate()
            except BaseException:
                launcher.terminate()
                launcher.communicate()
                raise
        code, late, seconds, cpu, peak = report.read_text().split()
    return Measurement(
        int(code), late == "1", float(seconds), float(cpu), int(peak), stdout, stderr
    )


def measure_tallytree(
    *arguments: object, timeout: float | None = None, prefix: Sequence[object] = ()
) -> Measurement:
    """Measure `tallytree ARGUMENTS`, and attach its --stats. `prefix` is a command to run it by."""
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder, "stats.json")
        done = measure([*prefix, *TALLYTREE, *arguments, "--quiet", "--stats", stats], timeout)
        return replace(done, stats=json.loads(stats.read_bytes())) if stats.exists() else done
