import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from listings import rule_listing

from tallytree.api.association import AssociationRules
from tallytree.errors import InputError
from tallytree.output import report

SCRIPT, LINK = "</script><script>window.broken=1</script>", "<a href=//x>&lt;</a>"
ROWS = [["007", "tea", SCRIPT], ["007", "tea"], ["tea", LINK], ["jam", LINK, "tea"], ["jam"]] * 2
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --virtual-time-budget=20000 --dump-dom""".split()  # noqa: SIM905

WATCH = "<script>const errors = []; onerror = (message) => errors.push(message);</script>"
VISIT = """<script>(async () => {
  const pause = () => new Promise((done) => setTimeout(done, 1000));
  const all = (query, within = document) => [...within.querySelectorAll(query)];
  const texts = (query, within) => all(query, within).map((node) => node.textContent.trim());
  const seen = {};
  const look = async (name) => {
    await pause();
    seen[name] = {
      rows: all("tbody tr").map((row) => texts("td", row)),
      points: all("#scatter .point").length,
      bars: texts("#items .ytick"),
      nodes: texts("#graph .annotation-text").filter(Boolean),
      links: all("a[href], svg text a").length,
    };
  };
  const type = (name, value) => {
    const field = document.forms[0].elements[name];
    field.value = value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  };
  await look("start");
  all("th[data-column=confidence] button")[0].click(); await look("sorted");
  all("th[data-column=confidence] button")[0].click(); await look("reversed");
  type("search", "JAM"); await look("searched");
  type("side", "consequent"); await look("one side");
  all("[type=reset]")[0].click(); await pause();
  type("confidence", "0.6"); await look("filtered");
  document.body.replaceChildren(JSON.stringify({ ...seen, errors, broken: !!window.broken }));
})()</script>"""


def rules_of(rows, run):
    listing = rule_listing(rows)
    rules = AssociationRules(listing, run)
    rules.stats["read_as"] = f"Read {SCRIPT} as baskets"
    rules.item_counts = np.array([sum(x in row for row in rows) for x in listing.labels.values()])
    return rules


def visit(rules, folder):
    if not BROWSER:
        pytest.skip("needs Chromium")
    rules.report(page := folder / "report.html")
    text = page.read_text("utf-8").replace("<title>", WATCH + "<title>", 1)
    page.write_text(text + VISIT, "utf-8")
    flags = [
        *FLAGS,
        f"--user-data-dir={folder / 'profile'}",
        *["--no-sandbox"] * (not os.geteuid()),
    ]
    done = subprocess.run([BROWSER, *flags, page.as_uri()], capture_output=True, timeout=120)
    return json.loads(html.unescape(re.search("<body>(.*)</body>", done.stdout.decode())[1]))


def test_the_page_works_in_a_browser(run, tmp_path):
    rules = rules_of(ROWS, run)
    seen = visit(rules, tmp_path)
    assert (seen["errors"], seen["broken"], seen["start"]["links"]) == ([], False, 0)
    assert seen["start"]["bars"] == ["tea", "007", LINK, "jam", SCRIPT[:25] + "…"]
    assert LINK in seen["start"]["nodes"]

    def check(name, keep):
        expected = [("".join(r[0]), "".join(r[1]), f"{r.lift:.4f}") for r in rules if keep(r)]
        assert sorted((row[0], row[1], row[5]) for row in seen[name]["rows"]) == sorted(expected)
        assert seen[name]["points"] == len(expected) > 0

    check("start", lambda rule: True)
    check("searched", lambda rule: "jam" in rule.antecedent + rule.consequent)
    check("one side", lambda rule: "jam" in rule.consequent)
    check("filtered", lambda rule: rule.confidence >= 0.6)
    for name, column, falling in [("start", 5, True), ("sorted", 4, True), ("reversed", 4, False)]:
        values = [float(row[column]) for row in seen[name]["rows"]]
        assert values == sorted(values, reverse=falling)


def test_a_page_without_rules_still_works(run, tmp_path):
    seen = visit(rules_of([["a"]], run), tmp_path)
    assert (seen["errors"], seen["start"]["rows"], seen["start"]["bars"]) == ([], [], ["a"])


@pytest.mark.parametrize(("bound", "value"), [("MOST_RULES", 5), ("MOST_RULE_BYTES", 300)])
def test_the_page_holds_the_best_rules_and_counts_the_rest(
    run, tmp_path, monkeypatch, bound, value
):
    monkeypatch.setattr(report, bound, value)
    rules = rules_of(ROWS, run)
    rules.report(tmp_path / "a.html", by="leverage")
    text = (tmp_path / "a.html").read_text("utf-8")
    held = json.loads(re.search('id="data">(.*?)</script>', text)[1])["numbers"]["leverage"]
    assert 0 < len(held) < len(rules)
    assert held == sorted((rule.leverage for rule in rules), reverse=True)[: len(held)]
    assert f"{len(rules) - len(held)} more are left out" in text


def test_a_wrong_name_or_measure_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.html"):
        report.Report(tmp_path / "rules.csv")
    with pytest.raises(InputError, match="not a measure"):
        report.Report(tmp_path / "a.html", "lyft")
