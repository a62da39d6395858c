"""Compile every kernel: each module under src that imports cython.

This is not a list in pyproject.toml because the flags depend on the compiler and the target.
TALLYTREE_BUILD=checked compiles bounds checks in, and =sanitized AddressSanitizer as well.
"""

import multiprocessing
import os
import re
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

BUILD = os.environ.get("TALLYTREE_BUILD", "fast")
CHECKED = BUILD != "fast"
SANITIZER = ["-fsanitize=address"] * (BUILD == "sanitized")
TARGET = sysconfig.get_platform()  # a cross build sets _PYTHON_HOST_PLATFORM
IS_X86 = TARGET.endswith(("x86_64", "amd64"))
# One wheel serves this Python and all later ones.
OLDEST_PYTHON, LIMITED_API = "cp314", "0x030E0000"
# Any other way to start Cython's processes would run this file again.
if FORKS := sys.platform == "linux":
    multiprocessing.set_start_method("fork", force=True)


class BuildKernels(build_ext):
    def build_extension(self, ext):
        if self.compiler.compiler_type == "msvc":
            flags, inline = ["/FIintrin.h"], "__forceinline"
            prefetch = "_m_prefetch" if IS_X86 else "__prefetch"
        else:
            flags = ["-O1", "-g1"] if SANITIZER else ["-O0" if CHECKED else "-O3", "-g0"]
            # Or a kernel's speed would change with the code that lies before it.
            flags += ["-falign-loops=32", "-falign-functions=64"]
            flags += ["-march=x86-64-v2"] * IS_X86  # popcnt and SSE4, on every processor since 2009
            inline, prefetch = "inline __attribute__((always_inline))", "__builtin_prefetch"
        ext.extra_compile_args, ext.extra_link_args = flags + SANITIZER, SANITIZER
        ext.define_macros = [*ext.define_macros, ("TALLYTREE_PREFETCH", prefetch)]
        if ext.name in UNROLLED and not CHECKED:
            ext.define_macros.append(("CYTHON_INLINE", inline))
        super().build_extension(ext)

    def get_ext_filename(self, fullname):
        if TARGET.startswith("win"):  # also where the build runs on another system
            return os.path.join(*fullname.split(".")) + ".pyd"
        return super().get_ext_filename(fullname)


def kernel(name, source):
    macros = [("Py_LIMITED_API", LIMITED_API)]
    return Extension(name, [str(source)], define_macros=macros, py_limited_api=True)


texts = {path: path.read_text(encoding="utf-8") for path in sorted(Path("src").rglob("*.py"))}
names = {
    path: ".".join(path.with_suffix("").parts[1:])
    for path, text in texts.items()
    if re.search(r"(?m)^import cython$", text)
}
# Kernels that call an inline function with several constant lengths.
UNROLLED = {name for path, name in names.items() if "# Constant lengths" in texts[path]}
build = f"build/{BUILD}"
Path(build).mkdir(parents=True, exist_ok=True)
# Cython's own support code, which each kernel would otherwise compile and load again.
SHARED = names[Path(build, "_cython.c")] = "tallytree._cython"
setup(
    ext_modules=cythonize(
        [kernel(name, path) for path, name in names.items()],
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
    cmdclass={"build_ext": BuildKernels},
    options={
        "build": {"build_base": build},
        "build_ext": {"parallel": os.cpu_count()},
        "bdist_wheel": {"py_limited_api": OLDEST_PYTHON},
    },
)
