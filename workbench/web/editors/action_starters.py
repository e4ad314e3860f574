"""What a new action and a new script begin as."""

from workbench.core.connections import Role
from workbench.core.model.definitions import Tier
from workbench.core.model.project import ParsedProject
from workbench.core.yaml import rendering
from workbench.core.yaml.tree import TRUE, Tree
from workbench.web.editors.forms.assistant import connection_types

COMMAND = ("python3", "main.py")

_PYTHON = """\
import json
import sys

# The inputs arrive as JSON on stdin. The current folder is a scratch folder.
inputs = json.load(sys.stdin)

# One JSON object on stdout is the outputs. Print anything else to stderr.
print(json.dumps({"greeting": f"Hello, {inputs.get('name', 'world')}"}))
"""
_CASE = """\
caseId: greets-by-name
input:
  context: {name: Ada}
expected:
  exitCode: 0
  assertions:
    - {key: greeting, equals: "Hello, Ada"}
"""


def http_connections(project: ParsedProject) -> list[str]:
    """Their names, those that only an environment defines included."""
    return sorted(connection_types(project, Role.SERVICE))


def first_text(name: str) -> str:
    """The file that a new script action runs starts as a working script, and any other empty."""
    return _PYTHON if name == COMMAND[-1] else ""


def starter_files(description: str, tier: Tier, way: str, connection: str) -> dict[str, str]:
    """By their paths inside the action's folder."""
    action: dict[str, Tree] = {"description": description} if description else {}
    action["tier"] = tier.value
    files = {}
    if way == "script":
        action["inputs"] = {"name": {"type": "String", "required": TRUE}}
        action["outputs"] = {"greeting": {"type": "String"}}
        action["script"] = {"command": [*COMMAND]}
        files[COMMAND[-1]] = _PYTHON
        # Above these tiers a case is a dry run, which has no outputs to check.
        if tier in (Tier.READ_ONLY, Tier.SOFT):
            files["tests/cases.yaml"] = _CASE
    elif way == "http":
        method = "GET" if tier is Tier.READ_ONLY else "POST"
        action["inputs"] = {"id": {"type": "String", "required": TRUE}}
        action["http"] = {"connection": connection, "method": method, "path": "/items/{id}"}
    return {"action.yaml": rendering.block(action, 0) + "\n", **files}
