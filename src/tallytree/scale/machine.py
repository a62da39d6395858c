"""The machine that a measurement was taken on."""

import platform

import numpy as np
import psutil

from tallytree.resources.system import processor_name, usable_cores
from tallytree.units import format_bytes, plural
from tallytree.version import __version__


def describe_machine() -> str:
    return (
        f"{processor_name()}, {plural(usable_cores(), 'core')}, "
        f"{format_bytes(psutil.virtual_memory().total)} of memory; {platform.system()}, "
        f"Python {platform.python_version()}, NumPy {np.__version__}, tallytree {__version__}"
    )
