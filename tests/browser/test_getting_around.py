"""Without a mouse, and on a phone."""

import re

from playwright.sync_api import expect

from tests.fixtures.claims import serve_claims

PHONE = {"width": 390, "height": 800}


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(150):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reached {target}")


def jump(page, typed):
    page.keyboard.press("Control+k")
    page.keyboard.type(typed)
    page.keyboard.press("Enter")


def test_a_failure_is_found_mended_and_taken_to_the_gate_by_keys_alone(page, desk):
    page.goto(desk.url())
    jump(page, "no-rec")
    expect(page.locator("#panel-result")).to_contain_text("Not run yet")
    page.wait_for_load_state()
    page.keyboard.press("Control+Enter")
    expect(page.locator("#panel-result .cause")).to_contain_text("Failed")

    tab_to(page, page.get_by_role("button", name="Accept actual").first)
    page.keyboard.press("Enter")
    expect(page.locator("#panel-result .cause")).to_contain_text("Passed")

    tab_to(page, page.locator("#tab-history"))
    page.keyboard.press("Enter")
    expect(page.locator("#past .run-line .status")).to_have_text(["Passed", "Failed"])
    expect(page.locator("#tab-history")).to_be_focused()
    page.keyboard.press("Control+Enter")
    expect(page.locator("#past .run-line")).to_have_count(3)

    jump(page, "publish")
    expect(page.get_by_role("heading", name="Releases", level=1)).to_be_visible()


def test_f6_goes_round_the_parts_of_the_workbench(page, desk):
    page.goto(desk.url())
    jump(page, "no-rec")
    expect(page.locator("#panel-result")).to_contain_text("Not run yet")
    page.wait_for_load_state()
    for stop in "#search", "#tab-tests", "#show-result", ".strip-toggle", "#search":
        page.keyboard.press("F6")
        expect(page.locator(stop)).to_be_focused()
    page.keyboard.press("Shift+F6")
    expect(page.locator(".strip-toggle")).to_be_focused()

    page.set_viewport_size(PHONE)
    drawer = page.get_by_role("button", name="Automations and cases")
    drawer.press("Enter")
    tab_to(page, page.locator("#search"))
    page.keyboard.press("Escape")
    expect(page.locator("#search")).to_be_hidden()
    expect(drawer).to_be_focused()


def test_a_phone_chooses_the_environment_and_jumps(server, page_of):
    name, _ = serve_claims(server)
    page = page_of("admin", viewport=PHONE)
    page.goto(f"{server.url}/p/{name}/claims/")
    page.get_by_role("button", name="Automations and cases").click()
    page.get_by_label("Environment to run in").select_option("pro")
    expect(page).to_have_url(re.compile("env=pro"))
    with page.expect_request("**/run") as started:
        page.get_by_role("button", name="Run all").click()
    assert started.value.post_data_json["env"] == "pro"

    page.get_by_label("Account: admin").click()
    page.get_by_role("button", name="Jump to…").click()
    page.get_by_role("option", name="Transcripts").click()
    pages = page.get_by_role("navigation", name="Pages of the project")
    expect(pages.locator("[aria-current]")).to_have_text("Transcripts")
    assert pages.evaluate("bar => bar.scrollWidth <= bar.clientWidth")
