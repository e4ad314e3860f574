from playwright.sync_api import expect

from tests.fixtures.shop import CASES, SHOP


def test_an_invited_person_joins_by_the_link(page, open_page, project):
    page.goto(project.url() + "settings")
    page.get_by_role("link", name="Members").click()
    page.get_by_label("Whom it is for").fill("The night shift")
    page.get_by_label("Invite as").select_option("reviewer")
    page.get_by_role("button", name="Make a link").click()
    expect(page.locator("#invitations")).to_contain_text("The night shift")

    guest = open_page(viewport={"width": 390, "height": 700})
    guest.goto(page.locator("#invitation-link").inner_text())
    guest.get_by_label("Pick a username").fill("night-shift")
    guest.get_by_label("Password").fill("tall-green-kettle")
    guest.get_by_label("Once more").fill("tall-green-kettle")
    guest.get_by_role("button", name="Join").click()
    expect(guest).to_have_url(project.url())

    expect(page.get_by_label("Role of night-shift")).to_have_value("reviewer")
    expect(page.locator("#invitations")).not_to_contain_text("The night shift")


def test_a_case_over_the_plan_is_refused_and_stays_in_the_editor(page, serve_files, tolerated):
    tolerated.append("Response Status Error Code 409")
    more = b"".join(b"---\ncaseId: more-%d\ninput: {context: {tier: gold}}\n" % n for n in (1, 2))
    shop = serve_files(SHOP | {CASES: SHOP[CASES] + more})
    page.goto(shop.url() + "settings?tab=plan")
    page.get_by_label("Plan", exact=True).select_option("free")
    page.get_by_role("button", name="Change plan").click()
    expect(page.locator("#plan")).to_contain_text("5 of 5")

    page.goto(shop.url("discount", tab="tests"))
    page.get_by_text("New case").first.click()
    name = page.locator("[data-editor]").get_by_label("Name", exact=True)
    name.fill("one-too-many")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator(".toast.bad")).to_contain_text("the free plan allows 5")
    expect(name).to_have_value("one-too-many")
    expect(page.locator("[data-editor][data-dirty]")).to_be_visible()
