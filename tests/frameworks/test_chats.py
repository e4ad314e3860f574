"""A chat on the server with each framework's agent, through its approval and on."""

import json
import sys
from pathlib import Path

import pytest

from tests.fixtures.model_server import model_server
from tests.frameworks.test_waiting import AGENTS, TOOL


def decide(asked):
    if asked.results:
        return f"The shop says: {asked.results[0]}"
    return [("refund", {"order": asked.said})] if asked.said.startswith("A-") else "Goodbye."


@pytest.mark.long
@pytest.mark.parametrize("framework", ["openai-agents", "langgraph"])
def test_an_approval_goes_on_from_where_it_waited(framework, server, tmp_path):
    marker = tmp_path / "marker"
    python = Path(sys.prefix, "agents", framework, "bin/python")
    agent = {"type": "python", "agent": "mine:agent", "python": str(python), "model": "m"}
    with model_server(decide) as model:
        connections = {"m": {"type": "openai", "url": model.url}, "a": agent}
        files = {
            "project.yaml": json.dumps({"name": "p", "connections": connections}),
            "assistants/a/assistant.yaml": "{connection: a, tools: [refund]}",
            "assistants/a/mine.py": f"{TOOL}    open({str(marker)!r}, 'w')\n{AGENTS[framework]}",
            "actions/refund/action.yaml": "{tier: soft, inputs: {order: {type: String}}}",
        }
        _, listed = server.api("GET", f"projects/{server.new_project(files)}/automations")
        (assistant,) = (each["id"] for each in listed["results"] if each["name"] == "a")
        mocks = [{"action": "refund", "outputs": {"status": "refunded"}}]
        status, chat = server.api("POST", f"automations/{assistant}/chats", {"mocks": mocks})
        assert status == 201, chat

        def say(**turn):
            status, taken = server.api("POST", f"chats/{chat['id']}/turns", turn)
            assert status == 200 and "error" not in taken, taken
            return taken["observed"]

        def answer(approve):
            return say(approvals=[{"when": {"capability": "refund"}, "value": approve}])

        assert say(message="A-1")["lifecycleState"] == "approval-required"
        assert answer(False)["lifecycleState"] == "rejected"
        assert say(message="A-2")["lifecycleState"] == "approval-required"
        assert "refunded" in answer(True)["reply"]
        assert say(message="Thanks")["reply"] == "Goodbye."
    assert len(model.seen) == 5 and not marker.exists()
    assert all(each in json.dumps(model.seen[-1].json) for each in ("A-1", "A-2", "refunded"))
