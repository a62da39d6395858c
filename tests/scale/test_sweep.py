import csv
from collections import Counter

import pytest
from refusals import refused
from systems import budget_of

from tallytree.cli.scale import command
from tallytree.errors import InputError, RunError
from tallytree.options import Reading
from tallytree.scale import sweep
from tallytree.scale.data import sample_text
from tallytree.scale.measure import Measurement
from tallytree.sources.read import read_source
from tallytree.units import parse_bytes

STATS = {"results": 5, "partitions": 1, "peak_scratch_bytes": 10}


@pytest.fixture
def scale(tmp_path):
    def run(words, *more):
        arguments = [*words.split(), *map(str, more), "--repeats", "1", "-o", str(tmp_path / "out")]
        command.main(arguments, standalone_mode=False)
        return list(csv.DictReader((tmp_path / "out" / "results.csv").read_text().splitlines()))

    return run


@pytest.fixture
def endings(monkeypatch):
    """Stands in for the runs: each takes the next ending from this list."""
    queue = []

    def pretend(*arguments, timeout):
        if (ending := queue.pop(0)) == "interrupt":
            raise KeyboardInterrupt
        return Measurement(ending != "ok", ending == "timeout", 1, 1, 1 << 25, "", "no", STATS)

    monkeypatch.setattr(sweep, "measure_tallytree", pretend)
    return queue


def test_a_real_sweep_records_failures_and_goes_on(scale, tmp_path, capsys):
    records = scale(f"T5.I2.N50 --min-support 5% --rows 1k,200 --memory 1M,{budget_of(64)}")
    assert [(r["rows"], r["status"]) for r in records] == [
        *(("200", "failed"), ("200", "ok"), ("1000", "failed"), ("1000", "ok"))
    ]
    assert "too small" in records[0]["problem"]
    assert 20 << 20 < int(records[1]["peak_rss_bytes"]) <= parse_bytes(budget_of(64))
    assert f"memory {budget_of(64)}: time" in capsys.readouterr().out
    for name in ("rows.png", "memory.png"):
        assert (tmp_path / "out" / name).read_bytes().startswith(b"\x89PNG")
    assert "Python" in (tmp_path / "out" / "machine.txt").read_text()


def test_an_interrupted_sweep_continues(scale, endings):
    words = "T5.I2.D10 --workers 1,2,3,4 --timeout"
    endings += ["ok", "timeout", "failed", "interrupt"]
    with pytest.raises(Exception, match="^$"):  # click's Abort
        scale(words, 5)
    endings += ["ok", "ok"]
    assert [r["status"] for r in scale(words, 5)] == ["ok", "timeout", "ok", "ok"]
    endings += ["ok"]
    assert {r["status"] for r in scale(words, 6)} == {"ok"}
    endings += ["failed"] * 4
    with pytest.raises(RunError, match="No point finished"):
        scale(words, 6, "--fresh")
    assert not endings


def test_order_lines_are_sampled_as_whole_orders(scale, tmp_path):
    orders = tmp_path / "orders.csv"
    orders.write_text("id,item\n" + "".join(f"{n},{item}\n" for item in "ab" for n in range(50)))
    words = f"--id id --item item --min-support 100% --rows 10,50 --memory {budget_of(64)}"
    assert [record["results"] for record in scale(words, orders)] == ["3", "3"]
    with refused(InputError, match="beyond the 50 transactions"):
        scale(words, orders, "--rows", 51)


def test_a_sample_keeps_rows_and_labels(budget):
    rows = [[f"n{number}", 'say "a, b"'] for number in range(1000)]
    spool = read_source(rows, Reading(), budget)
    small, large = (
        Counter(
            map(frozenset, csv.reader(b"".join(sample_text(spool, n, 0)).decode().splitlines()))
        )
        for n in (10, 300)
    )
    assert (small.total(), large.total()) == (10, 300)
    assert small < large < Counter(map(frozenset, rows))


def test_a_changed_file_is_measured_again(scale, endings, tmp_path):
    source = tmp_path / "rows.dat"
    for version, text in enumerate(["a b c\n" * 9, "a b c d\n" * 9], 1):
        source.write_text(text)
        endings.append("ok")
        assert len(scale(f"--min-count 2 --rows 5 --memory {budget_of(64)}", source)) == version


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--rows 1M,x", "--rows 1M,x: 'x' is not a whole number"),
        ("--min-support 5", "ambiguous"),
        ("--min-support 1% --min-count 2", "not both"),
        ("--density T10", "not a density"),
        ("--items 5,500", "above N"),
        ("T10.N500", "lacks I"),
        ("absent.csv --min-count 1", "No such file"),
        ("- --min-count 1", "not a pipe"),
        ("absent.csv", "Pass --min-support"),
    ],
)
def test_refusals_come_before_any_file_is_made(scale, tmp_path, words, message):
    with refused(InputError, match=message):
        scale(words)
    assert not (tmp_path / "out").exists()


def test_another_table_is_never_overwritten(scale, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "results.csv").write_text("mine\n")
    with refused(InputError, match="not the table of a sweep"):
        scale("--fresh")
    assert (tmp_path / "out" / "results.csv").read_text() == "mine\n"


def test_growth_exponent():
    assert sweep.growth_exponent([1, 10, 100], [3, 300, 30_000]) == pytest.approx(2)
    assert sweep.growth_exponent([5], [1]) is None
