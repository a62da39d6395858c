import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from refusals import refused

import tallytree
from tallytree.blocks.files import BlockFile
from tallytree.blocks.spill import Buckets
from tallytree.errors import LimitError, ScratchError
from tallytree.resources.scratch import Scratch, sweep
from tallytree.units import MIB


def test_all_writers_together_stay_within_the_limit(tmp_path):
    scratch = Scratch(tmp_path, 3 * MIB)

    def fill(_):
        with suppress(ScratchError), BlockFile(scratch.folder) as file:
            while True:
                file.put([np.zeros(1000)])

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(fill, range(16)))
    assert 2.5 * MIB < scratch.used() <= 3.05 * MIB


def test_an_interrupted_clean_up_is_finished_by_the_next_run(tmp_path, monkeypatch):
    scratch = Scratch(tmp_path)
    (scratch.subfolder("wave") / "block").write_text("data")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "rmtree", lambda *_, **__: (_ for _ in ()).throw(KeyboardInterrupt))
        scratch.close()
    assert os.listdir(tmp_path)
    sweep(tmp_path)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("question", [{"min_support": "0.03%"}, {"min_support": "0.5%"}])
@pytest.mark.parametrize("limit", ["1M", "4M"])
def test_the_advised_limit_works(quest_file, question, limit):
    with refused(LimitError, "--max-scratch") as refusal:
        tallytree.mine(quest_file, max_scratch=limit, **question)
    advised = re.search(r"--max-scratch (\d+M)", refusal.value.message)[1]
    with tallytree.mine(quest_file, max_scratch=advised, **question) as found:
        assert found.stats["peak_scratch_bytes"] <= int(advised[:-1]) * MIB


def test_buckets_go_when_dropped_but_not_with_a_forked_child(tmp_path, monkeypatch):
    scratch = Scratch(tmp_path)
    own, inherited = Buckets(scratch), Buckets(scratch)
    for buckets in own, inherited:
        buckets.add(0, [np.arange(3)])
    (ref,) = inherited.refs(0)
    del own, buckets
    with monkeypatch.context() as child:
        child.setattr(os, "getpid", lambda: -1)
        inherited.close()
    assert [str(path) for path in scratch.folder.glob("*/*")] == [ref.path]
    scratch.close()
