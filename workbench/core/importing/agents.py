"""A Python agent as project files: its connection, an assistant, and an action for each tool."""

import re
from collections.abc import Mapping, Sequence
from typing import NoReturn
from urllib.parse import urlsplit

from workbench.core.connections import PYTHON
from workbench.core.formats.loading import load_project
from workbench.core.formats.project_shapes import NAME_PATTERN, NAME_RULE
from workbench.core.importing.records import Imported, name_for, untaken
from workbench.core.importing.sources import new_problems, project_file
from workbench.core.importing.tools import import_tools, with_values
from workbench.core.language.values import Context, Value
from workbench.core.model.definitions import Assistant
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import PROJECT_FILE, Connection, Files, ParsedProject
from workbench.core.yaml.tree import Path
from workbench.core.yaml.writing import dump_yaml

_MAX_CALLS = 100
_SAYS_NOTHING = re.compile(r"(?i)((make|create|build|get|root)_)?(agents?|graph)|app|main|src")


def import_agent(
    settings: Mapping[str, Value],
    tools: Sequence[Context],
    existing: Files,
    name: str | None = None,
    model: Mapping[str, Value] | None = None,
    project_name: str = "imported",
) -> Imported:
    """The files for an agent, beside `existing`. Nothing is written, and no code is run.

    `settings` are keys of its `python` connection, which keeps any others that it has. `tools` are
    as MCP lists them. `name` is the assistant's, and `model` the keys of its model's connection.
    """
    files = {PROJECT_FILE: existing.get(PROJECT_FILE) or project_file(project_name)}
    project = load_project({**existing, **files})
    assistant = assistant_for(project, settings["agent"], name, [each["name"] for each in tools])
    before = project.connections.get(assistant.connection)
    connections = {assistant.connection: {"type": PYTHON, **settings}}
    if model:
        own = _model_name(project, assistant, model)
        kept = project.connections[own].settings if own in project.connections else {}
        connections[own] = {key: v for key, v in model.items() if key != "key" or key not in kept}
        connections[assistant.connection]["model"] = own
    values: dict[Path, Value] = {}
    for connection, keys in connections.items():
        values |= _leaves(("connections", connection), keys, project.connections.get(connection))
    files[PROJECT_FILE] = with_values(files, PROJECT_FILE, values)
    if assistant.file not in existing:
        written = {"connection": assistant.connection, "maxCalls": _MAX_CALLS}
        files[assistant.file] = dump_yaml(written).encode()
    part = import_tools(settings["agent"], tools, {**existing, **files}, assistant.name)
    files |= part.files
    made = [f"The assistant {assistant.name} is {settings['agent']}.", *part.made]
    allowed = {**(before.settings if before else {}), **settings}.get("delegates", ())
    if more := [t["name"] for t in tools if t.get("delegates") and t["name"] not in allowed]:
        line = dump_yaml({"delegates": [*allowed, *more]}).strip()
        made.append(
            f"These seem only to hand over to another agent, and are mocked like any tool: "
            f"{', '.join(more)}. To let their bodies run, add this to the connection "
            f"{assistant.connection}: {line}"
        )
    if asking := [each["name"] for each in tools if each.get("asks")]:
        made.append(
            f"These seem to ask the user from within their bodies, which no test runs: "
            f"{', '.join(asking)}. To test that they ask, have the framework ask before the call."
        )
    edited = tuple(files.keys() & existing.keys())
    return Imported(files, tuple(made), part.left_out, new_problems(existing, files), edited)


def _leaves(at: Path, keys: Context, before: Connection | None) -> dict[Path, Value]:
    """A new connection is written whole. One that is there keeps its other keys and variables."""
    if before is None:
        return {at: keys}
    variables = {(*at, "env", name): value for name, value in keys.get("env", {}).items()}
    return {(*at, key): value for key, value in keys.items() if key != "env"} | variables


def assistant_for(
    project: ParsedProject, agent: str, name: str | None = None, tools: Sequence[str] = ()
) -> Assistant:
    """The assistant of that name, or the one that is this agent already, or else a new one."""
    if broken := [each for each in project.problems if each.file == PROJECT_FILE]:
        raise ProblemsError(broken)
    for each in project.automations.values():
        if isinstance(each, Assistant) and (used := project.connections.get(each.connection)):
            is_meant = each.name == name if name else used.settings.get("agent") == agent
            if is_meant and used.type == PYTHON:
                return each
    taken = {each.lower() for each in (*project.automations, *tools)}
    if name is None:
        module, _, attribute = agent.partition(":")
        words = [attribute, *reversed(module.split("."))]
        word = next((each for each in words if each and not _SAYS_NOTHING.fullmatch(each)), "agent")
        name = untaken(name_for(word).lower(), taken)
    elif not NAME_PATTERN.fullmatch(name):
        _refuse(f"An assistant's name is {NAME_RULE}.")
    elif name.lower() in taken:
        _refuse(f"The name {name} is taken by a tool or another automation. Choose another.")
    return Assistant(name, connection=untaken(name, _connection_names(project)))


def model_settings(url: str, model: str | None = None) -> Context:
    """Without a `model`, the agent's own choice stands."""
    try:
        address = urlsplit(url)
        host = address.hostname if address.scheme in ("http", "https") else None
    except ValueError:
        host = None
    if not (host or url.startswith("${")):
        _refuse(f'"{url}" is no address of a model. Write one like https://api.openai.com/v1.')
    kind = "anthropic" if f".{host}".endswith(".anthropic.com") else "openai"
    return {
        "type": kind,
        "url": url,
        **({"model": model} if model else {}),
        "key": "${MODEL_KEY:-}",
    }


def _model_name(project: ParsedProject, assistant: Assistant, model: Mapping[str, Value]) -> str:
    """The agent's own is changed, unless something else uses it too."""
    agent = project.connections.get(assistant.connection)
    if agent and (name := agent.settings.get("model", "")) in project.connections:
        users = [each.settings.get("model") for each in project.connections.values()]
        users += [getattr(each, "connection", None) for each in project.automations.values()]
        now = {"type": project.connections[name].type, **project.connections[name].settings}
        is_same = all(now.get(key) == value for key, value in model.items() if key != "key")
        if is_same or [*users, project.ai].count(name) == 1:
            return str(name)
    return untaken("model", {assistant.connection, *_connection_names(project)})


def _connection_names(project: ParsedProject) -> set[str]:
    return set(project.connections).union(*(e.connections for e in project.environments.values()))


def _refuse(message: str) -> NoReturn:
    raise ProblemsError([Problem("", 0, message)])
