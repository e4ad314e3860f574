import pytest
from playwright.sync_api import expect

from tests.fixtures.helpdesk import ASSISTANT, helpdesk
from tests.fixtures.loopback import completion, loopback

MORE = {
    "assistants/helper/assistant.yaml": ASSISTANT.replace("[refund]", "[refund, close-account]"),
    "actions/close-account/action.yaml": "tier: irreversible\n",
}


@pytest.fixture
def wish():
    """The call that the model asks for, whatever it is told."""
    return ["refund", {"orderId": "A-17"}]


@pytest.fixture
def desk(serve_files, wish):
    with loopback(lambda seen: completion(calls=[tuple(wish)])) as model:
        yield serve_files(helpdesk(model.url) | MORE)


def test_a_chat_saved_while_it_waits_fails_naming_the_tool_when_the_model_tries_another(
    page, desk, wish
):
    page.goto(desk.url("helper", tab="runner"))
    page.get_by_text("Speaker, context and mocks").click()
    page.get_by_label("Their roles").fill("support")
    page.get_by_role("textbox", name="Message").fill("Refund A-17")
    page.keyboard.press("Enter")
    expect(page.get_by_role("log")).to_contain_text("refund needs approval")

    page.get_by_role("button", name="Save as test").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("try refund and be stopped")
    denials = dialog.get_by_role("group", name="Tools that it must not use")
    expect(denials.get_by_role("checkbox")).to_have_count(1)
    expect(denials.get_by_label("close-account")).to_be_checked()
    dialog.get_by_label("Name of the case").fill("waits")
    dialog.get_by_role("group", name="same inputs").get_by_label("A-17").check()
    dialog.get_by_role("button", name="Save and run").click()
    cause = page.locator("#outcome .cause")
    expect(cause).to_contain_text("Passed")

    # It waits for approval all the same, so the state alone would not tell.
    wish[:] = "close-account", {}
    page.get_by_role("button", name="Run all").click()
    expect(cause).to_contain_text("Failed")
    expect(cause).to_contain_text("close-account")

    wish[:] = "refund", {"orderId": "B-99"}
    page.get_by_role("button", name="Run all").click()
    expect(cause).to_contain_text("B-99")
    expect(cause).to_contain_text("Failed")
