from playwright.sync_api import expect

from tests.apps.test_verify_gate import FILES, TABLE
from tests.browser.test_editing import save

EDGES = "total,expected.fee\n19.99,0\n20,4.90\n100,4.90\n100.01,9.90\n"


def test_a_banded_table_goes_from_a_found_hole_to_fully_covered(page, serve_files):
    fees = serve_files({path: data.decode() for path, data in FILES.items()})
    page.goto(fees.url("fees", tab="verify"))
    findings = page.locator("#findings")
    expect(findings).to_contain_text("No row of fees.csv matches total = 20")
    expect(page.locator("#score")).to_contain_text("8 / 10")

    findings.get_by_role("link", name="Open fees.csv:1").click()
    page.get_by_label("total, line 3").fill("[20..100]")
    save(page)
    assert "[20..100]" in fees.files()[TABLE]
    page.locator("#tab-verify").click()
    expect(page.locator("#score")).to_contain_text("10 / 10")

    rows = page.locator("#overlaid .status")
    page.get_by_role("button", name="Find gaps in the tests").click()
    expect(rows).to_have_text(["Covered", "Gaps", "Never matched", "Never matched"])
    fees.put({"rulesets/fees/tests/a.csv": EDGES})
    expect(rows).to_have_text(["Stale"] * 4)
    page.get_by_role("button", name="Find gaps in the tests").click()
    expect(rows).to_have_text(["Covered"] * 4)
    expect(page.locator("#figures")).to_contain_text("Clauses true and false4 of 4")
