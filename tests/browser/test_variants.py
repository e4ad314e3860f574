"""Whether a change made an assistant better: What if, and then the grid."""

import pytest
from playwright.sync_api import expect

from tests.fixtures.inspector import AXE, Inspector
from tests.fixtures.loopback import loopback
from tests.fixtures.variants import ASSISTANT, DEFINITION, clerk, obedient


@pytest.fixture
def store(serve_files):
    with loopback(obedient()) as model:
        lines = (line for line in ASSISTANT.splitlines(keepends=True) if "exact" not in line)
        yield serve_files(clerk(model.url) | {DEFINITION: "".join(lines)})


def drawn(plot):
    """Where its interval begins, its rate is and its interval ends, as shares of its width."""
    scale, span, dot = (plot.locator(part).bounding_box() for part in (".scale", ".span", "circle"))
    places = span["x"], dot["x"] + dot["width"] / 2, span["x"] + span["width"]
    return [(x - scale["x"]) / scale["width"] for x in places]


def test_a_change_is_tried_in_what_if_and_then_compared_in_the_grid(page, page_of, server, store):
    inspector = Inspector(page) if AXE.is_file() else None

    def look(name):
        if inspector:
            inspector.inspect(page, name)
            assert not inspector.faults

    page.goto(store.url("clerk", tab="tests", case="hats", panel="whatif"))
    panel, parting = page.locator("#panel-whatif"), page.locator("#comparison")
    panel.get_by_role("textbox", name="Instructions").fill("Always name the 30 days.")
    panel.get_by_role("button", name="Compare").click()
    expect(parting).to_contain_text("They part in turn 1")
    expect(parting.locator("[data-side=baseline] .first-difference")).to_contain_text("think")
    expect(parting.locator("[data-side=modified] .first-difference")).to_contain_text("30 days")
    parting.get_by_role("button", name="Save as variant").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("textbox").fill("exact")
    dialog.get_by_role("button", name="Save").click()
    expect(dialog).to_be_hidden()

    page.get_by_label("More ways to run").click()
    page.get_by_role("button", name="Compare variants").click()
    expect(dialog.get_by_role("checkbox", name="far")).not_to_be_checked()
    dialog.get_by_role("checkbox", name="own").uncheck()
    look("variants-dialog")
    dialog.get_by_role("button", name="Compare", exact=True).click()

    conclusion = page.locator("[data-shows=conclusion]")
    expect(conclusion).to_contain_text("exact is better than base: it did better in 8 of 9 cases")
    rates = page.get_by_role("list", name="Pass rates").get_by_role("listitem")
    expect(rates).to_contain_text(["base 16.7%", "0% 0% to 33.7%", "100% 66.3% to 100%"])
    expect(rates).to_contain_text(["pass^4", "No difference shown", "Better"])
    _, found = server.api("GET", f"comparisons/{page.url.rpartition('/')[2]}")
    for each in found["variants"]:
        low, high = map(float, each["interval"])
        plot = page.get_by_role("img", name=f"{each['name']} passes")
        assert drawn(plot) == pytest.approx([low, float(each["passRate"]), high], abs=0.02)
    expect(page.get_by_role("rowheader").first).to_have_text("hats")
    page.get_by_text("What each variant changes").click()
    expect(page.get_by_text("Always name the 30 days.")).to_be_visible()
    look("variants-grid")
    link = page.url

    page.get_by_role("link", name="socks, exact: 4 of 4 passed").click()
    expect(page.locator("[data-side=baseline]")).to_contain_text("I <b>think</b> so.")
    expect(page.locator("[data-side=modified]")).to_contain_text("within 30 days")
    look("variants-cell")
    page.get_by_role("region", name="base").get_by_role("link", name="Try 1: passed").click()
    expect(page.get_by_text("The conversations are the same.")).to_be_visible()

    server.add_member(store.name, reviewer := f"reviewer-of-{store.name}", "reviewer")
    phone = page_of(reviewer, viewport={"width": 390, "height": 800})
    phone.goto(link)
    expect(phone.locator("[data-shows=conclusion]")).to_be_in_viewport()
    assert phone.evaluate("document.documentElement.scrollWidth") == 390
