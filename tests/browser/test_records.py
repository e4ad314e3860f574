from playwright.sync_api import expect

from tests.fixtures.library_loans import case, lend, library, same_as_after


def test_a_difference_in_records_is_shown_field_by_field(page, server, serve_files):
    files = library(case([lend("b3")], same_as_after(lend("b1"))))
    project = serve_files({path: data.decode() for path, data in files.items()})
    _, listed = server.api("GET", f"projects/{project.name}/automations")
    desk = next(each["id"] for each in listed["results"] if each["name"] == "desk")
    server.api("POST", f"automations/{desk}/test-runs", {})
    page.goto(project.url("desk", tab="tests", case="c"))
    fields = page.locator("#panel-result .differences > div")
    expect(fields).to_have_count(4)
    expect(fields.first).to_contain_text("books.b1.copies")
    expect(fields.first.locator("dd")).to_have_text(["0", "1"])
