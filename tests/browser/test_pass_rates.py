from playwright.sync_api import expect

from tests.fixtures.rated import rated


def test_a_run_that_is_green_by_a_rate_says_so(page, server, serve_files):
    project = serve_files({path: data.decode() for path, data in rated().items()})
    (ruleset,) = server.api("GET", f"projects/{project.name}/automations")[1]["results"]
    _, answer = server.api("POST", f"rulesets/{ruleset['id']}/test-runs", {})
    assert (answer["Failed"], answer["Tolerated"], len(answer["Results"])) == (1, 1, 20)
    page.goto(answer["Url"])
    expect(page.locator("[data-shows=rate]")).to_contain_text("75% accepts 1 failed case")
    expect(page.locator("#filters")).to_contain_text("Failed 1")
