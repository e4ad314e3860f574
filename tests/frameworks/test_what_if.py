"""What if, with a Python agent on each side."""

import itertools
import json

from tests.fixtures.model_server import model_server
from tests.frameworks.test_processes import PYTHON
from workbench.cli.main import main

AGENT = "from pydantic_ai import Agent\n\nagent = Agent('openai-chat:m', instructions='Help.')\n"
CASE = """\
caseId: two
steps:
  - input: {message: Hello}
  - input: {message: Bye}
    expected: {contains: Bye}
"""


def test_its_model_is_asked_again_only_from_the_changed_message(tmp_path, capsys):
    wordings = itertools.count()
    with model_server(lambda asked: f"{asked.said} {next(wordings)}") as server:
        agent = {"type": "python", "agent": "mine:agent", "python": str(PYTHON), "model": "m"}
        connections = {"m": {"type": "openai", "url": server.url}, "a": agent}
        files = {
            "project.yaml": json.dumps({"name": "p", "connections": connections}),
            "assistants/a/mine.py": AGENT,
            "assistants/a/assistant.yaml": "connection: a",
            "assistants/a/tests/t.yaml": CASE,
        }
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        change = "--message", "Stay", "--step", "2"
        main(["what-if", str(tmp_path), "--case", "two", "--json", *change])
    parting = json.loads(capsys.readouterr().out)["parting"]
    assert [each["text"] for each in parting["shared"]] == ["Hello", "Hello 0"]
    assert [each["text"] for each in parting["modified"]] == ["Stay", "Stay 2"]
    assert len(server.seen) == 3
