"""Compile the counter on first use, into the work folder, with the product's compiler flags."""

import hashlib
import importlib.util
import platform
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from types import ModuleType

from bench.measure import PROJECT, work_file

SOURCE = Path(__file__).with_name("counting.py")


def load_counting() -> ModuleType:
    sources = [SOURCE, *sorted(PROJECT.glob("src/tallytree/ptree/*.pxd"))]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:12]
    built = work_file(f"counting-{digest}{sysconfig.get_config_var('EXT_SUFFIX')}")
    if not built.exists():  # in another process, so that the compiler adds nothing to our peak
        command = [sys.executable, "-m", __name__, built]
        subprocess.run(command, cwd=PROJECT, check=True, stdout=subprocess.DEVNULL)
    spec = importlib.util.spec_from_file_location("counting", built)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def compile_counting(target: Path) -> None:
    from Cython.Build import cythonize
    from setuptools import Distribution, Extension

    flags = ["-O3", "-g0", *["-march=x86-64-v2"] * (platform.machine() == "x86_64")]
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        extensions = cythonize(
            Extension("counting", [str(SOURCE)], extra_compile_args=flags),
            build_dir=folder,
            include_path=[str(PROJECT / "src")],
            compiler_directives={"boundscheck": False, "wraparound": False},
        )
        build = Distribution({"ext_modules": extensions}).get_command_obj("build_ext")
        build.build_lib = build.build_temp = folder
        build.ensure_finalized()
        build.run()
        Path(build.get_ext_fullpath("counting")).rename(target)


if __name__ == "__main__":
    compile_counting(Path(sys.argv[1]))
