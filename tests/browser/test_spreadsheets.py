"""A table comes from a spreadsheet, goes back to one, and returns."""

from openpyxl import load_workbook
from playwright.sync_api import expect

from tests.browser.test_importing import drop
from tests.fixtures.shop import SHOP

TABLE = "rulesets/fees/fees.csv"


def test_a_dropped_table_is_edited_in_a_workbook_and_uploaded(page, serve_files, tmp_path):
    (tmp_path / "fees.csv").write_text("Age,Fee,Label\n< 18,0,child\n18+,5,adult\n")
    shop = serve_files(SHOP)
    page.goto(shop.url("shipping"))
    drop(page, tmp_path / "fees.csv")
    dialog = page.get_by_role("dialog", name="Import")
    expect(dialog).to_contain_text("Outputs: Label (String).")
    dialog.get_by_text("How to read spreadsheets").click()
    dialog.get_by_label("Output headings").fill("Fee, Label")
    dialog.get_by_label("Output headings").press("Enter")
    expect(dialog).to_contain_text("Outputs: Fee (Number), Label (String).")
    dialog.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("fees")

    before = shop.files()
    page.goto(shop.url("fees", tab="definition", file=TABLE))
    with page.expect_download() as download:
        page.get_by_role("link", name="Download xlsx").click()
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    book = load_workbook(path)
    book.active.cell(book.active.max_row, 2, 6)
    book.save(path)
    page.get_by_role("button", name="Upload…").click()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").click()
    chooser.value.set_files(path)
    expect(dialog.locator(".diff .added")).to_contain_text(">= 18,6,adult")
    dialog.get_by_role("button", name="Import and replace").click()
    expect(dialog).to_be_hidden()
    assert shop.files() == before | {TABLE: before[TABLE].replace(",5,", ",6,")}
