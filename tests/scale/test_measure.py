import sys

from tallytree.scale.measure import measure
from tallytree.units import MIB


def python(code, **options):
    return measure([sys.executable, "-S", "-c", code], **options)


def test_the_peak_is_the_childs_own():
    ballast = b"x" * (100 * MIB)
    assert python("pass").peak_rss_bytes < 30 * MIB < len(ballast)
    assert (
        60 * MIB
        < python("import time; b'x' * (60 << 20); time.sleep(0.1)").peak_rss_bytes
        < 90 * MIB
    )


def test_every_ending_is_told_apart():
    assert (python("print(7)").stdout, python("pass").status) == ("7\n", "ok")
    assert python("raise SystemExit('too small')").problem == "too small"
    assert python("import os; os.kill(os.getpid(), 9)").problem.endswith(("signal 9", "status 9"))
    assert python("import time; time.sleep(60)", timeout=0.1).status == "timeout"
    assert measure(["/no/such/program"]).status == "failed"
