"""What a page says and does when the network lets it down, or its scripts come late."""

import pytest
from playwright.sync_api import expect

from tests.fixtures.claims import serve_claims
from tests.fixtures.server import eventually
from tests.fixtures.shop import SHOP


@pytest.fixture
def tolerated():
    return ["ERR_FAILED", "status of 409", "status of 502", "Response Status Error Code 409"]


def lose(route):
    route.fetch()
    route.abort()


def test_the_page_finds_out_what_became_of_a_write(page, serve_files):
    page.goto(serve_files(SHOP).url() + "settings?tab=members")
    make, links = page.get_by_role("button", name="Make a link"), page.locator("#invitations .item")
    toast = page.locator(".toast")

    page.route("**/invite", lambda route: route.abort(), times=1)
    make.click()
    expect(toast).to_contain_text("did not reach the server. Nothing was changed")

    page.route("**/invite", lambda route: route.fetch() and route.fulfill(status=502), times=1)
    page.route("**/what-happened", lambda route: route.abort())
    make.click()
    expect(toast).to_contain_text("not known whether that was done")
    make.click()
    make.press("Enter")
    page.unroute("**/what-happened")
    expect(page.locator("#invitation-link")).to_contain_text("/join/")
    expect(toast).to_have_count(0)
    expect(links).to_have_count(1)

    page.route("**/invite", lose, times=1)
    page.route("**/what-happened", lambda route: route.abort())
    make.click()
    expect(toast).to_contain_text("not known whether that was done")
    page.reload()
    page.unroute("**/what-happened")
    expect(toast).to_contain_text("you pressed “Make a link”. The server got it")
    expect(links).to_have_count(2)

    cut_short = {"status": 409, "headers": {"X-Write-Outcome": "unknown"}, "body": "It may have."}
    page.route(
        "**/invite", lambda route: route.fulfill(content_type="text/plain", **cut_short), times=1
    )
    make.click()
    expect(toast).to_contain_text("It may have.")
    make.click()
    page.get_by_role("dialog").get_by_role("button", name="Do it again").click()
    expect(links).to_have_count(3)

    # The reply is there long before the second half of this double click.
    make.click()
    expect(links).to_have_count(4)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.get_by_label("Whom it is for").fill("the last")
    make.click()
    expect(links.filter(has_text="the last")).to_have_count(1)
    expect(links).to_have_count(5)


def test_a_press_before_the_scripts_have_loaded_counts(server, page):
    _, execute = serve_claims(server)
    execution, held = execute(900), []
    page.route("**/js/app.js", lambda route: held.append(route))
    page.goto(f"{server.url}/executions/{execution}", wait_until="commit")
    page.get_by_role("button", name="Cancel execution").click()
    held.pop().continue_()
    page.unroute("**/js/app.js")

    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("button")).to_have_text(["Keep it going", "Cancel execution"])
    dialog.get_by_role("button", name="Cancel execution").click()
    eventually(lambda: server.api("GET", f"executions/{execution}")[1]["status"] == "cancelled")


def test_reject_pressed_before_the_scripts_have_loaded_rejects(server, serve_files, page_of):
    shop, held = serve_files(SHOP), []
    reviewer = f"reviewer-of-{shop.name}"
    server.add_member(shop.name, reviewer, "reviewer")
    listed = server.api("GET", f"projects/{shop.name}/automations")[1]["results"]
    review = server.api("POST", f"automations/{listed[0]['id']}/reviews", {})[1]["id"]
    page = page_of(reviewer)
    page.route("**/htmx.min.js", lambda route: held.append(route))
    page.goto(f"{server.url}/reviews/{review}", wait_until="commit")
    page.get_by_label("Note on your decision").fill("Too generous")
    page.get_by_role("button", name="Reject").dblclick()
    assert page.evaluate("window.htmx") is None
    held.pop().continue_()
    page.unroute("**/htmx.min.js")

    expect(page.locator("#review")).to_contain_text("Rejected")
    expect(page).to_have_url(f"{server.url}/reviews/{review}")
    decisions = server.api("GET", f"reviews/{review}")[1]["decisions"]
    assert [(each["approved"], each["note"]) for each in decisions] == [(False, "Too generous")]


def test_a_button_that_saving_redraws_keeps_its_click(page, project):
    page.goto(project.url("support", tab="definition"))
    page.locator("[name='f.instructions:value']").fill("Be brief.")
    page.get_by_role("button", name="New document").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    assert "Be brief." in project.files()["assistants/support/assistant.yaml"]
