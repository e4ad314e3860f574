"""Durations, zoned times, ranges and functions, in the builder, the Runner and What if."""

from playwright.sync_api import expect

from tests.browser.test_editing import save
from tests.browser.test_trying_things import flip, has_passed, save_as

RULES = "rulesets/r/ruleset.yaml"
FILES = {
    "project.yaml": "format: 1\nname: waits\n",
    RULES: """\
inputs: {sent: {type: String}, paid: {type: String}}
rules:
  - name: make
    then:
      - set: {wait: {expr: 'dateAndTime(paid) - dateAndTime(sent)'}}
      - set: {band: {expr: '[@"PT1H"..@"P30D")'}, tag: {expr: 'function(a) "<b>" + a'}}
  - name: long
    when: {key: wait, greaterThan: PT5H}
    then: [{set: {fee: {expr: '1 + 1'}}}]
""",
}
FORMULA = '{f: function(w: duration) w / @"PT1H"}.f(if wait in band then wait else @"P0D")'


def test_they_are_built_run_saved_and_varied(page, serve_files):
    served = serve_files(FILES)
    page.goto(served.url("r", rule="long"))
    page.get_by_label("Value", exact=True).first.fill("PT8H")
    page.get_by_label("Formula", exact=True).fill(FORMULA)
    save(page)
    assert "greaterThan: PT8H" in served.files()[RULES] and FORMULA in served.files()[RULES]

    page.goto(served.url("r", tab="runner"))
    page.locator("#runner").get_by_label("sent").fill("2026-01-05T09:00:00@Asia/Tokyo")
    page.locator("#runner").get_by_label("paid").fill("2026-01-05T09:00:00@Europe/London")
    page.get_by_role("button", name="Run once").click()
    expect(page.locator("#panel-result tr", has_text="wait").first).to_contain_text("PT9H")
    expect(page.locator("#panel-result")).to_contain_text('function(a) "<b>" + a')
    page.get_by_role("button", name="Save as test").click()
    save_as(page, "abroad")
    has_passed(page, "abroad")

    page.goto(served.url("r", tab="tests", case="abroad", panel="whatif"))
    page.locator("#whatif").get_by_label("paid").fill("2026-01-05T09:00:00-05:00")
    page.get_by_role("button", name="Compare").click()
    expect(flip(page, "fee").get_by_role("cell")).to_have_text(["9", "14"])
