"""Renames a rule set, an action or an assistant: its folder, and every use of it."""

from workbench.core.formats.loading import load_project
from workbench.core.formats.project_shapes import NAME_PATTERN, NAME_RULE
from workbench.core.language.wording import suggest
from workbench.core.model.project import Files
from workbench.core.renaming.plan import RenamePlan, refuse


def rename_automation(files: Files, old: str, new: str) -> RenamePlan:
    project = load_project(files)
    if (automation := project.automations.get(old)) is None:
        refuse(f'There is no automation "{old}".{suggest(old, project.automations)}')
    if not NAME_PATTERN.fullmatch(new):
        refuse(f'"{new}" cannot be its name: a name is {NAME_RULE}.')
    for other in project.automations.values():
        if other.name == new or (other.name != old and other.name.casefold() == new.casefold()):
            refuse(f'The name "{new}" is taken by {other.folder}. Nothing was changed.')
    moved = {automation.folder: f"{automation.kind.folder}/{new}"}
    return RenamePlan(automation.kind.noun, old, new, {}, moved)
