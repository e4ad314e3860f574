"""An assistant's tools that a model cannot choose well, or may use too freely."""

import re
from collections.abc import Iterator

from workbench.core.analysis.findings.codes import Code
from workbench.core.analysis.reports import Finding
from workbench.core.formats.text import decode
from workbench.core.model.definitions import Assistant, Tier
from workbench.core.model.project import Files, Project


def weak_tools(project: Project, files: Files, assistant: Assistant) -> Iterator[Finding]:
    # The guards also stand before the actions of a rule set that is a tool.
    for name in project.uses(assistant.name):
        action = project.actions.get(name)
        if (
            action
            and action.tier is Tier.IRREVERSIBLE
            and not (action.needs_approval or action.roles)
        ):
            yield Code.UNGUARDED_TOOL.found(
                assistant.name,
                name,
                (action.file, _line_of("approval", files, action.file)),
                f'"{name}" is irreversible, and anyone can have "{assistant.name}" call it '
                "with no approval.",
                "Remove `approval: false`, or list the `roles` that may use it.",
            )
    for name in dict.fromkeys(assistant.tools):
        tool = project.automations[name]
        if not tool.description.strip():
            yield Code.THIN_DESCRIPTION.found(
                assistant.name,
                name,
                (tool.file, _line_of("description", files, tool.file)),
                f'The tool "{name}" has no description, so the model can choose it only by '
                "its name.",
                "Add a `description` that says what it does and when to use it.",
            )


def _line_of(key: str, files: Files, path: str) -> int:
    lines = enumerate(decode(files.get(path, b"")).splitlines(), 1)
    return next((number for number, line in lines if re.match(rf"{key}\s*:", line)), 1)
