"""`import --agent`: the agent is loaded where it lives, and asked for its tools."""

import os
import re
import shlex
from contextlib import closing
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from msgspec.structs import replace

from workbench.adapters.policy import Policy
from workbench.adapters.target import refuse
from workbench.adapters.world import World
from workbench.core.formats.layout import test_files
from workbench.core.formats.loading import load_project
from workbench.core.importing.agents import assistant_for, import_agent, model_settings
from workbench.core.importing.records import Imported
from workbench.core.importing.sources import project_file
from workbench.core.language.values import Context
from workbench.core.model.definitions import Assistant
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import Use
from workbench.core.model.project import PROJECT_FILE, Connection, Files, ParsedProject
from workbench.core.yaml.writing import dump_yaml

_REFERENCE = re.compile(r"[^\W\d][\w.-]*:[^\W\d][\w.]*")
_NO_MODEL = (
    "It has no model's connection yet. Import again with --model-url URL, which recording needs, "
    "or pass its own key with --env OPENAI_API_KEY."
)


class WantedAgent(NamedTuple):
    """The command's options. Paths are from the working folder."""

    agent: str
    path: Path | None
    python: str | None
    deps: str | None
    variables: list[str]
    model_url: str | None
    model: str | None


def import_wanted(
    wanted: WantedAgent, root: Path, existing: Files, name: str | None
) -> tuple[Imported, Assistant]:
    if wanted.model and not wanted.model_url:
        refuse("--model needs --model-url, the address of the server that has it.")
    model = model_settings(wanted.model_url, wanted.model) if wanted.model_url else None
    root = Path(os.path.abspath(root))  # noqa: PTH100 - as find_project has it
    project = load_project({PROJECT_FILE: project_file(root.name), **existing})
    assistant = assistant_for(project, wanted.agent, name)
    before = project.connections.get(assistant.connection)
    settings = _settings(wanted, root, is_new=before is None)
    whole = {**(before.settings if before else {}), **settings}
    if before and "env" in settings:
        whole["env"] = before.settings.get("env", {}) | settings["env"]
    tools = _tools(project, existing, root, assistant, whole)
    imported = import_agent(settings, tools, existing, name, model, root.name)
    if not (model or whole.get("model") or whole.get("env")):
        imported = replace(imported, made=(*imported.made, _NO_MODEL))
    return imported, assistant_for(project, wanted.agent, name, [each["name"] for each in tools])


def next_steps(assistant: Assistant, root: Path, files: Files) -> tuple[str, str]:
    """The command to run, and what to do before it if the assistant has no case yet."""
    project = load_project(files)
    command = f"casewright test {shlex.quote(str(root / assistant.folder))}"
    command += " --record" if project.models_behind(assistant.connection) else ""
    if test_files(files, assistant.folder):
        return command, ""
    loaded = project.automations.get(assistant.name)
    case: Context = {"caseId": "first", "input": {"message": "What a user would say"}}
    if isinstance(loaded, Assistant) and loaded.tools:
        case["mocks"] = [{"action": loaded.tools[0], "outputs": {"returns": "What it gives"}}]
        case["expected"] = {"calls": [{"name": loaded.tools[0], "times": 1}]}
    else:
        case["expected"] = {"reply": {"contains": "What it should say"}}
    file = root / assistant.folder / "tests" / "first.yaml"
    return (
        command,
        f", write a case like this in {file}:\n\n{indent(dump_yaml(case), '    ')}\nThen",
    )


def _settings(wanted: WantedAgent, root: Path, is_new: bool) -> Context:
    """Defaults are for a new connection: one that is there keeps what was not given."""
    for option, given in (("--agent", wanted.agent), ("--deps", wanted.deps)):
        if given is not None and not _REFERENCE.fullmatch(given):
            refuse(f'{option} takes module:name, such as shop.agent:agent, and not "{given}".')
    if not all(name.isascii() and name.isidentifier() for name in wanted.variables):
        refuse("--env takes a variable's name alone. Its value is read from the environment.")
    path = wanted.path or (Path() if is_new else None)
    if path and not path.is_dir():
        refuse(f"--path: there is no folder {path}.")
    python = wanted.python or (_nearest_python(path) if path and is_new else None)
    settings = {
        "agent": wanted.agent,
        "path": path and _from(root, path),
        "python": _from(root, Path(python), "./") if python and os.sep in python else python,
        "deps": wanted.deps,
        "env": {name: f"${{{name}}}" for name in wanted.variables},
    }
    return {key: value for key, value in settings.items() if value}


def _nearest_python(code: Path) -> str:
    """That of the active virtualenv, or of one beside the code or in the working folder."""
    near = (Path(at, name) for at in (code, code / "..", ".") for name in (".venv", "venv"))
    active = [Path(folder)] if (folder := os.environ.get("VIRTUAL_ENV")) else []
    for each in (*active, *near):
        if (python := each / "bin" / "python").is_file():
            # One inside the working folder moves with it, to a colleague's machine or to CI.
            return os.path.relpath(python) if python.is_relative_to(Path.cwd()) else str(python)
    return "python3"


def _from(root: Path, path: Path, here: str = "") -> str:
    """No link is followed, since a virtualenv's Python is one."""
    written = str(path) if path.is_absolute() else os.path.relpath(path, root)
    return written if os.sep in written else here + written


def _tools(
    project: ParsedProject, files: Files, root: Path, assistant: Assistant, settings: Context
) -> list[Context]:
    """Behind a gateway that leads nowhere: it supplies the keys without which few agents load."""
    from workbench.adapters.connections.python import describe

    def permit(use: Use) -> None:
        if use is Use.MODEL:
            raise CannotRun("No model is asked while an agent is imported.")

    name, model = assistant.connection, f"{assistant.connection}-model"
    connections = {
        name: Connection("python", settings | {"model": model}),
        model: Connection("openai", {"url": "http://model.invalid"}),
    }
    alone = ParsedProject(name=project.name, connections=connections)
    world = World(
        alone, files, alone.default_environment, os.environ.get, Policy(), permit, root=root
    )
    try:
        with closing(world):
            return list(describe(world.agent_endpoint(name, assistant.folder))["tools"])
    except CannotRun as fault:
        hint = "It gets no variable of this shell unless --env NAME passes it."
        refuse(f"{world.mask(str(fault))}\n\nNothing was imported. {hint}")
