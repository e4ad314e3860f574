"""What a new assistant and its files begin as."""

import json
from pathlib import PurePosixPath

from workbench.core.yaml import rendering
from workbench.core.yaml.tree import Bare, Tree

AGENT = "agent.py"
INSTRUCTIONS = "Answer briefly. Never say that you did what no tool did."

_PYTHON = """\
import json
import sys


def send(**line):
    print(json.dumps(line), flush=True)


# Each line is a turn: {message, actor, context, now, tools}. To use a tool, send(call=name,
# inputs={...}) and read the next line, which has its outputs or its error.
for line in sys.stdin:
    turn = json.loads(line)
    send(reply=f"You said: {turn['message']}")
"""
_CASE: dict[str, Tree] = {
    "caseId": "answers-a-greeting",
    "input": {"message": "Hello"},
    "expected": {"minLength": Bare("1")},
}


def starter_files(command: list[str]) -> dict[str, str]:
    """By their paths inside the assistant's folder. `command` is what its connection starts."""
    files = {"tests/cases.yaml": rendering.block(_CASE, 0) + "\n"}
    return files | ({AGENT: _PYTHON} if AGENT in command else {})


def first_text(path: str) -> str:
    """Of a file at that path inside an assistant's folder."""
    key = PurePosixPath(path).stem
    title = key.replace("-", " ").replace("_", " ").capitalize()
    if path.startswith("knowledge/"):
        return f"# {title}\n"
    if path.startswith("evidence/"):
        evidence = {
            "key": key,
            "title": title,
            "when": "The situation that this is about",
            "expectedBehavior": "What the assistant does then",
        }
        return json.dumps(evidence, indent=2) + "\n"
    return _PYTHON if path == AGENT else ""
