"""The machine that a measurement was taken on."""

import platform
import re
from pathlib import Path

import numpy as np
import psutil

from tallytree.resources.system import usable_cores
from tallytree.units import format_bytes, plural
from tallytree.version import __version__


def describe_machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    return (
        f"{model[1] if model else platform.machine()}, {plural(usable_cores(), 'core')}, "
        f"{format_bytes(psutil.virtual_memory().total)} of memory; {platform.system()}, "
        f"Python {platform.python_version()}, NumPy {np.__version__}, tallytree {__version__}"
    )
