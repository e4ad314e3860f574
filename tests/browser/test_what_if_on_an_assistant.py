import pytest
from playwright.sync_api import expect

from tests.fixtures.helpdesk import helpdesk
from tests.fixtures.model_server import model_server

CASE = """\
caseId: asks-twice
steps:
  - input: {message: Hello}
  - input: {message: "Refund A-17, <b>now</b>", actor: {roles: [support]}}
    approvals: [{value: true}]
    expected: {usedTool: refund}
"""


def decide(asked):
    if asked.said == "Hello":
        return "Good day."
    if "Never refund" in asked.body["messages"][0]["content"]:
        return "I cannot refund that."
    return "It is refunded." if asked.results else [("refund", {"orderId": "A-17"})]


@pytest.fixture
def served_model():
    with model_server(decide) as server:
        yield server


def test_changed_instructions_part_the_conversations_and_are_kept(page, serve_files, served_model):
    desk = serve_files(helpdesk(served_model.url, CASE))
    page.goto(desk.url("helper", tab="tests", case="asks-twice", panel="whatif"))
    panel, found = page.locator("#panel-whatif"), page.locator("#comparison")
    panel.get_by_role("button", name="Compare").click()
    expect(found).to_contain_text("The conversations are the same.")
    assert len(served_model.seen) == 3

    expect(panel.get_by_label("Instructions")).to_have_value("Help customers.")
    panel.get_by_label("Instructions").fill("Help customers.\nNever refund.")
    panel.get_by_role("button", name="Compare").click()
    expect(found).to_contain_text("They part in turn 2")
    expect(found.locator("[data-side=modified] .first-difference")).to_contain_text("I cannot")
    expect(found.locator("[data-side=baseline]")).to_contain_text("It is refunded.")
    expect(found.get_by_text("Refund A-17, <b>now</b>")).to_be_hidden()
    found.get_by_text("The same until here").click()
    expect(found.get_by_text("Refund A-17, <b>now</b>")).to_be_visible()
    expect(found.get_by_role("row", name="The case")).to_contain_text("Failed", ignore_case=True)
    assert "Never refund" not in desk.files()["assistants/helper/assistant.yaml"]

    asked = len(served_model.seen)
    for kind, name in ("variant", "stern"), ("test", "refuses"):
        found.get_by_role("button", name=f"Save as {kind}").click()
        dialog = page.get_by_role("dialog")
        dialog.get_by_role("textbox").fill(name)
        dialog.get_by_role("button", name="Save").click()
        expect(dialog).to_be_hidden()
    files = desk.files()
    assert "stern:" in files["assistants/helper/assistant.yaml"]
    assert "Never refund." in files["assistants/helper/assistant.yaml"]
    assert "caseId: refuses" in files["assistants/helper/tests/saved.yaml"]
    assert len(served_model.seen) == asked

    page.reload()
    panel.get_by_role("combobox", name="Variant").select_option("stern")
    panel.get_by_role("button", name="Compare").click()
    expect(found.locator("[data-side=modified]")).to_contain_text("I cannot refund that.")


def test_the_examples_recorded_case_shows_its_conversation_with_no_key(page, project):
    case, said = "a-model-refunds-once-it-is-approved", "Refund 80 euros for order A-1042."
    for button in "Run case", "Run all":
        page.goto(project.url("support", tab="tests", case=case))
        link = page.locator("#panel-result .toolbar a")
        before = link.get_attribute("href") if link.count() else ""
        page.get_by_role("button", name=button).first.click()
        expect(link).not_to_have_attribute("href", before)
        expect(page.locator("#outcome .cause")).to_contain_text("Passed")
        expect(page.locator("#outcome .said")).to_contain_text(said)
    reply = page.locator("#outcome .reply").inner_text()

    page.get_by_role("tab", name="What if").click()
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.locator("#comparison")).to_contain_text("The conversations are the same.")
    page.get_by_label("Instructions").fill("Be brief.")
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.locator("#comparison")).to_contain_text("none could be asked")

    page.get_by_role("link", name="Runner").click()
    page.get_by_role("button", name="Play the recording").click()
    expect(page.get_by_role("log").locator(".reply")).to_have_text(reply)
