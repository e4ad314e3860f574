"""A reviewer with a phone and a link."""

import re

from playwright.sync_api import expect

from tests.fixtures.shop import RULES, SHOP

PHONE = {"width": 390, "height": 760}
PASSWORD = "a long walk by the river"


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_deep_links_survive_signing_in_and_a_comment_reaches_the_editor(
    server, serve_files, open_page, page
):
    shop = serve_files(SHOP)
    earlier = shop.run("discount")
    shop.put({RULES: SHOP[RULES].decode().replace("0.1", "0.125")})
    later, user = shop.run("discount"), f"reviewer-of-{shop.name}"
    server.add_member(shop.name, user, "reviewer")
    phone = open_page(viewport=PHONE)
    phone.goto(server.signin_link(user))
    phone.goto(f"{server.url}/account")
    phone.get_by_label("New password").fill(PASSWORD)
    phone.get_by_label("Once more").fill(PASSWORD)
    phone.get_by_role("button", name="Save password").click()
    expect(phone.get_by_text("Password saved")).to_be_visible()

    links = {
        f"{later}?verdict=failed": (".result-line", "gold"),
        f"{later}/compare?with={earlier.rpartition('/')[2]}&show=fixed": (".shift", "wrong"),
        f"{later}/results/1": (".cause", "12.5"),
    }
    for link, (part, text) in links.items():
        phone = open_page(viewport=PHONE)
        phone.goto(link)
        phone.get_by_label("Username").fill(user)
        phone.get_by_label("Password").fill(PASSWORD)
        phone.get_by_role("button", name="Sign in").click()
        expect(phone).to_have_url(link)
        expect(phone.locator(part)).to_contain_text(text)
        assert fits(phone), link

    phone.get_by_label("Your comment").fill("Gold gets a tenth: " + "no" * 60)
    phone.get_by_label("Layer at fault").select_option(label="Rules")
    phone.get_by_role("button", name="Comment").click()
    expect(phone.locator(".comment")).to_contain_text("At fault: rules")
    expect(phone.get_by_label("Your comment")).to_have_value("")
    assert fits(phone)
    phone.locator("#case-history").get_by_role("link", name="Passed").click()
    expect(phone).to_have_url(f"{earlier}/results/1")
    phone.goto(later)
    expect(phone.locator("#result-1 [data-shows=comments]")).to_contain_text("1 comment · rules")

    page.goto(shop.url("discount", tab="tests", case="gold"))
    expect(page.locator("#case-history a")).to_have_count(2)
    expect(page.locator("#inbox-count")).to_be_visible()
    page.get_by_role("link", name="Inbox").click()
    page.get_by_role("link", name=f"{user} commented on gold").click()
    expect(page).to_have_url(re.compile(f"{later}/results/1#comment-"))
    expect(page.locator(".comment:target")).to_contain_text("Gold gets a tenth")
