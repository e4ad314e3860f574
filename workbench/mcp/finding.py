"""From the names that an agent gives to what it may see."""

from collections.abc import Iterable
from difflib import get_close_matches

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid, NotFound
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import as_id, get_project, list_automations, list_projects
from workbench.core.model.definitions import Kind

_MOST_NEAR = 5


def unknown(message: str, name: str, known: Iterable[str]) -> NotFound:
    folded = {each.lower(): each for each in known}
    close = get_close_matches(name[:200].lower(), folded, _MOST_NEAR, cutoff=0)
    nearest = [folded[each] for each in close]
    hint = f" Nearest: {', '.join(nearest)}." if nearest else ""
    return NotFound(message + hint, nearest=nearest)


def projects_meant(actor: Actor, name: str | None) -> list[Project]:
    return list(list_projects(actor)) if name is None else [get_project(actor, name)]


def find_project(actor: Actor, name: str | None) -> Project:
    found = projects_meant(actor, name)
    if not found:
        raise NotFound("You are not a member of any project. Ask an owner to add you.")
    if found[1:]:
        raise _ambiguous("Say which project", found)
    return found[0]


def find_item(actor: Actor, project: str | None, name: str, kind: Kind | None = None) -> Automation:
    """`name` may be the item's id. Only what the actor may read is ever looked at or named."""
    visible = [i for each in projects_meant(actor, project) for i in list_automations(actor, each)]
    wanted_id = as_id(name)
    named = [item for item in visible if item.name == name or item.pk == wanted_id]
    found = [item for item in named if kind in (None, item.kind)]
    if found[1:]:
        raise _ambiguous(f"{name} is in several projects", (item.project for item in found))
    if found:
        return found[0]
    message = f'There is no {kind.noun if kind else "item"} named "{name}"'
    message += f" in {project}." if project else "."
    if named:
        message += f" The type of {named[0].name} is {named[0].kind}."
    raise unknown(message, name, (item.name for item in visible if kind in (None, item.kind)))


def _ambiguous(opening: str, projects: Iterable[Project]) -> Invalid:
    names = ", ".join(project.name for project in projects)
    return Invalid(f"{opening}. Send project, as one of: {names}.", code="ambiguous")
