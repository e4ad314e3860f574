import re

from playwright.sync_api import expect

PASSWORD = "a long walk by the river"


def test_the_first_link_leads_to_the_example_and_to_fixing_its_one_failure(start_server, open_page):
    server, page = start_server(migrated=False), open_page()
    page.goto(server.first_link)
    page.get_by_role("button", name="Run the example").click()

    expect(page.locator("#progress")).to_contain_text("1 failed")
    page.locator("#summary .result-line").click()
    expect(page.locator("#panel-result .cause")).to_contain_text("Failed")
    page.get_by_role("button", name="See why in the trace").click()
    page.get_by_role("link", name="Open this rule").click()
    expect(page).to_have_url(re.compile("rule=too-late"))
    page.locator("#work select", has_text="is at least").first.select_option(label="is more than")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#standing")).to_have_text("Passed")

    again = open_page()
    again.goto(server.first_link)
    expect(again.get_by_role("alert")).to_contain_text("has been used")


def test_a_run_link_opened_signed_out_is_reached_after_a_password(server, desk, open_page):
    link, user = desk.run("refunds"), f"reader-of-{desk.name}"
    server.add_member(desk.name, user, "viewer")
    page = open_page()
    page.goto(server.signin_link(user))
    page.get_by_role("link", name="Set a password").click()
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("Once more").fill(PASSWORD)
    page.get_by_role("button", name="Save password").click()
    expect(page.get_by_text("Password saved")).to_be_visible()
    page.get_by_label(f"Account: {user}").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page).to_have_url(re.compile("/signin"))

    page.goto(f"{link}?verdict=failed")
    page.get_by_label("Username").fill(user)
    page.get_by_label("Password").fill("not the password")
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("alert")).to_contain_text("do not match")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()

    expect(page).to_have_url(f"{link}?verdict=failed")
    expect(page.locator(".result-line")).to_have_count(1)
    expect(page.locator(".result-line")).to_contain_text("no-receipt")
    expect(page.get_by_role("button", name="Run failed again")).to_have_count(0)


def test_a_run_link_opened_signed_out_is_reached_after_a_one_time_link(server, desk, open_page):
    link, page = desk.run("refunds"), open_page()
    page.goto(link)
    expect(page.get_by_role("heading", name="Sign in to Casewright")).to_be_visible()
    page.goto(server.signin_link())
    expect(page).to_have_url(link)


def test_a_key_made_on_the_account_page_works_until_it_is_revoked(server, page):
    page.goto(f"{server.url}/account")
    page.get_by_label("What it is for").fill("nightly job")
    page.get_by_role("button", name="Make a key").click()
    key = {"X-API-KEY": page.locator("#secret").inner_text()}
    assert server.request("GET", "projects", headers=key).status == 200

    page.locator(".item", has_text="nightly job").get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.locator("#keys")).not_to_contain_text("nightly job")
    assert server.request("GET", "projects", headers=key).status == 401


def test_a_forgotten_password_is_replaced_after_a_link_and_the_name_has_no_case(
    server, desk, open_page
):
    user, page = f"rita-{desk.name}", open_page()
    server.add_member(desk.name, user, "viewer")
    for password in ("the one that is forgotten", PASSWORD):
        page.goto(server.signin_link(user))
        page.goto(f"{server.url}/account")
        page.get_by_label("New password").fill(password)
        page.get_by_label("Once more").fill(password)
        page.get_by_role("button", name="Save password").click()
        expect(page.get_by_label("Current password")).to_be_visible()
        page.context.clear_cookies()

    page.goto(desk.url())
    page.get_by_label("Username").fill(user.capitalize())
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_label(f"Account: {user}")).to_be_visible()
