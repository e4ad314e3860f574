"""A Python agent's tools, as the project's actions. Asking for them starts the agent's code."""

from collections.abc import Mapping
from contextlib import closing

from workbench.adapters.world import World
from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.changes import Changes
from workbench.apps.projects.connections import require_name, with_connection
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.secrets import set_secret
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot
from workbench.apps.runs.outside import Starter, world_for, world_to_try
from workbench.apps.runs.runnable import choose_environment, require_person
from workbench.core.connections import PYTHON
from workbench.core.formats.loading import load_project
from workbench.core.importing.agents import import_agent
from workbench.core.importing.records import Imported
from workbench.core.importing.tools import import_tools, with_values
from workbench.core.language.values import Context
from workbench.core.model.definitions import Assistant
from workbench.core.model.effects import CannotRun
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import PROJECT_FILE, Files
from workbench.core.yaml.tree import Path


def connect_agent(
    actor: Actor,
    project: Project,
    name: str,
    settings: Context,
    model: Context | None = None,
    secrets: Mapping[str, str] = {},
    description: str = "",
    files: Mapping[str, str] = {},
) -> Imported:
    """Its connection, its model's, their secrets, the assistant and its actions: all, or none.

    `files` go in the assistant's folder. Raises CannotRun if the agent cannot be loaded.
    """
    require(actor, project, Right.ADMINISTER)
    require_name(name, "An assistant")
    _require_free(newest_snapshot(project), name)
    tools = _try_out(actor, project, settings, model, secrets)
    assistant, made = Assistant(name), list[Imported]()

    def edit(draft: Snapshot) -> Changes:
        _require_free(draft, name)
        made.append(import_agent(settings, tools, draft.files, name, model))
        if made[-1].problems:
            raise ProblemsError(made[-1].problems)
        changes = {f"{assistant.folder}/{path}": text.encode() for path, text in files.items()}
        changes |= made[-1].files
        said: dict[Path, str] = {("description",): description} if description else {}
        return changes | {assistant.file: with_values(changes, assistant.file, said)}

    def set_secrets() -> None:
        for secret, value in secrets.items():
            set_secret(actor, project, secret, value)

    edit_files(actor, project, edit, also=set_secrets)
    return made[-1]


def fetch_tools(actor: Actor, automation: Automation, environment: str | None = None) -> Imported:
    """New tools become actions, and the others get their schemas anew. Raises CannotRun."""
    project, name = automation.project, automation.name
    require_person(actor, automation)
    require(actor, project, Right.EDIT)
    draft = newest_snapshot(project)
    environment = choose_environment(draft.definitions, environment)
    assistant = draft.definitions.automations.get(name)
    if not (
        isinstance(assistant, Assistant) and draft.definitions.is_python_agent(name, environment)
    ):
        raise CannotRun(
            f"In {environment}, {name} is no Python agent, so it cannot list its tools."
        )
    audit.record(actor, "agent.list-tools", name, project.pk)
    world = world_for(project, draft, name, environment, Starter.of(actor))
    tools, made = _tools(world, assistant.connection, assistant.folder), list[Imported]()

    def edit(newest: Snapshot) -> Changes:
        if name not in newest.definitions.automations:
            raise NotFound(f"{name} is no longer in the draft.")
        made.append(import_tools("the agent", tools, newest.files, name))
        return made[-1].files

    edit_files(actor, project, edit)
    return made[-1]


def _require_free(draft: Snapshot, name: str) -> None:
    if name.lower() in map(str.lower, draft.definitions.automations):
        raise Conflict(f"The name {name} is taken. Choose another.", code="taken")


def _try_out(
    actor: Actor,
    project: Project,
    settings: Context,
    model: Context | None,
    secrets: Mapping[str, str],
) -> list[Context]:
    """The tools of an agent that is not saved yet, under names that no draft is likely to use."""
    agent, behind = "new-agent", "model-of-the-new-agent"
    files: Files = newest_snapshot(project).files
    if model:
        files = {PROJECT_FILE: with_connection(files, behind, model)}
        settings = settings | {"model": behind}
    written = with_connection(files, agent, {"type": PYTHON, **settings})
    definitions = load_project({PROJECT_FILE: written})
    if definitions.problems:
        raise ProblemsError(definitions.problems)
    audit.record(actor, "agent.list-tools", str(settings["agent"]), project.pk)
    environment = definitions.default_environment
    world, _ = world_to_try(actor, project, definitions, agent, environment, secrets)
    return _tools(world, agent, "")


def _tools(world: World, connection: str, folder: str) -> list[Context]:
    from workbench.adapters.connections.python import describe

    try:
        with closing(world):
            return list(describe(world.agent_endpoint(connection, folder))["tools"])
    except CannotRun as fault:
        raise CannotRun(world.mask(str(fault))) from None
