import gzip

from click.testing import CliRunner

from tallytree.cli.generate import command
from tallytree.synthetic.quest import text_blocks


def test_a_file_and_standard_output_get_the_same_rows(tmp_path, capfdbinary):
    expected = b"".join(text_blocks("T10.I4.D100", 3))
    out = tmp_path / "rows.dat.gz"
    command.main(["t10i4d100", "--seed", "3", "-o", str(out), "--quiet"], standalone_mode=False)
    command.main(["t10i4d100", "--seed", "3"], standalone_mode=False)
    assert gzip.decompress(out.read_bytes()) == expected
    assert capfdbinary.readouterr() == (expected, b"")


def test_a_bad_name_leaves_no_file(tmp_path):
    result = CliRunner().invoke(command, ["T10.I5", "-o", str(tmp_path / "rows.dat")])
    assert "lacks D" in str(result.exception)
    assert not list(tmp_path.iterdir())
