"""Run the command as users do, in a process of its own."""

import os
import subprocess
import sys
import time
from contextlib import suppress

COMMAND = [sys.executable, "-m", "tallytree"]


def start(*words, **settings):
    settings = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "encoding": "utf-8",
    } | settings
    return subprocess.Popen([*COMMAND, *map(str, words)], **settings)


def call(*words, **settings):
    return subprocess.run(
        [*COMMAND, *map(str, words)], capture_output=True, encoding="utf-8", timeout=120, **settings
    )


def succeed(*words, **settings):
    done = call(*words, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wait_until(condition, process):
    """Whether the condition came true while the process ran."""
    while process.poll() is None:
        with suppress(FileNotFoundError):
            if condition():
                return True
        time.sleep(0.001)
    return False


def files_in(folder):
    return [name for _, _, names in os.walk(folder) for name in names]
