"""From an edit to production and back to a test, with an editor at a desk and a reviewer's phone."""

import re

import pytest
from playwright.sync_api import expect

from tests.fixtures.shop import CASES, RULES, SHOP

PHONE = {"width": 390, "height": 780}
PASSWORD = "a long walk by the river"
FILES = {
    "project.yaml": SHOP["project.yaml"] + b"environments:\n  dev: {}\n  prod: {}\n",
    RULES: SHOP[RULES],
    CASES: SHOP[CASES].replace(b"equals: 25", b"equals: 20"),
}


@pytest.fixture
def shop(serve_files, page):
    served = serve_files(FILES)
    page.goto(f"{served.url()}settings?tab=gate")
    for name in "Require tests to pass", "Require approval":
        page.get_by_role("switch", name=name).click()
        expect(page.get_by_role("switch", name=name)).to_be_checked()
    return served


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def change_the_formula(page, shop, formula):
    page.goto(shop.url("discount", tab="definition"))
    press(page, "gold-customer")
    page.get_by_label("Formula", exact=True).fill(formula)
    expect(page.locator("[data-editor]")).to_have_attribute("data-dirty", "")
    page.get_by_role("link", name="Publish").click()
    press(page, "Save and leave")
    expect(page.locator("#changes")).to_contain_text(formula)


def signed_out_phone(server, open_page, user):
    phone = open_page(viewport=PHONE)
    phone.goto(server.signin_link(user))
    phone.goto(f"{server.url}/account")
    phone.get_by_label("New password").fill(PASSWORD)
    phone.get_by_label("Once more").fill(PASSWORD)
    press(phone, "Save password")
    expect(phone.get_by_text("Password saved")).to_be_visible()
    phone.goto("about:blank")  # or its inbox would ask again with no sign-in
    phone.context.clear_cookies()
    return phone


def test_an_edit_is_proven_reviewed_shipped_executed_and_becomes_a_test(
    server, shop, page_of, open_page
):
    editor, reviewer = f"editor-of-{shop.name}", f"reviewer-of-{shop.name}"
    server.add_member(shop.name, editor, "editor")
    server.add_member(shop.name, reviewer, "reviewer")
    desk = page_of(editor, permissions=["clipboard-read", "clipboard-write"])
    phone = signed_out_phone(server, open_page, reviewer)
    discount = server.api("GET", f"projects/{shop.name}/automations")[1]["results"][0]["id"]

    change_the_formula(desk, shop, "total / 10")
    expect(desk.locator("#check-tests")).to_contain_text("has never had a full run")
    expect(desk.get_by_role("button", name="Publish version 1")).to_be_disabled()
    status, refusal = server.api("POST", f"automations/{discount}/versions", {})
    assert status == 409 and "not-run" in str(refusal)

    press(desk, "Run all cases")
    expect(desk.locator("#check-tests")).to_contain_text("3 passed")
    desk.get_by_label("Note for the reviewer").fill("The same tenth, easier to read")
    press(desk, "Ask for review")
    press(desk, "Copy link")
    expect(desk.get_by_text("Link copied")).to_be_visible()
    link = desk.evaluate("navigator.clipboard.readText()")

    phone.goto(link)
    phone.get_by_label("Username").fill(reviewer)
    phone.get_by_label("Password").fill(PASSWORD)
    press(phone, "Sign in")
    expect(phone).to_have_url(link)
    expect(phone.locator("#changes")).to_contain_text("total / 10")
    expect(phone.locator("#proof")).to_contain_text("3 passed")
    expect(phone.get_by_role("button", name="Approve")).to_be_in_viewport()
    assert phone.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    phone.get_by_label("Your comment").fill("Is there a cap?")
    phone.get_by_label("Layer at fault").select_option("rules")
    press(phone, "Comment")
    expect(phone.locator(".comment")).to_contain_text("Is there a cap?")
    press(phone, "Approve")
    expect(phone.locator("#review")).to_contain_text("Approved")

    expect(desk.locator("#check-approval")).to_contain_text(f"{reviewer} approved")
    press(desk, "Publish version 1")
    desk.get_by_role("link", name="Release and promote").click()
    press(desk, "Make release 1")
    for environment in "dev", "prod":
        press(desk, f"Promote release 1 to {environment}")
        press(desk, "Promote")
        expect(desk.get_by_text(f"{environment} now serves release 1")).to_be_visible()
    expect(desk.locator("#next-step")).to_contain_text("Nothing is waiting")

    order = {"environment": "prod", "context": {"tier": "gold", "total": 900}}
    status, executed = server.api("POST", f"rulesets/{discount}/executions", order)
    assert (status, executed["context"]["discount"]) == (200, 90)
    desk.get_by_role("link", name="History").click()
    press(desk, "Save as test")
    expect(desk).to_have_url(re.compile("case="))
    press(desk, "Run all")
    expect(desk.locator("#progress")).to_contain_text("4 passed")

    # The next change meets that execution twice: in a back-test, and as a test that now fails.
    change_the_formula(desk, shop, "min(total / 10, 50)")
    press(desk, "Run all cases")
    expect(desk.locator("#check-tests")).to_contain_text("1 failed")
    press(desk, "Ask for review")
    desk.locator("#review-link").wait_for()
    phone.goto(desk.locator("#review-link").inner_text())
    expect(phone.locator(".headline")).to_have_text("1 of 1 live execution is treated differently.")
    expect(phone.get_by_role("button", name="Approve")).to_be_disabled()

    shop.put({RULES: SHOP[RULES].decode()})
    expect(phone.locator("#outdated")).to_be_visible()
    expect(phone.get_by_role("button", name="Reject")).to_have_count(0)
    expect(desk.locator("#moved")).to_be_visible()


def test_red_is_confirmed_a_draft_is_left_out_and_a_bad_release_stays_rolled_back(
    server, serve_files, page, page_of
):
    shop = serve_files(FILES | {CASES: SHOP[CASES], "rulesets/half/ruleset.yaml": b"rules: ["})
    project, releases = f"projects/{shop.name}", f"{shop.url()}releases"
    server.api("PATCH", project, {"environments": {"dev": {"requireApproval": True}}})
    names = [f"{each}-of-{shop.name}" for each in ("rita", "rob")]
    for name in names:
        server.add_member(shop.name, name, "reviewer")
    rita, rob = map(page_of, names)

    def approve(reviewer):
        press(page, "Ask for approval")
        expect(page.get_by_role("button", name="Ask for approval")).to_have_count(0)
        page.get_by_role("link", name="Open the review").wait_for()
        reviewer.goto(f"{server.url}/inbox")
        reviewer.locator("#to-review a").click()
        press(reviewer, "Approve")
        expect(reviewer.locator("#review")).to_contain_text("Approved")

    def ship(number, reviewer):
        page.goto(f"{releases}?automation=discount")
        press(page, "Run all cases")
        expect(page.locator("#publishing")).to_contain_text("discount is red")
        press(page, "Publish anyway…")
        press(page, "Publish it red")
        expect(page.locator("#versions")).to_contain_text(f"Version {number}")
        expect(page.locator("#versions")).to_contain_text("Published red, confirmed by admin")
        page.goto(releases)
        expect(page.locator("#next-step")).to_contain_text("It leaves out half")
        press(page, f"Make release {number}")
        expect(page.locator(f"#release-{number}")).to_contain_text("Left out: half")
        approve(reviewer)
        press(page, f"Promote release {number} to dev")
        expect(page.get_by_role("dialog")).to_contain_text("published red: discount")
        press(page, "Promote")
        expect(page.locator("#environment-1 .served")).to_have_text(f"Release {number}")

    ship(1, rita)
    first = rita.url
    shop.put({RULES: SHOP[RULES].decode().replace("0.1", "0.9")})
    ship(2, rob)
    second = rob.url
    rob.goto(first)
    expect(rob.locator("#changes-title")).to_contain_text("dev had no release yet")

    # The one who approved release 1 may review no longer.
    server.add_member(shop.name, names[0], "viewer")
    rob.goto(first)
    expect(rob.get_by_role("button", name="Approve")).to_be_enabled()
    page.reload()
    page.get_by_role("link", name="Roll back to release 1…").click()
    approve(rob)
    press(page, "Roll back to release 1 in dev")
    press(page, "Roll back")
    expect(page.locator("#environment-1 .served")).to_have_text("Release 1")
    page.goto(releases)
    expect(page.locator("#next-step")).to_contain_text("dev was rolled back from release 2")
    expect(page.get_by_role("button", name="Promote release 2 to dev")).to_have_count(0)

    rob.goto(second)
    expect(rob.locator("#changes-title")).to_contain_text("release 1, then in dev")
    press(rob, "Withdraw approval")
    expect(rob.locator("#review")).to_contain_text("Rejected")
    status, refusal = server.api("POST", f"{project}/releases/2/promote", {"environment": "dev"})
    assert status == 409 and "needs-approval" in str(refusal)

    def release(number):
        shop.put({"rulesets/half/ruleset.yaml": f"rules: [ # {number}"})
        assert server.api("POST", f"{project}/releases", {})[1]["number"] == number
        return f"{project}/releases/{number}"

    # A request leaves the Inbox when a newer release is asked for, or goes there unasked.
    to_review, dev = rob.locator("#to-review a"), {"environment": "dev"}
    for number in 3, 4:
        server.api("POST", f"{release(number)}/reviews", dev)
        rob.goto(f"{server.url}/inbox")
        expect(to_review).to_have_text([re.compile(f"release {number}", re.IGNORECASE)])
    server.api("PATCH", project, {"environments": {"dev": {"requireApproval": False}}})
    assert server.api("POST", f"{release(5)}/promote", dev)[0] < 300
    rob.reload()
    expect(rob.get_by_role("heading", name="Inbox")).to_be_visible()
    expect(to_review).to_have_count(0)
