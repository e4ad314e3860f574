"""From an e-mail to an approval, and an owner who sets a webhook up."""

import re

from playwright.sync_api import expect

from tests.fixtures.loopback import loopback
from tests.fixtures.mail import mail_server, mail_variables
from tests.fixtures.server import eventually
from tests.fixtures.shop import SHOP

PHONE = {"width": 390, "height": 780}
PASSWORD = "a long walk by the river"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_reviewer_goes_from_an_e_mail_through_signing_in_to_an_approval(start_server, open_page):
    with mail_server() as box:
        server = start_server(env=mail_variables(box.port))
        name = server.new_project(SHOP)
        desk = open_page()
        desk.goto(server.signin_link())
        desk.goto(f"{server.url}/account")
        desk.get_by_label("Your address").fill("admin@example.test")
        desk.get_by_label("A CI or release run is red").uncheck()
        press(desk, "Save e-mail settings")
        expect(desk.get_by_text("E-mail settings saved")).to_be_visible()
        desk.goto(f"{server.url}/p/{name}/settings?tab=members")
        desk.get_by_label("Their e-mail address").fill("rita@example.test")
        desk.get_by_label("Invite as").select_option("reviewer")
        press(desk, "Make a link")

        laptop = open_page()
        laptop.goto(desk.locator("#invitation-link").inner_text())
        laptop.get_by_label("Pick a username").fill("rita")
        laptop.get_by_label("Password").fill(PASSWORD)
        laptop.get_by_label("Once more").fill(PASSWORD)
        press(laptop, "Join")
        expect(laptop.get_by_text("You are now reviewer")).to_be_visible()

        server.api("PATCH", f"projects/{name}", {"requireApproval": True})
        desk.goto(f"{server.url}/p/{name}/releases?automation=shipping")
        press(desk, "Run all cases")
        expect(desk.locator("#check-tests")).to_contain_text("1 passed")
        press(desk, "Ask for review")
        (asked,) = eventually(lambda: box.to("rita"))
        assert asked["Subject"] == f"[{name}] admin asked for a review of shipping"
        link = re.search(r"http\S+", asked.get_content())[0]

        phone = open_page(viewport=PHONE)
        phone.goto(link)
        expect(phone).to_have_url(re.compile("/signin"))
        phone.get_by_label("Username").fill("rita")
        phone.get_by_label("Password").fill(PASSWORD)
        press(phone, "Sign in")
        expect(phone).to_have_url(link)
        press(phone, "Approve")
        expect(phone.locator("#review")).to_contain_text("Approved")
        (answered,) = eventually(lambda: box.to("admin"))
        assert answered["Subject"] == f"[{name}] rita approved shipping"

        desk.goto(f"{server.url}/p/{name}/settings?tab=notifications")
        press(desk, "Send me a test")
        expect(desk.locator("#deliveries .status")).to_have_text(["Sent"] * 3)
        assert box.names == ["admin", "admin", "rita"]


def test_an_owner_adds_a_webhook_tests_it_and_retries_what_failed(
    server, serve_files, page, tolerated
):
    tolerated += ["status of 400", "Error Code 400"]
    page.goto(f"{serve_files(SHOP).url()}settings?tab=notifications")
    with loopback(lambda seen: (404, b"channel_not_found")) as slack:
        press(page, "Add webhook")
        page.get_by_label("Name").fill("#releases")
        page.get_by_label("Address").fill("T0KEN")
        press(page, "Save webhook")
        expect(page.get_by_text("A webhook's address looks like")).to_be_visible()
        page.get_by_label("Address").fill(f"{slack.url}/services/T0KEN")
        page.get_by_label("A human step waits").uncheck()
        press(page, "Save webhook")
        expect(page.locator("#secret")).to_contain_text("whsec_")
        press(page, "Done")
        press(page, "Send a test to #releases")
        expect(page.locator("#deliveries")).to_contain_text("It answered 404 (channel_not_found).")
        slack.answer = lambda seen: (200, b"ok")
        press(page, "Retry the delivery to #releases")
        expect(page.locator("#deliveries .status")).to_have_text("Sent")
        expect(page.locator("#deliveries")).to_contain_text("2 tries")
        assert slack.seen[1].json["text"].endswith("admin sent a test")

    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    press(page, "Edit #releases")
    expect(page.get_by_label("A human step waits")).not_to_be_checked()
    page.get_by_label("Format").select_option("teams")
    press(page, "Save webhook")
    expect(page.locator("#receivers .badge").last).to_have_text("Teams")
    assert "T0KEN" not in page.content()
    press(page, "Remove #releases")
    press(page, "Remove")
    expect(page.get_by_text("No webhooks yet")).to_be_visible()
