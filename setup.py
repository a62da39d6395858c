"""Compile every kernel: each module under src that imports cython.

This is not a list in pyproject.toml because the compiler flags depend on the processor.
TALLYTREE_BUILD=checked compiles bounds checks in, and =sanitized AddressSanitizer as well.
"""

import multiprocessing
import os
import platform
import re
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

BUILD = os.environ.get("TALLYTREE_BUILD", "fast")
CHECKED = BUILD != "fast"
SANITIZER = ["-fsanitize=address"] * (BUILD == "sanitized")
FLAGS = [
    "-O1" if SANITIZER else "-O0" if CHECKED else "-O3",
    "-g1" if SANITIZER else "-g0",
    *SANITIZER,
]
if platform.machine() == "x86_64":
    FLAGS.append("-march=x86-64-v2")  # popcnt and SSE4, on every processor since 2009
MACROS = [("TALLYTREE_PREFETCH", "__builtin_prefetch")]
# For kernels that call an inline function with several constant lengths.
UNROLLING = [("CYTHON_INLINE", "inline __attribute__((always_inline))")] * (not CHECKED)
# Any other way to start Cython's processes would run this file again.
if FORKS := sys.platform == "linux":
    multiprocessing.set_start_method("fork", force=True)

kernels = [
    Extension(
        ".".join(path.with_suffix("").parts[1:]),
        [str(path)],
        extra_compile_args=FLAGS,
        extra_link_args=SANITIZER,
        define_macros=MACROS + UNROLLING * ("# Constant lengths" in text),
    )
    for path in sorted(Path("src").rglob("*.py"))
    if re.search(r"^import cython$", text := path.read_text(encoding="utf-8"), re.MULTILINE)
]
build = f"build/{BUILD}"
# Cython's own support code, which each kernel would otherwise compile and load again.
SHARED = "tallytree._cython"
Path(build).mkdir(parents=True, exist_ok=True)
kernels.append(
    Extension(SHARED, [f"{build}/_cython.c"], extra_compile_args=FLAGS, extra_link_args=SANITIZER)
)
setup(
    ext_modules=cythonize(
        kernels,
        build_dir=build,
        shared_utility_qualified_name=SHARED,
        nthreads=os.cpu_count() if FORKS else 0,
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
