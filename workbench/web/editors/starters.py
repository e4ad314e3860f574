"""What a new action, a new assistant and their new files begin as."""

import json
from pathlib import PurePosixPath

from workbench.core.connections import Role, plays
from workbench.core.model.definitions import Tier
from workbench.core.model.project import ParsedProject
from workbench.core.yaml import rendering
from workbench.core.yaml.tree import TRUE, Bare, Tree

COMMAND = ("python3", "main.py")
SIMULATOR = ("python3", "simulator.py")

_SIMULATOR_SCRIPT = """\
from casewright_simulator import Refused, serve


def simulate(action, inputs, records, now):
    # Each collection is a dict by id. Change a record in place to write it.
    order = records["orders"].get(inputs.get("orderId"))
    if order is None:
        raise Refused("There is no such order.")
    return order


serve(simulate)
"""
_ACTION_SCRIPT = """\
import json
import sys

# The inputs arrive as JSON on stdin. The current folder is a scratch folder.
inputs = json.load(sys.stdin)

# One JSON object on stdout is the outputs. Print anything else to stderr.
print(json.dumps({"greeting": f"Hello, {inputs.get('name', 'world')}"}))
"""
_ACTION_CASE = """\
caseId: greets-by-name
input:
  context: {name: Ada}
expected:
  exitCode: 0
  assertions:
    - {key: greeting, equals: "Hello, Ada"}
"""
AGENT = "agent.py"
INSTRUCTIONS = "Answer briefly. Never say that you did what no tool did."

_AGENT_SCRIPT = """\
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
_ASSISTANT_CASE: dict[str, Tree] = {
    "caseId": "answers-a-greeting",
    "input": {"message": "Hello"},
    "expected": {"minLength": Bare("1")},
}


def connection_types(project: ParsedProject, role: Role) -> dict[str, set[str]]:
    """Of each connection that plays that role, in any environment. Environments may differ."""
    found: dict[str, set[str]] = {}
    for group in (project.connections, *(e.connections for e in project.environments.values())):
        for name, connection in group.items():
            if plays(connection.type, role):
                found.setdefault(name, set()).add(connection.type)
    return found


def http_connections(project: ParsedProject) -> list[str]:
    """Their names, those that only an environment defines included."""
    return sorted(connection_types(project, Role.SERVICE))


def action_files(description: str, tier: Tier, way: str, connection: str) -> dict[str, str]:
    """By their paths inside the action's folder."""
    action: dict[str, Tree] = {"description": description} if description else {}
    action["tier"] = tier.value
    files = {}
    if way == "script":
        action["inputs"] = {"name": {"type": "String", "required": TRUE}}
        action["outputs"] = {"greeting": {"type": "String"}}
        action["script"] = {"command": [*COMMAND]}
        files[COMMAND[-1]] = _ACTION_SCRIPT
        # Above these tiers a case is a dry run, which has no outputs to check.
        if tier in (Tier.READ_ONLY, Tier.SOFT):
            files["tests/cases.yaml"] = _ACTION_CASE
    elif way == "http":
        method = "GET" if tier is Tier.READ_ONLY else "POST"
        action["inputs"] = {"id": {"type": "String", "required": TRUE}}
        action["http"] = {"connection": connection, "method": method, "path": "/items/{id}"}
    return {"action.yaml": rendering.block(action, 0) + "\n", **files}


def assistant_files(command: list[str]) -> dict[str, str]:
    """By their paths inside the assistant's folder. `command` is what its connection starts."""
    files = {"tests/cases.yaml": rendering.block(_ASSISTANT_CASE, 0) + "\n"}
    return files | ({AGENT: _AGENT_SCRIPT} if AGENT in command else {})


def first_text(path: str, of_assistant: bool) -> str:
    """Of a new file at that path inside a folder. The usual script starts as one that works."""
    if path.lower().endswith(".py") and (path == SIMULATOR[-1] or path.startswith("simulators/")):
        return _SIMULATOR_SCRIPT
    if not of_assistant:
        return _ACTION_SCRIPT if path == COMMAND[-1] else ""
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
    return _AGENT_SCRIPT if path == AGENT else ""
