"""Run a command and write down what it cost: launcher.py REPORT SECONDS COMMAND...

A child's peak resident size starts at its parent's, so the parent has to be this small.
"""

import os
import signal
import sys
import time

GRACE_SECONDS = 5


def main(report: str, timeout: str, *command: str) -> None:
    start, asked_to_end = time.perf_counter(), False
    child = os.posix_spawnp(
        command[0], command, os.environ, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ)
    )

    def end_child(*_: object) -> None:
        nonlocal asked_to_end
        os.kill(child, signal.SIGKILL if asked_to_end else signal.SIGTERM)
        asked_to_end = True
        signal.alarm(GRACE_SECONDS)

    signal.signal(signal.SIGALRM, end_child)
    signal.signal(signal.SIGTERM, end_child)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the child hears Ctrl-C itself
    signal.setitimer(signal.ITIMER_REAL, float(timeout))
    _, status, usage = os.wait4(child, 0)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.alarm(0)
    seconds = time.perf_counter() - start
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    code, cpu = os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime
    with open(report, "w") as file:
        print(code, int(asked_to_end), seconds, cpu, peak, file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
