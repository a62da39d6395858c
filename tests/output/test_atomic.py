import gzip
import os
import subprocess
import sys
import threading

import pyarrow as pa
import pytest
from refusals import refused
from systems import KILL_ITSELF, KILLED, link, linux_only, posix_only, windows_only

from tallytree.errors import InputError, RunError
from tallytree.output.atomic import whole_file


@pytest.fixture(params=["nameless", "named"])
def drafts(request, monkeypatch):
    if request.param == "named":
        monkeypatch.setattr("tallytree.resources.drafts.open_nameless", lambda folder: None)


def write(path, data=b"new", inputs=()):
    with whole_file(path, inputs) as file:
        file.write(data)


@posix_only
def test_a_new_file_has_the_usual_permissions_and_an_old_one_keeps_its_own(tmp_path, drafts):
    (tmp_path / "usual").touch()
    write(out := tmp_path / "out")
    assert out.stat().st_mode == (tmp_path / "usual").stat().st_mode
    out.chmod(0o600)
    write(out, b"newer")
    assert (out.read_bytes(), out.stat().st_mode & 0o777) == (b"newer", 0o600)


@pytest.mark.parametrize("name", ["out", "out.gz", "out.zst"])
def test_an_interruption_leaves_the_earlier_file_and_nothing_else(tmp_path, drafts, name):
    (out := tmp_path / name).write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), whole_file(out) as file:
        file.write(os.urandom(100_000))
        raise KeyboardInterrupt
    assert (os.listdir(tmp_path), out.read_bytes()) == ([name], b"old")


@pytest.mark.parametrize("setup", ["", "drafts.open_nameless = lambda folder: None"])
def test_nothing_outlives_a_kill_and_the_next_run(tmp_path, setup):
    script = f"""
from tallytree.output import atomic
from tallytree.resources import drafts
{setup}
with atomic.whole_file({str(tmp_path / "killed")!r}) as file:
    file.write(bytes(300_000))
    {KILL_ITSELF}
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode in KILLED
    write(tmp_path / "next")
    assert os.listdir(tmp_path) == ["next"]


def test_an_empty_draft_is_swept_once_it_is_old(tmp_path):
    (draft := tmp_path / ".tallytree-draft-0").touch()
    write(tmp_path / "next")
    assert draft.exists()
    os.utime(draft, (0, 0))
    write(tmp_path / "next")
    assert not draft.exists()


def test_a_live_draft_is_not_swept(tmp_path, drafts):
    with whole_file(tmp_path / "slow") as file:
        file.write(bytes(300_000))
        write(tmp_path / "quick")
    assert sorted(os.listdir(tmp_path)) == ["quick", "slow"]


def test_the_suffix_compresses(tmp_path):
    write(tmp_path / "a.GZ")
    write(tmp_path / "a.zst")
    assert gzip.decompress((tmp_path / "a.GZ").read_bytes()) == b"new"
    assert pa.input_stream(tmp_path / "a.zst").read() == b"new"


def test_an_input_is_refused_under_any_name(tmp_path):
    (source := tmp_path / "in").write_bytes(b"old")
    (tmp_path / "hard").hardlink_to(source)
    for name, given in [("in", source), ("hard", source), ("in", tmp_path)]:
        with refused(InputError, match="one of the inputs"):
            write(tmp_path / name, inputs=[given])
    assert source.read_bytes() == b"old"


def test_a_link_is_written_through(tmp_path):
    link(tmp_path / "link", tmp_path / "real")
    write(tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_bytes() == b"new"
    with refused(InputError, match="one of the inputs"):
        write(tmp_path / "link", inputs=[tmp_path / "real"])


@windows_only
def test_a_file_that_another_program_has_open_is_refused_before_the_work(tmp_path):
    with open(tmp_path / "out", "wb"), refused(InputError, match="open in another program"):
        write(tmp_path / "out")


@pytest.mark.parametrize(
    ("name", "reason"),
    [("", "is a folder"), ("no/out", "no folder"), ("x" * 300, "too long")],
)
def test_unusable_paths_are_refused(tmp_path, name, reason):
    with refused(InputError, match=reason):
        write(tmp_path / name)


def test_streams_are_written_directly(tmp_path, capfd):
    write("-")
    write(os.devnull)
    assert capfd.readouterr().out == "new"


@posix_only
def test_devices_and_pipes_are_written_directly(tmp_path, capfd):
    write("/dev/stdout")
    assert capfd.readouterr().out == "new"
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=write, args=[pipe])
    writer.start()
    assert pipe.read_bytes() == b"new"
    writer.join()


@linux_only
def test_a_full_disk_is_a_run_error():
    with pytest.raises(RunError, match="No space left"):
        write("/dev/full")


@posix_only
def test_a_closed_pipe_passes():
    reader, writer = os.pipe()
    os.close(reader)
    with pytest.raises(BrokenPipeError):
        write(f"/dev/fd/{writer}")
    os.close(writer)
