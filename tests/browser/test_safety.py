import pytest
from playwright.sync_api import expect

from tests.fixtures.newsletter import INVARIANT, NEWSLETTER, RULES, UNGUARDED


@pytest.fixture
def post(serve_files):
    return serve_files(NEWSLETTER)


def save(page):
    page.keyboard.press("Control+s")
    expect(page.locator("[data-editor]:not([data-dirty], [aria-busy])")).to_be_visible()


def test_a_button_that_a_refresh_took_away_still_gets_its_answer(page, post):
    page.goto(post.url("newsletter", tab="safety"))
    page.get_by_role("button", name="Check safety").click()
    button = page.locator("[data-check=strangers-stay]").get_by_role("button", name="Save as test")
    expect(button).to_be_visible()

    def answer_late(route):
        if route.request.method != "POST":
            return route.continue_()
        answer = route.fetch()
        expect(button).to_have_count(0)
        return route.fulfill(response=answer)

    page.route("**/p/**", answer_late)
    button.click()
    expect(page.locator("#outcome .cause")).to_contain_text("unsubscribe")


def test_from_a_broken_invariant_to_a_failing_case_a_fixed_rule_and_a_proof(page, post):
    page.goto(post.url("newsletter", tab="safety"))
    invariant = page.locator("[data-check=strangers-stay]")
    expect(invariant.locator(".status")).to_have_text("Not checked")
    page.get_by_role("button", name="Check safety").click()
    expect(invariant.locator(".status")).to_have_text("Broken")
    expect(invariant).to_contain_text("subscribed: false")
    expect(invariant).to_contain_text("unread: 50")

    invariant.get_by_role("button", name="Save as test").click()
    expect(page.locator("#outcome .cause")).to_contain_text("unsubscribe")
    expect(page.locator("#outcome .cause.bad")).to_be_visible()

    page.locator("#tab-definition").click()
    page.get_by_role("button", name="tired-reader", exact=True).click()
    when = page.get_by_role("group", name="When")
    when.get_by_role("button", name="Add Condition").click()
    expect(when.get_by_label("Key", exact=True).nth(1)).to_be_focused()
    page.keyboard.type("subscribed")
    when.get_by_label("Value", exact=True).last.fill("true")
    save(page)
    page.get_by_role("button", name="Run case").click()
    expect(page.locator("#outcome .cause.good")).to_be_visible()

    page.locator("#tab-safety").click()
    expect(invariant.locator(".status")).to_have_text("Stale")
    page.get_by_role("button", name="Check safety").click()
    expect(invariant.locator(".status")).to_have_text("Proved")


def test_an_invariant_is_written_from_the_empty_state_without_yaml(page, post):
    post.put({RULES: UNGUARDED})
    page.goto(post.url("newsletter", tab="safety"))
    page.get_by_role("link", name="Add an invariant").click()
    page.get_by_label("Name", exact=True).fill("strangers-stay")
    when = page.get_by_role("group", name="When")
    when.get_by_role("button", name="Add Condition").click()
    when.get_by_label("Key", exact=True).fill("subscribed")
    when.get_by_label("Value", exact=True).fill("false")
    holds = page.get_by_role("group", name="Must hold")
    holds.get_by_text("Other expectation").click()
    holds.get_by_role("button", name="Action is not called").click()
    holds.get_by_role("combobox").select_option("unsubscribe")
    save(page)
    assert post.files()[RULES].startswith(UNGUARDED + INVARIANT.split("    expected")[0])
    assert "add=" not in page.url
    page.locator("#tab-safety").click()
    expect(page.locator("#invariant-checks .sentence")).to_have_text(
        "When subscribed is false, unsubscribe is not called."
    )


def test_verify_needs_no_click_and_generated_cases_close_the_gaps(page, post):
    page.goto(post.url("newsletter", tab="verify"))
    expect(page.locator("#score")).to_contain_text("8 / 10")
    page.get_by_role("button", name="Find gaps in the tests").click()
    expect(page.locator(".survivor").first).to_contain_text("No test notices if")

    page.get_by_role("button", name="Generate cases").click()
    expect(page.locator(".suggestion").first).to_contain_text("Suggested by the solver")
    page.get_by_role("button", name="Save all").click()
    expect(page.locator("#stale-mutate")).to_be_visible()
    page.get_by_role("button", name="Find gaps in the tests").click()
    expect(page.locator(".overlaid .status").last).to_have_text("Covered")
    # No case is written for the dead rule, whose remedy is to mend or delete it.
    expect(page.locator(".overlaid", has_text="tired-reader").locator(".survivor")).to_have_count(0)

    page.get_by_role("link", name="Open impossible").click()
    expect(page.get_by_label("Name", exact=True)).to_have_value("impossible")
