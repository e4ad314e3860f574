"""Retakes the manual's pictures, of the example on a new server: `make screenshots`."""

from pathlib import Path

from playwright.sync_api import expect

IMAGES = Path(__file__).parents[2] / "docs/images"


def test_take_screenshots(start_server, open_page):
    server, page = start_server(), open_page(viewport={"width": 1280, "height": 760})

    def take(name):
        page.mouse.move(0, 0)
        page.screenshot(path=IMAGES / f"{name}.png", animations="disabled")

    page.goto(server.first_link)
    page.get_by_role("button", name="Run the example").click()
    expect(page.locator("#progress")).to_contain_text("1 failed")
    page.locator("#summary .result-line").click()
    expect(page.locator("#panel-result .cause")).to_contain_text("Failed")
    page.get_by_role("button", name="See why in the trace").click()
    expect(page.get_by_role("link", name="Open this rule")).to_be_visible()
    take("workbench")

    page.locator("#tab-safety").click()
    page.get_by_role("button", name="Check safety").click()
    expect(page.locator("[data-check=never-refunds-twice] .status")).to_have_text("Proved")
    take("safety")
