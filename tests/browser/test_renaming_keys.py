from playwright.sync_api import expect

from tests.fixtures.claims import serve_claims


def test_a_key_and_a_rule_are_renamed_with_a_preview_of_every_file(server, page_of):
    files = {
        "rulesets/fees/ruleset.yaml": (
            "inputs:\n  total: {type: Number}  # the total\n"
            "rules:\n  - {name: tenth, then: [{set: {fee: {expr: total / 10}}}]}\n"
        ),
        "rulesets/fees/tests/rows.csv": "caseId;Total;expected.fee\nsmall;10;1\n",
        "rulesets/fees/tests/named.yaml": "caseId: named\nexpected: {rules: {matched: tenth}}\n",
    }
    name, _ = serve_claims(server, files)
    page = page_of("admin")
    page.goto(f"{server.url}/p/{name}/fees/?tab=definition")
    page.get_by_role("button", name="Inputs and settings").click()
    page.get_by_label("Options", exact=True).first.click()
    page.get_by_role("button", name="Rename in every file…").click()
    expect(page.get_by_role("dialog").get_by_role("combobox")).to_have_value("total")
    page.get_by_label("New name").fill("fee")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("dialog")).to_contain_text('"fee" is already a key')
    page.get_by_label("New name").fill("paid")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#rename-changes")).to_contain_text("+caseId;Paid;expected.fee")
    expect(page.locator("#rename-checks")).to_contain_text("Live callers and datasets send")
    page.get_by_role("button", name="Rename", exact=True).click()
    expect(page.locator(".sentence")).to_contain_text("paid / 10")

    page.get_by_label("Options of tenth").click()
    page.get_by_role("button", name="Rename…").click()
    page.get_by_label("New name").fill("share")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#rename-changes")).to_contain_text("{matched: share}")
    page.get_by_role("button", name="Rename", exact=True).click()
    expect(page.get_by_role("button", name="share", exact=True)).to_be_visible()
