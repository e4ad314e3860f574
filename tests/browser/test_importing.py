"""From files that someone already has to a green run."""

import uuid

from playwright.sync_api import expect

from tests.fixtures.parcels import DEARER, MODEL, PARCELS, SHEET, SHEET_FILE
from tests.fixtures.shop import SHOP


def drop(page, *paths):
    """As the desktop does it, so that a folder arrives as one."""
    page.wait_for_load_state()
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for step in "dragEnter", "dragOver", "drop":
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 300, "data": data})


def pick(page, name, data):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").press("Enter")
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": data})


def test_a_dropped_model_runs_green_and_its_table_is_edited(page, serve_files, tmp_path):
    for name, data in (PARCELS | {"<b>sketch.png": b"\x89PNG"}).items():
        (tmp_path / name).write_bytes(data)
    shop = serve_files(SHOP)
    page.goto(shop.url())
    drop(page, tmp_path)
    dialog = page.get_by_role("dialog", name="Import")
    expect(dialog.get_by_role("cell", name="[2..20]")).to_be_visible()
    expect(dialog.locator(".notice.warn")).to_contain_text(f"{tmp_path.name}/<b>sketch.png")
    assert shop.files().keys() == SHOP.keys()

    dialog.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("parcels")
    page.get_by_role("button", name="Run all").click()
    expect(page.locator("#strip")).to_contain_text("2 passed")

    (table,) = (path for path, text in shop.files().items() if "[2..20]" in text)
    page.goto(shop.url("parcels", tab="definition", file=table))
    page.locator(".sheet input[value='31']").fill("32")
    page.get_by_role("button", name="Run all").click()
    expect(page.locator("#strip")).to_contain_text("1 failed")

    (tmp_path / "parcels.dmn").write_bytes(DEARER)
    drop(page, tmp_path / "parcels.dmn")
    expect(dialog.locator(".diff .removed")).to_contain_text("32")
    expect(dialog.locator(".diff .added")).to_contain_text("44")
    expect(dialog.get_by_role("button", name="Import and replace")).to_be_enabled()


def test_picked_cases_go_to_the_open_automation_unless_someone_was_first(page, serve_files):
    shop = serve_files(SHOP)
    page.goto(shop.url("shipping"))
    page.get_by_role("link", name="Import").click()
    pick(page, "more.csv", SHEET)
    expect(page.get_by_label("Sheets of cases go to")).to_have_value("shipping")
    expect(page.get_by_role("cell", name="heavy")).to_be_visible()
    shop.put({SHEET_FILE: "caseId,weight,expected.fee\ntheirs,1,2\n"})
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")

    page.get_by_role("button", name="Preview again").click()
    page.get_by_role("button", name="Import and replace").click()
    expect(page.locator("#tree")).to_contain_text("heavy")


def test_a_new_project_starts_from_a_file_after_two_that_will_not_do(page, server, tmp_path):
    page.goto(server.url)
    page.get_by_role("button", name="New project").first.click()
    page.get_by_role("dialog").get_by_label("Name", exact=False).first.fill(uuid.uuid4().hex)
    page.get_by_label("Import a file").check()
    page.get_by_role("button", name="Create project").click()
    button = page.get_by_role("dialog").get_by_role("button", name="Import", exact=True)
    pick(page, "cut.dmn", MODEL[:400])
    expect(page.get_by_role("alert")).to_contain_text("cut.dmn")
    expect(button).to_be_disabled()
    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(25 * 2**20 + 1)
    drop(page, tmp_path / "huge.csv")
    expect(page.get_by_role("alert")).to_contain_text("up to 25 MB")
    pick(page, "parcels.dmn", MODEL)
    button.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("parcels")


def test_the_preview_says_that_a_word_is_no_number(page, serve_files):
    page.goto(serve_files(SHOP).url())
    page.get_by_role("button", name="Import").click()
    pick(page, "more.csv", b"weight,expected.fee\n2,4\nabc,6\n")
    expect(page.locator("#import .notice.warn")).to_contain_text('"abc" is not a number')
