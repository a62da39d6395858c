"""Run a command and write down what it cost: launcher REPORT SECONDS COMMAND...

A child's peak resident size starts at its parent's, so the parent has to be this small.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from tallytree.resources.system import wait_for

GRACE_SECONDS = 5


def main(report: str, timeout: str, *command: str) -> None:
    start, asked_to_end = time.perf_counter(), threading.Event()
    child = subprocess.Popen(command)

    def end_child() -> None:
        asked_to_end.set()
        os.kill(child.pid, signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        child.kill()

    def end_after(seconds: float) -> None:
        (timer := threading.Timer(seconds, end_child)).daemon = True
        timer.start()

    signal.signal(signal.SIGTERM, lambda *_: end_after(0))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the child hears Ctrl-C itself
    if float(timeout):
        end_after(float(timeout))
    child.returncode, cpu, peak = wait_for(child)
    seconds = time.perf_counter() - start
    Path(report).write_text(f"{child.returncode} {asked_to_end.is_set():d} {seconds} {cpu} {peak}")


if __name__ == "__main__":
    main(*sys.argv[1:])
