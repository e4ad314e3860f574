"""The right-hand pane leaves its space to the work while it has nothing to show."""

from playwright.sync_api import expect

RULES = "rulesets/fees/ruleset.yaml"
RULE = "  - {{name: r{0}, description: {1}, when: {{key: n, equals: {0}}}, then: [{{set: {{fee: {0}}}}}]}}\n"
FEES = {
    "project.yaml": "format: 1\nname: p\n",
    RULES: "rules:\n" + "".join(RULE.format(n, "a long remark " * 9) for n in range(40)),
    "rulesets/fees/tests/t.yaml": "caseId: one\ninput: {context: {n: 1}}\nexpected: {assertions: [{key: fee, equals: 1}]}\n",
}


def width_of(page, selector):
    return page.locator(selector).bounding_box()["width"]


def test_the_work_has_the_space_until_the_pane_is_asked_for(page, serve_files):
    page.goto(serve_files(FEES).url("fees"))
    side, tab = page.locator("#side"), page.get_by_role("tab", name="What if")
    expect(side).to_be_hidden()
    assert width_of(page, "#work") == width_of(page, "#panes")

    rule = page.locator("#work").get_by_text("r20", exact=True)
    rule.evaluate("it => it.scrollIntoView({ block: 'start' })")
    place, top = tab.bounding_box(), rule.bounding_box()["y"]
    tab.click()
    expect(page.locator("#panel-whatif")).to_be_visible()
    assert tab.bounding_box() == place
    assert abs(rule.bounding_box()["y"] - top) < 40

    page.get_by_role("button", name="Hide the results").press("Enter")
    expect(side).to_be_hidden()
    expect(page.get_by_role("button", name="Show the results")).to_be_focused()
    page.get_by_role("button", name="Run all").click()
    expect(side).to_be_visible()
    expect(side).to_contain_text("Every case passed")
    page.locator("#tab-history").click()
    expect(page.locator("#past")).to_be_visible()
    expect(side).to_be_visible()
    page.reload()
    expect(side).to_be_hidden()
    page.locator("#cases").get_by_role("link", name="one").click()
    expect(page.locator("#panel-result .cause")).to_be_visible()


def test_a_run_by_someone_else_moves_nothing_and_a_failure_opens_it(page, serve_files):
    project = serve_files(FEES | {RULES: FEES[RULES].replace("fee: 1}", "fee: 2}")})
    page.goto(project.url("fees"))
    project.run("fees")
    expect(page.locator("#standing")).to_contain_text("Failed")
    expect(page.locator("#side")).to_be_hidden()
    page.reload()
    expect(page.locator("#summary .result-line")).to_be_visible()

    page.get_by_role("button", name="Hide the results").click()
    page.locator("#tab-history").click()
    expect(page.locator("#past")).to_be_visible()
    expect(page.locator("#side")).to_be_hidden()
    page.locator("#tab-runner").click()
    expect(page.locator("#side")).to_be_visible()
