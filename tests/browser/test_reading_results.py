import re

from playwright.sync_api import expect

from tests.fixtures.desk import CASES, DESK, RULES

HOSTILE = "<script>alert(1)</script><img src=x>"


def test_a_failure_gives_its_cause_and_the_trace_tells_why_and_why_not(page, desk):
    desk.run("refunds")
    page.goto(desk.url("refunds"))
    page.locator("#cases").get_by_text("no-receipt").click()
    result = page.locator("#panel-result")
    expect(result.locator(".cause")).to_contain_text("refund was 80, expected 100")
    expect(result.locator(".cause")).to_contain_text("cap-without-receipt")
    expect(result.locator(".expectation").first.locator("dd")).to_have_text(["100", "80"])
    expect(result.locator(".expectation", has_text="irreversible")).to_contain_text("mocked")

    page.get_by_role("tab", name="Trace").click()
    cap = page.locator("#panel-trace .firing", has_text="cap-without-receipt")
    expect(cap).to_contain_text("refund is more than 80 was 100")
    expect(cap.locator("ins")).to_have_text("80")
    large = page.locator("#panel-trace .firing", has_text="large")
    large.locator("summary").click()
    expect(large.locator(".clause")).to_contain_text("refund is more than 1000 was 80")

    page.reload()
    expect(cap).to_be_visible()
    page.go_back()
    expect(page.locator("#summary")).to_contain_text("1 passed · 1 failed")


def test_accepting_the_actual_value_turns_the_case_green(page, desk):
    desk.run("refunds")
    page.goto(desk.url("refunds", tab="tests", case="no-receipt"))
    page.get_by_role("button", name="Accept actual").click()
    expect(page.locator("#panel-result .cause")).to_contain_text("Passed")
    assert "equals: 80" in desk.files()[CASES]


def test_the_run_page_reruns_failures_and_compares_runs_on_a_phone(page_of, desk):
    link = desk.run("refunds")
    desk.put({RULES: desk.files()[RULES].replace("{refund: 80}", "{refund: 100}")})
    page = page_of("admin", viewport={"width": 390, "height": 760})
    page.goto(link)
    expect(page.locator(".result-line")).to_contain_text(["no-receipt", "gold"])
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_text("Download").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="JUnit XML").click()
    assert "no-receipt" in download.value.path().read_text()

    page.get_by_role("button", name="Run failed again").click()
    expect(page.locator(".result-line")).to_have_text([re.compile(r"Passed\s+no-receipt")])
    page.locator("#compare-menu summary").click()
    page.locator("#compare-menu").get_by_role("link").click()
    expect(page.locator(".filter[aria-current]")).to_have_text("Fixed 1")
    page.get_by_role("link", name="no-receipt").click()
    expect(page.locator(".cause")).to_contain_text("Passed")


def test_names_that_look_like_markup_are_shown_as_text_everywhere(page, serve_files):
    quoted = f'"{HOSTILE}"'.encode()
    rules = DESK[RULES].replace(b"cap-without-receipt", quoted)
    desk = serve_files(DESK | {RULES: rules, CASES: DESK[CASES].replace(b"no-receipt", quoted)})
    link = desk.run("refunds")

    def shows_it_as_text(selector):
        expect(page.locator(selector).first).to_contain_text(HOSTILE)
        expect(page.locator("body script, img[src=x]")).to_have_count(0)

    page.goto(desk.url("refunds"))
    for region in ("#work", "#cases", "#summary", "#entries"):
        shows_it_as_text(region)
    page.locator("#summary .result-line").click()
    shows_it_as_text("#panel-result .cause")
    shows_it_as_text("#panel-trace")
    page.get_by_role("tab", name="What if").click()
    page.locator("#whatif").get_by_label("total").fill("50")
    page.get_by_role("button", name="Compare").click()
    shows_it_as_text(".flips")
    page.keyboard.press("Control+k")
    page.keyboard.type("script")
    shows_it_as_text("#destinations")
    page.goto(link)
    shows_it_as_text("#results")
    page.locator(".result-line").first.click()
    shows_it_as_text(".trace")
