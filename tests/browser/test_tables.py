from playwright.sync_api import expect

from tests.browser.test_editing import save
from workbench.core.formats.table_cells import table_bytes

RULES, TABLE = "rulesets/loans/ruleset.yaml", "rulesets/loans/offers.csv"
ROWS = [
    ["Applicant Age", "Risk Category", "Amount", "set.Status", "set.Rate", "Notes"],
    ["[18..65)", '"Medium", "Low"', "{expr: ? <= max(`Applicant Age`, 30) * 1000}", '"Approved"', "{expr: round(0.02 + Amount / 1000000, 3)}", "Standard, by policy"],
    ["< 18", "-", "-", '"Declined"', "{expr: null}", ""],
    ["-", 'not("Low", "")', ">= 50000", '"Referred"', "0.09", "To an underwriter"],
]  # fmt: skip
UNFINISHED = (
    "inputs:\n  Amount: {type: Number}\nrules:\n  - name: offer\n    then:\n      - warn: Later\n"
)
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


def test_a_table_is_made_in_its_step_filled_by_a_paste_and_missed_when_deleted(page, serve_files):
    loans = serve_files({"project.yaml": FILES["project.yaml"], RULES: UNFINISHED})
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(loans.url("loans", rule="offer"))
    page.get_by_label("Step", exact=True).select_option("lookup")
    page.get_by_role("button", name="Make a table").click()
    page.get_by_role("dialog").get_by_label("Name").fill("offers")
    page.get_by_role("button", name="Create table").click()
    page.get_by_role("link", name="Open offers.csv").click()
    page.locator("#unsaved [value=save]").click()

    page.get_by_label("Amount, line 2").click()
    rows = ["Amount\tset.result", *(f"{n}\t{n * 2}" for n in range(60)), "abc\t0"]
    page.evaluate("(text) => navigator.clipboard.writeText(text)", "\r\n".join(rows) + "\r\n")
    page.keyboard.press("Control+v")
    expect(page.get_by_label("set.result, line 4", exact=True)).to_have_value("4")
    save(page)
    assert loans.files()[TABLE] == "\n".join(rows).replace("\t", ",") + "\n"
    assert "lookup: offers.csv" in loans.files()[RULES]

    page.goto(loans.url())
    page.get_by_role("link", name=f"{TABLE}:62").click()
    expect(page.locator("tr[data-opened]").get_by_label("Amount")).to_have_value("abc")

    page.get_by_label("More actions").click()
    page.get_by_role("button", name="Delete offers.csv").click()
    expect(page.get_by_role("dialog")).to_contain_text("offers.csv is used by loans")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    page.locator("[data-problems] li", has_text="no table").get_by_role("link", name="Line").click()
    expect(page.locator(".CodeMirror .is-chosen")).to_contain_text("lookup: offers.csv")
