"""Compile every kernel: each module under src that imports cython.

This is not a list in pyproject.toml because the compiler flags depend on the processor.
TALLYTREE_CHECKED=1 compiles bounds checks in.
"""

import os
import platform
import re
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("TALLYTREE_CHECKED") == "1"
FLAGS = ["-O1" if CHECKED else "-O3", "-g0"]
if platform.machine() == "x86_64":
    FLAGS.append("-march=x86-64-v2")  # popcnt and SSE4, on every processor since 2009

kernels = [
    Extension(".".join(path.with_suffix("").parts[1:]), [str(path)], extra_compile_args=FLAGS)
    for path in sorted(Path("src").rglob("*.py"))
    if re.search(r"^import cython$", path.read_text(encoding="utf-8"), re.MULTILINE)
]
build = "build/checked" if CHECKED else "build/fast"
setup(
    ext_modules=cythonize(
        kernels,
        build_dir=build,
        include_path=["src"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build": {"build_base": build}, "build_ext": {"parallel": os.cpu_count()}},
)
