import re

from playwright.sync_api import expect

from tests.fixtures.desk import CASES, RULES

SAVED = "rulesets/refunds/tests/saved.yaml"


def flip(page, name):
    return page.locator(".flips tr", has=page.get_by_role("rowheader", name=name, exact=True))


def save_as(page, case_id):
    dialog = page.get_by_role("dialog", name="Save as test")
    dialog.get_by_label("Name of the case").fill(case_id)
    dialog.get_by_role("button", name="Save and run").click()


def has_passed(page, case_id):
    expect(page).to_have_url(re.compile(f"case={case_id}"))
    expect(page.locator("#panel-result .cause")).to_contain_text("Passed")


def test_what_if_shows_only_the_flips_and_leaves_the_case_alone(page, desk):
    before = desk.files()
    page.goto(desk.url("refunds", tab="tests", case="no-receipt", panel="whatif"))
    page.locator("#whatif").get_by_label("receipt").select_option("true")
    page.get_by_role("button", name="Compare").click()

    expect(flip(page, "refund").get_by_role("cell")).to_have_text(["80", "100"])
    expect(flip(page, "cap-without-receipt").get_by_role("cell")).to_have_text(
        ["matched", "not matched"]
    )
    expect(page.locator(".flips .status")).to_have_text(["Fail", "Pass"])
    expect(flip(page, "gold-customer")).to_have_count(0)
    assert desk.files() == before

    page.get_by_role("button", name="Save modified as a new case").click()
    save_as(page, "with-receipt")
    has_passed(page, "with-receipt")
    assert "receipt: true" in desk.files()[SAVED]


def test_what_if_can_move_the_clock(page, desk):
    page.goto(desk.url("refunds", tab="tests", case="gold", panel="whatif"))
    page.locator("#whatif").get_by_label("Run as of").fill("2020-06-01T00:30")
    page.keyboard.press("Control+Enter")
    expect(flip(page, "summer-bonus").get_by_role("cell")).to_have_text(["not matched", "matched"])
    expect(flip(page, "Run as of")).to_contain_text("2020-06-01 00:30")


def test_a_run_saved_as_a_test_passes_and_checks_what_was_ticked(page, desk, tolerated):
    tolerated.append("Response Status Error Code 409")
    page.goto(desk.url("refunds", tab="runner"))
    runner = page.locator("#runner")
    runner.get_by_label("tier").select_option("basic")
    runner.get_by_label("total").fill("64.10")
    runner.get_by_label("order.code").fill("00170")
    runner.get_by_role("button", name="Add an item to lines").click()
    runner.get_by_label("sku").fill("A-17")
    runner.get_by_role("button", name="Add a mock for pay").click()
    runner.get_by_label("paymentId").fill("p9")
    page.get_by_role("button", name="Run once").click()
    expect(page.locator("#panel-result tr", has_text="refund").first).to_contain_text("32.05")

    page.get_by_role("button", name="Save as test").click()
    page.get_by_role("dialog").get_by_role("checkbox", name="pay-out").uncheck()
    page.get_by_text("What must not happen").click()
    page.get_by_role("dialog").get_by_role("checkbox", name="gold-customer").check()
    save_as(page, "gold")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("already has a case")
    save_as(page, "half-for-basic")
    has_passed(page, "half-for-basic")
    saved = desk.files()[SAVED]
    assert all(part in saved for part in ("32.05", "00170", "A-17", "p9", "asOf"))
    assert "notMatched: [gold-customer]" in saved
    assert "pay-out" not in saved

    page.get_by_role("link", name="Runner").click()
    expect(runner.get_by_label("total")).to_have_value("64.10")


def test_missing_mocks_are_added_with_one_click(page, desk):
    page.goto(desk.url("refunds", tab="runner"))
    runner = page.locator("#runner")
    runner.get_by_label("tier").select_option("gold")
    runner.get_by_label("total").fill("2000")
    runner.get_by_role("textbox", name="message").fill("This is the third time I write")
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name="Mock a yes").click()
    page.get_by_role("button", name="Add this mock").click()
    page.keyboard.type("approved")
    page.keyboard.press("Tab")
    page.keyboard.type("true")
    page.keyboard.press("Control+Enter")

    result = page.locator("#panel-result")
    expect(result).to_contain_text("Completed")
    expect(result.locator("tr", has_text="apology")).to_contain_text("true")
    expect(result.locator(".expectation", has_text="manager")).to_contain_text("{approved: true}")


def test_a_saved_case_gets_its_missing_mock_and_runs_again_in_one_click(page, desk):
    desk.put({CASES: desk.files()[CASES].replace("receipt: true", "receipt: true, message: Hi")})
    desk.run("refunds")
    page.goto(desk.url("refunds", case="gold"))
    page.get_by_role("button", name="Mock a no").click()
    has_passed(page, "gold")
    assert "matches: false" in desk.files()[CASES]


def test_a_phone_shows_one_pane_at_a_time_and_keeps_what_was_typed(page_of, desk):
    page = page_of("admin", viewport={"width": 390, "height": 760})
    page.goto(desk.url("refunds", tab="runner"))
    page.locator("#runner").get_by_label("tier").select_option("gold")
    page.get_by_role("button", name="Run once").click()
    expect(page.get_by_role("button", name="Save as test")).to_be_in_viewport()
    expect(page.locator("#runner")).to_be_hidden()
    expect(page.get_by_role("tab", name="Trace")).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="Runner").click()
    expect(page.locator("#runner").get_by_label("tier")).to_be_visible()
    expect(page.locator("#runner").get_by_label("tier")).to_have_value("gold")


def test_leaving_unsaved_edits_asks_first_even_for_back(page, desk):
    page.goto(desk.url("refunds"))
    page.locator("#cases").get_by_text("gold", exact=True).click()
    total = page.locator("#work").get_by_label("total", exact=True)
    total.fill("123")
    question = page.get_by_role("dialog", name="You have unsaved edits")

    page.evaluate("history.back()")
    question.get_by_role("button", name="Keep editing").click()
    expect(page).to_have_url(re.compile("case=gold"))
    desk.run("refunds")
    expect(page.locator("#standing")).to_have_text("Failed")
    expect(total).to_have_value("123")

    page.get_by_role("link", name="Runner").click()
    question.get_by_role("button", name="Save and leave").click()
    expect(page.locator("#runner")).to_be_visible()
    assert "total: 123" in "".join(desk.files().values())


def test_compare_neither_saves_the_case_nor_loses_what_was_typed(page, desk):
    before = desk.files()
    page.goto(desk.url("refunds", tab="tests", case="gold", panel="whatif"))
    in_case, whatif = (
        page.locator("#work").get_by_label("total", exact=True),
        page.locator("#whatif"),
    )
    whatif.get_by_label("tier").select_option("basic")
    whatif.get_by_label("paymentId").fill("p7")
    in_case.fill("300")
    page.get_by_role("button", name="Compare").click()
    expect(flip(page, "refund").get_by_role("cell")).to_have_text(["100", "50"])
    expect(flip(page, "Mock of pay").get_by_role("cell")).to_contain_text(["p1", "p7"])
    expect(in_case).to_have_value("300")
    assert desk.files() == before

    page.keyboard.press("Control+s")
    expect(whatif.get_by_label("total", exact=True)).to_have_value("300")
    expect(whatif.get_by_label("tier")).to_have_value("basic")
    expect(whatif.get_by_label("paymentId")).to_have_value("p7")


def test_the_runner_keeps_what_was_typed_and_saves_a_mock_typed_after_the_run(page, desk):
    page.goto(desk.url("refunds", tab="runner"))
    runner = page.locator("#runner")
    runner.get_by_label("tier").select_option("gold")
    runner.get_by_label("total").fill("12.50")
    runner.get_by_role("button", name="Add an item to lines").click()
    runner.get_by_label("sku").fill("A-17")
    runner.get_by_role("button", name="Add another input").click()
    page.keyboard.type("coupon")
    runner.get_by_label("Value of the input").fill("SPRING")
    page.get_by_role("link", name="Definition").click()
    expect(runner).to_have_count(0)
    declared = desk.files()[RULES].replace("inputs:\n", "inputs:\n  coupon: {type: String}\n")
    desk.put({RULES: declared})
    page.get_by_role("link", name="Runner").click()
    for _ in range(2):
        for key, value in {
            "tier": "gold",
            "total": "12.50",
            "sku": "A-17",
            "coupon": "SPRING",
        }.items():
            expect(runner.get_by_label(key)).to_have_value(value)
        page.reload()

    page.get_by_role("button", name="Run once").click()
    page.get_by_role("button", name="Mock its answer").click()
    page.keyboard.type("p42")
    page.get_by_role("button", name="Save as test").click()
    save_as(page, "mocked")
    has_passed(page, "mocked")
    assert all(part in desk.files()[SAVED] for part in ("p42", "A-17", "SPRING"))


def test_what_if_names_the_table_rows_and_a_traced_row_is_a_link(page, serve_files):
    rates = serve_files(
        {
            "project.yaml": "format: 1\nname: post\n",
            "rulesets/post/ruleset.yaml": "inputs: {zone: {type: String}}\n"
            "rules:\n  - {name: price, then: [{lookup: rates.csv}]}\n",
            "rulesets/post/rates.csv": "zone,set.price\nnear,5\nfar,9\n",
        }
    )
    page.goto(rates.url("post", tab="runner"))
    page.locator("#runner").get_by_label("zone").fill("near")
    page.get_by_role("button", name="Run once").click()
    expect(page.locator("#panel-result")).to_contain_text("Completed")
    page.get_by_role("tab", name="What if").click()
    page.locator("#whatif").get_by_label("zone").fill("far")
    page.get_by_role("button", name="Compare").click()
    expect(flip(page, "rates.csv").get_by_role("cell")).to_have_text(["line 2", "line 3"])
    page.get_by_role("tab", name="Trace").click()
    page.get_by_role("link", name="Open this row").click()
    expect(page).to_have_url(re.compile("rates.csv&line=2"))
    expect(page.locator("#work .editor-title")).to_have_text("rates.csv")


def test_a_suggestion_outlasts_thirty_runs(page, desk, server):
    wish = {"type": "ruleset", "name": "refunds", "inputs": {"tier": "gold"}}
    assert server.api("POST", f"projects/{desk.name}/suggestions", wish)[0] == 201
    for _ in range(31):
        server.api("POST", f"projects/{desk.name}/test-runs", {"cases": ["gold"]})
    page.goto(desk.url("refunds"))
    expect(page.locator("#entries > .entry, #entries > details")).to_have_count(31)
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#entries .suggestion")).to_have_count(0)


def test_the_browser_stores_no_input_that_is_declared_secret(page, desk):
    card = "inputs:\n  card: {type: String, secret: true}\n"
    desk.put({RULES: desk.files()[RULES].replace("inputs:\n", card)})
    page.goto(desk.url("refunds", tab="runner"))
    page.locator("#runner").get_by_label("card").fill("41114111")
    page.locator("#runner").get_by_label("total").fill("12.75")
    stored = page.evaluate("JSON.stringify(sessionStorage)")
    assert ("12.75" in stored, "41114111" in stored) == (True, False)
