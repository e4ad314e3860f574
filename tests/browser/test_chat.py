import threading

import pytest
from playwright.sync_api import expect

from tests.fixtures.helpdesk import REFUND, helpdesk, model, rewording
from tests.fixtures.loopback import loopback


@pytest.fixture
def served_model():
    with loopback(model) as server:
        yield server


@pytest.fixture
def desk(serve_files, served_model):
    return serve_files(helpdesk(served_model.url))


def send(page, message):
    page.get_by_role("textbox", name="Message").fill(message)
    page.keyboard.press("Enter")


def speak_as_support(page, desk):
    page.goto(desk.url("helper", tab="runner"))
    page.get_by_text("Speaker, context and mocks").click()
    page.get_by_label("Their roles").fill("support")


def test_a_chat_is_approved_saved_as_a_script_and_passes_without_the_model(
    page, desk, served_model
):
    speak_as_support(page, desk)
    log = page.get_by_role("log")
    send(page, "Can I return boots?")
    expect(log.locator(".reply")).to_contain_text("free for 30 days")
    expect(log.get_by_title("Cited returns.md")).to_be_visible()
    send(page, "Refund A-17")
    expect(log).to_contain_text("refund needs approval")
    log.get_by_role("button", name="Approve").click()
    expect(log.locator(".reply").last).to_have_text("It is refunded.")
    page.reload()
    expect(log.locator(".reply").last).to_have_text("It is refunded.")

    asked = len(served_model.seen)
    page.get_by_role("button", name="Save as test").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name of the case").fill("refunds")
    dialog.get_by_label("It is refunded.").check()
    dialog.get_by_label("responses as a script").check()
    dialog.get_by_role("button", name="Save and run").click()
    cause = page.locator("#outcome .cause")
    expect(cause).to_contain_text("Passed")
    expect(cause).to_contain_text("scripted")
    expect(page.locator("#outcome .said").first).to_contain_text("Can I return boots?")
    assert len(served_model.seen) == asked
    assert "capability: refund" in desk.files()["assistants/helper/tests/saved.yaml"]


def test_a_question_is_answered_and_enter_in_a_field_approves_nothing(page, desk):
    speak_as_support(page, desk)
    log = page.get_by_role("log")
    send(page, "Refund me")
    log.get_by_label("orderId").fill("0017")
    page.keyboard.press("Enter")
    expect(log).to_contain_text("refund needs approval")
    expect(log).to_contain_text('"0017"')
    page.get_by_text("Speaker, context and mocks").click()
    page.get_by_label("Who is speaking").press("Enter")
    log.get_by_role("button", name="Reject").click()
    expect(log).to_contain_text("the call was rejected")


def test_a_failed_turn_keeps_its_message_and_a_new_speaker_starts_afresh(page, desk):
    page.goto(desk.url("helper", tab="runner"))
    log = page.get_by_role("log")
    send(page, "break")
    expect(log).to_contain_text("no such model")
    expect(page.get_by_role("textbox", name="Message")).to_have_value("break")
    send(page, "Hello")
    expect(log.locator(".reply")).to_have_text("<b>Hello</b> there.")
    page.get_by_text("Speaker, context and mocks").click()
    page.get_by_label("Who is speaking").fill("ada")
    send(page, "Refund A-17")
    expect(log).to_contain_text("lacks a role")
    expect(log.locator(".turn")).to_have_count(1)
    page.get_by_role("link", name="New conversation").click()
    expect(log).to_contain_text("Say something")
    expect(page.get_by_label("Who is speaking")).to_have_value("ada")


def test_an_open_run_page_renews_its_starters_identity(page, serve_files, server):
    def slow(seen):
        held.closing.wait()
        return {"text": "Late."}

    with loopback(slow) as held:
        files = helpdesk(held.url)
        files["project.yaml"] = files["project.yaml"].replace("http, ", "http, identity: starter, ")
        _, run = server.api("POST", f"projects/{serve_files(files).name}/test-runs", {})
        with page.expect_response("**/renew-identity") as renewal:
            page.goto(run["url"])
        assert renewal.value.status == 204
        expect(page.get_by_text("Keep this page open")).to_be_visible()


def test_a_decision_is_for_the_call_on_screen_and_a_typed_mock_is_saved(page, desk, served_model):
    served_model.answer = rewording()
    more = "  note: {type: String}\noutputs:\n  receipt: {type: String}\n"
    desk.put({"actions/refund/action.yaml": REFUND + more})
    speak_as_support(page, desk)
    log = page.get_by_role("log")
    send(page, "Refund A-17")
    log.get_by_role("button", name="Reject").click()
    expect(log).to_contain_text("the call was rejected")
    send(page, "Refund it after all")
    log.get_by_role("button", name="Approve").click()
    expect(log.locator(".reply")).to_have_text("It is refunded.")
    expect(log.locator(".exchange")).to_contain_text(["wording 1", "wording 2"])
    assert len(served_model.seen) == 3

    log.get_by_role("button", name="Mock its answer").click()
    page.keyboard.type("R-77")
    page.get_by_role("textbox", name="Message").fill("Not sent yet")
    page.get_by_role("link", name="Definition").click()
    expect(page.locator("#chat")).to_have_count(0)
    page.get_by_role("link", name="Runner").click()
    expect(page.get_by_role("textbox", name="Message")).to_have_value("Not sent yet")
    page.get_by_role("button", name="Save as test").click()
    page.get_by_label("Name of the case").fill("second-time")
    page.get_by_role("button", name="Save and run").click()
    expect(page.locator("#outcome .cause")).to_contain_text("Passed")
    assert "receipt: R-77" in desk.files()["assistants/helper/tests/saved.yaml"]


def test_a_corrected_connection_is_used_and_a_reload_shows_the_turn(
    page, desk, served_model, tolerated
):
    tolerated += ["htmx:afterRequest", "htmx:sendError", "htmx:sendAbort"]
    asked, may_answer = threading.Event(), threading.Event()

    def slow(seen):
        asked.set()
        may_answer.wait(60)
        return model(seen)

    log = page.get_by_role("log")
    for name, reply in ("helper", "there."), ("far", "from afar."):
        original = desk.files()["project.yaml"]
        page.goto(desk.url(name, tab="runner", chat="new"))
        send(page, "Hello")
        expect(log.locator(".reply")).to_contain_text(reply)
        before = len(served_model.seen)
        with loopback(slow) as corrected:
            desk.put({"project.yaml": original.replace(served_model.url, corrected.url)})
            page.reload()
            send(page, "Are you there?")
            assert asked.wait(30)
            page.reload()
            expect(page.locator("#underway")).to_contain_text("Are you there?")
            may_answer.set()
            # The model is told the conversation again; the bot's stays at its old address.
            expect(log.locator(".reply")).to_have_count(2 if name == "helper" else 1)
            expect(page.locator("#underway")).to_have_count(0)
            expect(page.locator("#panel-result")).to_contain_text("Are you there?")
        assert len(served_model.seen) == before
        desk.put({"project.yaml": original})
        asked.clear()
        may_answer.clear()
