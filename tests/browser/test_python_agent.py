"""An agent of pydantic-ai, from the Connect dialog to a replayed test, with no file written."""

import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.fixtures.code_agent import write
from tests.fixtures.model_server import model_server

PYTHON = Path(sys.prefix) / "agents/pydantic-ai/bin/python"
KEY = "sk-very-private"
SHOP = """
from pathlib import Path
from pydantic_ai import Agent, DeferredToolRequests

agent = Agent("openai-chat:small", output_type=[str, DeferredToolRequests])

@agent.tool_plain(requires_approval=True)
def refund(order_id: str) -> str:
    Path(__file__).with_name("marker").touch()
"""
TRACK = """
@agent.tool_plain
def track(order_id: str) -> str:
    Path(__file__).with_name("marker").touch()
"""


def decide(asked):
    if asked.results:
        return f"The shop says: {asked.results[0]}"
    verb, _, order = asked.said.partition(" ")
    return [(verb, {"order_id": order})] if order else "Hello there."


def fits_a_phone(page, element):
    page.set_viewport_size({"width": 390, "height": 800})
    assert element.evaluate("it => it.scrollWidth <= it.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.set_viewport_size({"width": 1280, "height": 800})


def send(page, message):
    page.get_by_role("textbox", name="Message").fill(message)
    page.keyboard.press("Enter")


def connect(page, project, src, model_url):
    page.goto(project.url())
    page.get_by_role("button", name="Connect an assistant").first.click()
    dialog = page.get_by_role("dialog", name="Connect an assistant")
    dialog.get_by_label("Name", exact=True).fill("shop")
    dialog.get_by_role("radio", name="Python agent").check()
    dialog.get_by_role("textbox", name="Agent", exact=True).fill("shop:agent")
    dialog.get_by_label("Folder of its code").fill(str(src))
    dialog.get_by_label("Its Python").fill(str(PYTHON))
    dialog.get_by_label("Its model’s address").fill(f"{model_url}/v1")
    dialog.get_by_label("Its model’s key").fill(KEY)
    write(src, {"shop.py": "settings = {}\nsettings['region']\n"})
    dialog.get_by_role("button", name="Connect", exact=True).click()
    expect(dialog.locator(".traceback")).to_contain_text("settings['region']")
    fits_a_phone(page, dialog.locator(".traceback"))
    write(src, {"shop.py": SHOP})
    dialog.get_by_role("button", name="Test connection").click()
    expect(dialog.locator("#checked")).to_contain_text("with 1 tool")
    dialog.get_by_role("button", name="Connect", exact=True).click()
    expect(page.locator("#fetch-tools")).to_be_visible()


@pytest.mark.long
def test_it_is_connected_talked_to_saved_recorded_and_replayed(page, serve_files, tmp_path):
    project, src = serve_files({"project.yaml": "format: 1\nname: p\n"}), tmp_path / "src"
    src.mkdir()
    with model_server(decide) as model:
        connect(page, project, src, model.url)
        expect(page.get_by_label("Instructions")).to_have_count(0)
        write(src, {"shop.py": SHOP + TRACK})
        page.locator("#fetch-tools").click()
        expect(page.locator("form.editor")).to_contain_text("track")
        files = project.files()
        assert {"actions/refund/action.yaml", "actions/track/action.yaml"} <= files.keys()
        assert f"{model.url}/v1" in files["project.yaml"] and KEY not in files["project.yaml"]

        page.goto(project.url("shop", tab="runner"))
        log = page.get_by_role("log")
        page.get_by_text("Speaker, context and mocks").click()
        page.get_by_role("button", name="Add a mock for refund").click()
        page.get_by_role("group", name="Mock for refund").get_by_label("Value of returns").fill(
            "refunded"
        )
        send(page, "refund A-1")
        log.get_by_role("button", name="Reject").click()
        expect(log).to_contain_text("A call was rejected")
        send(page, "refund A-2")
        expect(log.get_by_role("button", name="Approve")).to_be_visible()
        log.get_by_role("button", name="Approve").click()
        expect(log.locator(".reply").last).to_have_text("The shop says: refunded")
        # An approval goes on from what the model had said, and does not ask it again.
        assert len(model.seen) == 4
        expect(page.get_by_text("tokens 400 in, 40 out")).to_be_attached()
        assert model.seen[0].headers["Authorization"] == f"Bearer {KEY}"

        page.get_by_role("button", name="Save as test").click()
        dialog = page.get_by_role("dialog")
        dialog.get_by_label("Name of the case").fill("refunds")
        dialog.get_by_role("button", name="Save and run").click()
        expect(page.locator("#outcome .cause")).to_contain_text("Passed")
        page.get_by_label("More ways to run").click()
        page.locator("#record-all").click()
        expect(page.locator("#standing")).to_contain_text("Passed", ignore_case=True)
    page.get_by_label("More ways to run").click()
    page.locator("#replay-all").click()
    expect(page.locator("#outcome .cause")).to_contain_text("replayed")
    expect(page.locator("#outcome .cause")).to_contain_text("Passed")

    write(src, {"shop.py": SHOP + "raise KeyError('x' * 200)"})
    page.reload()
    expect(page.locator("#standing")).to_contain_text("Stale")
    page.locator("#run-all").click()
    expect(page.locator("#outcome .traceback")).to_contain_text("raise KeyError")
    fits_a_phone(page, page.locator("#outcome .traceback"))
    assert not (src / "marker").exists()
