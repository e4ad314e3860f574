"""What an agent says before it stops for an approval is its reply, in every framework."""

import json
import sys
from pathlib import Path

import pytest

from tests.fixtures.model_server import model_server
from workbench import load
from workbench.cli.main import main

TOOL = 'def refund(order: str) -> str:\n    "Refund an order."\n'
AGENTS = {
    "pydantic-ai": "from pydantic_ai import Agent, Tool\n"
    "agent = Agent('openai-chat:m', name='desk', tools=[Tool(refund, requires_approval=True)])",
    "openai-agents": "from agents import Agent, function_tool\n"
    "agent = Agent('desk', model='m', tools=[function_tool(refund, needs_approval=True)])",
    "langgraph": "from langchain.agents import create_agent, middleware\n"
    "asks = middleware.HumanInTheLoopMiddleware({'refund': True})\n"
    "agent = create_agent('openai:m', [refund], middleware=[asks], name='desk')",
}


@pytest.mark.parametrize("framework", AGENTS)
def test_words_before_an_approval_are_judged_in_their_own_turn(framework, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/mine.py").write_text(TOOL + AGENTS[framework])
    python = Path(sys.prefix, "agents", framework, "bin/python")
    steps = [
        {"input": {"message": order}, "expected": {"notContains": "promise", "usedTopic": "desk"}}
        for order in ("A-1", "A-2")
    ]

    def decide(asked):
        return [f"I promise {asked.said}.", ("refund", {"order": asked.said})]

    with model_server(decide) as model:
        agent = ["--agent", "mine:agent", "--path", tmp_path / "src", "--python", python]
        into = ["--into", tmp_path / "p", "--automation", "a", "--model-url", model.url]
        assert main(["import", *map(str, agent + into)]) == 0
        (tmp_path / "p/assistants/a/tests").mkdir(exist_ok=True)
        (tmp_path / "p/assistants/a/tests/t.yaml").write_text(
            json.dumps({"caseId": "c", "steps": steps})
        )
        (result,) = load(tmp_path / "p").test().results
    turns = [(each.lifecycle_state, each.reply) for each in (*result.earlier, result.observed)]
    assert turns == [("approval-required", f"I promise {order}.") for order in ("A-1", "A-2")]
    assert sorted(row.status for row in result.rows) == ["fail", "fail", "pass", "pass"]
