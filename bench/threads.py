"""What more cores would not speed up, by stage: python -m bench.threads

py-spy samples a run on one worker twice. Serial work is that of the calling thread, start-up
included. The rest counts as far as it holds the GIL.
"""

import subprocess
import sys
from collections import Counter
from pathlib import Path

from bench.measure import TALLYTREE, describe_machine, generated, print_table, work_file

RATE = 250
ROUNDS = 3
TARGET = 0.05
# A sample belongs to the first of these files that is on its stack.
STAGES = {
    "triples": "ptree/triple_pass.py",
    "cut": "ptree/pair_pass.py",
    "pairs": "ptree/planning.py pair_supports",
    "grow": "ttree/",
    "sort": "ptree/segments.py",
    "count": "labels/counting.py",
    "read": "sources/",
    "write": "output/",
    "start-up and the rest": "",
}


def sampled(command: list, *flags: str) -> list[tuple[bool, str, float]]:
    """Whether it is the calling thread, the stage and the seconds, for each stack."""
    spy, report = Path(sys.executable).with_name("py-spy"), work_file("samples.txt")
    if not spy.exists():
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "py-spy"], check=True)
    options = "--rate", RATE, "--format", "raw", "--output", report, *flags
    subprocess.run(list(map(str, [spy, "record", *options, "--", *command])), capture_output=True)
    stacks = [line.rpartition(" ") for line in report.read_text().splitlines()]
    return [
        ("__main__.py" in stack or "runpy" in stack, stage_of(stack), int(count) / RATE / ROUNDS)
        for stack, _, count in stacks
        if "(threading.py" not in stack.rpartition(";")[2]  # the sampler wakes those that wait
    ]


def stage_of(stack: str) -> str:
    if "importlib" in stack:
        return list(STAGES)[-1]
    if "ptree/streaming.py" in stack and "_pass.py" not in stack:
        return "listing rows for triples and cut"
    return next(s for s, marks in STAGES.items() if any(m in stack for m in marks.split(" ")))


def main() -> None:
    source, output = generated("T10.I5.N500.D10M"), work_file("found.txt")
    command = [*TALLYTREE, "mine", source, "--min-support", "0.01%", "--memory", "256M"]
    command += ["--workers", 1, "-o", output]
    busy, serial, locked = Counter(), Counter(), Counter()
    for _ in range(ROUNDS):
        for calling, stage, seconds in sampled(command):
            busy[stage] += seconds
            serial[stage] += seconds * calling
        for calling, stage, seconds in sampled(command, "--gil"):
            locked[stage] += seconds * (not calling)
    print(describe_machine(), end="\n\n")
    rows = [[stage, *(own[stage] for own in (busy, serial, locked))] for stage in busy]
    rows.append(["all", busy.total(), serial.total(), locked.total()])
    print_table(
        ("stage", "seconds", "serial", "with the GIL"),
        ([stage, *(f"{seconds:.2f}" for seconds in figures)] for stage, *figures in rows),
    )
    share = (serial.total() + locked.total()) / busy.total()
    print(
        f"Together {share:.1%}. Target {TARGET:.0%}, {'met' if share < TARGET else '**missed**'}."
    )


if __name__ == "__main__":
    main()
