"""Renames a project in its files."""

import re

from workbench.core.formats.loading import load_project
from workbench.core.formats.renames import OF_PROJECT, PastRename
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import PROJECT_FILE, Files
from workbench.core.renaming.noting import with_rename
from workbench.core.renaming.plan import RenamePlan, refuse
from workbench.core.yaml import edits
from workbench.core.yaml.encoding import close_text, open_text
from workbench.core.yaml.tree import EditRefused

# It is a part of addresses, so a server asks more of it than project.yaml does.
PROJECT_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9._-]{0,99}")
PROJECT_NAME_RULE = (
    "A project's name is up to 100 letters, digits, dots, dashes and underscores, "
    "and does not start with a dot or a dash."
)


def rename_project(files: Files, new: str) -> RenamePlan:
    project = load_project({PROJECT_FILE: files[PROJECT_FILE]})
    if not project.name:
        raise ProblemsError(project.problems)
    if not PROJECT_NAME.fullmatch(new):
        refuse(PROJECT_NAME_RULE)
    if new == project.name:
        refuse(f'It is already called "{new}".')
    written = with_rename(files, PastRename(OF_PROJECT, project.name, new))
    return RenamePlan("project", project.name, new, written | with_project_name(files, new))


def with_project_name(files: Files, name: str) -> dict[str, bytes]:
    data = files.get(PROJECT_FILE, b"")
    try:
        return {PROJECT_FILE: close_text(data, edits.set_value(open_text(data), ("name",), name))}
    except EditRefused as fault:
        refuse(f"Mend {PROJECT_FILE} first. {fault}")
