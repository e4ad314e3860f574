from playwright.sync_api import expect

from tests.fixtures.claims import serve_claims


def test_a_released_rule_set_is_renamed_and_its_address_goes_on_answering(server, page_of):
    outer = "description: Runs claims.\nrules:\n  - {name: all, then: [{run: claims}]}  # first\n"
    name, execute = serve_claims(server, {"rulesets/outer/ruleset.yaml": outer})
    page = page_of("admin")
    page.goto(f"{server.url}/p/{name}/claims/?tab=definition")
    page.get_by_label("More actions").click()
    page.get_by_role("button", name="Rename rule set…").click()
    page.get_by_label("New name").fill("Standing")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("dialog")).to_contain_text("taken by actions/standing")
    page.get_by_label("New name").fill("payouts")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#rename-changes")).to_contain_text("[{run: payouts}]}  # first")
    expect(page.locator("#rename-checks")).to_contain_text("Runs claims.")
    page.get_by_role("button", name="Rename", exact=True).click()
    page.wait_for_url("**/payouts/?tab=definition")
    page.goto(f"{server.url}/p/{name}/claims/?tab=history")
    assert page.url.endswith("/payouts/?tab=history")

    page.goto(f"{server.url}/p/{name}/settings?tab=project")
    page.get_by_label("Project name").fill(f"new-{name}")
    page.get_by_role("button", name="Rename project").click()
    page.wait_for_url(f"**/p/new-{name}/settings?tab=project")

    address = f"projects/{name}/environments/dev/rulesets/claims/executions"
    status, answer = server.api("POST", address, {"context": {"amount": 50, "customer": "c-1"}})
    assert (status < 300, answer["status"]) == (True, "completed")
    page.goto(f"{server.url}/executions/{execute(60)}")
    expect(page.get_by_role("row", name="payout")).to_contain_text("60")
