from playwright.sync_api import expect

from tests.fixtures.helpdesk import helpdesk
from tests.fixtures.loopback import completion, loopback

KEY = "sk-very-private"


def test_an_assistant_is_connected_once_its_connection_works(page, server):
    def answer(seen):
        is_right = seen.headers.get("Authorization") == f"Bearer {KEY}"
        return completion("ready") if is_right else (401, {"error": {"message": "Wrong key"}})

    page.goto(server.url)
    page.get_by_role("button", name="New project").first.click()
    page.get_by_role("dialog").get_by_label("Name").fill("bots")
    page.get_by_role("radio", name="Connect an assistant").check()
    page.get_by_role("button", name="Create project").click()
    dialog = page.get_by_role("dialog", name="Connect an assistant")
    dialog.get_by_label("Name", exact=True).fill("helper")
    dialog.get_by_role("radio", name="Direct Line").check()
    expect(dialog).to_contain_text("Its tools are real")
    dialog.get_by_role("radio", name="A model server").check()
    with loopback(answer) as model:
        dialog.get_by_label("Model", exact=True).fill("small")
        dialog.get_by_label("Address").fill(model.url)
        dialog.get_by_role("button", name="Test connection").click()
        expect(dialog.locator("#checked")).to_contain_text("401")
        dialog.get_by_label("API key").fill(KEY)
        expect(dialog.locator("#checked")).to_be_empty()
        dialog.get_by_role("button", name="Test connection").click()
        expect(dialog.locator("#checked")).to_contain_text("It works")
    dialog.get_by_role("button", name="Connect", exact=True).click()
    expect(page.get_by_label("Instructions")).to_be_visible()
    written = server.api("GET", "projects/bots/files")[1]["files"]["project.yaml"]
    assert "${HELPER_KEY}" in written and KEY not in written


def test_a_scripted_case_is_written_without_yaml(page, serve_files):
    project = serve_files(helpdesk("http://127.0.0.1"))
    page.goto(project.url("helper", tab="tests", new=1))
    form = page.locator("form.editor")
    form.get_by_label("Name", exact=True).fill("waves")
    form.get_by_label("What the user says").fill("Hi")
    form.get_by_role("button", name="Add Reply", exact=True).click()
    form.get_by_label("Reply", exact=True).fill("Hello, you.")
    form.get_by_text("About the reply").click()
    form.get_by_role("button", name="Reply contains", exact=True).click()
    form.get_by_label("Reply contains", exact=True).fill("hello")
    page.keyboard.press("Control+s")
    expect(form.locator(".editor-title")).to_have_text("waves")
    page.locator("#run-all").click()
    expect(page.get_by_text("2 passed").first).to_be_visible()


def test_reviewing_evidence_keeps_unsaved_edits(page, project):
    page.goto(project.url("support", tab="definition"))
    page.get_by_label("Instructions").fill("Be brief.")
    evidence = page.locator(".evidence").first
    evidence.get_by_role("button", name="Disable").click()
    expect(evidence.locator(".badge")).to_have_text("disabled")
    evidence.get_by_role("button", name="Promote").click()
    expect(evidence.locator(".badge")).to_have_text("active")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#save-draft")).to_have_text("Saved", use_inner_text=True)
    assert "Be brief." in project.files()["assistants/support/assistant.yaml"]


def test_an_assistants_invariant_is_written_from_its_safety_tab(page, serve_files):
    project = serve_files(helpdesk("http://127.0.0.1"))
    page.goto(project.url("helper", tab="safety"))
    page.get_by_role("link", name="Add an invariant").first.click()
    invariants = page.get_by_role("region", name="Invariants")
    invariants.get_by_label("Name", exact=True).fill("never-refunds")
    invariants.get_by_role("button", name="Action is not called").click()
    invariants.get_by_label("Action is not called", exact=True).select_option("refund")
    page.keyboard.press("Control+s")
    expect(page.locator("[data-editor]:not([data-dirty], [aria-busy])")).to_be_visible()
    page.locator("#tab-safety").click()
    expect(page.locator("#invariant-checks .sentence")).to_have_text(
        "Always, refund is not called."
    )
