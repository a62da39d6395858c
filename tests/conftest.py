import os
from pathlib import Path
from unittest import mock

import pytest
from command import succeed
from hypothesis import HealthCheck, settings
from repeats import USUAL_EXAMPLES
from systems import WINDOWS

from tallytree.engine.run import Run
from tallytree.options import Resources
from tallytree.sources.spooler import Spooler

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"
collect_ignore = ["bench"] * WINDOWS  # the benchmarks need a compiler and Linux's own files

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=USUAL_EXAMPLES,
    suppress_health_check=list(HealthCheck),
)
for name, examples in (("brief", 8), ("quick", 20), ("long", 300)):
    settings.register_profile(name, settings.get_profile("seeded"), max_examples=examples)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.fixture
def public_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data files are not beside the project")
    return PUBLIC_DATA


@pytest.fixture
def run(tmp_path):
    with Run(Resources(memory="64M", scratch=tmp_path / "scratch")) as opened:
        yield opened


@pytest.fixture
def budget(run):
    return run.budget


@pytest.fixture
def save(tmp_path):
    def save(text, name="input.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return save


@pytest.fixture
def small_blocks():
    return lambda size=64: mock.patch.object(Spooler, "block_bytes", lambda self: size)


@pytest.fixture(scope="session")
def quest_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("quest") / "baskets.dat"
    succeed("generate", "T10.I5.N500.D200k", "-o", path)
    return path
