from playwright.sync_api import expect

from tests.browser.test_editing import save
from workbench.core.formats.table_writing import table_bytes

RULES, TABLE = "rulesets/loans/ruleset.yaml", "rulesets/loans/offers.csv"
ROWS = [
    ["Applicant Age", "Risk Category", "Amount", "set.Status", "set.Rate", "Notes"],
    ["[18..65)", '"Medium", "Low"', "{expr: ? <= max(`Applicant Age`, 30) * 1000}", '"Approved"', "{expr: round(0.02 + Amount / 1000000, 3)}", "Standard, by policy"],
    ["< 18", "-", "-", '"Declined"', "{expr: null}", ""],
    ["-", 'not("Low", "")', ">= 50000", '"Referred"', "0.09", "To an underwriter"],
]  # fmt: skip
FILES = {
    "project.yaml": "format: 1\nname: loans\n",
    RULES: """inputs:
  Applicant Age: {type: Number}
  Risk Category: {type: String}
  Amount: {type: Number}
rules:
  - name: offer
    then:
      - lookup: offers.csv
        hit: priority
        order: {Status: [Declined, Referred, Approved]}
        into: Offer
        default: {Status: Referred, Rate: 0}
""",
    TABLE: table_bytes(ROWS).decode(),
}


def test_a_decision_table_is_edited_as_a_grid_and_its_policy_in_the_rule(page, serve_files):
    loans = serve_files(FILES)
    page.goto(loans.url("loans", tab="definition", file=TABLE))
    expect(page.get_by_label("Risk Category, line 2")).to_have_value('"Medium", "Low"')
    expect(page.locator(".sheet-foot")).to_contain_text("Declined › Referred › Approved")
    page.get_by_label("set.Rate, line 4").fill("{expr: min(0.09, 1)}")
    save(page)
    assert loans.files()[TABLE] == FILES[TABLE].replace("0.09", '"{expr: min(0.09, 1)}"')

    page.locator(".sheet-foot").get_by_role("link", name="offer").click()
    expect(page.get_by_label("Values, highest first")).to_have_value("Declined, Referred, Approved")
    page.get_by_label("Rows to use").select_option("collect")
    page.get_by_label("Aggregate", exact=True).select_option("count")
    save(page)
    assert loans.files()[RULES] == FILES[RULES].replace("priority", "collect").replace(
        "order: {Status: [Declined, Referred, Approved]}", "aggregate: count"
    )
    page.get_by_label("Rows to use").select_option("output-order")
    page.get_by_label("Output", exact=True).fill("Status")
    page.get_by_label("Values, highest first").fill("Approved, Referred, Declined")
    save(page)
    assert "Status: [Approved, Referred, Declined]" in loans.files()[RULES]
    assert "aggregate" not in loans.files()[RULES]
