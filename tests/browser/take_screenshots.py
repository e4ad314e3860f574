"""Retakes the manual's pictures, of the examples on a new server: `make screenshots`."""

import random
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import ServedProject

ROOT = Path(__file__).parents[2]
IMAGES, AGENT = ROOT / "docs/images", ROOT / "examples/shop-agent"
# A replay asks no model, so nothing has to listen at this address.
SETTINGS = {
    "AGENT_PYTHON": str(Path(sys.prefix) / "agents/pydantic-ai/bin/python"),
    "MODEL_URL": "http://127.0.0.1:9/v1",
}


@pytest.fixture
def new_server(start_server):
    return start_server()


@pytest.fixture
def page(new_server, open_page):
    page = open_page(viewport={"width": 1280, "height": 760})
    page.goto(new_server.first_link)
    return page


def take(page, name):
    page.mouse.move(0, 0)
    page.screenshot(path=IMAGES / f"{name}.png", animations="disabled")


def returns(count):
    """A year of invented returns, the same each time."""
    pick = random.Random(1)
    yield "orderId,total,daysSinceDelivery,reason,tier,message"
    for number in range(count):
        total, days = min(480, 5 + int(pick.gammavariate(2, 45))), int(pick.triangular(0, 40, 6))
        reason = pick.choice(["changed-mind"] * 4 + ["damaged", "wrong-item"])
        tier = pick.choice(["gold", "silver", "silver", "basic", "basic", "basic"])
        yield f"A-{1000 + number},{total},{days},{reason},{tier},"


def test_a_failing_case_and_the_safety_tab(page):
    page.get_by_role("button", name="Run the example").click()
    expect(page.locator("#progress")).to_contain_text("1 failed")
    page.locator("#summary .result-line").click()
    expect(page.locator("#panel-result .cause")).to_contain_text("Failed")
    page.get_by_role("button", name="See why in the trace").click()
    expect(page.get_by_role("link", name="Open this rule")).to_be_visible()
    take(page, "workbench")

    page.locator("#tab-safety").click()
    page.get_by_role("button", name="Check safety").click()
    expect(page.locator("[data-check=never-refunds-twice] .status")).to_have_text("Proved")
    take(page, "safety")


def test_a_back_test_of_a_shorter_return_window(new_server, page):
    desk, rules = ServedProject(new_server, "support-desk"), "rulesets/refund-policy/ruleset.yaml"
    desk.put({rules: desk.files()[rules].replace("greaterOrEqual: 30", "greaterThan: 21")})
    page.goto(desk.url("refund-policy", panel="whatif", over="dataset"))
    data = "\n".join(returns(5000)).encode()
    file = {"name": "returns.csv", "mimeType": "text/csv", "buffer": data}
    page.get_by_label("Choose a file").set_input_files(file)
    expect(page.get_by_role("radio", name="returns.csv")).to_be_checked()
    page.get_by_label("Count by").select_option("decision")
    page.get_by_label("Sum 1").select_option("refund")
    page.get_by_role("button", name="Add a mock for refund-order").click()
    page.get_by_role("group", name="Mock for refund-order").get_by_label("refundId").fill("R-1")
    page.get_by_role("button", name="Back-test").click()
    expect(page.locator(".headline")).to_contain_text("of 5,000 rows")
    page.get_by_role("link", name="Open", exact=True).click()
    expect(page.locator(".backtest-line").first).to_be_visible()
    take(page, "backtest")


def test_an_agent_whose_reply_leaves_something_out(new_server, page):
    paths = (path for path in AGENT.rglob("*") if path.suffix in (".yaml", ".json", ".py"))
    files = {str(path.relative_to(AGENT)): path.read_text() for path in paths}
    files["assistants/shop/tests/orders.yaml"] += "  contains: working days\n"
    assert new_server.api("POST", "projects", {"name": "shop-agent", "files": files})[0] == 201
    for name, value in SETTINGS.items():
        path = f"projects/shop-agent/secrets/{name}"
        assert new_server.request("PUT", path, {"value": value}).status < 300
    page.goto(ServedProject(new_server, "shop-agent").url("shop"))
    page.get_by_role("button", name="Run all").click()
    page.locator("#summary .result-line").first.click()
    expect(page.locator("#outcome .cause")).to_contain_text("Failed")
    take(page, "agent")
