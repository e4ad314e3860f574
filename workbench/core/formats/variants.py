"""A variant must be able to make a difference, with no more than its assistant can use."""

from collections.abc import Iterator

from workbench.core.connections import Role, plays
from workbench.core.formats.definition_shapes import VARIANT
from workbench.core.model.definitions import Assistant
from workbench.core.model.project import ParsedProject

# The connections that each setting has any effect on.
_HEEDED_BY = dict.fromkeys(("instructions", "fence"), Role.MODEL) | dict.fromkeys(
    ("tools", "max_steps", "max_calls"), Role.MODEL | Role.AGENT
)


def variant_faults(
    project: ParsedProject, assistant: Assistant, name: str
) -> Iterator[tuple[str, str]]:
    """Each is the variant's key that is at fault, if one is, and a message."""
    changes = assistant.variants[name].changes
    if not changes:
        yield "", f"The variant {name} changes nothing. Give it instructions or a connection."
    for tool in changes.get("tools", ()):
        if tool not in assistant.tools and tool in project.automations:
            remedy = "A variant can only leave tools out, so add it to the assistant's own too."
            yield "tools", f"{assistant.name} has no tool {tool}. {remedy}"
    used = changes.get("connection", assistant.connection)
    found = filter(None, (project.connection(used, each) for each in project.environments))
    types = sorted({connection.type for connection in found})
    for field, role in _HEEDED_BY.items():
        if field in changes and types and not any(plays(each, role) for each in types):
            key = VARIANT.keys[field]
            message = (
                f"{key} would change nothing: the connection {used} is of type {types[0]}, which "
                "decides that itself. Set the agent up as a second connection, and name that here."
            )
            yield key, message
