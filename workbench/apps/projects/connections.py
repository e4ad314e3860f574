"""Writes a connection into project.yaml, leaving the rest of the file as it was."""

from collections.abc import Mapping
from typing import Any

from workbench.apps.accounts.errors import Invalid
from workbench.core.formats.project_shapes import NAME_PATTERN, NAME_RULE
from workbench.core.model.project import PROJECT_FILE, Files
from workbench.core.yaml import edits
from workbench.core.yaml.encoding import close_text, open_text
from workbench.core.yaml.tree import EditRefused, to_tree


def with_connection(files: Files, name: str, settings: Mapping[str, Any]) -> bytes:
    require_name(name, "A connection")
    before = files.get(PROJECT_FILE, b"")
    try:
        text = edits.set_value(open_text(before), ("connections", name), to_tree(dict(settings)))
    except EditRefused as refusal:
        raise Invalid(f"{PROJECT_FILE} cannot be changed: {refusal}") from None
    return close_text(before, text)


def require_name(name: str, of: str) -> None:
    if not NAME_PATTERN.fullmatch(name):
        raise Invalid(f"{of}'s name is {NAME_RULE}.")
