from playwright.sync_api import expect

from tests.fixtures.archive import EXPORT, GIFT_CARDS, with_archive
from tests.fixtures.loopback import loopback
from tests.fixtures.shop import SHOP
from tests.fixtures.transcripts import DAY, as_json, bot, row, user


def as_text(files):
    return {path: data.decode() for path, data in files.items()}


def test_from_an_export_to_a_saved_case(page, serve_files):
    project = serve_files(as_text(with_archive(SHOP)))
    page.goto(project.url())
    page.get_by_role("link", name="Transcripts").click()
    expect(page.get_by_role("heading", name="No conversations yet")).to_be_visible()
    page.get_by_role("button", name="Import files").click()
    export = {"name": "day.json", "mimeType": "application/json", "buffer": EXPORT}
    page.locator("[name=files]").set_input_files(export)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("4 conversations added")).to_be_visible()

    page.get_by_role("link", name="Resolved 1 25%", exact=True).click()
    page.get_by_role("link", name="Where is order A-17?").click()
    expect(page.get_by_text("It left Malmö today.")).to_be_visible()
    expect(page.get_by_text("Called LookupOrder")).to_be_visible()

    page.get_by_role("link", name="Conversations").click()
    page.get_by_role("link", name="Tests", exact=True).click()
    case = page.locator(f"#case-{GIFT_CARDS}")
    case.get_by_role("button", name="Save as test").click()
    case.get_by_role("link", name="Open case").click()
    expect(page.locator("#work")).to_be_visible()
    assert GIFT_CARDS in project.files()["assistants/desk/tests/from-transcripts.yaml"]


def test_a_pull_fills_the_page_by_itself(page, server, serve_files):
    with loopback(lambda seen: {"value": DAY}) as crm:
        project = serve_files(as_text(with_archive(SHOP, crm.url)))
        server.api("PUT", f"projects/{project.name}/secrets/CRM_TOKEN", {"value": "a-long-token"})
        page.goto(f"{project.url()}transcripts")
        page.get_by_role("button", name="Pull from Dataverse").click()
        page.get_by_role("button", name="Pull", exact=True).click()
        expect(page.get_by_text("4 conversations added")).to_be_visible()
        expect(page.get_by_role("link", name="Escalated 1 25%")).to_be_visible()


def test_a_viewer_reads_no_card_number(page, page_of, server, serve_files):
    project, said = serve_files(as_text(with_archive(SHOP))), "Charge 4111 1111 1111 1111 please"
    export = as_json([row("paid", user(said), bot("Done."))]).decode()
    server.api("POST", f"projects/{project.name}/transcripts", {"files": {"day.json": export}})
    server.add_member(project.name, "vera", "viewer")
    for reader, shown in (page, said), (page_of("vera"), "Charge •••••• please"):
        reader.goto(f"{project.url()}transcripts?tab=conversations")
        reader.get_by_role("link", name=shown).click()
        expect(reader.locator(".by-user")).to_contain_text(shown)
    assert "4111" not in reader.content()
