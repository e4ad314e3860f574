import pytest
from playwright.sync_api import expect

from tests.fixtures.claims import serve_claims


@pytest.fixture
def tolerated():
    """The open page hears that its project is gone."""
    return ["WebSocket", "404"]


def test_a_reference_is_erased_a_period_is_set_and_the_project_is_deleted(server, page):
    name, execute = serve_claims(server)
    saved, _ = (execute(50, reference="customer-7") for _ in range(2))
    server.api("POST", f"projects/{name}/copies", {"reference": saved})
    page.goto(f"{server.url}/p/{name}/history?reference=customer-7")
    page.get_by_role("button", name="Erase all 2").click()
    page.locator("#confirm").get_by_role("button", name="Erase").click()
    expect(page.get_by_text("Erased 2 executions. A copy remains")).to_be_visible()
    assert "customer-7" not in page.content() + page.url
    page.goto(f"{server.url}/executions/{saved}")
    expect(page.locator("#erased")).to_contain_text("admin erased this execution")
    expect(page.get_by_label("Copies that remain")).to_contain_text("saved.yaml")
    page.get_by_role("link", name="History").click()

    page.goto(f"{server.url}/p/{name}/settings?tab=erasure")
    page.get_by_label("Executions").fill("0")
    expect(page.locator("#overdue")).to_contain_text("from 1 to")
    page.get_by_label("Executions").fill("30")
    expect(page.locator("#overdue")).to_have_text("Nothing would go now.")
    page.get_by_role("button", name="Save periods").click()
    page.locator("#confirm").get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved the retention periods")).to_be_visible()
    assert server.api("GET", f"projects/{name}/retention")[1]["executionDays"] == 30

    page.get_by_label("To confirm, type").fill(name)
    page.get_by_role("button", name="Delete project").click()
    expect(page.get_by_text(f"{name} was deleted.")).to_be_visible()
    assert server.api("GET", f"projects/{name}")[0] == 404
