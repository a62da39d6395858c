import ast
import inspect
import pydoc
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import tallytree
from scripts import write_keywords
from tallytree.options import FOR_EVALUATE, ItemsetQuery, Reading, Resources, RuleQuery
from tallytree.wording import OPTION, in_python


def test_the_types_are_those_of_the_declared_options():
    assert write_keywords.TARGET.read_text() == write_keywords.text(), "run `make keywords`"


def test_help_lists_every_keyword():
    names = {
        s.name for group in (Reading, ItemsetQuery, RuleQuery, Resources) for s in fields(group)
    }
    assert names - set(FOR_EVALUATE) <= inspect.signature(tallytree.mine_rules).parameters.keys()
    assert "max_len: At most K items." in pydoc.render_doc(tallytree.mine)


def test_a_misspelt_keyword_gets_a_near_match():
    with pytest.raises(TypeError, match="no keyword 'min_suport'. Did you mean 'min_support'"):
        tallytree.mine([["a"]], min_suport=0.1)
    with pytest.raises(TypeError, match="Did you mean 'min_lift'"):
        tallytree.mine([["a"]], 0.1).rules(0.5, lift=2)


@pytest.mark.process
@pytest.mark.slow
def test_mypy_refuses_wrong_keywords_and_takes_right_ones(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "use.py").write_text(
        "import tallytree\n"
        "tallytree.mine('a', 0.1, kind='closed', id=['a', 2], memory='1G').rules('50%', top=3)\n"
        "tallytree.mine('a', min_suport=0.1)\n"
        "tallytree.mine('a', max_len='two')\n"
    )
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "use.py"]
    lines = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True
    ).stdout.splitlines()
    assert [line.split(":")[1] for line in lines if ": error" in line] == ["3", "4"]


@pytest.mark.parametrize(
    ("message", "python"),
    [
        ("Pass --memory 64M or more.", "Pass memory='64M' or more."),
        (
            "Pass --min-support or --min-count, not both.",
            "Pass min_support= or min_count=, not both.",
        ),
        (
            "  --layout long --id 1 --id day --no-header",
            "  layout='long', id=[1, 'day'], header=False",
        ),
        ("--item-sep ',' --missing '' --again", "item_sep=',', missing='', again=True"),
        ("--with and --without both name '--top 3'.", "with_= and without= both name '--top 3'."),
        ("--significance needs the rows.", "significance= needs the rows."),
        ("Cannot read a--b.csv; pass --top K.", "Cannot read a--b.csv; pass top=K."),
    ],
)
def test_errors_use_the_spelling_of_python(message, python):
    assert in_python(message) == str(tallytree.InputError(message)) == python


def test_no_word_of_a_message_is_taken_for_a_value():
    words = set()
    for path in Path(tallytree.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes if path.parent.name != "cli" else ():
            if isinstance(node, ast.Constant) and node not in docstrings:
                words |= {value for *_, value in re.findall(OPTION, str(node.value))}
    values = {"baskets", "closed", "drop", "keep", "none", "onehot", "table"}
    assert {word for word in words if re.fullmatch("[a-z]+", word)} == values
