"""Each folder in tests/cases is one trouble that users meet. Its answer was counted by
brute force from the intended baskets. `refuse` lists words of which the message must have one."""

import json
from pathlib import Path

import pytest
from command import call
from systems import budget_of

CASES = sorted(path.parent for path in (Path(__file__).parents[1] / "cases").glob("*/case.json"))


@pytest.mark.process
@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_case(folder, tmp_path):
    case = json.loads((folder / "case.json").read_bytes())
    options = (budget_of(64) if word == "64M" else word for word in case["args"])
    words = case["command"], next(folder.glob("input.*")), *options
    done = call(*words, "-o", "out.jsonl", "--stats", "stats.json", cwd=tmp_path)
    if "refuse" in case or done.returncode:
        causes = case.get("refuse") or case.get("or_refuse") or []
        message = done.stderr.replace(str(folder), "").lower()
        assert done.returncode == 2 and any(cause.lower() in message for cause in causes), message
        assert not list(tmp_path.iterdir())
        return
    sides = ["items"] if "itemsets" in case else ["antecedent", "consequent"]
    rows = map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())
    found = [[*(sorted(row[side]) for side in sides), row["count"]] for row in rows]
    assert sorted(found) == sorted(case["itemsets" if "itemsets" in case else "rules"])
    assert (
        json.loads((tmp_path / "stats.json").read_bytes())["transactions"] == case["transactions"]
    )
