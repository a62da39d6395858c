"""The guide and the README are run as a reader would: each block in turn, in one folder."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from systems import WINDOWS

import tallytree

PROJECT = Path(__file__).parents[1]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SHELLS = ("sh", "bash", "shell")
SET_UP_OR_BENCHMARK = re.compile(r"\s*(make|pip|git|cd|\.|source)\s|.*(-m (pip|venv)|\sbench[./])")


def commands(block):
    lines = block.replace("\\\n", " ").splitlines()
    return "\n".join(line for line in lines if not SET_UP_OR_BENCHMARK.match(line + " "))


@pytest.fixture
def execute(tmp_path):
    if WINDOWS:
        pytest.skip("the examples are written for sh")
    shutil.copytree(PROJECT / "datasets", tmp_path / "datasets")
    (tools := tmp_path / "bin").mkdir()
    for name, arguments in [("tallytree", "-m tallytree"), ("python", "")]:
        (tools / name).write_text(
            f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {arguments} "$@"\n'
        )
        (tools / name).chmod(0o755)
    environment = os.environ | {
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(Path(tallytree.__file__).parents[1]),
    }

    def output_of(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, input="", capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"
        assert "Traceback" not in done.stderr
        return done.stdout

    return output_of


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(
            f"docs/{name}.md"
            for name in ("guide", "input", "output", "memory", "store", "python", "sequences")
        ),
    ],
)
def test_the_examples_run_and_print_what_the_page_shows(page, execute):
    """An `output` block is the start of what the commands before it print."""
    python, printed = [], ""
    for language, block in FENCE.findall((PROJECT / page).read_text("utf-8")):
        if language in SHELLS:
            printed = execute("bash", "-e", "-c", commands(block))
        elif language == "python":
            python.append(block)
        elif language == "output":
            assert block.strip(), "an output block is empty"
            assert printed[: len(block)] == block
    # Together, because a block may use the names of those before it.
    execute("python", "-c", "\n".join(python))


def test_only_set_up_and_benchmarks_are_left_out():
    block = "make demo\npip install .\npython -m bench.speed\ntallytree mine a \\\n  --top 3\n"
    assert commands(block).split() == ["tallytree", "mine", "a", "--top", "3"]
