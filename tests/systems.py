"""What tests must know about the operating system."""

import os
import sys

import pytest

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and "WINEPREFIX" in os.environ
if WINE:  # which lacks it, and shutil can do without
    del __import__("_winapi").CopyFile2
KILLED = (1, 15) if WINDOWS else (-9,)  # the status after a kill
posix_only = pytest.mark.skipif(WINDOWS, reason="Windows has no such thing")
windows_only = pytest.mark.skipif(not WINDOWS, reason="only Windows has this")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has this")
KILL_ITSELF = "import psutil; psutil.Process().kill()"


def budget_of(megabytes):
    """For a whole process. Wine reads whole libraries into memory, which Windows only maps."""
    return f"{megabytes + 48 * WINE}M"


def with_files_up_to(size):
    """Keywords for a process whose disk seems full."""
    import resource

    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def link(path, target):
    """Windows allows that only to some users."""
    try:
        path.symlink_to(target)
    except OSError as error:
        pytest.skip(f"no symbolic link: {error}")
    if not os.path.islink(path):
        pytest.skip("no symbolic link")
