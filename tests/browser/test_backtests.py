import csv
import re
import uuid

from playwright.sync_api import expect

from tests.fixtures.lender import LOANS, RULES, STRICTER, history_csv

PHONE = {"width": 390, "height": 800}
HEADLINE = "200 of 2,001 rows (10%) are treated differently, and 1 cannot be told."
HISTORY = history_csv(2000) + b"B-1,plenty,700,north,b@example.com,pin\n"
DROP = """(zone, [name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  for (const type of ["dragover", "drop"]) {
    zone.dispatchEvent(new DragEvent(type, { dataTransfer, bubbles: true, cancelable: true }));
  }
}"""


def ask(server, method, path, body=None):
    status, answer = server.api(method, path, body)
    assert status < 300, answer
    return answer


def stricter(project, to=STRICTER[2]):
    project.put({RULES: LOANS[RULES].replace(STRICTER[1], to).decode()})


def released(server, serve_files):
    """The lender with release 1 in dev and a stricter draft, and its rule set's id."""
    project = serve_files(LOANS)
    at = f"projects/{project.name}"
    [loan] = ask(server, "GET", f"{at}/automations")["results"]
    ask(server, "PATCH", at, {"requireTests": False})
    ask(server, "POST", f"automations/{loan['id']}/versions", {})
    ask(server, "POST", f"{at}/releases", {})
    ask(server, "POST", f"{at}/releases/1/promote", {"environment": "dev"})
    stricter(project)
    return project, loan["id"]


def upload(page, data, name="history.csv"):
    page.get_by_label("Choose a file").set_input_files(
        {"name": name, "mimeType": "text/csv", "buffer": data}
    )


def tables_of(page):
    return [each.split() for each in page.locator("[data-figures] table").all_text_contents()]


def test_a_dataset_leads_to_a_row_and_its_test_and_a_reviewer_sees_the_same_figures(
    server, serve_files, page, page_of
):
    project, loan = released(server, serve_files)
    page.goto(project.url("loan", panel="whatif"))
    page.get_by_label("A dataset").check()
    upload(page, HISTORY)
    expect(page.get_by_role("radio", name="history.csv")).to_be_checked()
    page.get_by_label("Split by").select_option("region")
    page.get_by_role("button", name="Back-test").click()
    expect(page.locator(".headline.warn")).to_have_text(HEADLINE)
    expect(page.locator(".sums").first).to_contain_text("−399,400")
    figures = tables_of(page)

    reviewer = f"reviewer-{uuid.uuid4().hex[:8]}"
    server.add_member(project.name, reviewer, "reviewer")
    review = ask(server, "POST", f"automations/{loan}/reviews", {})["id"]
    phone = page_of(reviewer, viewport=PHONE)
    phone.goto(f"{server.url}/reviews/{review}")
    expect(phone.locator(".headline")).to_have_text(HEADLINE)
    assert tables_of(phone) == figures
    assert phone.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    expect(phone.locator("[data-figures] a")).to_have_count(0)
    phone.get_by_role("link", name="Open the back-test").click()
    expect(phone.locator("main")).to_contain_text("Only editors and owners read")

    page.get_by_role("link", name="Open", exact=True).click()
    expect(page.get_by_role("region", name="cannot be told")).to_contain_text("plenty")
    with page.expect_download() as download:
        page.get_by_role("link", name="Changed rows as CSV").click()
    assert len(list(csv.DictReader(download.value.path().read_text().splitlines()))) == 201

    page.locator(".matrix").first.get_by_role("link", name="200", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("from approve to decline")
    page.get_by_role("link", name="A-12 line").click()
    expect(page.locator(".flips tbody tr").first).to_have_text('decision"approve""decline"')
    before, after = page.locator("#parting .firing").all()
    expect(before).to_contain_text(re.compile("low-score.*Not matched", re.S))
    expect(after).to_contain_text(re.compile("low-score.*Matched", re.S))
    expect(page.locator("#traces .trace")).to_have_count(2)
    page.get_by_role("button", name="Save as test").click()
    page.get_by_label("Name of the case").fill("six-hundred-is-declined")
    page.get_by_role("button", name="Save and run").click()
    expect(page.locator(".cause")).to_contain_text("Passed")
    assert "{key: decision, equals: decline}" in project.files()["rulesets/loan/tests/saved.yaml"]


def test_a_file_is_dropped_a_result_goes_stale_and_the_dataset_is_deleted(serve_files, page):
    project = serve_files(LOANS)
    stricter(project)
    page.goto(project.url("loan", panel="whatif", over="dataset"))
    upload(page, b"", "empty.csv")
    expect(page.locator("#backtest-fault")).to_contain_text("empty.csv")
    page.locator("#dataset-upload").evaluate(DROP, ["year.csv", history_csv(20).decode()])
    expect(page.get_by_role("radio", name="year.csv")).to_be_checked()
    expect(page.locator("dialog[open], #backtest-fault")).to_have_count(0)
    page.get_by_role("button", name="Back-test").click()
    expect(page.locator(".headline")).to_contain_text("2 of 20 rows")

    stricter(project, b"lessThan: 700")
    page.locator("#stale-backtest").get_by_role("button", name="Run again").click()
    expect(page.locator(".headline")).to_contain_text("4 of 20 rows")
    expect(page.locator("#stale-backtest")).to_have_count(0)

    page.get_by_role("button", name="Delete year.csv").click()
    page.locator("#confirm").get_by_role("button", name="Delete").click()
    expect(page.locator("#whatif-dataset")).to_contain_text("Upload past inputs")
    expect(page.locator(".headline")).to_have_count(0)
