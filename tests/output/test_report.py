"""The page, in each real browser that is installed."""

import json
import re
import shutil
from contextlib import contextmanager

import pytest
from command import call, succeed
from playwright.sync_api import Error, expect, sync_playwright

import tallytree
from tallytree.errors import InputError
from tallytree.output import report, report_rules

SCRIPT, LINK = "</script><script>window.broken=1</script>", "<a href=//x>&lt;</a>"
ROWS = [
    *[["007", "milk", SCRIPT], ["007", "milk"], ["milk", LINK], ["ham", LINK, "milk"]] * 2,
    *[["ham"], ["coconut milk", "shampoo", "=1+1, x"], ["coconut milk", "shampoo"]],
]
BROWSERS = {
    "chromium": (("chromium", "chromium-browser"), {"args": ["--disable-background-networking"]}),
    "firefox": (("firefox", "firefox-esr"), {"channel": "moz-firefox"}),
}


@pytest.fixture(scope="module")
def rules():
    with tallytree.mine_rules(ROWS, None, 0, min_count=1) as found:
        yield found


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    names, options = BROWSERS[request.param]
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"needs {request.param}")
    with sync_playwright() as driver:
        launched = getattr(driver, request.param).launch(executable_path=path, **options)
        try:
            launched.new_page().close()
        except Error as error:
            if "unknown command" not in error.message:
                raise
            pytest.skip(f"this {request.param} is too old for this Playwright")
        yield launched


@contextmanager
def opened(browser, rules, folder, **options):
    rules.report(path := folder / "report.html")
    page, errors = browser.new_page(**options), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: errors.extend(re.findall("^http.*", request.url)))
    page.goto(path.as_uri())
    if rules:
        page.wait_for_selector("#scatter .point")
    yield page
    assert not errors and not page.evaluate("window.broken") and not page.locator("a[href]").count()
    page.close()


def pick(page, name):
    page.fill("#find", name)
    page.press("#find", "Enter")


def downloaded(page, path):
    if page.context.browser.browser_type.name == "chromium":
        with page.expect_download() as download:
            page.click("#download")
        download.value.save_as(path)
    else:  # which does not tell of downloads
        page.evaluate("void (URL.createObjectURL = (blob) => (window.saved = blob, 'blob:none'))")
        page.evaluate("void (HTMLAnchorElement.prototype.click = () => {})")
        page.click("#download")
        path.write_text(page.evaluate("saved.text()"), "utf-8")
    return {rule[:3] for rule in tallytree.read_rules(path)}


def test_a_product_and_filters_choose_just_their_rules(browser, rules, tmp_path):
    def check(keep):
        wanted = [rule for rule in rules if keep(rule)]
        expect(page.locator("#matching")).to_contain_text(re.compile(f"^{len(wanted)} rule"))
        assert downloaded(page, tmp_path / "rules.csv") == {rule[:3] for rule in wanted}
        families = {frozenset(rule[0] + rule[1]) for rule in wanted}
        expect(page.locator("#rules tbody tr")).to_have_count(len(families))

    with opened(browser, rules, tmp_path) as page:
        pick(page, "HAM")
        check(lambda rule: "ham" in rule[0] + rule[1])
        page.locator("#find").clear()
        page.locator("#products button").first.click()
        check(lambda rule: "milk" in rule[0] + rule[1])
        page.get_by_label("What leads to it").check()
        check(lambda rule: "milk" in rule[1])
        for text in ("50%", "0,5", "50"):
            page.fill("[name=confidence]", text)
            check(lambda rule: "milk" in rule[1] and rule.confidence >= 0.5)
        if browser.browser_type.name == "chromium":  # Playwright loses Firefox on the way back
            page.goto("about:blank")
            page.go_back()
        check(lambda rule: "milk" in rule[1] and rule.confidence >= 0.5)
        expect(page.locator("[name=confidence]")).to_have_value("50")
        page.evaluate("history.back()")
        check(lambda rule: "milk" in rule[0] + rule[1])
        expect(page.locator("[name=confidence]")).to_have_value("")
        page.fill("[name=lift]", "high")
        expect(page.locator("#lift-hint")).to_contain_text("Type a number")
        page.fill("[name=lift]", "99")
        expect(page.locator("#matching")).to_have_text("No rule passes these filters.")
        expect(page.locator("#scatter")).to_be_hidden()


def test_sorting_printing_and_clicking_the_charts(browser, rules, tmp_path):
    def click(mark):
        mark.scroll_into_view_if_needed()
        box = mark.bounding_box()
        page.mouse.move(*(centre := (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)))
        page.wait_for_timeout(200)
        page.mouse.click(*centre)

    with opened(browser, rules, tmp_path) as page:
        for mark in ("#scatter .point", "#graph .sankey-node .node-rect"):
            click(page.locator(mark).first)
            expect(page.locator("#details")).to_contain_text("times as likely")
            page.keyboard.press("Escape")
        page.get_by_label("Every arrangement").check()
        for falling in (True, False):
            page.locator("#rules th", has_text="count").locator("[role=button]").press("Enter")
            counts = sorted((rule.count for rule in rules), reverse=falling)[:10]
            expect(page.locator("td[data-name=count]")).to_have_text(list(map(str, counts)))
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.locator("#printed tbody tr").count() == len(rules)
        pick(page, "script")
        expect(page.locator("#rules-title")).to_have_text(f"Rules with {SCRIPT}")


def test_a_phone_shows_every_figure_and_scrolls_over_the_charts(browser, rules, tmp_path):
    phone = {"viewport": {"width": 390, "height": 700}, "has_touch": True}
    with opened(browser, rules, tmp_path, **phone) as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        box = page.locator("td[data-name=lift]").first.bounding_box()
        assert box["x"] + box["width"] <= 390
        if browser.browser_type.name != "chromium":  # the only one that can be swiped
            return
        touch = page.context.new_cdp_session(page)
        for chart in ("#graph", "#scatter"):
            page.locator(chart).evaluate("chart => chart.scrollIntoView({block: 'center'})")
            before = page.evaluate("scrollY")
            for kind, y in [
                ("Start", 300),
                *(("Move", y) for y in range(320, 460, 20)),
                ("End", 0),
            ]:
                points = [{"x": 195, "y": y}] * bool(y)
                touch.send(
                    "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
                )
            page.wait_for_timeout(500)
            assert page.evaluate("scrollY") < before - 50


def test_a_page_that_lacks_rules_says_so(browser, rules, tmp_path, monkeypatch):
    with opened(browser, rules.filter(min_lift=99), tmp_path) as page:
        assert "No rule passed" in page.inner_text("body") and not page.locator("svg").count()
    monkeypatch.setattr(report_rules, "MOST_RULES", 20)
    with opened(browser, rules, tmp_path) as page:
        pick(page, "milk")
        total = sum("milk" in rule[0] + rule[1] for rule in rules)
        expect(page.locator("#missing")).to_contain_text(f"of these {total} rules")


def test_past_the_limit_each_item_keeps_its_best_rule(rules, tmp_path, monkeypatch):
    monkeypatch.setattr(report_rules, "MOST_RULES", 20)
    rules.report(tmp_path / "a.html", by="leverage")
    data = json.loads(
        re.search('id="data">(.*?)</script>', (tmp_path / "a.html").read_text("utf-8"))[1]
    )
    (block,) = data["blocks"]
    assert len(held := block["numbers"][-1]) == 20
    for side, (lengths, items) in enumerate(block["sides"]):
        scores = [score for score, length in zip(held, lengths, strict=True) for _ in range(length)]
        for at, (name, *_) in enumerate(data["products"]):
            assert scores[items.index(at)] == max(
                rule.leverage for rule in rules if name in rule[side]
            )


@pytest.mark.process
def test_the_command_states_its_settings_and_takes_saved_rules(save, tmp_path):
    path, page = save("tea,jam,rye\ntea,jam\nrye,ham\n", "private/shop.csv"), tmp_path / "a.html"
    question = path, "--min-support", "10%", "--min-confidence", "0.5", "--max-consequent", "1"
    succeed("report", *question, "--top", "2", "--by", "lift", "-o", page)
    text = page.read_text("utf-8")
    assert "2 rules chosen from 11 rules as the best by lift" in text and "private/" not in text
    assert all(
        f"<dt>{name}</dt>" in text for name in ("min-support", "min-confidence", "max-consequent")
    )
    for suffix in ("csv", "txt"):
        succeed("rules", *question, "-o", saved := tmp_path / f"rules.{suffix}")
        succeed("report", saved, "--min-confidence", "1", "-o", page)
        assert "the 5 rules" in page.read_text("utf-8")
    assert "holds rules" in call("report", saved, "--id", "1", "-o", page).stderr


def test_a_wrong_name_or_measure_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.html"):
        report.Report(tmp_path / "rules.csv")
    with pytest.raises(InputError, match="not a measure"):
        report.Report(tmp_path / "a.html", "lyft")
